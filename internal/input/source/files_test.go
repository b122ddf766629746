package source

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/orcwriter"
)

const (
	smallDump = "a,b\n1,x\n2,y\n"
	// smallBzip2 is smallDump, for which Go has no compressor.
	smallBzip2 = "425a6839314159265359bcc728450000045980001000043000300000602000310c0823419a8e0422178bb9229c28485e63942280"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func packed(text string, newWriter func(io.Writer) io.WriteCloser) string {
	var out strings.Builder
	w := newWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func gzipped(text string) string {
	return packed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zipped(namesAndTexts ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for member := range slices.Chunk(namesAndTexts, 2) {
		must(io.WriteString(must(archive.Create(member[0])), member[1]))
	}
	must(0, archive.Close())
	return out.String()
}

func smallORC(t *testing.T) string {
	batch := columntest.Batch(t, "struct<a:bigint,b:string>", "1|x", "2|y")
	var out strings.Builder
	w := must(orcwriter.New(&out, batch.Schema, orcwriter.Options{}))
	must(0, errors.Join(w.Write(batch), w.Close()))
	return out.String()
}

// longDump has quoted line ends, among them some around what look like records.
func longDump(rows int) string {
	var out strings.Builder
	out.WriteString("id,note\n")
	for i := range rows {
		fmt.Fprintf(&out, "%d,%s\n", i, []string{"plain", "\"two\nlines\"", "\"x\n7,a\n8,b\n9,c\"", "\"\n\""}[i%4])
	}
	return out.String()
}

func TestContainers(t *testing.T) {
	for name, content := range map[string]string{
		"gzip":         gzipped(smallDump),
		"gzip members": gzipped(smallDump[:6]) + gzipped("") + gzipped(smallDump[6:]),
		"zstd":         packed(smallDump, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
		"xz":           packed(smallDump, func(w io.Writer) io.WriteCloser { return must(xz.NewWriter(w)) }),
		"bzip2":        string(must(hex.DecodeString(smallBzip2))),
		"zip":          zipped("d/", "", "d/1.csv", "a,b\n1,x\n", "__MACOSX/._1.csv", "\x00", "2.gz", gzipped("b;a\ny;2\n")),
		"ORC":          smallORC(t),
	} {
		t.Run(name, func(t *testing.T) {
			want := textCase{schema: "a:bigint,b:string", rows: "1|x\n2|y"}
			r, err := readPieces(writeFiles(t, content), Options{})
			want.check(t, r, err)
			r, err = readPieces([]Piece{{Location: "-", Size: -1}}, Options{Input: Input{Stdin: strings.NewReader(content)}})
			want.check(t, r, err)
			for _, keep := range []int{len(content) * 3 / 4, len(content) - 4} {
				r, err = readPieces(writeFiles(t, content[:keep]), Options{Input: Input{MaxBad: 10}})
				(&textCase{class: fault.ErrData, says: says("f0")}).check(t, r, err)
			}
		})
	}
	long := gzipped(longDump(100_000))
	runCases(t, []textCase{
		{name: "padded gzip", files: files(gzipped(smallDump) + "\x00\x00\x00"), schema: "a:bigint,b:string", rows: "1|x\n2|y"},
		{name: "text after gzip", files: files(gzipped(smallDump) + "3,z and so on\n"), class: fault.ErrData, says: says("damaged")},
		{name: "half a long gzip", files: files(long[:len(long)/2]), class: fault.ErrData, says: says("f0: line ", "cut short")},
		{name: "a workbook", files: files(zipped("[Content_Types].xml", "<a/>")), class: fault.ErrData, says: says("save it as CSV")},
		{name: "ORC and text", files: files(smallORC(t), "b,a\n7,\n"), schema: "a:bigint,b:string", rows: "1|x\n2|y\n∅|7"},
		{name: "ORC against text", files: files(smallORC(t), "a,b\n007,1\n"), class: fault.ErrData, says: says("f0", "f1")},
	})
}

func TestResolve(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a[1].csv", "a1.csv", "b.txt", "_SUCCESS", ".a1.csv.crc", "d [x]/day=2026-03-02/c.csv", "_tmp/e.csv"} {
		path := filepath.Join(dir, name)
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(smallDump), 0o600)))
	}
	for pattern, want := range map[string]string{
		"": "a1.csv a[1].csv b.txt c.csv", "a[1].csv": "a[1].csv", "*.csv": "a1.csv a[1].csv", "**/c.*": "c.csv", "d [x]/*": "c.csv", "_tmp": "e.csv",
	} {
		src := filepath.Join(dir, pattern)
		var names []string
		for _, piece := range must(Resolve(t.Context(), []string{src, src}, Input{})) {
			names = append(names, filepath.Base(piece.Location))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q gives %s, want %s", pattern, got, want)
		}
	}
	if _, err := Resolve(t.Context(), []string{dir, filepath.Join(dir, "missing.csv")}, Input{}); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("a missing file gives %v", err)
	}
	r, err := readPieces(must(Resolve(t.Context(), []string{filepath.Join(dir, "d [x]")}, Input{})), Options{})
	(&textCase{schema: "a:bigint,b:string,day:date", rows: "1|x|2026-03-02\n2|y|2026-03-02"}).check(t, r, err)
}

