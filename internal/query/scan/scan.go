// Package scan reads the rows of a table that pass a filter.
//
// A [Source] rules out files and stripes. In each stripe that is left, row
// indexes and bloom filters rule out row groups. The filter's columns are then
// fetched and evaluated, and the other columns are fetched only for the groups
// that hold a match. Stripes are read side by side, and come out in order.
package scan

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/storage"
)

// DefaultMemory is the budget of a scan that names none.
const DefaultMemory = 256 << 20

const (
	// maxStripes are under way at once, to hide the store's latency.
	maxStripes = 32
	// maxRequests is enough for a lookup to ask for all its streams at once.
	maxRequests = 128
)

// File is a data file of a table.
type File struct {
	Path string
	Size int64
	// Version, if set, pins every read to that version of the object.
	Version   string
	Partition layout.Values
	// Deleted, unless nil, has the positions of the rows that a scan leaves out. It must not be changed.
	Deleted *roaring64.Bitmap

	// listed marks a file that no index describes.
	listed bool
}

// Stripe is a stripe that may hold a match.
type Stripe struct {
	File   *File
	Number int
	// First is the position in the file of its first row.
	First int64
	// Info counts the deleted rows too.
	Info   meta.StripeInfo
	Layout *meta.Layout
	// Whole is set if one request should fetch all of it, its metadata included.
	Whole bool
	// Groups, unless nil, are the only row groups that can match.
	Groups []int
	// Likely is set if an index of values, and not just bounds, says that it has a match.
	Likely bool
	// Guesses applies on a remote store. If at most this many row groups pass their bloom
	// filters, their output columns are fetched before any row is tested, to save a round trip.
	Guesses int
	// Filter is what the stripe's rows have yet to pass.
	Filter   *filter.Node
	Metadata Metadata
}

// Metadata describes one stripe, from a cache or from its file. Fields are
// positions in the file's schema, and the maps are by ORC column id.
type Metadata interface {
	Open(ctx context.Context) (decode.Stripe, error)
	RowIndexes(ctx context.Context, s decode.Stripe, fields []int) (map[int]*meta.RowIndex, error)
	// Blooms returns a field's filters in a stream of the given kind, or nil.
	Blooms(ctx context.Context, s decode.Stripe, field int, kind meta.StreamKind) (*meta.BloomIndex, error)
}

// Source finds the stripes of a table. It is safe for concurrent use.
type Source interface {
	// Stripes returns, in the table's order, those that may hold a match.
	Stripes(ctx context.Context, f *filter.Node) ([]Stripe, error)
}

// Table is what a scan reads. Columns are positions in the definition's
// QuerySchema, and filters are bound to that schema.
type Table struct {
	Store      storage.Store
	Definition *layout.Definition
	Source     Source
	// NoPrune reads every row group of the stripes that Source gives.
	NoPrune bool
	// Tally, if set, records what is read.
	Tally *Tally
}

// Request says what to read.
type Request struct {
	Filter  *filter.Node
	Columns []int
	// Limit, if positive, is the most rows wanted.
	Limit int64
	// Memory is the budget in bytes, and Threads the most cores used. Zero means
	// DefaultMemory and every core.
	Memory  int64
	Threads int
	// BatchRows, if set, is the most rows in a batch. The default keeps a batch in the processor's cache.
	BatchRows int

	finding *finding
}

// Project returns a schema of some columns of another.
func Project(all *column.Schema, columns []int) *column.Schema {
	schema := &column.Schema{Attributes: all.Attributes}
	for _, c := range columns {
		schema.Fields = append(schema.Fields, all.Fields[c])
	}
	return schema
}

// Scan calls emit with the rows that pass, in the table's order. A batch is
// never empty, and lasts until emit returns. With no columns it has only a Len.
func (t *Table) Scan(ctx context.Context, r Request, emit func(*column.Batch) error) error {
	stripes, err := t.Source.Stripes(ctx, r.Filter)
	if err != nil {
		return err
	}
	return t.ScanStripes(ctx, stripes, r, emit)
}

