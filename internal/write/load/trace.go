package load

import (
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/storage"
)

// tracer works out which rows some loaded files brought. Rows do not say where they came from, so each
// way is a sum of sets of rows. Taking away a set that is misread leaves too many, and so a sum is
// right if it has as many rows as the ledger says.
type tracer struct {
	*finder
	def     *layout.Definition
	earlier []ledger.Entry
	rows    int64
}

// within returns the test for the partitions that may hold the rows.
func (t *tracer) within() func(layout.Values) bool {
	names := t.partitions()
	return func(values layout.Values) bool { return names == nil || names[partitionName(values)] }
}

// partitions returns nil if they are not known.
func (t *tracer) partitions() map[string]bool {
	names := make(map[string]bool)
	for _, entry := range t.earlier {
		if !hasPartitions(entry, t.def) {
			return nil
		}
		for _, name := range entry.Partitions.List() {
			names[name] = true
		}
	}
	return names
}

// byCopies takes the rows from the user's copies of the earlier versions.
func (t *tracer) byCopies(context.Context) (edit.Earlier, error) {
	var erased int64
	for _, entry := range t.earlier {
		erased += entry.Erased
		if _, kept := t.copies[entry.Hash]; !kept {
			return edit.Earlier{}, unproved("give --old-copy the version of %s that was loaded, with the hash %s", entry.File, entry.Hash)
		}
	}
	return edit.Earlier{
		Feed: func(ctx context.Context, sum edit.Sum) error { return t.feed(ctx, t.earlier, sum, 1) },
		Prove: func(_, gone int64) error {
			if gone -= erased; gone > 0 && !t.load.Settings.Force {
				return unproved("%d rows of the old copy are not in the table: if they were deleted or erased, add --force. If `alter` has changed them, alter them back first. Otherwise give the flags with which it was loaded", gone)
			}
			return nil
		},
	}, nil
}

// byHistory takes the rows that the files' commit added, less those of its other files.
func (t *tracer) byHistory(ctx context.Context) (edit.Earlier, error) {
	then, before, err := t.commitOf(ctx)
	if err != nil {
		return edit.Earlier{}, err
	}
	others, err := t.others(ctx, then.Ledger, func(entry ledger.Entry) bool { return entry.Snapshot == then.Number && entry.Written > 0 })
	if err != nil {
		return edit.Earlier{}, err
	}
	return edit.Earlier{
		Feed: func(ctx context.Context, sum edit.Sum) error {
			if err := t.feed(ctx, others, sum, -1); err != nil {
				return err
			}
			return t.feedCommit(ctx, then, before, sum)
		},
		Prove: func(found, gone int64) error {
			if found+gone != t.rows {
				return unproved("snapshot %d added %d rows that no other file accounts for, and not %d", then.Number, found+gone, t.rows)
			}
			if gone == 0 || t.load.Settings.Force {
				return nil
			}
			return t.explainLoss(ctx, then, gone)
		},
	}, nil
}

// commitOf returns the snapshot that loaded all the files, and its parent, which may be nil.
func (t *tracer) commitOf(ctx context.Context) (then, before *snapshot.Snapshot, err error) {
	base, store, number := t.load.Txn.Base, t.load.Txn.Store(), t.earlier[0].Snapshot
	if slices.ContainsFunc(t.earlier, func(entry ledger.Entry) bool { return entry.Snapshot != number }) {
		return nil, nil, unproved("the files were loaded by several commits")
	}
	if max(number-1, 1) < base.Oldest() {
		return nil, nil, unproved("a vacuum has expired the history of snapshot %d, which loaded it", number)
	}
	if then, err = snapshot.At(ctx, store, base, number); err == nil && number > 1 {
		before, err = snapshot.At(ctx, store, base, number-1)
	}
	return then, before, err
}

