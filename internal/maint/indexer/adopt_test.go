package indexer_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

var check = tabletest.Check

func count(t *testing.T, store storage.Store, where string) int {
	t.Helper()
	rows, err := tabletest.QueryRows(t, store, table.Query{Where: tabletest.Parse(t, "%s", where)})
	check(t, err)
	return rows.Len
}

func pruned(t *testing.T, store storage.Store, where string) []string {
	t.Helper()
	return tabletest.Prune(t, tabletest.OpenCache(t, store, stripecache.Options{}), tabletest.Parse(t, "%s", where))
}

func wantStripes(t *testing.T, store storage.Store, where string, want ...string) {
	t.Helper()
	if got := pruned(t, store, where); !slices.Equal(got, want) {
		t.Errorf("%s: got stripes %v, want %v", where, got, want)
	}
}

// compare checks random conditions against the rows, and returns the stripes skipped.
func compare(t *testing.T, rng *rand.Rand, store storage.Store, conditions int) (skipped int) {
	t.Helper()
	truth, cache := tabletest.ReadTruth(t, store), tabletest.OpenCache(t, store, stripecache.Options{})
	opened, err := table.Open(t.Context(), store, table.Options{})
	check(t, err)
	defer opened.Close()
	for range conditions {
		where := truth.RandomCondition(rng, 3)
		skipped += truth.Covers(t, cache, where)
		wantCount(t, opened, truth, where)
	}
	return skipped
}

func wantCount(t *testing.T, opened *table.Table, truth *tabletest.Truth, where predicate.Expr) {
	t.Helper()
	result, err := opened.Scan(t.Context(), table.Query{Where: where})
	check(t, err)
	got, err := result.Count()
	check(t, err)
	if _, want := truth.Matching(t, where); got != int64(want) {
		t.Fatalf("%.300s: got %d rows, want %d", where, got, want)
	}
}

func TestPrunedEqualsUnprunedForEveryType(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng, store := rand.New(rand.NewPCG(seed, 0)), storage.NewMemory()
			schema := columntest.RandomSchema(rng, 5, seed%3 == 0)
			var options table.IndexOptions
			for _, f := range schema.Fields {
				if !f.Type.Nested() && rng.IntN(2) == 0 {
					options.Bloom = append(options.Bloom, f.Name)
				}
				if !f.Type.Nested() && rng.IntN(3) == 0 {
					options.Lookups = append(options.Lookups, f.Name)
				}
			}
			for round := range 6 {
				stripes := make([]*column.Batch, 1+rng.IntN(12))
				for i := range stripes {
					stripes[i] = columntest.RandomBatch(rng, schema, 1+rng.IntN([]int{4, 60, 1500}[rng.IntN(3)]))
				}
				tabletest.Put(t, store, fmt.Sprintf("p=%d/f%d", rng.IntN(2), rng.IntN(3)), stripes...)
				if tabletest.Index(t, store, options); round == 2 {
					compare(t, rng, store, 40)
				}
			}
			if compare(t, rng, store, 120) == 0 {
				t.Error("no stripe was ever skipped")
			}
		})
	}
}

func ids(from, step int64) *column.Batch {
	return tabletest.Ints("id", 100, func(i int64) []int64 { return []int64{from + i*step} })
}

