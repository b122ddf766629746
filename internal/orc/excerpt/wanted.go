package excerpt

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// wantedField is 1 in the chosen row groups. No ORC reader takes a list of groups, but
// each skips those whose statistics fail a predicate.
var wantedField = column.Field{Name: "wanted", Type: &column.Type{Kind: column.BigInt}}

// wantedColumn returns that field's row index, and its stored data for the chosen groups.
func wantedColumn(l *meta.Layout, rows int64, groups []int) (*meta.RowIndex, []byte) {
	index := &meta.RowIndex{Entries: make([]meta.RowIndexEntry, l.Groups(rows))}
	var data []byte
	var encoder rle.Encoder
	for g := range index.Entries {
		count, value := min(int64(l.Stride), rows-int64(g)*int64(l.Stride)), int64(0)
		positions := []uint64{uint64(len(data)), 0, 0}
		if l.Codec.Kind == codec.None {
			positions = positions[:2]
		}
		if _, chosen := slices.BinarySearch(groups, g); chosen {
			value = 1
			data = l.Codec.AppendRaw(data, encoder.AppendRepeat(nil, value, int(count), true))
		}
		index.Entries[g] = meta.RowIndexEntry{Positions: positions, Statistics: meta.Statistics{
			Values: meta.Some(uint64(count)), HasNull: meta.Some(false),
			Integer: &meta.IntegerStatistics{Min: meta.Some(value), Max: meta.Some(value)},
		}}
	}
	return index, data
}
