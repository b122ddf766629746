package indexer_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

// records returns rows with the ids from first on, and even sessions below 20,000.
func records(rng *rand.Rand, first int64, rows int, version int64) *column.Batch {
	return tabletest.Ints("day,caller,id,version,session", rows, func(i int64) []int64 {
		return []int64{(first + i) % 2, rng.Int64N(1 << 40), first + i, version, 2 * rng.Int64N(10_000)}
	})
}

func write(t *testing.T, store storage.Store, b *column.Batch) {
	t.Helper()
	_, err := table.Write(t.Context(), store, table.Batches(b), table.RewriteOptions{
		Mode: table.Append, Key: "caller", Sort: []string{"caller"}, PartitionBy: "day", RecordKey: []string{"id"}, Precombine: "version",
		StripeSize: 16 << 10, FileSize: 48 << 10,
	})
	check(t, err)
}

func state(t testing.TB, store storage.Store) segment.State {
	t.Helper()
	s, err := snapshot.Latest(t.Context(), store)
	check(t, err)
	return s.Index
}

func wantSound(t *testing.T, store storage.Store) {
	t.Helper()
	report, err := table.Verify(t.Context(), store, table.VerifyOptions{})
	check(t, err)
	if len(report.Damaged) > 0 {
		t.Fatalf("verify found %+v", report.Damaged)
	}
}

// wantExact checks that present and absent sessions give just the stripes that hold them.
func wantExact(t *testing.T, rng *rand.Rand, store storage.Store) {
	t.Helper()
	truth, cache := tabletest.ReadTruth(t, store), tabletest.OpenCache(t, store, stripecache.Options{})
	session, found := predicate.Column("session"), 0
	for range 60 {
		a, b := rng.Int64N(20_000), rng.Int64N(20_000)
		for _, where := range []predicate.Expr{
			session.Eq(a), session.In(a, b), predicate.And(session.Eq(a), predicate.Column("day").Eq(1)),
			predicate.Or(session.Eq(a), predicate.And(session.Eq(b), predicate.Column("day").Eq(0))),
		} {
			want, _ := truth.Matching(t, where)
			if got := tabletest.Prune(t, cache, where); !slices.Equal(got, want) {
				t.Fatalf("%s: got %v, want %v", where, got, want)
			}
			found += len(want)
		}
	}
	if found == 0 {
		t.Fatal("no probed value was present")
	}
	wantSound(t, store)
}

func TestLookupsStayExact(t *testing.T) {
	rng, store := rand.New(rand.NewPCG(8, 1)), storage.NewMemory()
	write(t, store, records(rng, 0, 20_000, 1))
	tabletest.Index(t, store, table.IndexOptions{Lookups: []string{"session"}})
	wantExact(t, rng, store)

	large := state(t, store).Lookups[0]
	for i := range int64(9) {
		write(t, store, records(rng, 20_000+100*i, 100, 1))
	}
	if s := state(t, store); !slices.Contains(s.Lookups, large) || len(s.Lookups) > 5 || len(s.Segments) > 5 {
		t.Errorf("small appends must merge with each other and leave the large run alone: %+v", s)
	}
	wantExact(t, rng, store)

	write(t, store, records(rng, 500, 3, 2)) // corrections
	wantExact(t, rng, store)
	_, err := table.Delete(t.Context(), store, predicate.Column("caller").Lt(1<<36), table.UpkeepOptions{})
	check(t, err)
	wantExact(t, rng, store)

	_, err = table.Compact(t.Context(), store, predicate.Expr{}, table.UpkeepOptions{})
	check(t, err)
	wantExact(t, rng, store)
	s := state(t, store)
	if len(s.Lookups) != 1 || slices.ContainsFunc(s.Segments, func(r segment.Ref) bool { return len(r.Dropped) > 0 }) {
		t.Errorf("compact must leave one run and no trace of dropped files: %+v", s)
	}
	if r := tabletest.Index(t, store, table.IndexOptions{}); r.Snapshot != 0 {
		t.Errorf("the commits did not keep the index current: %+v", r)
	}
}

