// Package vacuum expires snapshots and deletes the objects that no kept one needs.
package vacuum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/audit"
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
	// Oldest is the first snapshot that stays, or 0 if there is no table.
	Oldest int64
	// Waiting counts the objects of an unfinished first load that are too new to delete.
	Waiting int
	// KeptForRollback is the bytes that swaps have moved aside too recently to delete.
	KeptForRollback int64
	// ExpiredSnapshots and ExpiredExports count those that expire now.
	ExpiredSnapshots int64
	ExpiredExports   int
	// Unneeded objects served only expired snapshots or exports. Orphans and
	// Uploads are what killed runs left.
	Unneeded, Orphans, Uploads []storage.Info

	// snapshots are the stored ones before Oldest, in order.
	snapshots []storage.Info
	// trail has the audit entries of the expired snapshots, which are saved before those go.
	expired  audit.Span
	trail    map[int64]audit.Entry
	exports  []snapshot.Pin
	released []string
	// expendable are those of Unneeded that no export reads, so they may go before the commit.
	expendable []storage.Info
	// misplaced files must move to the folder of replaced files, and missing ones back
	// from it.
	misplaced, missing []string
	// unmoved are the places of the Unneeded files that the commit moves aside, in case it cannot.
	unmoved []string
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
	if errors.Is(err, snapshot.ErrUnfinished) {
		return planUnfinished(ctx, store, cutoffs)
	}
	if err != nil {
		return nil, err
	}
	found, err := snapshot.ListOurs(ctx, store)
	if err != nil {
		return nil, err
	}
	return planNewest(ctx, store, latest, found, cutoffs)
}

func planNewest(ctx context.Context, store storage.Store, known *snapshot.Snapshot, found snapshot.Listing, cutoffs Cutoffs) (*Plan, error) {
	newest, err := snapshot.Newer(ctx, store, known)
	if err != nil {
		return nil, err
	}
	return makePlan(ctx, store, newest, found, cutoffs, newHistory(cutoffs.Snapshots))
}

// Run vacuums a table, or what a killed first load left of one. warn may not be nil.
func Run(ctx context.Context, store storage.Store, cutoffs Cutoffs, warn func(string)) (*Plan, error) {
	base, err := snapshot.Latest(ctx, store)
	if errors.Is(err, snapshot.ErrUnfinished) {
		return clearUnfinished(ctx, store, cutoffs)
	}
	if err != nil {
		return nil, err
	}
	// Only what is listed before the commit may be deleted after it. A writer that
	// made such an object either commits first, or finds the cut-off.
	found, err := snapshot.ListOurs(ctx, store)
	if err != nil {
		return nil, err
	}
	r := &run{store: store, base: base, found: found, cutoffs: cutoffs, warn: warn}
	plan, err := r.commitAndDelete(ctx)
	if commit.IsNoRoom(err) && !errors.Is(err, errNotSaved) {
		return r.onFullDisk(ctx, err)
	}
	return plan, err
}

// run is one vacuum of a table.
type run struct {
	store   storage.Store
	base    *snapshot.Snapshot
	found   snapshot.Listing
	cutoffs Cutoffs
	warn    func(string)
}

func (r *run) commitAndDelete(ctx context.Context) (_ *Plan, err error) {
	txn, err := commit.Resume(r.store, r.base, snapshot.Vacuum, r.warn)
	if err != nil {
		return nil, err
	}
	defer func() { err = txn.End(ctx, err) }()
	if err := commit.FinishMoves(ctx, r.store, r.base); err != nil {
		return nil, err
	}
	var plan *Plan
	var newest *snapshot.Snapshot
	history := newHistory(r.cutoffs.Snapshots)
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) (err error) {
		newest = a.Base
		if plan, err = makePlan(ctx, r.store, a.Base, r.found, r.cutoffs, history); err != nil {
			return err
		}
		return plan.record(a)
	})
	if err == nil {
		newest, plan.Committed = committed, committed.Number
	} else if !errors.Is(err, commit.ErrNothing) {
		return nil, err
	}
	if err := plan.carryOut(ctx, r.store, newest); err != nil {
		return nil, fmt.Errorf("the table is whole, but the vacuum did not finish; run it again: %w", err)
	}
	if err := audit.Tidy(ctx, r.store); err != nil && !commit.IsNoRoom(err) {
		r.warn(fmt.Sprintf("the audit trail's archives are left for the next vacuum to merge: %v", err))
	}
	return plan, nil
}

// record puts the cut-off in the vacuum's snapshot. Finishing an earlier
// vacuum's deletions needs no commit.
func (p *Plan) record(a *commit.Attempt) error {
	if p.ExpiredSnapshots == 0 && p.ExpiredExports == 0 && len(p.Orphans) == 0 && len(p.Uploads) == 0 {
		return commit.ErrNothing
	}
	a.Next.Exports, a.Next.Released = p.exports, p.released
	commit.RecordCutoff(a.Next, p.Oldest, p.Orphans)
	a.Count("snapshots_expired", p.ExpiredSnapshots)
	a.Count("exports_expired", int64(p.ExpiredExports))
	for _, object := range p.Deleted() {
		a.Count("objects_deleted", 1)
		a.Count("bytes_deleted", object.Size)
	}
	return nil
}

func (p *Plan) carryOut(ctx context.Context, store storage.Store, newest *snapshot.Snapshot) error {
	unused := append(namesOf(slices.Concat(p.Unneeded, p.Orphans)), p.unmoved...)
	err := p.arrange(ctx, store, newest)
	if commit.IsNoRoom(err) {
		// The commit took the last of the room.
		if err = commit.ForEach(ctx, unused, store.Delete); err == nil {
			err = p.arrange(ctx, store, newest)
		}
	}
	if err != nil {
		return err
	}
	if err := commit.ForEach(ctx, unused, store.Delete); err != nil {
		return err
	}
	if err := commit.DiscardUploads(ctx, store, p.Uploads); err != nil {
		return err
	}
	// Snapshots go last, since they say what was once committed.
	return p.expire(ctx, store, newest)
}

// arrange writes the hint, and puts each data file in its place.
func (p *Plan) arrange(ctx context.Context, store storage.Store, newest *snapshot.Snapshot) error {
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
	return commit.Restore(ctx, store, p.missing)
}

func namesOf(objects []storage.Info) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	return names
}
