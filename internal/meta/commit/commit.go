// Package commit is the one way that a table changes. A writer begins a
// transaction, writes uniquely named objects through its store, and commits by
// creating the next snapshot if that is absent. docs/format-table.md gives the
// protocol and why it is safe.
package commit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/wait"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// races is how many times a commit may lose to another writer.
	races = 200
	// finishTimeout bounds the steps that go on after the context has ended.
	finishTimeout = 2 * time.Minute
)

var (
	// ErrNothing is returned by a change, and then by Commit, if there is nothing to commit.
	ErrNothing = errors.New("nothing to commit")
	// ErrUnknown means that a commit may or may not have landed.
	ErrUnknown = fault.ErrOutcomeUnknown
	// ErrOvertaken marks a conflict that doing the work again may resolve.
	ErrOvertaken = fault.Conflict("another writer got there first")
)

// Overtaken formats an error that wraps [ErrOvertaken].
func Overtaken(format string, args ...any) error {
	return fmt.Errorf("%w: %s; nothing was changed: run the command again", ErrOvertaken, fmt.Sprintf(format, args...))
}

// Txn is one writer's way to one commit. Its Store is safe for concurrent use;
// its methods are not.
type Txn struct {
	// Base is the snapshot that the work starts from, or nil if there is no table.
	Base *snapshot.Snapshot

	operation string
	warn      func(string)
	store     storage.Store
	written   *tracker
	probed    bool
	// mark names the object that shows a table to be in the making, if there was none.
	mark string
	// unfinished is set if the store held part of a first load when the work began.
	unfinished bool
	// vacuumSeen is the latest vacuum that the written objects are known to survive.
	vacuumSeen int64
	// keep is set once the written objects may be part of the table.
	keep bool
	// undone and unsettled are the results of [Txn.Swapped].
	undone    map[string]error
	unsettled error
	linker    audit.Linker
}

// Begin finds the newest snapshot and finishes any move that a crash cut short.
// operation is one of package snapshot's. warn, which may be nil, is told of
// failures that do not change the outcome. The caller must call End.
func Begin(ctx context.Context, store storage.Store, operation string, warn func(string)) (*Txn, error) {
	base, err := snapshot.Latest(ctx, store)
	if err != nil && !errors.Is(err, snapshot.ErrNoTable) {
		return nil, err
	}
	unfinished := errors.Is(err, snapshot.ErrUnfinished)
	if unfinished && !loads(operation) {
		return nil, err
	}
	t, err := Resume(store, base, operation, warn)
	if err != nil {
		return nil, err
	}
	t.unfinished = unfinished
	if err := FinishMoves(ctx, store, base); err != nil {
		return nil, Explain(ctx, store, base, err)
	}
	return t, nil
}

// Resume continues, perhaps in another process, a transaction that began at base.
func Resume(store storage.Store, base *snapshot.Snapshot, operation string, warn func(string)) (*Txn, error) {
	if warn == nil {
		warn = func(string) {}
	}
	t := &Txn{Base: base, operation: operation, warn: warn, store: store, written: newTracker(snapshot.FindingReplaced(store))}
	if base != nil {
		t.vacuumSeen = base.Cutoff.Vacuum
	}
	return t, t.checkOwner(base)
}

func (t *Txn) checkOwner(base *snapshot.Snapshot) error {
	metadataOnly := slices.Contains([]string{snapshot.Index, snapshot.Export, snapshot.Vacuum, snapshot.Redact, snapshot.Accept}, t.operation)
	if base != nil && base.Definition.Fact != nil && !metadataOnly && t.operation != snapshot.Compact && t.operation != snapshot.Refresh {
		return fault.Usage("%s is a fact, whose rows follow its query: change its sources and run `%s`, or give it another query or layout with `orcsmith fact create --overwrite`",
			t.store.Location(), fault.Command("orcsmith", "fact", "refresh", t.store.Location()))
	}
	if base == nil || !base.Definition.Adopted || metadataOnly || t.operation == snapshot.Optimize ||
		t.operation == snapshot.Rollback && slices.Contains(base.Features, snapshot.FeatureSwaps) {
		return nil
	}
	return fault.Usage("%s is an adopted table: another engine owns its files and orcsmith never changes their rows; rewrite it to a new table first, or shrink it in place with `%s`",
		t.store.Location(), fault.Command("orcsmith", "optimize", t.store.Location()))
}

