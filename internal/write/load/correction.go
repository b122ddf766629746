package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
)

// ErrUnproved means that the rows of a file's earlier version cannot be told from the table's others.
var ErrUnproved = fault.Conflict("the earlier version's rows cannot be told from the table's others")

// Correction makes an ingest's files replace the versions of them that the ledger records.
type Correction struct {
	// Copies are files that the user has kept, by hash: earlier versions, or deliveries that have moved.
	Copies map[string]source.Piece
}

// withdrawEarlier takes out the rows of the earlier versions of the change's files. It tries each way
// of finding them until one is proved.
func (l *Load) withdrawEarlier(ctx context.Context, c *change, fresh segment.State) (*edit.Withdrawn, error) {
	recorded, err := l.Ledger.Files(ctx, l.Txn.Base.Ledger, filesOf(c.sources))
	if err != nil {
		return nil, err
	}
	t := &tracer{finder: l.newFinder(l.Settings.Correction.Copies), def: c.definition}
	for _, now := range c.sources {
		entry := recorded[now.File]
		if entry.Status != ledger.Loaded || entry.Version == now.Version && entry.Size == now.Size {
			return nil, commit.Overtaken("it has replaced %s", now.File)
		}
		c.withdrawn = append(c.withdrawn, entry)
		if entry.Written > 0 {
			t.earlier, t.rows = append(t.earlier, entry), t.rows+entry.Written
		}
	}
	hasRecordKey := len(c.definition.RecordKey) > 0
	if !hasRecordKey && !l.Settings.Force {
		if err := l.checkUnmended(ctx, c.withdrawn); err != nil {
			return nil, err
		}
	}
	if t.rows == 0 {
		return &edit.Withdrawn{Fresh: fresh}, nil
	}
	var reasons []string
	for _, way := range []func(context.Context) (edit.Earlier, error){t.byHistory, t.byCopies, t.byElimination} {
		earlier, err := way(ctx)
		var withdrawn *edit.Withdrawn
		if err == nil {
			if earlier.Within = t.within(); hasRecordKey && !l.Settings.Force {
				earlier.Rivals = func() ([]edit.Rival, error) { return t.rivals(ctx) }
			}
			withdrawn, err = edit.Withdraw(ctx, l.Txn.Store(), c.definition, l.Txn.Base.Index, fresh, earlier, l.editOptions())
		}
		if reason := new(unprovedError); !errors.As(err, reason) {
			return withdrawn, err
		} else if !slices.Contains(reasons, reason.Error()) {
			reasons = append(reasons, reason.Error())
		}
	}
	return nil, fmt.Errorf("%s is not replaced, as %w:\n  %s", someOf(filesOf(c.sources), shownFiles), ErrUnproved, strings.Join(reasons, "\n  "))
}

// correct makes the change withdraw the earlier versions. The caller adds the files of the other rows.
func (l *Load) correct(ctx context.Context, c *change, fresh segment.State, result *Result) (*edit.Withdrawn, error) {
	w, err := l.withdrawEarlier(ctx, c, fresh)
	if err != nil {
		return nil, err
	}
	c.added, c.dropped = []segment.Added{w.Fresh}, w.Dropped
	result.Replaced, result.Outdated = w.Rows, w.Withheld
	result.Held.Add(w.Held)
	names := someOf(filesOf(c.sources), shownFiles)
	if w.Withheld > 0 {
		c.warnings = append(c.warnings, fmt.Sprintf("%s: rows that equal earlier ones which are no longer in the table are left out (%d)", names, w.Withheld))
	}
	if w.Missing > 0 {
		c.warnings = append(c.warnings, fmt.Sprintf("%s: some earlier rows are neither in the table nor in the new version (%d). "+
			"If they were deleted, and have come again with other values or columns, repeat the delete", names, w.Missing))
	}
	files, err := segment.Files(ctx, l.Txn.Store(), w.Fresh, c.definition)
	var parts []string
	for _, file := range files {
		parts = append(parts, snapshot.WriterOf(file.Path))
	}
	slices.Sort(parts)
	ids := ledger.WordsOf(slices.Compact(parts))
	for i := range c.sources {
		c.sources[i].Parts = ids
	}
	return w, err
}

// withoutWithdrawn returns the quarantine without the records of the entries' files.
func (l *Load) withoutWithdrawn(ctx context.Context, objects []quarantine.Object, entries []ledger.Entry) ([]quarantine.Object, error) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry ledger.Entry) bool { return entry.Rejected == 0 })
	if len(entries) == 0 {
		return objects, nil
	}
	return quarantine.Copy(ctx, l.Txn.Store(), l.Txn.Store(), objects, func(record quarantine.Record) bool {
		return !slices.ContainsFunc(entries, func(entry ledger.Entry) bool { return isFrom(record, entry) })
	})
}

func isFrom(record quarantine.Record, entry ledger.Entry) bool {
	return record.File == entry.File || strings.HasPrefix(record.File, entry.File+"!")
}
