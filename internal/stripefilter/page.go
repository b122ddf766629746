package stripefilter

import (
	"encoding/binary"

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

// part is one bloom filter within a page's bytes. With no hashes it passes all.
type part struct {
	start, size uint32 // in bytes
	stripe      uint32
	hashes      uint32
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

// Parse reads a page of the given number of stripes. The page keeps data.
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
			p.parts = append(p.parts, part{uint32(start), uint32(size), stripe, uint32(hashes)})
			p.hashes = max(p.hashes, uint32(hashes))
		}
		if filter.Err != nil {
			return nil, filter.Err
		}
		p.first = append(p.first, uint32(len(p.parts)))
	}
	return p, d.End()
}

// Size returns the bytes that the page keeps in memory.
func (p *Page) Size() int64 { return int64(len(p.data) + 16*cap(p.parts) + 4*cap(p.first)) }

func (p *Page) bit(f *part, location uint64) uint32 {
	at := location % (uint64(f.size) * 8)
	return uint32(p.data[uint64(f.start)+at>>3]>>(at&7)) & 1
}

// MayContain reports whether a stripe may hold the probe's code.
func (p *Page) MayContain(stripe int, probe Probe) bool {
parts:
	for i := p.first[stripe]; i < p.first[stripe+1]; i++ {
		f := &p.parts[i]
		for _, location := range probe[:f.hashes] {
			if p.bit(f, location) == 0 {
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
// It tests one bit of every filter, then the next bit of the survivors, and so
// on. No branch depends on a loaded bit, so the cache misses overlap.
func (p *Page) Sift(parts []uint32, probe Probe) []uint32 {
	for round := uint32(0); round < p.hashes && len(parts) > 0; round++ {
		kept, location := uint32(0), probe[round]
		for _, i := range parts {
			parts[kept] = i
			if f := &p.parts[i]; round < f.hashes {
				kept += p.bit(f, location)
			} else {
				kept++
			}
		}
		parts = parts[:kept]
	}
	for n, i := range parts {
		parts[n] = p.parts[i].stripe
	}
	return parts
}
