package spelling

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
)

// Slack is how many bytes of a buffer must follow the last span, so that whole
// words can be loaded anywhere.
const Slack = 64

// Null is the length of a null's span.
const Null = -1

// Span locates a value's text in a buffer.
type Span struct{ Start, Len int32 }

// Of returns the text, which must not be null.
func (s Span) Of(data []byte) []byte { return data[s.Start : s.Start+s.Len] }

const (
	zeroDigits = 0x3030303030303030
	highBits   = 0x8080808080808080
)

// AppendRun is the fast path. It adds spans to v's buffers for as long as each is null, or is in the
// notation and would not change the evidence. It returns their number, and leaves v's length and nulls
// to the caller. It may also stop early, at any value.
func (nt *Notation) AppendRun(v *column.Vector, data []byte, spans []Span, e *Evidence) (n int) {
	if nt.Kind == column.Double {
		v.Floats = slices.Grow(v.Floats, len(spans))
		n = nt.doubles(v.Floats[v.Len:v.Len+len(spans)], data, spans, e)
		v.Floats = v.Floats[:v.Len+n]
		return n
	}
	v.Ints = slices.Grow(v.Ints, len(spans))
	out := v.Ints[v.Len : v.Len+len(spans)]
	switch nt.Kind {
	case column.Boolean:
		n = nt.booleans(out, data, spans)
	case column.Decimal:
		n = nt.decimals(out, data, spans, e)
	case column.Date:
		n = nt.dates(out, data, spans)
	case column.Timestamp:
		v.Nanos = slices.Grow(v.Nanos, len(spans))
		n = nt.timestamps(out, v.Nanos[v.Len:v.Len+len(spans)], data, spans)
		v.Nanos = v.Nanos[:v.Len+n]
	default:
		n = integers(out, data, spans, e)
	}
	v.Ints = v.Ints[:v.Len+n]
	return n
}

// Admit returns evidence that lets [Notation.AppendRun] take any value that fits a declared type.
func Admit(t *column.Type) Evidence {
	e := Evidence{Traits: ^traits(0), Scales: ^uint64(0), Reach: ^uint64(0), Digits: doubleDigits}
	switch t.Kind {
	case column.Decimal:
		e.Digits = t.Precision - t.Scale
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		e.Digits = (integerBits[t.Kind] - 1) * 3 / 10
	}
	return e
}

func load(data []byte, at int32) uint64 {
	i := uint(uint32(at))
	return binary.LittleEndian.Uint64(data[i : i+8 : i+8])
}

// shortRun reads n digits, from 1 to 8, that start a word. If they are not all
// digits, then bad has one of highBits set.
func shortRun(word uint64, n int32) (value, bad uint64) {
	word = (word ^ zeroDigits) << (uint(64-8*n) & 63)
	bad = word + 0x7676767676767676 | word
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32, bad
}

// digitRun is shortRun for 1 to 19 digits.
func digitRun(data []byte, at, n int32) (value, bad uint64) {
	first := (n-1)&7 + 1
	value, bad = shortRun(load(data, at), first)
	for i := first; i < n; i += 8 {
		next, nextBad := shortRun(load(data, at+i), 8)
		value, bad = value*1e8+next, bad|nextBad
	}
	return value, bad
}

func integers(out []int64, data []byte, spans []Span, e *Evidence) int {
	if !e.has(notTime) {
		return 0
	}
	most := int32(min(e.Digits, shortDigits+1))
	for at := 0; ; at++ {
		if at += plainIntegers(out[at:len(spans)], data, spans[at:], uint32(min(most, plainDigits))); at == len(spans) {
			return at
		}
		var ok bool
		if out[at], ok = otherInteger(data, spans[at], most); !ok {
			return at
		}
	}
}

// plainDigits is the most that plainIntegers reads.
const plainDigits = 16

// plainIntegersPortable reads the leading spans that are null or have up to most
// digits, with no sign and no leading zero. It returns their number.
func plainIntegersPortable(out []int64, data []byte, spans []Span, most uint32) int {
	out = out[:len(spans)]
	for i, s := range spans {
		word := load(data, s.Start)
		// With more than eight digits the shift wraps around, so this reads those before the last eight.
		value, bad := shortRun(word, s.Len)
		if s.Len > 8 {
			low, lowBad := shortRun(load(data, s.Start+s.Len-8), 8)
			value, bad = value*1e8+low, bad|lowBad
		}
		// leading is 0 only for a leading zero: it is the first digit, with the low bit set if that is the only one.
		leading := uint32(byte(word)^'0') | uint32(s.Len-2)>>31
		switch {
		case bad&highBits == 0 && uint32(s.Len-1) < most && leading != 0:
			out[i] = int64(value)
		case s.Len == Null:
			out[i] = 0
		default:
			return i
		}
	}
	return len(spans)
}

