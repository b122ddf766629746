package scan

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
)

// DeletedBetween counts the deleted rows of the stripe from one of its rows up to another.
func (s Stripe) DeletedBetween(from, to int64) int64 {
	if s.File.Deleted == nil {
		return 0
	}
	below := func(row int64) int64 {
		if s.First+row == 0 {
			return 0
		}
		return int64(s.File.Deleted.Rank(uint64(s.First + row - 1)))
	}
	return below(to) - below(from)
}

// LiveRows counts the stripe's rows that are not deleted.
func (s Stripe) LiveRows() int64 { return s.Info.Rows - s.DeletedBetween(0, s.Info.Rows) }

func (s Stripe) allDeleted() bool { return s.File.Deleted != nil && s.LiveRows() == 0 }

// DeletedRows gives in order, as rows of the stripe, the deleted ones from one row up to another.
func (s Stripe) DeletedRows(from, to int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if s.File.Deleted == nil {
			return
		}
		rows := s.File.Deleted.Iterator()
		for rows.AdvanceIfNeeded(uint64(s.First + from)); rows.HasNext(); {
			if row := int64(rows.Next()) - s.First; row >= to || !yield(row) {
				return
			}
		}
	}
}

func (r *stripeReader) deletedIn(group int) int64 {
	first := int64(group) * r.stride()
	return r.stripe.DeletedBetween(first, first+r.groupRows(group))
}

// liveRowsOf lists the rows of a group that are not deleted.
func (r *stripeReader) liveRowsOf(group int, count int64) []int32 {
	first, live := uint64(r.stripe.First+int64(group)*r.stride()), roaring64.New()
	live.AddRange(first, first+uint64(r.groupRows(group)))
	live.AndNot(r.stripe.File.Deleted)
	rows := make([]int32, 0, count)
	for position := range roaring64.Values(live) {
		rows = append(rows, int32(int64(position)-r.stripe.First))
	}
	return rows
}

// withoutDeleted takes the deleted rows out of some of the stripe's, which are in order.
func (s Stripe) withoutDeleted(rows []int32) []int32 {
	if s.File.Deleted == nil || len(rows) == 0 {
		return rows
	}
	deleted := s.File.Deleted.Iterator()
	next := int64(-1)
	return slices.DeleteFunc(rows, func(row int32) bool {
		position := s.First + int64(row)
		if next < position && deleted.HasNext() {
			if deleted.AdvanceIfNeeded(uint64(position)); deleted.HasNext() {
				next = int64(deleted.PeekNext())
			}
		}
		return next == position
	})
}

// Find returns, by path, the positions in their files of the rows that pass the stripes' filters.
// It reads only the filters' columns.
func (t *Table) Find(ctx context.Context, stripes []Stripe, r Request) (map[string]*roaring64.Bitmap, error) {
	f := &finding{rows: make(map[string]*roaring64.Bitmap)}
	var unsettled []Stripe
	for _, stripe := range stripes {
		if stripe.MatchesWhole() {
			f.of(stripe).AddRange(uint64(stripe.First), uint64(stripe.First+stripe.Info.Rows))
		} else {
			unsettled = append(unsettled, stripe)
		}
	}
	r.Columns, r.Limit, r.finding = nil, 0, f
	err := t.ScanStripes(ctx, unsettled, r, func(*column.Batch) error { return nil })
	for i, stripe := range stripes {
		if rows := f.rows[stripe.File.Path]; rows != nil && stripe.File.Deleted != nil && (i == 0 || stripe.File != stripes[i-1].File) {
			rows.AndNot(stripe.File.Deleted)
		}
	}
	return f.rows, err
}

// finding collects the result of [Table.Find].
type finding struct {
	mu   sync.Mutex
	rows map[string]*roaring64.Bitmap
}

func (f *finding) of(s Stripe) *roaring64.Bitmap {
	if f.rows[s.File.Path] == nil {
		f.rows[s.File.Path] = roaring64.New()
	}
	return f.rows[s.File.Path]
}

func (f *finding) add(r *stripeReader, runs []run) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, run := range runs {
		found := f.of(r.stripe)
		if first := r.stripe.First + int64(run.group)*r.stride(); run.rows == nil {
			found.AddRange(uint64(first), uint64(first+r.groupRows(run.group)))
		}
		for _, row := range run.rows {
			found.Add(uint64(r.stripe.First + int64(row)))
		}
	}
}
