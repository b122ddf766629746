package edit

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// This file narrows files to some of their rows, so that a small change to a large file reads little.

// pointBytes allows for one value of a filter, with all that is made of it.
const pointBytes = 512

// part is some live rows of a file.
type part struct {
	whole *segment.File
	rows  *roaring64.Bitmap
}

// partOf returns a stand-in for a file, in which only the rows at some positions are live.
// This editor reads, numbers and takes out its rows like those of any file.
func (e *editor) partOf(file *segment.File, rows *roaring64.Bitmap) *segment.File {
	standIn := *file
	standIn.Deleted = segment.Vector{Rows: file.Rows - countOf(rows)}
	e.parts[&standIn] = part{e.wholeOf(file), rows}
	return &standIn
}

// wholeOf returns the file that one stands in for, or else that one.
func (e *editor) wholeOf(file *segment.File) *segment.File {
	if p, is := e.parts[file]; is {
		return p.whole
	}
	return file
}

// rowsIn returns the positions of the rows that read gives.
func (e *editor) rowsIn(ctx context.Context, file *segment.File) (*roaring64.Bitmap, error) {
	if p, is := e.parts[file]; is {
		return p.rows, nil
	}
	rows := roaring64.New()
	rows.AddRange(0, uint64(file.Rows))
	deleted, err := e.view.Deleted(ctx, file)
	if deleted != nil {
		rows.AndNot(deleted)
	}
	return rows, err
}

// stripesOf returns those stripes of the files, in their order, that are among some pruned with f.
func (e *editor) stripesOf(ctx context.Context, files []*segment.File, pruned map[string][]prune.Stripe, f *filter.Node) ([]scan.Stripe, error) {
	var stripes []prune.Stripe
	var whole []*segment.File
	skipped := make(map[string]*roaring64.Bitmap)
	for _, file := range files {
		stripes = append(stripes, pruned[file.Path]...)
		if p, is := e.parts[file]; is {
			skipped[file.Path] = roaring64.Flip(p.rows, 0, uint64(file.Rows))
		} else if len(pruned[file.Path]) > 0 {
			whole = append(whole, file)
		}
	}
	deleted, err := e.view.DeletedIn(ctx, whole)
	maps.Copy(skipped, deleted)
	return scan.Indexed{View: e.view}.Describe(stripes, f, skipped), err
}

// find returns, by path, the positions of the files' live rows that pass.
func (e *editor) find(ctx context.Context, files []*segment.File, f *filter.Node) (rowSet, error) {
	candidates, err := e.candidates(ctx, f)
	if err != nil {
		return nil, err
	}
	return e.findAmong(ctx, files, candidates, f)
}

func (e *editor) findAmong(ctx context.Context, files []*segment.File, candidates map[string][]prune.Stripe, f *filter.Node) (rowSet, error) {
	stripes, err := e.stripesOf(ctx, files, candidates, f)
	if err != nil {
		return nil, err
	}
	return e.table.Find(ctx, stripes, e.request(f, nil))
}

// sample is the rows of some files, as a source of values to look for.
type sample struct {
	from    *editor
	files   []*segment.File
	columns []int
	// nulls makes a null match a null.
	nulls bool
}

var errAllTouched = errors.New("every file is touched")

// sharing returns what of one partition's files may have, in each of the sample's columns, a value
// that the sample has. If the values fit in memory that is parts of files, and otherwise whole ones.
func (e *editor) sharing(ctx context.Context, files []*segment.File, s sample) ([]*segment.File, error) {
	if len(files) == 0 {
		return nil, nil
	}
	points, pending := make([][]filter.Range, len(s.columns)), int64(0)
	takeFilter := func() *filter.Node {
		tests := []*filter.Node{e.inPartitionOf(files[0])}
		for i, col := range s.columns {
			tests, points[i] = append(tests, filter.Within(col, e.view.Schema.Fields[col].Type, points[i], s.nulls)), nil
		}
		pending = 0
		return filter.AllOf(tests...)
	}
	untouched := slices.Clone(files)
	probe := func() error {
		candidates, err := e.candidates(ctx, takeFilter())
		untouched = slices.DeleteFunc(untouched, func(f *segment.File) bool { return len(candidates[f.Path]) > 0 })
		if err == nil && len(untouched) == 0 {
			return errAllTouched
		}
		return err
	}
	most := e.sortMemory() / pointBytes / int64(max(len(s.columns), 1))
	err := s.from.read(ctx, s.files, s.columns, func(b *column.Batch, _ int64) error {
		for i, v := range b.Columns {
			points[i] = appendPoints(points[i], v)
		}
		if pending += int64(b.Len); pending <= most {
			return nil
		}
		return probe()
	})
	if err == nil && rowsOf(s.files) <= most {
		return e.passing(ctx, files, takeFilter())
	}
	if err == nil {
		err = probe()
	}
	if err != nil && !errors.Is(err, errAllTouched) {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(files), func(f *segment.File) bool { return slices.Contains(untouched, f) }), nil
}

// passing returns the parts of the files whose rows pass.
func (e *editor) passing(ctx context.Context, files []*segment.File, f *filter.Node) ([]*segment.File, error) {
	found, err := e.find(ctx, files, f)
	return e.partsOf(files, found), err
}

func appendPoints(points []filter.Range, v *column.Vector) []filter.Range {
	for row := range v.Len {
		if !v.IsNull(row) && (row == 0 || sortkey.Compare(v, row-1, v, row) != 0) {
			points = append(points, filter.Point(v.Type, filter.At(v, row)))
		}
	}
	return points
}
