package segment

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/valuecode"
	"github.com/orcsmith/orcsmith/storage"
)

// mergePolicy says which objects of one kind are merged.
type mergePolicy struct {
	// tolerated is how many small objects a commit leaves alone.
	tolerated int
	// limit is the greatest size of a merged object, in the kind's own unit.
	limit int64
}

var (
	segmentPolicy = mergePolicy{tolerated: 4, limit: 64 << 20} // bytes
	lookupPolicy  = mergePolicy{tolerated: 4, limit: 1 << 30}  // entries
)

// maxFanIn bounds the objects of one merge, and so its memory.
const maxFanIn = 32

// groups returns the sets of positions to merge. Objects from position fresh on are
// new, and are always merged. An older object is merged only with smaller ones that
// add up to at least half its size, so each byte is rewritten a logarithmic number of
// times.
func (p mergePolicy) groups(sizes []int64, fresh int) [][]int {
	var small []int
	for i, size := range sizes {
		if size <= p.limit/2 {
			small = append(small, i)
		}
	}
	slices.SortStableFunc(small, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	old := len(small) - len(slices.DeleteFunc(slices.Clone(small), func(i int) bool { return i < fresh }))
	prefix, below := 0, int64(0)
	for n, i := range small {
		if old >= p.tolerated && n > 0 && sizes[i] <= 2*below {
			prefix = n + 1
		}
		below += sizes[i]
	}
	var groups [][]int
	total := int64(0)
	for n, i := range small {
		if n >= prefix && i < fresh {
			continue
		}
		if total += sizes[i]; len(groups) == 0 || total > p.limit || len(groups[len(groups)-1]) == maxFanIn {
			groups, total = append(groups, nil), sizes[i]
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], i)
	}
	return slices.DeleteFunc(groups, func(group []int) bool { return len(group) < 2 })
}

// Apply returns the state after a commit that drops the files at the given
// paths and then adds others. It merges the new objects, and old ones that have
// piled up. def is the definition after the commit.
//
// A dropped file loses its vector. A path that is not live is a conflict. Apply deletes nothing that it is
// given, merged or not.
func Apply(ctx context.Context, store storage.Store, state State, def *layout.Definition, added []Added, dropped []string) (State, error) {
	fresh, err := gather(ctx, store, def, added, maxFanIn)
	if err != nil {
		return State{}, err
	}
	e := newEditor(store, state, def)
	if err := e.drop(ctx, dropped); err != nil {
		return State{}, err
	}
	if err := e.addMerging(ctx, fresh); err != nil {
		return State{}, err
	}
	return e.finish(ctx, concat(added), dropped)
}

// Replace is [Apply] that merges no old object. It therefore seldom changes one that
// an append would, and [Rebase] can carry its result past appends.
func Replace(ctx context.Context, store storage.Store, state State, def *layout.Definition, added []Added, dropped []string) (State, error) {
	fresh, err := gather(ctx, store, def, added, 1)
	if err != nil {
		return State{}, err
	}
	e := newEditor(store, state, def)
	if err := e.drop(ctx, dropped); err != nil {
		return State{}, err
	}
	e.Segments, e.Lookups = append(e.Segments, fresh.Segments...), append(e.Lookups, fresh.Lookups...)
	return e.finish(ctx, concat(added), dropped)
}

// finish tidies the segments, and brings the vectors in line with an edit.
func (e *editor) finish(ctx context.Context, added Added, dropped []string) (_ State, err error) {
	if err := e.purge(ctx, Ref.listsTooMany); err != nil {
		return State{}, err
	}
	e.Vectors, err = EditVectors(ctx, e.store, slices.Concat(e.Vectors, added.Vectors), added.Marks, dropped)
	return e.State, err
}

func concat(added []Added) (all Added) {
	for _, a := range added {
		all.Segments, all.Lookups = append(all.Segments, a.Segments...), append(all.Lookups, a.Lookups...)
		all.Vectors, all.Marks = append(all.Vectors, a.Vectors...), append(all.Marks, a.Marks...)
	}
	return all
}

// gather merges new objects, in rounds, down to so many segments if their sizes allow.
func gather(ctx context.Context, store storage.Store, def *layout.Definition, added []Added, segments int) (State, error) {
	all := concat(added)
	for len(all.Segments) > segments {
		e := newEditor(store, State{}, def)
		if err := e.addMerging(ctx, all); err != nil || len(e.Segments) == len(all.Segments) {
			return e.State, err
		}
		all = e.State
	}
	return all, nil
}

