package optimize

import "context"

// estimate fills in the plan, and the results of the partitions that a run would rewrite.
func (r *run) estimate(ctx context.Context, todo []*partition) error {
	return nil
}
