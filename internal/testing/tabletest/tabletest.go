// Package tabletest builds and checks tables in tests.
//
// [Append] cuts files, stripes and row groups at exact row counts, even inside a
// key. A [Fixture] takes small dumps of calls through a table's whole life. [Truth]
// compares what an index says with the rows of the stripes that it describes.
package tabletest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Sizes are the rows of a file, a stripe and a row group.
type Sizes struct{ File, Stripe, Group int }

// RandomSizes returns sizes that cut so many rows into a few pieces at each level.
func RandomSizes(rng *rand.Rand, rows int) Sizes {
	file := 1 + rows/(1+rng.IntN(3))
	stripe := 1 + file/(1+rng.IntN(4))
	return Sizes{file, stripe, 1 + stripe/(1+rng.IntN(8))}
}

// Append sorts rows by the definition's key, writes them by partition and
// commits them. The definition takes the rows' schema.
func Append(t testing.TB, store storage.Store, d layout.Definition, rows *column.Batch, sizes Sizes) {
	t.Helper()
	d.SetSchema(rows.Schema)
	d.FillDefaults()
	txn, err := commit.Begin(t.Context(), store, snapshot.Append, nil)
	Check(t, err)
	w := writer{t: t, store: txn.Store(), definition: &d, sizes: sizes, index: segment.NewBuilder(&d, segment.Options{RowGroupRows: sizes.Group})}
	for _, part := range partition(&d, rows) {
		for numbers := range slices.Chunk(part.rows, sizes.File) {
			w.writeFile(part.values, rows, numbers)
		}
	}
	added, err := w.index.Finish(t.Context(), w.store)
	Check(t, err)
	_, err = txn.Commit(t.Context(), func(a *commit.Attempt) error {
		a.Next.Definition = &d
		return a.Apply(t.Context(), []segment.Added{added}, nil)
	})
	Check(t, txn.End(t.Context(), err))
}

type part struct {
	values layout.Values
	rows   []int32
}

func partition(d *layout.Definition, rows *column.Batch) []*part {
	var by []sortkey.Column
	if d.Key != "" {
		by = []sortkey.Column{{Vector: rows.Columns[rows.Schema.Index(d.Key)]}}
	}
	var parts []*part
	byKey := map[string]*part{}
	for _, row := range new(sortkey.Sorter).Sort(nil, rows.Len, by) {
		var values layout.Values
		for _, p := range d.Partitions {
			values = append(values, p.Value(rows.Columns[rows.Schema.Index(p.Column)], int(row)))
		}
		p := byKey[values.Key()]
		if p == nil {
			p = &part{values: values}
			byKey[values.Key()], parts = p, append(parts, p)
		}
		p.rows = append(p.rows, row)
	}
	return parts
}

type writer struct {
	t          testing.TB
	store      storage.Store
	definition *layout.Definition
	sizes      Sizes
	index      *segment.Builder
}

func (w writer) writeFile(values layout.Values, rows *column.Batch, numbers []int32) {
	var file bytes.Buffer
	stripe := column.NewBatch(w.definition.FileSchema())
	orc, err := orcwriter.New(&file, stripe.Schema, orcwriter.Options{
		Compression: orcwriter.Compression(w.definition.Compression), Effort: orcwriter.EffortFast, BlockSize: 4 << 10,
		ManualStripes: true, RowGroupRows: w.sizes.Group, Bloom: w.definition.Bloom,
		OnStripe: func(s orcwriter.Stripe) error { return w.index.EndStripe(s.Index, s.Footer) },
	})
	Check(w.t, err)
	for numbers := range slices.Chunk(numbers, w.sizes.Stripe) {
		stripe.Reset()
		for i, f := range stripe.Schema.Fields {
			stripe.Columns[i].AppendRows(rows.Columns[rows.Schema.Index(f.Name)], numbers)
		}
		stripe.Len = len(numbers)
		w.index.Observe(stripe)
		Check(w.t, orc.Write(stripe))
		Check(w.t, orc.EndStripe())
	}
	Check(w.t, orc.Close())
	path := layout.Folder(w.definition.Partitions, values) + "part-" + snapshot.NewID() + "-00000.orc"
	Check(w.t, w.store.Put(w.t.Context(), path, file.Bytes()))
	Check(w.t, w.index.EndFile(segment.Source{Path: path, Size: int64(file.Len()), Partition: values}, orc.Tail()))
}

// Open opens a table until the test ends. A warning fails the test.
func Open(t testing.TB, store storage.Store) *table.Table {
	t.Helper()
	opened, err := table.Open(t.Context(), store, table.Options{Warn: func(message string) { t.Error(message) }})
	Check(t, err)
	t.Cleanup(func() { Check(t, opened.Close()) })
	return opened
}

// Where parses a condition.
func Where(t testing.TB, sql string) predicate.Expr {
	t.Helper()
	e, err := predicate.Parse(sql)
	Check(t, err)
	return e
}

// Collect runs a query, and returns its rows as [columntest.Rows] writes them.
// It takes what Scan and Join return.
func Collect(result *table.Result, err error) ([]string, table.Stats, error) {
	if err != nil {
		return nil, table.Stats{}, err
	}
	var rows []string
	for batch, err := range result.Batches() {
		if err != nil {
			return nil, result.Stats(), err
		}
		rows = append(rows, columntest.Rows(batch)...)
	}
	return rows, result.Stats(), nil
}

// Scan returns the rows of a query that must succeed, and what it read.
func Scan(t testing.TB, from *table.Table, q table.Query) ([]string, table.ReadStats) {
	t.Helper()
	rows, stats, err := Collect(from.Scan(t.Context(), q))
	if err != nil {
		t.Fatalf("%.300s: %v", q.Where, err)
	}
	return rows, stats.Tables[0]
}

// Sorted returns rows in an order that lets two results be compared.
func Sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }
