package extsort

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"sort"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

// maxFence is the most bytes kept of each page's first key. A prefix is enough to
// divide rows into ranges.
const maxFence = 96

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Run is rows of one shape, ordered by [Options.By]. An exported run is a JSON value.
type Run struct {
	Shape *shape.Shape `json:"shape"`
	// Object names where the pages are, as [Options.Export] or Import gave it.
	Object string    `json:"object"`
	Pages  []PageRef `json:"pages"`

	resident *page // the only page of a run in memory
	size     int   // of the resident page
	arrival  int64 // of the resident page's first row before sorting
	source   io.ReaderAt
}

// PageRef locates a page that has been written out.
type PageRef struct {
	Offset   int64  `json:"at"`
	Size     int    `json:"size"`
	Rows     int    `json:"rows"`
	Checksum uint32 `json:"crc"`
	// Fence is the start of the first row's key.
	Fence []byte `json:"fence"`
}

// Range selects the keys from From up to, but not including, To. An empty end
// is open. Rows of equal keys are always in the same range.
type Range struct {
	From []byte `json:"from,omitempty"`
	To   []byte `json:"to,omitempty"`
}

func fence(key []byte) []byte { return bytes.Clone(key[:min(len(key), maxFence)]) }

// Within returns the runs cut down to the pages that may hold keys of r.
func Within(runs []Run, r Range) []Run {
	var kept []Run
	for _, run := range runs {
		if run.resident == nil {
			pages := run.Pages
			if len(r.To) > 0 {
				pages = pages[:pagesBefore(pages, r.To)]
			}
			run.Pages = pages[max(0, pagesBefore(pages, r.From)-1):]
		}
		if run.resident != nil || len(run.Pages) > 0 {
			kept = append(kept, run)
		}
	}
	return kept
}

func pagesBefore(pages []PageRef, key []byte) int {
	return sort.Search(len(pages), func(i int) bool { return bytes.Compare(pages[i].Fence, key) >= 0 })
}

func (r *Run) pageCount() int {
	if r.resident != nil {
		return 1
	}
	return len(r.Pages)
}

func (r *Run) storedBytes() (total, largestPage int64) {
	for _, ref := range r.Pages {
		total, largestPage = total+int64(ref.Size), max(largestPage, int64(ref.Size))
	}
	return total, largestPage
}

func (r *Run) load(i int) (*page, error) {
	if r.resident != nil {
		return r.resident, nil
	}
	ref := r.Pages[i]
	data := make([]byte, ref.Size)
	if n, err := r.source.ReadAt(data, ref.Offset); n < len(data) {
		return nil, fmt.Errorf("read sorted rows back from %s: %w", r.Object, err)
	}
	if crc32.Checksum(data, castagnoli) != ref.Checksum {
		return nil, fault.Data("sorted rows in %s were damaged at byte %d after they were written; check that disk or store, and run again", r.Object, ref.Offset)
	}
	return openPage(r.Shape, ref.Rows, data, nil), nil
}
