package load

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/storage"
)

// tableStripes reads one live file of a source table as a query does.
type tableStripes struct {
	table scan.Table
	// bundles count as the stripes, so that small ones share a request and a chunk.
	bundles [][]scan.Stripe
	request scan.Request
	schema  *column.Schema
	// zone is that of the table being written.
	zone       *clock.Zone
	chunkBytes int
}

// openTableFile is a [source.Options.OpenTableFile].
func openTableFile(ctx context.Context, piece source.Piece, options source.Options) (source.Stripes, error) {
	store, def := snapshot.FindingReplaced(piece.Table.Of.Store), piece.Table.Of.Snapshot.Definition
	if def.Adopted {
		// Another engine's times have no zone, so they are taken as they are written.
		def = new(*def)
		def.Timezone = clock.In(options.Zone).String()
	}
	file := &scan.File{Path: piece.Table.Path, Size: piece.Size, Version: piece.Version, Partition: piece.Table.Partition}
	if err := file.ReadDeleted(ctx, store, piece.Table.Deleted); err != nil {
		return nil, err
	}
	footers, err := scan.ReadFooters(ctx, store, def, []*scan.File{file})
	if err != nil {
		return nil, err
	}
	t := &tableStripes{
		table: scan.Table{Store: store, Definition: def, Source: footers, NoPrune: true},
		zone:  clock.In(options.Zone), chunkBytes: options.ChunkBytes,
		// A reading worker has the memory of three chunks, and one of them is being gathered.
		request: scan.Request{Filter: filter.All, Memory: 2 * int64(options.ChunkBytes), Threads: 1},
	}
	all := def.QuerySchema()
	for i, field := range all.Fields {
		// A derived partition is no column, unless the table being appended to has it as one.
		if i < len(def.Columns) || options.Table != nil && options.Table.Index(field.Name) >= 0 {
			t.request.Columns = append(t.request.Columns, i)
		}
	}
	t.schema = clock.PlainSchema(scan.Project(all, t.request.Columns))
	stripes, err := footers.Stripes(ctx, filter.All)
	t.bundles = scan.Bundles(stripes)
	return t, err
}

func (t *tableStripes) Schema() *column.Schema { return t.schema }

func (t *tableStripes) Rows() []int64 {
	rows := make([]int64, len(t.bundles))
	for i, bundle := range t.bundles {
		for _, stripe := range bundle {
			rows[i] += stripe.LiveRows()
		}
	}
	return rows
}

// Read gathers a scan's small batches into chunks that are worth sorting.
func (t *tableStripes) Read(ctx context.Context, stripe int, emit func(*column.Batch) error) error {
	chunk, bytes := column.NewBatch(t.schema), 0
	flush := func() error {
		err := emit(t.inZone(chunk))
		chunk.Reset()
		bytes = 0
		return err
	}
	err := t.table.ScanStripes(ctx, t.bundles[stripe], t.request, func(batch *column.Batch) error {
		chunk.AppendRange(batch, 0, batch.Len)
		if bytes += extsort.Weight(batch.Columns); bytes < t.chunkBytes {
			return nil
		}
		return flush()
	})
	if err != nil || chunk.Len == 0 {
		return err
	}
	return flush()
}

// inZone returns the rows with the same instants on the clocks of the table being written.
func (t *tableStripes) inZone(rows *column.Batch) *column.Batch {
	from := t.table.Definition.Clock()
	if from == t.zone {
		return rows
	}
	moved := &column.Batch{Schema: rows.Schema, Len: rows.Len}
	for _, v := range rows.Columns {
		moved.Columns = append(moved.Columns, clock.Convert(v, from, v.Type, t.zone))
	}
	return moved
}

// SourceTables are the definitions of the tables that some pieces belong to, by location.
// It is a JSON value, with which another process can read the pieces.
type SourceTables map[string]*layout.Definition

// TablesOf returns the tables of the pieces.
func TablesOf(pieces []source.Piece) SourceTables {
	tables := make(SourceTables)
	for _, piece := range pieces {
		if piece.Table != nil {
			tables[piece.Table.Of.Location] = piece.Table.Of.Snapshot.Definition
		}
	}
	return tables
}

// Attach returns a copy of pieces that came as JSON, ready to read.
func (s SourceTables) Attach(ctx context.Context, pieces []source.Piece, options storage.Options) ([]source.Piece, error) {
	attached, opened := make([]source.Piece, len(pieces)), make(map[string]*source.Table)
	for i, piece := range pieces {
		if attached[i] = piece; piece.Table == nil {
			continue
		}
		file, location := *piece.Table, piece.Table.Of.Location
		if opened[location] == nil {
			store, err := storage.Open(ctx, location, options)
			if err != nil {
				return nil, err
			}
			opened[location] = &source.Table{Location: location, Store: store, Snapshot: &snapshot.Snapshot{Content: snapshot.Content{Definition: s[location]}}}
		}
		file.Of, attached[i].Table = opened[location], &file
	}
	return attached, nil
}
