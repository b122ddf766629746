package source

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// This file keeps deleted rows from coming back where a table's files are named or listed, and not the table.

// EachVector visits those of some listed files that have deleted rows, with the store of their table. A
// table without a readable snapshot has none, as its files must stay readable.
func EachVector(ctx context.Context, store storage.Store, names []string, visit func(name string, table storage.Store, v segment.Vector) error) error {
	byFolder := make(map[string][]string)
	for _, name := range names {
		if folder, _ := path.Split(name); isOurs(name) {
			byFolder[abovePartitions(folder)] = append(byFolder[abovePartitions(folder)], name)
		}
	}
	for under, names := range byFolder {
		table, within, latest, err := tableOfFolder(ctx, store, under)
		if err != nil {
			return err
		}
		if latest == nil {
			continue
		}
		vectors, err := segment.Vectors(ctx, table, latest.Index)
		for i := 0; i < len(names) && err == nil; i++ {
			if v, has := vectors[within+names[i][len(under):]]; has {
				err = visit(names[i], table, v)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isUnreadable(err error) bool {
	return errors.Is(err, snapshot.ErrNoTable) || errors.Is(err, fault.ErrData) || errors.Is(err, snapshot.ErrNewerFormat)
}

// tableOfFolder finds the table that is one of a store's folders, or that has the store's own as a partition.
func tableOfFolder(ctx context.Context, store storage.Store, under string) (table storage.Store, within string, _ *snapshot.Snapshot, _ error) {
	places := Enclosing(ctx, store)
	if under != "" {
		places = func(yield func(storage.Store, string) bool) { yield(subfolder{store, under}, "") }
	}
	for table, within = range places {
		if abovePartitions(within) != "" {
			continue
		}
		// One may lack the right to look above the folder.
		if has, _ := snapshot.HasMetadata(ctx, table); !has {
			continue
		}
		switch latest, err := snapshot.Latest(ctx, table); {
		case err == nil && !latest.Definition.Adopted:
			return table, within, latest, nil
		case err != nil && !isUnreadable(err):
			return nil, "", nil, err
		}
	}
	return nil, "", nil, ctx.Err()
}

// inMergeTable returns a file that was named on its own as a piece of its table, if that is in
// merge mode and has it. A shell's expansion of TABLE/*/*.orc gives such names.
func (d *Finder) inMergeTable(ctx context.Context, p Piece) (Piece, error) {
	if !isOurs(filepath.ToSlash(p.Location)) {
		return p, nil
	}
	store, _, err := storage.OpenObject(ctx, p.Location, d.Input.Storage)
	if err != nil {
		return p, err
	}
	// One may have the right to read the file alone.
	table, _, err := d.owner(ctx, store, false)
	if err != nil {
		return p, ctx.Err()
	}
	if table == nil || table.Snapshot.Definition.WriteMode != layout.Merge {
		return p, nil
	}
	if err := table.listFiles(ctx); err != nil {
		return p, err
	}
	name := filepath.Base(p.Location)
	if at := slices.IndexFunc(table.files, func(f segment.File) bool { return path.Base(f.Path) == name }); at >= 0 {
		return table.pieceOf(table.files[at], nil), nil
	}
	return p, nil
}
