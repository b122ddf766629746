package edit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Compaction is what is done to one partition.
type Compaction struct {
	// Partition is the folder, which is empty for a table without partitions.
	Partition string
	// Before counts the files that are merged, and After those that they became.
	Before, After segment.Totals
	Snapshot      int64

	groups [][]*segment.File
}

// PlanCompact returns what is to be done to the partitions of base that may hold
// a row that passes.
func PlanCompact(ctx context.Context, store storage.Store, base *snapshot.Snapshot, where syntax.Expr, options Options) ([]Compaction, error) {
	e, err := newEditor(ctx, store, base.Definition, base.Index, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	return e.planCompact(ctx, where)
}

func (e *editor) planCompact(ctx context.Context, where syntax.Expr) ([]Compaction, error) {
	f, err := e.bind(where)
	if err != nil {
		return nil, err
	}
	candidates, err := e.candidates(ctx, f)
	if err != nil {
		return nil, err
	}
	var plan []Compaction
	for _, files := range e.partitions() {
		if !slices.ContainsFunc(files, func(f *segment.File) bool { return len(candidates[f.Path]) > 0 }) {
			continue
		}
		if c := (Compaction{groups: mergeGroups(files, e.def)}); len(c.groups) > 0 {
			c.Partition = strings.TrimSuffix(layout.Folder(e.def.Partitions, files[0].Partition), "/")
			c.Before = totalsOf(slices.Concat(c.groups...))
			plan = append(plan, c)
		}
	}
	return plan, nil
}

func totalsOf(files []*segment.File) segment.Totals {
	totals := segment.Totals{Files: len(files), Rows: rowsOf(files)}
	for _, file := range files {
		totals.Bytes += file.Size
	}
	return totals
}

// Compact carries out the plan for base, with a commit for each partition, and
// then tidies the index. It tells done of each partition, and returns the last
// snapshot that it committed, or 0.
func Compact(ctx context.Context, store storage.Store, base *snapshot.Snapshot, where syntax.Expr, options Options, done func(Compaction)) (last int64, err error) {
	e, err := newEditor(ctx, store, base.Definition, base.Index, options)
	if err != nil {
		return 0, err
	}
	defer e.close()
	plan, err := e.planCompact(ctx, where)
	if err != nil {
		return 0, err
	}
	c := compactor{editor: e, store: store, base: base}
	for _, partition := range plan {
		c.total += partition.Before.Rows
	}
	tidied := false
	for i, partition := range plan {
		isLast := i == len(plan)-1
		if err := c.compact(ctx, &partition, isLast); err != nil {
			return last, err
		}
		if partition.Snapshot > 0 {
			last, tidied = partition.Snapshot, isLast
			done(partition)
		}
	}
	if !tidied {
		var index Compaction
		err = c.compact(ctx, &index, true)
		last = max(last, index.Snapshot)
	}
	return last, err
}

type compactor struct {
	*editor
	store       storage.Store
	base        *snapshot.Snapshot
	done, total int64
}

func (c *compactor) compact(ctx context.Context, partition *Compaction, tidyIndex bool) error {
	txn, err := commit.Begin(ctx, c.store, snapshot.Compact, c.Warn)
	if err != nil {
		return err
	}
	err = txn.End(ctx, c.mergeAndCommit(ctx, txn, partition, tidyIndex))
	if errors.Is(err, commit.ErrNothing) {
		return nil
	}
	return err
}

func (c *compactor) mergeAndCommit(ctx context.Context, txn *commit.Txn, partition *Compaction, tidyIndex bool) error {
	var added []segment.Added
	var before, after []*segment.File
	for _, group := range partition.groups {
		state, merged, err := c.merge(ctx, txn.Store(), group)
		if err != nil {
			return err
		}
		// Very common keys and inexact bounds can make the best layout look poor. Without
		// this check, every compaction would write such files again, to no gain.
		if len(merged) < len(group) || overlaps(merged, c.def) < overlaps(group, c.def) {
			added, before, after = append(added, state), append(before, group...), append(after, merged...)
		} else if err := commit.ForEach(ctx, pathsOf(merged), txn.Store().Delete); err != nil {
			return err
		}
	}
	if len(before) == 0 && !tidyIndex {
		return commit.ErrNothing
	}
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) (err error) {
		changed := len(before) > 0
		if changed {
			err = replace(ctx, a, c.base, added, pathsOf(before))
		}
		if err == nil && tidyIndex {
			var tidied bool
			a.Next.Index, tidied, err = segment.Compact(ctx, txn.Store(), a.Next.Index, a.Next.Definition)
			changed = changed || tidied
		}
		if err == nil && !changed {
			return commit.ErrNothing
		}
		return err
	})
	if err == nil {
		partition.Before, partition.After, partition.Snapshot = totalsOf(before), totalsOf(after), committed.Number
	}
	return err
}

// merge writes a group of files anew, and returns the index and the list of the new ones.
func (c *compactor) merge(ctx context.Context, store storage.Store, group []*segment.File) (segment.State, []*segment.File, error) {
	inOrder, err := oldestFirst(ctx, store, group)
	if err != nil {
		return segment.State{}, nil, err
	}
	out, err := c.rewrite(ctx, store, inOrder, func(b *column.Batch, _ int64) []int32 {
		c.done += int64(b.Len)
		c.progress(c.done, c.total)
		return nil
	})
	if err != nil {
		return segment.State{}, nil, err
	}
	state, err := segment.Apply(ctx, store, segment.State{}, c.def, out.Added, nil)
	if err != nil {
		return state, nil, err
	}
	files, err := segment.Files(ctx, store, state, c.def)
	merged := make([]*segment.File, len(files))
	for i := range files {
		merged[i] = &files[i]
	}
	return state, merged, err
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
