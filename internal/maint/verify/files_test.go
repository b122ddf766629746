package verify_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/maint/verify"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

// wantFindings checks that all findings name the object, and that one has the words.
func wantFindings(t testing.TB, got []verify.Finding, object, words string) {
	t.Helper()
	other := slices.ContainsFunc(got, func(f verify.Finding) bool { return f.Object != object })
	if other || !slices.ContainsFunc(got, func(f verify.Finding) bool { return strings.Contains(f.Detail, words) }) {
		t.Errorf("got %v, want only %s, with %q", got, object, words)
	}
}

func wantNothing(t testing.TB, r *verify.Report) {
	t.Helper()
	if len(r.Damaged)+len(r.Stray) > 0 {
		t.Errorf("got %+v, want no finding", r)
	}
}

// putFiles stores files as 0.orc, 1.orc and so on.
func putFiles(t *testing.T, files ...[]byte) (store storage.Store, objects []storage.Info) {
	store = storage.NewMemory()
	for i, data := range files {
		objects = append(objects, storage.Info{Name: fmt.Sprintf("%d.orc", i), Size: int64(len(data))})
		tabletest.Check(t, store.Put(t.Context(), objects[i].Name, data))
	}
	return store, objects
}

func verifyFiles(t *testing.T, options verify.Options, files ...[]byte) *verify.Report {
	t.Helper()
	store, objects := putFiles(t, files...)
	report, err := verify.Files(t.Context(), store, objects, options)
	tabletest.Check(t, err)
	return report
}

func TestSoundFilesGiveNoFinding(t *testing.T) {
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 1))
		schema := columntest.RandomSchema(rng, 5, true)
		options := orcwriter.Options{Effort: orcwriter.EffortFast, RowGroupRows: 20 + rng.IntN(200), BlockSize: 4 << 10}
		for _, f := range schema.Fields {
			if orcwriter.SupportsBloom(f.Type) {
				options.Bloom = append(options.Bloom, f.Name)
			}
		}
		a, b := columntest.RandomBatch(rng, schema, 1+rng.IntN(400)), columntest.RandomBatch(rng, schema, 1+rng.IntN(400))
		first, second := orctest.Write(t, options, a, b), orctest.Write(t, options, b)
		var done, total int64
		r := verifyFiles(t, verify.Options{Threads: 1 + rng.IntN(3), Progress: func(d, all int64) { done, total = d, all }}, first, second)
		wantNothing(t, r)
		size := int64(len(first) + len(second))
		if n := r.Totals; n.Files != 2 || n.Stripes != 3 || n.Rows != int64(a.Len+2*b.Len) || n.Bytes != size || done != size || total != size {
			t.Errorf("seed %d: counted %+v, with progress at %d of %d", seed, n, done, total)
		}
	}
}

// sixRows returns an uncompressed file of one stripe and three row groups, whose second column has id 2.
func sixRows(t *testing.T, typ string, values ...string) []byte {
	rows := make([]string, len(values))
	for i, value := range values {
		rows[i] = "0|" + value
	}
	batch := columntest.Batch(t, "struct<other:int,x:"+typ+">", rows...)
	options := orcwriter.Options{Compression: orcwriter.None, RowGroupRows: 2}
	if orcwriter.SupportsBloom(batch.Columns[1].Type) {
		options.Bloom = []string{"x"}
	}
	return orctest.Write(t, options, batch)
}

func editRowIndex(t *testing.T, change func([]meta.RowIndexEntry)) orctest.Edit {
	return orctest.Stream(2, meta.StreamRowIndex, func(data []byte) []byte {
		var index meta.RowIndex
		tabletest.Check(t, index.Unmarshal(data))
		change(index.Entries)
		return index.Marshal(nil)
	})
}

// Each type's values ascend, so that the metadata of one row group is false of the others.
var ascending = map[string][]string{
	"tinyint":       {"-3", "-2", "1", "2", "5", "6"},
	"bigint":        {"-3", "-2", "1", "2", "5", "6"},
	"float":         {"-3", "-2", "1", "2", "5", "6"},
	"decimal(5,2)":  {"-3", "-2", "1", "2", "5", "6"},
	"decimal(30,2)": {"-3", "-2", "1", "2", "5", "6"},
	"string":        {"a", "b", "c", "d", "e", "f"},
	"date":          {"2026-03-01", "2026-03-02", "2026-03-03", "2026-03-04", "2026-03-05", "2026-03-06"},
	"timestamp": {
		"2026-03-01 10:00:00", "2026-03-02 10:00:00", "2026-03-03 10:00:00",
		"2026-03-04 10:00:00", "2026-03-05 10:00:00", "2026-03-06 10:00:00",
	},
}

