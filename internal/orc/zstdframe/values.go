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

// valueTable has, by hash, the last place where a key started.
type valueTable struct {
	latest *[1 << valuesLog]int32
	// shift leaves a hash the bits for the part of latest that this frame uses.
	shift uint
}

// startFrame empties the table for so many keys. That also brings it into the cache, far
// sooner than lookups would.
func (t *valueTable) startFrame(keys int) {
	if t.latest == nil {
		t.latest = new([1 << valuesLog]int32)
	}
	log := min(bits.Len(uint(keys|1)), valuesLog)
	t.shift = uint(64 - log)
	clear(t.latest[:1<<log])
}

// swap records a place for the key. It returns the one before, or 0 if there is none.
func (t valueTable) swap(key uint64, at int) int {
	slot := &t.latest[key*goldenRatio>>(t.shift&63)%(1<<valuesLog)]
	earlier := int(*slot)
	*slot = int32(at)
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
		// The first value has none before it.
		if from := max(from, span.Width); span.From < from {
			span.From += (from - span.From + span.Width - 1) / span.Width * span.Width
		}
		p.search(span)
	}
	p.addLast()
	e.literals = append(e.literals, src[p.done:]...)
	return e.literals
}

// search finds the matches of a span. It looks up a batch of values before it weighs any, so
// that the lookups need not wait for one another.
func (p *valueParser) search(span Span) {
	var offsets [32]int32
	width := span.Width
	end := min(span.To, len(p.src)-max(width, word)+1)
	for at := span.From; at < end; {
		if ahead := p.last.end - at; ahead > 8*width {
			at += (ahead/width - 4) * width
			continue
		}
		batch := offsets[:min(len(offsets), (end-at+width-1)/width)]
		p.lookUp(batch, at, width)
		for _, offset := range batch {
			if offset != 0 && at+width > p.last.end {
				p.take(at, int(offset), width)
			}
			at += width
		}
	}
}

// lookUp sets the offset of a match, or 0, for each value from at on. It prefers a match of
// the long key, which is a word or both ends of a wider value, then one of the first four
// bytes, and then one with the value before.
func (p *valueParser) lookUp(offsets []int32, at, width int) {
	src, longKeys, shortKeys, tail := p.src, p.longKeys, p.shortKeys, max(width-word, 0)
	for i := range offsets {
		head := binary.LittleEndian.Uint64(src[at : at+word])
		far := longKeys.swap(head*goldenRatio>>3+binary.LittleEndian.Uint64(src[at+tail:at+tail+word]), at)
		near := shortKeys.swap(head<<32>>32, at)
		offset := 0
		if (binary.LittleEndian.Uint32(src[at-width:at-width+4])^uint32(head))<<8 == 0 {
			offset = width
		}
		if binary.LittleEndian.Uint32(src[near:near+4]) == uint32(head) {
			offset = at - near
		}
		if binary.LittleEndian.Uint64(src[far:far+word]) == head {
			offset = at - far
		}
		offsets[i], at = int32(offset), at+width
	}
}

// take accepts the match at a value, if that is cheaper than literals.
func (p *valueParser) take(at, offset, width int) {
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
		return
	}
	last.end = min(last.end, start)
	p.addLast()
	last.start, last.end, last.offset = start, end, offset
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
