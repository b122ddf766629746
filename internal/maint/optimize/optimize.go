// Package optimize shrinks another engine's lake in place. It rewrites each folder's
// files, proves that the new ones hold the same rows, and swaps the two.
package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/maint/indexer"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// Options are those of table.OptimizeOptions, with a budget filled in and no nil function.
type Options struct {
	// Asked has what the user chose. The rest comes from the lake's plan, or is planned.
	Asked         layout.LakePlan
	Workload      *sortplan.Workload
	Where         syntax.Expr
	MaxBytes      int64
	ExpireExports bool
	DryRun        bool
	Budget        budget.Budget
	Spreader      *remote.Spreader
	OnKey         func(sortplan.Key)
	Progress      func(Progress)
	Warn          func(message string)
}

// Progress counts the partitions that a run rewrites, and the bytes of their originals.
type Progress struct {
	Partitions, TotalPartitions int
	Bytes, TotalBytes           int64
}

// Status is what became of a partition.
type Status string

// The statuses. table.OptimizedPartition explains them.
const (
	Optimized  Status = "optimized"
	Planned    Status = "planned"
	Done       Status = "done"
	NoGain     Status = "no gain"
	Deferred   Status = "deferred"
	Changed    Status = "changed"
	LeftAlone  Status = "left alone"
	Unreadable Status = "unreadable"
	Unwritable Status = "unwritable"
)

// Result is the fate of one folder. Its sizes are those of all of the folder's data files.
type Result struct {
	// Folder is empty or ends in a slash.
	Folder                  string
	Status                  Status
	Reason                  string
	FilesBefore, FilesAfter int
	BytesBefore, BytesAfter int64
	// Rows and Digest are those of the files that were rewritten.
	Rows     int64
	Digest   string
	Elapsed  time.Duration
	Snapshot int64
}

// Outcome is what a run did, or would do.
type Outcome struct {
	Plan    layout.LakePlan
	Results []*Result
	// Snapshot is the last that was committed, and Before the one before the first swap. Either may be 0.
	Snapshot, Before int64
	// Sampled counts the bytes of data files that a dry run read.
	Sampled int64
}

// run is one call of [Run].
type run struct {
	Options
	Outcome
	store storage.Store
	// base is the newest snapshot known, or nil before the lake is indexed.
	base     *snapshot.Snapshot
	lake     *lake
	progress tally
	writers  *pipeline.Writers
	// triedInVain has the fingerprints of the folders that earlier runs could not shrink.
	triedInVain map[string]bool
	// links and linkedTo are from [findLinks].
	links, linkedTo map[string]bool
}

// Run optimizes the chosen partitions. It commits in batches, so those before an error stay optimized.
func Run(ctx context.Context, store storage.Store, options Options) (*Outcome, error) {
	r := &run{Options: options, store: store, writers: newWriters(options.Budget)}
	todo, err := r.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if r.DryRun {
		return &r.Outcome, r.estimate(ctx, todo)
	}
	if len(todo) > 0 {
		if r.Plan, err = r.completePlan(ctx, todo); err != nil {
			return nil, err
		}
	}
	if err := r.index(ctx); err != nil {
		return nil, err
	}
	r.progress.start(todo, r.Progress)
	for _, batch := range r.batches(todo) {
		if err := commit.Restarting(ctx, func() error { return r.runBatch(ctx, batch) }); err != nil {
			return nil, r.interrupted(err)
		}
	}
	if slices.ContainsFunc(todo, func(p *partition) bool { return p.Status == Changed || p.undone }) {
		return &r.Outcome, r.interrupted(r.index(ctx))
	}
	return &r.Outcome, nil
}

// prepare lists the lake, and returns the partitions to rewrite.
func (r *run) prepare(ctx context.Context) (todo []*partition, err error) {
	if r.base, err = snapshot.Latest(ctx, r.store); err != nil && (!errors.Is(err, snapshot.ErrNoTable) || errors.Is(err, snapshot.ErrUnfinished)) {
		return nil, err
	}
	if err := checkOwner(ctx, r.store, r.base); err != nil {
		return nil, err
	}
	if err := r.settleEarlierSwaps(ctx); err != nil {
		return nil, err
	}
	if r.lake, err = listLake(ctx, r.store); err != nil {
		return nil, err
	}
	chosen, err := r.lake.choose(r.Where)
	if err != nil {
		return nil, err
	}
	r.links, r.linkedTo = findLinks(r.store, r.lake)
	if r.Plan = r.askedOverStored(); r.base != nil {
		r.triedInVain = setOf(r.base.Definition.NoGain)
	}
	for _, p := range chosen {
		if r.Results = append(r.Results, &p.Result); r.needsWork(p) {
			todo = append(todo, p)
		}
	}
	todo = r.withinCap(todo)
	r.warnOfReaders(todo)
	return todo, r.checkExports(ctx, todo)
}

func (r *run) settleEarlierSwaps(ctx context.Context) error {
	pending, err := commit.SwapsPending(ctx, r.store, r.base)
	switch {
	case !pending:
		return err
	case r.DryRun:
		r.Warn("a swap is under way or was killed, so some folders may hold their rows twice; the next run without --dry-run settles it")
		return nil
	default:
		r.Warn(fmt.Sprintf("settling the swap of snapshot %d, which an earlier run left unfinished", r.base.Number))
		return commit.FinishMoves(ctx, r.store, r.base)
	}
}

// withinCap takes at least one partition, so that repeated runs always get through the lake.
func (r *run) withinCap(todo []*partition) []*partition {
	var total int64
	for i, p := range todo {
		if total += p.inputBytes(); i > 0 && r.MaxBytes > 0 && total > r.MaxBytes {
			for _, later := range todo[i:] {
				later.pass(Deferred, "beyond --max-bytes")
			}
			return todo[:i]
		}
	}
	return todo
}

func (r *run) index(ctx context.Context) error {
	outcome, err := refreshIndex(ctx, r.store, r.indexing())
	if errors.Is(err, fault.ErrData) {
		return fmt.Errorf("%w\nThe whole lake must be indexed, whatever --where chooses: repair such a file, or move it out of the lake", err)
	} else if err != nil {
		return err
	}
	if r.base = outcome.Snapshot; outcome.Committed {
		r.Snapshot = r.base.Number
	}
	return nil
}

func (r *run) indexing() indexer.Options {
	return indexOptions(r.Budget, r.Spreader, r.Warn)
}

func indexOptions(b budget.Budget, spreader *remote.Spreader, warn func(string)) indexer.Options {
	return indexer.Options{Memory: b.Memory, Threads: b.Threads, SpillDir: b.SpillDir, Spreader: spreader, Progress: func(int64, int64) {}, Warn: warn}
}

// refreshIndex does what the index command does.
func refreshIndex(ctx context.Context, store storage.Store, options indexer.Options) (outcome *indexer.Outcome, _ error) {
	err := commit.Restarting(ctx, func() error {
		txn, err := commit.Begin(ctx, store, snapshot.Index, options.Warn)
		if err != nil {
			return err
		}
		outcome, err = indexer.Run(ctx, txn, options)
		return txn.End(ctx, err)
	})
	return outcome, err
}

// interrupted says what an error leaves behind.
func (r *run) interrupted(err error) error {
	if err == nil || r.Before == 0 {
		return err
	}
	return fmt.Errorf("%w\nWhat was swapped until then stays optimized, and a rollback to snapshot %d undoes it", err, r.Before)
}
