package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const asProgram = "ORCSMITH_TEST_AS_PROGRAM"

// TestMain lets the test binary stand in for the program, and keeps the tests
// out of the user's cache folder.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	cache, err := os.MkdirTemp("", "orcsmith-cache")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(cache)
	os.Setenv("ORCSMITH_CACHE_DIR", cache)
	m.Run()
}

type cliResult struct {
	stdout, stderr string
	code           int
}

// runCLI runs a command line in this process.
func runCLI(t testing.TB, args ...string) cliResult {
	t.Helper()
	return runCLIWithInput(t, "", args...)
}

func runCLIWithInput(t testing.TB, stdin string, args ...string) cliResult {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return cliResult{stdout.String(), stderr.String(), code}
}

// mustRun returns the standard output of a command line that must succeed.
func mustRun(t testing.TB, args ...string) string {
	t.Helper()
	result := runCLI(t, args...)
	if result.code != exitDone {
		t.Fatalf("orcsmith %q: exit %d\n%s", args, result.code, result.stderr)
	}
	return result.stdout
}

// mustFail checks a command line's exit code, and that its message holds some text.
func mustFail(t testing.TB, code int, message string, args ...string) {
	t.Helper()
	result := runCLI(t, args...)
	if result.code != code || !strings.Contains(result.stderr, message) {
		t.Fatalf("orcsmith %q: exit %d, want %d and %q in:\n%s", args, result.code, code, message, result.stderr)
	}
}

// cliProcess prepares a real process, for tests of signals, pipes and races. It
// is killed when the test ends.
func cliProcess(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}
