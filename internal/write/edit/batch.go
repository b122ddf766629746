package edit

import (
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// A commit reads the whole list of files, so a batch takes a share of them: with a fixed
// number, the cost would grow with the square. The other limits bound what a kill loses.
const (
	batchShare    = 8
	minBatchFiles = 256
	maxBatchFiles = 16384
	maxBatchBytes = 1 << 30
)

// Small merges are written together, as each writing also stores two index objects.
const (
	maxJointMerges = 256
	maxJointBytes  = 4 << 20
)

const (
	// indexRounds is how often a batch may work out the next index, only to find that
	// a rival has changed the same objects.
	indexRounds = 20
	// tidyRounds is the same for a commit that only tidies.
	tidyRounds = 5
)

var errIndexMoved = commit.Overtaken("it kept changing the index")

// batchLength returns how many of the plan's merges go in the next commit. Each slot gets one machine's work.
func batchLength(plan []*merge, tableFiles, slots int) int {
	files, bytes := min(max(tableFiles/batchShare, minBatchFiles*slots), maxBatchFiles*slots), maxBatchBytes*int64(slots)
	for i, m := range plan {
		totals := totalsOf(m.before)
		if files, bytes = files-totals.Files, bytes-totals.Bytes; files <= 0 || bytes <= 0 {
			return i + 1
		}
	}
	return len(plan)
}

// jointLength returns how many of the plan's merges are written together. Two of one
// partition never are, as a file may lie between their ranges of keys.
func jointLength(plan []*merge) int {
	n, bytes := 1, totalsOf(plan[0].before).Bytes
	for ; n < min(len(plan), maxJointMerges) && plan[n].place() != plan[n-1].place(); n++ {
		if bytes += totalsOf(plan[n].before).Bytes; bytes > maxJointBytes {
			break
		}
	}
	return n
}

// batch is the merges of one commit.
type batch struct {
	*compactor
	txn    *commit.Txn
	merges []*merge
	// fresh is the index of their new files.
	fresh segment.State
	// tidy asks for the index to be tidied too. It is cleared if rivals prevent that.
	tidy bool
}

// runBatch writes and commits some merges, and reports whether it also tidied the index.
func (c *compactor) runBatch(ctx context.Context, plan []*merge, tidy bool) (bool, error) {
	txn, err := commit.Begin(ctx, c.store, snapshot.Compact, c.Warn)
	if err != nil {
		return false, err
	}
	b := batch{compactor: c, txn: txn, merges: plan, tidy: tidy}
	if err = txn.End(ctx, b.run(ctx)); errors.Is(err, commit.ErrNothing) {
		err = nil
	}
	return b.tidy, err
}

func (b *batch) run(ctx context.Context) (err error) {
	if b.fresh, err = b.write(ctx, b.txn, b.merges); err != nil {
		return err
	}
	if err := b.giveUp(ctx, func(m *merge) bool { return !m.gains(b.def) }); err != nil {
		return err
	}
	b.newest = b.txn.Base
	err = errIndexMoved
	for round := 0; round < indexRounds && errors.Is(err, errIndexMoved); round++ {
		// Tidying touches the objects that appends merge, so it must not hold up new files.
		b.tidy = b.tidy && (round == 0 || len(b.merges) == 0 && round < tidyRounds)
		err = b.commit(ctx, round > 0)
	}
	return err
}

// commit works out the next index before it races for the snapshot. That takes longer
// than an append, so a steady stream of those would otherwise always win.
func (b *batch) commit(ctx context.Context, contested bool) (err error) {
	store := b.txn.Store()
	if len(b.merges) == 0 && !b.tidy {
		return commit.ErrNothing
	}
	if b.newest, err = snapshot.Newer(ctx, b.store, b.newest); err != nil {
		return err
	}
	if b.newest.Number > b.base.Number+b.commits {
		if err := b.dropOvertaken(ctx, store); err != nil {
			return err
		}
	}
	index, dropped, err := b.nextIndex(ctx, store, contested)
	if err != nil {
		return err
	}
	committed, err := b.txn.Commit(ctx, func(a *commit.Attempt) error {
		if len(dropped) > 0 {
			if err := a.Define(b.base, b.base.Definition); err != nil {
				return err
			}
		}
		var fits bool
		if a.Next.Index, fits = segment.Rebase(b.newest.Index, index, a.Base.Index); !fits {
			return errIndexMoved
		}
		a.Next.Dropped = dropped
		return b.moveVectors(ctx, store, a, dropped)
	})
	if err != nil {
		return err
	}
	b.newest, b.committed, b.commits = committed, committed.Number, b.commits+1
	for _, partition := range byPartition(b.merges, b.def, committed.Number) {
		b.caughtUp = b.caughtUp || partition.Behind > 0
		b.report(partition)
	}
	return nil
}

// dropOvertaken gives up only the merges of which a rival has replaced a file. In merge
// mode most can take in the rival's change instead.
func (b *batch) dropOvertaken(ctx context.Context, store storage.Store) error {
	files, err := commit.Files(ctx, store, b.newest)
	if err != nil {
		return err
	}
	live := make(map[string]segment.Vector, len(files))
	for i := range files {
		live[files[i].Path] = files[i].Deleted
	}
	lost := make(map[*merge]bool)
	for _, m := range b.merges {
		holds := !slices.ContainsFunc(m.before, func(f *segment.File) bool {
			deleted, isLive := live[f.Path]
			return !isLive || deleted.Rows > 0
		})
		if b.def.WriteMode == layout.Merge {
			if holds, err = b.carry(ctx, store, m, live); err != nil {
				return err
			}
		}
		lost[m], b.overtaken = !holds, b.overtaken || !holds
	}
	return b.giveUp(ctx, func(m *merge) bool { return lost[m] })
}

// giveUp takes the chosen merges out of the batch, and deletes their new files.
func (b *batch) giveUp(ctx context.Context, chosen func(*merge) bool) (err error) {
	var kept []*merge
	var unwanted []string
	for _, m := range b.merges {
		if chosen(m) {
			unwanted = append(unwanted, pathsOf(m.after)...)
		} else {
			kept = append(kept, m)
		}
	}
	if b.merges = kept; len(unwanted) == 0 {
		return nil
	}
	store := b.txn.Store()
	if b.fresh, err = segment.Replace(ctx, store, b.fresh, b.def, nil, unwanted); err != nil {
		return err
	}
	return commit.ForEach(ctx, unwanted, store.Delete)
}

// nextIndex returns the newest index, without its vectors, with the merges made, and the files that they drop.
func (b *batch) nextIndex(ctx context.Context, store storage.Store, contested bool) (index segment.State, dropped []string, err error) {
	for _, m := range b.merges {
		dropped = append(dropped, pathsOf(m.replaced())...)
	}
	apply := segment.Apply
	if contested {
		apply = segment.Replace
	}
	index, changed := b.newest.Index.WithoutVectors(), len(dropped) > 0
	if changed {
		index, err = apply(ctx, store, index, b.newest.Definition, []segment.Added{b.fresh.WithoutVectors()}, dropped)
	}
	if err == nil && b.tidy {
		var tidied bool
		index, tidied, err = segment.Compact(ctx, store, index, b.newest.Definition)
		changed = changed || tidied
	}
	if err == nil && !changed {
		err = commit.ErrNothing
	}
	return index, dropped, err
}
