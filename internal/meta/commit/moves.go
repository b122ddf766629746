package commit

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// FinishMoves makes the folder show the files of s, for engines that list it. Files that
// s dropped move aside, unless an export names them, and those that it restored come
// back. It may be repeated. Every writer calls it for the snapshot that it builds on, so
// only the newest can have unfinished moves. s may be nil. In an adopted table it settles the swaps.
//
// An archived file stays where it is. Readers look in both places, and vacuum deletes from both.
func FinishMoves(ctx context.Context, store storage.Store, s *snapshot.Snapshot) error {
	return (&mover{store: store}).finish(ctx, s)
}

// MoveAside moves data files to where replaced ones are kept, unless they have gone
// already or are archived.
func MoveAside(ctx context.Context, store storage.Store, paths []string) error {
	return (&mover{store: store}).moveAside(ctx, paths)
}

// Restore copies replaced files back to their places, where they are missing and not archived.
func Restore(ctx context.Context, store storage.Store, paths []string) error {
	return (&mover{store: store}).restore(ctx, paths)
}

// mover puts data files in their places, and notes whether it had to leave archived ones.
type mover struct {
	store               storage.Store
	leftIn, leftOutside atomic.Bool
}

func (m *mover) finish(ctx context.Context, s *snapshot.Snapshot) error {
	if s == nil || s.Definition.Adopted {
		pending, err := SwapsPending(ctx, m.store, s)
		if pending {
			_, err = settle(context.WithoutCancel(ctx), m.store, s)
		}
		return err
	}
	if err := m.restore(ctx, s.Restored); err != nil {
		return err
	}
	leaving := slices.Concat(s.Dropped, s.Released)
	if len(leaving) == 0 {
		return nil
	}
	pinned, err := snapshot.Pinned(ctx, m.store, s.Exports)
	if err != nil {
		return err
	}
	leaving = slices.DeleteFunc(leaving, func(path string) bool { return pinned[path] })
	if len(leaving) == 0 {
		return nil
	}
	// The last file moves after all others, so one request shows that the work is done.
	last := len(leaving) - 1
	if _, err := m.store.Stat(ctx, leaving[last]); err != nil {
		return unlessMissing(err)
	}
	for _, paths := range [][]string{leaving[:last], leaving[last:]} {
		if err := m.moveAside(ctx, paths); err != nil {
			return err
		}
	}
	return m.undoLateMoves(ctx, s, leaving)
}

func (m *mover) moveAside(ctx context.Context, paths []string) error {
	return ForEach(ctx, paths, func(ctx context.Context, path string) error {
		return unlessMissing(unlessArchived(m.store.Move(ctx, path, snapshot.Replaced(path)), &m.leftIn))
	})
}

// undoLateMoves brings back files that a rollback restored while they were being moved.
func (m *mover) undoLateMoves(ctx context.Context, s *snapshot.Snapshot, moved []string) error {
	newest, err := snapshot.Newer(ctx, m.store, s)
	if err != nil || newest == s {
		return err
	}
	files, err := Files(ctx, m.store, newest)
	if err != nil {
		return err
	}
	live := make(map[string]bool, len(files))
	for _, file := range files {
		live[file.Path] = true
	}
	return m.restore(ctx, slices.DeleteFunc(moved, func(path string) bool { return !live[path] }))
}

// restore must not move the files: on S3 a move is a copy and a delete, and two opposite
// moves of one file could delete both copies.
func (m *mover) restore(ctx context.Context, paths []string) error {
	return ForEach(ctx, paths, func(ctx context.Context, path string) error {
		if _, err := m.store.Stat(ctx, path); !errors.Is(err, storage.ErrNotFound) {
			return err
		}
		body, _, err := m.store.Get(ctx, snapshot.Replaced(path), storage.Range{})
		if err != nil {
			// A file that is lost is for verify to report. It must not block the repair.
			return unlessMissing(unlessArchived(err, &m.leftOutside))
		}
		defer body.Close()
		return save(ctx, m.store, path, body)
	})
}

// Copy copies an object, by way of this process.
func Copy(ctx context.Context, store storage.Store, from, to string) error {
	body, _, err := store.Get(ctx, from, storage.Range{})
	if err != nil {
		return err
	}
	defer body.Close()
	return save(ctx, store, to, body)
}

func save(ctx context.Context, store storage.Store, name string, body io.Reader) error {
	upload, err := store.Create(ctx, name)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if _, err := io.Copy(upload, body); err != nil {
		return err
	}
	_, err = upload.Commit()
	return err
}

func unlessMissing(err error) error {
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return err
}

func unlessArchived(err error, met *atomic.Bool) error {
	if errors.Is(err, storage.ErrArchived) {
		met.Store(true)
		return nil
	}
	return err
}

// warnOfArchived says how the folder differs from the table, for engines that list it.
func (m *mover) warnOfArchived(warn func(string)) {
	if m.leftIn.Load() {
		warn("files that have left the table are archived and cannot be moved aside, so engines that list the folder still find them: `orcsmith vacuum` deletes them once they are past its --older-than")
	}
	if m.leftOutside.Load() {
		warn("files that are back in the table are archived in " + snapshot.ReplacedFolder + ", so queries of them fail and engines that list the folder miss them: restore them (`aws s3api restore-object`), then run `orcsmith vacuum`")
	}
}