// Store returns the store to work through. It finds replaced files, and notes
// what is written, so that End can remove it and Commit can check on it.
func (t *Txn) Store() storage.Store { return t.written }

// Own notes objects that were written for this transaction by other means.
func (t *Txn) Own(names ...string) { t.written.note(names...) }

// Attempt is one try at a commit.
type Attempt struct {
	// Base is the newest snapshot, which may be later than the transaction's.
	Base *snapshot.Snapshot
	// Next starts with Base's content, for the change to alter. Its Definition
	// is shared: replace it, do not change it.
	Next  *snapshot.Snapshot
	began *snapshot.Snapshot
	store storage.Store
	entry audit.Draft
}

// Apply adds files to the index and drops others, which move aside after the
// commit. Set Next.Definition first. To change the index and move nothing, set
// Next.Index instead. It is a conflict if a file that loses rows has changed since
// the transaction began.
func (a *Attempt) Apply(ctx context.Context, added []segment.Added, dropped []string) (err error) {
	if err := a.checkUnchanged(ctx, added, dropped); err != nil {
		return err
	}
	a.Next.Index, err = segment.Apply(ctx, a.store, a.Next.Index, a.Next.Definition, added, dropped)
	if errors.Is(err, fault.ErrConflict) {
		return Overtaken("%v", err)
	}
	a.Next.Dropped = append(a.Next.Dropped, dropped...)
	return err
}

// Pin records an export of the given data files, which must all be in Base.
// metadata and objects are as in [snapshot.Pin].
func (a *Attempt) Pin(ctx context.Context, metadata string, objects, files []string) error {
	pin := snapshot.Pin{
		Snapshot: a.Base.Number, Time: a.Next.Time, Metadata: metadata, Objects: objects,
		Files: snapshot.PinFolder + snapshot.NewID() + ".json",
	}
	list, err := snapshot.EncodePins(files)
	if err != nil {
		return err
	}
	// Served exports come first, as the first release's vacuum spares only the last export.
	a.Next.Exports = append(a.Next.Exports, pin)
	served, manual := a.Next.SplitExports()
	a.Next.Exports = append(served, manual...)
	return a.store.Put(ctx, pin.Files, list)
}

// Commit publishes the snapshot that change makes. If another writer commits
// first, it deletes what change wrote and calls it again on the newer base;
// change returns a conflict if its work no longer holds there. Once the snapshot
// is certain, Commit succeeds, whatever else fails.
func (t *Txn) Commit(ctx context.Context, change func(*Attempt) error) (*snapshot.Snapshot, error) {
	if err := t.Probe(ctx); err != nil {
		return nil, err
	}
	base, err := t.newer(ctx, t.Base)
	for race := 0; err == nil && race < races; race++ {
		before := t.written.names()
		var next *snapshot.Snapshot
		if next, err = t.try(ctx, base, change); err == nil {
			t.finish(ctx, next)
			return next, nil
		}
		if !errors.Is(err, errLostRace) && !errors.Is(err, storage.ErrNotFound) || t.keep {
			break
		}
		t.remove(ctx, t.written.except(before))
		pause(ctx, race)
		// An object that is missing may have gone with the base, in a vacuum.
		tried, failure := base, err
		if base, err = t.newer(ctx, tried); err == nil && base == tried && !errors.Is(failure, errLostRace) {
			err = failure
		}
	}
	if err == nil {
		err = fault.Conflict("%s: other writers won %d commits in a row; nothing was changed", t.store.Location(), races)
	}
	return nil, err
}

func (t *Txn) newer(ctx context.Context, known *snapshot.Snapshot) (*snapshot.Snapshot, error) {
	newest, err := snapshot.Newer(ctx, t.store, known)
	if known == nil && errors.Is(err, snapshot.ErrNoTable) {
		return nil, nil
	}
	return newest, err
}

