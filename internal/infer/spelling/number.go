// Package spelling turns the text of values into typed values, and back.
//
// [Evidence] gathers what a column's values have in common, and from that gives the narrowest type in
// which different values stay different. Each value adds to it independently, so neither their order
// nor their division among workers matters. While the type may still change, a value is stored typed
// only if a [Notation] can rebuild its exact text. [Rules] parse text as a known type.
package spelling

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/orcsmith/orcsmith/column"
)

const (
	// doubleDigits is the most decimal digits that every double keeps.
	doubleDigits = 15
	// shortDigits is the most digits of a decimal that is stored in 64 bits.
	shortDigits       = 18
	maxExponentDigits = 3
)

// number is the parts of a number as written.
type number struct {
	sign, mark      byte // 0 if absent
	whole, fraction []byte
	exponent        int
	// exponentForm is 0 without an exponent, '+' if it is signed, and else 'e'.
	exponentForm byte
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutDigits(b []byte) (digits, rest []byte) {
	i := 0
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	return b[:i], b[i:]
}

func digitsValue(digits []byte) int {
	n := 0
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}

func (n *number) scan(b []byte) bool {
	*n = number{}
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		n.sign, b = b[0], b[1:]
	}
	n.whole, b = cutDigits(b)
	if len(b) > 0 && (b[0] == '.' || b[0] == ',') {
		n.mark = b[0]
		n.fraction, b = cutDigits(b[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return false
	}
	return len(b) == 0 || b[0]|0x20 == 'e' && n.scanExponent(b[1:])
}

func (n *number) scanExponent(b []byte) bool {
	sign := 1
	n.exponentForm = 'e'
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		if b[0] == '-' {
			sign = -1
		}
		n.exponentForm, b = '+', b[1:]
	}
	digits, rest := cutDigits(b)
	n.exponent = sign * digitsValue(digits)
	return len(rest) == 0 && len(digits) > 0 && len(digits) <= maxExponentDigits
}

// significant appends the digits without zeros at either end to buf. The value
// is those digits times ten to the power; zero has no digits.
func (n *number) significant(buf []byte) (digits []byte, power int) {
	all := append(append(buf, n.whole...), n.fraction...)
	for len(all) > 0 && all[0] == '0' {
		all = all[1:]
	}
	end := len(all)
	for end > 0 && all[end-1] == '0' {
		end--
	}
	if end == 0 {
		return nil, 0
	}
	return all[:end], n.exponent - len(n.fraction) + len(all) - end
}

// size returns the digits that the value needs before and after the mark.
func (n *number) size() (whole, scale int) {
	var buf [48]byte
	digits, power := n.significant(buf[:0])
	return max(0, len(digits)+power), max(0, -power)
}

// unscaled returns the value times ten to the scale, unless a digit would be lost.
func (n *number) unscaled(precision, scale int) (column.Int128, bool) {
	var buf [48]byte
	digits, power := n.significant(buf[:0])
	if len(digits) == 0 {
		return column.Int128{}, true
	}
	length := len(digits) + power + scale
	if length < len(digits) || length > precision {
		return column.Int128{}, false
	}
	var hi, lo uint64
	for i := range length {
		var digit, carry, overflow uint64
		if i < len(digits) {
			digit = uint64(digits[i] - '0')
		}
		overflow, lo = bits.Mul64(lo, 10)
		lo, carry = bits.Add64(lo, digit, 0)
		hi = hi*10 + overflow + carry
	}
	if n.sign == '-' {
		var borrow uint64
		lo, borrow = bits.Sub64(0, lo, 0)
		hi, _ = bits.Sub64(0, hi, borrow)
	}
	return column.Int128{Lo: lo, Hi: int64(hi)}, true
}

// integer returns the value if it is whole and fits a signed integer of that many bits.
func (n *number) integer(size int) (int64, bool) {
	wide, ok := n.unscaled(shortDigits+1, 0)
	value := int64(wide.Lo)
	return value, ok && wide == column.Int128Of(value) && value<<(64-size)>>(64-size) == value
}

// float returns the nearest float of that many bits, unless it is out of range.
func (n *number) float(size int) (float64, bool) {
	var buf [64]byte
	text := append(append(append(append(buf[:0], '0'), n.whole...), '.'), n.fraction...)
	if n.exponent != 0 {
		text = strconv.AppendInt(append(text, 'e'), int64(n.exponent), 10)
	}
	f, err := strconv.ParseFloat(unsafe.String(&text[0], len(text)), size)
	if f == 0 {
		if whole, scale := n.size(); whole+scale > 0 {
			return 0, false
		}
	}
	if n.sign == '-' {
		f = -f
	}
	return f, err == nil
}

// roundTrips reports whether the value, as a float of that many bits, prints with the same digits.
func (n *number) roundTrips(size int) bool {
	if size == 64 && n.exponent == 0 && len(n.whole)+len(n.fraction) <= doubleDigits {
		return true
	}
	f, ok := n.float(size)
	var text, ours, theirs [48]byte
	var printed number
	if !ok || !printed.scan(strconv.AppendFloat(text[:0], f, 'e', -1, size)) {
		return false
	}
	digits, power := n.significant(ours[:0])
	printedDigits, printedPower := printed.significant(theirs[:0])
	return power == printedPower && bytes.Equal(digits, printedDigits)
}

// hasIDSpelling reports whether the number has a plus sign, a leading zero or
// another trait that would be lost, and that only a code would have.
func (n *number) hasIDSpelling() bool {
	if n.sign == '+' || len(n.whole) > 1 && n.whole[0] == '0' || n.mark != 0 && len(n.fraction) == 0 {
		return true
	}
	// 12e34 and 5E10 are more likely to be hexadecimal.
	return n.exponentForm != 0 && (len(n.whole) != 1 || n.mark == 0 && n.exponentForm != '+')
}

func (n *number) trailingZeros() int {
	end := len(n.fraction)
	for end > 0 && n.fraction[end-1] == '0' {
		end--
	}
	return len(n.fraction) - end
}

// mayBeGrouped reports whether the mark could as well set off thousands, as in 1,234.
func (n *number) mayBeGrouped() bool {
	return len(n.fraction) == 3 && n.exponentForm == 0 && len(n.whole) >= 1 && len(n.whole) <= 3 && n.whole[0] != '0'
}

// nonFinite reads the usual spellings of NaN and the infinities.
func nonFinite(b []byte) (float64, bool) {
	switch string(b) {
	case "NaN", "nan", "NAN":
		return math.NaN(), true
	case "Infinity", "+Infinity", "infinity", "Inf", "+Inf", "inf", "INF":
		return math.Inf(1), true
	case "-Infinity", "-infinity", "-Inf", "-inf", "-INF":
		return math.Inf(-1), true
	}
	return 0, false
}
