// Package locate opens what a user names: a table at some snapshot, a folder of ORC
// files, or one file.
package locate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Opener has the settings that all locations share.
type Opener struct {
	Storage  storage.Options
	CacheDir string
	Warn     func(message string)
	// Watch, if set, wraps the store of each table.
	Watch func(storage.Store) storage.Store
}

func (o Opener) tableIn(store storage.Store) *Table {
	if o.Watch != nil {
		store = o.Watch(store)
	}
	return &Table{Counter: storage.NewCounter(store)}
}

// Table is an open table.
type Table struct {
	*table.Table
	// Counter is its store. It counts all requests, those that opened the table included.
	Counter *storage.Counter
	// Listed is set for a folder that was read without an index.
	Listed bool
	// OfTable is set if a table above or below that folder wrote files in it.
	OfTable bool
}

func (o Opener) prepare(ctx context.Context, location, asOf string) (*Table, table.Options, error) {
	options := table.Options{CacheDir: o.CacheDir, Warn: o.Warn}
	if err := ParseAsOf(asOf, &options); err != nil {
		return nil, options, err
	}
	store, err := storage.Open(ctx, location, o.Storage)
	if err != nil {
		return nil, options, err
	}
	return o.tableIn(store), options, nil
}

// Table opens a table. asOf is empty, or as [ParseAsOf] takes it.
func (o Opener) Table(ctx context.Context, location, asOf string) (*Table, error) {
	t, options, err := o.prepare(ctx, location, asOf)
	if err == nil {
		t.Table, err = table.Open(ctx, t.Counter, options)
	}
	return t, err
}

// Readable opens a table or, failing that, an ORC file or a folder of them. With
// noIndex it takes even a table, a part of one or a folder above one for such a folder.
func (o Opener) Readable(ctx context.Context, location, asOf string, noIndex bool) (*Table, error) {
	t, options, err := o.prepare(ctx, location, asOf)
	if err != nil {
		return nil, err
	}
	info, statErr := os.Stat(t.Counter.Location())
	isFile := statErr == nil && !info.IsDir()
	if !isFile && !noIndex {
		if t.Table, err = table.Open(ctx, t.Counter, options); err == nil {
			if err = o.checkNotStray(ctx, t.Counter); err != nil {
				t.Close()
			}
		}
		if !errors.Is(err, table.ErrNoTable) {
			return t, err
		}
		// On an object store this may be one file, which is read as it is.
		if _, file, _ := o.FolderOrFile(ctx, location); file == nil {
			if t.OfTable, err = o.checkListable(ctx, t.Counter); err != nil {
				return nil, err
			}
		}
	}
	if asOf != "" {
		return nil, fault.Usage("--as-of needs the snapshots of a table, and %s is not being read as one", location)
	}
	if !isFile {
		if t.Table, err = table.OpenFiles(ctx, t.Counter); !errors.Is(err, table.ErrNoTable) {
			t.Listed = true
			return t, err
		}
	}
	if file, fileErr := o.file(ctx, location); isFile || fileErr == nil || errors.Is(fileErr, fault.ErrData) {
		return file, fileErr
	}
	return nil, err
}

func (o Opener) file(ctx context.Context, location string) (*Table, error) {
	store, name, err := storage.OpenObject(ctx, location, o.Storage)
	if err != nil {
		return nil, err
	}
	t := o.tableIn(store)
	t.Table, err = table.OpenFiles(ctx, t.Counter, name)
	return t, err
}

// FolderOrFile returns the store at a location or, if the location is a file, the
// store that holds it and its name.
func (o Opener) FolderOrFile(ctx context.Context, location string) (storage.Store, []string, error) {
	if parent, name, err := storage.OpenObject(ctx, location, o.Storage); err == nil {
		// Whatever else fails here fails again, with a better message, for the folder.
		if info, err := parent.Stat(ctx, name); err == nil && (info.Size > 0 || !strings.Contains(parent.Location(), "://")) {
			return parent, []string{name}, nil
		}
	}
	store, err := storage.Open(ctx, location, o.Storage)
	return store, nil, err
}

// SuggestIndex adds the fix to the error of opening a table, if that found none.
func SuggestIndex(err error, store storage.Store) error {
	if !errors.Is(err, table.ErrNoTable) {
		return err
	}
	return fmt.Errorf("%w; if it is a folder of ORC files, `%s` makes it a table", err, fault.Command("orcsmith", "index", store.Location()))
}

// ParseAsOf reads a snapshot's number or a time, which is in UTC unless it has an offset.
func ParseAsOf(text string, options *table.Options) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && number > 0 {
		options.Snapshot = number
		return nil
	}
	for _, layout := range []string{time.DateTime + "Z07:00", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(strings.TrimSuffix(text, " UTC"), "T", " ", 1)); err == nil {
			options.Time = t
			return nil
		}
	}
	return fault.Usage("--as-of %q: want a snapshot's number, from 1, or a time such as '2026-03-02 10:00:00' (UTC) or 2026-03-02T10:00:00+01:00", text)
}
