package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// The metrics of a process.
const (
	seconds    = "seconds"
	cpuSeconds = "cpu_seconds"
	peakBytes  = "peak_bytes"
)

// measureProcess runs a command, and returns its standard output and what it used.
func measureProcess(cmd *exec.Cmd) (output []byte, used map[string]float64, err error) {
	// On Linux a child starts with its parent's peak memory, so lower that first.
	debug.FreeOSMemory()
	if runtime.GOOS == "linux" {
		_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	}
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, 10*time.Second
	start := time.Now()
	if output, err = cmd.Output(); err != nil {
		const shown = 2000
		return nil, nil, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, stderr.Bytes()[max(stderr.Len()-shown, 0):])
	}
	state := cmd.ProcessState
	return output, map[string]float64{
		seconds:    time.Since(start).Seconds(),
		cpuSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
		peakBytes:  float64(peakMemory(state)),
	}, nil
}

// runOrcsmith runs the program, which keeps its cache and what it spills in scratch.
func (s *session) runOrcsmith(ctx context.Context, scratch string, args ...string) (used map[string]float64, err error) {
	cmd := exec.CommandContext(ctx, s.Binary, append(args, "--spill-dir", scratch)...)
	cmd.Env = append(os.Environ(), "ORCSMITH_CACHE_DIR="+scratch)
	_, used, err = measureProcess(cmd)
	return used, err
}

// findBinary settles which orcsmith program is measured.
func (s *session) findBinary(ctx context.Context) (err error) {
	if err := s.results.claim(); err != nil {
		return err
	}
	if s.Binary == "" {
		if s.Binary, err = buildOrFind(ctx, s.Work); err != nil {
			return err
		}
	}
	if s.Binary, err = exec.LookPath(s.Binary); err != nil {
		return fault.Usage("cannot run orcsmith: %w", err)
	}
	content := xxh3.New()
	if err := copyFile(ctx, content, s.Binary); err != nil {
		return err
	}
	s.build = fmt.Sprintf("%016x", content.Sum64())
	if err := s.dropOtherBuilds(); err != nil {
		return err
	}
	version, err := exec.CommandContext(ctx, s.Binary, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", s.Binary, err)
	}
	line, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(string(version), "orcsmith "), "version "), "\n")
	s.results.noteVersions(map[string]string{"orcsmith": line, "Go": strings.TrimPrefix(runtime.Version(), "go")})
	return nil
}

func buildOrFind(ctx context.Context, work string) (string, error) {
	const module = "github.com/orcsmith/orcsmith"
	if current, err := exec.CommandContext(ctx, "go", "list", "-m").Output(); err != nil || string(bytes.TrimSpace(current)) != module {
		return "orcsmith", nil
	}
	dir := filepath.Join(work, "bin") + string(filepath.Separator)
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", dir, module+"/cmd/orcsmith").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build orcsmith: %w\n%s", err, output)
	}
	return dir + "orcsmith", nil
}
