package scan

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// maxProbes is the most values worth trying against one row group's bloom
// filter: with more, one is almost sure to pass.
const maxProbes = 500

// group is a row group that may hold a match.
type group struct {
	number       int
	matchesWhole bool
	// likely is set if an index of values, not just bounds, says so.
	likely bool
}

// chooseGroups returns the row groups that metadata does not rule out.
func (r *stripeReader) chooseGroups(ctx context.Context) ([]group, error) {
	r.Tally.open(r.stripe, r.groupCount())
	numbers := r.stripe.Groups
	if numbers == nil {
		for g := range r.groupCount() {
			numbers = append(numbers, g)
		}
	}
	if !r.NoPrune {
		r.stripe.Filter = r.stripe.Filter.Reduce(func(l *filter.Leaf) filter.Verdict {
			if r.fields[l.Column] >= 0 {
				return filter.Maybe
			}
			return predictConstant(r.Definition, r.schema, r.stripe.File, l)
		})
		if err := r.loadIndexes(ctx, r.storedFields(r.stripe.Filter.Columns())); err != nil {
			return nil, err
		}
	}
	predictor := groupPredictor{stripeReader: r, ctx: ctx, blooms: map[int]*meta.BloomIndex{}}
	var groups []group
	for _, g := range numbers {
		if g >= r.groupCount() || r.stripe.File.Deleted != nil && r.deletedIn(g) == r.groupRows(g) {
			continue
		}
		predictor.group, predictor.confirmed = g, r.stripe.Likely
		if verdict := r.stripe.Filter.Predict(predictor.leaf); verdict != filter.Never {
			groups = append(groups, group{g, verdict == filter.Always, predictor.confirmed && isChoice(r.stripe.Filter)})
		}
	}
	return groups, predictor.err
}

// isChoice reports whether one leaf is enough for a row to pass the filter.
func isChoice(f *filter.Node) bool {
	return f.Op == filter.Test || f.Op == filter.Or && !slices.ContainsFunc(f.Children, func(n *filter.Node) bool { return n.Op != filter.Test })
}

// groupPredictor predicts leaves for one row group after another. It loads a column's
// bloom filters only when bounds do not suffice.
type groupPredictor struct {
	*stripeReader
	ctx       context.Context
	blooms    map[int]*meta.BloomIndex
	group     int
	confirmed bool
	err       error
}

func (p *groupPredictor) leaf(l *filter.Leaf) filter.Verdict {
	field := p.fields[l.Column]
	if field < 0 || p.NoPrune {
		return filter.Maybe
	}
	bounds := p.groupBounds(l.Column, p.group)
	verdict := l.Predict(bounds)
	if verdict != filter.Maybe || l.Points == nil || l.Null && !bounds.NoNulls || p.confirmed && p.stripe.Filter.Op == filter.Test {
		return verdict
	}
	if index, ok := p.stripe.Metadata.(*prune.Stripe); ok {
		if groups, known := index.GroupsWith(l); known {
			if _, has := slices.BinarySearch(groups, p.group); !has {
				return filter.Never
			}
			p.confirmed = true
			return filter.Maybe
		}
	}
	from, to := l.Span(bounds)
	if to-from > maxProbes {
		return filter.Maybe
	}
	blooms := p.bloomsOf(field)
	switch {
	case blooms == nil:
		return filter.Maybe
	case !p.statistics(field).MayContain(blooms.Filters[p.group], l.Points, from, to):
		return filter.Never
	}
	p.confirmed = p.confirmed || to-from == 1
	return filter.Maybe
}

func (p *groupPredictor) bloomsOf(field int) *meta.BloomIndex {
	blooms, loaded := p.blooms[field]
	if !loaded && p.err == nil && p.orc.Layout.Stride > 0 {
		if stream, ok := p.statistics(field).BloomStream(); ok {
			blooms, p.err = p.stripe.Metadata.Blooms(p.ctx, p.orc, field, stream.Kind)
		}
		p.blooms[field] = blooms
	}
	return blooms
}

func (r *stripeReader) statistics(field int) stats.Column {
	return stats.Column{Layout: r.orc.Layout, Footer: r.orc.Footer, ID: r.orc.Layout.FieldIDs[field]}
}

// groupBounds returns the bounds, in the table's type, of a column that the
// file stores and whose row index has been loaded.
func (r *stripeReader) groupBounds(col, g int) filter.Bounds {
	field := r.fields[col]
	statistics := r.statistics(field)
	index := r.indexes[statistics.ID]
	if index == nil {
		return filter.Bounds{}
	}
	bounds := statistics.Group(&index.Entries[g].Statistics, r.groupRows(g))
	return stats.Widen(bounds, r.orc.Layout.Schema.Fields[field].Type, r.schema.Fields[col].Type)
}

// Span is a row group's size, and a lower bound of one of its columns.
type Span struct {
	Min  filter.Value
	Rows int64
}

// Spans describes, in no order, the row groups that may match a filter and
// have a lower bound for a column.
func (t *Table) Spans(ctx context.Context, f *filter.Node, col int) ([]Span, error) {
	stripes, err := t.Source.Stripes(ctx, f)
	if err != nil {
		return nil, err
	}
	s := t.newScanner(Request{})
	var mu sync.Mutex
	var all []Span
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(maxStripes)
	for _, stripe := range stripes {
		tasks.Go(func() error {
			spans, err := s.spansOf(ctx, stripe, col)
			mu.Lock()
			defer mu.Unlock()
			all = append(all, spans...)
			return err
		})
	}
	err = tasks.Wait()
	return all, err
}

func (s *scanner) spansOf(ctx context.Context, stripe Stripe, col int) ([]Span, error) {
	if index, ok := stripe.Metadata.(*prune.Stripe); ok && stripe.Whole {
		bounds, err := index.Bounds(ctx, col)
		if !bounds.HasMin {
			return nil, err
		}
		return []Span{{bounds.Min, stripe.Info.Rows}}, nil
	}
	r, err := s.openStripe(ctx, stripe)
	if err != nil || r.fields[col] < 0 {
		return nil, err
	}
	groups, err := r.chooseGroups(ctx)
	if err == nil {
		err = r.loadIndexes(ctx, []int{r.fields[col]})
	}
	var spans []Span
	for _, g := range groups {
		if bounds := r.groupBounds(col, g.number); bounds.HasMin {
			spans = append(spans, Span{bounds.Min, r.groupRows(g.number)})
		}
	}
	return spans, err
}
