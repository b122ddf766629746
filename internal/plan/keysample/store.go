package keysample

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

// store copies rows to the end of their tag's piece, and adds their entries.
func (s *State[T]) store(in Input[T], rows []int32, entries []Entry) {
	at := slices.IndexFunc(s.Pieces, func(p Piece[T]) bool { return p.Tag == in.Tag })
	if at < 0 {
		at, s.Pieces = len(s.Pieces), append(s.Pieces, Piece[T]{in.Tag, column.NewBatch(in.Batch.Schema)})
	}
	batch := s.Pieces[at].Batch
	for i, e := range entries {
		e.Piece, e.Row = int32(at), int32(batch.Len+i)
		s.Entries = append(s.Entries, e)
	}
	copyRows(batch, in.Batch, rows)
}

// compact removes the rows that have no entry.
func (s *State[T]) compact() {
	rows := make([][]int32, len(s.Pieces))
	for i, e := range s.Entries {
		s.Entries[i].Row, rows[e.Piece] = int32(len(rows[e.Piece])), append(rows[e.Piece], e.Row)
	}
	var pieces []Piece[T]
	numbers := make([]int32, len(s.Pieces))
	for i, piece := range s.Pieces {
		if len(rows[i]) == 0 {
			continue
		}
		keepRows(piece.Batch, rows[i])
		numbers[i], pieces = int32(len(pieces)), append(pieces, piece)
	}
	for i, e := range s.Entries {
		s.Entries[i].Piece = numbers[e.Piece]
	}
	s.Pieces = pieces
}

// keepRows drops all other rows. The batch keeps its buffers for further ones, unless it
// is wide: such input has many tags, most of which never come again.
func keepRows(batch *column.Batch, rows []int32) {
	if len(rows) == batch.Len && slices.IsSorted(rows) {
		return
	}
	for i, v := range batch.Columns {
		kept := column.NewVector(v.Type)
		if kept.AppendRows(v, rows); len(batch.Columns) > budget.WideColumns {
			batch.Columns[i] = kept
			continue
		}
		v.Reset()
		v.AppendRange(kept, 0, kept.Len)
	}
	batch.Len = len(rows)
}

// copyRows appends rows so that dst shares nothing with src, not even a dictionary.
func copyRows(dst, src *column.Batch, rows []int32) {
	dst.AppendRows(src, rows)
	coded.DropDictionaries(dst.Columns)
}

func batchMemory(batch *column.Batch) (bytes int) {
	for _, v := range batch.Columns {
		bytes += memory(v)
	}
	return bytes + budget.BatchOverhead(len(batch.Columns))
}

// memory returns the bytes that v's rows take without a dictionary.
func memory(v *column.Vector) int {
	bytes := 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Wide) + len(v.Tags) +
		4*(len(v.Nanos)+len(v.Codes)+len(v.Offsets)+len(v.Strings.Offsets)) + len(v.Strings.Data)
	if v.Dict != nil {
		bytes += v.Len * len(v.Dict.Data) / max(v.Dict.Len(), 1)
	}
	for _, child := range v.Children {
		bytes += memory(child)
	}
	return bytes
}
