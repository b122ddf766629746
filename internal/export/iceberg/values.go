package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// maxMicroSeconds is the most seconds whose microseconds fit in 64 bits.
const maxMicroSeconds = math.MaxInt64/1_000_000 - 1

// encodeBounds returns bounds in Iceberg's single-value form. Either may be nil.
func encodeBounds(b filter.Bounds, t *column.Type) (lower, upper []byte) {
	switch {
	case b.NoValues || t.Nested():
		return nil, nil
	case t.Kind == column.Char: // readers differ on its padding
		return nil, nil
	case t.Layout() == column.LayoutFloat && (!b.HasMin || !b.HasMax): // there may be a NaN
		return nil, nil
	}
	if b.HasMin {
		lower = encodeBound(b.Min, t, false)
	}
	if b.HasMax {
		upper = encodeBound(b.Max, t, true)
	}
	return lower, upper
}

// encodeBound rounds outwards where it must round, and returns nil for a value
// that Iceberg cannot take.
func encodeBound(value filter.Value, t *column.Type, upper bool) []byte {
	v := column.NewVector(t)
	value.AppendTo(v)
	le := binary.LittleEndian
	switch t.Kind {
	case column.Boolean:
		return []byte{byte(v.Ints[0])}
	case column.BigInt:
		return le.AppendUint64(nil, uint64(v.Ints[0]))
	case column.Float, column.Double:
		return encodeFloat(v.Floats[0], t.Kind, upper)
	case column.Decimal:
		n := v.Unscaled(0).Big()
		magnitude := n
		if n.Sign() < 0 {
			magnitude = new(big.Int).Not(n)
		}
		return twosComplement(v.Unscaled(0), magnitude.BitLen()/8+1)
	case column.Timestamp, column.Instant:
		if v.Ints[0] < -maxMicroSeconds || v.Ints[0] > maxMicroSeconds {
			return nil
		}
		if upper {
			v.Nanos[0] += 999
		}
		return le.AppendUint64(nil, uint64(micros(v)))
	case column.String, column.Varchar, column.Binary:
		if t.Kind != column.Binary && !utf8.Valid(value.Bytes) {
			return nil
		}
		return append([]byte{}, value.Bytes...)
	default:
		return le.AppendUint32(nil, uint32(max(min(v.Ints[0], math.MaxInt32), math.MinInt32)))
	}
}

func encodeFloat(f float64, kind column.Kind, upper bool) []byte {
	switch {
	case math.IsNaN(f):
		return nil
	case f == 0 && upper: // Iceberg orders the two zeros
		f = 0
	case f == 0:
		f = math.Copysign(0, -1)
	}
	if kind == column.Float {
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(f)))
	}
	return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f))
}

func micros(v *column.Vector) int64 { return v.Ints[0]*1e6 + int64(v.Nanos[0]/1e3) }

// twosComplement returns the low size bytes of n, the most significant first.
func twosComplement(n column.Int128, size int) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(n.Hi)), n.Lo)[16-size:]
}

// decimalSize returns the bytes in which Avro holds a decimal of some precision.
func decimalSize(precision int) int {
	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil)
	return limit.BitLen()/8 + 1
}

// ordinal counts the hours, days or months from 1970 to the one that starts at the
// given second.
func ordinal(unit layout.Unit, second int64) int32 {
	switch unit {
	case layout.Hour:
		return int32(second / 3600)
	case layout.Day:
		return int32(second / (24 * 3600))
	default:
		t := time.Unix(second, 0).UTC()
		return int32((t.Year()-1970)*12 + int(t.Month()) - 1)
	}
}