// ScanStripes is Scan over stripes that Source has given, with their own filters.
func (t *Table) ScanStripes(ctx context.Context, stripes []Stripe, r Request, emit func(*column.Batch) error) error {
	s := t.newScanner(r)
	t.Tally.ask(s.schema, r)
	counted := column.NewBatch(Project(s.schema, r.Columns))
	if len(r.Columns) == 0 && !t.NoPrune {
		stripes, counted.Len = countWhole(stripes)
	}
	most := min(layout.BundleBytes, s.Memory/8)
	first := most
	if r.Limit > 0 {
		stripes, first = stripes[:EnoughStripes(stripes, r.Limit)], 0
	}
	tasks := bundles(stripes, first, most)
	s.requestCost = s.costOfRequest(len(tasks))
	ordered := Ordered{
		Schema: counted.Schema, Tasks: len(tasks), Window: maxStripes, Ramp: r.Limit > 0,
		Reserved: s.Memory * 3 / 4, Buffered: s.Memory / 8,
	}
	return Limit(r.Limit, emit, func(emit func(*column.Batch) error) error {
		if counted.Len > 0 {
			if err := emit(counted); err != nil {
				return err
			}
		}
		return ordered.Run(ctx, func(ctx context.Context, i int, out *Output) error {
			if tasks[i][0].Whole {
				return s.readBundle(ctx, tasks[i], out)
			}
			return s.readStripe(ctx, tasks[i][0], out)
		}, emit)
	})
}

// countWhole counts the rows of the stripes that match whole, and returns the others.
func countWhole(stripes []Stripe) (rest []Stripe, rows int) {
	for _, s := range stripes {
		if s.MatchesWhole() {
			rows += int(s.LiveRows())
		} else {
			rest = append(rest, s)
		}
	}
	return rest, rows
}

// EnoughStripes returns how many leading stripes are sure to hold limit matches.
func EnoughStripes(stripes []Stripe, limit int64) int {
	for i, s := range stripes {
		if s.MatchesWhole() {
			limit -= s.LiveRows()
		}
		if limit <= 0 {
			return i + 1
		}
	}
	return len(stripes)
}

// MatchesWhole reports whether the index shows that every live row of the stripe passes.
func (s Stripe) MatchesWhole() bool { return s.Filter == filter.All && s.Groups == nil }

// Limit passes on the first rows that run emits, and then stops it. A limit
// that is not positive is none.
func Limit(limit int64, emit func(*column.Batch) error, run func(emit func(*column.Batch) error) error) error {
	if limit <= 0 {
		return run(emit)
	}
	// Each limit has its own, so that an inner one does not swallow an outer one's.
	errEnough := errors.New("the limit is reached")
	err := run(func(b *column.Batch) error {
		if int64(b.Len) > limit {
			b = b.Slice(0, int(limit))
		}
		limit -= int64(b.Len)
		if err := emit(b); err != nil || limit > 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// scanner is what the stripes of one scan share.
type scanner struct {
	*Table
	Request
	schema          *column.Schema
	cores, requests chan struct{}
	// requestCost is the widest gap that a fetch reads through.
	requestCost int64
	// fields caches, for each *meta.Layout, the result of matchFields.
	fields sync.Map
}

func (t *Table) newScanner(r Request) *scanner {
	r.Memory, r.BatchRows = cmp.Or(r.Memory, DefaultMemory), cmp.Or(r.BatchRows, maxBatchRows)
	return &scanner{
		Table: t, Request: r, schema: t.Definition.QuerySchema(),
		cores:    make(chan struct{}, cmp.Or(r.Threads, runtime.GOMAXPROCS(0))),
		requests: make(chan struct{}, maxRequests),
	}
}

// withSlot waits for one of a limited number of slots, and runs work in it.
func withSlot(ctx context.Context, slots chan struct{}, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	slots <- struct{}{}
	defer func() { <-slots }()
	return work()
}

// Include returns the position of a column in a list, adding it if need be.
func Include(columns *[]int, col int) int {
	at := slices.Index(*columns, col)
	if at < 0 {
		at, *columns = len(*columns), append(*columns, col)
	}
	return at
}
