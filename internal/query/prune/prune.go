package prune

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
)

// errCold ends an attempt to prune without waiting for the store.
var errCold = errors.New("not in memory")

// test is a filter prepared for one prune.
type test struct {
	*filter.Node
	// children are ordered with the cheapest first.
	children []*test
	rank     int
	// probes is set if the leaf is of single values, which a filter can rule out.
	probes *probes
	// found is set if a lookup index has answered the leaf.
	found *found
}

func (v *View) prepare(n *filter.Node) *test {
	n = v.separateValues(n)
	t := &test{Node: n}
	if n.Op == filter.Test {
		t.rank = v.order[n.Leaf.Column]
		if onlyValues(n.Leaf) {
			t.probes = &probes{points: n.Leaf.Points}
		}
	}
	for _, child := range n.Children {
		t.children = append(t.children, v.prepare(child))
		t.rank = max(t.rank, t.children[len(t.children)-1].rank)
	}
	slices.SortStableFunc(t.children, func(a, b *test) int { return cmp.Compare(a.rank, b.rank) })
	return t
}

func onlyValues(leaf *filter.Leaf) bool { return leaf.Points != nil && !leaf.Null }

// separateValues gives the single values of a leaf such as `a = 1 OR a > 9` a
// leaf of their own, if a filter or a lookup can then rule them out.
func (v *View) separateValues(n *filter.Node) *filter.Node {
	leaf := n.Leaf
	if n.Op != filter.Test || onlyValues(leaf) ||
		v.lookups[leaf.Column] == nil && !slices.Contains(v.Snapshot.Definition.Bloom, v.Schema.Fields[leaf.Column].Name) {
		return n
	}
	var values, rest []filter.Range
	for _, r := range leaf.Ranges {
		if filter.Point(leaf.Type, r.Lo).Hi.Compare(r.Hi) == 0 {
			values = append(values, r)
		} else {
			rest = append(rest, r)
		}
	}
	if len(values) == 0 {
		return n
	}
	return &filter.Node{Op: filter.Or, Children: []*filter.Node{
		filter.Within(leaf.Column, leaf.Type, values, false), filter.Within(leaf.Column, leaf.Type, rest, leaf.Null),
	}}
}

// narrow returns those of the positions in `in` that may pass the test. It calls leaf
// to do so for each leaf, with top set if every row must pass that leaf.
func (t *test) narrow(in spans, top bool, leaf func(t *test, in spans, top bool) (spans, error)) (out spans, err error) {
	switch {
	case len(in) == 0 || t.Op == filter.True:
		return in, nil
	case t.Op == filter.Test:
		return leaf(t, in, top)
	case t.Op == filter.And:
		for i := 0; i < len(t.children) && err == nil; i++ {
			in, err = t.children[i].narrow(in, top, leaf)
		}
		return in, err
	}
	for _, child := range t.children {
		passed, err := child.narrow(in, false, leaf)
		if err != nil {
			return nil, err
		}
		out = union(out, passed)
	}
	return out, nil
}

// Prune returns the stripes that may hold a row that passes the filter, ordered
// by partition, key range, file and offset.
func (v *View) Prune(ctx context.Context, f *filter.Node) ([]Stripe, error) {
	return v.prune(ctx, f, false)
}

func (v *View) prune(ctx context.Context, f *filter.Node, toRead bool) ([]Stripe, error) {
	t := v.prepare(f)
	candidates, err := t.narrow(spans(nil).add(0, len(v.parts)), true, func(t *test, in spans, _ bool) (spans, error) {
		if outline := v.outline[t.Leaf.Column]; outline != nil {
			return outline.search(t.Leaf, in), nil
		}
		return in, ctx.Err()
	})
	if err != nil || len(candidates) == 0 {
		return nil, cmp.Or(err, ctx.Err())
	}
	if err := v.lookUp(ctx, t); err != nil {
		return nil, err
	}
	pruners := make([]pruner, 0, candidates.count())
	for _, s := range candidates {
		for i := s.from; i < s.to; i++ {
			pruners = append(pruners, pruner{ctx: ctx, cache: v.cache, part: &v.parts[i], test: t, toRead: toRead})
		}
	}
	if err := runAll(ctx, pruners); err != nil {
		return nil, err
	}
	return collect(pruners, t.answers(nil)), nil
}

