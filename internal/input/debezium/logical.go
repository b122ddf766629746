package debezium

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
)

var (
	dateType      = &column.Type{Kind: column.Date}
	timestampType = &column.Type{Kind: column.Timestamp}
	stringType    = &column.Type{Kind: column.String}
)

// Speller appends the JSON string that a number stands for.
type Speller func(dst []byte, n int64) []byte

// Temporal looks up a logical type of dates or times by its name in Kafka Connect, and returns its
// column's type. The speller is nil if the values are text already, and both are for any other name.
func Temporal(name string) (*column.Type, Speller) {
	short, ok := strings.CutPrefix(name, "io.debezium.time.")
	if !ok {
		if short, ok = strings.CutPrefix(name, "org.apache.kafka.connect.data."); !ok {
			return nil, nil
		}
	}
	switch short {
	case "Date":
		return dateType, appendDate
	case "Timestamp":
		return timestampType, timestamps(1e3)
	case "MicroTimestamp":
		return timestampType, timestamps(1e6)
	case "NanoTimestamp":
		return timestampType, timestamps(1e9)
	case "Time":
		return stringType, timesOfDay(1e3)
	case "MicroTime":
		return stringType, timesOfDay(1e6)
	case "NanoTime":
		return stringType, timesOfDay(1e9)
	case "ZonedTimestamp", "IsoTimestamp":
		return timestampType, nil
	case "IsoDate":
		return dateType, nil
	}
	return nil, nil
}

const secondsPerDay = 24 * 60 * 60

// The years 1 to 9999, in seconds.
const firstSecond, lastSecond = -62135596800, 253402300799

// appendOutOfRange spells what no column of times can hold, as PostgreSQL's infinity. A column of text keeps it.
func appendOutOfRange(dst []byte, n int64) []byte {
	if n < 0 {
		return append(dst, `"-infinity"`...)
	}
	return append(dst, `"infinity"`...)
}

func appendDate(dst []byte, days int64) []byte {
	if days < firstSecond/secondsPerDay || days > lastSecond/secondsPerDay {
		return appendOutOfRange(dst, days)
	}
	return time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(dst, `"2006-01-02"`)
}

// timestamps spells the times of a clock without a zone, which Debezium counts as if it showed UTC.
func timestamps(perSecond int64) Speller {
	return func(dst []byte, n int64) []byte {
		if seconds := n / perSecond; seconds < firstSecond || seconds > lastSecond || n == math.MaxInt64 || n == math.MinInt64 {
			return appendOutOfRange(dst, n)
		}
		return time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC().AppendFormat(dst, `"2006-01-02 15:04:05.999999999"`)
	}
}

func inUTC(spell Speller) Speller {
	return func(dst []byte, n int64) []byte {
		dst = spell(dst, n)
		return append(dst[:len(dst)-1], `Z"`...)
	}
}

// timesOfDay allows for MySQL, whose TIME runs from -838 to 838 hours.
func timesOfDay(perSecond uint64) Speller {
	return func(dst []byte, n int64) []byte {
		size := uint64(n)
		if dst = append(dst, '"'); n < 0 {
			dst, size = append(dst, '-'), -size
		}
		seconds := size / perSecond
		dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		if nanos := size % perSecond * (1e9 / perSecond); nanos > 0 {
			dst = bytes.TrimRight(fmt.Appendf(dst, ".%09d", nanos), "0")
		}
		return append(dst, '"')
	}
}

// maxScale is beyond every database's, and keeps a damaged scale from filling memory.
const maxScale = 1 << 15

// AppendDecimal appends as a JSON number the big-endian two's complement of a decimal's unscaled value.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	n := new(big.Int).SetBytes(unscaled)
	if len(unscaled) > 0 && unscaled[0] >= 0x80 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), n)
		dst = append(dst, '-')
	}
	digits := n.Text(10)
	switch {
	case scale <= 0 && n.Sign() == 0:
		return append(dst, '0')
	case scale <= 0:
		return append(append(dst, digits...), strings.Repeat("0", -scale)...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
}
