package edit

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/behind"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// passes bounds how often one compaction plans, while the columns keep changing.
const passes = 3

// Compaction is what one commit does to one partition.
type Compaction struct {
	// Partition is the folder, which is empty for a table without partitions.
	Partition string
	// Before counts the files that are merged, and After those that they became.
	Before, After segment.Totals
	// Behind counts the files of Before that are behind the table's schema.
	Behind int
	// Deleted counts the rows that the deletion vectors of Before kept out.
	Deleted  int64
	Snapshot int64
}

// merge is a set of a partition's files that are written anew together.
type merge struct {
	before, after []*segment.File
	// behind counts the files of before that are behind the table's schema.
	behind int
	// carried is by the path of a file of before.
	carried map[string]carried
}

func (m *merge) place() string { return m.before[0].Place }

func hasVector(f *segment.File) bool { return f.Deleted.Rows > 0 }

// gains reports whether the new files are better than the old. Very common keys and inexact
// bounds can make the best layout look poor, and each compaction would then replace it.
func (m *merge) gains(def *layout.Definition) bool {
	return m.behind > 0 || slices.ContainsFunc(m.before, hasVector) || len(m.after) < len(m.before) || overlaps(m.after, def) < overlaps(m.before, def)
}

// PlanCompact returns what is to be done to the partitions of base that may hold
// a row that passes.
func PlanCompact(ctx context.Context, store storage.Store, base *snapshot.Snapshot, where syntax.Expr, options Options) ([]Compaction, error) {
	e, err := newEditor(ctx, store, base.Definition, base.Index, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	plan, err := e.planCompact(ctx, where)
	return byPartition(plan, e.def, 0), err
}

func (e *editor) planCompact(ctx context.Context, where syntax.Expr) ([]*merge, error) {
	f, err := e.bind(where)
	if err != nil {
		return nil, err
	}
	candidates, err := e.candidates(ctx, f)
	if err != nil {
		return nil, err
	}
	checker := behind.NewChecker(e.def)
	isBehind := func(f *segment.File) bool { return len(checker.Gaps(f)) > 0 }
	var plan []*merge
	for _, files := range e.partitions() {
		if !slices.ContainsFunc(files, func(f *segment.File) bool { return len(candidates[f.Path]) > 0 }) {
			continue
		}
		groups := mergeGroups(files, e.def, func(f *segment.File) bool { return isBehind(f) || hasVector(f) })
		if e.Tiers != nil {
			groups = e.Tiers.groups(files, e.def, time.Now())
		}
		for _, group := range groups {
			current := slices.DeleteFunc(slices.Clone(group), isBehind)
			plan = append(plan, &merge{before: group, behind: len(group) - len(current)})
		}
	}
	return plan, nil
}

// byPartition sums merges, which are in the order of their partitions.
func byPartition(merges []*merge, def *layout.Definition, committed int64) []Compaction {
	var all []Compaction
	for len(merges) > 0 {
		first := merges[0].before[0]
		c := Compaction{Partition: strings.TrimSuffix(def.Folder(first.Partition), "/"), Snapshot: committed}
		var before, after []*segment.File
		for ; len(merges) > 0 && merges[0].place() == first.Place; merges = merges[1:] {
			before, after, c.Behind = append(before, merges[0].before...), append(after, merges[0].after...), c.Behind+merges[0].behind
		}
		for _, file := range before {
			c.Deleted += file.Deleted.Rows
		}
		c.Before, c.After = totalsOf(before), totalsOf(after)
		all = append(all, c)
	}
	return all
}

func totalsOf(files []*segment.File) segment.Totals {
	totals := segment.Totals{Files: len(files), Rows: rowsOf(files)}
	for _, file := range files {
		totals.Bytes += file.Size
	}
	return totals
}

// Compact carries out the plan for base, in batches of one commit each, and then
// tidies the index. It tells done of each partition in each commit, and returns the
// last snapshot that it committed, or 0.
func Compact(ctx context.Context, store storage.Store, base *snapshot.Snapshot, where syntax.Expr, options Options, done func(Compaction)) (last int64, err error) {
	options.Warn = onceEach(options.Warn)
	for range passes {
		c := compactor{rewriter: rewriter{redefinition: unchanged(base.Definition)}, store: store, base: base, newest: base, report: done}
		err = c.run(ctx, where, options)
		last = max(last, c.committed)
		// Files that took the table's schema have other sizes, and may now be worth merging.
		// And if a rival changed the columns, even the new files are behind.
		if err != nil || !c.caughtUp && c.newest.Definition.Schema().Equal(base.Definition.Schema()) {
			break
		}
		base = c.newest
	}
	return last, err
}

// onceEach drops repeated warnings, as each commit may give the same.
func onceEach(warn func(string)) func(string) {
	var given sync.Map
	return func(message string) {
		if _, repeated := given.LoadOrStore(message, true); !repeated && warn != nil {
			warn(message)
		}
	}
}

// compactor carries out one plan.
type compactor struct {
	rewriter
	store storage.Store
	// base is the snapshot that the plan is for, and newest the latest that has been seen.
	base, newest *snapshot.Snapshot
	report       func(Compaction)
	done, total  int64

	// committed is the latest of its commits.
	committed, commits int64
	// caughtUp is set once a file that was behind has been replaced.
	caughtUp bool
	// overtaken is set if a rival replaced a file of some merge first.
	overtaken bool
}

func (c *compactor) run(ctx context.Context, where syntax.Expr, options Options) (err error) {
	if c.editor, err = newEditor(ctx, c.store, c.base.Definition, c.base.Index, options); err != nil {
		return err
	}
	defer c.close()
	plan, err := c.planCompact(ctx, where)
	if err != nil {
		return err
	}
	for _, m := range plan {
		c.total += rowsOf(m.before)
	}
	tidied := false
	for len(plan) > 0 {
		n := batchLength(plan, c.view.Totals.Files, c.Spreader.Width())
		if tidied, err = c.runBatch(ctx, plan[:n], n == len(plan) && c.Tiers == nil); err != nil {
			return err
		}
		plan = plan[n:]
	}
	if c.overtaken {
		return commit.Overtaken("it replaced files that were being merged")
	}
	// Tidying costs as much as the whole index, which frequent compactions cannot afford.
	if tidied || c.Tiers != nil {
		return nil
	}
	if tidied, err = c.runBatch(ctx, nil, true); err == nil && !tidied && c.Erasing {
		return errIndexMoved
	} else if err == nil && !tidied {
		c.Warn("other writers kept changing the index, so it may still describe files that have left the table: run compact again when they pause")
	}
	return err
}

// write writes the new files of some merges, and returns their index.
func (c *compactor) write(ctx context.Context, txn *commit.Txn, merges []*merge) (fresh segment.State, _ error) {
	var joints [][]*merge
	var runs [][]*segment.File
	for len(merges) > 0 {
		n := jointLength(merges)
		var before []*segment.File
		for _, m := range merges[:n] {
			before = append(before, m.before...)
		}
		joints, runs, merges = append(joints, merges[:n]), append(runs, before), merges[n:]
	}
	all, err := c.writeRuns(ctx, txn, runs, func(rows int64) {
		c.done += rows
		c.progress(c.done, c.total)
	})
	if err != nil {
		return fresh, err
	}
	for i, written := range all {
		added, err := c.assign(ctx, txn.Store(), joints[i], written)
		if err != nil {
			return fresh, err
		}
		fresh.Segments, fresh.Lookups = append(fresh.Segments, added.Segments...), append(fresh.Lookups, added.Lookups...)
	}
	return fresh, nil
}

// assign gives merges that are in different partitions their new files, and returns the index of those.
func (c *compactor) assign(ctx context.Context, store storage.Store, merges []*merge, out rewritten) (segment.Added, error) {
	byPlace := make(map[string]*merge, len(merges))
	for _, m := range merges {
		byPlace[m.place()] = m
	}
	index, err := segment.Apply(ctx, store, segment.State{}, c.def, out.Added, nil)
	if err != nil {
		return index, err
	}
	files, err := segment.Files(ctx, store, index, c.def)
	for i := range files {
		m := byPlace[files[i].Place]
		if m == nil {
			return index, fault.Data("%s: some rows are in the wrong partition: run `orcsmith verify`", files[i].Path)
		}
		// A layout has a copy of the schema, which a wide table could not keep for a whole batch.
		files[i].Layout = nil
		m.after = append(m.after, &files[i])
	}
	return index, err
}

// oldestFirst puts files in the order of their writing. Rows that tie in the sort
// then stay in order of arrival, as in a single rewrite, which keeps times small.
func oldestFirst(ctx context.Context, store storage.Store, files []*segment.File) ([]*segment.File, error) {
	var mu sync.Mutex
	written := make(map[string]time.Time, len(files))
	err := commit.ForEach(ctx, pathsOf(files), func(ctx context.Context, path string) error {
		info, err := store.Stat(ctx, path)
		mu.Lock()
		defer mu.Unlock()
		written[path] = info.Modified
		return err
	})
	return slices.SortedStableFunc(slices.Values(files), func(a, b *segment.File) int {
		return written[a.Path].Compare(written[b.Path])
	}), err
}
