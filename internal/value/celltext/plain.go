// Package celltext writes single values as text or as JSON.
package celltext

import (
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/column"
)

const secondsPerDay = 24 * 60 * 60

// Cell appends the text of a row that is not null. It is for one goroutine.
type Cell func(dst []byte, v *column.Vector, row int) []byte

// Plain writes what [column.Vector.Format] does, faster for the common types.
func Plain(t *column.Type) Cell {
	switch t.Kind {
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		return func(dst []byte, v *column.Vector, row int) []byte { return strconv.AppendInt(dst, v.Ints[row], 10) }
	case column.Date:
		var dates dateText
		return func(dst []byte, v *column.Vector, row int) []byte { return dates.append(dst, v.Ints[row]) }
	case column.Timestamp, column.Instant:
		var dates dateText
		return dates.appendTime
	default:
		return func(dst []byte, v *column.Vector, row int) []byte { return v.Format(dst, row) }
	}
}

// dateText remembers the last date, which most rows repeat.
type dateText struct {
	day  int64
	text []byte
}

func (d *dateText) append(dst []byte, day int64) []byte {
	if d.text == nil || day != d.day {
		d.day, d.text = day, time.Unix(day*secondsPerDay, 0).UTC().AppendFormat(d.text[:0], time.DateOnly)
	}
	return append(dst, d.text...)
}

func (d *dateText) appendTime(dst []byte, v *column.Vector, row int) []byte {
	day, clock := v.Ints[row]/secondsPerDay, v.Ints[row]%secondsPerDay
	if clock < 0 {
		day, clock = day-1, clock+secondsPerDay
	}
	hour, minute, second := byte(clock/3600), byte(clock/60%60), byte(clock%60)
	dst = append(d.append(dst, day), ' ', '0'+hour/10, '0'+hour%10, ':', '0'+minute/10, '0'+minute%10, ':', '0'+second/10, '0'+second%10)
	if nanos := v.Nanos[row]; nanos != 0 {
		dst = append(dst, '.')
		for place := int32(1e8); nanos != 0; nanos, place = nanos%place, place/10 {
			dst = append(dst, '0'+byte(nanos/place))
		}
	}
	return dst
}

// IsText reports whether values of the type are characters.
func IsText(t *column.Type) bool {
	return t.Kind == column.String || t.Kind == column.Char || t.Kind == column.Varchar
}

// IsNumber reports whether they are numbers.
func IsNumber(t *column.Type) bool { return t.Kind >= column.TinyInt && t.Kind <= column.Decimal }
