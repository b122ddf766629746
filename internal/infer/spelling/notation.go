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

// Notation is one exact way of writing values of one type, so that their text can be rebuilt if the
// column turns out to be text. The zero value means that they are stored as text.
type Notation struct {
	Kind column.Kind `json:"kind,omitempty"`
	// Scale is the number of digits after the mark of a decimal or a second, or
	// -1 for as few as a time needs. A double has at least this many.
	Scale int  `json:"scale,omitempty"`
	Mark  byte `json:"mark,omitempty"`
	// Layout is the format of a time up to its seconds, as package time writes it. Suffix is the zone text
	// after any fraction, and stands for an offset of Shift seconds.
	Layout string `json:"layout,omitempty"`
	Suffix string `json:"suffix,omitempty"`
	Shift  int    `json:"shift,omitempty"`
	// Words spell false and true.
	Words [2]string `json:"words,omitzero"`
	// NullWord is what the null rows were written as, if HasNullWord is set.
	NullWord    string `json:"null_word,omitempty"`
	HasNullWord bool   `json:"has_null_word,omitempty"`
}

// Type returns the type of the vector that stores the values.
func (nt *Notation) Type() *column.Type {
	switch nt.Kind {
	case 0:
		return StringType
	case column.Decimal:
		return decimalType(0, nt.Scale)
	default:
		return &column.Type{Kind: nt.Kind}
	}
}

// ChooseNotation returns the notation most likely to fit a column, given its evidence and some of its values.
func ChooseNotation(e *Evidence, examples [][]byte, r *Rules) Notation {
	nt := Notation{Mark: '.'}
	if e.has(hasComma) {
		nt.Mark = ','
	}
	switch t := e.Types()[0]; {
	case len(examples) == 0:
	case t.Kind == column.Boolean:
		return booleanNotation(examples[0])
	case t.Kind == column.Date || t.Kind == column.Timestamp:
		if !e.InDoubt() {
			return TimeNotation(examples, e, r)
		}
	case e.Traits&(hasExponent|hasBareMark|hasNonFinite|hasNegativeZero) != 0:
	case t.Kind == column.BigInt:
		return Notation{Kind: column.BigInt}
	case t.Kind == column.Decimal && t.Precision == shortDigits && bits.OnesCount64(e.Scales) == 1:
		nt.Kind, nt.Scale = column.Decimal, t.Scale
		return nt
	case t.Kind == column.Double:
		nt.Kind, nt.Scale = column.Double, int(e.Reach&1)
		return nt
	}
	return Notation{}
}

func booleanNotation(example []byte) Notation {
	nt := Notation{Kind: column.Boolean, Words: [2]string{"false", "true"}}
	if example[1] < 'a' {
		nt.Words = [2]string{"FALSE", "TRUE"}
	} else if example[0] < 'a' {
		nt.Words = [2]string{"False", "True"}
	}
	return nt
}

var fixedTime = lazy.Regexp(`^(?:\d{4}(\D)\d\d\D\d\d|\d\d(\D)\d\d\D\d{4})(?:([ T])\d\d:\d\d(:\d\d(?:\.(\d{1,9}))?)?(Z|[-+]\d\d:?\d\d|[-+]\d\d| UTC)?)?$`)

// TimeNotation returns the notation of the examples if they are times of a fixed layout, and otherwise
// the zero value.
func TimeNotation(examples [][]byte, e *Evidence, r *Rules) Notation {
	c, ok := r.scanTime(examples[0])
	if !ok || c.hasOffset && r.Zone != nil || r.Format != nil {
		return Notation{}
	}
	if digits, rest := cutDigits(examples[0]); len(digits) == compactLength && len(rest) == 0 {
		return Notation{Kind: column.Timestamp, Layout: "20060102150405"}
	}
	match := fixedTime().FindStringSubmatch(string(examples[0]))
	nt := Notation{Kind: column.Date, Shift: c.offset}
	switch {
	case match == nil:
		return Notation{}
	case match[1] != "":
		nt.Layout = strings.ReplaceAll("2006-01-02", "-", match[1])
	case e.has(notDayFirst):
		nt.Layout = strings.ReplaceAll("01-02-2006", "-", match[2])
	case e.has(notMonthFirst):
		nt.Layout = strings.ReplaceAll("02-01-2006", "-", match[2])
	default:
		return Notation{}
	}
	if c.hasClock {
		nt.Kind, nt.Layout, nt.Scale, nt.Suffix = column.Timestamp, nt.Layout+match[3]+"15:04", len(match[5]), match[6]
	}
	if match[4] != "" {
		nt.Layout += ":05"
		for _, other := range examples {
			if len(other) != len(examples[0]) {
				nt.Scale = -1
			}
		}
	}
	return nt
}

// AppendText appends the text from which row i of v came. The row is not null.
func (nt *Notation) AppendText(dst []byte, v *column.Vector, i int) []byte {
	start := len(dst)
	switch nt.Kind {
	case 0:
		return append(dst, v.Bytes(i)...)
	case column.Boolean:
		return append(dst, nt.Words[v.Ints[i]]...)
	case column.Date:
		return time.Unix(v.Ints[i]*secondsPerDay, 0).UTC().AppendFormat(dst, nt.Layout)
	case column.Timestamp:
		dst = time.Unix(v.Ints[i]+int64(nt.Shift), 0).UTC().AppendFormat(dst, nt.Layout)
		return append(nt.appendFraction(dst, v.Nanos[i]), nt.Suffix...)
	case column.Double:
		dst = strconv.AppendFloat(dst, v.Floats[i], 'f', -1, 64)
		if nt.Scale > 0 && bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
	default:
		dst = v.Format(dst, i)
	}
	if point := bytes.IndexByte(dst[start:], '.'); point >= 0 {
		dst[start+point] = nt.Mark
	}
	return dst
}

func (nt *Notation) appendFraction(dst []byte, nanos int32) []byte {
	if nt.Scale == 0 || nt.Scale < 0 && nanos == 0 {
		return dst
	}
	// Adding 1e9 keeps the leading zeros, and the point then overwrites the 1.
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(nanos)+1e9, 10)
	dst[point] = '.'
	if nt.Scale < 0 {
		return bytes.TrimRight(dst, "0")
	}
	return dst[:point+1+nt.Scale]
}

// AppendAllText adds the text of every row of src to dst, a string vector.
func (nt *Notation) AppendAllText(dst, src *column.Vector) {
	var buf []byte
	for i := range src.Len {
		switch {
		case !src.IsNull(i):
			buf = nt.AppendText(buf[:0], src, i)
			dst.AppendBytes(buf)
		case nt.HasNullWord:
			dst.AppendBytes([]byte(nt.NullWord))
		default:
			dst.AppendNulls(1)
		}
	}
}
