package encode

import (
	"math/bits"

	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// bitStream is a stream of bits, the first in the highest place, in byte RLE.
// Its bytes run on across row groups.
type bitStream struct {
	byteStream
	partial byte // the bits of an unfinished byte, in its high places
	used    int
}

func newBitStream(config *Config, kind meta.StreamKind) *bitStream {
	return &bitStream{byteStream: byteStream{stream: newStream(config, kind, bitPositions, plainBytes)}}
}

// markBit records that a row group starts with the next bit.
func (st *bitStream) markBit() { st.bitsUsed = append(st.bitsUsed, uint8(st.used)) }

// writeBitmap appends n bits of a bitmap in Arrow's order, or n ones if it is
// empty. It returns how many were ones.
func (st *bitStream) writeBitmap(s *Scratch, bitmap []byte, n int) (ones int) {
	if len(bitmap) == 0 && st.used == 0 && n%8 == 0 {
		st.buf = rle.AppendByteRepeat(st.buf, 0xff, n/8)
		st.compressFull(&s.compressor)
		return n
	}
	packed := resize(&s.bytes, (n+7)/8+1)
	source := packed[:len(packed)-1]
	if len(bitmap) == 0 {
		for i := range source {
			source[i] = 0xff
		}
	} else {
		for i := range source {
			source[i] = bits.Reverse8(bitmap[i])
		}
	}
	if n%8 != 0 {
		source[n/8] &= 0xff << (8 - n%8)
	}
	carry := st.partial
	for i, b := range source {
		ones += bits.OnesCount8(b)
		packed[i], carry = carry|b>>st.used, b<<(8-st.used)
	}
	packed[len(source)] = carry
	whole := (st.used + n) / 8
	st.partial, st.used = packed[whole], (st.used+n)%8
	st.write(s, packed[:whole])
	return ones
}

// pad writes the unfinished byte, at the end of a stripe.
func (st *bitStream) pad(s *Scratch) {
	if st.used > 0 {
		st.write(s, []byte{st.partial})
	}
	st.partial, st.used = 0, 0
}
