package scan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// voiceCalls has ten calls of each caller. Callees are all different, and notes fill a dictionary of some 30 KB.
func voiceCalls(t *testing.T) *column.Batch {
	rng := rand.New(rand.NewPCG(1, 7))
	notes, rows := make([]string, 2000), make([]string, 20_000)
	for i := range notes {
		notes[i] = fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64())
	}
	for i, callee := range rng.Perm(len(rows)) {
		rows[i] = fmt.Sprintf("%d|%d|%s", i/10, callee, notes[rng.IntN(len(notes))])
	}
	return columntest.Batch(t, "struct<caller:bigint,callee:bigint,note:string>", rows...)
}

func TestDictionariesAreCached(t *testing.T) {
	f, rows := tabletest.NewFixture(t), voiceCalls(t)
	tabletest.Append(t, f.Store, layout.Definition{Key: "caller"}, rows, tabletest.Sizes{File: rows.Len, Stripe: rows.Len, Group: 1000})
	open := func(options table.Options) *table.Table {
		opened, err := table.Open(t.Context(), f.Store, options)
		f.Must(err)
		t.Cleanup(func() { f.Must(opened.Close()) })
		return opened
	}
	bytesOfLookup := func(from *table.Table, caller int) int64 {
		got, stats := tabletest.Scan(t, from, table.Query{Where: tabletest.Where(t, fmt.Sprint("caller = ", caller))})
		columntest.EqualRows(t, got, columntest.Rows(rows.Slice(10*caller, 10*caller+10)))
		return stats.BytesRead
	}
	const dictionary = 30_000
	first := open(table.Options{CacheDir: f.Dir})
	tabletest.Scan(t, first, table.Query{}) // a scan caches none
	cold := bytesOfLookup(first, 1234)
	for where, from := range map[string]*table.Table{"memory": first, "disk": open(table.Options{CacheDir: f.Dir})} {
		if warm := bytesOfLookup(from, 1235); warm > cold-dictionary {
			t.Errorf("%d bytes with the dictionary in %s, and %d without", warm, where, cold)
		}
	}
	tiny := open(table.Options{CacheBytes: dictionary / 2})
	if bytesOfLookup(tiny, 1234); bytesOfLookup(tiny, 1235) <= cold-dictionary {
		t.Error("the cache kept a dictionary that is larger than its budget")
	}
}

func TestADamagedDictionaryIsNotCached(t *testing.T) {
	f, rows := tabletest.NewFixture(t), voiceCalls(t)
	tabletest.Append(t, f.Store, layout.Definition{Key: "caller"}, rows, tabletest.Sizes{File: rows.Len, Stripe: rows.Len, Group: 1000})
	name := f.Names("part-")[0]
	sound, err := storage.ReadAll(t.Context(), f.Store, name)
	f.Must(err)
	damaged := slices.Clone(sound)
	damaged[10_000] ^= 1 // the dictionary follows the row indexes
	opened, q := tabletest.Open(t, f.Store), table.Query{Where: tabletest.Where(t, "caller = 1234")}
	f.Must(f.Store.Put(t.Context(), name, damaged))
	_, _, err = tabletest.Collect(opened.Scan(t.Context(), q))
	f.WantError(err, table.ErrData, "note")
	f.Must(f.Store.Put(t.Context(), name, sound))
	if got, _ := tabletest.Scan(t, opened, q); len(got) != 10 {
		t.Errorf("after the repair: %q", got)
	}
}

func TestEachBranchOfAnOrUsesItsOwnIndex(t *testing.T) {
	store, rows := storage.NewMemory(), voiceCalls(t)
	tabletest.Append(t, store, layout.Definition{Key: "caller", Lookups: []string{"callee"}}, rows, tabletest.Sizes{File: rows.Len, Stripe: 10_000, Group: 1000})
	// In the caller's stripe, and in the other.
	for _, row := range []int{7500, 17_500} {
		q := table.Query{Where: tabletest.Where(t, fmt.Sprint("caller = 150 OR callee = ", rows.Columns[1].Ints[row]))}
		if got, stats := tabletest.Scan(t, tabletest.Open(t, store), q); len(got) != 11 || stats.RowGroupsRead != 2 {
			t.Errorf("%s: %d rows; %+v", q.Where, len(got), stats)
		}
	}
}

func TestAKeyNeedsNoFilterUntilOneIsAbsent(t *testing.T) {
	f, rows := tabletest.NewFixture(t), column.NewBatch(columntest.Batch(t, "struct<caller:bigint>").Schema)
	for rows.Len = 0; rows.Len < 150_000; rows.Len++ { // so many that the filters do not come with the segment's head
		rows.Columns[0].AppendInt(2 * int64(rows.Len))
	}
	d := layout.Definition{Key: "caller", Bloom: []string{"caller"}, Layout: layout.Lookup}
	tabletest.Append(t, f.Store, d, rows, tabletest.Sizes{File: rows.Len, Stripe: 5000, Group: 5000})
	opened := tabletest.Open(t, f.Store)
	for _, step := range []struct {
		caller, rows int
		requests     int64
	}{{1000, 1, 1}, {200_000, 1, 1}, {1001, 0, 2}, {200_001, 0, 0}, {1002, 1, 1}} {
		got, stats := tabletest.Scan(t, opened, table.Query{Where: tabletest.Where(t, fmt.Sprint("caller = ", step.caller))})
		if len(got) != step.rows || stats.Requests != step.requests {
			t.Errorf("%+v: got %q; %+v", step, got, stats)
		}
	}
}
