// Package changes finds the rows that a table has gained and lost between two snapshots.
//
// It compares lists of files and deletion vectors, and reads only what differs. A compaction changes files but
// no row, so the history is cut at each, and only the stretches between them are compared.
package changes

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/storage"
)

// Feed is the changes between two snapshots, not yet read.
type Feed struct {
	// Schema is the later snapshot's QuerySchema. If Repartitioned is set, it lacks the derived partitions.
	Schema        *column.Schema
	Repartitioned bool
	// Altered and RolledBack are the numbers of the last such commits in between, or 0.
	Altered, RolledBack int64
	// Tally, if set, records what is read.
	Tally *scan.Tally

	store storage.Store
	// partitions have the pieces whose rows may cancel each other.
	partitions [][]piece
}

// Incomparable means that rows from before a commit have no form in the later snapshot.
type Incomparable struct {
	Snapshot int64
	Reason   string
}

func (e *Incomparable) Error() string {
	return fmt.Sprintf("snapshot %d %s, so earlier rows cannot be compared with later ones: ask for the changes up to %d, and for those from %[1]d",
		e.Snapshot, e.Reason, e.Snapshot-1)
}

func (e *Incomparable) Unwrap() error { return fault.ErrUsage }

// Between compares a snapshot of an open table with a later one. From 0, every row is new. It reads only metadata.
func Between(ctx context.Context, table *prune.Handle, store storage.Store, from int64, to *prune.View) (*Feed, error) {
	f := &Feed{Schema: to.Schema, store: snapshot.FindingReplaced(store)}
	stretches, err := f.stretches(ctx, table, from, to.Snapshot)
	if err != nil {
		return nil, err
	}
	var pieces []piece
	for _, ends := range stretches {
		var views [2]*prune.View
		for i, number := range ends {
			if views[i] = to; number == 0 {
				views[i] = nil
			} else if number != to.Snapshot.Number {
				if views[i], err = table.At(ctx, number, time.Time{}); err != nil {
					return nil, err
				}
			}
		}
		differing, err := compare(ctx, views[0], views[1])
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, differing...)
	}
	if !f.Repartitioned {
		f.partitions = byPartition(pieces)
		return f, nil
	}
	f.partitions = [][]piece{pieces}
	f.Schema = &column.Schema{Fields: to.Schema.Fields[:len(to.Snapshot.Definition.Columns)]}
	return f, nil
}

// stretches returns the first and the last snapshot of each run of commits that may have changed rows.
func (f *Feed) stretches(ctx context.Context, table *prune.Handle, from int64, to *snapshot.Snapshot) (all [][2]int64, _ error) {
	if from == 0 {
		return [][2]int64{{0, to.Number}}, nil
	}
	previous, err := snapshot.At(ctx, f.store, table.View().Snapshot, from)
	if err != nil {
		return nil, err
	}
	history := []*snapshot.Snapshot{previous}
	open := false
	err = eachInOrder(ctx, f.store, from+1, to, func(s *snapshot.Snapshot) {
		switch s.Operation {
		case snapshot.Alter:
			f.Altered = s.Number
		case snapshot.Rollback:
			f.RolledBack = s.Number
		}
		switch {
		case onlyMovesRows(previous, s):
			open = false
		case !mayChangeRows(s):
		case open:
			all[len(all)-1][1] = s.Number
		default:
			all, open = append(all, [2]int64{previous.Number, s.Number}), true
		}
		if !previous.Definition.QuerySchema().Equal(s.Definition.QuerySchema()) || previous.Definition.Clock() != s.Definition.Clock() {
			history = append(history, s)
		}
		f.Repartitioned = f.Repartitioned || len(previous.Definition.Columns) > 0 && !samePartitions(previous.Definition, s.Definition)
		previous = s
	})
	if err != nil {
		return nil, err
	}
	return all, checkColumns(history, all, to.Definition)
}

// eachInOrder visits the snapshots from first up to last. It reads some side by side, and holds no more than those.
func eachInOrder(ctx context.Context, store storage.Store, first int64, last *snapshot.Snapshot, visit func(*snapshot.Snapshot)) error {
	const atOnce = 64
	for ; first <= last.Number; first += atOnce {
		end, err := snapshot.At(ctx, store, last, min(first+atOnce-1, last.Number))
		if err != nil {
			return err
		}
		some := make([]*snapshot.Snapshot, end.Number-first+1)
		err = snapshot.Each(ctx, store, end, first, func(number int64, s *snapshot.Snapshot, err error) error {
			some[number-first] = s
			return err
		})
		if err != nil {
			return err
		}
		for _, s := range some {
			visit(s)
		}
	}
	return nil
}

func onlyMovesRows(before, s *snapshot.Snapshot) bool {
	if s.Operation == snapshot.Alter {
		a, b := before.Definition, s.Definition
		return reflect.DeepEqual(a.Columns, b.Columns) && a.Clock() == b.Clock() && before.Index.Totals().Rows == s.Index.Totals().Rows
	}
	return s.Operation == snapshot.Compact || s.Operation == snapshot.Optimize
}

// mayChangeRows allows for the index of an adopted table, which takes in what another engine has done.
func mayChangeRows(s *snapshot.Snapshot) bool {
	return s.Operation != snapshot.Vacuum && s.Operation != snapshot.Export && s.Operation != snapshot.Redact && s.Operation != snapshot.Accept &&
		(s.Operation != snapshot.Index || s.Definition.Adopted)
}

// checkColumns makes sure that the rows at both ends of each stretch widen to the last definition.
// history has the first snapshot, and each that changed the columns.
func checkColumns(history []*snapshot.Snapshot, stretches [][2]int64, last *layout.Definition) error {
	for _, ends := range stretches {
		for _, number := range ends {
			next := slices.IndexFunc(history, func(s *snapshot.Snapshot) bool { return s.Number > number })
			if next < 0 || misfit(history[next-1].Definition, last) == "" {
				continue
			}
			for ; next < len(history); next++ {
				if reason := misfit(history[next-1].Definition, history[next].Definition); reason != "" {
					return &Incomparable{history[next].Number, reason}
				}
			}
		}
	}
	return nil
}

// misfit says why rows under one definition have no form under a later one, or is empty.
func misfit(earlier, later *layout.Definition) string {
	if len(earlier.Columns) > 0 && earlier.Clock() != later.Clock() {
		return "changed the time zone"
	}
	schema := later.Schema()
	for _, c := range earlier.Columns {
		at := schema.Index(c.Name)
		if at < 0 {
			return fmt.Sprintf("dropped or renamed the column %q", c.Name)
		}
		if now := schema.Fields[at].Type; !widen.Holds(now, c.Type) {
			return fmt.Sprintf("changed the column %q from %s to %s", c.Name, c.Type, now)
		}
	}
	return ""
}

// Rows counts the rows that are to be read. Many may cancel, if a file was written again without a few.
func (f *Feed) Rows() (rows int64) {
	for _, pieces := range f.partitions {
		for _, p := range pieces {
			rows += p.rows
		}
	}
	return rows
}