// otherInteger reads a negative or very long integer.
func otherInteger(data []byte, s Span, most int32) (int64, bool) {
	s, sign := cutSign(data, s)
	if s.Len < 1 || s.Len > most || data[s.Start] == '0' {
		return 0, false
	}
	value, bad := digitRun(data, s.Start, s.Len)
	return sign * int64(value), bad&highBits == 0 && int64(value) > 0
}

func cutSign(data []byte, s Span) (Span, int64) {
	if data[s.Start] == '-' {
		return Span{s.Start + 1, s.Len - 1}, -1
	}
	return s, 1
}

func (nt *Notation) decimals(out []int64, data []byte, spans []Span, e *Evidence) int {
	scale := int32(nt.Scale)
	most := int32(min(max(e.Digits, 1), shortDigits-nt.Scale))
	if !e.has(notDouble) {
		most = min(most, doubleDigits-scale)
	}
	// A value with more trailing zeros than any before it is new evidence.
	zeros := max(0, scale-int32(bits.TrailingZeros64(e.Reach)))
	for i, s := range spans {
		if s.Len == Null {
			out[i] = 0
			continue
		}
		s, sign := cutSign(data, s)
		length := s.Len - scale - 1
		if length < 1 || length > most || data[s.Start+length] != nt.Mark {
			return i
		}
		whole, bad := shortRun(load(data, s.Start), length)
		fraction, fractionBad := shortRun(load(data, s.Start+length+1), scale)
		if length > 8 || scale > 8 {
			whole, bad = digitRun(data, s.Start, length)
			fraction, fractionBad = digitRun(data, s.Start+length+1, scale)
		}
		value := int64(whole)*powers[scale] + int64(fraction)
		if (bad|fractionBad)&highBits != 0 || !e.coversWhole(whole, length) || sign < 0 && value == 0 ||
			zeros < scale && data[s.Start+s.Len-1-zeros] == '0' && value%powers[zeros+1] == 0 {
			return i
		}
		out[i] = sign * value
	}
	return len(spans)
}

// coversWhole reports whether the digits before a mark have no leading zero and
// add nothing to the evidence.
func (e *Evidence) coversWhole(whole uint64, length int32) bool {
	if whole == 0 {
		return length == 1 && e.has(hasZeroWhole)
	}
	return int64(whole) >= powers[length-1] && int(length) <= e.Digits
}

func (nt *Notation) doubles(out []float64, data []byte, spans []Span, e *Evidence) int {
	for i, s := range spans {
		if s.Len == Null {
			out[i] = 0
			continue
		}
		s, sign := cutSign(data, s)
		if s.Len < 1 || s.Len > doubleDigits+1 {
			return i
		}
		length := int32(1)
		for length < s.Len && data[s.Start+length] != nt.Mark {
			length++
		}
		scale := max(0, s.Len-length-1)
		whole, bad := digitRun(data, s.Start, length)
		var fraction, fractionBad uint64
		if scale > 0 {
			fraction, fractionBad = digitRun(data, s.Start+length+1, scale)
		}
		value := int64(whole)*powers[scale] + int64(fraction)
		padded := length < s.Len && fraction%10 == 0
		if (bad|fractionBad)&highBits != 0 || length > doubleDigits || !e.coversWhole(whole, length) || e.Scales>>scale&1 == 0 ||
			sign < 0 && value == 0 || int(scale) < nt.Scale || padded && (scale != 1 || nt.Scale != 1) {
			return i
		}
		// Both operands are exact, so the quotient is the nearest double.
		out[i] = float64(sign*value) / float64(powers[scale])
	}
	return len(spans)
}

func (nt *Notation) booleans(out []int64, data []byte, spans []Span) int {
	var words [2]uint64
	for i, word := range nt.Words {
		words[i] = load([]byte(word+"\x00\x00\x00\x00"), 0) << (64 - 8*len(word))
	}
	for i, s := range spans {
		// "true" has four letters and "false" five.
		value := s.Len&1 ^ 1
		if s.Len != Null && (s.Len|1 != 5 || load(data, s.Start)<<(uint(64-8*s.Len)&63) != words[value]) {
			return i
		}
		out[i] = int64(value)
	}
	return len(spans)
}

// dateReader reads dates of a fixed layout, and remembers the last.
type dateReader struct {
	layout           string
	year, month, day int32 // positions
	head, tail       uint64
	days             int64
}

