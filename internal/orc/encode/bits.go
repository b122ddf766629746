package encode

import (
	"math/bits"

	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// bitTrack is a stream of bits, the first in the highest place, in byte RLE.
// Its bytes run on across row groups.
type bitTrack struct {
	byteTrack
	partial byte // the bits of an unfinished byte, in its high places
	used    int
}

func newBitTrack(config *Config, kind meta.StreamKind) *bitTrack {
	return &bitTrack{byteTrack: byteTrack{track: newTrack(config, kind, formBits)}}
}

// noteGroup records that a row group starts with the next bit.
func (t *bitTrack) noteGroup() { t.bitsUsed = append(t.bitsUsed, uint8(t.used)) }

// writeBitmap appends n bits of a bitmap in Arrow's order, or n ones if it is
// empty. It returns how many were ones.
func (t *bitTrack) writeBitmap(s *Scratch, bitmap []byte, n int) (ones int) {
	if len(bitmap) == 0 && t.used == 0 && n%8 == 0 {
		t.Buf = rle.AppendByteRepeat(t.Buf, 0xff, n/8)
		t.Settle(&s.compressor)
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
	carry := t.partial
	for i, b := range source {
		ones += bits.OnesCount8(b)
		packed[i], carry = carry|b>>t.used, b<<(8-t.used)
	}
	packed[len(source)] = carry
	whole := (t.used + n) / 8
	t.partial, t.used = packed[whole], (t.used+n)%8
	t.write(s, packed[:whole])
	return ones
}

// pad writes the unfinished byte, at the end of a stripe.
func (t *bitTrack) pad(s *Scratch) {
	if t.used > 0 {
		t.write(s, []byte{t.partial})
	}
	t.partial, t.used = 0, 0
}
