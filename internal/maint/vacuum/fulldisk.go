package vacuum

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// firstRoom is the bytes freed before the commit is first tried again. Each later try frees twice as many.
const firstRoom = 64 << 10

// onFullDisk deletes some of what the vacuum would, to make room for its commit. It
// deletes no more than it must, as no cut-off warns other writers yet.
func (r *run) onFullDisk(ctx context.Context, full error) (*Plan, error) {
	freed, gone := &Plan{Oldest: r.base.Oldest()}, make(map[string]bool)
	if plan, err := planNewest(ctx, r.store, r.base, r.found, r.cutoffs); err != nil {
		return nil, err
	} else if len(plan.Deleted()) == 0 {
		return r.giveUp(freed, plan, full)
	}
	for room := int64(firstRoom); ; room *= 2 {
		// Writers that miss the hint check that their objects are still there. Any commit
		// puts it back, and may have taken some of them, so both steps are repeated.
		if err := r.store.Delete(ctx, snapshot.HintObject); err != nil {
			return nil, err
		}
		plan, err := planNewest(ctx, r.store, r.base, r.found, r.cutoffs)
		if err != nil {
			return nil, err
		}
		step := plan.first(room, gone)
		if len(step.Deleted()) == 0 && room > firstRoom {
			return r.giveUp(freed, plan, full)
		}
		if err := commit.DiscardUploads(ctx, r.store, step.Uploads); err != nil {
			return nil, err
		}
		if err := commit.ForEach(ctx, namesOf(slices.Concat(step.Unneeded, step.Orphans)), r.store.Delete); err != nil {
			return nil, err
		}
		freed.Uploads, freed.Unneeded, freed.Orphans = append(freed.Uploads, step.Uploads...), append(freed.Unneeded, step.Unneeded...), append(freed.Orphans, step.Orphans...)
		if plan, full = r.commitAndDelete(ctx); !commit.IsNoRoom(full) || errors.Is(full, errNotSaved) {
			return plan, full
		}
	}
}

// first returns about so many bytes of the plan's deletions, and adds them to gone. Those
// that can do least harm come first: an upload's writer fails by itself, only a rollback
// could want an unneeded object, and an orphan's writer may be running.
func (p *Plan) first(bytes int64, gone map[string]bool) *Plan {
	take := func(objects []storage.Info) (taken []storage.Info) {
		for _, object := range objects {
			if bytes > 0 && !gone[object.Name] {
				taken, gone[object.Name], bytes = append(taken, object), true, bytes-object.Size
			}
		}
		return taken
	}
	return &Plan{Uploads: take(p.Uploads), Unneeded: take(p.expendable), Orphans: take(p.Orphans)}
}

// giveUp ends a vacuum that has nothing more to delete, and still no room.
func (r *run) giveUp(freed, wanted *Plan, full error) (*Plan, error) {
	switch {
	case len(freed.Deleted()) > 0:
		r.warn(fmt.Sprintf("space was freed, but the snapshots that needed it are not marked as expired; run the vacuum again when there is room: %v", full))
	case len(wanted.Deleted()) > 0:
		return nil, fmt.Errorf("there is no room for the vacuum's own snapshot: free a few KiB, or shorten --older-than or --orphan-age: %w", full)
	default:
		r.warn("the disk is full, and nothing is old enough to delete: shorten --older-than or --orphan-age")
	}
	return freed, nil
}
