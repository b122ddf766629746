package decode

import (
	"encoding/binary"
	"math/bits"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// uint128 is the magnitude of a decimal.
type uint128 struct{ hi, lo uint64 }

func (x uint128) less(y uint128) bool { return x.hi < y.hi || x.hi == y.hi && x.lo < y.lo }

// timesTen must not overflow.
func (x uint128) timesTen() uint128 {
	carry, lo := bits.Mul64(x.lo, 10)
	return uint128{x.hi*10 + carry, lo}
}

func (x uint128) divideByTen() (quotient uint128, remainder uint64) {
	quotient.hi = x.hi / 10
	quotient.lo, remainder = bits.Div64(x.hi%10, x.lo, 10)
	return quotient, remainder
}

var powersOfTen = func() (powers [column.MaxPrecision + 1]uint128) {
	powers[0].lo = 1
	for i := range column.MaxPrecision {
		powers[i+1] = powers[i].timesTen()
	}
	return powers
}()

func (c *columnReader) readShortDecimals(values []int64, t *column.Type) {
	data := c.values[0]
	if isDecimal64(c.stripe.Layout, t) {
		data.version2 = true
		data.readInts(values)
	} else {
		scales := c.scratch.readInts(c.values[1], len(values))
		if c.check() != nil {
			return
		}
		uniform := within(scales, int64(t.Scale), int64(t.Scale))
		for i := 0; i < len(values) && data.err == nil; {
			if uniform {
				count, used := simd.SmallVarints(values[i:], data.data)
				i, data.data = i+count, data.data[used:]
			}
			if i += data.readVarints(values[i:], scales[i:], t.Scale); i < len(values) {
				values[i] = int64(data.readDecimal(scales[i], t).Lo)
				i++
			}
		}
	}
	if largest := int64(powersOfTen[t.Precision].lo) - 1; !within(values, -largest, largest) {
		data.fail("a value has too many digits for %v", t)
	}
}

func within(values []int64, least, greatest int64) bool {
	if len(values) == 0 {
		return true
	}
	low, high, _ := simd.Bounds(values)
	return low >= least && high <= greatest
}

// readVarints is the fast path: it reads values for as long as they are at the
// column's scale, short, and well inside the chunk. It returns their number.
func (s *stream) readVarints(values, scales []int64, scale int) int {
	data, n := s.data, 0
	for ; n < len(values) && len(data) >= 8 && scales[n] == int64(scale); n++ {
		value, size := shortVarint(binary.LittleEndian.Uint64(data))
		if size > 8 {
			break
		}
		values[n], data = unzigzag(value), data[size:]
	}
	s.data = data
	return n
}

func (c *columnReader) readWide(v *column.Vector, r rows) {
	slots, data := extend(&v.Wide, r.n), c.values[0]
	scales := c.scratch.readInts(c.values[1], r.values)
	if c.check() != nil {
		return
	}
	for i := 0; i < len(scales) && data.err == nil; i++ {
		slots[i] = data.readDecimal(scales[i], v.Type)
	}
	spread(slots, r)
}

// readDecimal reads a value that was stored at its own scale, and returns it
// at the column's. It never rounds.
func (s *stream) readDecimal(scale int64, t *column.Type) column.Int128 {
	x, negative := s.magnitude()
	if x == (uint128{}) {
		return column.Int128{}
	}
	// A value that is not zero leaves each loop within 39 turns.
	for ; scale > int64(t.Scale); scale-- {
		var dropped uint64
		if x, dropped = x.divideByTen(); dropped != 0 {
			s.fail("a value has more digits after the point than %v holds", t)
			return column.Int128{}
		}
	}
	for ; scale < int64(t.Scale) && x.less(powersOfTen[t.Precision-1]); scale++ {
		x = x.timesTen()
	}
	if scale < int64(t.Scale) || !x.less(powersOfTen[t.Precision]) {
		s.fail("a value has too many digits for %v", t)
	}
	if negative {
		var borrow uint64
		x.lo, borrow = bits.Sub64(0, x.lo, 0)
		x.hi = -x.hi - borrow
	}
	return column.Int128{Lo: x.lo, Hi: int64(x.hi)}
}

// magnitude reads a zigzag varint of up to 128 bits.
func (s *stream) magnitude() (x uint128, negative bool) {
	const lastShift = 126
	for shift := 0; ; shift += 7 {
		b := s.byte()
		if shift == lastShift && b > 3 {
			s.fail("a decimal is longer than 128 bits")
			return uint128{}, false
		}
		if digit := uint64(b & 0x7f); shift < 64 {
			x.lo |= digit << shift
			x.hi |= digit >> (64 - shift)
		} else {
			x.hi |= digit << (shift - 64)
		}
		if b < 0x80 {
			break
		}
	}
	sign := x.lo & 1
	lo, carry := bits.Add64(x.lo>>1|x.hi<<63, sign, 0)
	return uint128{x.hi>>1 + carry, lo}, sign != 0
}
