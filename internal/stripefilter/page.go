package stripefilter

import (
	"encoding/binary"
	"slices"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/orcsmith/orcsmith/internal/indexwire"
)

// PageSize is the size at which a page takes no more stripes.
const PageSize = 256 << 10

// Probe is a code, hashed once for filters of every size.
type Probe []uint64

// NewProbe hashes a code.
func NewProbe(code uint64) Probe {
	var key [8]byte
	binary.LittleEndian.PutUint64(key[:], code)
	return bloom.Locations(key[:], maxHashes)
}

// part is one bloom filter. With no hashes it passes all.
type part struct {
	// Byte i of its size bytes is at start + i*stride in the page's data.
	start, size, stride uint32
	stripe, hashes      uint32
}

// Page holds the filters of consecutive stripes, numbered from 0. It is
// immutable, and so safe for concurrent use.
type Page struct {
	data  []byte
	parts []part
	// The parts of stripe i are those from first[i] to first[i+1].
	first []uint32
	// hashes is the most that any part has.
	hashes uint32
}

// AppendStripe adds a stripe to an encoded page. An empty filter stands for a
// stripe that may hold anything.
func AppendStripe(page, filter []byte) []byte { return indexwire.AppendBytes(page, filter) }

// Split returns the encoded filter of each stripe of a page.
func Split(page []byte, stripes int) ([][]byte, error) {
	d := indexwire.Decoder{Data: page}
	filters := make([][]byte, min(stripes, len(page)+1))
	for i := range filters {
		filters[i] = d.Bytes()
	}
	return filters, d.End()
}

// Parse reads a page of the given number of stripes.
func Parse(data []byte, stripes int) (*Page, error) {
	if stripes > len(data) {
		return nil, indexwire.Damaged("a page of %d bytes cannot hold %d filters", len(data), stripes)
	}
	p := &Page{data: data, parts: make([]part, 0, stripes), first: make([]uint32, 1, stripes+1)}
	d := indexwire.Decoder{Data: data}
	for stripe := range uint32(stripes) {
		filter := indexwire.Decoder{Data: d.Bytes()}
		if len(filter.Data) == 0 {
			p.parts = append(p.parts, part{size: 1, stripe: stripe})
		}
		for len(filter.Data) > 0 {
			hashes, size := filter.Int(maxHashes), 8*filter.Count(8)
			start := len(data) - len(d.Data) - len(filter.Data)
			if filter.Take(size); size == 0 {
				filter.Fail("a filter has no bits")
			}
			p.parts = append(p.parts, part{start: uint32(start), size: uint32(size), stripe: stripe, hashes: uint32(hashes)})
			p.hashes = max(p.hashes, uint32(hashes))
		}
		if filter.Err != nil {
			return nil, filter.Err
		}
		p.first = append(p.first, uint32(len(p.parts)))
	}
	if err := d.End(); err != nil {
		return nil, err
	}
	p.interleave()
	return p, nil
}

// interleave puts side by side the bytes that filters of one size have at each
// position. A probe wants the same position of each, so one cache line then
// serves 64 stripes, not one.
func (p *Page) interleave() {
	bySize := map[uint32][]*part{}
	for i := range p.parts {
		bySize[p.parts[i].size] = append(bySize[p.parts[i].size], &p.parts[i])
	}
	data, next := make([]byte, len(p.data)), 0
	for size, parts := range bySize {
		for n, f := range parts {
			at := next + n
			for _, b := range p.data[f.start:][:size] {
				data[at] = b
				at += len(parts)
			}
			f.start, f.stride = uint32(next+n), uint32(len(parts))
		}
		next += int(size) * len(parts)
	}
	p.data = data
}

// Size returns the bytes that the page keeps in memory.
func (p *Page) Size() int64 { return int64(len(p.data) + 20*cap(p.parts) + 4*cap(p.first)) }

// MayContain reports whether a stripe may hold the probe's code.
func (p *Page) MayContain(stripe int, probe Probe) bool {
parts:
	for i := p.first[stripe]; i < p.first[stripe+1]; i++ {
		f := &p.parts[i]
		for _, location := range probe[:f.hashes] {
			if at := location % (uint64(f.size) * 8); p.data[uint64(f.start)+at>>3*uint64(f.stride)]>>(at&7)&1 == 0 {
				continue parts
			}
		}
		return true
	}
	return false
}

// AppendParts appends what stands, in [Page.Sift], for the stripes from to to.
func (p *Page) AppendParts(dst []uint32, from, to int) []uint32 {
	for i := p.first[from]; i < p.first[to]; i++ {
		dst = append(dst, i)
	}
	return dst
}

// Sift returns, in the buffer of parts, the stripes that may hold the probe's
// code. They are in order, and may repeat.
//
// It loads one bit of many filters, keeps the survivors, and goes on to their
// next bit. No branch depends on a loaded bit, as half would be mispredicted.
func (p *Page) Sift(parts []uint32, probe Probe) []uint32 {
	var loaded [512]uint8
	stripes := parts[:0]
	for alive := range slices.Chunk(parts, len(loaded)) {
		for round := uint32(0); round < p.hashes && len(alive) > 0; round++ {
			p.load(loaded[:len(alive)], alive, round, probe[round])
			kept := 0
			for n, i := range alive {
				alive[kept] = i
				kept += int(loaded[n] & 1)
			}
			alive = alive[:kept]
		}
		for _, i := range alive {
			stripes = append(stripes, p.parts[i].stripe)
		}
	}
	return stripes
}

// load sets the lowest bit of each byte of dst to that of a part at a location.
func (p *Page) load(dst []uint8, parts []uint32, round uint32, location uint64) {
	var size uint32
	var at uint64
	for n, i := range parts {
		f := &p.parts[i]
		if f.size != size {
			size, at = f.size, location%(uint64(f.size)*8)
		}
		if round < f.hashes {
			dst[n] = p.data[uint64(f.start)+at>>3*uint64(f.stride)] >> (at & 7)
		} else {
			dst[n] = 1
		}
	}
}
