package peers

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed" // the probes' sources
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
)

var (
	//go:embed probe/Probe.java
	javaProbe []byte
	//go:embed probe/probe.cc
	cppProbe []byte
)

// Probe is a process that reads and writes files with one of Apache ORC's
// libraries. It serves many requests, one at a time.
//
// A request is a line of fields parted by tabs. The reply is some lines, then
// "OK" or "ERROR" and a message. Values are spelled as by [AppendValue].
type Probe struct {
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	log     bytes.Buffer
}

// StartJavaProbe starts a probe on the ORC Java of an installation's Spark. It
// keeps its source in dir.
func StartJavaProbe(ctx context.Context, in Installation, dir string) (*Probe, error) {
	home, err := in.SparkHome()
	if err != nil {
		return nil, err
	}
	source := filepath.Join(dir, "Probe.java")
	if err := os.WriteFile(source, javaProbe, 0o644); err != nil {
		return nil, err
	}
	return startProbe(in.Command(ctx, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(home, "jars", "*"), source))
}

// StartCPPProbe compiles a probe against an installation's ORC C++, in dir, and
// starts it. The compiler is $CXX or c++.
func StartCPPProbe(ctx context.Context, in Installation, dir string) (*Probe, error) {
	program, lib := filepath.Join(dir, "probe"), filepath.Join(in.Root, "lib")
	compile := exec.CommandContext(ctx, cmp.Or(os.Getenv("CXX"), "c++"), "-std=c++17", "-x", "c++", "-", "-o", program,
		"-I", filepath.Join(in.Root, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-lorc")
	compile.Stdin = bytes.NewReader(cppProbe)
	if output, err := compile.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compile the ORC C++ probe: %w\n%s", err, output)
	}
	process := exec.CommandContext(ctx, program)
	process.Env = in.Command(ctx, "").Env
	return startProbe(process)
}

func startProbe(process *exec.Cmd) (*Probe, error) {
	p := &Probe{process: process}
	process.Stderr = &p.log
	var err error
	if p.in, err = process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewScanner(out)
	p.out.Buffer(nil, 64<<20)
	return p, process.Start()
}

// Close ends the process and waits for it.
func (p *Probe) Close() error {
	p.in.Close()
	return p.process.Wait()
}

func (p *Probe) request(fields ...string) ([]string, error) {
	fmt.Fprintln(p.in, strings.Join(fields, "\t")) // a dead probe shows in the reply
	var lines []string
	for p.out.Scan() {
		line := p.out.Text()
		if line == "OK" {
			return lines, nil
		}
		if message, failed := strings.CutPrefix(line, "ERROR "); failed {
			return nil, fmt.Errorf("%s %s: %s", fields[0], fields[1], message)
		}
		lines = append(lines, line)
	}
	err := p.Close()
	return nil, fmt.Errorf("%s %s: the probe ended: %w\n%s", fields[0], fields[1], cmp.Or(err, io.ErrUnexpectedEOF), p.log.Bytes())
}

// Scan returns all rows of a file, spelled as by [Rows].
func (p *Probe) Scan(file string) ([]string, error) { return p.request("scan", file) }

// RowsAt seeks to each of the given rows, and returns it.
func (p *Probe) RowsAt(file string, rows []int) ([]string, error) {
	fields := []string{"seek", file}
	for _, row := range rows {
		fields = append(fields, strconv.Itoa(row))
	}
	return p.request(fields...)
}

// Found is the outcome of a search with pushdown.
type Found struct {
	// Read counts the rows that the library did not skip.
	Read int
	// Matches counts those of them that hold the value.
	Matches int
}

// Find searches a top-level column for each value in turn. "N" pushes IS NULL.
func (p *Probe) Find(file, columnName string, values []string) ([]Found, error) {
	lines, err := p.request(append([]string{"find", file, columnName}, values...)...)
	found := make([]Found, len(lines))
	for i, line := range lines {
		if _, err := fmt.Sscan(line, &found[i].Read, &found[i].Matches); err != nil {
			return nil, fmt.Errorf("find %s: reply %q: %w", file, line, err)
		}
	}
	return found, err
}

// Write writes the values as a file with one column, c, which has bloom filters
// and is a bigint, double or string.
func (p *Probe) Write(file string, t *column.Type, values []string) error {
	_, err := p.request(append([]string{"write", file, t.String()}, values...)...)
	return err
}

// Rows spells each row of the batches as a struct.
func Rows(batches ...*column.Batch) []string {
	var rows []string
	for _, batch := range batches {
		root := &column.Vector{Type: &column.Type{Kind: column.Struct}, Len: batch.Len, Children: batch.Columns}
		for i := range batch.Len {
			rows = append(rows, string(AppendValue(nil, root, i)))
		}
	}
	return rows
}

// AppendValue spells row i of v in a form that leaves nothing to a formatting
// library: null as N, a float as its bits, a decimal unscaled, a string as x and
// hexadecimal digits, and a time as seconds and nanoseconds.
func AppendValue(dst []byte, v *column.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, 'N')
	}
	switch v.Type.Layout() {
	case column.LayoutFloat:
		if math.IsNaN(v.Floats[i]) {
			return append(dst, "NaN"...)
		}
		return strconv.AppendInt(dst, int64(math.Float64bits(v.Floats[i])), 10)
	case column.LayoutWide:
		return v.Wide[i].Big().Append(dst, 10)
	case column.LayoutTime:
		return fmt.Appendf(dst, "%d.%d", v.Ints[i], v.Nanos[i])
	case column.LayoutBytes:
		return hex.AppendEncode(append(dst, 'x'), v.Bytes(i))
	case column.LayoutStruct:
		return appendMembers(dst, v, i, i+1)
	case column.LayoutList:
		return appendMembers(dst, v, int(v.Offsets[i]), int(v.Offsets[i+1]))
	case column.LayoutUnion:
		return AppendValue(fmt.Appendf(dst, "%d:", v.Tags[i]), v.Children[v.Tags[i]], i)
	default:
		return strconv.AppendInt(dst, v.Ints[i], 10)
	}
}

func appendMembers(dst []byte, v *column.Vector, from, to int) []byte {
	dst = append(dst, '(')
	for row := from; row < to; row++ {
		for _, child := range v.Children {
			dst = append(AppendValue(dst, child, row), ',')
		}
	}
	return append(dst, ')')
}
