package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/storage"
)

// The endings of scratch objects that say something of a folder without snapshots.
const (
	// LoadMark exists from before a first load's first file until after its commit.
	LoadMark = ".load"
	// SweptMark is a LoadMark whose files a vacuum is deleting.
	SweptMark = ".swept"
	// AdoptMark is left by an index run that makes a table of the files that are there.
	AdoptMark = ".adopt"
	// ProbeMark is any writer's test of the store, and says nothing.
	ProbeMark = ".probe"
)

// ErrUnfinished is the [ErrNoTable] of a folder that holds part of a first load.
var ErrUnfinished = fmt.Errorf("%w", ErrNoTable)

var errSeenEnough = errors.New("the listing need not go on")

// IsMark reports whether name is a scratch object with the given ending.
func IsMark(name, mark string) bool {
	return path.Dir(name)+"/" == ScratchFolder && path.Ext(name) == mark
}

// HasMetadata reports, with one request, whether the store may hold a table.
func HasMetadata(ctx context.Context, store storage.Store) (bool, error) {
	err := store.List(ctx, Root, "", func(storage.Info) error { return errSeenEnough })
	return errors.Is(err, errSeenEnough), unlessSeenEnough(err)
}

// CheckFinished returns [ErrUnfinished] if the store holds what a first load has
// written so far, and no snapshot. Our data files alone do not show that: they may
// have been copied there, or have lost their metadata on purpose.
func CheckFinished(ctx context.Context, store storage.Store) error {
	unfinished, err := isUnfinished(ctx, store)
	if err != nil || !unfinished {
		return err
	}
	return fmt.Errorf("%w at %s: its first load was killed, or is still running. If it was killed, run it again, or remove its files with `%s`",
		ErrUnfinished, store.Location(), fault.Command("orcsmith", "vacuum", store.Location(), "--orphan-age", "0s"))
}

func isUnfinished(ctx context.Context, store storage.Store) (bool, error) {
	var loading, adopting, scratch, indexed bool
	err := store.List(ctx, Root, "", func(object storage.Info) error {
		switch name := object.Name; {
		case followsCommit(name):
			return errSeenEnough
		case IsMark(name, LoadMark), IsMark(name, SweptMark):
			loading = true
		case IsMark(name, AdoptMark):
			adopting = true
		case strings.HasPrefix(name, segment.Folder):
			indexed = true
		case strings.HasPrefix(name, ScratchFolder) && !IsMark(name, ProbeMark):
			scratch = true
		}
		return nil
	})
	if err != nil || loading || adopting {
		return loading && err == nil, unlessSeenEnough(err)
	}
	// The first release left no mark, so its loads are known by what else they left. An index
	// proves nothing: a table that has lost its snapshots has one too, and its files must stay.
	ours := false
	err = store.List(ctx, "", "", func(object storage.Info) error {
		if hive.Hidden(object.Name) {
			return nil
		}
		ours = IsDataFile(object.Name)
		return errSeenEnough
	})
	if err != nil && !ours {
		return false, unlessSeenEnough(err)
	}
	if scratch && !indexed && ours {
		return true, nil
	}
	return allWritersStopped(ctx, store)
}

// followsCommit reports whether only a table that has had a snapshot holds such an object.
func followsCommit(name string) bool {
	for _, prefix := range []string{HintObject, Folder, ReplacedFolder, ExportFolder, PinFolder, AuditFolder} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// allWritersStopped reports whether each data file's writer left an upload unfinished. If
// only some did, a killed append has left its upload among the files of a whole table.
func allWritersStopped(ctx context.Context, store storage.Store) (bool, error) {
	stopped := make(map[string]bool)
	// A reader may lack the right to list uploads, and must still be able to read plain files.
	_ = store.Sweep(ctx, func(upload storage.Info) bool {
		if IsDataFile(upload.Name) {
			stopped[WriterOf(upload.Name)] = true
		}
		return false
	})
	if len(stopped) == 0 {
		return false, ctx.Err()
	}
	err := store.List(ctx, "", "", func(object storage.Info) error {
		if !hive.Hidden(object.Name) && !stopped[WriterOf(object.Name)] {
			return errSeenEnough
		}
		return nil
	})
	return err == nil, unlessSeenEnough(err)
}

func unlessSeenEnough(err error) error {
	if errors.Is(err, errSeenEnough) {
		return nil
	}
	return err
}