func TestLookupNamesRowGroups(t *testing.T) {
	store := storage.NewMemory()
	tabletest.Put(t, store, "a", tabletest.Ints("a,b", 5000, func(i int64) []int64 { return []int64{i % 3000, i} }))
	tabletest.Index(t, store, table.IndexOptions{Lookups: []string{"a", "b"}})
	cache := tabletest.OpenCache(t, store, stripecache.Options{})
	for where, want := range map[string]string{
		"a = 1500": "[[1 4]]", "a = 1500 AND b = 4500": "[[4]]", "a = 1500 OR b = 7": "[[0 1 4]]",
		"a = 1500 AND b = 7": "[]", "a = 1500 OR b > 7": "[[]]", "a = 1500 AND b > 7": "[[1 4]]",
	} {
		result, err := cache.Prune(t.Context(), tabletest.Parse(t, "%s", where))
		check(t, err)
		var groups [][]int
		for _, s := range result.Splits {
			groups = append(groups, s.RowGroups)
		}
		if got := fmt.Sprint(groups); got != want {
			t.Errorf("%s: got groups %s, want %s", where, got, want)
		}
	}
}

func TestUncoveredFilesMayMatch(t *testing.T) {
	rng, store := rand.New(rand.NewPCG(8, 2)), storage.NewMemory()
	write(t, store, records(rng, 0, 2000, 1))
	// The append lands while the index is being built, and knows of no lookup.
	appended := false
	tabletest.Index(t, store, table.IndexOptions{Lookups: []string{"session"}, Progress: func(int64, int64) {
		if !appended {
			appended = true
			write(t, store, records(rng, 2000, 2000, 1))
		}
	}})
	if rows := state(t, store).Totals().Rows; rows != 4000 {
		t.Fatalf("got %d rows", rows)
	}
	if got := pruned(t, store, "session = 10001"); len(got) == 0 {
		t.Error("the files that no run covers were pruned")
	}
	compare(t, rng, store, 100)
	tabletest.Index(t, store, table.IndexOptions{})
	wantExact(t, rng, store)
}

func TestChangingFilters(t *testing.T) {
	rng, store := rand.New(rand.NewPCG(8, 3)), storage.NewMemory()
	write(t, store, records(rng, 0, 5000, 1))
	bare := tabletest.Index(t, store, table.IndexOptions{ReplaceBloom: true})
	if len(pruned(t, store, "session = 10001")) != bare.Stripes {
		t.Fatal("bounds alone should rule out nothing")
	}
	tabletest.Index(t, store, table.IndexOptions{Bloom: []string{"session"}})
	write(t, store, records(rng, 5000, 500, 1))
	if r := tabletest.Index(t, store, table.IndexOptions{Bloom: []string{"id"}}); !slices.Equal(r.Bloom, []string{"session", "id"}) {
		t.Errorf("got filters on %v", r.Bloom)
	}
	wantStripes(t, store, "session = 10001")
	wantSound(t, store)
	if r := tabletest.Index(t, store, table.IndexOptions{ReplaceBloom: true}); r.IndexBytes > 2*bare.IndexBytes {
		t.Errorf("without filters the index still has %d bytes, against %d", r.IndexBytes, bare.IndexBytes)
	}

	store = storage.NewMemory()
	_, err := table.Write(t.Context(), store, table.Batches(columntest.Batch(t, "struct<at:timestamp>", "2026-03-02 10:00:00")), table.RewriteOptions{})
	check(t, err)
	if _, err := table.Index(t.Context(), store, table.IndexOptions{Bloom: []string{"at"}}); !errors.Is(err, table.ErrUsage) {
		t.Errorf("a filter that later appends could not write gave %v", err)
	}
}

