//go:build interop

package orcreader_test

import (
	"bufio"
	"bytes"
	"errors"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func peerCommand(t testing.TB, program string, args ...string) *exec.Cmd {
	in, err := peers.Find(peers.Main)
	if err != nil {
		t.Fatal(err)
	}
	return in.Command(t.Context(), program, args...)
}

func output(t testing.TB, cmd *exec.Cmd) []byte {
	t.Helper()
	var messages bytes.Buffer
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &messages)
	}
	return out
}

// rewritten returns the data files of a table made from a source.
func rewritten(t testing.TB, source string, options table.RewriteOptions) []string {
	t.Helper()
	dir := t.TempDir()
	store, err := storage.Open(t.Context(), dir, storage.Options{})
	if err == nil {
		_, err = table.Rewrite(t.Context(), store, []string{source}, options)
	}
	if err != nil {
		t.Fatal(err)
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.orc"))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// hugeExample reports whether an example is one of the two of 1,920,800 rows,
// whose JSON is too much to hold or to parse in a test.
func hugeExample(path string) bool { return strings.HasPrefix(filepath.Base(path), "demo-") }

func TestExamplesReadAsInORCCpp(t *testing.T) {
	for _, path := range orctest.Examples(t) {
		if !hugeExample(path) && open(t, path).Rows() > 0 {
			t.Run(filepath.Base(path), func(t *testing.T) {
				compareWithJSON(t, path, bytes.NewReader(output(t, peerCommand(t, "orc-contents", path))))
			})
		}
	}
}

var decimalPlaces = regexp.MustCompile(`"-?\d+\.\d+"`)

// sixPlaces cuts a quoted decimal as ORC C++ cuts those of Hive 0.11.
func sixPlaces(quoted []byte) []byte {
	end := min(len(quoted)-1, bytes.IndexByte(quoted, '.')+1+6)
	return append(bytes.Clone(bytes.TrimSuffix(bytes.TrimRight(quoted[:end], "0"), []byte("."))), '"')
}

// cppRows returns the hashes of the lines that ORC C++ prints, in an order of their own.
func cppRows(t *testing.T, cutDecimals bool, files ...string) (hashes []uint64, first string) {
	for _, file := range files {
		cmd := peerCommand(t, "orc-contents", file)
		pipe, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		lines := bufio.NewScanner(pipe)
		for lines.Scan() {
			line := lines.Bytes()
			if cutDecimals {
				line = decimalPlaces.ReplaceAllFunc(line, sixPlaces)
			}
			if hashes = append(hashes, xxh3.Hash(line)); first == "" {
				first = string(line)
			}
		}
		if err := errors.Join(lines.Err(), cmd.Wait()); err != nil {
			t.Fatalf("%v: %v", cmd, err)
		}
	}
	slices.Sort(hashes)
	return hashes, first
}

func TestRewrittenExamplesHoldTheSameRowsForORCCpp(t *testing.T) {
	for _, path := range orctest.Examples(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			source := open(t, path)
			if len(source.Schema().Fields) == 0 {
				t.Skip("it has no columns")
			}
			about := output(t, peerCommand(t, "orc-metadata", path))
			cutDecimals := bytes.Contains(about, []byte("decimal(0,0)"))
			files := rewritten(t, path, table.RewriteOptions{})
			if !bytes.Contains(about, []byte(`"type": "struct<`)) {
				return // Its one column has gained a name.
			}
			got, gotRow := cppRows(t, cutDecimals, files...)
			want, wantRow := cppRows(t, cutDecimals, path)
			if !slices.Equal(got, want) || int64(len(got)) != source.Rows() {
				t.Errorf("got %d rows such as\n%s\nwant %d such as\n%s", len(got), gotRow, len(want), wantRow)
			}
			for _, file := range files {
				r := open(t, file)
				if !reflect.DeepEqual(r.Schema(), source.Schema()) || !reflect.DeepEqual(r.Metadata(), source.Metadata()) {
					t.Errorf("the types, their attributes or the user metadata changed: %v", r.Schema())
				}
			}
		})
	}
}

// Spark runs in a zone with daylight saving, and writes ORC in the hybrid calendar.
func TestTimesAndCodecsOfSpark(t *testing.T) {
	times := []string{
		"0001-01-01 00:00:00", "1000-02-28 12:00:00", "1582-10-04 23:59:59", "1582-10-15 00:00:00",
		"1800-07-01 00:00:00.5", "1899-12-31 12:00:00", "1900-01-02 00:00:00", "1944-06-06 06:30:00",
		"1969-06-01 00:00:00.25", "1969-12-31 15:59:58.000001", "2021-03-14 03:00:00", "2021-11-07 01:30:00.123456",
		"2050-07-01 00:00:00", "9999-12-31 23:59:59",
	}
	var want []string
	for _, text := range times {
		want = append(want, text+"|"+text[:len(time.DateOnly)])
	}
	dir := t.TempDir()
	output(t, peerCommand(t, "python", append([]string{"testdata/spark_times.py", dir}, times...)...))
	for _, name := range []string{"none", "zlib", "snappy", "lzo", "lz4", "zstd", "int96", "int96_legacy"} {
		t.Run(name, func(t *testing.T) {
			files := rewritten(t, filepath.Join(dir, name), table.RewriteOptions{Key: "at"})
			columntest.EqualRows(t, readRows(t, open(t, files[0]), orcreader.Selection{}), want)
		})
	}
}

func TestParquetOfThreeWriters(t *testing.T) {
	const shared = "true|-128|1.5|-0.00120|1.500000|9999-12-31|"
	dir := t.TempDir()
	output(t, peerCommand(t, "python", "testdata/parquet_types.py", dir))
	for name, values := range map[string]string{
		"pyarrow": "18446744073709551615|é|00ff|0001-01-01|01:02:03.000456|1970-01-01 00:00:00.000000001|" +
			"1970-01-01 00:00:01|-5|1.50|a|[]|[[1], null, []]|NULL",
		"duckdb": shared + `00000000-0000-0000-0000-000000000005|a|9999-12-31 01:02:03|[{n: 1}]`,
		"spark":  shared + `2026-03-02 10:00:00|[9999-12-31 01:02:03]|{k: {n: 1}}`,
	} {
		t.Run(name, func(t *testing.T) {
			files := rewritten(t, filepath.Join(dir, name), table.RewriteOptions{Key: "id"})
			nulls := strings.Repeat("|NULL", 1+strings.Count(values, "|"))
			columntest.EqualRows(t, readRows(t, open(t, files[0]), orcreader.Selection{}), []string{"1|" + values, "2" + nulls})
		})
	}
}