func (nt *Notation) dateReader() dateReader {
	layout := nt.Layout[:len("2006-01-02")]
	if nt.isCompact() {
		layout = "20060102"
	}
	rest := strings.Replace(layout, "2006", "yyyy", 1)
	return dateReader{
		layout: layout, head: ^uint64(0), tail: 0,
		year: int32(strings.Index(rest, "yyyy")), month: int32(strings.Index(rest, "01")), day: int32(strings.Index(rest, "02")),
	}
}

func (nt *Notation) isCompact() bool { return len(nt.Layout) == compactLength }

func (d *dateReader) isLast(data []byte, at int32) bool {
	return load(data, at) == d.head && load(data, at+int32(len(d.layout))-8) == d.tail
}

func (d *dateReader) read(data []byte, at int32) bool {
	year, bad := shortRun(load(data, at+d.year), 4)
	month, monthBad := shortRun(load(data, at+d.month), 2)
	day, dayBad := shortRun(load(data, at+d.day), 2)
	c := civil{year: int(year), month: int(month), day: int(day)}
	if (bad|monthBad|dayBad)&highBits != 0 || c.year < firstLikelyYear-70 || c.year > lastLikelyYear || !c.valid() {
		return false
	}
	if len(d.layout) == 8 {
		if c.year < firstLikelyYear {
			return false
		}
	} else if first, second := d.month-1, d.day-1; d.year == 0 && (data[at+first] != d.layout[4] || data[at+second] != d.layout[4]) ||
		d.year != 0 && (data[at+2] != d.layout[2] || data[at+5] != d.layout[2]) {
		return false
	}
	d.head, d.tail, d.days = load(data, at), load(data, at+int32(len(d.layout))-8), c.days()
	return true
}

func (nt *Notation) dates(out []int64, data []byte, spans []Span) int {
	date := nt.dateReader()
	for i, s := range spans {
		switch {
		case s.Len == Null:
			out[i] = 0
		case int(s.Len) == len(nt.Layout) && (date.isLast(data, s.Start) || date.read(data, s.Start)):
			out[i] = date.days
		default:
			return i
		}
	}
	return len(spans)
}

func (nt *Notation) timestamps(out []int64, nanos []int32, data []byte, spans []Span) int {
	date := nt.dateReader()
	clockAt, fixed := int32(len(date.layout)), int32(len(nt.Layout)+len(nt.Suffix))
	for i, s := range spans {
		out[i], nanos[i] = 0, 0
		if s.Len == Null {
			continue
		}
		if s.Len < fixed || !date.isLast(data, s.Start) && !date.read(data, s.Start) {
			return i
		}
		seconds, ok := nt.clock(data, s.Start+clockAt)
		if ok && (s.Len > int32(len(nt.Layout)) || nt.Scale > 0) {
			nanos[i], ok = nt.ending(data, s)
		}
		if !ok {
			return i
		}
		out[i] = date.days*secondsPerDay + seconds - int64(nt.Shift)
	}
	return len(spans)
}

// clock reads the time of day that follows a date.
func (nt *Notation) clock(data []byte, at int32) (int64, bool) {
	const pattern = 0x30303a30303a3030 // 00:00:00
	word := load(data, at+1)
	switch {
	case nt.isCompact():
		word = load(data, at)
		word = word&0xffff | word>>16&0xffff<<24 | word>>32&0xffff<<48 | pattern&0x0000ff0000ff0000
	case data[at] != nt.Layout[10]:
		return 0, false
	case len(nt.Layout) == len("2006-01-02 15:04"):
		word = word&0xffffffffff | pattern&^0xffffffffff
	}
	word ^= pattern
	// A byte overflows into its high bit if it is above the limit for its place.
	bad := (word + 0x767a7f767a7f767d | word) & highBits
	pairs := word*10 + word>>8
	hour := pairs & 0xff
	return int64(hour*3600 + pairs>>24&0xff*60 + pairs>>48&0xff), bad == 0 && hour < 24
}

// ending reads the fraction and the suffix of a time.
func (nt *Notation) ending(data []byte, s Span) (int32, bool) {
	point, end := s.Start+int32(len(nt.Layout)), s.Start+s.Len-int32(len(nt.Suffix))
	if string(data[end:s.Start+s.Len]) != nt.Suffix {
		return 0, false
	}
	digits := end - point - 1
	if digits < 1 || digits > nanoDigits {
		return 0, end == point && nt.Scale <= 0
	}
	value, bad := digitRun(data, point+1, digits)
	fits := int(digits) == nt.Scale || nt.Scale < 0 && data[end-1] != '0'
	return int32(int64(value) * powers[nanoDigits-digits]), fits && data[point] == '.' && bad&highBits == 0
}
