package pipeline

import (
	"context"
	"sort"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// sorted is all rows of a run, ready to be written.
type sorted struct {
	sorter    *extsort.Sorter
	histogram *extsort.Histogram
	final     *shape.Shape
	table     *layout.Definition
}

// rangeWriter writes one range of keys as files, a partition after another.
type rangeWriter struct {
	sorted
	keys     extsort.Range
	files    *fileWriter
	cutter   cutter
	progress func(rows int64)
	// hours, if set, counts the times of the column at counted.
	hours   *hourCounter
	counted int

	fileSchema  *column.Schema
	fileColumns []int
	started     bool
}

func (w *rangeWriter) write(ctx context.Context, threads int) error {
	w.fileSchema = w.table.FileSchema()
	for _, f := range w.fileSchema.Fields {
		w.fileColumns = append(w.fileColumns, w.final.Index(f.Name))
	}
	merge := extsort.Merge{Final: w.final, Range: w.keys, Threads: threads}
	for _, name := range w.table.Sort {
		if name != w.table.Key {
			merge.Then = append(merge.Then, extsort.Key{Column: name, Zone: w.table.Clock()})
		}
	}
	if err := w.sorter.Merge(ctx, merge, w.writeUnit); err != nil {
		return err
	}
	return w.cutter.endFile()
}

func (w *rangeWriter) writeUnit(u extsort.Unit) error {
	for from, to := 0, 0; from < u.Batch.Len; from = to {
		to = w.partitionEnd(u.Batch, from)
		if err := w.enterPartition(u.Batch, from); err != nil {
			return err
		}
		s := span{rows: &column.Batch{Schema: w.fileSchema, Len: to - from}}
		for _, i := range w.fileColumns {
			s.rows.Columns = append(s.rows.Columns, u.Batch.Columns[i].Slice(from, to))
		}
		if w.table.Key != "" {
			s.key, s.before, s.after = s.rows.Columns[w.fileSchema.Index(w.table.Key)], u.Before, u.After
		}
		if err := w.cutter.add(s); err != nil {
			return err
		}
	}
	if w.hours != nil {
		w.hours.add(u.Batch.Columns[w.counted].Slice(0, u.Batch.Len))
	}
	w.progress(int64(u.Batch.Len))
	return nil
}

// partitionEnd returns the first row after from that is in another partition.
func (w *rangeWriter) partitionEnd(b *column.Batch, from int) int {
	end := b.Len
	for _, p := range w.table.Partitions {
		v := b.Columns[w.final.Index(p.Column)]
		end = from + sort.Search(end-from, func(i int) bool { return !p.Same(v, from, from+i) })
	}
	return end
}

func (w *rangeWriter) enterPartition(b *column.Batch, row int) error {
	var values layout.Values
	for _, p := range w.table.Partitions {
		values = append(values, p.Value(b.Columns[w.final.Index(p.Column)], row))
	}
	if w.started && values.Key() == w.files.partition.Key() {
		return nil
	}
	if err := layout.CheckFolder(w.table.Partitions, values, w.table.TrinoFolders); err != nil {
		return err
	}
	if err := w.cutter.endFile(); err != nil {
		return err
	}
	w.started, w.files.partition = true, values
	w.cutter.rowsLeft = w.histogram.RowsLike(w.keys, w.final, b, row, len(values))
	return nil
}