func TestAdoptionReadsOnlyWhatChanged(t *testing.T) {
	store := storage.NewMemory()
	for _, name := range []string{"_SUCCESS", ".a.crc"} {
		check(t, store.Put(t.Context(), name, []byte("x")))
	}
	check(t, store.Put(t.Context(), "empty", nil))
	tabletest.Put(t, store, "a", ids(0, 2), ids(1000, 2))
	tabletest.Put(t, store, "b", ids(2000, 2))
	tabletest.Put(t, store, "c", ids(3000, 2))
	before, err := store.Stat(t.Context(), "a")
	check(t, err)
	if r := tabletest.Index(t, store, table.IndexOptions{Bloom: []string{"ID"}}); r.FilesNew != 3 || r.Rows != 400 || !r.Adopted {
		t.Fatalf("got %+v", r)
	}
	wantStripes(t, store, "id = 1002", "a#1")
	wantStripes(t, store, "id = 1003")
	if r := tabletest.Index(t, store, table.IndexOptions{}); r.Snapshot != 0 || r.FilesIndexed != 0 {
		t.Errorf("with no change, got %+v", r)
	}

	tabletest.Put(t, store, "b", ids(2001, 2))
	tabletest.Put(t, store, "d", ids(4000, 2))
	check(t, store.Delete(t.Context(), "c"))
	watched := faultstore.New(store, func(op faultstore.Op) faultstore.Mode {
		if op.Name == "a" {
			t.Errorf("the unchanged file was touched: %+v", op)
		}
		return 0
	})
	if r := tabletest.Index(t, watched, table.IndexOptions{}); r.FilesNew != 1 || r.FilesChanged != 1 || r.FilesGone != 1 {
		t.Errorf("got %+v", r)
	}
	wantStripes(t, store, "id IN (2002, 3002, 4001)")
	wantStripes(t, store, "id IN (2, 2003, 4002)", "a#0", "b#0", "d#0")
	if after, _ := store.Stat(t.Context(), "a"); after != before {
		t.Error("a data file changed")
	}

	for _, name := range []string{"a", "b", "d"} {
		check(t, store.Delete(t.Context(), name))
	}
	if r := tabletest.Index(t, store, table.IndexOptions{}); r.Files != 0 || r.IndexBytes != 0 || count(t, store, "id = 2") != 0 {
		t.Errorf("with no file left, got %+v", r)
	}
}

func TestObjectReplacedAtTheSamePathSizeAndTime(t *testing.T) {
	dir := t.TempDir()
	store, err := storage.Open(t.Context(), dir, storage.Options{})
	check(t, err)
	path, plain := filepath.Join(dir, "a.orc"), orcwriter.Options{Compression: orcwriter.None}
	first, second := tabletest.ORC(t, plain, ids(1000, 1)), tabletest.ORC(t, plain, ids(2000, 1))
	if len(first) != len(second) {
		t.Fatal("the two files must have the same size")
	}
	check(t, os.WriteFile(path, first, 0o600))
	info, err := os.Stat(path)
	check(t, err)
	tabletest.Index(t, store, table.IndexOptions{})
	check(t, os.WriteFile(path, second, 0o600))
	check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))

	_, err = tabletest.QueryRows(t, store, table.Query{Where: tabletest.Parse(t, "id = 1005")})
	if !errors.Is(err, table.ErrData) || !strings.Contains(err.Error(), "stale index") || !strings.Contains(err.Error(), "orcsmith index") {
		t.Errorf("a query that reads the file gave %v", err)
	}
	if n := count(t, store, "id = 2005"); n != 0 {
		t.Errorf("a query that prunes the file gave %d rows, not the answer as of the last index", n)
	}
	if report, err := table.Verify(t.Context(), store, table.VerifyOptions{}); err != nil || len(report.Damaged) == 0 {
		t.Errorf("verify gave %+v, %v", report, err)
	}
	if r := tabletest.Index(t, store, table.IndexOptions{}); r.FilesChanged != 1 || count(t, store, "id = 2005") != 1 {
		t.Errorf("index missed the change: %+v", r)
	}
}

// withStatistics changes the statistics of every row group and stripe. Without
// stripeStatistics it leaves out those of stripes.
func withStatistics(t *testing.T, file []byte, stripeStatistics bool, change func(*meta.Statistics)) []byte {
	return orctest.Edit{
		Stripe: func(footer *meta.StripeFooter, streams [][]byte) {
			for i, s := range footer.Streams {
				if s.Kind == meta.StreamRowIndex {
					var index meta.RowIndex
					check(t, index.Unmarshal(streams[i]))
					for g := range index.Entries {
						change(&index.Entries[g].Statistics)
					}
					streams[i] = index.Marshal(nil)
				}
			}
		},
		Statistics: func(stripes []meta.StripeStatistics) {
			for i, stripe := range stripes {
				for c := range stripe.Columns {
					change(&stripe.Columns[c])
				}
				if !stripeStatistics {
					stripes[i].Columns = nil
				}
			}
		},
	}.Apply(t, file)
}