func (t *Txn) try(ctx context.Context, base *snapshot.Snapshot, change func(*Attempt) error) (*snapshot.Snapshot, error) {
	if base != t.Base {
		if err := t.rebase(ctx, base); err != nil {
			return nil, err
		}
	}
	attempt := &Attempt{Base: base, Next: base.Next(t.operation, time.Now()), began: t.Base, store: t.written}
	attempt.Next.ID = audit.NewID()
	if err := change(attempt); err != nil {
		return nil, err
	}
	next := attempt.Next
	next.Complete(base)
	if err := followColumns(base, next); err != nil {
		return nil, err
	}
	if err := t.seal(ctx, attempt); err != nil {
		return nil, err
	}
	if base == nil {
		return next, t.publishFirst(ctx, next)
	}
	if err := t.checkNotFreed(ctx, base, next); err != nil {
		return nil, err
	}
	return next, t.publish(ctx, base, next)
}

// rebase checks that the work may be committed on a later snapshot than it began at.
func (t *Txn) rebase(ctx context.Context, base *snapshot.Snapshot) error {
	if err := t.checkOwner(base); err != nil {
		return err
	}
	if t.Base != nil && t.Base.Number < base.Oldest() {
		return Overtaken("a vacuum expired snapshot %d, which this run began from", t.Base.Number)
	}
	if err := t.checkGuards(base); err != nil {
		return err
	}
	if err := t.checkMark(ctx); err != nil {
		return err
	}
	if base.Cutoff.Vacuum > t.vacuumSeen {
		if err := t.checkSurvivors(ctx, base.Cutoff); err != nil {
			return err
		}
		t.vacuumSeen = base.Cutoff.Vacuum
	}
	return FinishMoves(ctx, t.store, base)
}

// checkSurvivors makes sure that a vacuum has not taken this run's objects for orphans.
// It compares the store's own times, so no writer's clock matters.
func (t *Txn) checkSurvivors(ctx context.Context, cutoff snapshot.Cutoff) error {
	return ForEach(ctx, t.written.names(), func(ctx context.Context, name string) error {
		info, err := t.store.Stat(ctx, name)
		if errors.Is(err, storage.ErrNotFound) || err == nil && !info.Modified.After(cutoff.Orphans) {
			return Overtaken("a vacuum took this run's files for orphans (is its --orphan-age too short?)")
		}
		return err
	})
}

// checkNotFreed makes sure that what next adds to base is still there. A vacuum on a full
// disk deletes before it can commit its cut-off, and shows that by deleting the hint first.
func (t *Txn) checkNotFreed(ctx context.Context, base, next *snapshot.Snapshot) error {
	if _, err := t.store.Stat(ctx, snapshot.HintObject); !errors.Is(err, storage.ErrNotFound) {
		return err
	}
	names := slices.Concat(t.written.names(), next.Restored)
	if t.operation == snapshot.Rollback {
		names = append(names, except(next.Objects(), base.Objects())...)
	}
	return ForEach(ctx, names, func(ctx context.Context, name string) error {
		_, err := t.written.Stat(ctx, name)
		if errors.Is(err, storage.ErrNotFound) && !snapshot.IsMark(name, snapshot.ProbeMark) {
			return Overtaken("a vacuum has deleted %s, which this run needs", name)
		}
		return unlessMissing(err)
	})
}

func except(names, others []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) })
}

// finish does what follows a commit. If it fails, the next writer does it.
func (t *Txn) finish(ctx context.Context, committed *snapshot.Snapshot) {
	hintCtx, cancel := detach(ctx)
	defer cancel()
	if err := t.store.Put(hintCtx, snapshot.HintObject, committed.Hint()); err != nil {
		t.warn(fmt.Sprintf("snapshot %d is committed, but the hint lags: %v", committed.Number, err))
	}
	moves := &mover{store: t.store}
	if len(committed.Swaps) > 0 {
		t.finishSwaps(ctx, committed)
	} else if err := moves.finish(ctx, committed); err != nil {
		t.warn(fmt.Sprintf("snapshot %d is committed, but engines that list the folder miscount until the next command finishes moving files: %v", committed.Number, err))
	}
	moves.warnOfArchived(t.warn)
	if len(committed.Dropped) > 0 {
		t.warnOfExports(committed)
	}
	if entersMergeMode(t.Base, committed) {
		t.warn(fmt.Sprintf("in merge mode, engines that list the folder go on showing rows that are deleted or updated: read the table through `orcsmith serve`, or run `%s` before they read",
			fault.Command("orcsmith", "compact", t.store.Location())))
	}
	unused := t.written.except(Needs(committed))
	t.remove(ctx, slices.DeleteFunc(unused, func(name string) bool { return !strings.HasPrefix(name, snapshot.Root) }))
}

