package encode

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/simd"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const (
	// maxBoundBytes is the longest string that ORC keeps whole in statistics.
	maxBoundBytes = 1024
	// firstSurrogate is where UTF-16 order, which Java compares in, departs from
	// byte order.
	firstSurrogate = 0xd800
)

// maxDecimalSum is 10^38 - 1.
var maxDecimalSum = column.Int128{Hi: 0x4b3b4ca85a86c47a, Lo: 0x098a223fffffffff}

// stats describes the values of a row group, a stripe or a file.
type stats struct {
	values  uint64
	hasNull bool

	// low and high bound numbers, lengths of lists, and times with the seconds in
	// Hi and the nanoseconds in Lo.
	low, high column.Int128
	bounded   bool
	// sum adds up numbers, true values or lengths.
	sum        column.Int128
	overflowed bool

	lowFloat, highFloat, floatSum float64
	hasNaN                        bool

	// The text bounds are cut to just over maxBoundBytes.
	lowText, highText []byte
	lowHead, highHead head
}

func (s *stats) reset() { *s = stats{lowText: s.lowText[:0], highText: s.highText[:0]} }

func (s *stats) widen(low, high column.Int128) {
	if !s.bounded || low.Compare(s.low) < 0 {
		s.low = low
	}
	if !s.bounded || high.Compare(s.high) > 0 {
		s.high = high
	}
	s.bounded = true
}

func (s *stats) widenFloat(low, high float64) {
	if !s.bounded {
		s.lowFloat, s.highFloat, s.bounded = low, high, true
	}
	s.lowFloat, s.highFloat = min(s.lowFloat, low), max(s.highFloat, high)
}

func (s *stats) widenText(text []byte) {
	// Most values lie between the bounds by their heads, which are quick to compare.
	head := headOf(text)
	if s.lowHead.before(head)&head.before(s.highHead) != 0 {
		return
	}
	text = text[:min(len(text), maxBoundBytes+1)]
	if !s.bounded || bytes.Compare(text, s.lowText) < 0 {
		s.lowText, s.lowHead = append(s.lowText[:0], text...), head
	}
	if !s.bounded || bytes.Compare(text, s.highText) > 0 {
		s.highText, s.highHead = append(s.highText[:0], text...), head
	}
	s.bounded = true
}

// countInside counts the leading strings whose first eight bytes put them between the bounds.
func (s *stats) countInside(offsets []int32, data []byte) int {
	low, high := s.lowHead.first, s.highHead.first
	for i, start := range offsets[:len(offsets)-1] {
		if int(start)+8 > len(data) {
			return i
		}
		head := binary.BigEndian.Uint64(data[start:]) &^ (math.MaxUint64 >> (8 * uint64(offsets[i+1]-start)))
		if head <= low || head >= high {
			return i
		}
	}
	return len(offsets) - 1
}

// head is the first sixteen bytes of a text. Phone numbers, SIMs and cells often share their first eight.
type head struct{ first, second uint64 }

func headOf(text []byte) head {
	switch n := len(text); {
	case n >= 16:
		return head{binary.BigEndian.Uint64(text), binary.BigEndian.Uint64(text[8:])}
	case n >= 8:
		return head{binary.BigEndian.Uint64(text), binary.BigEndian.Uint64(text[n-8:]) << (8 * uint(16-n))}
	}
	return head{first: shortHead(text)}
}

// before returns 1 if h is less than other, and else 0.
func (h head) before(other head) uint64 {
	_, borrow := bits.Sub64(h.second, other.second, 0)
	_, borrow = bits.Sub64(h.first, other.first, borrow)
	return borrow
}

// shortHead returns fewer than eight bytes as a number that orders as they do.
func shortHead(text []byte) (head uint64) {
	for i, b := range text {
		head |= uint64(b) << ((56 - 8*i) & 63)
	}
	return head
}

func (s *stats) add(n column.Int128) {
	lo, carry := bits.Add64(s.sum.Lo, n.Lo, 0)
	hi := s.sum.Hi + n.Hi + int64(carry)
	s.overflowed = s.overflowed || (s.sum.Hi^hi)&(n.Hi^hi) < 0
	s.sum = column.Int128{Lo: lo, Hi: hi}
}

// observeInts takes in at least one value, and returns their bounds.
func (s *stats) observeInts(values []int64) (low, high int64) {
	low, high, sum := simd.Bounds(values)
	s.widen(column.Int128Of(low), column.Int128Of(high))
	// The true sum is low*count plus the sum of the distances from low. If the latter
	// fits in 64 bits, as it usually does, the wrapped sum gives it exactly.
	if over, _ := bits.Mul64(uint64(high-low), uint64(len(values))); over == 0 {
		hi, lo := bits.Mul64(uint64(low), uint64(len(values)))
		s.add(column.Int128{Lo: lo, Hi: int64(hi) - low>>63&int64(len(values))})
		s.add(column.Int128{Lo: uint64(sum) - lo})
		return low, high
	}
	for _, v := range values {
		s.add(column.Int128Of(v))
	}
	return low, high
}

func (s *stats) merge(o *stats, t *column.Type) {
	s.values += o.values
	s.hasNull = s.hasNull || o.hasNull
	s.hasNaN = s.hasNaN || o.hasNaN
	s.overflowed = s.overflowed || o.overflowed
	s.add(o.sum)
	s.floatSum += o.floatSum
	switch layout := t.Layout(); {
	case !o.bounded:
	case layout == column.LayoutFloat:
		s.widenFloat(o.lowFloat, o.highFloat)
	case layout == column.LayoutBytes:
		s.widenText(o.lowText)
		s.widenText(o.highText)
	default:
		s.widen(o.low, o.high)
	}
}

