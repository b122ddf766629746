package pipeline

import (
	"context"
	"sort"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// sorted is all rows of a run, ready to be written.
type sorted struct {
	sorter    *extsort.Sorter
	histogram *extsort.Histogram
	final     *shape.Shape
	table     *layout.Definition
}

// lane writes one range of keys as files, a partition after another.
type lane struct {
	sorted
	keys     extsort.Range
	files    *fileWriter
	cutter   cutter
	progress func(rows int64)

	fileSchema  *column.Schema
	fileColumns []int
	started     bool
}

func (l *lane) write(ctx context.Context, threads int) error {
	l.fileSchema = l.table.FileSchema()
	for _, f := range l.fileSchema.Fields {
		l.fileColumns = append(l.fileColumns, l.final.Index(f.Name))
	}
	merge := extsort.Merge{Final: l.final, Range: l.keys, Threads: threads}
	for _, name := range l.table.Sort {
		if name != l.table.Key {
			merge.Then = append(merge.Then, extsort.Key{Column: name})
		}
	}
	if err := l.sorter.Merge(ctx, merge, l.writeUnit); err != nil {
		return err
	}
	return l.cutter.endFile()
}

func (l *lane) writeUnit(u extsort.Unit) error {
	for from, to := 0, 0; from < u.Batch.Len; from = to {
		to = l.partitionEnd(u.Batch, from)
		if err := l.enterPartition(u.Batch, from); err != nil {
			return err
		}
		s := span{rows: &column.Batch{Schema: l.fileSchema, Len: to - from}}
		for _, i := range l.fileColumns {
			s.rows.Columns = append(s.rows.Columns, u.Batch.Columns[i].Slice(from, to))
		}
		if l.table.Key != "" {
			s.key, s.before, s.after = s.rows.Columns[l.fileSchema.Index(l.table.Key)], u.Before, u.After
		}
		if err := l.cutter.add(s); err != nil {
			return err
		}
	}
	l.progress(int64(u.Batch.Len))
	return nil
}

// partitionEnd returns the first row after from that is in another partition.
func (l *lane) partitionEnd(b *column.Batch, from int) int {
	end := b.Len
	for _, p := range l.table.Partitions {
		v := b.Columns[l.final.Index(p.Column)]
		end = from + sort.Search(end-from, func(i int) bool {
			if !p.Derived() || v.IsNull(from) || v.IsNull(from+i) {
				return sortkey.Compare(v, from, v, from+i) != 0
			}
			return p.Unit.Start(v, from) != p.Unit.Start(v, from+i)
		})
	}
	return end
}

func (l *lane) enterPartition(b *column.Batch, row int) error {
	var values layout.Values
	for _, p := range l.table.Partitions {
		values = append(values, p.Value(b.Columns[l.final.Index(p.Column)], row))
	}
	if l.started && values.Key() == l.files.partition.Key() {
		return nil
	}
	if err := layout.CheckFolder(l.table.Partitions, values); err != nil {
		return err
	}
	if err := l.cutter.endFile(); err != nil {
		return err
	}
	l.started, l.files.partition = true, values
	l.cutter.rowsLeft = l.histogram.RowsLike(l.keys, l.final, b, row, len(values))
	return nil
}