func TestFalseMetadataIsFoundInEveryType(t *testing.T) {
	for typ, values := range ascending {
		t.Run(typ, func(t *testing.T) {
			sound := sixRows(t, typ, values...)
			var groups []meta.RowIndexEntry
			editRowIndex(t, func(e []meta.RowIndexEntry) { groups = e }).Apply(t, sound)
			boundsOf := func(group int) meta.Statistics {
				s := groups[group].Statistics
				s.Values.Value = 6
				return s
			}
			lies := map[string]orctest.Edit{
				"the statistics of row group 1 have a minimum above": editRowIndex(t, func(e []meta.RowIndexEntry) { e[1].Statistics = e[2].Statistics }),
				"the statistics of row group 2 have a maximum below": editRowIndex(t, func(e []meta.RowIndexEntry) { e[2].Statistics = e[1].Statistics }),
				"the statistics of row group 0 miscount":             editRowIndex(t, func(e []meta.RowIndexEntry) { e[0].Statistics.HasNull.Value = true }),
				"is reached through the row index":                   editRowIndex(t, func(e []meta.RowIndexEntry) { e[1].Positions = e[0].Positions }),
				"the stripe's statistics have a maximum below":       {Statistics: func(s []meta.StripeStatistics) { s[0].Columns[2] = boundsOf(0) }},
				"the file's statistics have a minimum above":         {Tail: func(_ *meta.PostScript, f *meta.Footer) { f.Statistics[2] = boundsOf(2) }},
			}
			if typ != "timestamp" {
				lies["the bloom filter of row group 2 lacks"] = orctest.Stream(2, meta.StreamBloomUTF8, func(data []byte) []byte {
					var index meta.BloomIndex
					tabletest.Check(t, index.Unmarshal(data))
					index.Filters[2] = index.Filters[0]
					return index.Marshal(nil)
				})
			}
			for words, edit := range lies {
				r := verifyFiles(t, verify.Options{}, sound, edit.Apply(t, sound), sound)
				wantFindings(t, r.Damaged, "1.orc", "column x: ")
				wantFindings(t, r.Damaged, "1.orc", words)
			}
		})
	}
}

func TestPositionsThatDecodeToOtherRowsAreFound(t *testing.T) {
	const oneDouble = 8
	edit := editRowIndex(t, func(e []meta.RowIndexEntry) {
		e[1].Positions[0] += oneDouble
		e[2].Positions[0] += oneDouble
	})
	r := verifyFiles(t, verify.Options{}, edit.Apply(t, sixRows(t, "double", ascending["float"]...)))
	wantFindings(t, r.Damaged, "0.orc", "column x: the row index leads to the wrong rows for row group 1")
}

func TestAnotherWritersMetadataMattersOnlyIfPruningTrustsIt(t *testing.T) {
	sound := sixRows(t, "bigint", "1", "NULL", "3", "4", "5", "6")
	for name, c := range map[string]struct {
		change func(e []meta.RowIndexEntry)
		words  string // empty if there is no finding
	}{
		"wide bounds":       {func(e []meta.RowIndexEntry) { e[1].Statistics.Integer.Max.Value = 99 }, ""},
		"no statistics":     {func(e []meta.RowIndexEntry) { e[1].Statistics = meta.Statistics{} }, ""},
		"useless positions": {func(e []meta.RowIndexEntry) { e[1].Positions = nil }, ""},
		"a hidden null": {
			func(e []meta.RowIndexEntry) { e[0].Statistics.Values.Value, e[0].Statistics.HasNull.Value = 2, false },
			"no row is null, but 1 are",
		},
		"hidden values": {
			func(e []meta.RowIndexEntry) {
				e[1].Statistics = meta.Statistics{Values: meta.Some[uint64](0), HasNull: meta.Some(true)}
			},
			"all rows are null, but 2 are not",
		},
	} {
		t.Run(name, func(t *testing.T) {
			edit := editRowIndex(t, c.change)
			edit.Tail = func(_ *meta.PostScript, f *meta.Footer) { f.Writer = meta.WriterJava }
			if r := verifyFiles(t, verify.Options{}, edit.Apply(t, sound)); c.words == "" {
				wantNothing(t, r)
			} else {
				wantFindings(t, r.Damaged, "0.orc", c.words)
			}
		})
	}
}

func TestFindingsAboutOneFileAreLimited(t *testing.T) {
	stripes := slices.Repeat([]*column.Batch{columntest.Batch(t, "struct<x:int>", "1")}, 25)
	file := orctest.Edit{Statistics: func(all []meta.StripeStatistics) {
		for _, s := range all {
			s.Columns[1].Integer.Min.Value, s.Columns[1].Integer.Max.Value = 2, 2
		}
	}}.Apply(t, orctest.Write(t, orcwriter.Options{Compression: orcwriter.None}, stripes...))
	if r := verifyFiles(t, verify.Options{}, file); len(r.Damaged) != 10 {
		t.Errorf("got %d findings, want 10", len(r.Damaged))
	}
}

func TestACancelledCheckGivesNoReport(t *testing.T) {
	store, objects := putFiles(t, sixRows(t, "bigint", ascending["bigint"]...))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := verify.Options{Progress: func(int64, int64) { cancel() }}
	if r, err := verify.Files(ctx, store, objects, options); r != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %+v, %v", r, err)
	}
}
