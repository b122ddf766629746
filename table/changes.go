package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
)

// Changes checks a query against the rows that the table has lost and gained since a kept snapshot, or since it
// was empty for 0. The first column, _change, is "delete" or "insert", and the deleted rows come first.
// An update gives one of each. Only files that differ are read, and none for a compaction.
func (t *Table) Changes(ctx context.Context, from int64, q Query) (*Result, error) {
	switch {
	case t.index == nil:
		return nil, fault.Usage("%s was opened without an index, so it has no snapshots to compare", t.store.Location())
	case q.Splits != nil:
		return nil, fault.Usage("changes cannot be limited to splits")
	}
	to := t.index.View()
	if from > to.Snapshot.Number {
		return nil, fault.Usage("the changes cannot start at snapshot %d, as they end at %d (see `orcsmith history`)", from, to.Snapshot.Number)
	}
	// The scan reads nothing, but counts the requests.
	counting, err := exec.ScanSnapshot(ctx, t.store, to, false)
	if err != nil {
		return nil, err
	}
	feed, err := changes.Between(ctx, t.index, counting.Store(), from, to)
	if err != nil {
		return nil, err
	}
	feed.Tally = counting.Tally()
	b := q.budget()
	op := feed.Operator(changes.Reading{Memory: b.Memory / 4, Threads: b.Threads, SpillDir: b.SpillDir})
	return newResult(ctx, q, exec.Named(op, 1+len(to.Snapshot.Definition.Columns)), counting)
}
