package load

import (
	"context"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// sieve drops the rows that have an erased value, unless they are held. It does so before they are
// sorted, so no such value ever reaches the store. A nil sieve drops nothing.
type sieve struct {
	columns []snapshot.Erased
	values  guard.Erased
	holds   *guard.Holds
	// guarded is the definition that the guards name columns of, and next what is decided of the one being written.
	guarded, next *layout.Definition
	named         func() (*guard.Values, error)

	mu sync.Mutex
	// dropped is by the number of the file.
	dropped map[int]int64
	kept    guard.Kept
}

func (l *Load) newSieve(ctx context.Context) (*sieve, error) {
	g := l.Settings.Guarded
	if g == nil || len(g.Erased) == 0 {
		return nil, nil
	}
	values, err := guard.ReadErased(ctx, l.Txn.Store(), g.Erased)
	holds := l.holds()
	return &sieve{
		columns: g.Erased, values: values, holds: holds, guarded: g.Definition, next: &l.Config.Table, dropped: map[int]int64{},
		named: sync.OnceValues(func() (*guard.Values, error) { return holds.Named(ctx) }),
	}, err
}

// before returns a function that passes on the other rows. It is safe for concurrent use.
func (s *sieve) before(ctx context.Context, emit source.Emit) source.Emit {
	if s == nil {
		return emit
	}
	return func(worker int, chunk shape.Chunk) error {
		erased := s.find(chunk)
		if len(erased) == 0 {
			return emit(worker, chunk)
		}
		held, kept, err := s.heldAmong(ctx, chunk, erased)
		if err != nil {
			return err
		}
		goes := make([]bool, chunk.Batch.Len)
		for _, row := range erased {
			goes[row] = true
		}
		for _, at := range held {
			goes[erased[at]] = false
		}
		staying := make([]int32, 0, len(goes))
		for row, gone := range goes {
			if !gone {
				staying = append(staying, int32(row))
			}
		}
		s.count(int(chunk.Arrival>>shape.FileShift), int64(len(erased)-len(held)), kept)
		chunk.Batch = rowsOf(chunk.Batch, staying)
		return emit(worker, chunk)
	}
}

func rowsOf(b *column.Batch, rows []int32) *column.Batch {
	chosen := &column.Batch{Schema: b.Schema, Len: len(rows)}
	for _, v := range b.Columns {
		some := column.NewVector(v.Type)
		some.AppendRows(v, rows)
		chosen.Columns = append(chosen.Columns, some)
	}
	return chosen
}

// find returns, in order, the rows with an erased value.
func (s *sieve) find(chunk shape.Chunk) (rows []int32) {
	for i, erased := range s.columns {
		for _, name := range erased.Columns {
			v, err := likelyValues(chunk, name, s.next)
			if err != nil {
				// If the types really clash, a later step says so.
				v = chunk.Batch.Columns[chunk.Shape.Index(name)]
			}
			if v != nil {
				rows = s.values[i].Find(rows, v)
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// heldAmong returns the places in rows of those that are held.
func (s *sieve) heldAmong(ctx context.Context, chunk shape.Chunk, rows []int32) ([]int32, guard.Kept, error) {
	if s.holds == nil {
		return nil, guard.Kept{}, nil
	}
	table, theirs := &shape.Shape{First: -1, Origin: "the table"}, &shape.Shape{Origin: chunk.Shape.Origin}
	tested := &column.Batch{}
	for _, name := range s.holds.Tested(s.guarded) {
		c, _ := s.guarded.Column(name)
		table.Forms = append(table.Forms, shape.Form{Name: c.Name, Type: c.Type})
		if at := chunk.Shape.Index(name); at >= 0 {
			theirs.Forms, tested.Columns = append(theirs.Forms, chunk.Shape.Forms[at]), append(tested.Columns, chunk.Batch.Columns[at])
		}
	}
	final, err := shape.Likely(table, theirs)
	if err == nil {
		tested, err = shape.Chunk{Shape: theirs, Batch: rowsOf(tested, rows)}.In(final)
	}
	if err != nil {
		return nil, guard.Kept{}, err
	}
	return s.holds.Among(ctx, s.guarded, tested)
}

func (s *sieve) count(file int, dropped int64, kept guard.Kept) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropped[file] += dropped
	s.kept.Add(kept)
}

// scrubbing returns a function that passes on bad records without their erased values.
func (s *sieve) scrubbing(reject func(quarantine.Record) error) func(quarantine.Record) error {
	if s == nil {
		return reject
	}
	return func(record quarantine.Record) error {
		named, err := s.named()
		if err != nil {
			return err
		}
		if !named.In(record.Raw) {
			record.Raw, record.Reason = []byte(s.values.ScrubDistinctive(string(record.Raw))), s.values.ScrubDistinctive(record.Reason)
		}
		return reject(record)
	}
}

// settle moves the dropped rows, in an intake's counts, from those that were written to those that were erased.
// pieces are the intake's, if the rows told which they were from.
func (s *sieve) settle(intake *Intake, pieces []source.Piece) {
	if s == nil {
		return
	}
	intake.HeldErased = s.kept
	for number, rows := range s.dropped {
		intake.Report.Rows, intake.Report.Erased = intake.Report.Rows-rows, intake.Report.Erased+rows
		if at := slices.IndexFunc(pieces, func(p source.Piece) bool { return p.Number == number }); at >= 0 {
			file := &intake.Report.Files[at]
			file.Rows, file.Erased = file.Rows-rows, file.Erased+rows
		}
	}
}
