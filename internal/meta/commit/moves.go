package commit

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// FinishMoves makes the folder show the files of s, for engines that list it. Files that
// s dropped move aside, unless an export names them, and those that it restored come
// back. It may be repeated. Every writer calls it for the snapshot that it builds on, so
// only the newest can have unfinished moves. s may be nil.
func FinishMoves(ctx context.Context, store storage.Store, s *snapshot.Snapshot) error {
	if s == nil || s.Definition.Adopted {
		return nil
	}
	if err := Restore(ctx, store, s.Restored); err != nil {
		return err
	}
	leaving := slices.Concat(s.Dropped, s.Released)
	if len(leaving) == 0 {
		return nil
	}
	pinned, err := snapshot.Pinned(ctx, store, s.Exports)
	if err != nil {
		return err
	}
	leaving = slices.DeleteFunc(leaving, func(path string) bool { return pinned[path] })
	if len(leaving) == 0 {
		return nil
	}
	// The last file moves after all others, so one request shows that the work is done.
	last := len(leaving) - 1
	if _, err := store.Stat(ctx, leaving[last]); err != nil {
		return unlessMissing(err)
	}
	for _, paths := range [][]string{leaving[:last], leaving[last:]} {
		if err := MoveAside(ctx, store, paths); err != nil {
			return err
		}
	}
	return undoLateMoves(ctx, store, s, leaving)
}

// MoveAside moves data files to where replaced ones are kept, unless they have gone already.
func MoveAside(ctx context.Context, store storage.Store, paths []string) error {
	return ForEach(ctx, paths, func(ctx context.Context, path string) error {
		return unlessMissing(store.Move(ctx, path, snapshot.Replaced(path)))
	})
}

// undoLateMoves brings back files that a rollback restored while they were being moved.
func undoLateMoves(ctx context.Context, store storage.Store, s *snapshot.Snapshot, moved []string) error {
	newest, err := snapshot.Newer(ctx, store, s)
	if err != nil || newest == s {
		return err
	}
	files, err := Files(ctx, store, newest)
	if err != nil {
		return err
	}
	live := make(map[string]bool, len(files))
	for _, file := range files {
		live[file.Path] = true
	}
	return Restore(ctx, store, slices.DeleteFunc(moved, func(path string) bool { return !live[path] }))
}

// Restore copies replaced files back to their places, where they are missing.
// It must not move them: on S3 a move is a copy and a delete, and two opposite
// moves of one file could delete both copies.
func Restore(ctx context.Context, store storage.Store, paths []string) error {
	return ForEach(ctx, paths, func(ctx context.Context, path string) error {
		if _, err := store.Stat(ctx, path); !errors.Is(err, storage.ErrNotFound) {
			return err
		}
		body, _, err := store.Get(ctx, snapshot.Replaced(path), storage.Range{})
		if err != nil {
			// A file that is lost is for verify to report. It must not block the repair.
			return unlessMissing(err)
		}
		defer body.Close()
		upload, err := store.Create(ctx, path)
		if err != nil {
			return err
		}
		defer upload.Abort()
		if _, err := io.Copy(upload, body); err != nil {
			return err
		}
		_, err = upload.Commit()
		return err
	})
}

func unlessMissing(err error) error {
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return err
}