func TestMissingStatistics(t *testing.T) {
	const schema = "struct<caller:bigint,note:string>"
	file := tabletest.ORC(t, orcwriter.Options{Compression: orcwriter.None},
		columntest.Batch(t, schema, "7|x", "NULL|x", "9|y"), columntest.Batch(t, schema, "100|x", "101|z"))
	for _, c := range []struct {
		name             string
		stripeStatistics bool
		change           func(*meta.Statistics)
		kept             int // of the two stripes, for caller = 100
	}{
		{"no statistics", false, func(s *meta.Statistics) { *s = meta.Statistics{} }, 2},
		{"empty statistics", true, func(s *meta.Statistics) { *s = meta.Statistics{} }, 2},
		{"only in row indexes", false, func(*meta.Statistics) {}, 1},
		{"no hasNull", true, func(s *meta.Statistics) { s.HasNull = meta.Optional[bool]{} }, 1},
		{"no counts", true, func(s *meta.Statistics) { s.Values = meta.Optional[uint64]{} }, 1},
		{"none for text", true, func(s *meta.Statistics) { s.String = nil }, 1},
		{"zero counts without nulls", true, func(s *meta.Statistics) {
			*s = meta.Statistics{Values: meta.Some[uint64](0), HasNull: meta.Some(false)}
		}, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := storage.NewMemory()
			check(t, store.Put(t.Context(), "a.orc", withStatistics(t, file, c.stripeStatistics, c.change)))
			tabletest.Index(t, store, table.IndexOptions{})
			for where, want := range map[string]int{
				"caller IS NULL": 1, "caller IS NOT NULL": 4, "caller = 9": 1, "caller = 100 OR note = 'y'": 2, "NOT (caller = 7)": 3,
			} {
				if got := count(t, store, where); got != want {
					t.Errorf("%s: got %d rows, want %d", where, got, want)
				}
			}
			if got := pruned(t, store, "caller = 100"); len(got) != c.kept {
				t.Errorf("kept %v, want %d stripes", got, c.kept)
			}
		})
	}
}

func TestColumnsThatWidenAndAppear(t *testing.T) {
	store, options := storage.NewMemory(), table.IndexOptions{Bloom: []string{"n", "price", "at"}, Lookups: []string{"n", "price"}}
	tabletest.Put(t, store, "day=1/a", columntest.Batch(t, "struct<n:int,price:int,at:date>", "1|5|2026-03-01", "3|7|2026-03-03"))
	tabletest.Index(t, store, options)
	tabletest.Put(t, store, "day=2/b", columntest.Batch(t, "struct<N:bigint,price:decimal(12,2),at:timestamp,extra:string>", "2|5.50|2026-03-02 10:00:00|x"))
	tabletest.Index(t, store, options)
	wantStripes(t, store, "n = 2", "day=2/b#0")
	wantStripes(t, store, "price = 7", "day=1/a#0")
	wantStripes(t, store, "price = 5.5", "day=2/b#0")
	wantStripes(t, store, "at = '2026-03-03 00:00:00'", "day=1/a#0")
	wantStripes(t, store, "extra IS NULL", "day=1/a#0")
	wantStripes(t, store, "day != 1", "day=2/b#0")

	tabletest.Put(t, store, "day=late/region=n/c", columntest.Batch(t, "struct<n:int>", "9"))
	tabletest.Index(t, store, options)
	wantStripes(t, store, "day = 'late' OR region IS NULL AND n = 3", "day=1/a#0", "day=late/region=n/c#0")
	if r := tabletest.Index(t, store, options); r.Snapshot != 0 {
		t.Errorf("a second run committed: %+v", r)
	}
	compare(t, rand.New(rand.NewPCG(1, 1)), store, 200)
}

