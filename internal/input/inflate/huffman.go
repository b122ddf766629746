package inflate

import "math/bits"

const (
	maxCodeBits = 15
	// Codes of up to tableBits bits take one look-up. Longer ones are rare by construction.
	tableBits = 10
	tableMask = 1<<tableBits - 1

	endOfBlock      = 256
	literalSymbols  = 286
	distanceSymbols = 30
	// The fixed code has two more symbols of each kind, which no valid stream uses.
	fixedLiteralSymbols  = literalSymbols + 2
	fixedDistanceSymbols = distanceSymbols + 2
)

// An entry says what a code means. From the lowest bit: 8 bits for the width of the code
// and its extra bits together, 4 for the width of the code alone, 4 flags, and 16 for the
// value to which the extra bits are added. The zero entry is no code.
type entry uint32

const (
	isLiteral entry = 1 << (12 + iota)
	isNumber        // A length or a distance.
	isEnd
)

func meaning(kind entry, value, extraBits int) entry {
	return entry(value)<<16 | kind | entry(extraBits)
}

func (e entry) withCode(width int) entry { return e + entry(width<<8|width) }

func (e entry) width() uint { return uint(e & 63) }

// number adds to the entry's value the extra bits that follow its code at the start of next.
func (e entry) number(next uint64) uint {
	return uint(e>>16) + uint(next&(1<<e.width()-1)>>(e>>8&15))
}

// The meanings of each alphabet's symbols, from RFC 1951, section 3.2.5.
var literalMeanings, distanceMeanings = func() (literals [fixedLiteralSymbols]entry, distances [fixedDistanceSymbols]entry) {
	for c := range endOfBlock {
		literals[c] = meaning(isLiteral, c, 0)
	}
	literals[endOfBlock] = isEnd
	for i, length := 0, 3; length < maxMatch; i++ {
		extra := max(i/4-1, 0)
		literals[endOfBlock+1+i] = meaning(isNumber, length, extra)
		length += 1 << extra
	}
	literals[literalSymbols-1] = meaning(isNumber, maxMatch, 0)
	for i, distance := 0, 1; i < distanceSymbols; i++ {
		extra := max(i/2-1, 0)
		distances[i] = meaning(isNumber, distance, extra)
		distance += 1 << extra
	}
	return literals, distances
}()

// A code is a canonical Huffman code.
type code struct {
	table  [1 << tableBits]entry
	counts [maxCodeBits + 1]int       // Symbols of each width.
	sorted [fixedLiteralSymbols]entry // In the order of their codes.
}

// build sets up the code in which symbol i has widths[i] bits, and reports whether there is one.
func (c *code) build(widths []uint8, meanings []entry) bool {
	clear(c.counts[:])
	for _, width := range widths {
		c.counts[width]++
	}
	var starts [maxCodeBits + 2]int
	free := 1
	for width := 1; width <= maxCodeBits; width++ {
		starts[width+1] = starts[width] + c.counts[width]
		free = 2*free - c.counts[width]
	}
	// Only a code of one symbol, or of none, may leave patterns unused.
	if used := len(widths) - c.counts[0]; free < 0 || free > 0 && used != c.counts[1] {
		return false
	}
	for symbol, width := range widths {
		if width > 0 {
			c.sorted[starts[width]] = meanings[symbol].withCode(int(width))
			starts[width]++
		}
	}
	// Each doubling of the table repeats the shorter codes for both values of the next bit.
	c.table[0] = 0
	rest, pattern := c.sorted[:], uint16(0)
	for width := 1; width <= tableBits; width++ {
		copy(c.table[1<<(width-1):], c.table[:1<<(width-1)])
		for _, e := range rest[:c.counts[width]] {
			c.table[bits.Reverse16(pattern)>>(16-width)] = e
			pattern++
		}
		rest, pattern = rest[c.counts[width]:], pattern<<1
	}
	return true
}

// search decodes the code at the start of next bit by bit, for what the table lacks.
func (c *code) search(next uint64) entry {
	rank, skipped := 0, 0
	for _, count := range c.counts[1:] {
		rank, next = rank<<1|int(next&1), next>>1
		if rank < count {
			return c.sorted[skipped+rank]
		}
		rank, skipped = rank-count, skipped+count
	}
	return 0
}
