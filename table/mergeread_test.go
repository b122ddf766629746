package table_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

// record is a row of a table with the record key id. Its part and tag follow from the id.
type record struct{ id, version int }

func (r record) String() string { return fmt.Sprintf("%d|%d|%d|t%d", r.id, r.version, r.id%2, r.id%7) }

const recordSchema = "struct<id:bigint,version:bigint,part:bigint,tag:string>"

// records has the version of each id.
type records map[int]int

func (m records) rows(passes func(record) bool) (rows []string) {
	for _, id := range slices.Sorted(maps.Keys(m)) {
		if r := (record{id, m[id]}); passes(r) {
			rows = append(rows, r.String())
		}
	}
	return rows
}

func everyRecord(record) bool { return true }

func randomCondition(rng *rand.Rand, ids int) (string, func(record) bool) {
	id, tag := rng.IntN(ids), rng.IntN(7)
	end := id + rng.IntN(ids/6)
	switch rng.IntN(4) {
	case 0:
		return fmt.Sprint("id = ", id), func(r record) bool { return r.id == id }
	case 1:
		return fmt.Sprintf("id BETWEEN %d AND %d", id, end), func(r record) bool { return r.id >= id && r.id <= end }
	case 2:
		return fmt.Sprintf("tag = 't%d' AND id < %d", tag, id), func(r record) bool { return r.id%7 == tag && r.id < id }
	default:
		return fmt.Sprintf("part = 1 AND id >= %d AND id <= %d", id, end), func(r record) bool { return r.id%2 == 1 && r.id >= id && r.id <= end }
	}
}

// Files have several stripes and row groups, of which updates and deletes empty some.
func TestEveryReaderLeavesOutDeletedRows(t *testing.T) {
	const ids = 600
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, f, model := rand.New(rand.NewPCG(seed, 19)), tabletest.NewFixture(t), records{}
			for id := range ids {
				model[id] = 0
			}
			def := layout.Definition{
				Key: "id", Sort: []string{"id"}, Bloom: []string{"id"}, RecordKey: []string{"id"}, Precombine: "version", WriteMode: layout.Merge,
				Partitions: []layout.Partition{{Name: "part", Column: "part"}}, Layout: []string{"", layout.Lookup}[seed%2],
			}
			tabletest.Append(t, f.Store, def, columntest.Batch(t, recordSchema, model.rows(everyRecord)...), tabletest.Sizes{File: 200, Stripe: 50, Group: 8})
			if seed%3 == 0 {
				tabletest.Index(t, f.Store, table.IndexOptions{Lookups: []string{"tag"}, Resources: tabletest.Resources()})
			}
			past := make(map[int64]records)
			for version := 1; version <= 6; version++ {
				where, passes := randomCondition(rng, ids)
				if before := len(model); version%2 == 1 {
					maps.DeleteFunc(model, func(id, version int) bool { return passes(record{id, version}) })
					if report := f.Delete(where); report.Rows != int64(before-len(model)) || report.FilesRewritten > 0 {
						t.Fatalf("%s: %+v, want %d rows", where, report, before-len(model))
					}
				} else {
					changed := records{}
					for range 30 {
						changed[rng.IntN(ids)] = version
					}
					maps.Copy(model, changed)
					options := table.RewriteOptions{Mode: table.Append, Resources: tabletest.Resources()}
					_, err := table.Write(t.Context(), f.Store, table.Batches(columntest.Batch(t, recordSchema, changed.rows(everyRecord)...)), options)
					f.Must(err)
				}
				past[f.Latest().Number] = maps.Clone(model)
				wantQueries(f, rng, tabletest.Open(t, f.Store), model, ids)
			}
			wantDescribed(f, model)
			wantSplits(f, model)
			wantFromFolder(f, rng, model, ids)
			tabletest.Index(t, f.Store, table.IndexOptions{Rebuild: true, Resources: tabletest.Resources()})
			wantQueries(f, rng, tabletest.Open(t, f.Store), model, ids)
			f.Compact()
			past[f.Latest().Number] = model
			for number, then := range past {
				rows, _ := f.Query(number, "")
				columntest.EqualRows(t, rows, tabletest.Sorted(then.rows(everyRecord)))
			}
		})
	}
}

func countRows(f tabletest.Fixture, from *table.Table, q table.Query) int {
	result, err := from.Scan(f.Context(), q)
	f.Must(err)
	count, err := result.Count()
	f.Must(err)
	return int(count)
}

