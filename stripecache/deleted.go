package stripecache

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/predicate"
)

// ErrDeletedRows means that [Cache.Prune] would have given a stripe with deleted rows, which an
// ORC reader does not know to leave out. Only a table in merge mode has such stripes.
var ErrDeletedRows = fault.Usage("some stripes hold deleted rows, which an ORC reader would return")

// PruneWithDeleted is [Cache.Prune] for a caller that leaves out each split's DeletedRows.
func (c *Cache) PruneWithDeleted(ctx context.Context, where predicate.Expr) (*Result, error) {
	return c.prune(ctx, where, true)
}

// withDeleted lists the deleted rows of the stripes in their splits, and drops those that have no other.
func withDeleted(ctx context.Context, v *prune.View, stripes []prune.Stripe, splits []Split, allowed bool) ([]Split, error) {
	deleted, err := v.DeletedIn(ctx, prune.MarkedFiles(stripes))
	if err != nil || len(deleted) == 0 {
		return splits, err
	}
	kept, at := splits[:0], 0
	for _, stripe := range (scan.Indexed{View: v}).Describe(stripes, filter.All, deleted) {
		for splits[at].Path != stripe.File.Path || splits[at].Stripe != stripe.Number {
			at++
		}
		if !allowed && stripe.LiveRows() < stripe.Info.Rows {
			return nil, ErrDeletedRows
		}
		splits[at].DeletedRows = slices.Collect(stripe.DeletedRows(0, stripe.Info.Rows))
		kept, at = append(kept, splits[at]), at+1
	}
	return kept, nil
}
