package edit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// addRows is how rows reach [findLosers].
type addRows = func(*column.Batch, int64) error

// findLosers returns the numbers of the rows that lose to another with their record key.
// read gives the rows, as the key's columns and then the precombine column. A key counts
// only if it occurs in a row from firstFresh on.
//
// It sorts the rows by key, precombine value and number, so each key's last row is its winner.
func findLosers(ctx context.Context, o Options, columns *column.Schema, firstFresh int64, read func(add addRows) error) (_ *bitset.BitSet, err error) {
	schema, by := new(column.Schema), make([]extsort.Key, len(columns.Fields))
	for i, f := range columns.Fields {
		by[i] = extsort.Key{Column: fmt.Sprint("c", i), Zone: clock.Of(f.Type)}
		schema.Fields = append(schema.Fields, column.Field{Name: by[i].Column, Type: f.Type})
	}
	numbers := column.NewVector(&column.Type{Kind: column.BigInt})
	schema.Fields = append(schema.Fields, column.Field{Name: "number", Type: numbers.Type})
	sorter := extsort.New(extsort.Options{By: by, Memory: o.sortMemory() / 2, Threads: o.Budget.Threads, SpillDir: o.Budget.SpillDir})
	defer func() { err = errors.Join(err, sorter.Close()) }()
	chunks := newChunker(schema, o.Budget.ChunkBytes(), func(worker int, c shape.Chunk) error { return sorter.Add(ctx, worker, c) })
	var next int64
	err = read(func(b *column.Batch, _ int64) error {
		numbers.Reset()
		for range b.Len {
			numbers.AppendInt(next)
			next++
		}
		return chunks.add(&column.Batch{Len: b.Len, Columns: append(slices.Clip(b.Columns), numbers)}, nil)
	})
	if err == nil {
		err = chunks.flush()
	}
	if err != nil {
		return nil, err
	}
	f := loserFinder{losers: bitset.New(uint(next) + 1), firstFresh: firstFresh}
	return f.losers, sorter.Emit(ctx, chunks.Shape, f.add)
}

// loserFinder takes the sorted rows. For each record key that occurs in a fresh row,
// it marks all rows but the last.
type loserFinder struct {
	losers     *bitset.BitSet
	firstFresh int64

	key, previous []byte
	// undecided are the key's rows so far that have not lost. There are several
	// only where the table held duplicates before it had a record key.
	undecided []int64
	touched   bool
}

func (f *loserFinder) add(b *column.Batch) error {
	keys, numbers := b.Columns[:len(b.Columns)-2], b.Columns[len(b.Columns)-1].Ints
	for row := range b.Len {
		f.key, f.previous = f.previous[:0], f.key
		hasNull := false
		for _, v := range keys {
			f.key, hasNull = sortkey.Append(f.key, v, row), hasNull || v.IsNull(row)
		}
		if hasNull || !bytes.Equal(f.key, f.previous) {
			f.undecided, f.touched = f.undecided[:0], false
		}
		if f.touched = f.touched || numbers[row] >= f.firstFresh; f.touched {
			for _, number := range f.undecided {
				f.losers.Set(uint(number))
			}
			f.undecided = f.undecided[:0]
		}
		f.undecided = append(f.undecided, numbers[row])
	}
	return nil
}

// dropListed drops the rows of a file whose first row has the number start.
func dropListed(losers *bitset.BitSet, start uint) dropper {
	var rows []int32
	return func(b *column.Batch, first int64) []int32 {
		rows = rows[:0]
		for row := range b.Len {
			if losers.Test(start + uint(first) + uint(row)) {
				rows = append(rows, int32(row))
			}
		}
		return rows
	}
}
