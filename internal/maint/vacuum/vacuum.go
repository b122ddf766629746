// Package vacuum expires snapshots and deletes the objects that no kept one needs.
package vacuum

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Cutoffs say what is old enough to delete: anything from these times or earlier.
type Cutoffs struct {
	// Snapshots is for snapshots and exports, and Orphans for what was never committed.
	Snapshots, Orphans time.Time
}

// Plan is what one vacuum does.
type Plan struct {
	// Committed is the vacuum's own snapshot, or 0.
	Committed int64
	// Oldest is the first snapshot that stays.
	Oldest int64
	// ExpiredSnapshots and ExpiredExports count those that expire now.
	ExpiredSnapshots int64
	ExpiredExports   int
	// Unneeded objects served only expired snapshots or exports. Orphans and
	// Uploads are what killed runs left.
	Unneeded, Orphans, Uploads []storage.Info

	// snapshots are the stored ones before Oldest, in order.
	snapshots []storage.Info
	exports   []snapshot.Pin
	released  []string
	// misplaced files must move to the folder of replaced files, and missing ones back
	// from it.
	misplaced, missing []string
}

// Deleted returns every object that the vacuum deletes.
func (p *Plan) Deleted() []storage.Info {
	var all []storage.Info
	for _, objects := range [][]storage.Info{p.Unneeded, p.Orphans, p.Uploads, p.snapshots} {
		all = append(all, objects...)
	}
	return all
}

// DryRun returns the plan, and changes nothing.
func DryRun(ctx context.Context, store storage.Store, cutoffs Cutoffs) (*Plan, error) {
	latest, err := snapshot.Latest(ctx, store)
	if err != nil {
		return nil, err
	}
	found, err := list(ctx, store)
	if err != nil {
		return nil, err
	}
	if latest, err = snapshot.Newer(ctx, store, latest); err != nil {
		return nil, err
	}
	return makePlan(ctx, store, latest, found, cutoffs)
}

// Run vacuums the table that txn began on. store is the one given to commit.Begin.
func Run(ctx context.Context, store storage.Store, txn *commit.Txn, cutoffs Cutoffs) (*Plan, error) {
	// Only what is listed before the commit may be deleted after it. A writer that
	// made such an object either commits first, or finds the cut-off.
	found, err := list(ctx, store)
	if err != nil {
		return nil, err
	}
	var plan *Plan
	var newest *snapshot.Snapshot
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) (err error) {
		newest = a.Base
		if plan, err = makePlan(ctx, store, a.Base, found, cutoffs); err != nil {
			return err
		}
		return plan.record(a.Next)
	})
	if err == nil {
		newest, plan.Committed = committed, committed.Number
	} else if !errors.Is(err, commit.ErrNothing) {
		return nil, err
	}
	if err := plan.carryOut(ctx, store, newest); err != nil {
		return nil, fmt.Errorf("the table is whole, but the vacuum did not finish; run it again: %w", err)
	}
	return plan, nil
}

// record puts the cut-off in the vacuum's snapshot. Finishing an earlier
// vacuum's deletions needs no commit.
func (p *Plan) record(next *snapshot.Snapshot) error {
	if p.ExpiredSnapshots == 0 && p.ExpiredExports == 0 && len(p.Orphans) == 0 && len(p.Uploads) == 0 {
		return commit.ErrNothing
	}
	next.Exports, next.Released = p.exports, p.released
	next.Cutoff.Vacuum, next.Cutoff.Oldest = next.Number, p.Oldest
	for _, orphan := range p.Orphans {
		if orphan.Modified.After(next.Cutoff.Orphans) {
			next.Cutoff.Orphans = orphan.Modified.UTC()
		}
	}
	return nil
}

func (p *Plan) carryOut(ctx context.Context, store storage.Store, newest *snapshot.Snapshot) error {
	if len(p.Deleted()) > 0 {
		if err := store.Put(ctx, snapshot.HintObject, newest.Hint()); err != nil {
			return err
		}
	}
	if err := commit.FinishMoves(ctx, store, newest); err != nil {
		return err
	}
	if err := commit.MoveAside(ctx, store, p.misplaced); err != nil {
		return err
	}
	if err := commit.Restore(ctx, store, p.missing); err != nil {
		return err
	}
	if err := commit.ForEach(ctx, append(namesOf(p.Unneeded), namesOf(p.Orphans)...), store.Delete); err != nil {
		return err
	}
	if err := p.discardUploads(ctx, store); err != nil {
		return err
	}
	// Snapshots go last, since they say what was once committed, and strictly
	// oldest first, which readers and writers rely on.
	for _, object := range p.snapshots {
		if err := store.Delete(ctx, object.Name); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) discardUploads(ctx context.Context, store storage.Store) error {
	if len(p.Uploads) == 0 {
		return nil
	}
	seen := make(map[string]time.Time)
	for _, upload := range p.Uploads {
		seen[upload.Name] = upload.Modified
	}
	return store.Sweep(ctx, func(upload storage.Info) bool { return !upload.Modified.After(seen[upload.Name]) })
}

func namesOf(objects []storage.Info) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	return names
}