func TestRefusals(t *testing.T) {
	good := tabletest.ORC(t, orcwriter.Options{}, ids(0, 1))
	text := tabletest.ORC(t, orcwriter.Options{}, columntest.Batch(t, "struct<id:string>", "x"))
	for _, c := range []struct {
		name    string
		files   map[string][]byte
		options table.IndexOptions
		class   error
		words   []string
	}{
		{"nothing", nil, table.IndexOptions{}, table.ErrNoTable, []string{"no ORC files"}},
		{"not ORC", map[string][]byte{"a": good, "notes.txt": []byte("some notes")}, table.IndexOptions{}, table.ErrData, []string{"notes.txt"}},
		{"cut", map[string][]byte{"cut.orc": good[:len(good)-9]}, table.IndexOptions{}, table.ErrData, []string{"cut.orc"}},
		{"conflict", map[string][]byte{"a.orc": good, "b.orc": text}, table.IndexOptions{}, table.ErrData, []string{"a.orc", "b.orc"}},
		{"ACID", map[string][]byte{"delta_0000001_0000001_0000/bucket_00000": good}, table.IndexOptions{}, table.ErrData, []string{"ACID"}},
		{"column", map[string][]byte{"a": good}, table.IndexOptions{Lookups: []string{"idd"}}, table.ErrUsage, []string{"--lookup", `"id"`}},
		{"rate", map[string][]byte{"a": good}, table.IndexOptions{FPP: 2}, table.ErrUsage, []string{"--fpp"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := storage.NewMemory()
			for name, data := range c.files {
				check(t, store.Put(t.Context(), name, data))
			}
			_, err := table.Index(t.Context(), store, c.options)
			if !errors.Is(err, c.class) || slices.ContainsFunc(c.words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
				t.Errorf("got %v, want %v with %q", err, c.class, c.words)
			}
			check(t, store.List(t.Context(), "_orcsmith/", "", func(info storage.Info) error { return fmt.Errorf("%s was left", info.Name) }))
		})
	}
}

func TestFaultAtEachOperation(t *testing.T) {
	options := table.IndexOptions{Bloom: []string{"id"}, Lookups: []string{"id"}, Resources: table.Resources{Threads: 1}}
	for _, mode := range []faultstore.Mode{faultstore.Fail, faultstore.LoseReply, faultstore.Crash} {
		for n := 0; ; n++ {
			store := storage.NewMemory()
			tabletest.Put(t, store, "a", ids(0, 2))
			tabletest.Index(t, store, table.IndexOptions{})
			tabletest.Put(t, store, "b", ids(1, 2))
			faulty := faultstore.At(store, n+1, mode)
			_, err := table.Index(t.Context(), faulty, options)
			if rows := count(t, store, "id >= 0"); rows != 200 && (err == nil || rows != 100) {
				t.Fatalf("mode %v at %d: %d rows after %v", mode, n, rows, err)
			}
			tabletest.Index(t, store, options)
			wantStripes(t, store, "id = 3", "b#0")
			if !faulty.Struck() {
				break
			}
		}
	}
}

func TestLookupsShedReplacedFiles(t *testing.T) {
	const files, rounds = 8, 40
	store := storage.NewMemory()
	for round := range int64(rounds) {
		// Each run also covers a file that stays, so no run is ever dropped whole.
		tabletest.Put(t, store, fmt.Sprint("kept", round), tabletest.Ints("id", 1, func(int64) []int64 { return []int64{-round} }))
		tabletest.Put(t, store, fmt.Sprint("replaced", round%files), ids(1000*round+1, 1))
		tabletest.Index(t, store, table.IndexOptions{Lookups: []string{"id"}})
	}
	var entries int64
	for _, run := range state(t, store).Lookups {
		entries += run.Entries
	}
	if entries > 3*files*100 {
		t.Errorf("the runs have %d entries for %d rows", entries, files*100+rounds)
	}
	wantStripes(t, store, "id IN (1005, -7, 39005)", "kept7#0", "replaced7#0")
}

func TestFiltersReadOnlyTheirColumns(t *testing.T) {
	rng, store := rand.New(rand.NewPCG(3, 5)), storage.NewCounter(storage.NewMemory())
	tabletest.Put(t, store, "a", tabletest.Ints("noise,id", 200_000, func(i int64) []int64 { return []int64{rng.Int64(), i / 100} }))
	report := tabletest.Index(t, store, table.IndexOptions{Bloom: []string{"id"}})
	if read := store.Counts().BytesRead; read > report.DataBytes/4 {
		t.Errorf("read %d bytes of %d", read, report.DataBytes)
	}
}