// message returns the statistics as ORC stores them. Where bounds are missing or would
// mislead some reader, it leaves out the whole type-specific message: Java takes one
// without bounds to mean that all values are null.
func (s *stats) message(t *column.Type) meta.Statistics {
	m := meta.Statistics{Values: meta.Some(s.values), HasNull: meta.Some(s.hasNull)}
	if s.values == 0 {
		return m
	}
	low, high := meta.Some(int64(s.low.Lo)), meta.Some(int64(s.high.Lo))
	sum := meta.Optional[int64]{}
	if small := int64(s.sum.Lo); !s.overflowed && s.sum == column.Int128Of(small) {
		sum = meta.Some(small)
	}
	switch t.Kind {
	case column.Boolean:
		m.Boolean = &meta.BooleanStatistics{Trues: meta.Some(s.sum.Lo)}
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		m.Integer = &meta.IntegerStatistics{Min: low, Max: high, Sum: sum}
	case column.Date:
		m.Date = &meta.DateStatistics{Min: low, Max: high}
	case column.Float, column.Double:
		m.Double = s.doubles()
	case column.Decimal:
		m.Decimal = s.decimals(t.Scale)
	case column.String, column.Char, column.Varchar:
		m.String = s.strings(sum)
	case column.Binary:
		m.Binary = &meta.BinaryStatistics{Sum: sum}
	case column.Timestamp, column.Instant:
		m.Timestamp = s.times()
	case column.List, column.Map:
		m.Collection = &meta.CollectionStatistics{MinChildren: s.low.Lo, MaxChildren: s.high.Lo, TotalChildren: s.sum.Lo}
	}
	return m
}

func (s *stats) doubles() *meta.DoubleStatistics {
	if s.hasNaN {
		return nil
	}
	low, high := s.lowFloat, s.highFloat
	// Java's reader orders the two zeros, though they are equal.
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = 0
	}
	return &meta.DoubleStatistics{Min: meta.Some(low), Max: meta.Some(high), Sum: meta.Some(s.floatSum)}
}

func (s *stats) decimals(scale int) *meta.DecimalStatistics {
	text := func(n column.Int128) meta.Optional[string] {
		return meta.Some(string(bloom.AppendDecimal(nil, n, scale)))
	}
	m := &meta.DecimalStatistics{Min: text(s.low), Max: text(s.high)}
	if !s.overflowed && within(s.sum, maxDecimalSum) {
		m.Sum = text(s.sum)
	}
	return m
}

// within reports whether n lies between -limit and limit.
func within(n, limit column.Int128) bool {
	lo, borrow := bits.Sub64(0, limit.Lo, 0)
	return n.Compare(limit) <= 0 && n.Compare(column.Int128{Lo: lo, Hi: -limit.Hi - int64(borrow)}) >= 0
}

func (s *stats) times() *meta.TimestampStatistics {
	if !s.bounded {
		return nil
	}
	low, high := s.low, s.high
	low.Hi, high.Hi = max(low.Hi-calendarSlack(low.Hi), -maxSeconds), high.Hi+calendarSlack(high.Hi)
	if low.Hi < 0 {
		low.Lo = 0 // C++ splits negative milliseconds by truncating division
	}
	return &meta.TimestampStatistics{
		MinUTC:   meta.Some(low.Hi*1000 + int64(low.Lo/1e6)),
		MaxUTC:   meta.Some(high.Hi*1000 + int64(high.Lo/1e6)),
		MinNanos: int32(low.Lo%1e6) + 1,
		MaxNanos: int32(high.Lo%1e6) + 1,
	}
}

// calendarSlack returns more seconds than the Julian and Gregorian calendars are apart at a time.
// Before the two agree, ORC Java compares bounds in one with a condition in the other.
func calendarSlack(seconds int64) int64 {
	const day, driftEvery = 24 * 60 * 60, 40_000 // they part by a day in about 48,700
	before := (firstGregorianDay+2)*day - seconds
	if before <= 0 {
		return 0
	}
	return 12*day + before/driftEvery
}

// strings gives exact bounds where all readers compare them alike, and otherwise
// shorter ones. Those too go in Min and Max, as in Trino's files: ORC Java 1.5 knows
// no LowerBound, and takes a group without Min for one of nulls.
func (s *stats) strings(sum meta.Optional[int64]) *meta.StringStatistics {
	m := &meta.StringStatistics{Min: meta.Some(string(portablePrefix(s.lowText))), Sum: sum}
	prefix := portablePrefix(s.highText)
	if len(prefix) == len(s.highText) {
		m.Max = meta.Some(string(prefix))
		return m
	}
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		if prefix = prefix[:len(prefix)-size]; last+1 < firstSurrogate {
			m.Max = meta.Some(string(prefix) + string(last+1))
			return m
		}
	}
	return nil
}

// portablePrefix returns the leading characters of text, up to maxBoundBytes,
// that are valid and order alike as UTF-8 and as UTF-16.
func portablePrefix(text []byte) []byte {
	n := 0
	for n < len(text) {
		r, size := utf8.DecodeRune(text[n:]) // an invalid byte gives U+FFFD
		if r >= firstSurrogate || n+size > maxBoundBytes {
			break
		}
		n += size
	}
	return text[:n]
}
