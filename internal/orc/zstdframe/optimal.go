package zstdframe

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	// longEnough is the length from which a match is taken without weighing others.
	longEnough = 96
	// passes is how often a block is parsed. A further pass gains under 0.1%.
	passes = 3
	// optimalBlock is short, so that prices follow the data and the parser needs little memory.
	optimalBlock = 64 << 10
)

// prefixLengths are the lengths for which the nearest match is looked up. Each adds at most a word.
var prefixLengths = [...]int{3, 4, 6, 8, 12, 20, 28}

type match struct{ length, offset int32 }

// arrival is the cheapest way found to code a block up to some place.
type arrival struct {
	price int32
	// literals counts those since the last match, which is last.
	literals int32
	last     match
	recent   recentOffsets
	// after says how the place where last starts was reached.
	after uint8
}

// Each place is reached in two ways, as they differ in the price of what follows.
const (
	byMatch = iota
	byLiteral
)

// optimalParser finds the sequences that cost least at given prices.
type optimalParser struct {
	// latest has, for each prefix length, the last place of each prefix.
	latest [len(prefixLengths)]valueTable
	// hashes and earlier have, for each place, the hash of its prefix so far, and where each prefix last was.
	hashes  []uint64
	earlier [][len(prefixLengths)]int32
	// matches has those of each place, shortest and nearest first, and firstMatch indexes it.
	matches    []match
	firstMatch []int32
	arrivals   [][2]arrival
	path       []arrival
	prices     prices
}

// improve parses a block again and again, each time at the prices that the last parse would
// have. It sets the sequences, and returns the literals.
func (e *Encoder) improve(src []byte, b block) []byte {
	o, from, recent := &e.optimal, b.from, b.recent
	o.findMatches(src, from)
	o.prices.fitLiterals(b.literals)
	if o.prices.guessCodes(2 * bit); len(e.sequences) > 0 {
		o.prices.fitCodes(e.sequences)
	}
	for pass := 1; ; pass++ {
		o.weigh(src, from, recent)
		e.recent, e.sequences, e.literals = recent, e.sequences[:0], e.literals[:0]
		at := from
		for _, step := range slices.Backward(o.cheapestPath()) {
			e.literals = append(e.literals, src[at:at+int(step.literals)]...)
			if at += int(step.literals + step.last.length); step.last.length > 0 {
				e.addSequence(int(step.literals), int(step.last.length), int(step.last.offset))
			}
		}
		if pass == passes || len(e.sequences) == 0 {
			return e.literals
		}
		o.prices.fitLiterals(e.literals)
		o.prices.fitCodes(e.sequences)
	}
}

// findPrefixes sets where each prefix of each place in the block src[from:] last occurred.
// It takes one length at a time, so that the table stays in the cache.
func (o *optimalParser) findPrefixes(src []byte, from int) {
	size := len(src) - from
	o.hashes, o.earlier = slices.Grow(o.hashes[:0], size)[:size], slices.Grow(o.earlier[:0], size)[:size]
	clear(o.hashes)
	hashed := 0
	for i, n := range prefixLengths {
		if from == 0 {
			o.latest[i].startFrame(16 * size)
		}
		table, shift := o.latest[i], uint(64-8*(n-hashed))&63
		for at, hash := range o.hashes {
			if o.earlier[at][i] = -1; from+at+hashed+word <= len(src) {
				hash = (hash>>32 ^ hash ^ binary.LittleEndian.Uint64(src[from+at+hashed:])<<shift) * goldenRatio
				o.hashes[at], o.earlier[at][i] = hash, int32(table.swap(hash>>32, from+at))
			}
		}
		hashed = n
	}
}

// findMatches lists the matches at each place of the block src[from:].
func (o *optimalParser) findMatches(src []byte, from int) {
	o.findPrefixes(src, from)
	o.matches, o.firstMatch = o.matches[:0], o.firstMatch[:0]
	covered := 0 // by a match that is long enough
	for at := from; at < len(src); at++ {
		if o.firstMatch = append(o.firstMatch, int32(len(o.matches))); at < covered {
			continue
		}
		longest := minMatch - 1
		for i, earlier := range &o.earlier[at-from] {
			if earlier < 0 || int(earlier) == at || prefixLengths[i] <= longest {
				continue
			}
			if length := commonPrefix(src[at:], src[earlier:]); length > longest {
				longest, o.matches = length, append(o.matches, match{int32(length), int32(at) - earlier})
			}
		}
		if longest >= longEnough {
			covered = at + longest - longEnough/4
		}
	}
	o.firstMatch = append(o.firstMatch, int32(len(o.matches)))
}

