package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Writer is a table that wrote files which are listed from a folder above or inside its own.
type Writer struct {
	Table string
	// Within is the name of the listed folder in the table's. It is empty for a table below that folder.
	Within string
	// Zone is the table's time zone. It is empty for UTC.
	Zone string
	// Dropped, if set, is a listed file that the table's snapshot lacks.
	Dropped string
	// Marked, if set, is a listed file with deleted rows.
	Marked string
}

// Harm says why the listing gives other rows than the table. It is empty if it gives the same.
func (w *Writer) Harm() string {
	switch {
	case w.Dropped != "":
		return fmt.Sprintf("%s is no part of the table %s, which has replaced it or never committed it", w.Dropped, w.Table)
	case w.Zone != "":
		return fmt.Sprintf("the times of the table %s are in %s, but from another folder they are taken for UTC", w.Table, w.Zone)
	}
	return ""
}

// FindWriter returns a table above or below the store whose files a listing of it shows, or nil.
// Of several, it returns the one for which that listing is furthest from the truth.
func FindWriter(ctx context.Context, store storage.Store) (*Writer, error) {
	var ours, tables []string
	err := store.List(ctx, "", "", func(object storage.Info) error {
		if folder, _, isMetadata := strings.Cut(object.Name, "/"+snapshot.Root); isMetadata {
			tables = slices.Compact(append(tables, folder+"/"))
		} else if isOurs(object.Name) && !hive.Hidden(object.Name) {
			ours = append(ours, object.Name)
		}
		return nil
	})
	if err != nil || len(ours) == 0 {
		return nil, err
	}
	var found *Writer
	keep := func(w *Writer) {
		if w != nil && (found == nil || found.Dropped == "" && (w.Harm() != "" || w.Marked != "")) {
			found = w
		}
	}
	for _, under := range tables {
		var names []string
		for _, name := range ours {
			if rest, ok := strings.CutPrefix(name, under); ok {
				names = append(names, rest)
			}
		}
		keep(asWriter(ctx, Subfolder(store, strings.TrimSuffix(under, "/")), "", names))
	}
	for above, within := range Enclosing(ctx, store) {
		if within != "" {
			keep(asWriter(ctx, above, within, ours))
		}
	}
	return found, ctx.Err()
}

// asWriter compares names in one of a table's folders with its snapshot. A table that is
// damaged, or that one has no right to read, cannot tell, and is no reason to refuse the folder.
func asWriter(ctx context.Context, table storage.Store, within string, names []string) *Writer {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !snapshot.IsDataFile(within + name) })
	if len(names) == 0 {
		return nil
	}
	if has, _ := snapshot.HasMetadata(ctx, table); !has {
		return nil
	}
	var files []segment.File
	writer := &Writer{Table: table.Location(), Within: within}
	latest, err := snapshot.Latest(ctx, table)
	if err == nil && latest.Definition.Adopted {
		return nil
	} else if err == nil {
		if latest.Definition.Timezone != "UTC" {
			writer.Zone = latest.Definition.Timezone
		}
		files, err = segment.Files(ctx, table, latest.Index, latest.Definition)
	}
	if err != nil && !errors.Is(err, snapshot.ErrUnfinished) {
		return nil
	}
	live := make(map[string]bool, len(files))
	for _, file := range files {
		if live[file.Path] = true; file.Deleted.Rows > 0 && strings.HasPrefix(file.Path, within) {
			writer.Marked = storage.Locate(table, file.Path)
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !live[within+name] }); i >= 0 {
		writer.Dropped = storage.Locate(table, within+names[i])
	}
	return writer
}
