package orcparquet

import (
	"bytes"
	"errors"
	"math"
	"sync"
	"testing"

	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func TestGoroutinesShareOnePart(t *testing.T) {
	batch := randomRows(t, 6000)
	for name, data := range bothFormats(t, batch) {
		// The smaller size has the columns read a band at a time.
		for _, chunkBytes := range []int{4 << 10, 256 << 10} {
			f, err := Open(name, 0, bytes.NewReader(data), int64(len(data)))
			check(t, err)
			rows, errs := make([]string, batch.Len), make([]error, 4*f.Parts())
			var group sync.WaitGroup
			for part := range f.Parts() {
				reading := f.Begin(part, chunkBytes)
				for i := range 4 {
					group.Go(func() {
						errs[4*part+i] = reading.Join(t.Context(), func(c shape.Chunk) error {
							for j, row := range columntest.Rows(c.Batch) {
								rows[int(c.Arrival)+j] += row
							}
							return nil
						})
					})
				}
			}
			group.Wait()
			check(t, errors.Join(errs...))
			columntest.EqualRows(t, rows, columntest.Rows(batch))
		}
	}
}

func TestColumnsAreDecodedSideBySide(t *testing.T) {
	batch := randomRows(t, 4000)
	for name, data := range bothFormats(t, batch) {
		f, err := Open(name, 0, bytes.NewReader(data), int64(len(data)))
		check(t, err)
		p, err := f.format.part(0)
		check(t, err)
		c, err := p.open(divide(p.costs(), math.MaxInt64)[0].fields, sizes{batch: 32 << 10, fetch: 4 << 10})
		check(t, err)
		var own batches
		var rows []string
		for own.fit(c); len(rows) < batch.Len/2; rows = append(rows, columntest.Rows(own.final)...) {
			check(t, errors.Join(c.next(own.stored, 1+len(rows)%4), own.finish(c)))
		}
		check(t, c.close())
		columntest.EqualRows(t, rows, columntest.Rows(batch.Slice(0, batch.Len/2)))
	}
}