func wantQueries(f tabletest.Fixture, rng *rand.Rand, from *table.Table, model records, ids int) {
	f.Helper()
	columns := []string{"id", "version", "part", "tag"}
	for i := range 8 {
		where, passes := randomCondition(rng, ids)
		if i < 2 {
			where, passes = "", everyRecord
		}
		want, limit := model.rows(passes), 1+rng.IntN(120)
		q := table.Query{Where: tabletest.Where(f, where), Select: columns, NoPrune: i%3 == 1, Resources: tabletest.Resources()}
		all, _ := tabletest.Scan(f, from, q)
		columntest.EqualRows(f, tabletest.Sorted(all), tabletest.Sorted(want))
		if got := countRows(f, from, q); got != len(want) {
			f.Fatalf("%q counts %d rows, want %d", where, got, len(want))
		}
		q.Limit = int64(limit)
		first, _ := tabletest.Scan(f, from, q)
		columntest.EqualRows(f, first, all[:min(limit, len(all))])
		q.OrderBy = []table.Order{{Column: "id"}}
		least, _ := tabletest.Scan(f, from, q)
		columntest.EqualRows(f, least, want[:min(limit, len(want))])
	}
	q := table.Query{Select: []string{"id", "left.version", "right.part", "right.tag"}, Resources: tabletest.Resources()}
	joined, _, err := tabletest.Collect(from.Join(f.Context(), from, table.JoinOn{Left: "id"}, q))
	f.Must(err)
	columntest.EqualRows(f, tabletest.Sorted(joined), tabletest.Sorted(model.rows(everyRecord)))
}

func wantDescribed(f tabletest.Fixture, model records) {
	f.Helper()
	report, err := table.Inspect(f.Context(), f.Store, table.InspectOptions{})
	f.Must(err)
	history, err := table.History(f.Context(), f.Store, table.HistoryOptions{Last: 1})
	f.Must(err)
	var stored, deleted int64
	for _, file := range report.Files {
		stored, deleted = stored+file.Rows, deleted+file.DeletedRows
	}
	live := int64(len(model))
	got := []int64{report.Rows, history[0].Rows, f.WantWhole().Rows, stored - deleted, report.Table.DeletedRows, history[0].DeletedRows}
	if !slices.Equal(got, []int64{live, live, live, live, deleted, deleted}) || deleted == 0 || report.Table.WriteMode != table.MergeMode {
		f.Fatalf("got %v for %d rows and %d deleted ones", got, live, deleted)
	}
}

// wantSplits reads the stripes as another engine would.
func wantSplits(f tabletest.Fixture, model records) {
	f.Helper()
	opened := tabletest.Open(f, f.Store)
	if _, err := opened.Prune(f.Context(), predicate.Expr{}); !errors.Is(err, stripecache.ErrDeletedRows) || !errors.Is(err, table.ErrUsage) {
		f.Fatalf("a caller that knows nothing of deleted rows got %v", err)
	}
	pruned, err := opened.Cache().PruneWithDeleted(f.Context(), predicate.Expr{})
	f.Must(err)
	var got []string
	for _, split := range pruned.Splits {
		data, err := storage.ReadAll(f.Context(), f.Store, split.Path)
		alone := storage.NewMemory()
		f.Must(errors.Join(err, alone.Put(f.Context(), "alone.orc", data)))
		file, err := table.OpenFiles(f.Context(), alone)
		f.Must(err)
		rows, _ := tabletest.Scan(f, file, table.Query{Splits: []stripecache.Split{{File: "alone.orc", Offset: split.Offset}}, Resources: tabletest.Resources()})
		for i, row := range rows {
			if !slices.Contains(split.DeletedRows, int64(i)) {
				got = append(got, strings.Replace(row, "|t", "|"+*split.Partition["part"]+"|t", 1))
			}
		}
	}
	columntest.EqualRows(f, tabletest.Sorted(got), tabletest.Sorted(model.rows(everyRecord)))
}

// wantFromFolder names the table's files in each way that passes by its snapshot.
func wantFromFolder(f tabletest.Fixture, rng *rand.Rand, model records, ids int) {
	f.Helper()
	open := func(folder string) storage.Store {
		store, err := storage.Open(f.Context(), folder, storage.Options{})
		f.Must(err)
		return store
	}
	above := f.TempDir()
	folder := filepath.Join(above, "records")
	f.CopyTo(open(folder))
	listed, err := table.OpenFiles(f.Context(), open(folder))
	f.Must(err)
	wantQueries(f, rng, listed, model, ids)
	odd := model.rows(func(r record) bool { return r.id%2 == 1 })
	for place, want := range map[string]int{above: len(model), filepath.Join(folder, "part=1"): len(odd)} {
		listed, err := table.OpenFiles(f.Context(), open(place))
		if f.Must(err); countRows(f, listed, table.Query{}) != want {
			f.Errorf("%s does not have %d rows", place, want)
		}
	}
	files, err := filepath.Glob(filepath.Join(folder, "part=*", "*.orc"))
	f.Must(err)
	for _, sources := range [][]string{{folder}, files} {
		copied := f.On(storage.NewMemory())
		_, err := table.Rewrite(f.Context(), copied.Store, sources, table.RewriteOptions{Resources: tabletest.Resources()})
		f.Must(err)
		columntest.EqualRows(f, copied.Rows(), tabletest.Sorted(model.rows(everyRecord)))
		if copied.Latest().Definition.WriteMode != layout.Merge || deletedRows(copied) > 0 {
			f.Errorf("the copy has %+v", copied.Latest())
		}
	}
	_, err = table.Index(f.Context(), open(filepath.Join(folder, "part=1")), table.IndexOptions{})
	f.WantError(err, table.ErrConflict, "has deleted")
}
