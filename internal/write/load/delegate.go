package load

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
)

// Delegate reads the pieces and writes their files by other means than this
// process's pipeline. It gives all that it wrote to the load's Txn.Own.
type Delegate func(ctx context.Context, l *Load, pieces []source.Piece) (*pipeline.Output, []Intake, error)

type delegateKey struct{}

// WithDelegate hands the work of every load under the returned context to d. The
// checks before it and the commit after it stay the same.
func WithDelegate(ctx context.Context, d Delegate) context.Context {
	return context.WithValue(ctx, delegateKey{}, d)
}
