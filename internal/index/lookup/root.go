package lookup

import (
	"encoding/binary"
	"math"
	"sort"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

const (
	// Magic starts a run and its root: the format's name, and its version.
	Magic = "OSLK\x01"
	// MaxGroups is the most row groups that one run covers.
	MaxGroups = math.MaxUint32
)

// File is a data file that a run covers.
type File struct {
	// ID is the file's id in its segment.
	ID uint64
	// Groups has the number of row groups in each stripe.
	Groups []uint32
}

// Fence describes a page: its place, and its least and greatest code.
type Fence struct {
	First, Last uint64
	Extent      wire.Extent
}

// Root is a run's directory. It is immutable once parsed.
type Root struct {
	Files  []File
	Fences []Fence
	// starts has the first group of each file, and then the number of groups.
	starts []uint32
}

func (r *Root) encode() []byte {
	b := wire.AppendInt([]byte(Magic), len(r.Files))
	for _, f := range r.Files {
		b = wire.AppendInt(binary.LittleEndian.AppendUint64(b, f.ID), len(f.Groups))
		for _, n := range f.Groups {
			b = wire.AppendInt(b, n)
		}
	}
	b = wire.AppendInt(b, len(r.Fences))
	previous := uint64(0)
	for _, f := range r.Fences {
		b = binary.AppendUvarint(binary.AppendUvarint(b, f.First-previous), f.Last-f.First)
		b, previous = wire.AppendInt(b, f.Extent.Length), f.Last
	}
	return b
}

// ParseRoot reads the root that lies at the given offset of its run.
func ParseRoot(payload []byte, offset int64) (*Root, error) {
	d := wire.Decoder{Data: payload}
	d.Magic(Magic[:4], uint64(Magic[4]))
	r := &Root{Files: make([]File, d.Count(9))}
	total := int64(0)
	for i := range r.Files {
		r.starts = append(r.starts, uint32(total))
		r.Files[i] = File{ID: d.Uint64(), Groups: make([]uint32, d.Count(1))}
		for s := range r.Files[i].Groups {
			n := d.Int(MaxGroups - total)
			r.Files[i].Groups[s], total = uint32(n), total+n
		}
	}
	r.starts = append(r.starts, uint32(total))
	r.Fences = make([]Fence, d.Count(3))
	previous := Fence{Extent: wire.Extent{Length: int64(len(Magic))}}
	for i := range r.Fences {
		f := &r.Fences[i]
		f.First = previous.Last + d.Uvarint()
		f.Last = f.First + d.Uvarint()
		f.Extent = wire.Extent{Offset: previous.Extent.End(), Length: d.Int(wire.MaxBlock)}
		if f.First < previous.Last || f.Last < f.First || !f.Extent.Within(offset) {
			d.Fail("lookup page %d is out of order", i)
		}
		previous = *f
	}
	return r, d.End()
}

// Groups returns the number of row groups in a parsed run.
func (r *Root) Groups() uint32 { return r.starts[len(r.Files)] }

// Locate returns the file that holds a group, the stripe of that file, and the
// group's number in that stripe.
func (r *Root) Locate(group uint32) (file, stripe, within int) {
	file = sort.Search(len(r.Files), func(i int) bool { return r.starts[i+1] > group })
	group -= r.starts[file]
	for counts := r.Files[file].Groups; group >= counts[stripe]; stripe++ {
		group -= counts[stripe]
	}
	return file, stripe, int(group)
}

// Pages returns, in order, the pages that may hold any of the sorted codes.
func (r *Root) Pages(codes []uint64) []int {
	var pages []int
	next := 0
	for _, code := range codes {
		next += sort.Search(len(r.Fences)-next, func(i int) bool { return r.Fences[next+i].Last >= code })
		for ; next < len(r.Fences) && r.Fences[next].First <= code; next++ {
			pages = append(pages, next)
		}
	}
	return pages
}
