package enginetest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const (
	// idsPerLoad is the distance between the first ids of two loads.
	idsPerLoad = 1_000_000
	appendRows = 2_000
)

// Append commits 2,000 more rows, with new ids.
func (b *Table) Append(t testing.TB) {
	t.Helper()
	b.load(t, appendRows)
	if b.design.adopted {
		b.index(t)
	}
}

// MoveFiles appends, and then compacts the table or optimizes the lake. It fails the test unless most
// data files have then left their place. A file that an Iceberg export names does not.
func (b *Table) MoveFiles(t testing.TB) {
	t.Helper()
	b.Append(t)
	before := tabletest.Fixture{TB: t, Store: b.Store}.Files()
	var err error
	if b.design.adopted {
		_, err = table.Optimize(t.Context(), b.Store, table.OptimizeOptions{Key: "k", Sort: []string{"id"}, Bloom: []string{}})
	} else {
		_, err = table.Compact(t.Context(), b.Store, predicate.Expr{}, table.UpkeepOptions{})
	}
	tabletest.Check(t, err)
	moved := 0
	for name := range before {
		if _, err := b.Store.Stat(t.Context(), name); errors.Is(err, storage.ErrNotFound) {
			moved++
		} else {
			tabletest.Check(t, err)
		}
	}
	// A small partition may have a single file, which needs no merging.
	if moved <= len(before)/2 {
		t.Fatalf("%s: only %d of %d files moved", b.Name, moved, len(before))
	}
}

func (b *Table) load(t testing.TB, rows int) {
	t.Helper()
	b.loads++
	b.write(t, b.rowsOf(t, b.loads-1, rows))
}

func (b *Table) write(t testing.TB, batch *column.Batch) {
	t.Helper()
	d := b.design
	if d.adopted {
		b.putLakeFile(t, batch)
		return
	}
	options := table.RewriteOptions{
		Mode: table.Append, Key: "k", Sort: []string{"id"}, Bloom: append([]string{}, d.bloom...),
		PartitionBy: d.partitionBy, Timezone: d.timezone, Layout: d.layout, StripeSize: d.stripeSize, Effort: orcwriter.EffortFast,
	}
	if d.merging {
		options.WriteMode, options.RecordKey, options.Precombine = table.MergeMode, []string{"id"}, "serial"
	}
	var err error
	if d.types == nil {
		_, err = table.Write(t.Context(), b.Store, table.Batches(batch), options)
	} else {
		var dump bytes.Buffer
		tabletest.Check(t, render.All(&dump, batch.Schema, render.Options{Format: render.CSV}, table.Batches(batch)))
		options.Input = table.InputOptions{Header: true, Types: d.types, Stdin: &dump}
		_, err = table.Rewrite(t.Context(), b.Store, []string{"-"}, options)
	}
	tabletest.Check(t, err)
}

func (b *Table) putLakeFile(t testing.TB, rows *column.Batch) {
	t.Helper()
	options := orcwriter.Options{Compression: orcwriter.Snappy, Effort: orcwriter.EffortFast, Bloom: b.design.bloom}
	file := orctest.Write(t, options, rows.Slice(0, rows.Len/2), rows.Slice(rows.Len/2, rows.Len))
	name := fmt.Sprintf("Area=%s/part-%d.orc", []string{"North", "South%20East"}[b.loads%2], b.loads)
	tabletest.Check(t, b.Store.Put(t.Context(), name, file))
}

func (b *Table) index(t testing.TB) {
	t.Helper()
	_, err := table.Index(t.Context(), b.Store, table.IndexOptions{Bloom: b.design.bloom, Lookups: b.design.lookups})
	tabletest.Check(t, err)
}

// rowsOf makes the rows of a load, in the order of the key. A key has three rows.
func (b *Table) rowsOf(t testing.TB, load, rows int) *column.Batch {
	t.Helper()
	bigint := &column.Type{Kind: column.BigInt}
	batch := column.NewBatch(&column.Schema{Fields: []column.Field{{Name: "id", Type: bigint}, {Name: "k", Type: bigint}}})
	batch.Len = rows
	for i := range rows {
		batch.Columns[0].AppendInt(int64(load*idsPerLoad + i))
		batch.Columns[1].AppendInt(int64(load%2*loadRows + i/3*10*(loadRows/rows)))
	}
	for c, s := range b.design.columns {
		spelling := s.later
		if load == 0 {
			spelling = s.first
		}
		if spelling == "" {
			continue
		}
		orcType, err := column.ParseType(spelling)
		tabletest.Check(t, err)
		v, fill := column.NewVector(orcType), s.fill
		if fill == nil {
			fill = pooled(usual)
		}
		fill(rand.New(rand.NewPCG(uint64(load), uint64(c))), v, rows)
		batch.Schema.Fields, batch.Columns = append(batch.Schema.Fields, column.Field{Name: s.name, Type: orcType}), append(batch.Columns, v)
	}
	return batch
}
