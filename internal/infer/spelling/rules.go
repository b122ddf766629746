package spelling

import (
	"bytes"
	"encoding/hex"
	"time"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

var integerBits = [...]int{column.TinyInt: 8, column.SmallInt: 16, column.Int: 32, column.BigInt: 64}

// Rules say how a column's text is read.
type Rules struct {
	// Format, if set, is tried first on a time. With OnlyFormat nothing else is.
	Format     *TimeFormat
	OnlyFormat bool
	// MonthFirst settles a date such as 03/04/2024.
	MonthFirst bool
	// NoGuess takes such a date, and even 31/03/2024, for a time only if Format gives its order.
	NoGuess bool
	// Zone is the table's; nil is UTC.
	Zone *time.Location
	// Mark is the decimal mark, or 0 for either.
	Mark byte
	// NoNullWords leaves the empty string as the only other spelling of null.
	NoNullWords bool
	// Exact refuses a value if converting it could make it equal to a different one, as 007 to 7.
	Exact bool
	// NoTimes keeps text from being taken for a date or a time.
	NoTimes bool
	// nested is set for the members of a value, whose times keep no pass.
	nested bool
}

// IsNullWord reports whether text means null in a column that is not text.
func (r *Rules) IsNullWord(text []byte) bool {
	switch string(text) {
	case "":
		return true
	case "NULL", "null", "Null", `\N`, "NA", "N/A", "n/a", "#N/A", "None", "(null)", "-", "0000-00-00", "0000-00-00 00:00:00":
		return !r.NoNullWords
	}
	return false
}

func (r *Rules) scanTime(text []byte) (civil, bool) {
	if r.NoTimes {
		return civil{}, false
	}
	if r.Format != nil {
		if c, ok := r.Format.scan(text); ok || r.OnlyFormat {
			return c, ok
		}
	}
	c, ok := scanTime(text)
	if ruledOut := r.Format.ruledOut(); c.unordered && ruledOut != 0 {
		if c.unordered = false; ruledOut == notDayFirst {
			c = c.swapped()
		}
	}
	return c, ok && (!r.NoGuess || !c.unordered)
}

// NeedsOrder reports whether text is a date that does not say which of its
// numbers is the month, and is a real date one way or the other.
func (r *Rules) NeedsOrder(text []byte) bool {
	c, ok := r.scanTime(bytes.TrimSpace(text))
	other := c.swapped()
	return ok && c.unordered && (c.valid() || other.valid())
}

// Append adds the value that text spells to v, or else reports false and adds nothing.
func (r *Rules) Append(v *column.Vector, text []byte) bool {
	if v.Type.Layout() == column.LayoutBytes {
		return appendBytes(v, text)
	}
	if text = bytes.TrimSpace(text); r.IsNullWord(text) {
		v.AppendNulls(1)
		return true
	}
	switch v.Type.Kind {
	case column.Boolean:
		return appendBoolean(v, text)
	case column.Date, column.Timestamp, column.Instant:
		return r.appendTime(v, text)
	case column.Struct, column.List, column.Map, column.Union:
		return r.appendJSON(v, text)
	default:
		return r.appendNumber(v, text)
	}
}

func appendBytes(v *column.Vector, text []byte) bool {
	if v.Type.Kind == column.Binary {
		var err error
		if text, err = hex.AppendDecode(nil, text); err != nil {
			return false
		}
	} else if v.Type.Kind != column.String && utf8.RuneCount(text) > v.Type.Length {
		return false
	}
	v.AppendBytes(text)
	return true
}

func appendBoolean(v *column.Vector, text []byte) bool {
	for i, word := range []string{"false", "true", "0", "1", "f", "t", "n", "y", "no", "yes", "off", "on"} {
		if bytes.EqualFold(text, []byte(word)) {
			v.AppendInt(int64(i % 2))
			return true
		}
	}
	return false
}

func (r *Rules) appendTime(v *column.Vector, text []byte) bool {
	c, ok := r.scanTime(text)
	if !ok && !r.OnlyFormat {
		c, ok = scanDigitsAsTime(text)
	}
	if c.unordered && r.MonthFirst {
		c = c.swapped()
	}
	if !ok || !c.valid() {
		return false
	}
	seconds, mark := c.wallClock(r.Zone)
	if r.nested {
		mark = 0
	}
	switch v.Type.Kind {
	case column.Date:
		if seconds%secondsPerDay != 0 || c.nanos != 0 || mark != 0 {
			return false
		}
		v.AppendInt(seconds / secondsPerDay)
	case column.Instant:
		v.AppendTime(c.instant(r.Zone), int32(c.nanos))
	default:
		v.AppendTime(seconds, int32(c.nanos)|mark)
	}
	return true
}

// scanDigitsAsTime reads yyyyMMdd and yyyyMMddHHmmss where a time is expected.
func scanDigitsAsTime(text []byte) (c civil, ok bool) {
	r := cursor{rest: text}
	if len(text) == compactLength {
		r.compact(&c)
	} else {
		c.year, c.month, c.day = r.number(4, 4), r.number(2, 2), r.number(2, 2)
	}
	// 01022024 has its year last.
	return c, r.done() && c.year >= 1900
}

// Numbers with thousands set off, by their decimal mark.
var (
	groupedWithPoint = lazy.Regexp(`^[-+]?[1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+(\.\d+)?$`)
	groupedWithComma = lazy.Regexp(`^[-+]?[1-9]\d{0,2}([. '\x{a0}\x{202f}]\d{3})+(,\d+)?$`)
)

// scanNumber reads a number for a numeric type. Thousands may be set off wherever
// the separator cannot be taken for a decimal mark.
func (r *Rules) scanNumber(n *number, text []byte) bool {
	if n.scan(text) {
		inDoubt := n.mark == ',' && r.Mark != ',' && n.mayBeGrouped()
		if !inDoubt && (n.mark == 0 || r.Mark == 0 || n.mark == r.Mark) {
			return !r.Exact || !n.hasIDSpelling()
		}
		if r.Mark == 0 {
			return false
		}
	}
	mark := '.'
	switch {
	case r.Exact:
		return false
	case r.Mark != ',' && groupedWithPoint().Match(text):
	case r.Mark != '.' && groupedWithComma().Match(text):
		mark = ','
	default:
		return false
	}
	return n.scan(bytes.Map(func(c rune) rune {
		if c == mark || c == '-' || c >= '0' && c <= '9' {
			return c
		}
		return -1
	}, text))
}

func (r *Rules) appendNumber(v *column.Vector, text []byte) bool {
	var n number
	t := v.Type
	if !r.scanNumber(&n, text) {
		f, ok := nonFinite(text)
		if ok = ok && t.Layout() == column.LayoutFloat; ok {
			v.AppendFloat(f)
		}
		return ok
	}
	if r.Exact && len(n.whole) >= idDigits && n.trailingZeros() > 0 && len(n.fraction) != t.Scale {
		return false
	}
	switch t.Kind {
	case column.Decimal:
		value, ok := n.unscaled(t.Precision, t.Scale)
		if ok {
			v.AppendUnscaled(value)
		}
		return ok
	case column.Float, column.Double:
		size := 64
		if t.Kind == column.Float {
			size = 32
		}
		value, ok := n.float(size)
		if ok = ok && (!r.Exact || n.roundTrips(size)); ok {
			v.AppendFloat(value)
		}
		return ok
	default:
		value, ok := n.integer(integerBits[t.Kind])
		if ok {
			v.AppendInt(value)
		}
		return ok
	}
}

// Widen returns a type that holds every value of t and may hold text, or nil.
func (r *Rules) Widen(t *column.Type, text []byte) *column.Type {
	var needed *column.Type
	var n number
	switch {
	case t.Kind == column.Date:
		needed = timestampType
	case t.Kind == column.Varchar:
		needed = StringType
	case t.Kind == column.Float:
		needed = doubleType
	case !r.scanNumber(&n, bytes.TrimSpace(text)):
		return nil
	default:
		whole, scale := n.size()
		if _, ok := n.integer(64); ok && t.Kind != column.Decimal {
			needed = bigintType
		} else if scale > 0 || t.Kind == column.Decimal {
			needed = &column.Type{Kind: column.Decimal, Precision: whole + scale, Scale: scale}
		} else {
			return nil
		}
	}
	if wider, ok := widen.Join(t, needed); ok && wider != t {
		return wider
	}
	return nil
}
