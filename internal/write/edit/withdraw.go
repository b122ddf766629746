package edit

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"
	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/storage"
)

// Sum counts each row of a batch, which has the table's columns, weight times. It is safe for concurrent use.
type Sum func(rows *column.Batch, weight int64) error

// Earlier gives some rows that were once added to a table, as a sum. A row that it counts
// less than once is not among them.
type Earlier struct {
	// Within says which partitions may hold them.
	Within func(layout.Values) bool
	// WithTable adds the rows of those partitions to the sum.
	WithTable bool
	Feed      func(context.Context, Sum) error
	// Prove is told how many of the rows the table has, and how many it lacks. Its error ends the work.
	Prove func(found, gone int64) error
	// Rivals, if set, returns the other deliveries that may have the same record keys.
	Rivals func() ([]Rival, error)
	// recast, if set, gives the table's rows the columns of the sum.
	recast func(*column.Batch) (*column.Batch, error)
}

// Withdrawn is the outcome of [Withdraw].
type Withdrawn struct {
	// Dropped are the table's files to drop, and Rest is the index of those that hold their
	// other rows or, in merge mode, of the deletion vectors.
	Dropped []string
	Rest    segment.State
	// Fresh replaces the index of the fresh files.
	Fresh segment.State
	// Rows counts the table's rows that go, and Withheld the fresh ones. Missing counts
	// the earlier rows that equal none of either.
	Rows, Withheld, Missing int64
	// Held are the rows of either kind that stay.
	Held guard.Kept
}

// Withdraw takes the earlier rows out of the table. If one has left already, an equal row
// of the fresh files, which are not committed yet, goes instead: what was deleted stays deleted.
// Only the rows' hashes are sorted.
func Withdraw(ctx context.Context, store storage.Store, def *layout.Definition, table, fresh segment.State, earlier Earlier, options Options) (*Withdrawn, error) {
	old, err := newEditor(ctx, store, def, table, options)
	if err != nil {
		return nil, err
	}
	defer old.close()
	recent, err := newFreshEditor(ctx, store, def, fresh, options)
	if err != nil {
		return nil, err
	}
	defer recent.close()
	files := slices.DeleteFunc(slices.Clone(old.view.Files()), func(f *segment.File) bool { return !earlier.Within(f.Partition) })
	m, err := matchRows(ctx, old, files, recent, earlier)
	if err == nil {
		err = earlier.Prove(m.found, m.gone)
	}
	if err == nil && earlier.Rivals != nil && m.found > 0 {
		err = checkRivals(ctx, old, files, m, recent, earlier.Rivals)
	}
	if err != nil {
		return nil, err
	}
	earlierRows, err := old.rewriteWithout(ctx, store, files, m.marked, 0, successors{editor: recent, files: recent.view.Files()})
	if err != nil {
		return nil, err
	}
	withheld, err := recent.rewriteWithout(ctx, store, recent.view.Files(), m.marked, uint(m.firstFresh), successors{})
	if err != nil {
		return nil, err
	}
	w := &Withdrawn{Dropped: earlierRows.dropped, Rows: earlierRows.rows, Withheld: withheld.rows, Missing: m.gone - m.withheld, Held: earlierRows.kept}
	w.Held.Add(withheld.kept)
	if w.Rest, err = segment.Apply(ctx, store, segment.State{}, def, earlierRows.added, nil); err != nil {
		return nil, err
	}
	if w.Fresh, err = segment.Apply(ctx, store, fresh, def, withheld.added, withheld.dropped); err != nil {
		return nil, err
	}
	return w, commit.ForEach(ctx, withheld.dropped, store.Delete)
}

// ReadFiles passes on every live row of some of an index's files.
func ReadFiles(ctx context.Context, store storage.Store, def *layout.Definition, index segment.State, paths []string, options Options, emit func(*column.Batch) error) error {
	e, err := newEditor(ctx, store, def, index, options)
	if err != nil {
		return err
	}
	defer e.close()
	return e.read(ctx, e.filesAt(paths), allColumns(len(e.def.Columns)), func(b *column.Batch, _ int64) error { return emit(b) })
}

