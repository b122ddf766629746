package edit

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
)

// This file keeps the held versions of a record that a later event of the same commit replaces or deletes.

// supersede notes the latest version, which is about to go. A stored one is spared with the other losers.
func (f *folder) supersede() {
	if f.options.Holds == nil || f.latest.batch == nil || f.latest.batch.Columns[f.origin].Ints[f.latest.row] < 0 {
		return
	}
	if f.superseded == nil {
		f.superseded = column.NewBatch(f.pending.Schema)
	}
	f.assemble(f.superseded)
}

// keepSuperseded adds the held ones to the winners.
func (f *folder) keepSuperseded(ctx context.Context) error {
	if f.superseded == nil || f.superseded.Len == 0 {
		return nil
	}
	defer f.superseded.Reset()
	rows, kept, err := f.options.Holds.Among(ctx, &f.def, f.superseded)
	f.pending.AppendRows(f.superseded, rows)
	f.Written += kept.Rows
	f.kept.Add(kept)
	return err
}
