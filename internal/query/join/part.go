package join

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
)

// partJoin joins the rows that both sides have for some of the keys.
type partJoin struct {
	*execution
	// read gives a side's rows, in the same order each time.
	read  func(in *input, emit func(*column.Batch) error) error
	emit  func(*column.Batch) error
	build *buildSide
	// budget is for the build side's rows.
	budget      int64
	everMatched bitSet
}

// run takes the build side in pieces if it does not fit, as when one key is hot
// on both sides.
func (r *partJoin) run(ctx context.Context) error {
	err := r.read(r.build.input, func(b *column.Batch) error {
		if r.build.batch.Len > 0 && r.build.exceeds(r.budget) {
			if err := r.joinPiece(ctx, false); err != nil {
				return err
			}
			r.build.batch.Reset()
		}
		r.build.batch.AppendRange(b, 0, b.Len)
		return nil
	})
	if err != nil {
		return err
	}
	return r.joinPiece(ctx, true)
}

func (r *partJoin) joinPiece(ctx context.Context, last bool) error {
	stream := r.other(r.build.input)
	if r.build.batch.Len == 0 && !stream.keep {
		return nil
	}
	p, err := r.newPairer(ctx, r.build, r.emit)
	if err != nil {
		return err
	}
	p.everMatched, p.lastPart = &r.everMatched, last
	if err := r.read(stream, p.pair); err != nil {
		return err
	}
	return p.finish()
}
