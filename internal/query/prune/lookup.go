package prune

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/lookup"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/value/valuecode"
)

// run is one stored object of a lookup index. Its root stays in memory from its first use.
type run struct {
	ref  segment.LookupRef
	root lazy[lookup.Root]
}

// place is where a view has a file. A file that is not live has none.
type place struct {
	part *part
	file *segment.File
}

// boundRun is a run with the places of its files in one view.
type boundRun struct {
	ref    segment.LookupRef
	root   *lookup.Root
	places []place
}

// lookupIndex is a column's runs in one view.
type lookupIndex struct {
	runs    []boundRun
	covered coverage
}

// coverage has the stripes whose values some runs index.
type coverage map[*part]spans

func (v *View) addLookups(previous *View) {
	v.runs, v.lookups = map[string]*run{}, make([]*lazy[lookupIndex], len(v.Schema.Fields))
	for _, ref := range v.Snapshot.Index.Lookups {
		if !ref.Serves(v.Snapshot.Definition) {
			continue
		}
		v.runs[ref.ID], v.lookups[v.Schema.Index(ref.Column)] = &run{ref: ref}, new(lazy[lookupIndex])
		if previous != nil && previous.runs[ref.ID] != nil {
			v.runs[ref.ID] = previous.runs[ref.ID]
		}
	}
}

func (v *View) lookupIndex(ctx context.Context, col int) (*lookupIndex, error) {
	return v.lookups[col].get(ctx, func() (*lookupIndex, error) {
		runs, err := v.openRuns(ctx, v.Schema.Fields[col].Name)
		if err != nil {
			return nil, err
		}
		places := map[uint64]place{}
		for i := range v.parts {
			for _, f := range v.parts[i].Live(v.parts[i].ref) {
				places[f.ID] = place{&v.parts[i], f}
			}
		}
		for i := range runs {
			for _, f := range runs[i].root.Files {
				at := places[f.ID]
				if at.file != nil && !at.file.HasGroups(f.Groups) {
					at = place{}
				}
				runs[i].places = append(runs[i].places, at)
			}
		}
		return &lookupIndex{runs, coverageOf(runs)}, nil
	})
}

// openRuns gives a damaged run an empty root, so that it covers nothing.
func (v *View) openRuns(ctx context.Context, name string) ([]boundRun, error) {
	var wanted []*run
	for _, r := range v.runs {
		if r.ref.Column == name {
			wanted = append(wanted, r)
		}
	}
	runs := make([]boundRun, len(wanted))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for i, r := range wanted {
		group.Go(func() (err error) {
			runs[i].ref = r.ref
			runs[i].root, err = r.root.get(ctx, func() (*lookup.Root, error) {
				root, err := segment.OpenRoot(ctx, v.cache.fetch, r.ref)
				if v.cache.damaged(r.ref.Object(), err) {
					return new(lookup.Root), nil
				}
				return root, err
			})
			return err
		})
	}
	return runs, group.Wait()
}

func coverageOf(runs []boundRun) coverage {
	covered := coverage{}
	for _, r := range runs {
		for _, at := range r.places {
			if at.file != nil {
				covered[at.part] = append(covered[at.part], span{at.file.First, at.file.First + len(at.file.Stripes)})
			}
		}
	}
	for p, files := range covered {
		slices.SortFunc(files, func(a, b span) int { return a.from - b.from })
		var joined spans
		for _, s := range files {
			joined = joined.add(s.from, s.to)
		}
		covered[p] = joined
	}
	return covered
}

// hit is a row group that holds a value, by its stripe's position in a segment.
type hit struct{ stripe, group int }

// found is a lookup index's answer for one leaf.
type found struct {
	covered coverage
	hits    map[*part][]hit
}

// lookUp answers every leaf that a lookup index can.
func (v *View) lookUp(ctx context.Context, t *test) error {
	if len(v.runs) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	var walk func(*test)
	walk = func(t *test) {
		if t.probes != nil && v.lookups[t.Leaf.Column] != nil {
			group.Go(func() (err error) {
				t.found, err = v.find(ctx, t.Leaf)
				return err
			})
		}
		for _, child := range t.children {
			walk(child)
		}
	}
	walk(t)
	return group.Wait()
}

