package table

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
)

// reading is one query's use of one table.
type reading struct {
	scan.Table
	counter  *storage.Counter
	snapshot int64
	totals   segment.Totals
	zone     *time.Location
}

func (t *Table) newReading(ctx context.Context, noPrune bool) (r *reading, err error) {
	r = &reading{counter: storage.NewCounter(t.store)}
	r.Table = scan.Table{Store: r.counter, Definition: t.definition, NoPrune: noPrune, Tally: new(scan.Tally)}
	if t.index == nil {
		footers := t.footers.Through(r.Store)
		footers.NoPrune = noPrune
		r.Source, r.totals = footers, footers.Totals()
		return r, nil
	}
	v := t.index.View().Through(r.counter)
	if r.zone, err = t.index.Zone(v); err != nil {
		return nil, err
	}
	r.Store, r.Source = snapshot.FindingReplaced(r.counter), scan.Indexed{View: v}
	r.Definition, r.snapshot, r.totals = v.Snapshot.Definition, v.Snapshot.Number, v.Totals
	if !noPrune {
		return r, nil
	}
	var files []*scan.File
	for _, f := range v.Files() {
		files = append(files, scan.FileOf(f.Source))
	}
	footers, err := scan.ReadFooters(ctx, r.Store, r.Definition, files)
	footers.NoPrune = true
	r.Source = footers
	return r, err
}

func (r *reading) scan(ctx context.Context, request scan.Request, splits []stripecache.Split, emit func(*column.Batch) error) error {
	if splits == nil && request.Filter == filter.All && len(request.Columns) == 0 && !r.NoPrune {
		return scan.Limit(request.Limit, emit, func(emit func(*column.Batch) error) error {
			return emit(&column.Batch{Len: int(r.totals.Rows)})
		})
	}
	stripes, err := r.Source.Stripes(ctx, request.Filter)
	if err == nil && splits != nil {
		stripes, err = r.within(ctx, stripes, splits)
	}
	if err != nil {
		return err
	}
	return r.ScanStripes(ctx, stripes, request, emit)
}

// within keeps the stripes that the splits select. A split of a file that the
// snapshot lacks is an error, since its rows would silently go missing.
func (r *reading) within(ctx context.Context, stripes []scan.Stripe, splits []stripecache.Split) ([]scan.Stripe, error) {
	byFile, unseen := map[string][]stripecache.Split{}, map[string]bool{}
	for _, s := range splits {
		path := r.relative(s.File)
		byFile[path], unseen[path] = append(byFile[path], s), true
	}
	stripes = slices.DeleteFunc(stripes, func(stripe scan.Stripe) bool {
		delete(unseen, stripe.File.Path)
		return !slices.ContainsFunc(byFile[stripe.File.Path], func(s stripecache.Split) bool {
			return s.Offset <= stripe.Info.Offset && stripe.Info.Offset-s.Offset < max(s.Length, 1)
		})
	})
	if len(unseen) == 0 {
		return stripes, nil
	}
	all, err := r.Source.Stripes(ctx, filter.All)
	if err != nil {
		return nil, err
	}
	for _, stripe := range all {
		delete(unseen, stripe.File.Path)
	}
	for _, s := range splits {
		if unseen[r.relative(s.File)] {
			return nil, fault.Usage("%s is not a file of snapshot %d; read the snapshot that the splits came from", s.File, r.snapshot)
		}
	}
	return stripes, nil
}

// relative returns a file's name in the snapshot, wherever it now lies.
func (r *reading) relative(file string) string {
	if rest, ok := strings.CutPrefix(file, r.Store.Location()); ok && strings.IndexAny(rest, `/\`) == 0 {
		file = strings.ReplaceAll(rest[1:], rest[:1], "/")
	}
	return strings.TrimPrefix(file, snapshot.ReplacedFolder)
}

func (r *reading) stats() ReadStats {
	read, requests := r.Tally.Counts(), r.counter.Counts()
	return ReadStats{
		Location: r.Store.Location(), Snapshot: r.snapshot,
		Files: r.totals.Files, FilesRead: read.Files,
		Stripes: r.totals.Stripes, StripesRead: read.Stripes,
		RowGroups: read.GroupsSeen, RowGroupsRead: read.Groups,
		Requests: requests.Requests(), Bytes: r.totals.Bytes, BytesRead: requests.BytesRead,
	}
}