// matchRows sorts the sum's rows, the old files' and the fresh ones by hash, and pairs them. fresh may be nil.
func matchRows(ctx context.Context, old *editor, files []*segment.File, fresh *editor, earlier Earlier) (_ *rowMatcher, err error) {
	schema, bigint := new(column.Schema), &column.Type{Kind: column.BigInt}
	for _, name := range []string{"high", "low", "number"} {
		schema.Fields = append(schema.Fields, column.Field{Name: name, Type: bigint})
	}
	budget := old.Budget
	sorter := extsort.New(extsort.Options{
		By: []extsort.Key{{Column: "high"}, {Column: "low"}, {Column: "number"}}, Memory: old.sortMemory() / 2, Threads: budget.Threads, SpillDir: budget.SpillDir,
	})
	defer func() { err = errors.Join(err, sorter.Close()) }()
	chunks := newChunker(schema, budget.ChunkBytes(), func(worker int, c shape.Chunk) error { return sorter.Add(ctx, worker, c) })
	var mu sync.Mutex
	add := func(rows *column.Batch, first, step int64) error {
		hashes := hashRows(schema, rows, first, step)
		mu.Lock()
		defer mu.Unlock()
		return chunks.add(hashes, nil)
	}
	err = earlier.Feed(ctx, func(rows *column.Batch, weight int64) error { return add(rows, weightBase+weight, 0) })
	m := &rowMatcher{withTable: earlier.WithTable, firstFresh: rowsOf(files)}
	if err == nil {
		err = old.read(ctx, files, allColumns(len(old.def.Columns)), func(b *column.Batch, first int64) (err error) {
			if earlier.recast != nil {
				if b, err = earlier.recast(b); err != nil {
					return err
				}
			}
			return add(b, first, 1)
		})
	}
	var freshFiles []*segment.File
	if err == nil && fresh != nil {
		freshFiles = fresh.view.Files()
		err = fresh.read(ctx, freshFiles, allColumns(len(fresh.def.Columns)), func(b *column.Batch, first int64) error { return add(b, m.firstFresh+first, 1) })
	}
	if err == nil {
		err = chunks.flush()
	}
	if err != nil {
		return nil, err
	}
	m.marked = bitset.New(uint(m.firstFresh+rowsOf(freshFiles)) + 1)
	err = sorter.Emit(ctx, chunks.Shape, m.add)
	m.gone += max(m.owed, 0)
	return m, err
}

// weightBase plus a weight stands in place of a row's number, so that the sum's rows sort first.
const weightBase = -1 << 40

// hashRows returns each row's hash, and a number that starts at first and grows by step.
func hashRows(schema *column.Schema, rows *column.Batch, first, step int64) *column.Batch {
	hashes := column.NewBatch(schema)
	var key []byte
	for row := range rows.Len {
		key = key[:0]
		for _, v := range rows.Columns {
			switch {
			case v.IsNull(row):
				key = append(key, 0)
			case v.Type.Nested():
				key = append(v.Format(append(key, 1), row), 0)
			case v.Type.Kind == column.Char:
				// A file gives the value padded, and a source may not.
				key = append(append(append(key, 1), bytes.TrimRight(v.Bytes(row), " ")...), 0)
			case v.Type.Layout() == column.LayoutFloat && v.Floats[row] == 0 && math.Signbit(v.Floats[row]):
				key = append(key, 2) // It sorts as 0 does, but is another value.
			default:
				key = sortkey.Append(key, v, row)
			}
		}
		hash := xxh3.Hash128(key)
		hashes.Columns[0].AppendInt(int64(hash.Hi))
		hashes.Columns[1].AppendInt(int64(hash.Lo))
		hashes.Columns[2].AppendInt(first + step*int64(row))
	}
	hashes.Len = rows.Len
	return hashes
}

// rowMatcher takes the sorted hashes. Of equal rows it sees the sum's first, then the table's, then the fresh ones.
type rowMatcher struct {
	withTable  bool
	firstFresh int64
	// marked has the numbers of the rows that go.
	marked                *bitset.BitSet
	found, gone, withheld int64

	hash [2]int64
	// owed is how many more rows with that hash are to go.
	owed int64
}

func (m *rowMatcher) add(b *column.Batch) error {
	for row, number := range b.Columns[2].Ints[:b.Len] {
		if hash := [2]int64{b.Columns[0].Ints[row], b.Columns[1].Ints[row]}; hash != m.hash {
			m.gone, m.hash, m.owed = m.gone+max(m.owed, 0), hash, 0
		}
		if number < 0 {
			m.owed += number - weightBase
			continue
		}
		inTable := number < m.firstFresh
		if inTable && m.withTable {
			m.owed++
		}
		if m.owed <= 0 {
			continue
		}
		m.marked.Set(uint(number))
		if m.owed--; inTable {
			m.found++
		} else {
			m.gone, m.withheld = m.gone+1, m.withheld+1
		}
	}
	return nil
}
