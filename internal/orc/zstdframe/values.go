package zstdframe

import (
	"encoding/binary"
	"math/bits"
)

const (
	valuesLog   = 17
	goldenRatio = 0x9e3779b97f4a7c15
	// What a sequence costs, roughly: with a recent offset, or besides the bits of another.
	recentPrice, matchPrice = 6 * bit, 7 * bit
)

// Span is a stretch of bytes that holds values of one width.
type Span struct{ From, To, Width int }

// valueTable has, by hash, the last place where a value started. Places count on from one
// frame to the next, so that it needs no clearing.
type valueTable struct {
	latest      *[1 << valuesLog]int32
	base, limit int
	// shift leaves a hash the bits for the part of latest that this frame uses.
	shift uint
}

func (t *valueTable) startFrame(size, keys int) {
	if t.latest == nil || t.limit > 1<<30 {
		t.latest, t.limit = new([1 << valuesLog]int32), 1
	}
	t.base, t.limit = t.limit, t.limit+size
	t.shift = uint(64 - min(bits.Len(uint(keys)), valuesLog))
}

// swap records a place for the key. It returns the one before, or 0 if this frame has none.
func (t *valueTable) swap(key uint64, at int) int {
	slot := &t.latest[key*goldenRatio>>(t.shift&63)%(1<<valuesLog)]
	earlier := int(*slot) - t.base
	earlier &^= earlier >> 63
	*slot = int32(at + t.base)
	return earlier
}

func countValues(spans []Span) (n int) {
	for _, span := range spans {
		n += (span.To - span.From) / span.Width
	}
	return n
}

// found is a match.
type found struct{ start, end, offset int }

// valueParser parses one block.
type valueParser struct {
	*Encoder
	src          []byte
	literalPrice int
	// last has no sequence yet, as the next match may shorten it. Its literals start at done.
	last found
	done int
}

// findValues sets the sequences of the block src[from:], and returns its literals.
func (e *Encoder) findValues(src []byte, from int, spans []Span) []byte {
	e.literals = e.literals[:0]
	p := valueParser{Encoder: e, src: src, literalPrice: meanLiteralPrice(src[from:]), last: found{start: from, end: from}, done: from}
	for _, span := range spans {
		if span.From < from {
			span.From += (from - span.From + span.Width - 1) / span.Width * span.Width
		}
		p.search(span)
	}
	p.addLast()
	e.literals = append(e.literals, src[p.done:]...)
	return e.literals
}

// search looks up each value by a long key, which is a word or both ends of a wider value.
// Failing that it tries the first four bytes, and then the value before.
func (p *valueParser) search(span Span) {
	src, longs, shorts, width, tail := p.src, &p.longKeys, &p.shortKeys, span.Width, max(span.Width-word, 0)
	for at, end := span.From, min(span.To, len(src)-word-tail+1); at < end; at += width {
		head := binary.LittleEndian.Uint64(src[at : at+word])
		long := head
		if tail > 0 {
			long = head*goldenRatio>>3 + binary.LittleEndian.Uint64(src[at+tail:])
		}
		far, near := longs.swap(long, at), shorts.swap(head<<32>>32, at)
		if ahead := p.last.end - at; ahead >= width {
			if ahead > 8*width {
				at += (ahead/width - 4) * width
			}
			continue
		}
		if at < width || binary.LittleEndian.Uint64(src[far:far+word]) == head && p.take(at, at-far, width) ||
			binary.LittleEndian.Uint32(src[near:near+4]) == uint32(head) && p.take(at, at-near, width) {
			continue
		}
		if (binary.LittleEndian.Uint32(src[at-width:at-width+4])^uint32(head))<<8 == 0 {
			p.take(at, width, width)
		}
	}
}

// take accepts the match at a value, if that is cheaper than literals.
func (p *valueParser) take(at, offset, width int) bool {
	src, last := p.src, &p.last
	start, end := at, at+bits.TrailingZeros64(difference(src, at, offset))/8
	if end == at+word {
		end += commonPrefix(src[end:], src[end-offset:])
	}
	for limit := max(last.end, offset); start > limit && src[start-1] == src[start-1-offset]; {
		start--
	}
	saved := end - max(start, last.end)
	if last.end == start+1 && width >= minMatch {
		saved++ // the last match took this byte by chance, and is cheaper if it ends with its value
	}
	price := matchPrice + bit*(bits.Len(uint(offset+3))-1)
	if offset == last.offset || offset == int(p.recent[0]) || offset == int(p.recent[1]) {
		price = recentPrice
	}
	if start < last.end && start-last.start < minMatch {
		start = last.end
	}
	if saved*p.literalPrice <= price || end-start < minMatch {
		return false
	}
	last.end = min(last.end, start)
	p.addLast()
	*last = found{start: start, end: end, offset: offset}
	return true
}

func (p *valueParser) addLast() {
	if last := &p.last; last.start < last.end {
		p.addLiterals(p.src, p.done, last.start)
		p.addSequence(last.start-p.done, last.end-last.start, last.offset)
		p.done = last.end
	}
}

// meanLiteralPrice estimates what a byte of src costs as a literal.
func meanLiteralPrice(src []byte) int {
	const samples, stretch = 8, 120
	var counts byteCounts
	total := 0
	for at := 0; at < len(src); at += max(len(src)/samples, stretch) {
		for _, b := range src[at:min(at+stretch, len(src))] {
			counts[b]++
			total++
		}
	}
	return int(bit * counts.huffmanBits(total) / float32(total))
}
