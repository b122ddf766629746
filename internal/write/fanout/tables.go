package fanout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Table is the table of one value.
type Table struct {
	// Name is as [source.AppendTableName] gives it.
	Name  string
	Store storage.Store
	// Base was its newest snapshot when it was found, or is nil if it is yet to be made.
	Base *snapshot.Snapshot
}

func (t *Table) hasColumns() bool { return t.Base != nil && len(t.Base.Definition.Columns) > 0 }

// secondFolder is for a table whose name differs only in case from an earlier one's, on a disk that ignores case.
func secondFolder(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s~%x", name, sum[:4])
}

// open finds the place of a value's table. A value in the input must never lead to a table that is not the fan-out's.
func open(ctx context.Context, folder storage.Store, name, column string) (t Table, err error) {
	for _, place := range []string{name, secondFolder(name)} {
		t = Table{Name: name, Store: source.Subfolder(folder, place)}
		if t.Base, err = latest(ctx, t.Store); err != nil || t.Base == nil || nameOf(t.Base) == name {
			return t, err
		}
		if !strings.EqualFold(nameOf(t.Base), name) {
			break
		}
	}
	return t, fault.Conflict("%s is a table, but not this fan-out's: move it away or, if it is to take those rows, run: %s", t.Store.Location(),
		fault.Command("orcsmith", "alter", t.Store.Location(), "--fan-out", column, "--fan-out-table", name))
}

var errFound = errors.New("found a folder")

// Tables returns the tables of values that a folder has. It lists one object of each folder in it.
func Tables(ctx context.Context, folder storage.Store) (tables []Table, err error) {
	for after := ""; ; {
		var place string
		err := folder.List(ctx, "", after, func(object storage.Info) error {
			var isFolder bool
			if place, _, isFolder = strings.Cut(object.Name, "/"); isFolder {
				return errFound
			}
			return nil
		})
		if !errors.Is(err, errFound) {
			return tables, err
		}
		// A 0 sorts just after a slash.
		if after = place + "0"; place[0] == '_' || place[0] == '.' {
			continue
		}
		t := Table{Store: source.Subfolder(folder, place)}
		if t.Base, err = latest(ctx, t.Store); err != nil {
			return nil, err
		}
		if t.Name = nameOf(t.Base); strings.EqualFold(place, t.Name) || strings.EqualFold(place, secondFolder(t.Name)) {
			tables = append(tables, t)
		}
	}
}
