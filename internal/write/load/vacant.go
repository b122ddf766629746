package load

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	optimizeNote  = "`orcsmith optimize` shrinks a lake of ORC in place"
	inPlaceAdvice = optimizeNote + ", and `orcsmith index` speeds up queries on it"
)

func errExists(store storage.Store) error {
	return fault.Conflict("%s already holds a table: add to it with --append, or replace it with --overwrite", store.Location())
}

// checkVacant refuses to start a table among another writer's files, as engines that list
// the folder would take the two for one.
func checkVacant(ctx context.Context, store storage.Store) error {
	var ours string
	err := store.List(ctx, "", "", func(object storage.Info) error {
		switch {
		case object.Size == 0 || hive.Hidden(object.Name) || isNote(object.Name):
		case snapshot.IsDataFile(object.Name):
			ours = object.Name
		default:
			return fault.Conflict("%s already holds files that are no orcsmith table, such as %s, and engines that list the folder would read both: write to another folder. %s",
				store.Location(), object.Name, inPlaceAdvice)
		}
		return nil
	})
	if err == nil && ours != "" {
		err = checkLeftByLoad(ctx, store, ours)
	}
	if err != nil {
		return err
	}
	return checkNotInTable(ctx, store)
}

// isNote reports whether a file's name shows that it holds no rows.
func isNote(name string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(path.Base(name)), ".")
	return slices.Contains([]string{"readme", "license", "notice", "notes"}, stem) ||
		slices.Contains([]string{".md", ".rst", ".html", ".pdf", ".sh", ".py", ".sql", ".yaml", ".yml", ".toml"}, strings.ToLower(path.Ext(name)))
}

// checkLeftByLoad refuses a data file of ours that no first load accounts for. It may be
// all that is left of a table, and vacuum would delete it as an orphan.
func checkLeftByLoad(ctx context.Context, store storage.Store, name string) error {
	// A load that was running during the listing may since have committed, or cleaned up.
	if _, err := snapshot.Latest(ctx, store); err == nil || errors.Is(err, snapshot.ErrUnfinished) {
		return nil
	} else if !errors.Is(err, snapshot.ErrNoTable) {
		return err
	}
	if _, err := store.Stat(ctx, name); errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// The first look may have missed both the snapshot and the mark of a load that was just committing.
	if _, err := snapshot.Latest(ctx, store); err == nil {
		return nil
	}
	return fault.Conflict("%s already holds ORC files without a snapshot, such as %s: write to another folder, or adopt them with `%s`. If a killed load left them, delete them. %s",
		store.Location(), name, fault.Command("orcsmith", "index", store.Location()), optimizeNote)
}

func checkNotInTable(ctx context.Context, store storage.Store) error {
	if above := source.TableAbove(ctx, store); above != nil {
		return fault.Conflict("%s lies inside the table %s, and engines that list that folder would read both: write to a folder outside it, or add to that table with --append. %s",
			store.Location(), above.Location, optimizeNote)
	}
	return ctx.Err()
}
