package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/query/spill"
	"github.com/orcsmith/orcsmith/storage"
)

// Reading says what to read of a feed, and with what.
type Reading struct {
	// Columns are positions in the feed's schema. Rows that are equal in these may cancel.
	Columns  []int
	Memory   int64
	Threads  int
	SpillDir string
}

type reader struct {
	*Feed
	Reading
	// stripes has those of each view, by path.
	stripes map[*prune.View]map[string][]prune.Stripe
}

// Read emits the rows that have gone, and then those that have come.
func (f *Feed) Read(ctx context.Context, reading Reading, emit Emit) error {
	r := reader{f, reading, map[*prune.View]map[string][]prune.Stripe{}}
	schema := scan.Project(f.Schema, r.Columns)
	later := spill.New(schema, 1, r.Memory/4, r.SpillDir)
	defer later.Close()
	var fresh []piece
	for _, pieces := range f.partitions {
		var err error
		switch has := func(sign Sign) bool { return slices.ContainsFunc(pieces, func(p piece) bool { return p.sign == sign }) }; {
		case !has(Deleted):
			fresh = append(fresh, pieces...)
		case !has(Inserted):
			err = r.read(ctx, pieces, emit)
		default:
			err = r.cancel(ctx, pieces, func(b *column.Batch, sign Sign) error {
				if sign == Inserted {
					return later.Add(0, b)
				}
				return emit(b, sign)
			})
		}
		if err != nil {
			return err
		}
	}
	if err := later.Read(ctx, 0, func(b *column.Batch) error { return emit(b, Inserted) }); err != nil {
		return err
	}
	return r.read(ctx, fresh, emit)
}

func (r reader) cancel(ctx context.Context, pieces []piece, emit Emit) error {
	balance := NewBalance(scan.Project(r.Schema, r.Columns), r.Memory/2, r.SpillDir)
	defer balance.Close()
	if err := r.read(ctx, pieces, balance.Add); err != nil {
		return err
	}
	return balance.Emit(ctx, emit)
}

// read scans together the neighbours that have one view and one sign.
func (r reader) read(ctx context.Context, pieces []piece, emit Emit) error {
	for len(pieces) > 0 {
		first, count := pieces[0], 1
		for count < len(pieces) && pieces[count].view == first.view && pieces[count].sign == first.sign {
			count++
		}
		rows, err := r.rowsOf(ctx, pieces[:count])
		if err != nil {
			return err
		}
		request := exec.Request{Filter: filter.All, Columns: r.Columns, Memory: min(r.Memory/4, scan.DefaultMemory), Threads: r.Threads}
		err = exec.Conform(rows, r.Schema).Run(ctx, request, func(b *column.Batch) error { return emit(b, first.sign) })
		if first.view.Snapshot.Definition.Adopted && (errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrChanged)) {
			return &Lost{fmt.Sprintf("another engine has replaced or deleted a file of snapshot %d, so its rows are not known", first.view.Snapshot.Number), err}
		}
		if pieces = pieces[count:]; err != nil {
			return err
		}
	}
	return nil
}

// Lost means that the rows of an earlier snapshot cannot be read any more.
type Lost struct {
	Reason string
	cause  error
}

func (e *Lost) Error() string { return e.Reason + ": ask for the changes from a later snapshot" }
func (e *Lost) Unwrap() error { return e.cause }

func (r reader) rowsOf(ctx context.Context, pieces []piece) (exec.Operator, error) {
	v := pieces[0].view
	if r.stripes[v] == nil {
		all, err := v.Prune(ctx, filter.All)
		if err != nil {
			return nil, err
		}
		r.stripes[v] = map[string][]prune.Stripe{}
		for _, stripe := range all {
			r.stripes[v][stripe.File.Path] = append(r.stripes[v][stripe.File.Path], stripe)
		}
	}
	var stripes []prune.Stripe
	skipped := map[string]*roaring64.Bitmap{}
	for _, p := range pieces {
		stripes, skipped[p.file.Path] = append(stripes, r.stripes[v][p.file.Path]...), p.skipped
	}
	index := scan.Indexed{View: v.Through(r.store)}
	return stripeRows{scan.Table{Store: r.store, Definition: v.Snapshot.Definition, Source: index, Tally: r.Tally}, v.Schema, index.Describe(stripes, filter.All, skipped)}, nil
}

// stripeRows gives all rows of some stripes. It takes no filter.
type stripeRows struct {
	table   scan.Table
	schema  *column.Schema
	stripes []scan.Stripe
}

func (s stripeRows) Schema() *column.Schema { return s.schema }

func (s stripeRows) Estimate(context.Context, *filter.Node) (rows int64, _ error) {
	for _, stripe := range s.stripes {
		rows += stripe.LiveRows()
	}
	return rows, nil
}

func (s stripeRows) Run(ctx context.Context, r exec.Request, emit exec.Emit) error {
	return s.table.ScanStripes(ctx, s.stripes, r, emit)
}
