package commit

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// This file commits swaps in an adopted table. swapper.go carries them out.

// Swap records that files change places in an adopted table once the commit is made. The
// entering ones must be staged. An export that names a leaving file expires.
func (a *Attempt) Swap(ctx context.Context, swaps []snapshot.Swap) error {
	leaving := map[string]bool{}
	for _, swap := range swaps {
		aside, err := ListFolder(ctx, a.store, snapshot.Replaced(swap.Folder))
		if err != nil {
			return err
		}
		for i, f := range swap.Out {
			leaving[swap.Folder+f.Name] = true
			if _, taken := aside[path.Base(swap.Kept(f))]; taken {
				swap.Out[i].Salt = a.Next.ID
			}
		}
	}
	a.Next.Exports = nil
	for _, export := range a.Base.Exports {
		pinned, err := snapshot.Pinned(ctx, a.store, []snapshot.Pin{export})
		if err != nil {
			return err
		}
		broken := false
		for name := range pinned {
			broken = broken || leaving[name]
		}
		if !broken {
			a.Next.Exports = append(a.Next.Exports, export)
		}
	}
	a.Next.Swaps = swaps
	a.Next.Require(snapshot.FeatureSwaps)
	return a.store.Put(ctx, a.Next.SwapMarkObject(), nil)
}

// Swapped says how the committed swaps ended. undone has, by folder, why a swap was taken back: a conflict
// if another program was the cause. After an error, the next writer settles the rest.
func (t *Txn) Swapped() (undone map[string]error, err error) { return t.undone, t.unsettled }

// finishSwaps goes on after an interrupt, since engines that list a half-swapped folder count rows twice.
func (t *Txn) finishSwaps(ctx context.Context, committed *snapshot.Snapshot) {
	t.written.forget(committed.SwapMarkObject())
	for _, swap := range committed.Swaps {
		for _, f := range swap.In {
			t.written.forget(swap.Staged(f))
		}
	}
	t.undone, t.unsettled = settle(context.WithoutCancel(ctx), t.store, committed)
}

// SwapsPending reports whether the folders of s may be half swapped.
func SwapsPending(ctx context.Context, store storage.Store, s *snapshot.Snapshot) (bool, error) {
	if s == nil || len(s.Swaps) == 0 {
		return false, nil
	}
	_, err := store.Stat(ctx, s.SwapMarkObject())
	return err == nil, unlessMissing(err)
}

// settle finishes or undoes each swap, one folder after another.
func settle(ctx context.Context, store storage.Store, s *snapshot.Snapshot) (undone map[string]error, _ error) {
	undone = map[string]error{}
	for i := range s.Swaps {
		swap := &s.Swaps[i]
		why, err := swapper{store, swap, s.SwapMarkObject()}.run(ctx)
		if err != nil {
			return undone, fmt.Errorf("engines that list %s may count its rows twice until the next `orcsmith optimize` or `orcsmith index` finishes moving files: %w",
				storage.Locate(store, strings.TrimSuffix(swap.Folder, "/")), err)
		}
		if why != nil {
			undone[swap.Folder] = why
		}
	}
	var err error
	for range swapTries {
		if err = store.Delete(ctx, s.SwapMarkObject()); err == nil {
			break
		}
	}
	return undone, err
}

// ListFolder describes, by name, the files that lie directly in a folder, which is empty or ends in a slash.
func ListFolder(ctx context.Context, store storage.Store, folder string) (map[string]storage.Info, error) {
	files := map[string]storage.Info{}
	errDeeper := errors.New("the listing has entered a subfolder")
	// Starting again after each subfolder spares the listing of a whole lake.
	for after := ""; ; {
		err := store.List(ctx, folder, after, func(object storage.Info) error {
			name := object.Name[len(folder):]
			if sub, _, deeper := strings.Cut(name, "/"); !deeper {
				files[name] = object
			} else if end := folder + sub + "/\U0010FFFF"; end > after {
				after = end
				return errDeeper
			}
			return nil
		})
		if !errors.Is(err, errDeeper) {
			return files, err
		}
	}
}
