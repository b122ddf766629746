package spelling

import (
	"bytes"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// Hold is one exact way of writing values of one type. The zero value holds text.
type Hold struct {
	Kind column.Kind `json:"kind,omitempty"`
	// Scale is the number of digits after the mark of a decimal or a second, or
	// -1 for as few as a time needs. A double has at least this many.
	Scale int  `json:"scale,omitempty"`
	Mark  byte `json:"mark,omitempty"`
	// Layout is a time's up to its seconds, in Go's notation. Suffix follows any
	// fraction, and means an offset of Shift seconds.
	Layout string `json:"layout,omitempty"`
	Suffix string `json:"suffix,omitempty"`
	Shift  int    `json:"shift,omitempty"`
	// Words spell false and true.
	Words [2]string `json:"words,omitzero"`
	// NullWord is what the null rows were written as, if HasNullWord is set.
	NullWord    string `json:"null_word,omitempty"`
	HasNullWord bool   `json:"has_null_word,omitempty"`
}

// Type returns the type of the vector that holds the values.
func (h *Hold) Type() *column.Type {
	switch h.Kind {
	case 0:
		return StringType
	case column.Decimal:
		return decimalType(0, h.Scale)
	default:
		return &column.Type{Kind: h.Kind}
	}
}

// ChooseHold returns the hold that is likeliest to fit values with this evidence,
// of which the examples are some.
func ChooseHold(e *Evidence, examples [][]byte, r *Rules) Hold {
	h := Hold{Mark: '.'}
	if e.has(hasComma) {
		h.Mark = ','
	}
	switch t := e.Types()[0]; {
	case len(examples) == 0:
	case t.Kind == column.Boolean:
		return booleanHold(examples[0])
	case t.Kind == column.Date || t.Kind == column.Timestamp:
		if !e.InDoubt() {
			return TimeHold(examples, e, r)
		}
	case e.Traits&(hasExponent|hasBareMark|hasNonFinite|hasNegativeZero) != 0:
	case t.Kind == column.BigInt:
		return Hold{Kind: column.BigInt}
	case t.Kind == column.Decimal && t.Precision == shortDigits && bits.OnesCount64(e.Scales) == 1:
		h.Kind, h.Scale = column.Decimal, t.Scale
		return h
	case t.Kind == column.Double:
		h.Kind, h.Scale = column.Double, int(e.Reach&1)
		return h
	}
	return Hold{}
}

func booleanHold(example []byte) Hold {
	h := Hold{Kind: column.Boolean, Words: [2]string{"false", "true"}}
	if example[1] < 'a' {
		h.Words = [2]string{"FALSE", "TRUE"}
	} else if example[0] < 'a' {
		h.Words = [2]string{"False", "True"}
	}
	return h
}

var fixedTime = lazy.Regexp(`^(?:\d{4}(\D)\d\d\D\d\d|\d\d(\D)\d\d\D\d{4})(?:([ T])\d\d:\d\d(:\d\d(?:\.(\d{1,9}))?)?(Z|[-+]\d\d:?\d\d|[-+]\d\d| UTC)?)?$`)

// TimeHold returns the hold of times that have a fixed width, as the examples do.
func TimeHold(examples [][]byte, e *Evidence, r *Rules) Hold {
	c, ok := r.scanTime(examples[0])
	if !ok || c.hasOffset && r.Zone != nil || r.Format != nil {
		return Hold{}
	}
	if digits, rest := cutDigits(examples[0]); len(digits) == compactLength && len(rest) == 0 {
		return Hold{Kind: column.Timestamp, Layout: "20060102150405"}
	}
	match := fixedTime().FindStringSubmatch(string(examples[0]))
	h := Hold{Kind: column.Date, Shift: c.offset}
	switch {
	case match == nil:
		return Hold{}
	case match[1] != "":
		h.Layout = strings.ReplaceAll("2006-01-02", "-", match[1])
	case e.has(notDayFirst):
		h.Layout = strings.ReplaceAll("01-02-2006", "-", match[2])
	case e.has(notMonthFirst):
		h.Layout = strings.ReplaceAll("02-01-2006", "-", match[2])
	default:
		return Hold{}
	}
	if c.hasClock {
		h.Kind, h.Layout, h.Scale, h.Suffix = column.Timestamp, h.Layout+match[3]+"15:04", len(match[5]), match[6]
	}
	if match[4] != "" {
		h.Layout += ":05"
		for _, other := range examples {
			if len(other) != len(examples[0]) {
				h.Scale = -1
			}
		}
	}
	return h
}

// AppendText appends the text from which row i of v came. The row is not null.
func (h *Hold) AppendText(dst []byte, v *column.Vector, i int) []byte {
	start := len(dst)
	switch h.Kind {
	case 0:
		return append(dst, v.Bytes(i)...)
	case column.Boolean:
		return append(dst, h.Words[v.Ints[i]]...)
	case column.Date:
		return time.Unix(v.Ints[i]*secondsPerDay, 0).UTC().AppendFormat(dst, h.Layout)
	case column.Timestamp:
		dst = time.Unix(v.Ints[i]+int64(h.Shift), 0).UTC().AppendFormat(dst, h.Layout)
		return append(h.appendFraction(dst, v.Nanos[i]), h.Suffix...)
	case column.Double:
		dst = strconv.AppendFloat(dst, v.Floats[i], 'f', -1, 64)
		if h.Scale > 0 && bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
	default:
		dst = v.Format(dst, i)
	}
	if point := bytes.IndexByte(dst[start:], '.'); point >= 0 {
		dst[start+point] = h.Mark
	}
	return dst
}

func (h *Hold) appendFraction(dst []byte, nanos int32) []byte {
	if h.Scale == 0 || h.Scale < 0 && nanos == 0 {
		return dst
	}
	// A leading 1 keeps the zeros, and then makes way for the point.
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(nanos)+1e9, 10)
	dst[point] = '.'
	if h.Scale < 0 {
		return bytes.TrimRight(dst, "0")
	}
	return dst[:point+1+h.Scale]
}

// AppendAllText adds the text of every row of src to dst, a string vector.
func (h *Hold) AppendAllText(dst, src *column.Vector) {
	var buf []byte
	for i := range src.Len {
		switch {
		case !src.IsNull(i):
			buf = h.AppendText(buf[:0], src, i)
			dst.AppendBytes(buf)
		case h.HasNullWord:
			dst.AppendBytes([]byte(h.NullWord))
		default:
			dst.AppendNulls(1)
		}
	}
}