func (e *editor) addMerging(ctx context.Context, fresh State) error {
	freshSegments, freshRuns := len(e.Segments), map[string]bool{}
	e.Segments, e.Lookups = append(e.Segments, fresh.Segments...), append(e.Lookups, fresh.Lookups...)
	for _, run := range fresh.Lookups {
		freshRuns[run.ID] = true
	}
	e.dropUselessRuns()
	if err := e.mergeSegments(ctx, segmentPolicy.groups(e.segmentSizes(), freshSegments)); err != nil {
		return err
	}
	for _, name := range e.def.Lookups {
		if err := e.mergeRuns(ctx, name, func(run LookupRef) bool { return freshRuns[run.ID] }); err != nil {
			return err
		}
	}
	return nil
}

// listsTooMany reports whether the segment is better written again, since every later
// snapshot would repeat its dropped files. Each of them pays for copying a few live ones.
func (r Ref) listsTooMany() bool {
	const tolerated, liveForEach = 64, 16
	return len(r.Dropped) > max(tolerated, r.Live.Files/liveForEach)
}

// purge rewrites the chosen segments without their dropped files.
func (e *editor) purge(ctx context.Context, chosen func(Ref) bool) error {
	var stale [][]int
	for i, ref := range e.Segments {
		if chosen(ref) {
			stale = append(stale, []int{i})
		}
	}
	return e.mergeSegments(ctx, stale)
}

func (r Ref) hasDropped() bool { return len(r.Dropped) > 0 }

// Compact merges each lookup index, and rewrites every object that still
// describes a dropped file, so that none of its values is left in the index.
// It reports whether there was anything to do.
func Compact(ctx context.Context, store storage.Store, state State, def *layout.Definition) (State, bool, error) {
	e := newEditor(store, state, def)
	e.strict = true
	e.dropUselessRuns()
	if slices.ContainsFunc(e.Segments, Ref.hasDropped) {
		if err := e.mergeSegments(ctx, segmentPolicy.groups(e.segmentSizes(), 0)); err != nil {
			return State{}, false, err
		}
	}
	if err := e.purge(ctx, Ref.hasDropped); err != nil {
		return State{}, false, err
	}
	if err := e.compactRuns(ctx); err != nil {
		return State{}, false, err
	}
	return e.State, !slices.Equal(e.Objects(), state.Objects()), nil
}

// editor changes a copy of a state.
type editor struct {
	State
	store storage.Store
	def   *layout.Definition
	// strict makes damage an error. Otherwise it only stops a merge, since a
	// damaged index is no reason to refuse new rows.
	strict bool
	// gone has the ids of files that runs still cover, but that have left the table.
	gone map[uint64]bool
}

func newEditor(store storage.Store, state State, def *layout.Definition) *editor {
	state.Segments, state.Lookups = slices.Clone(state.Segments), slices.Clone(state.Lookups)
	return &editor{State: state, store: store, def: def, gone: map[uint64]bool{}}
}

func (e *editor) segmentSizes() []int64 {
	sizes := make([]int64, len(e.Segments))
	for i, ref := range e.Segments {
		sizes[i] = ref.Size
	}
	return sizes
}

func (e *editor) drop(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	segments, err := OpenAll(ctx, e.store, e.State, e.def)
	if err != nil {
		return err
	}
	wanted, live := make(map[string]bool, len(paths)), map[uint64]bool{}
	for _, path := range paths {
		wanted[path] = true
	}
	for i, s := range segments {
		before, ref := e.Segments[i], &e.Segments[i]
		ref.Dropped, ref.Live, ref.Digest = nil, Totals{}, 0
		for position := range s.Files {
			switch f := &s.Files[position]; {
			case !before.IsLive(position):
				ref.Dropped = append(ref.Dropped, position)
			case wanted[f.Path]:
				ref.Dropped = append(ref.Dropped, position)
				delete(wanted, f.Path)
			default:
				ref.Live.add(f.totals())
				ref.Digest += Digest(f.Path)
				live[f.ID] = true
			}
		}
	}
	if len(wanted) > 0 {
		return fault.Conflict("%s is no longer in the table: another writer replaced it", slices.Min(slices.Collect(maps.Keys(wanted))))
	}
	e.Segments = slices.DeleteFunc(e.Segments, func(r Ref) bool { return r.Live.Files == 0 })
	return e.dropDeadRuns(ctx, live)
}

// Serves reports whether the run indexes one of the definition's lookup columns
// in its present type.
func (r LookupRef) Serves(def *layout.Definition) bool {
	c, ok := def.Column(r.Column)
	return ok && slices.Contains(def.Lookups, r.Column) && valuecode.Coding(c.Type) == r.Coding
}

func (e *editor) dropUselessRuns() {
	e.Lookups = slices.DeleteFunc(e.Lookups, func(r LookupRef) bool { return !r.Serves(e.def) })
}

// tolerate returns nil for damage that need not stop the commit.
func (e *editor) tolerate(err error) error {
	if IsDamage(err) && !e.strict {
		return nil
	}
	return err
}
