package column

import (
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/dectext"
)

const secondsPerDay = 24 * 60 * 60

// Format appends the text of row i to dst: a time as 2026-03-02 10:00:00 with
// any fraction, a decimal at its scale, a float in the fewest digits that read
// back the same, and binary in hexadecimal. Null is "null". Nested values are
// shown as {name: value}, [value] and {key: value}, for people to read.
func (v *Vector) Format(dst []byte, i int) []byte {
	if v.IsNull(i) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case Boolean:
		return strconv.AppendBool(dst, v.Ints[i] != 0)
	case Float:
		return appendFloat(dst, v.Floats[i], 32)
	case Double:
		return appendFloat(dst, v.Floats[i], 64)
	case Decimal:
		n := v.Unscaled(i)
		return dectext.Append(dst, n.Hi, n.Lo, v.Type.Scale)
	case String, Char, Varchar:
		return append(dst, v.Bytes(i)...)
	case Binary:
		return hex.AppendEncode(dst, v.Bytes(i))
	case Date:
		return time.Unix(v.Ints[i]*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case Timestamp, Instant:
		return time.Unix(v.Ints[i], int64(v.Nanos[i])).UTC().AppendFormat(dst, "2006-01-02 15:04:05.999999999")
	case Struct:
		return v.formatStruct(dst, i)
	case List, Map:
		return v.formatList(dst, i)
	case Union:
		return v.Children[v.Tags[i]].Format(dst, i)
	default:
		return strconv.AppendInt(dst, v.Ints[i], 10)
	}
}

func (v *Vector) formatStruct(dst []byte, i int) []byte {
	dst = append(dst, '{')
	for c, child := range v.Children {
		if c > 0 {
			dst = append(dst, ", "...)
		}
		dst = child.Format(append(append(dst, v.Type.Fields[c].Name...), ": "...), i)
	}
	return append(dst, '}')
}

func (v *Vector) formatList(dst []byte, i int) []byte {
	brackets := "[]"
	if v.Type.Kind == Map {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for row := v.Offsets[i]; row < v.Offsets[i+1]; row++ {
		if row > v.Offsets[i] {
			dst = append(dst, ", "...)
		}
		dst = v.Children[0].Format(dst, int(row))
		if v.Type.Kind == Map {
			dst = v.Children[1].Format(append(dst, ": "...), int(row))
		}
	}
	return append(dst, brackets[1])
}

// appendFloat uses an exponent only where JSON encoders do.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}