// runAll prunes from memory on the caller's goroutine. Only the segments that
// need the store get their own, so that their requests overlap.
func runAll(ctx context.Context, pruners []pruner) error {
	var cold []*pruner
	for i := range pruners {
		if err := pruners[i].run(); errors.Is(err, errCold) {
			cold = append(cold, &pruners[i])
		} else if err != nil {
			return err
		}
	}
	if len(cold) == 0 {
		return ctx.Err()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for _, p := range cold {
		p.ctx, p.wait = ctx, true
		group.Go(p.run)
	}
	return group.Wait()
}

// pruner prunes one segment.
type pruner struct {
	ctx   context.Context
	cache *Cache
	part  *part
	test  *test
	// wait allows loading what is not in memory.
	wait   bool
	passed spans
	// toRead allows passing stripes unprobed, where that saves a request.
	toRead   bool
	unprobed spans
}

// run tries the bounds of every column before it loads a filter of any.
func (p *pruner) run() (err error) {
	if p.passed, err = p.test.narrow(p.part.live, true, p.byBounds); err == nil {
		p.passed, err = p.test.narrow(p.passed, true, p.byFilters)
	}
	return err
}

func (p *pruner) tree(col int) (*tree, error) {
	if t := p.part.trees[col].value.Load(); t != nil {
		return t, nil
	}
	if !p.wait {
		return nil, errCold
	}
	return p.part.tree(p.ctx, p.cache, col)
}

func (p *pruner) byBounds(t *test, in spans, _ bool) (spans, error) {
	sure, open := t.found.split(p.part, in)
	if len(open) == 0 {
		return sure, nil
	}
	bounds, err := p.tree(t.Leaf.Column)
	if err != nil {
		return nil, err
	}
	open = bounds.search(t.Leaf, open)
	if t.Leaf.Exact() || p.part.def.PartitionIndex(p.part.schema.Fields[t.Leaf.Column].Name) < 0 {
		return union(sure, open), nil
	}
	// Ranges are not the whole test, but a partition has one value to try it on.
	var passed spans
	for _, s := range open {
		for i := s.from; i < s.to; i++ {
			if t.Leaf.Predict(bounds.bounds(i)) != filter.Never {
				passed = passed.add(i, i+1)
			}
		}
	}
	return union(sure, passed), nil
}

func (p *pruner) byFilters(t *test, in spans, top bool) (_ spans, err error) {
	if !top {
		// Another branch may be what let these stripes through the first pass.
		if in, err = p.byBounds(t, in, top); err != nil {
			return nil, err
		}
	}
	if t.probes == nil {
		return in, nil
	}
	sure, open := t.found.split(p.part, in)
	field := p.part.schema.Fields[t.Leaf.Column]
	c := p.part.Column(field.Name)
	if len(open) == 0 || c == nil || !c.FiltersServe(t.Leaf.Type) {
		return in, nil
	}
	unprobed, open := p.withoutKeyPages(c, open)
	sure = union(sure, unprobed)
	passed, err := p.probe(t.Leaf, t.probes, c, open)
	if err == nil && p.part.StoresFloats(field) {
		sure = union(sure, passed)
		passed, err = p.probe(t.Leaf, &probes{points: t.Leaf.Points, ofFloats: true}, c, open)
	}
	return union(sure, passed), err
}

func collect(pruners []pruner, found map[*filter.Leaf]*found) []Stripe {
	total := 0
	for i := range pruners {
		total += pruners[i].passed.count()
	}
	stripes, sorted := make([]Stripe, 0, total), true
	for i := range pruners {
		n := len(stripes)
		if stripes = pruners[i].appendStripes(stripes, found); n > 0 && len(stripes) > n {
			sorted = sorted && segment.Compare(stripes[n-1].File, stripes[n].File) < 0
		}
	}
	// Widening a partition's or the key's type keeps the order within a segment.
	if !sorted {
		slices.SortFunc(stripes, func(a, b Stripe) int {
			if a.File == b.File {
				return a.Number - b.Number
			}
			return segment.Compare(a.File, b.File)
		})
	}
	return stripes
}

func (p *pruner) appendStripes(dst []Stripe, found map[*filter.Leaf]*found) []Stripe {
	files := p.part.Files
	for _, s := range p.passed {
		for i := s.from; i < s.to; i++ {
			if files[0].First+len(files[0].Stripes) <= i {
				files = files[sort.Search(len(files), func(f int) bool { return files[f].First > i })-1:]
			}
			stripe := Stripe{File: p.part.file(&files[0]), Number: i - files[0].First, part: p.part, cache: p.cache, found: found}
			stripe.unprobed = len(p.unprobed) > 0 && len(intersect(p.unprobed, spans{{i, i + 1}})) > 0
			if found != nil {
				groups, known := p.test.groups(p.part, i)
				if known && len(groups) == 0 {
					continue
				}
				stripe.Groups = groups
			}
			dst = append(dst, stripe)
		}
	}
	return dst
}
