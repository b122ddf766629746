package load

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/storage"
)

// unprovedError says why one way of finding a delivery's rows does not work.
type unprovedError struct{ error }

func unproved(format string, args ...any) error { return unprovedError{fmt.Errorf(format, args...)} }

// finder reads the content that the ledger's entries describe, wherever it still is.
type finder struct {
	load *Load
	// copies are files that the user has kept, by hash.
	copies map[string]source.Piece
	// definitions are those of the snapshots that have been read.
	definitions map[int64]*layout.Definition
}

func (l *Load) newFinder(copies map[string]source.Piece) *finder {
	return &finder{l, copies, make(map[int64]*layout.Definition)}
}

func (f *finder) locate(ctx context.Context, entry ledger.Entry) (source.Piece, error) {
	if piece, kept := f.copies[entry.Hash]; kept {
		return piece, nil
	}
	input := f.load.Settings.Input
	store, name, err := storage.OpenObject(ctx, entry.File, input.Storage)
	var info storage.Info
	if err == nil {
		info, err = store.Stat(ctx, name)
	}
	if errors.Is(err, storage.ErrNotFound) {
		return source.Piece{}, unproved("%s is gone", entry.File)
	}
	piece := source.Piece{Location: entry.File, Size: info.Size, Version: info.Version}
	if err != nil || info.Size == entry.Size && info.Version == entry.Version {
		return piece, err
	}
	hash, err := source.Hash(ctx, piece, input)
	if err == nil && hash != entry.Hash {
		err = unproved("%s has changed too", entry.File)
	}
	return piece, err
}

// read emits the rows of an entry's content, as a table that now has that definition holds them.
func (f *finder) read(ctx context.Context, entry ledger.Entry, def *layout.Definition, emit source.Emit) error {
	piece, err := f.locate(ctx, entry)
	if err != nil {
		return err
	}
	options, err := f.load.Reading()
	if err != nil {
		return err
	}
	then, err := f.definitionAt(ctx, entry.Snapshot)
	if err != nil {
		return err
	}
	// The table may be a copy in another zone, or its history may have expired.
	if then = new(*then); entry.Zone != "" {
		then.Timezone = entry.Zone
	}
	if isAltered(then, def) {
		if options.Zone, err = then.Zone(); err != nil {
			return err
		}
		options.Target.Partitions, options.Target.Remembered = then.Partitions, then.Input.Without(options.Ignore...)
		if in := options.Target.Remembered; in != nil {
			options.ArrivalTime, options.TimeWindows = in.ArrivalTime, in.TimeWindows
		}
		def, emit = then, altering(then, def, emit)
	}
	options.Table, options.MaxBadPercent, options.Reject = def.Schema(), 100, func(quarantine.Record) error { return nil }
	if piece.Number, piece.Arrived = 0, entry.Arrived; entry.Arrived.IsZero() {
		options.ArrivalTime, options.TimeWindows = "", nil
	}
	_, piece.Folders = columnFolders(entry.File, def)
	report, err := source.Read(ctx, []source.Piece{piece}, options, emit)
	switch {
	case isBadInput(err):
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return unproved("%s", reason)
	case err != nil:
		return err
	case report.Files[0].Hash != entry.Hash:
		return unproved("%s has changed too", piece.Location)
	case report.Rows != entry.Written+entry.Erased:
		return unproved("%s now gives %d rows, and gave %d: give the flags with which it was loaded", piece.Location, report.Rows, entry.Written+entry.Erased)
	}
	return nil
}

// columnFolders returns the name=value folders of a file's location that are columns, and the folder above them all.
func columnFolders(location string, def *layout.Definition) (above string, folders []string) {
	schema, at := def.Schema(), 0
	parts := strings.Split(filepath.ToSlash(location), "/")
	for _, part := range parts[:len(parts)-1] {
		if folder, ok := hive.ParseFolder(part); ok && schema.Index(folder.Name) >= 0 {
			if folders = append(folders, part); len(folders) == 1 {
				above = location[:at]
			}
		}
		at += len(part) + 1
	}
	return above, folders
}

// sourceOf returns the narrowest source that gives a file with all its columns.
func sourceOf(location string, def *layout.Definition) string {
	if above, folders := columnFolders(location, def); len(folders) > 0 {
		return above
	}
	return location
}
