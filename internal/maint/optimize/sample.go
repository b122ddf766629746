package optimize

import (
	"context"
	"errors"
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// firstRows is a feed of the group's first rows, which ends once it has read about so many bytes.
func (g *group) firstRows(store storage.Store, limit int64) pipeline.Feed {
	const window, batchBytes, batchRows = 16 << 10, 1 << 20, 4096
	return func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		counter := storage.NewCounter(store)
		chunk := shape.Chunk{Shape: g.shape(), Batch: column.NewBatch(g.schema)}
		decoder := decode.Decoder{Window: window, BatchBytes: batchBytes, AsStored: &g.timekeeping}
		fields := decode.AllFields(g.schema)
		for _, f := range g.files {
			file, err := open(ctx, counter, f)
			if err != nil {
				return err
			}
			rows := min(max(1, batchBytes/file.RowBytes(fields)), batchRows)
			for number := range file.Footer.Stripes {
				if err := startStripe(&decoder, file, number, fields); err != nil {
					return err
				}
				for err = decoder.Next(chunk.Batch, rows); err == nil; err = decoder.Next(chunk.Batch, rows) {
					if err := emit(0, chunk); err != nil || counter.Counts().BytesRead >= limit {
						return err
					}
					chunk.Arrival += int64(chunk.Batch.Len)
				}
				if !errors.Is(err, io.EOF) {
					return err
				}
			}
		}
		return nil
	}
}

func startStripe(decoder *decode.Decoder, file *decode.File, number int, fields []int) error {
	stripe, err := file.Stripe(number)
	if err != nil {
		return err
	}
	plan, err := decode.NewPlan(stripe, decode.Selection{Fields: fields})
	if err == nil {
		decoder.Reset(plan, file.Source)
	}
	return err
}