func entersMergeMode(base, next *snapshot.Snapshot) bool {
	return next.Definition.WriteMode == layout.Merge && (base == nil || base.Definition.WriteMode != layout.Merge)
}

func (t *Txn) warnOfExports(committed *snapshot.Snapshot) {
	served, manual := committed.SplitExports()
	if len(manual) > 0 {
		t.warn("replaced files that an Iceberg export names stay in the folder, where engines that list it count them: export again, and vacuum removes them once the earlier exports are older than its --older-than")
	}
	if len(served) == 0 {
		return
	}
	t.warn(fmt.Sprintf("replaced files that `serve --iceberg` has given to clients stay in the folder, where engines that list it count them: vacuum removes them once this commit is older than its --older-than, so for such engines run `%s`",
		fault.Command("orcsmith", "vacuum", t.store.Location(), "--older-than", "0s")))
	if def := committed.Definition; t.Base != nil && (!def.HoldsColumnsOf(t.Base.Definition) || !slices.Equal(def.Partitions, t.Base.Definition.Partitions)) {
		t.warn("a pyiceberg program that has loaded this table from `serve --iceberg` may read its changed columns and partitions as null: call the table's refresh()")
	}
}

// Needs names the objects that a snapshot refers to, apart from data files.
func Needs(s *snapshot.Snapshot) []string {
	names := s.Objects()
	for _, export := range s.Exports {
		names = append(names, export.Needs()...)
	}
	return names
}

// End ends the transaction with the outcome of its work, and returns that,
// reworded if a vacuum was the cause. Unless there was a commit, or may have
// been, it removes what was written, even if ctx has ended.
func (t *Txn) End(ctx context.Context, outcome error) error {
	defer running.Delete(t.mark)
	if t.keep {
		return outcome
	}
	// The mark outlasts the files, which would otherwise pass for plain ORC.
	if t.remove(ctx, t.written.except([]string{t.mark})) {
		t.remove(ctx, t.written.names())
	}
	return Explain(ctx, t.store, t.Base, outcome)
}

// Explain turns a failure into a conflict if a vacuum may have pulled objects
// from under a run that began at base.
func Explain(ctx context.Context, store storage.Store, base *snapshot.Snapshot, failure error) error {
	if failure == nil || ctx.Err() != nil || errors.Is(failure, ErrNothing) || errors.Is(failure, ErrUnknown) || errors.Is(failure, fault.ErrUsage) || errors.Is(failure, fault.ErrConflict) {
		return failure
	}
	if errors.Is(failure, fault.ErrData) && !errors.Is(failure, storage.ErrNotFound) {
		return failure
	}
	newest, err := snapshot.Newer(ctx, store, base)
	if err != nil || newest.Cutoff.Vacuum == 0 || base != nil && newest.Cutoff.Vacuum <= base.Number {
		return failure
	}
	return Overtaken("a vacuum ran meanwhile (%v)", failure)
}

// remove deletes objects, and reports whether all have gone.
func (t *Txn) remove(ctx context.Context, names []string) bool {
	ctx, cancel := detach(ctx)
	defer cancel()
	err := ForEach(ctx, names, t.written.Delete)
	if err != nil {
		t.warn(fmt.Sprintf("unused objects are left for vacuum: %v", err))
	}
	return err == nil
}

func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
}

// pause waits for a random time that grows with the round, so that racers spread out.
func pause(ctx context.Context, round int) {
	_ = wait.For(ctx, rand.N(2*time.Millisecond<<min(round, 8))) // The next request sees that ctx has ended.
}
