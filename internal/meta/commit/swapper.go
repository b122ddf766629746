package commit

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// swapTries is how often a failed step is tried, on top of the store's own retries.
	swapTries    = 3
	maxSwapSteps = 16
	// parallelMoves is high, as a folder shows rows twice for as long as its moves take.
	parallelMoves = 64
)

// swapper carries out one swap. New files enter before old ones leave, so the folder never lacks
// a row. Each step follows from what is in the store, so any writer can take over at any point.
type swapper struct {
	store storage.Store
	*snapshot.Swap
	// mark names the object that exists until some writer has settled the swap.
	mark string
}

// swapState says where a swap's files are.
type swapState struct {
	// Of the entering files, waiting ones are still staged, and entered ones are in the folder.
	waiting, entered []snapshot.SwapFile
	// Of the leaving files, staying ones are still in the folder, and kept ones have left.
	staying, kept []snapshot.SwapFile
	// touched is a file that somebody else has replaced or deleted, if there is one.
	touched string
	// spoiled files were replaced in the moment before they were moved, and must go back.
	spoiled []snapshot.SwapFile
	folder  map[string]storage.Info
}

// run returns why the swap was undone, or nil if it was made.
func (s swapper) run(ctx context.Context) (undone, _ error) {
	var failures []error
	for range maxSwapSteps {
		state, err := s.survey(ctx)
		if err == nil && len(state.kept) == len(s.Out) && len(state.waiting) == 0 {
			return nil, nil
		}
		if err == nil {
			_, err = s.store.Stat(ctx, s.mark)
		}
		switch {
		case errors.Is(err, storage.ErrNotFound) && len(state.entered) == len(s.In):
			// Another writer has settled the swap. A vacuum or a rollback may have followed, so nothing is ours to move.
			return nil, nil
		case errors.Is(err, storage.ErrNotFound):
			return fault.Conflict("another orcsmith command has undone the swap"), nil
		case err != nil:
		case state.touched != "":
			if err = s.undo(ctx, state); err == nil {
				return fault.Conflict("another program replaced or deleted %s during the swap", state.touched), nil
			}
		case len(failures) >= swapTries:
			return fmt.Errorf("its files cannot be moved: %w", failures[0]), s.undo(ctx, state)
		case len(state.waiting) > 0:
			err = eachFile(state.waiting, func(f snapshot.SwapFile) error { return s.move(ctx, s.Staged(f), s.Folder+f.Name) })
		default:
			err = eachFile(state.staying, func(f snapshot.SwapFile) error { return s.move(ctx, s.Folder+f.Name, s.Kept(f)) })
		}
		if err == nil {
			continue
		}
		if failures = append(failures, err); len(failures) > swapTries+1 {
			return nil, err
		}
	}
	return nil, errors.New("the files do not stay where they are moved")
}

// move leaves a missing file to the next survey, as another writer may have moved it.
func (s swapper) move(ctx context.Context, from, to string) error {
	return unlessMissing(s.store.Move(ctx, from, to))
}

// survey looks at the places in the order in which files pass through them, so
// that it finds those which another writer is moving.
func (s swapper) survey(ctx context.Context) (state swapState, err error) {
	var mu sync.Mutex
	staged := map[string]bool{}
	err = eachFile(s.In, func(f snapshot.SwapFile) error {
		_, err := s.store.Stat(ctx, s.Staged(f))
		mu.Lock()
		defer mu.Unlock()
		staged[f.Name] = err == nil
		return unlessMissing(err)
	})
	if err != nil {
		return state, err
	}
	if state.folder, err = ListFolder(ctx, s.store, s.Folder); err != nil {
		return state, err
	}
	for _, f := range s.In {
		now, there := state.folder[f.Name]
		if there && now.Size != f.Size || !there && !staged[f.Name] {
			state.touched = f.Name
			continue
		}
		if there {
			state.entered = append(state.entered, f)
		}
		if staged[f.Name] {
			state.waiting = append(state.waiting, f)
		}
	}
	return state, s.surveyLeaving(ctx, &state)
}

func (s swapper) surveyLeaving(ctx context.Context, state *swapState) (err error) {
	var aside map[string]storage.Info
	for _, f := range s.Out {
		if now, there := state.folder[f.Name]; there && (segment.Source{Size: f.Size, Version: f.Version}).Is(now) {
			state.staying = append(state.staying, f)
			continue
		}
		if aside == nil {
			if aside, err = ListFolder(ctx, s.store, snapshot.Replaced(s.Folder)); err != nil {
				return err
			}
		}
		switch kept, isKept := aside[path.Base(s.Kept(f))]; {
		case !isKept:
			state.touched = f.Name
		case kept.Size != f.Size:
			f.Size = kept.Size
			state.touched, state.spoiled = f.Name, append(state.spoiled, f)
		default:
			if state.kept = append(state.kept, f); state.folder[f.Name].Size == f.Size {
				state.touched = f.Name // An undo has copied it back, and must go on.
			}
		}
	}
	return nil
}

// undo leaves the folder as the other program meant it.
func (s swapper) undo(ctx context.Context, state swapState) error {
	// If none of the files is left, the partition was overwritten or dropped, and its old rows must stay out.
	// Hadoop's checksum files may outlast that.
	back, holdsRows := state.spoiled, func(f snapshot.SwapFile) bool { return !hive.Hidden(f.Name) }
	if slices.ContainsFunc(slices.Concat(state.waiting, state.entered, state.staying), holdsRows) {
		back = slices.Concat(back, state.kept)
	}
	if err := eachFile(back, func(f snapshot.SwapFile) error { return s.bringBack(ctx, f, state.folder) }); err != nil {
		return err
	}
	return eachFile(state.entered, func(f snapshot.SwapFile) error { return s.move(ctx, s.Folder+f.Name, s.Staged(f)) })
}

// bringBack copies for the reason that [mover.restore] does.
func (s swapper) bringBack(ctx context.Context, f snapshot.SwapFile, folder map[string]storage.Info) error {
	name := f.Name
	if now, taken := folder[name]; taken && now.Size == f.Size {
		return nil
	} else if taken {
		// Hive gives a new file the first name that is free.
		name += "_restored"
	}
	return Copy(ctx, s.store, s.Kept(f), s.Folder+name)
}

// eachFile tries every file, and returns the first error.
func eachFile(files []snapshot.SwapFile, do func(snapshot.SwapFile) error) error {
	var group errgroup.Group
	group.SetLimit(parallelMoves)
	for _, f := range files {
		group.Go(func() error { return do(f) })
	}
	return group.Wait()
}