// weigh sets the arrivals at each place of the block src[from:].
func (o *optimalParser) weigh(src []byte, from int, recent recentOffsets) {
	const never, hopeless = math.MaxInt32 / 2, 12 * bit
	size, p := len(src)-from, &o.prices
	o.arrivals = slices.Grow(o.arrivals[:0], size+1)[:size+1]
	for i := range o.arrivals {
		o.arrivals[i][byMatch].price, o.arrivals[i][byLiteral].price = never, never
	}
	// A price includes that of the count of the literals since the last match.
	noLiterals := p.literalCount(0)
	var lengthPrices [longEnough]int32
	for n := int32(minMatch); n < longEnough; n++ {
		lengthPrices[n] = p.matchLength(n) + noLiterals
	}
	var oneMore [64]int32
	for n := range int32(len(oneMore)) {
		oneMore[n] = p.literalCount(n+1) - p.literalCount(n)
	}
	o.arrivals[0][byMatch] = arrival{price: noLiterals, recent: recent}
	for i := 0; i < size; i++ {
		here, at, skip := o.arrivals[i:], from+i, int32(0)
		offer := func(way uint8, shortest int32, m match) {
			a := &here[0][way]
			next := arrival{last: m, recent: a.recent, after: way}
			price := a.price + p.offset(next.recent.use(uint32(m.offset), int(a.literals)))
			if m.length >= longEnough {
				if next.price = price + p.matchLength(m.length) + noLiterals; next.price < here[m.length][byMatch].price {
					here[m.length][byMatch] = next
				}
				skip = max(skip, m.length)
				return
			}
			for n := shortest; n <= m.length; n++ {
				if next.price = price + lengthPrices[n]; next.price < here[n][byMatch].price {
					next.last.length = n
					here[n][byMatch] = next
				}
			}
		}
		for way := range uint8(2) {
			a := &here[0][way]
			if a.price > here[0][1-way].price+hopeless {
				continue
			}
			price := a.price + p.literal[src[at]]
			if n := a.literals; int(n) < len(oneMore) {
				price += oneMore[n]
			} else if n&(n+1) == 0 { // longer counts change their code at powers of two
				price += p.literalCount(n+1) - p.literalCount(n)
			}
			if next := &here[1][byLiteral]; price < next.price {
				*next = *a
				next.price, next.literals = price, a.literals+1
			}
			for _, offset := range a.recent {
				if int(offset) <= at && at+word <= len(src) && difference(src, at, int(offset))<<40 == 0 {
					offer(way, minMatch, match{int32(commonPrefix(src[at:], src[at-int(offset):])), int32(offset)})
				}
			}
		}
		way, shortest := cheaper(&here[0]), int32(minMatch)
		for _, m := range o.matches[o.firstMatch[i]:o.firstMatch[i+1]] {
			offer(way, shortest, m)
			shortest = m.length + 1
		}
		if skip > 0 {
			i += int(skip) - 1
		}
	}
}

func cheaper(ways *[2]arrival) uint8 {
	if ways[byLiteral].price < ways[byMatch].price {
		return byLiteral
	}
	return byMatch
}

// cheapestPath returns the block's steps, last first. Each is some literals and then a match,
// which in the last step is empty.
func (o *optimalParser) cheapestPath() []arrival {
	at := int32(len(o.arrivals) - 1)
	step := arrival{after: cheaper(&o.arrivals[at])}
	for o.path = o.path[:0]; ; {
		at -= step.last.length
		step.literals = o.arrivals[at][step.after].literals
		o.path = append(o.path, step)
		if at -= step.literals; at == 0 {
			return o.path
		}
		step = o.arrivals[at][byMatch]
	}
}
