package widen

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
)

var integerBits = map[column.Kind]int{column.TinyInt: 8, column.SmallInt: 16, column.Int: 32, column.BigInt: 64}

// ParseValue adds to dst the value that [column.Vector.Format] writes as text.
// It is meant for single values, such as a partition's, and takes no nested type.
func ParseValue(dst *column.Vector, text string) error {
	if !parseValue(dst, text) {
		return fmt.Errorf("%q is not a %s", text, dst.Type)
	}
	return nil
}

func parseValue(dst *column.Vector, text string) bool {
	switch kind := dst.Type.Kind; kind {
	case column.String, column.Char, column.Varchar:
		dst.AppendBytes([]byte(text))
		return true
	case column.Binary:
		b, err := hex.DecodeString(text)
		return keep(err, dst.AppendBytes, b)
	case column.Boolean:
		b, err := strconv.ParseBool(text)
		return keep(err, dst.AppendInt, map[bool]int64{true: 1}[b])
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		n, err := strconv.ParseInt(text, 10, integerBits[kind])
		return keep(err, dst.AppendInt, n)
	case column.Float:
		f, err := strconv.ParseFloat(text, 32)
		return keep(err, dst.AppendFloat, f)
	case column.Double:
		f, err := strconv.ParseFloat(text, 64)
		return keep(err, dst.AppendFloat, f)
	case column.Decimal:
		return parseDecimal(dst, text)
	case column.Date:
		t, err := time.Parse(time.DateOnly, text)
		return keep(err, dst.AppendInt, t.Unix()/secondsPerDay)
	case column.Timestamp, column.Instant:
		t, err := time.Parse(time.DateTime, text)
		return keep(err, func(seconds int64) { dst.AppendTime(seconds, int32(t.Nanosecond())) }, t.Unix())
	default:
		return false
	}
}

func keep[T any](err error, add func(T), value T) bool {
	if err == nil {
		add(value)
	}
	return err == nil
}

func parseDecimal(dst *column.Vector, text string) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	if whole+fraction == "" {
		return false
	}
	if fraction = strings.TrimRight(fraction, "0"); len(fraction) > dst.Type.Scale {
		return false
	}
	n, ok := new(big.Int).SetString(whole+fraction+strings.Repeat("0", dst.Type.Scale-len(fraction)), 10)
	if !ok || len(strings.TrimPrefix(n.String(), "-")) > dst.Type.Precision {
		return false
	}
	lo := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
	dst.AppendUnscaled(column.Int128{Lo: lo.Uint64(), Hi: n.Rsh(n, 64).Int64()})
	return true
}