func TestS3ByRangeAndHashed(t *testing.T) {
	server, dump := s3test.Fake(t), longDump(40_000)
	must(0, server.Store(t, "in").Put(t.Context(), "day 1/cdr.csv", []byte(dump)))
	want := readTable(t, Options{Threads: 1}, dump)
	var progress atomic.Int64
	options := Options{Input: Input{Storage: server.Options}, Threads: 3, ChunkBytes: 100_000, Progress: func(n int64) { progress.Add(n) }}
	pieces := must(Resolve(t.Context(), []string{server.Location("in") + "/*/*.csv"}, options.Input))
	for _, options.Hash = range []bool{false, true} {
		r := must(readPieces(pieces, options))
		if !slices.Equal(r.rows, want.rows) || r.report.Bytes != int64(len(dump)) || progress.Swap(0) != r.report.Bytes {
			t.Errorf("got %d rows and %d bytes, want %d and %d", len(r.rows), r.report.Bytes, len(want.rows), len(dump))
		}
		if hash := r.report.Files[0].Hash; options.Hash && hash != must(Hash(t.Context(), pieces[0], options.Input)) {
			t.Errorf("the hash while reading, %s, is not that of the file", hash)
		}
	}
}

func TestSplitKeepsRecordsWhole(t *testing.T) {
	dump := longDump(30_000) + "bad\n" + "1,z\nTRL\n"
	in := Input{MaxBad: 1}
	whole := writeFiles(t, dump, gzipped(smallDump))
	want := must(readPieces(whole, Options{Input: in}))
	for _, size := range []int64{20_001, 77_777} {
		pieces := must(Split(t.Context(), whole, size, in))
		if least := (int64(len(dump)) - 64<<10) / size; int64(len(pieces)) < least {
			t.Fatalf("got %d pieces, want at least %d", len(pieces), least)
		}
		r := must(readPieces(pieces, Options{Input: in, ChunkBytes: 9000}))
		if !slices.Equal(r.rows, want.rows) || len(r.bad) != 1 || r.bad[0].Line != want.bad[0].Line || r.report.Bytes != want.report.Bytes {
			t.Errorf("pieces of %d give %d rows and %+v, want %d and %+v", size, len(r.rows), r.bad, len(want.rows), want.bad)
		}
	}
	inside := whole[0]
	inside.Length = int64(strings.Index(dump, "lines"))
	if _, err := readPieces([]Piece{inside}, Options{Input: in}); !errors.Is(err, fault.ErrData) {
		t.Errorf("a piece that ends inside quotes gives %v", err)
	}
}

func TestBadRecordsKeepTheirBytes(t *testing.T) {
	r := readTable(t, Options{Input: Input{MaxBad: 2, Types: types("n", "int")}}, "n,s\r\n1,\xe9\r\nx,\"a\"\"\r\n\xe9\"\r\n3\r\n")
	var got []string
	for _, record := range r.bad {
		got = append(got, fmt.Sprintf("%d %s %s", record.Line, record.Header, record.Raw))
	}
	if want := []string{"3 n,s x,\"a\"\"\r\n\xe9\"", "5 n,s 3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSparseInputGivesBoundedChunks(t *testing.T) {
	var lines bytes.Buffer
	for i := range 5000 {
		fmt.Fprintf(&lines, "{\"k%d\":1}\n", i%1000)
	}
	report := must(Read(t.Context(), writeFiles(t, lines.String()), Options{ChunkBytes: 1 << 20}, func(_ int, c shape.Chunk) error {
		if cells := c.Batch.Len * len(c.Batch.Columns); cells > 1<<20 {
			return fmt.Errorf("a chunk has %d values", cells)
		}
		return nil
	}))
	if report.Rows != 5000 {
		t.Errorf("got %d rows", report.Rows)
	}
}

func TestCancelEndsAStalledPipe(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		must(io.WriteString(out, smallDump))
		cancel()
	}()
	_, err := Read(ctx, []Piece{{Location: "-", Size: -1}}, Options{Input: Input{Stdin: in}}, func(int, shape.Chunk) error { return nil })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
