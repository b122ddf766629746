package exec

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// Union gives the rows of one input after another. All have the first one's types.
type Union []Operator

// Schema implements [Operator].
func (u Union) Schema() *column.Schema { return u[0].Schema() }

// Estimate implements [Operator].
func (u Union) Estimate(ctx context.Context, f *filter.Node) (total int64, _ error) {
	for _, input := range u {
		rows, err := input.Estimate(ctx, f)
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

// Run implements [Operator].
func (u Union) Run(ctx context.Context, r Request, emit Emit) error {
	return scan.Limit(r.Limit, trimming(u, r, emit), func(emit Emit) (err error) {
		for i := 0; i < len(u) && err == nil; i++ {
			err = u[i].Run(ctx, r, emit)
		}
		return err
	})
}