func (v *View) find(ctx context.Context, leaf *filter.Leaf) (*found, error) {
	index, err := v.lookupIndex(ctx, leaf.Column)
	if err != nil {
		return nil, err
	}
	codes := make([]uint64, leaf.Points.Len)
	for i := range leaf.Points.Len {
		codes[i] = valuecode.Of(leaf.Points, i)
		if code, differs := valuecode.OfFormerFloat(leaf.Points, i); differs {
			codes = append(codes, code)
		}
	}
	slices.Sort(codes)
	f := &found{covered: index.covered, hits: map[*part][]hit{}}
	var mu sync.Mutex
	var sound []boundRun
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for _, r := range index.runs {
		group.Go(func() error {
			groups, whole, err := v.cache.search(ctx, r, codes)
			mu.Lock()
			defer mu.Unlock()
			if whole {
				sound = append(sound, r)
				f.add(r, groups)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(sound) < len(index.runs) {
		f.covered = coverageOf(sound)
	}
	for _, hits := range f.hits {
		slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(a.stripe-b.stripe, a.group-b.group) })
	}
	return f, nil
}

func (f *found) add(r boundRun, groups map[uint32]bool) {
	for group := range groups {
		file, stripe, within := r.root.Locate(group)
		if at := r.places[file]; at.file != nil {
			f.hits[at.part] = append(f.hits[at.part], hit{at.file.First + stripe, within})
		}
	}
}

// search returns the row groups of a run that hold any of the sorted codes.
// whole is false if a page that it needed is damaged.
func (c *Cache) search(ctx context.Context, r boundRun, codes []uint64) (groups map[uint32]bool, whole bool, err error) {
	pages := r.root.Pages(codes)
	set := &blockSet{object: r.ref.Object(), id: r.ref.ID, parse: func(_ int, payload []byte) (any, int64, error) {
		return payload, int64(len(payload)), nil
	}}
	for _, page := range pages {
		set.extents = append(set.extents, r.root.Fences[page].Extent)
	}
	groups, whole = map[uint32]bool{}, true
	var entries []lookup.Entry
	err = c.each(ctx, set, true, func(i int, value any) (err error) {
		payload, ok := value.([]byte)
		if ok {
			entries, err = lookup.Decode(entries[:0], payload, r.root.Fences[pages[i]], r.root.Groups())
		}
		if !ok || c.damaged(set.object, err) {
			whole = false
			return nil
		}
		next, _ := slices.BinarySearch(codes, entries[0].Code)
		for _, e := range entries {
			for next < len(codes) && codes[next] < e.Code {
				next++
			}
			if next < len(codes) && codes[next] == e.Code {
				groups[e.Group] = true
			}
		}
		return nil
	})
	return groups, whole, err
}

// split divides some stripes into those known to hold a value, and those about
// which the lookup index says nothing. f may be nil.
func (f *found) split(p *part, in spans) (sure, open spans) {
	if f == nil {
		return nil, in
	}
	for _, h := range f.hits[p] {
		sure = sure.add(h.stripe, h.stripe+1)
	}
	return intersect(in, sure), intersect(in, f.covered[p].gaps(len(p.Stripes)))
}

// answers adds what lookup indexes have found for each leaf. It makes the map if there is anything.
func (t *test) answers(all map[*filter.Leaf]*found) map[*filter.Leaf]*found {
	if t.found != nil {
		if all == nil {
			all = map[*filter.Leaf]*found{}
		}
		all[t.Leaf] = t.found
	}
	for _, child := range t.children {
		all = child.answers(all)
	}
	return all
}

// groups returns the only row groups of a stripe that can pass, if lookups show that.
func (t *test) groups(p *part, stripe int) (groups []int, known bool) {
	if t.Op == filter.Test {
		return t.found.groups(p, stripe)
	}
	for _, child := range t.children {
		more, ok := child.groups(p, stripe)
		switch {
		case !ok && t.Op == filter.Or:
			return nil, false
		case !ok:
		case known && t.Op == filter.And:
			groups = slices.DeleteFunc(groups, func(g int) bool { return !slices.Contains(more, g) })
		default:
			groups, known = append(groups, more...), true
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), known
}

func (f *found) groups(p *part, stripe int) (groups []int, known bool) {
	if f == nil {
		return nil, false
	}
	covered, hits := f.covered[p], f.hits[p]
	if i := sort.Search(len(covered), func(i int) bool { return covered[i].to > stripe }); i == len(covered) || covered[i].from > stripe {
		return nil, false
	}
	for i := sort.Search(len(hits), func(i int) bool { return hits[i].stripe >= stripe }); i < len(hits) && hits[i].stripe == stripe; i++ {
		groups = append(groups, hits[i].group)
	}
	return slices.Compact(groups), true
}
