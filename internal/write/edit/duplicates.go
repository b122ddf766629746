package edit

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

// losers are the rows of a file that lose to another with their record key.
type losers struct {
	// The file's first row is bit start of set.
	set   *bitset.BitSet
	start uint
	count int64
}

// encode gives the gaps between the losers' rows, as varints.
func (l losers) encode() (gaps []byte) {
	for from, left := l.start, l.count; left > 0; left-- {
		row, _ := l.set.NextSet(from)
		gaps, from = binary.AppendUvarint(gaps, uint64(row-from)), row+1
	}
	return gaps
}

// with adds other losers, as encode gave them. l must be zero or come from with.
func (l losers) with(gaps []byte) losers {
	if l.set == nil {
		l.set = new(bitset.BitSet)
	}
	for from := uint(0); ; l.count++ {
		gap, n := binary.Uvarint(gaps)
		if n <= 0 {
			return l
		}
		l.set.Set(from + uint(gap))
		gaps, from = gaps[n:], from+uint(gap)+1
	}
}

// findDuplicates returns, by path, the losing rows under the next record key.
func (a *alterer) findDuplicates(ctx context.Context) (map[string]losers, error) {
	groups := a.partitions()
	if a.movesRows() && len(groups) > 0 {
		groups = [][]*segment.File{a.view.Files()}
	}
	if !a.Spreader.Local() {
		return a.duplicatesAsTasks(ctx, groups)
	}
	return a.duplicatesIn(ctx, a.table.Store, groups, shard{})
}

// duplicatesIn takes groups of files whose rows compete.
func (r *rewriter) duplicatesIn(ctx context.Context, store storage.Store, groups [][]*segment.File, own shard) (map[string]losers, error) {
	found := map[string]losers{}
	for _, files := range groups {
		// On a tie the later row wins.
		files, err := oldestFirst(ctx, store, files)
		if err != nil {
			return nil, err
		}
		set, err := r.findLosers(ctx, files, own)
		if err != nil {
			return nil, err
		}
		var start uint
		for _, file := range files {
			if count := set.OnesBetween(start, start+uint(file.LiveRows())); count > 0 {
				found[file.Path] = losers{set, start, int64(count)}
			}
			start += uint(file.LiveRows())
		}
	}
	return found, nil
}

// findLosers puts a row's next partition before its record key, as only the rows of one partition compete.
func (r *rewriter) findLosers(ctx context.Context, files []*segment.File, own shard) (*bitset.BitSet, error) {
	schema, partitions := r.next.QuerySchema(), r.next.Partitions
	var columns []int
	for _, p := range partitions {
		columns = append(columns, schema.Index(p.Column))
	}
	for _, name := range append(slices.Clone(r.next.RecordKey), r.next.Precombine) {
		columns = append(columns, schema.Index(name))
	}
	places := column.NewVector(&column.Type{Kind: column.Binary})
	compared := scan.Project(schema, columns[len(partitions):])
	compared.Fields = slices.Insert(compared.Fields, 0, column.Field{Type: places.Type})
	converter := r.newConverter(columns)
	return own.findLosers(ctx, r.Options, compared, func(add addRows) error {
		return r.read(ctx, files, converter.reads, func(b *column.Batch, first int64) error {
			b, err := converter.convert(b)
			if err != nil {
				return err
			}
			places.Reset()
			eachPartition(partitions, b, func(values layout.Values, rows int) {
				place := []byte(values.Key())
				for range rows {
					places.AppendBytes(place)
				}
			})
			return add(&column.Batch{Len: b.Len, Columns: slices.Concat([]*column.Vector{places}, b.Columns[len(partitions):])}, first)
		})
	})
}

// dropLosers is the dropper for some files that are read in a row.
func dropLosers(files []*segment.File, all map[string]losers) dropper {
	var before int64 // the rows of the files that have been passed
	return func(b *column.Batch, first int64) []int32 {
		// A batch has rows of one file.
		for first >= before+files[0].LiveRows() {
			before, files = before+files[0].LiveRows(), files[1:]
		}
		if l, has := all[files[0].Path]; has {
			return dropListed(l.set, l.start)(b, first-before)
		}
		return nil
	}
}
