package edit

import (
	"context"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

// Merged is the outcome of [MergeRecords].
type Merged struct {
	// Added replaces the index of the fresh files, and has any deletion vectors.
	// Dropped are the table's files to drop.
	Added   []segment.Added
	Dropped []string
	// Outdated counts the fresh rows that lost, and Replaced the table's.
	Outdated, Replaced int64
	// Held are the losers of either kind that stay.
	Held guard.Kept
}

// MergeRecords leaves one row for each record key of the fresh files, which are
// not committed yet. Only the record key and the precombine column are sorted.
// Then the losers are taken out of their files, fresh or of the table.
func MergeRecords(ctx context.Context, store storage.Store, def *layout.Definition, table, fresh segment.State, options Options) (*Merged, error) {
	m := merger{store: store}
	for _, name := range append(slices.Clone(def.RecordKey), def.Precombine) {
		m.columns = append(m.columns, def.Schema().Index(name))
	}
	var err error
	if m.old, err = newEditor(ctx, store, def, table, options); err != nil {
		return nil, err
	}
	defer m.old.close()
	if m.fresh, err = newFreshEditor(ctx, store, def, fresh, options); err != nil {
		return nil, err
	}
	defer m.fresh.close()
	oldFiles := make(map[string][]*segment.File)
	for _, files := range m.old.partitions() {
		oldFiles[files[0].Place] = files
	}
	for _, files := range m.fresh.partitions() {
		if err := m.mergePartition(ctx, oldFiles[files[0].Place], files); err != nil {
			return nil, err
		}
	}
	if fresh, err = segment.Apply(ctx, store, fresh, def, nil, m.discarded); err != nil {
		return nil, err
	}
	m.Added = append(m.Added, fresh)
	return &m.Merged, commit.ForEach(ctx, m.discarded, store.Delete)
}

type merger struct {
	Merged
	store      storage.Store
	old, fresh *editor
	// columns are the record key's, and then the precombine column.
	columns []int
	// discarded are the fresh files that were written again.
	discarded []string
}

// mergePartition numbers the rows of the old files and then the fresh ones from 0.
func (m *merger) mergePartition(ctx context.Context, old, fresh []*segment.File) error {
	old, err := m.touched(ctx, old, fresh)
	if err != nil {
		return err
	}
	losers, err := m.findLosers(ctx, old, fresh)
	if err != nil {
		return err
	}
	replaced, err := m.old.rewriteWithout(ctx, m.store, old, losers, 0, successors{editor: m.fresh, files: fresh})
	if err != nil {
		return err
	}
	outdated, err := m.fresh.rewriteWithout(ctx, m.store, fresh, losers, uint(rowsOf(old)), successors{})
	if err != nil {
		return err
	}
	m.Added = append(append(m.Added, replaced.added...), outdated.added...)
	m.Dropped, m.discarded = append(m.Dropped, replaced.dropped...), append(m.discarded, outdated.dropped...)
	m.Replaced, m.Outdated = m.Replaced+replaced.rows, m.Outdated+outdated.rows
	m.Held.Add(replaced.kept)
	m.Held.Add(outdated.kept)
	return nil
}

// touched returns the old files, or the parts of them, that may hold a record key of the fresh ones.
func (m *merger) touched(ctx context.Context, old, fresh []*segment.File) ([]*segment.File, error) {
	return m.old.sharing(ctx, old, sample{from: m.fresh, files: fresh, columns: m.columns[:len(m.columns)-1]})
}

func (m *merger) findLosers(ctx context.Context, old, fresh []*segment.File) (*bitset.BitSet, error) {
	schema := scan.Project(m.old.view.Schema, m.columns)
	return findLosers(ctx, m.old.Options, schema, rowsOf(old), func(add addRows) error {
		if err := m.old.read(ctx, old, m.columns, add); err != nil {
			return err
		}
		return m.fresh.read(ctx, fresh, m.columns, add)
	})
}
