// Package segment writes, reads and merges a table's index: the segments that
// describe its files and stripes, and the runs of its lookup indexes and deletion vectors.
// docs/format-index.md gives the bytes.
package segment

import (
	"slices"
	"strings"
)

// Folder holds every index object of a table.
const Folder = "_orcsmith/index/"

const (
	segmentSuffix = ".seg"
	spareSuffix   = ".head"
	lookupSuffix  = ".lookup"
	vectorSuffix  = ".vectors"
)

// State is the index of one snapshot. The zero value is an empty table. Nothing
// in this package changes a State that it is given.
type State struct {
	Segments []Ref       `json:"segments,omitempty"`
	Lookups  []LookupRef `json:"lookups,omitempty"`
	Vectors  []VectorRef `json:"vectors,omitempty"`
	// Marks are only in an [Added]. [Apply] stores them as vectors.
	Marks []Mark `json:"-"`
}

// Added is the index of files that are written but not yet committed, and of rows that are to be deleted.
type Added = State

// Totals count what is live.
type Totals struct {
	Files   int   `json:"files"`
	Stripes int   `json:"stripes"`
	Rows    int64 `json:"rows"`
	// Bytes is the size of the data files.
	Bytes int64 `json:"bytes"`
}

func (t *Totals) add(o Totals) {
	t.Files += o.Files
	t.Stripes += o.Stripes
	t.Rows += o.Rows
	t.Bytes += o.Bytes
}

// Ref names a segment and says how to open it with one request.
type Ref struct {
	ID   string `json:"id"`
	Size int64  `json:"size"`
	// Head is the size of the head, which ends the object.
	Head int64 `json:"head"`
	// Opening is how many of the object's last bytes are worth reading at once.
	Opening int64 `json:"opening"`
	// Dropped lists, in order, the positions of files that have left the table.
	Dropped []int  `json:"dropped,omitempty"`
	Live    Totals `json:"live"`
	// Digest is the sum of the live paths' hashes. If both copies of the head are lost,
	// it shows whether a list of files recovered from the folder is the right one.
	Digest uint64 `json:"digest,string"`
}

// Object returns the segment's name in the store.
func (r Ref) Object() string { return Folder + r.ID + segmentSuffix }

// Spare returns the name of the second copy of the segment's head.
func (r Ref) Spare() string { return Folder + r.ID + spareSuffix }

// LookupRef names one sorted run of a column's lookup index.
type LookupRef struct {
	ID string `json:"id"`
	// Column is the name of the indexed column.
	Column string `json:"column"`
	// Coding says how values became codes. A run is of use only while the
	// column's type has the same coding.
	Coding string `json:"coding"`
	Size   int64  `json:"size"`
	// Root is the size of the page directory, which ends the object.
	Root    int64 `json:"root"`
	Entries int64 `json:"entries"`
}

// Object returns the run's name in the store.
func (r LookupRef) Object() string { return Folder + r.ID + lookupSuffix }

// Objects names every index object that the state needs.
func (s State) Objects() []string {
	var names []string
	for _, ref := range s.Segments {
		names = append(names, ref.Object(), ref.Spare())
	}
	for _, ref := range s.Lookups {
		names = append(names, ref.Object())
	}
	for _, ref := range s.Vectors {
		names = append(names, ref.Object())
	}
	return names
}

// Totals counts the live files, and those of their rows that are not deleted.
func (s State) Totals() Totals {
	var t Totals
	for _, ref := range s.Segments {
		t.add(ref.Live)
	}
	deleted, _ := s.Deleted()
	t.Rows -= deleted
	return t
}

// Size returns the bytes of all index objects.
func (s State) Size() int64 {
	var size int64
	for _, ref := range s.Segments {
		size += ref.Size + ref.Head
	}
	for _, ref := range s.Lookups {
		size += ref.Size
	}
	for _, ref := range s.Vectors {
		size += ref.Size
	}
	return size
}

// IsObject reports whether name is one that this package could have written.
func IsObject(name string) bool {
	base, inFolder := strings.CutPrefix(name, Folder)
	id, suffix, _ := strings.Cut(base, ".")
	return inFolder && validID(id) && slices.Contains([]string{segmentSuffix, spareSuffix, lookupSuffix, vectorSuffix}, "."+suffix)
}

const idLength = 32

func validID(id string) bool {
	return len(id) == idLength && strings.Trim(id, "0123456789abcdef") == ""
}
