package bench

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
)

//go:embed write_peer.py
var peerScript string

var errWrongAnswer = errors.New("wrong answer")

// notRun is the reason why a subject cannot be measured. It goes in the report, so
// it names no path.
type notRun string

func (n notRun) Error() string { return string(n) }

const notInstalled = notRun("not installed")

// writer is one way to turn a dump into a table.
type writer struct {
	label string
	// identity differs between writers that may produce different tables.
	identity string
	// peer marks another tool, whose failure does not end the run.
	peer bool
	// ofBuild marks a writer whose tables depend on the build of orcsmith.
	ofBuild bool
	// notes are recorded with its measurements.
	notes map[string]float64
	write func(ctx context.Context, input, out string) (used map[string]float64, err error)
}

// The labels of the writers that the report compares.
const (
	ourLabel   = "orcsmith"
	givenLabel = ourLabel + ", order given"
	duckLabel  = "DuckDB (Parquet)"
	arrowLabel = "pyarrow"
	sparkLabel = "tuned Spark"
)

// orcsmith returns the writer that is told the key and the filters. Further flags may override them.
func (s *session) orcsmith(d *dataset, label string, flags ...string) writer {
	if !slices.Contains(flags, "--bloom") {
		flags = append(flags, "--bloom", cmp.Or(strings.Join(d.bloom, ","), "none"))
	}
	flags = append(flags, "--key", d.order[0])
	return writer{label: label, ofBuild: true, identity: fmt.Sprint(flags), write: func(ctx context.Context, input, out string) (map[string]float64, error) {
		return s.runOrcsmith(ctx, scratchOf(out), append([]string{"rewrite", input, "--to", out}, flags...)...)
	}}
}

// peerJob is the argument of write_peer.py.
type peerJob struct {
	Task string `json:"task"`
	// Options are further ones for DuckDB's COPY, each after a comma.
	Options string      `json:"options"`
	Input   string      `json:"input"`
	Format  string      `json:"format"`
	Output  string      `json:"output"`
	Scratch string      `json:"scratch"`
	Columns [][2]string `json:"columns"`
	Order   []string    `json:"order"`
	Bloom   []string    `json:"bloom"`
	Bytes   int64       `json:"text_bytes"`
	Threads int         `json:"threads"`
	Memory  int64       `json:"memory"`
}

// described adds to a job the dataset's types, best order and filters, and the machine's size.
func (d *dataset) described(job peerJob) peerJob {
	job.Order, job.Bloom, job.Threads, job.Memory = d.order, d.bloom, runtime.GOMAXPROCS(0), memory()
	for _, form := range d.Shape.Forms {
		job.Columns = append(job.Columns, [2]string{form.Name, form.Type.String()})
	}
	return job
}

// textBytes is the size of the dump as delimited text, which for another format is a guess.
func (d *dataset) textBytes() (int64, error) {
	const bytesPerValue = 10
	if d.format != plainFormat {
		return d.Digest.Rows * int64(len(d.Shape.Forms)) * bytesPerValue, nil
	}
	return sizeOf(d.path)
}

// peerWriter returns a writer that is told the types, the best order and the filters.
func (s *session) peerWriter(d *dataset, peer string) writer {
	return s.scriptWriter(d, map[string]string{duckDB: duckLabel, pyArrow: arrowLabel, spark: sparkLabel}[peer], peerJob{Task: peer})
}

func (s *session) scriptWriter(d *dataset, label string, job peerJob) writer {
	job = d.described(job)
	return writer{label: label, peer: true, identity: fmt.Sprint(peerScript, job), write: func(ctx context.Context, input, out string) (used map[string]float64, err error) {
		job.Input, job.Format, job.Output, job.Scratch = input, formatOf(input), out, scratchOf(out)
		if job.Bytes, err = d.textBytes(); err != nil {
			return nil, err
		}
		return s.runPeer(ctx, job)
	}}
}

func (s *session) runPeer(ctx context.Context, job peerJob) (map[string]float64, error) {
	argument, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	installed, err := peers.Find(peers.Main)
	if err != nil {
		return nil, notInstalled
	}
	cmd := installed.Command(ctx, "python", "-c", peerScript, string(argument))
	cmd.Dir = job.Scratch
	output, used, err := measureProcess(cmd)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Seconds  float64           `json:"seconds"`
		Versions map[string]string `json:"versions"`
		NotRun   string            `json:"not_run"`
	}
	output = bytes.TrimSpace(output)
	if err := json.Unmarshal(output[bytes.LastIndexByte(output, '\n')+1:], &reply); err != nil {
		return nil, fmt.Errorf("the reply of %s: %w", job.Task, err)
	}
	if reply.NotRun != "" {
		return nil, notRun(reply.NotRun)
	}
	s.results.noteVersions(reply.Versions)
	used[seconds] = reply.Seconds
	return used, nil
}

func scratchOf(out string) string { return out + ".scratch" }

// tableDir is where a writer's table of an input goes. A file of the same name
// with checkedSuffix says that it is whole and right.
func (s *session) tableDir(d *dataset, w writer, input string) string {
	dir := d.dir
	if w.ofBuild {
		dir = s.builtDir(d)
	}
	return filepath.Join(dir, "tables", fmt.Sprintf("%016x", xxh3.HashString(w.identity+input)))
}

const checkedSuffix = ".checked"

func removeTable(dir string) error {
	return errors.Join(os.RemoveAll(dir+checkedSuffix), os.RemoveAll(dir))
}

// write runs a writer once, and checks its table if asked to.
func (s *session) write(ctx context.Context, d *dataset, w writer, input string, check bool) (map[string]float64, error) {
	out := s.tableDir(d, w, input)
	if !check {
		out += ".again"
		defer os.RemoveAll(out)
	}
	defer os.RemoveAll(scratchOf(out))
	if err := errors.Join(removeTable(out), os.MkdirAll(scratchOf(out), 0o777)); err != nil {
		return nil, err
	}
	used, err := w.write(ctx, input, out)
	if err == nil && check {
		if err = d.checkFiles(ctx, out); err == nil {
			err = os.WriteFile(out+checkedSuffix, nil, 0o666)
		}
	}
	if err == nil {
		return used, nil
	}
	if err = fmt.Errorf("%s: %w", w.label, err); w.peer {
		err = s.peerFailure(ctx, err)
	}
	return nil, err
}

// peerFailure logs another tool's failure, and turns it into a reason for the report.
func (s *session) peerFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.As(err, new(notRun)) {
		return err
	}
	s.logf("%v", err)
	if errors.Is(err, errWrongAnswer) {
		return notRun("its answer was wrong")
	}
	return notRun("it failed")
}

// table returns the folder of a checked table, and writes it only if there is none.
func (s *session) table(ctx context.Context, d *dataset, w writer, input string) (string, error) {
	out := s.tableDir(d, w, input)
	if _, err := os.Stat(out + checkedSuffix); err == nil {
		return out, nil
	}
	s.logf("%s: writing with %s", d.name, w.label)
	_, err := s.write(ctx, d, w, input, true)
	return out, err
}

// keepNotRun saves a measurement as not run, if err gives a reason for that, and
// otherwise returns err.
func (s *session) keepNotRun(m *measurement, err error) error {
	var reason notRun
	if !errors.As(err, &reason) {
		return err
	}
	s.logf("%s was not run: %s", m.Subject, reason)
	// Runs that came before a failure still count.
	if len(m.Values) == 0 {
		m.NotRun = string(reason)
	}
	return s.keep(m)
}
