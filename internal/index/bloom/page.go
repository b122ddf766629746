package bloom

import (
	"encoding/binary"
	"math/bits"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/orcsmith/orcsmith/internal/index/wire"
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

// AppendStripe adds a stripe to an encoded page. An empty filter stands for a
// stripe that may hold anything.
func AppendStripe(page, filter []byte) []byte { return wire.AppendBytes(page, filter) }

// Split returns the encoded filter of each stripe of a page.
func Split(page []byte, stripes int) ([][]byte, error) {
	d := wire.Decoder{Data: page}
	filters := make([][]byte, min(stripes, len(page)+1))
	for i := range filters {
		filters[i] = d.Bytes()
	}
	return filters, d.End()
}

// shape is what filters must share to be probed together. One with no hashes passes all.
type shape struct{ size, hashes uint32 } // size is in bytes

// part is one bloom filter. A plain one starts at start in the page's data. In a slab,
// its bit i is bit bitInByte of the byte at start + i*stride.
type part struct {
	shape
	start, stride, stripe uint32
	bitInByte             uint8
}

// slab is filters of one shape, a multiple of 8 of them, stored bit-sliced: all
// their first bits, then all their second bits, and so on. One cache line then
// answers for 512 stripes, where a plain filter costs a miss of its own.
type slab struct {
	shape
	start   uint32
	stripes []uint32
}

// Page holds the filters of consecutive stripes, numbered from 0. It is
// immutable, and so safe for concurrent use.
type Page struct {
	data  []byte
	parts []part
	// The parts of stripe i are those from first[i] to first[i+1].
	first []uint32
	// Each part is in a slab or in plain.
	slabs []slab
	plain []*part
}

// Parse reads a page of the given number of stripes.
func Parse(data []byte, stripes int) (*Page, error) {
	if stripes > len(data) {
		return nil, wire.Damaged("a page of %d bytes cannot hold %d filters", len(data), stripes)
	}
	p := &Page{parts: make([]part, 0, stripes), first: make([]uint32, 1, stripes+1)}
	d := wire.Decoder{Data: data}
	for stripe := range uint32(stripes) {
		filter := wire.Decoder{Data: d.Bytes()}
		if len(filter.Data) == 0 {
			p.parts = append(p.parts, part{stripe: stripe})
		}
		for len(filter.Data) > 0 {
			hashes, size := filter.Int(maxHashes), 8*filter.Count(8)
			start := len(data) - len(d.Data) - len(filter.Data)
			if filter.Take(size); size == 0 {
				filter.Fail("a filter has no bits")
			}
			p.parts = append(p.parts, part{shape: shape{uint32(size), uint32(hashes)}, start: uint32(start), stripe: stripe})
		}
		if filter.Err != nil {
			return nil, filter.Err
		}
		p.first = append(p.first, uint32(len(p.parts)))
	}
	if err := d.End(); err != nil {
		return nil, err
	}
	p.arrange(data)
	return p, nil
}

// arrange copies the filters from their stored places, into slabs where it can.
func (p *Page) arrange(stored []byte) {
	byShape := map[shape][]*part{}
	for i := range p.parts {
		byShape[p.parts[i].shape] = append(byShape[p.parts[i].shape], &p.parts[i])
	}
	const padding = 7 // lets a slab's last row be read by words
	p.data = make([]byte, 0, len(stored)+padding)
	for _, parts := range byShape {
		sliced := len(parts) &^ 7
		if sliced > 0 {
			p.addSlab(stored, parts[:sliced])
		}
		for _, f := range parts[sliced:] {
			filter := stored[f.start:][:f.size]
			f.start, p.data, p.plain = uint32(len(p.data)), append(p.data, filter...), append(p.plain, f)
		}
	}
	p.data = p.data[:len(p.data)+padding]
}

func (p *Page) addSlab(stored []byte, parts []*part) {
	s, stride := slab{shape: parts[0].shape, start: uint32(len(p.data))}, uint32(len(parts)/8)
	p.data = p.data[:len(p.data)+len(parts)*int(s.size)]
	for i := range s.size {
		rows := p.data[s.start+8*i*stride:]
		for column := range stride {
			var square uint64
			for bitInByte, f := range parts[8*column:][:8] {
				square |= uint64(stored[f.start+i]) << (8 * bitInByte)
			}
			square = transpose(square)
			for bit := range uint32(8) {
				rows[bit*stride+column] = byte(square >> (8 * bit))
			}
		}
	}
	for n, f := range parts {
		f.start, f.stride, f.bitInByte, s.stripes = s.start+uint32(n/8), stride, uint8(n%8), append(s.stripes, f.stripe)
	}
	p.slabs = append(p.slabs, s)
}

// transpose swaps bit j of byte i with bit i of byte j.
func transpose(x uint64) uint64 {
	t := (x ^ x>>7) & 0x00aa00aa00aa00aa
	x ^= t ^ t<<7
	t = (x ^ x>>14) & 0x0000cccc0000cccc
	x ^= t ^ t<<14
	t = (x ^ x>>28) & 0x00000000f0f0f0f0
	return x ^ t ^ t<<28
}

// Size returns about how many bytes the page keeps in memory.
func (p *Page) Size() int64 { return int64(cap(p.data) + 36*cap(p.parts)) }

func (p *Page) passes(f *part, probe Probe) bool {
	for _, location := range probe[:f.hashes] {
		at := location % (uint64(f.size) * 8)
		offset, bitInByte := at*uint64(f.stride), f.bitInByte
		if f.stride == 0 {
			offset, bitInByte = at/8, uint8(at%8)
		}
		if p.data[uint64(f.start)+offset]>>bitInByte&1 == 0 {
			return false
		}
	}
	return true
}

// MayContain reports whether a stripe may hold the probe's code.
func (p *Page) MayContain(stripe int, probe Probe) bool {
	for i := p.first[stripe]; i < p.first[stripe+1]; i++ {
		if p.passes(&p.parts[i], probe) {
			return true
		}
	}
	return false
}

// MatchCost returns the cost of AppendMatches, in calls of MayContain.
func (p *Page) MatchCost() int { return len(p.plain) + 4*len(p.slabs) + len(p.parts)/64 }

// AppendMatches appends every stripe that may hold the probe's code, in any
// order and perhaps more than once.
func (p *Page) AppendMatches(dst []uint32, probe Probe) []uint32 {
	for _, f := range p.plain {
		if p.passes(f, probe) {
			dst = append(dst, f.stripe)
		}
	}
	var buffer [maxHashes]uint64
	for _, s := range p.slabs {
		rows, stride := buffer[:s.hashes], uint64(len(s.stripes)/8)
		for i := range rows {
			rows[i] = uint64(s.start) + probe[i]%(uint64(s.size)*8)*stride
		}
		for first := 0; first < len(s.stripes); first += 64 {
			passed := ^uint64(0) >> max(0, first+64-len(s.stripes))
			for _, row := range rows {
				passed &= binary.LittleEndian.Uint64(p.data[row+uint64(first/8):])
			}
			for ; passed != 0; passed &= passed - 1 {
				dst = append(dst, s.stripes[first+bits.TrailingZeros64(passed)])
			}
		}
	}
	return dst
}
