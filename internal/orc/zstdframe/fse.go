package zstdframe

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	maxCodes  = 64
	maxStates = 1 << 9
)

// How a block describes a table.
const (
	oneCodeMode = 1
	sharesMode  = 2
)

type histogram [maxCodes]int

// fseTable is the finite state entropy coder of one field of a block's sequences.
type fseTable struct {
	log    uint8 // of the number of states
	states [maxStates]uint16
	codes  [maxCodes]struct {
		// bias, added to a state, has the number of bits to write in its high half.
		bias uint32
		// base, added to the bits that remain, is the index of the next state.
		base int32
	}
}

// describe fits the table to the counts, and appends what a reader needs to
// build the same one.
func (t *fseTable) describe(dst []byte, counts *histogram, total, minLog, maxLog int) (_ []byte, mode byte) {
	if code := slices.Index(counts[:], total); code >= 0 {
		*t = fseTable{}
		return append(dst, byte(code)), oneCodeMode
	}
	t.log = uint8(min(max(bits.Len(uint(total))-2, minLog), maxLog))
	counts.scale(total, 1<<t.log)
	t.build(counts)
	return t.appendShares(dst, counts), sharesMode
}

// scale turns counts into shares of the states, with one at least for each code in use.
func (h *histogram) scale(total, states int) {
	left := states
	for code, n := range h {
		if n > 0 {
			h[code] = max(1, (n*states+total/2)/total)
			left -= h[code]
		}
	}
	for left != 0 {
		step := max(left, -1)
		h[slices.Index(h[:], slices.Max(h[:]))] += step
		left -= step
	}
}

func (t *fseTable) build(shares *histogram) {
	size := 1 << t.log
	var owners [maxStates]uint8
	var next histogram
	at, total := 0, 0
	for code, n := range shares {
		if n == 0 {
			continue
		}
		for range n {
			owners[at] = uint8(code)
			at = (at + size/2 + size/8 + 3) & (size - 1)
		}
		most := int(t.log) - max(bits.Len(uint(n-1))-1, 0)
		t.codes[code].bias, t.codes[code].base = uint32(most<<16-n<<most), int32(total-n)
		next[code], total = total, total+n
	}
	for i, code := range owners[:size] {
		t.states[next[code]] = uint16(size + i)
		next[code]++
	}
}

// appendShares writes each share in as few bits as the states that are left allow.
func (t *fseTable) appendShares(dst []byte, shares *histogram) []byte {
	const leastLog, mostZeros = 5, 3
	w := bitWriter{out: dst}
	w.write(uint64(t.log-leastLog), 4)
	for code, left := 0, 1<<t.log+1; left > 1; code++ {
		width := uint8(bits.Len(uint(left)))
		value, short := shares[code]+1, 1<<width-1-left
		if value < short {
			width--
		} else if value >= 1<<(width-1) {
			value += short
		}
		w.write(uint64(value), width)
		if left -= shares[code]; shares[code] == 0 {
			zeros := slices.IndexFunc(shares[code+1:], func(n int) bool { return n > 0 })
			for code += zeros; zeros >= 0; zeros -= mostZeros {
				w.write(uint64(min(zeros, mostZeros)), 2)
			}
		}
	}
	return w.finish()
}

// start returns a state that stands for the code.
func (t *fseTable) start(code uint8) uint32 {
	c := t.codes[code]
	n := (c.bias + 1<<15) >> 16
	return uint32(t.states[int32((n<<16-c.bias)>>n)+c.base])
}

// encode returns the next state, and the pending bits and their number with those of this step.
func (t *fseTable) encode(state uint32, code uint8, pending uint64, held uint) (uint32, uint64, uint) {
	c := &t.codes[code%maxCodes]
	n := (state + c.bias) >> 16 & 31
	kept := state >> n
	return uint32(t.states[(kept+uint32(c.base))%maxStates]), pending | uint64(state-kept<<n)<<(held&63), held + uint(n)
}

// bitWriter appends bits, lowest first.
type bitWriter struct {
	out  []byte
	bits uint64
	held uint8
}

// write takes up to 56 bits.
func (w *bitWriter) write(value uint64, n uint8) {
	w.bits |= lowBits(value, n) << (w.held & 63)
	w.held += n
	w.out = binary.LittleEndian.AppendUint64(w.out, w.bits)[:len(w.out)+int(w.held/8)]
	w.bits >>= w.held & 56
	w.held %= 8
}

// finish pads to a whole byte.
func (w *bitWriter) finish() []byte {
	w.write(0, -w.held%8)
	return w.out
}
