package exec

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

// Scan reads one table for one query, and counts what that costs.
type Scan struct {
	// Splits, unless nil, are the only parts of the table to read.
	Splits []Split

	table    scan.Table
	schema   *column.Schema
	counter  *storage.Counter
	snapshot int64
	totals   segment.Totals

	estimated atomic.Pointer[Pruning]
}

// Split selects the stripes of a file that start in a range of bytes or, with no
// Length, the one at Offset. File is a full location, or is relative to the table.
type Split struct {
	File           string
	Offset, Length int64
}

func newScan(store storage.Store, definition *layout.Definition, noPrune bool) *Scan {
	counter := storage.NewCounter(store)
	table := scan.Table{Store: counter, Definition: definition, NoPrune: noPrune, Tally: new(scan.Tally)}
	return &Scan{table: table, schema: definition.QuerySchema(), counter: counter}
}

// ScanFiles returns a scan of files that have no index.
func ScanFiles(store storage.Store, definition *layout.Definition, footers scan.Footers, noPrune bool) *Scan {
	s := newScan(store, definition, noPrune)
	footers = footers.Through(s.counter)
	footers.NoPrune = noPrune
	s.table.Source, s.totals = footers, footers.Totals()
	return s
}

// ScanSnapshot returns a scan of a view. With noPrune it takes only the list of
// files and their deleted rows from the index, and reads their footers now.
func ScanSnapshot(ctx context.Context, store storage.Store, v *prune.View, noPrune bool) (*Scan, error) {
	s := newScan(store, v.Snapshot.Definition, noPrune)
	s.table.Store, s.snapshot, s.totals = snapshot.FindingReplaced(s.counter), v.Snapshot.Number, v.Totals
	if !noPrune {
		s.table.Source = scan.Indexed{View: v.Through(s.counter), Remote: scan.IsRemote(store)}
		return s, nil
	}
	live := v.Files()
	deleted, err := v.Through(s.counter).DeletedIn(ctx, live)
	if err != nil {
		return nil, err
	}
	files := make([]*scan.File, len(live))
	for i, f := range live {
		files[i] = scan.FileOf(f.Source)
		files[i].Deleted = deleted[f.Path]
	}
	footers, err := scan.ReadFooters(ctx, s.table.Store, s.table.Definition, files)
	footers.NoPrune = true
	s.table.Source = footers
	return s, err
}

// Store returns the table's store. Requests through it count as the scan's.
func (s *Scan) Store() storage.Store { return s.counter }

// Schema returns the table's columns, then its partitions that are derived from a time.
func (s *Scan) Schema() *column.Schema { return s.schema }

// Estimate returns the rows of the stripes that may hold a match.
func (s *Scan) Estimate(ctx context.Context, f *filter.Node) (rows int64, err error) {
	stripes, err := s.table.Source.Stripes(ctx, f)
	for _, stripe := range stripes {
		rows += stripe.LiveRows()
	}
	s.estimated.Store(&Pruning{f, len(stripes), rows, s.totals})
	return rows, err
}

// Pruning is what a filter leaves of a table, by metadata alone.
type Pruning struct {
	Filter  *filter.Node
	Stripes int
	Rows    int64
	Of      segment.Totals
}

// Estimated returns the outcome of the last [Scan.Estimate], or nil.
func (s *Scan) Estimated() *Pruning { return s.estimated.Load() }

// Definition returns that of the table.
func (s *Scan) Definition() *layout.Definition { return s.table.Definition }

// Tally returns the record of what the scan has read. Reads that others note there count as the scan's.
func (s *Scan) Tally() *scan.Tally { return s.table.Tally }

// NoPrune reports whether the scan trusts no statistic.
func (s *Scan) NoPrune() bool { return s.table.NoPrune }

// Run implements [Operator]. It is safe for concurrent use.
func (s *Scan) Run(ctx context.Context, r Request, emit Emit) error {
	if s.Splits == nil && r.Filter == filter.All && len(r.Columns) == 0 && !s.table.NoPrune && s.totals.Rows > 0 {
		return scan.Limit(r.Limit, emit, func(emit Emit) error { return emit(&column.Batch{Len: int(s.totals.Rows)}) })
	}
	stripes, err := s.table.Source.Stripes(ctx, r.Filter)
	if err == nil && s.Splits != nil {
		stripes, err = s.within(ctx, stripes)
	}
	if err != nil {
		return err
	}
	r.Memory = min(r.Memory, scan.DefaultMemory) // more would not make it faster
	return s.table.ScanStripes(ctx, stripes, r, emit)
}

// within keeps the stripes that the splits select. A split of a file that the
// snapshot lacks is an error, since its rows would silently go missing.
func (s *Scan) within(ctx context.Context, stripes []scan.Stripe) ([]scan.Stripe, error) {
	byFile, unseen := map[string][]Split{}, map[string]bool{}
	for _, split := range s.Splits {
		path := s.relative(split.File)
		byFile[path], unseen[path] = append(byFile[path], split), true
	}
	stripes = slices.DeleteFunc(stripes, func(stripe scan.Stripe) bool {
		delete(unseen, stripe.File.Path)
		return !slices.ContainsFunc(byFile[stripe.File.Path], func(split Split) bool {
			return split.Offset <= stripe.Info.Offset && stripe.Info.Offset-split.Offset < max(split.Length, 1)
		})
	})
	if len(unseen) == 0 {
		return stripes, nil
	}
	all, err := s.table.Source.Stripes(ctx, filter.All)
	if err != nil {
		return nil, err
	}
	for _, stripe := range all {
		delete(unseen, stripe.File.Path)
	}
	for _, split := range s.Splits {
		if unseen[s.relative(split.File)] {
			return nil, fault.Usage("%s is not a file of snapshot %d; read the snapshot that the splits came from", split.File, s.snapshot)
		}
	}
	return stripes, nil
}

// relative returns a file's name in the snapshot, wherever it now lies.
func (s *Scan) relative(file string) string {
	if rest, ok := strings.CutPrefix(file, s.counter.Location()); ok && strings.IndexAny(rest, `/\`) == 0 {
		file = strings.ReplaceAll(rest[1:], rest[:1], "/")
	}
	return snapshot.PathOf(file)
}

// Cost is table.ReadStats, which documents the fields.
type Cost struct {
	Location                 string
	Snapshot                 int64
	Files, FilesRead         int
	Stripes, StripesRead     int
	RowGroups, RowGroupsRead int
	Bytes, BytesRead         int64
	Requests                 int64
}

// Cost says how much of the table the scan has read so far.
func (s *Scan) Cost() Cost {
	read, requests := s.table.Tally.Counts(), s.counter.Counts()
	return Cost{
		Location: s.counter.Location(), Snapshot: s.snapshot,
		Files: s.totals.Files, FilesRead: read.Files,
		Stripes: s.totals.Stripes, StripesRead: read.Stripes,
		RowGroups: read.GroupsSeen, RowGroupsRead: read.Groups,
		Requests: requests.Requests(), Bytes: s.totals.Bytes, BytesRead: requests.BytesRead,
	}
}
