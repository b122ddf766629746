package edit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// This file finds what a change of whole files or of columns would do to held rows.

// Files are some files of an index.
type Files struct {
	Definition *layout.Definition
	Index      segment.State
	Paths      []string
}

// CarryHeld writes anew the held rows of some files that leave the table, unless the files that come
// have equal ones. Its output is empty if there are none. It is a conflict if the coming definition
// cannot keep them as they are.
func CarryHeld(ctx context.Context, store storage.Store, leaving, coming Files, options Options) (out *pipeline.Output, kept guard.Kept, err error) {
	out = new(pipeline.Output)
	err = withStranded(ctx, store, leaving, coming, options, func(e *editor, held heldRows) (err error) {
		kept = held.kept()
		parts := e.partsOf(e.view.Files(), held.all())
		feed := e.feed(coming.Definition.Schema(), parts, allColumns(len(e.def.Columns)), func(chunks *chunker, b *column.Batch, _ int64) error {
			b, err := convertHeld(b, e.def, coming.Definition)
			if err != nil {
				return err
			}
			return chunks.add(b, nil)
		})
		if out, err = e.rewriteAs(ctx, store, coming.Definition, parts, feed); err == nil && out.Rows != kept.Rows {
			err = fault.Conflict("the new columns cannot take %s; nothing was changed", kept)
		}
		return err
	})
	return out, kept, err
}

// Stranded counts the held rows of one snapshot that another lacks. The holds are those of the first.
func Stranded(ctx context.Context, store storage.Store, from, to *snapshot.Snapshot, options Options) (kept guard.Kept, _ error) {
	if options.Holds == nil {
		return kept, nil
	}
	before, err := commit.Files(ctx, store, from)
	if err != nil {
		return kept, err
	}
	after, err := commit.Files(ctx, store, to)
	if err != nil {
		return kept, err
	}
	leaving := Files{from.Definition, from.Index, commit.Paths(commit.Differing(before, after))}
	coming := Files{to.Definition, to.Index, commit.Paths(commit.Differing(after, before))}
	err = withStranded(ctx, store, leaving, coming, options, func(_ *editor, held heldRows) error {
		kept = held.kept()
		return nil
	})
	return kept, err
}

// withStranded calls use if some held rows of the leaving files have no equal among the coming ones.
func withStranded(ctx context.Context, store storage.Store, leaving, coming Files, options Options, use func(*editor, heldRows) error) error {
	if options.Holds == nil {
		return nil
	}
	old, err := newEditor(ctx, store, leaving.Definition, leaving.Index, options)
	if err != nil {
		return err
	}
	defer old.close()
	if options.Holds, err = options.Holds.Follow(leaving.Definition, coming.Definition); err != nil {
		return err
	}
	files := old.filesAt(leaving.Paths)
	held, err := old.heldIn(ctx, files)
	if err != nil || held.all().count() == 0 {
		return err
	}
	if err := old.checkHeldValues(ctx, files, coming.Definition); err != nil {
		return err
	}
	next, err := newEditor(ctx, store, coming.Definition, coming.Index, options)
	if err != nil {
		return err
	}
	defer next.close()
	// A row that has only gained columns is still there.
	shared := slices.DeleteFunc(allColumns(len(next.def.Columns)), func(at int) bool { return old.def.ColumnWithID(next.def.Columns[at].ID) < 0 })
	recast := func(b *column.Batch) (*column.Batch, error) {
		converted, err := convertHeld(b, old.def, next.def)
		if err != nil {
			return nil, err
		}
		return &column.Batch{Len: b.Len, Columns: columnsOf(converted, shared)}, nil
	}
	err = old.dropRepeated(ctx, old.partsOf(files, held.all()), held, successors{next, next.filesAt(coming.Paths), shared, recast})
	if err != nil || held.all().count() == 0 {
		return err
	}
	return use(old, held)
}

func convertHeld(b *column.Batch, old, next *layout.Definition) (*column.Batch, error) {
	converted, err := Convert(b, old, next)
	if misfit, ok := errors.AsType[misfitError](err); ok {
		return nil, fault.Conflict("a held row must stay, but %s; nothing was changed: wait for the release, or in a load give --type a type that holds it", misfit)
	}
	if errors.Is(err, fault.ErrData) {
		return nil, fault.Conflict("a held row must stay, but %s", err.Error())
	}
	return converted, err
}

// checkHeldValues refuses a definition under which a held row of the files would lose a value.
func (e *editor) checkHeldValues(ctx context.Context, files []*segment.File, next *layout.Definition) error {
	if e.Holds == nil {
		return nil
	}
	var parts []*segment.File
	searched := false
	for at, was := range e.def.Columns {
		lost, harm := e.lostValues(at, next)
		if lost == filter.None {
			continue
		}
		if !searched {
			held, err := e.heldIn(ctx, files)
			if err != nil {
				return err
			}
			parts, searched = e.partsOf(files, held.all()), true
		}
		harmed, err := e.passing(ctx, parts, lost)
		if err != nil {
			return err
		}
		if held, err := e.heldIn(ctx, harmed); err != nil {
			return err
		} else if len(harmed) > 0 {
			return fault.Conflict("%s would lose the value of column %q, which %s; nothing was changed: keep the column as it is until the hold is released", held.kept(), was.Name, harm)
		}
	}
	return nil
}

// lostValues passes the rows whose value in a column the next definition would not keep.
func (e *editor) lostValues(at int, next *layout.Definition) (lost *filter.Node, harm string) {
	was, t := e.def.Columns[at], e.view.Schema.Fields[at].Type
	to := next.ColumnWithID(was.ID)
	if to < 0 || !castable(was.Type, next.Columns[to].Type) {
		return filter.Within(at, t, []filter.Range{filter.Everything()}, false), "would go"
	}
	now := next.Columns[to].Type
	if next.Input == nil || t.Layout() != column.LayoutBytes || now.Layout() == column.LayoutBytes {
		return filter.None, ""
	}
	var words []filter.Range
	for _, word := range next.Input.Nulls {
		words = append(words, filter.Point(t, filter.Bytes([]byte(word))))
	}
	return filter.Within(at, t, words, false), fmt.Sprintf("as %s would be null there", now)
}
