package table

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/storage"
)

// Quarantine queries the bad records that [InputOptions.MaxBad] let loads set aside.
// Their columns are file, line, reason and raw and, only if it is selected, header.
func (t *Table) Quarantine(ctx context.Context, q Query) (*Result, error) {
	if t.index == nil {
		return nil, fault.Usage("%s is not being read as a table, so it has no quarantine", t.store.Location())
	}
	s, _, err := t.newScan(ctx, false)
	if err != nil {
		return nil, err
	}
	content := t.index.View().Snapshot.Content
	records := exec.Unindexed{Columns: quarantine.Schema(), Rows: content.Quarantined(), Read: func(ctx context.Context, emit exec.Emit) error {
		return quarantine.Scan(ctx, s.Store(), content.Quarantine, emit)
	}}
	from := exec.Named(records, 0)
	from.Defaults = []int{quarantine.FileColumn, quarantine.LineColumn, quarantine.ReasonColumn, quarantine.RawColumn}
	return newResult(ctx, q, from, s)
}

// QuarantineFile describes a file that [Table.ExportQuarantine] wrote.
type QuarantineFile struct {
	// Name is relative to the store, and Source is where the records came from.
	Name    string `json:"name"`
	Source  string `json:"source"`
	Records int64  `json:"records"`
}

// ExportQuarantine writes the bad records that a query matches to an empty store:
// one file for each source, with its header. Once mended, they can be appended
// to the table. The query's Select and OrderBy are ignored.
func (t *Table) ExportQuarantine(ctx context.Context, to storage.Store, q Query) ([]QuarantineFile, error) {
	if strings.HasPrefix(filepath.ToSlash(to.Location())+"/", filepath.ToSlash(t.store.Location())+"/") {
		return nil, fault.Usage("%s is inside the table, where engines would take the files for ORC: name another folder", to.Location())
	}
	q.Select, q.OrderBy = quarantine.Schema().Names(), []Order{{Column: "file"}, {Column: "header"}, {Column: "line"}}
	result, err := t.Quarantine(ctx, q)
	if err != nil {
		return nil, err
	}
	written, err := quarantine.Export(ctx, to, t.Schema(), result.Batches())
	if err != nil {
		return nil, err
	}
	files := make([]QuarantineFile, len(written))
	for i, file := range written {
		files[i] = QuarantineFile(file)
	}
	return files, nil
}

// ClearOptions configure [ClearQuarantine].
type ClearOptions struct {
	// Snapshot, if set, limits the change to the records that it held, so that
	// those that have come since stay.
	Snapshot int64
	// Warn, if set, is told of failures that do not change the outcome.
	Warn func(message string)
}

// ClearReport says what [ClearQuarantine] did.
type ClearReport struct {
	// Snapshot is the first without the records, or 0 if there were none.
	Snapshot int64 `json:"snapshot"`
	Records  int64 `json:"records_cleared"`
}

// ClearQuarantine drops the bad records in one commit. Earlier snapshots hold
// them until [Vacuum] expires those.
func ClearQuarantine(ctx context.Context, store storage.Store, options ClearOptions) (*ClearReport, error) {
	txn, err := beginOnTable(ctx, store, snapshot.Delete, options.Warn)
	if err != nil {
		return nil, err
	}
	report, err := clearQuarantine(ctx, txn, cmp.Or(options.Snapshot, txn.Base.Number))
	return report, txn.End(ctx, err)
}

func clearQuarantine(ctx context.Context, txn *commit.Txn, asOf int64) (*ClearReport, error) {
	seen, err := snapshot.At(ctx, txn.Store(), txn.Base, asOf)
	if err != nil {
		return nil, err
	}
	report := &ClearReport{}
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) error {
		a.Next.Quarantine = slices.DeleteFunc(a.Next.Quarantine, func(o quarantine.Object) bool { return slices.Contains(seen.Quarantine, o) })
		if report.Records = a.Base.Quarantined() - a.Next.Quarantined(); report.Records == 0 {
			return commit.ErrNothing
		}
		a.Describe("clear the quarantine")
		a.Count("records_cleared", report.Records)
		return nil
	})
	if err == nil {
		report.Snapshot = committed.Number
	} else if !errors.Is(err, commit.ErrNothing) {
		return nil, err
	}
	return report, nil
}