// feedCommit adds the rows that a commit brought, and takes away those that it only rewrote.
func (t *tracer) feedCommit(ctx context.Context, then, before *snapshot.Snapshot, sum edit.Sum) error {
	store := t.load.Txn.Store()
	had, err := commit.Files(ctx, store, before)
	if err != nil {
		return err
	}
	has, err := commit.Files(ctx, store, then)
	if err != nil {
		return err
	}
	added, rewritten := commit.Except(has, had), commit.Except(had, has)
	if parts := t.earlier[0].Parts.List(); len(parts) > 0 {
		added, rewritten = slices.DeleteFunc(added, func(f segment.File) bool { return !slices.Contains(parts, snapshot.WriterOf(f.Path)) }), nil
	}
	if then.Definition.WriteMode == layout.Merge {
		rewritten = nil // no new file holds an old row
	}
	columns := t.def.Columns
	if isAltered(then.Definition, t.def) {
		columns, sum = then.Definition.Columns, converting(then.Definition, t.def, sum)
	}
	err = t.feedFiles(ctx, then, columns, added, sum, 1)
	if err == nil && then.Operation != snapshot.Overwrite && then.Operation != snapshot.OverwritePartitions {
		err = t.feedFiles(ctx, before, columns, rewritten, sum, -1)
	}
	if errors.Is(err, storage.ErrNotFound) {
		return unproved("a data file of snapshot %d is gone", then.Number)
	}
	return err
}

func (t *tracer) feedFiles(ctx context.Context, s *snapshot.Snapshot, columns []layout.Column, files []segment.File, sum edit.Sum, weight int64) error {
	if len(files) == 0 {
		return nil
	}
	def := *s.Definition
	def.Columns = columns
	return edit.ReadFiles(ctx, t.load.Txn.Store(), &def, s.Index, commit.Paths(files), t.load.editOptions(), func(b *column.Batch) error { return sum(b, weight) })
}

// explainLoss makes sure that rows which are not in the table have left it, and are not there with other values.
func (t *tracer) explainLoss(ctx context.Context, then *snapshot.Snapshot, gone int64) error {
	deleted, altered := len(t.def.RecordKey) > 0, false
	err := snapshot.Each(ctx, t.load.Txn.Store(), t.load.Txn.Base, then.Number, func(_ int64, s *snapshot.Snapshot, err error) error {
		if err == nil {
			deleted, altered = deleted || s.Operation == snapshot.Delete, altered || s.Operation == snapshot.Alter
		}
		return err
	})
	if err == nil && (altered || !deleted) {
		err = unproved("%d of its rows are not in the table as snapshot %d loaded them: if they were deleted, and not just altered, add --force", gone, then.Number)
	}
	return err
}

// byElimination takes the rows of the files' partitions, less those of all other files.
func (t *tracer) byElimination(ctx context.Context) (edit.Earlier, error) {
	others, err := t.neighbours(ctx)
	return edit.Earlier{
		WithTable: true,
		Feed:      func(ctx context.Context, sum edit.Sum) error { return t.feed(ctx, others, sum, -1) },
		Prove: func(found, _ int64) error {
			if found != t.rows {
				return unproved("the table has %d rows that no other file accounts for, and not %d", found, t.rows)
			}
			return nil
		},
	}, err
}

// neighbours returns the files that brought all the other rows of the partitions.
func (t *tracer) neighbours(ctx context.Context) ([]ledger.Entry, error) {
	state, names := t.load.Txn.Base.Ledger, t.partitions()
	if !state.Complete {
		return nil, unproved("the ledger may not account for every row, as in a copy, or after a load from standard input or by the first release")
	}
	others, err := t.others(ctx, state, func(entry ledger.Entry) bool {
		return entry.HasRows() && (names == nil || !hasPartitions(entry, t.def) || slices.ContainsFunc(entry.Partitions.List(), func(name string) bool { return names[name] }))
	})
	if at := slices.IndexFunc(others, func(entry ledger.Entry) bool { return entry.Status != ledger.Loaded }); at >= 0 {
		return nil, unproved("%s shares its partitions, and is %s", others[at].File, others[at].Status)
	}
	return others, err
}

// others returns the entries that pass, apart from those of the files being traced.
func (t *tracer) others(ctx context.Context, state ledger.State, passes func(ledger.Entry) bool) (others []ledger.Entry, err error) {
	traced := make(map[string]bool)
	for _, entry := range t.earlier {
		traced[entry.File] = true
	}
	err = t.load.Ledger.Each(ctx, state, func(entry ledger.Entry) error {
		if !traced[entry.File] && passes(entry) {
			others = append(others, entry)
		}
		return nil
	})
	return others, err
}

// feed reads the entries' files, and gives their rows the table's columns.
func (t *tracer) feed(ctx context.Context, entries []ledger.Entry, sum edit.Sum, weight int64) error {
	for _, entry := range entries {
		if err := t.read(ctx, entry, t.def, inColumnsOf(t.def, sum, weight)); err != nil {
			return err
		}
	}
	return nil
}
