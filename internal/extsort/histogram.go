package extsort

import (
	"bytes"
	"slices"
	"sort"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

// fencesPerPage is how many keys are sampled from a page in memory. A fence is such a
// key, cut to maxFence bytes.
const fencesPerPage = 32

// Histogram estimates how rows are spread over keys. It comes from all rows, so
// sorted or skewed input cannot mislead it.
type Histogram struct {
	keys   []Key
	fences []weightedFence
}

type weightedFence struct {
	key []byte
	// rows counts those that start at this fence, and before those at earlier ones.
	rows, before int64
}

// Histogram describes the rows after Finish, Reorder or Export.
func (s *Sorter) Histogram() *Histogram {
	h := &Histogram{keys: s.options.By}
	for _, run := range s.runs {
		for _, ref := range run.Pages {
			h.fences = append(h.fences, weightedFence{key: ref.Fence, rows: int64(ref.Rows)})
		}
		if p := run.resident; p != nil {
			o, step := newOrder(h.keys, run.Shape), p.rows/fencesPerPage+1
			for i := 0; i < p.rows; i += step {
				h.fences = append(h.fences, weightedFence{key: fence(o.appendPageKey(nil, p, i)), rows: int64(min(step, p.rows-i))})
			}
		}
	}
	slices.SortFunc(h.fences, func(a, b weightedFence) int { return bytes.Compare(a.key, b.key) })
	var total int64
	for i := range h.fences {
		h.fences[i].before = total
		total += h.fences[i].rows
	}
	return h
}

// Rows returns the exact number of rows.
func (h *Histogram) Rows() int64 { return h.rowsBefore(nil) }

// rowsBefore estimates the rows with keys less than key; all, if it is empty.
func (h *Histogram) rowsBefore(key []byte) int64 {
	n := len(h.fences)
	if len(key) > 0 {
		n = sort.Search(n, func(i int) bool { return bytes.Compare(h.fences[i].key, key) >= 0 })
	}
	if n == 0 {
		return 0
	}
	return h.fences[n-1].before + h.fences[n-1].rows
}

// Ranges divides all keys into at most n ranges with about as many rows each.
func (h *Histogram) Ranges(n int) []Range {
	ranges, total := []Range{{}}, h.Rows()
	for _, f := range h.fences {
		last := &ranges[len(ranges)-1]
		if len(ranges) < n && f.before*int64(n) >= total*int64(len(ranges)) &&
			bytes.Compare(f.key, last.From) > 0 && bytes.Compare(f.key, h.fences[0].key) > 0 {
			last.To = f.key
			ranges = append(ranges, Range{From: f.key})
		}
	}
	return ranges
}

// RowsLike estimates how many rows in r agree with row i of b in the first levels sort
// keys. b has the final shape.
func (h *Histogram) RowsLike(r Range, final *shape.Shape, b *column.Batch, i, levels int) int64 {
	prefix := newOrder(h.keys[:levels], final).appendKey(nil, b.Columns, i)
	if bytes.Compare(prefix, r.From) > 0 {
		r.From = prefix
	}
	// The next level's key starts with a byte below 0xff, as it is ascending.
	if end := append(slices.Clone(prefix), 0xff); len(r.To) == 0 || bytes.Compare(end, r.To) < 0 {
		r.To = end
	}
	if len(r.From) == 0 {
		return h.rowsBefore(r.To)
	}
	return h.rowsBefore(r.To) - h.rowsBefore(r.From)
}
