package parquetflat

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// conversion turns stored values into what package arrowbridge would make of them. At most one of its
// functions is set. Each reports whether all values fit.
type conversion struct {
	// inPlace is given a vector whose last n numbers are as they were stored.
	inPlace func(v *column.Vector, n int) bool
	// across appends a slot to dst for each row of stored, whose layout is another.
	across func(dst, stored *column.Vector) bool
	// bigEndian has fixed bytes read as numbers.
	bigEndian bool
}

// conversionTo reports false for the types that are left to the library.
func conversionTo(t arrow.DataType, leaf *schema.Column) (_ conversion, known bool) {
	physical := leaf.PhysicalType()
	isNumber := physical == parquet.Types.Int32 || physical == parquet.Types.Int64
	switch t := t.(type) {
	case *arrow.BooleanType, *arrow.Int32Type, *arrow.Int64Type, *arrow.Date32Type, *arrow.Float32Type, *arrow.Float64Type,
		*arrow.StringType, *arrow.BinaryType, *arrow.FixedSizeBinaryType:
		return conversion{}, true
	case *arrow.Int8Type:
		return conversion{inPlace: narrow[int8]}, true
	case *arrow.Int16Type:
		return conversion{inPlace: narrow[int16]}, true
	case *arrow.Uint8Type:
		return conversion{inPlace: narrow[uint8]}, true
	case *arrow.Uint16Type:
		return conversion{inPlace: narrow[uint16]}, true
	case *arrow.Uint32Type:
		return conversion{inPlace: narrow[uint32]}, true
	case *arrow.Uint64Type:
		return conversion{across: appendUnsigned}, true
	case *arrow.TimestampType:
		return conversion{inPlace: func(v *column.Vector, n int) bool { return splitTicks(v, n, t.Unit) }}, true
	case *arrow.Decimal128Type:
		if isNumber || physical == parquet.Types.FixedLenByteArray && leaf.TypeLength() <= 8 {
			return conversion{inPlace: checkDigits, bigEndian: !isNumber}, true
		}
		return conversion{across: appendDecimals}, true
	case arrow.ExtensionType:
		return conversion{across: appendUUIDs}, t.ExtensionName() == "arrow.uuid"
	}
	return conversion{}, false
}

type small interface {
	int8 | int16 | int32 | uint8 | uint16 | uint32
}

func narrow[T small](v *column.Vector, n int) bool {
	wrapTo[T](v.Ints[v.Len-n:])
	return true
}

func wrapTo[T small](values []int64) {
	for i, n := range values {
		values[i] = int64(T(n))
	}
}

func appendUnsigned(dst, stored *column.Vector) bool {
	wide := extend(&dst.Wide, stored.Len)
	for i, n := range stored.Ints {
		wide[i] = column.Int128{Lo: uint64(n)}
	}
	return true
}

func splitTicks(v *column.Vector, n int, unit arrow.TimeUnit) bool {
	ticks, nanos := v.Ints[v.Len-n:], extend(&v.Nanos, n)
	// Each call is inlined, and so divides by a constant.
	switch unit {
	case arrow.Millisecond:
		splitBy(ticks, nanos, 1e3)
	case arrow.Microsecond:
		splitBy(ticks, nanos, 1e6)
	case arrow.Nanosecond:
		splitBy(ticks, nanos, 1e9)
	default:
		return false
	}
	return true
}

func splitBy(ticks []int64, nanos []int32, perSecond int64) {
	for i, t := range ticks {
		fraction := t % perSecond
		before := fraction >> 63
		ticks[i], nanos[i] = t/perSecond+before, int32((fraction+before&perSecond)*(1e9/perSecond))
	}
}

// digitLimits returns the least and the greatest unscaled value of a decimal type.
func digitLimits(t *column.Type) (low, high column.Int128) {
	limit := decimal128.GetMaxValue(int32(t.Precision))
	return column.Int128{Lo: limit.Negate().LowBits(), Hi: limit.Negate().HighBits()}, column.Int128{Lo: limit.LowBits(), Hi: limit.HighBits()}
}

func checkDigits(v *column.Vector, n int) bool {
	least, most := digitLimits(v.Type)
	low, high, _ := simd.Bounds(v.Ints[v.Len-n:])
	return v.Type.Layout() == column.LayoutInt && low >= int64(least.Lo) && high <= int64(most.Lo)
}

// appendDecimals reads numbers that are stored with the highest byte first.
func appendDecimals(dst, stored *column.Vector) bool {
	least, most := digitLimits(dst.Type)
	wide := dst.Type.Layout() == column.LayoutWide
	for i := range stored.Len {
		var n column.Int128
		if !stored.IsNull(i) {
			value := stored.Bytes(i)
			if len(value) == 0 || len(value) > 16 {
				return false
			}
			n = fromBigEndian(value)
		}
		if n.Hi >= 0 && (n.Hi > most.Hi || n.Hi == most.Hi && n.Lo > most.Lo) || n.Hi < least.Hi || n.Hi == least.Hi && n.Lo < least.Lo {
			return false
		}
		if wide {
			dst.Wide = append(dst.Wide, n)
		} else {
			dst.Ints = append(dst.Ints, int64(n.Lo))
		}
	}
	return true
}

// fromBigEndian takes from 1 to 16 bytes.
func fromBigEndian(value []byte) column.Int128 {
	if len(value) > 8 {
		return column.Int128{Lo: binary.BigEndian.Uint64(value[len(value)-8:]), Hi: int64(binary.BigEndian.Uint64(value)) >> (128 - 8*len(value))}
	}
	n := int64(int8(value[0]))
	for _, b := range value[1:] {
		n = n<<8 | int64(b)
	}
	return column.Int128Of(n)
}

func appendUUIDs(dst, stored *column.Vector) bool {
	text := []byte("00000000-0000-0000-0000-000000000000")
	for i := range stored.Len {
		if stored.IsNull(i) {
			dst.Strings.Append(nil)
			continue
		}
		id := stored.Bytes(i)
		hex.Encode(text, id[:4])
		hex.Encode(text[9:], id[4:6])
		hex.Encode(text[14:], id[6:8])
		hex.Encode(text[19:], id[8:10])
		hex.Encode(text[24:], id[10:])
		dst.Strings.Append(text)
	}
	return true
}
