// Package lookup builds, merges and decodes the runs of an exact index from
// value codes to row groups. docs/format-index.md gives the bytes.
package lookup

import (
	"math"
	"math/bits"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

// Entry says that a row group holds a value with this code. The groups of a run
// are numbered through its files and their stripes, in order.
type Entry struct {
	Code  uint64
	Group uint32
}

func (e Entry) less(o Entry) bool { return e.Code < o.Code || e.Code == o.Code && e.Group < o.Group }

const (
	pageEntries = 4096
	// escape is the quotient from which a gap is written in full.
	escape = 16
)

// appendPage encodes sorted, distinct entries. The gaps between codes are Rice
// coded, which for random codes is within a tenth of a bit of their entropy.
func appendPage(dst []byte, entries []Entry) []byte {
	shift, width := riceShift(entries), uint(0)
	for _, e := range entries {
		width = max(width, uint(bits.Len32(e.Group)))
	}
	w := bitWriter{out: append(wire.AppendInt(dst, len(entries)), byte(shift), byte(width))}
	for i := 0; i < len(entries); {
		if i > 0 {
			w.rice(entries[i].Code-entries[i-1].Code-1, shift)
		}
		end := i + 1
		for end < len(entries) && entries[end].Code == entries[i].Code {
			end++
		}
		w.gamma(uint64(end - i))
		w.write(uint64(entries[i].Group), width)
		for i++; i < end; i++ {
			w.gamma(uint64(entries[i].Group - entries[i-1].Group))
		}
	}
	return w.finish()
}

// riceShift picks the cheapest parameter from a histogram of the gaps' widths.
func riceShift(entries []Entry) uint {
	var widths [65]float64
	for i := 1; i < len(entries); i++ {
		if gap := entries[i].Code - entries[i-1].Code; gap > 0 {
			widths[bits.Len64(gap-1)]++
		}
	}
	best, least := 0, math.Inf(1)
	for shift := range 64 {
		cost := 0.0
		for width, n := range widths {
			switch excess := width - shift; {
			case excess <= 0:
				cost += n * float64(shift+1)
			case excess < bits.Len(escape):
				cost += n * (float64(shift+1) + 0.75*float64(int(1)<<excess) - 0.5)
			default:
				cost += n * (escape + 1 + 64)
			}
		}
		if cost < least {
			best, least = shift, cost
		}
	}
	return uint(best)
}

// Decode appends the entries of the page that fence describes, in a run of the
// given number of groups.
func Decode(dst []Entry, page []byte, fence Fence, groups uint32) ([]Entry, error) {
	d := wire.Decoder{Data: page}
	count, shift, width := uint64(d.Int(pageEntries)), uint(d.Int(63)), uint(d.Int(32))
	if d.Err != nil {
		return nil, d.Err
	}
	r := bitReader{data: d.Data}
	code := fence.First
	for left := count; left > 0; {
		if left < count {
			previous := code
			if code += r.rice(shift) + 1; code <= previous {
				return nil, wire.Damaged("the codes of a lookup page are out of order")
			}
		}
		repeats, group := r.gamma(), r.read(width)
		if repeats > left {
			return nil, wire.Damaged("a lookup page has more entries than it declares")
		}
		for i := range repeats {
			if i > 0 {
				group += r.gamma()
			}
			if group >= uint64(groups) {
				return nil, wire.Damaged("a lookup page names row group %d of %d", group, groups)
			}
			dst = append(dst, Entry{code, uint32(group)})
		}
		left -= repeats
	}
	if count == 0 || code != fence.Last || (r.position+7)/8 != uint(len(r.data)) {
		return nil, wire.Damaged("a lookup page does not end where it should")
	}
	return dst, nil
}
