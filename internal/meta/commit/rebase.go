package commit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// restarts is how many times work is done before a conflict is given up to the user.
const restarts = 20

// Restarting runs work, and again for as long as another writer overtakes it.
func Restarting(ctx context.Context, work func() error) error {
	err := work()
	for round := 1; round < restarts && errors.Is(err, ErrOvertaken) && ctx.Err() == nil; round++ {
		pause(ctx, round+2)
		err = work()
	}
	return err
}

// Since returns the files that other writers have added and dropped since began.
// A file whose deleted rows have changed is among both.
func (a *Attempt) Since(ctx context.Context, began *snapshot.Snapshot) (added, dropped []segment.File, err error) {
	if a.Base == began || began != nil && reflect.DeepEqual(a.Base.Index, began.Index) {
		return nil, nil, nil
	}
	then, err := Files(ctx, a.store, began)
	if err != nil {
		return nil, nil, err
	}
	now, err := Files(ctx, a.store, a.Base)
	return Differing(now, then), Differing(then, now), err
}

// WorkedFrom says that the change rests on the files of another snapshot than the transaction began at.
func (a *Attempt) WorkedFrom(s *snapshot.Snapshot) { a.began = s }

// checkUnchanged keeps a change from reviving rows that a rival has deleted, and from
// deleting rows in a file that a rival has replaced.
func (a *Attempt) checkUnchanged(ctx context.Context, added []segment.Added, dropped []string) error {
	if a.Base == a.began || a.Base.Definition.WriteMode != layout.Merge && (a.began == nil || a.began.Definition.WriteMode != layout.Merge) {
		return nil
	}
	paths, err := segment.Marked(ctx, a.store, added)
	if paths = append(paths, dropped...); err != nil || len(paths) == 0 {
		return err
	}
	_, changed, err := a.Since(ctx, a.began)
	slices.Sort(paths)
	for _, file := range changed {
		if _, ours := slices.BinarySearch(paths, file.Path); ours {
			return Overtaken("it changed rows of %s", file.Path)
		}
	}
	return err
}

// Define sets the next definition to one under which both the base's files and ours can
// be read. This writer started from the definition of began, and changed it into ours.
func (a *Attempt) Define(began *snapshot.Snapshot, ours *layout.Definition) error {
	if a.Base == began {
		a.Next.Definition = ours
		return nil
	}
	theirs := a.Base.Definition
	next := *ours
	if !sameSettings(theirs, ours) && (began == nil || !sameSettings(theirs, began.Definition)) {
		return Overtaken("the table's plan changed meanwhile")
	}
	switch {
	case began != nil && (!theirs.HoldsColumnsOf(began.Definition) || theirs.LastColumnID > began.Definition.LastColumnID):
		return Overtaken("a column was changed or dropped meanwhile")
	case theirs.HoldsColumnsOf(ours):
		next.Columns, next.LastColumnID = theirs.Columns, theirs.LastColumnID
	case !ours.HoldsColumnsOf(theirs):
		return Overtaken("the table's columns changed meanwhile")
	}
	a.Next.Definition = &next
	return nil
}

// sameSettings compares as JSON, to which nil and empty are alike.
func sameSettings(a, b *layout.Definition) bool {
	x, y := *a, *b
	x.Columns, x.LastColumnID, y.Columns, y.LastColumnID = nil, 0, nil, 0
	first, errFirst := json.Marshal(x)
	second, errSecond := json.Marshal(y)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
