package erase

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Leftovers lists the table, and returns the objects that may be from before its erasure: those that no
// snapshot since needs. It does not ask vacuum, whose work it checks. began is a snapshot from before the call.
func Leftovers(ctx context.Context, store storage.Store, began *snapshot.Snapshot) (names []string, _ error) {
	found, err := snapshot.ListOurs(ctx, store)
	if err != nil {
		return nil, err
	}
	newest, err := snapshot.Latest(ctx, store)
	if err != nil {
		return nil, err
	}
	files, err := commit.Files(ctx, store, newest)
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	need := func(names []string) {
		for _, name := range names {
			needed[path.Base(name)] = true
		}
	}
	need(commit.Paths(files))
	first := max(newest.Oldest(), newest.Erasure)
	err = snapshot.Each(ctx, store, newest, first, func(number int64, s *snapshot.Snapshot, err error) error {
		if err != nil {
			return err
		}
		if need(append(commit.Needs(s), snapshot.Object(number))); number > first {
			need(s.Dropped)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// What is newer than that snapshot is a running writer's, which knows of the erasure.
	since, err := store.Stat(ctx, snapshot.Object(first))
	if err != nil {
		return nil, err
	}
	for _, object := range slices.Concat(found.Objects, found.Uploads) {
		if !needed[path.Base(object.Name)] && !object.Modified.After(since.Modified) && !strings.HasPrefix(object.Name, snapshot.AuditFolder) {
			names = append(names, object.Name)
		}
	}
	if len(names) > 0 && newest.Cutoff.Vacuum > began.Number {
		return nil, commit.Overtaken("a vacuum ran during the check")
	}
	return names, nil
}
