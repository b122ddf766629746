package scan

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
)

// findMatches returns the numbers, within the stripe, of the live rows of some
// groups that pass the filter. It reads only the filter's columns.
func (r *stripeReader) findMatches(ctx context.Context, groups []int) ([]int32, error) {
	columns := r.stripe.Filter.Columns()
	p, err := r.start(ctx, columns, groups)
	if err != nil {
		return nil, err
	}
	batch, vectors := column.NewBatch(p.schema), make([]*column.Vector, len(r.schema.Fields))
	for i, c := range columns {
		vectors[c] = batch.Columns[i]
	}
	var evaluator filter.Evaluator
	var matches []int32
	for int64(len(matches)) < r.wanted {
		if err := r.next(ctx, p, batch, 0, maxBatchRows); err != nil {
			return matches, ignoreEnd(err)
		}
		first, known := int32(r.decoder.Row()), len(matches)
		for _, row := range evaluator.Select(r.stripe.Filter, vectors, batch.Len) {
			matches = append(matches, first+row)
		}
		matches = matches[:known+len(r.stripe.withoutDeleted(matches[known:]))]
	}
	return matches, nil
}

// run is the matches of one row group.
type run struct {
	group int
	// rows is nil if the whole group matches.
	rows  []int32
	count int64
}

// runsOf sorts matches into their groups, and stops at the rows wanted.
func (r *stripeReader) runsOf(groups []group, matches []int32) []run {
	var runs []run
	for left := r.wanted; len(groups) > 0 && left > 0; groups = groups[1:] {
		g := groups[0]
		next := run{group: g.number, count: r.groupRows(g.number)}
		if !g.matchesWhole {
			n, _ := slices.BinarySearch(matches, int32(int64(g.number)*r.stride()+next.count))
			next.rows, next.count, matches = matches[:n], int64(n), matches[n:]
		} else if deleted := r.deletedIn(g.number); deleted > 0 {
			next.count -= deleted
			next.rows = r.liveRowsOf(g.number, next.count)
		}
		if next.count = min(next.count, left); next.count > 0 {
			runs, left = append(runs, next), left-next.count
		}
	}
	return runs
}

// sendMatches reads the output's columns for the groups that hold a match.
func (r *stripeReader) sendMatches(ctx context.Context, runs []run) error {
	if r.finding != nil {
		r.finding.add(r, runs)
	}
	var total int64
	groups := make([]int, len(runs))
	for i, run := range runs {
		groups[i], total = run.group, total+run.count
	}
	if len(r.Columns) == 0 || total == 0 {
		r.wanted -= total
		return sendCount(r.out, total)
	}
	p, err := r.start(ctx, r.Columns, groups)
	if err != nil {
		return err
	}
	r.batchRows = firstBatchRows
	g := gatherer{stripeReader: r, projection: p, decoded: r.out.Batch(), pending: r.out.Batch()}
	for _, run := range runs {
		if err := g.gather(ctx, run); err != nil {
			return err
		}
	}
	return r.send(g.pending)
}

// gatherer decodes from match to match, and collects the matches in batches.
type gatherer struct {
	*stripeReader
	projection       *projection
	decoded, pending *column.Batch
	// unread counts rows that lie before the next match, and are yet to be skipped.
	unread int64
	picks  []int32
}

func (g *gatherer) gather(ctx context.Context, run run) error {
	at := int64(run.group) * g.stride()
	end := at + g.groupRows(run.group)
	for run.count > 0 {
		first, last := at, at+run.count-1
		if run.rows != nil {
			first, last = int64(run.rows[0]), int64(run.rows[run.count-1])
		}
		if err := g.next(ctx, g.projection, g.decoded, g.unread+first-at, last-first+1); err != nil {
			return err
		}
		g.unread, at = 0, first+int64(g.decoded.Len)
		taken := g.decoded.Len
		if run.rows != nil {
			taken, _ = slices.BinarySearch(run.rows[:run.count], int32(at))
			g.picks = g.picks[:0]
			for _, row := range run.rows[:taken] {
				g.picks = append(g.picks, row-int32(first))
			}
			run.rows = run.rows[taken:]
		}
		run.count -= int64(taken)
		if err := g.keep(taken); err != nil {
			return err
		}
	}
	g.unread += end - at
	return nil
}

// keep moves the picked rows, or all, from the decoded batch to the output.
func (g *gatherer) keep(taken int) error {
	if taken == g.decoded.Len && taken >= g.batchRows/2 && g.pending.Len > 0 {
		// A short batch costs less than a copy of this long one.
		if err := g.flush(); err != nil {
			return err
		}
	}
	switch {
	case taken < g.decoded.Len:
		g.pending.AppendRows(g.decoded, g.picks)
	case g.pending.Len > 0:
		g.pending.AppendRange(g.decoded, 0, taken)
	default:
		g.pending, g.decoded = g.decoded, g.pending
	}
	if g.pending.Len < g.batchRows/2 {
		return nil
	}
	return g.flush()
}

func (g *gatherer) flush() error {
	full := g.pending
	g.pending = g.out.Batch()
	return g.send(full)
}
