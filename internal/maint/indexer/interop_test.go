//go:build interop

package indexer_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

func TestAdoptingOtherEngines(t *testing.T) {
	installation, err := peers.Find(peers.Main)
	check(t, err)
	for engine, ladders := range map[string][]string{"pyarrow": {"ladder"}, "spark": {"ladder", "ladder_local"}} {
		t.Run(engine, func(t *testing.T) {
			dir := t.TempDir()
			if out, err := installation.Command(t.Context(), "python", "testdata/write_foreign.py", engine, dir).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			adopt := func(name string, test func(*testing.T, storage.Store)) {
				t.Run(name, func(t *testing.T) {
					store, err := storage.Open(t.Context(), filepath.Join(dir, name), storage.Options{})
					check(t, err)
					tabletest.Index(t, store, table.IndexOptions{})
					test(t, store)
				})
			}
			for _, name := range ladders {
				adopt(name, testLadder)
			}
			adopt("cases", testCases)
			adopt("evens", testEvens)
		})
	}
}

// testLadder probes the ends of row groups, where the odd values are: first with
// the file's own statistics and filters, then with ours.
func testLadder(t *testing.T, store storage.Store) {
	truth := tabletest.ReadTruth(t, store)
	if len(truth.Stripes) != 8 {
		t.Fatalf("the engine wrote %d stripes", len(truth.Stripes))
	}
	names := truth.Stripes[0].Schema.Names()
	for _, options := range []table.IndexOptions{{}, {Bloom: names}, {Lookups: names}} {
		tabletest.Index(t, store, options)
		cache, opened := tabletest.OpenCache(t, store, stripecache.Options{}), tabletest.Open(t, store)
		for col, name := range names {
			c, skipped, probes := predicate.Column(name), 0, 0
			for _, stripe := range truth.Stripes {
				for _, row := range []int{0, 1001, stripe.Len - 1} {
					value := tabletest.Literal(stripe.Columns[col], row)
					for _, where := range []predicate.Expr{c.Eq(value), c.Le(value), c.Ge(value), c.Ne(value)} {
						wantCount(t, opened, truth, where)
					}
					skipped, probes = skipped+truth.Covers(t, cache, c.Eq(value)), probes+1
				}
			}
			if skipped < 3*probes {
				t.Errorf("%s: %d probes skipped only %d stripes, with %+v", name, probes, skipped, options)
			}
		}
		compare(t, rand.New(rand.NewPCG(3, 3)), store, 60)
	}
}

func testCases(t *testing.T, store storage.Store) {
	long, word, k := strings.Repeat("x", 1500), predicate.Column("word"), predicate.Column("k")
	opened := tabletest.Open(t, store)
	want := func(where predicate.Expr, rows int) {
		t.Helper()
		if got, _ := tabletest.Scan(t, opened, table.Query{Where: where}); len(got) != rows {
			t.Errorf("%.60s: got %d rows, want %d", where, len(got), rows)
		}
	}
	for where, rows := range map[string]int{
		"c IS NOT NULL": 2, "NOT (c = 7)": 1, "c NOT IN (7, 9)": 0, "c NOT IN (7, NULL)": 0,
		"later_nan != 2.5": 1, "first_nan = 8": 1, "zero = 0": 1,
		"at > '2026-03-02 07:08:09.123400'": 1, "at = '2026-03-02 07:08:09.123900'": 1,
		"long = '" + long + "a'": 1, "long = '" + long + "b'": 1,
	} {
		want(tabletest.Where(t, where), rows)
	}
	for _, value := range []string{"Al", "Al\t", "\uff21", "\U0001f4de", "\xff\xfe"} {
		want(word.Eq(value), 1)
	}
	for _, value := range []int64{-7, 0, 1 << 32, math.MinInt64, math.MaxInt64} {
		want(k.Eq(value), 1)
	}
}

// testEvens relies on the filters that the engine wrote, at a rate of 1%.
func testEvens(t *testing.T, store storage.Store) {
	const groups, probes = 100, 1000
	opened, n, read := tabletest.Open(t, store), predicate.Column("n"), 0
	for i := range probes {
		rows, stats := tabletest.Scan(t, opened, table.Query{Where: n.Eq(198*i + 201)})
		if read += stats.RowGroupsRead; len(rows) > 0 {
			t.Fatalf("found %v", rows)
		}
	}
	if rows, _ := tabletest.Scan(t, opened, table.Query{Where: n.Eq(5000)}); len(rows) != 1 || read == 0 || read >= groups*probes/50 {
		t.Errorf("%d of %d group probes passed, and an even number gave %v", read, groups*probes, rows)
	}
}