func TestDamageIsWorkedAroundAndRebuilt(t *testing.T) {
	flip := func(at float64) func([]byte) []byte {
		return func(b []byte) []byte {
			b[int(at*float64(len(b)-1))] ^= 0x10
			return b
		}
	}
	wipe := func(b []byte) []byte { return make([]byte, len(b)) }
	for _, c := range []struct {
		name, suffix string
		change       func([]byte) []byte
		warns        bool
	}{
		{"magic", ".seg", flip(0), false},
		{"stripe block", ".seg", flip(0.005), true},
		{"filter", ".seg", flip(0.6), true},
		{"head", ".seg", flip(1), true},
		{"cut", ".seg", func(b []byte) []byte { return b[:len(b)/2] }, true},
		{"wiped", ".seg", wipe, true},
		{"deleted", ".seg", func([]byte) []byte { return nil }, true},
		{"spare", ".head", flip(0.5), false},
		{"lookup page", ".lookup", flip(0.5), true},
		{"lookup root", ".lookup", flip(1), true},
		{"everything", "", wipe, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			rng, store := rand.New(rand.NewPCG(8, 4)), storage.NewMemory()
			write(t, store, records(rng, 0, 4000, 1))
			tabletest.Index(t, store, table.IndexOptions{Bloom: []string{"id"}, ReplaceBloom: true, Lookups: []string{"session"}})
			write(t, store, records(rng, 4000, 300, 1))
			truth := tabletest.ReadTruth(t, store)
			tabletest.Put(t, store, "day=0/part-orphan-00000.orc", truth.Stripes[0])
			tabletest.Damage(t, store, c.suffix, c.change)

			var warnings []string
			opened, err := table.Open(t.Context(), store, table.Options{Warn: func(m string) { warnings = append(warnings, m) }})
			if c.suffix == "" {
				if !errors.Is(err, table.ErrData) || !strings.Contains(err.Error(), "orcsmith index") {
					t.Errorf("with both heads lost, got %v", err)
				}
			} else {
				check(t, err)
				defer opened.Close()
				for range 80 {
					wantCount(t, opened, truth, truth.RandomCondition(rng, 1))
				}
			}
			if (len(warnings) > 0) != c.warns || c.warns && !strings.Contains(warnings[0], "orcsmith index") {
				t.Errorf("got warnings %q", warnings)
			}
			if r := tabletest.Index(t, store, table.IndexOptions{}); r.Repaired == 0 || r.Rows != 4300 {
				t.Errorf("got %+v", r)
			}
			// Earlier snapshots still name the damaged objects.
			_, err = table.Vacuum(t.Context(), store, table.VacuumOptions{OlderThan: time.Nanosecond})
			check(t, err)
			wantExact(t, rng, store)
		})
	}
}

func TestAppendsGoOnBesideADamagedSegment(t *testing.T) {
	store := storage.NewMemory()
	add := func(i int64) {
		_, err := table.Write(t.Context(), store, table.Batches(ids(1000*i, 1)), table.RewriteOptions{Mode: table.Append})
		check(t, err)
	}
	add(0)
	tabletest.Damage(t, store, ".seg", func([]byte) []byte { return nil })
	for i := range int64(8) {
		add(i + 1)
	}
	if got := count(t, store, "id >= 0"); got != 900 {
		t.Errorf("got %d rows", got)
	}
}

func TestSourceColumnPrunesPartitions(t *testing.T) {
	store := storage.NewMemory()
	rows := columntest.Batch(t, "struct<id:bigint,at:timestamp>", "1|2026-03-01 23:59:59.999999999", "1|2026-03-02 00:00:00", "1|NULL")
	_, err := table.Write(t.Context(), store, table.Batches(rows), table.RewriteOptions{Key: "id", PartitionBy: "day(at)"})
	check(t, err)
	for where, want := range map[string]string{
		"at < '2026-03-02'": "day=2026-03-01/", "at >= '2026-03-02'": "day=2026-03-02/", "day = '2026-03-02'": "day=2026-03-02/", "at IS NULL": "day=__HIVE",
	} {
		if got := pruned(t, store, where); len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%s: got %v, want one stripe in %s", where, got, want)
		}
	}
}
