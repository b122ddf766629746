package load

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
)

// Engine says where a load's rows are read and written. The zero value does it in
// this process. The checks before that work, and the commit after it, are the same for all.
type Engine struct{ run Delegate }

// Delegate reads the pieces and writes their files in other processes. It gives
// all that it wrote to the load's Txn.Own.
type Delegate func(ctx context.Context, l *Load, pieces []source.Piece) (*pipeline.Output, []Intake, error)

// Delegating returns the engine that hands the work to d.
func Delegating(d Delegate) Engine { return Engine{d} }
