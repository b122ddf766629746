package arrowbridge

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/encoded"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

var errTooLarge = errors.New("one batch holds over 2 GiB of text or 2^31 elements: use smaller batches")

// AppendRecord copies a record's rows to the end of dst, whose schema is the one
// that [FromSchema] gave for the record's. After an error, reset dst.
func AppendRecord(dst *column.Batch, record arrow.RecordBatch) error {
	schema, err := FromSchema(record.Schema())
	if err != nil {
		return err
	}
	if !schema.Equal(dst.Schema) {
		return fmt.Errorf("the record has the schema %s, and the batch %s", schema, dst.Schema)
	}
	im := importer{pools: map[arrow.ArrayData]*column.Vector{}}
	for i, source := range record.Columns() {
		if err := im.appendRange(dst.Columns[i], source, 0, int(record.NumRows())); err != nil {
			return fault.Data("column %s: %w", record.ColumnName(i), err)
		}
	}
	dst.Len += int(record.NumRows())
	return nil
}

// importer converts the dictionaries of one record only once.
type importer struct {
	pools map[arrow.ArrayData]*column.Vector
}

// appendRange takes runs of nulls and of values in turn. What Arrow keeps under a
// null is arbitrary, so it is never looked at.
func (im importer) appendRange(v *column.Vector, source arrow.Array, from, to int) error {
	if source.DataType().ID() == arrow.NULL {
		v.AppendNulls(to - from)
		return nil
	}
	if len(source.NullBitmapBytes()) == 0 || source.NullN() == 0 {
		return im.appendValues(v, source, from, to)
	}
	for from < to {
		null, end := source.IsNull(from), from+1
		for end < to && source.IsNull(end) == null {
			end++
		}
		if null {
			v.AppendNulls(end - from)
		} else if err := im.appendValues(v, source, from, end); err != nil {
			return err
		}
		from = end
	}
	return nil
}

func (im importer) appendValues(v *column.Vector, source arrow.Array, from, to int) error {
	if from == to {
		return nil
	}
	switch a := source.(type) {
	case array.ExtensionArray:
		if a.ExtensionType().ExtensionName() == uuidExtension {
			return appendText(v, a.ValueStr, from, to)
		}
		return im.appendRange(v, a.Storage(), from, to)
	case *array.Dictionary:
		return im.appendCoded(v, a.Dictionary(), a.GetValueIndex, from, to)
	case *array.RunEndEncoded:
		run := func(i int) int { return encoded.FindPhysicalIndex(a.Data(), a.Data().Offset()+i) }
		return im.appendCoded(v, a.Values(), run, from, to)
	case array.ListLike:
		return im.appendLists(v, a, from, to)
	case *array.Struct:
		v.Extend(to - from)
		return im.appendMembers(v, a, from, to)
	case array.Union:
		return im.appendUnions(v, a, from, to)
	case interface{ Value(int) string }:
		return appendText(v, a.Value, from, to)
	case interface{ Value(int) []byte }:
		return appendText(v, a.Value, from, to)
	}
	if v.Type.Kind == column.Decimal {
		return appendDecimals(v, source, from, to)
	}
	if appendNumbers(v, source, from, to) {
		return nil
	}
	return appendTimes(v, source, from, to)
}

func appendText[T string | []byte](v *column.Vector, value func(int) T, from, to int) error {
	for i := from; i < to; i++ {
		text := value(i)
		if len(v.Strings.Data)+len(text) > math.MaxInt32 {
			return errTooLarge
		}
		v.AppendBytes([]byte(text))
	}
	return nil
}

func widen[To int64 | float64, From ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~float32](dst []To, values []From) []To {
	for _, value := range values {
		dst = append(dst, To(value))
	}
	return dst
}

// appendNumbers reports whether the source holds plain numbers.
func appendNumbers(v *column.Vector, source arrow.Array, from, to int) bool {
	switch a := source.(type) {
	case *array.Boolean:
		for i := from; i < to; i++ {
			if v.Ints = append(v.Ints, 0); a.Value(i) {
				v.Ints[len(v.Ints)-1] = 1
			}
		}
	case *array.Int8:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Int16:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Int32:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Int64:
		v.Ints = append(v.Ints, a.Values()[from:to]...)
	case *array.Uint8:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Uint16:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Uint32:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Date32:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Duration:
		v.Ints = widen(v.Ints, a.Values()[from:to])
	case *array.Float16:
		for _, half := range a.Values()[from:to] {
			v.Floats = append(v.Floats, fromHalf(half.Uint16()))
		}
	case *array.Float32:
		v.Floats = widen(v.Floats, a.Values()[from:to])
	case *array.Float64:
		v.Floats = append(v.Floats, a.Values()[from:to]...)
	default:
		return false
	}
	v.Extend(to - from)
	return true
}

// fromHalf decodes a 16-bit float, the subnormal ones too.
func fromHalf(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		value = math.Inf(1)
	case exponent == 0x1f:
		return math.NaN()
	}
	return math.Copysign(value, float64(int16(bits)))
}

func appendDecimals(v *column.Vector, source arrow.Array, from, to int) error {
	limit := decimal128.GetMaxValue(int32(v.Type.Precision))
	for i := from; i < to; i++ {
		n, fits := decimal128.Num{}, true
		switch a := source.(type) {
		case *array.Uint64:
			n = decimal128.FromU64(a.Value(i))
		case *array.Decimal32:
			n = decimal128.FromI64(int64(a.Value(i)))
		case *array.Decimal64:
			n = decimal128.FromI64(int64(a.Value(i)))
		case *array.Decimal128:
			n = a.Value(i)
		case *array.Decimal256:
			words := a.Value(i).Array()
			sign := uint64(int64(words[1]) >> 63)
			n, fits = decimal128.New(int64(words[1]), words[0]), words[2] == sign && words[3] == sign
		}
		if !fits || n.Greater(limit) || n.Less(limit.Negate()) {
			return fmt.Errorf("%s has more digits than its type, %s", source.ValueStr(i), v.Type)
		}
		v.AppendUnscaled(column.Int128{Lo: n.LowBits(), Hi: n.HighBits()})
	}
	return nil
}

func appendTimes(v *column.Vector, source arrow.Array, from, to int) error {
	switch a := source.(type) {
	case *array.Timestamp:
		nanosPerTick := int64(a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		perSecond := int64(time.Second) / nanosPerTick
		for _, ticks := range a.Values()[from:to] {
			seconds, fraction := int64(ticks)/perSecond, int64(ticks)%perSecond
			if fraction < 0 {
				seconds, fraction = seconds-1, fraction+perSecond
			}
			v.AppendTime(seconds, int32(fraction*nanosPerTick))
		}
		return nil
	case *array.Date64:
		const millisPerDay = 24 * 60 * 60 * 1000
		for _, millis := range a.Values()[from:to] {
			if days := millis / millisPerDay; millis%millisPerDay != 0 || days != arrow.Date64(int32(days)) {
				return fmt.Errorf("%d ms from 1970 is not a date", millis)
			}
			v.AppendInt(int64(millis / millisPerDay))
		}
		return nil
	case *array.Time32:
		return appendClockTimes(v, a.Values()[from:to], a.DataType().(*arrow.Time32Type).Unit)
	case *array.Time64:
		return appendClockTimes(v, a.Values()[from:to], a.DataType().(*arrow.Time64Type).Unit)
	default:
		return fmt.Errorf("ORC has no type that holds %s", source.DataType())
	}
}

func appendClockTimes[T arrow.Time32 | arrow.Time64](v *column.Vector, values []T, unit arrow.TimeUnit) error {
	var text []byte
	perDay := int64(24 * time.Hour / unit.Multiplier())
	for _, value := range values {
		switch ticks := int64(value); {
		case ticks < 0 || ticks > perDay:
			return fmt.Errorf("%d %s is not a time of day", ticks, unit)
		case ticks == perDay:
			text = append(text[:0], "24:00:00"...)
		default:
			text = time.Unix(0, ticks*int64(unit.Multiplier())).UTC().AppendFormat(text[:0], "15:04:05.999999999")
		}
		v.AppendBytes(text)
	}
	return nil
}

// appendCoded adds the entries of a dictionary that index picks.
func (im importer) appendCoded(v *column.Vector, dictionary arrow.Array, index func(int) int, from, to int) error {
	pool, ok := im.pools[dictionary.Data()]
	if !ok {
		pool = column.NewVector(v.Type)
		if err := im.appendRange(pool, dictionary, 0, dictionary.Len()); err != nil {
			return err
		}
		pool = asDictionary(pool)
		im.pools[dictionary.Data()] = pool
	}
	rows := make([]int32, to-from)
	for i := range rows {
		row := index(from + i)
		if row < 0 || row >= pool.Len {
			return fmt.Errorf("the index %d is outside a dictionary of %d entries", row, pool.Len)
		}
		rows[i] = int32(row)
	}
	v.AppendRows(pool, rows)
	return nil
}

// asDictionary recasts plain strings, so that rows picked from them stay codes.
func asDictionary(v *column.Vector) *column.Vector {
	if v.Type.Layout() != column.LayoutBytes || v.Dict != nil {
		return v
	}
	coded := &column.Vector{Type: v.Type, Len: v.Len, Valid: v.Valid, Dict: &v.Strings, Codes: make([]int32, v.Len)}
	for i := range coded.Codes {
		if !v.IsNull(i) {
			coded.Codes[i] = int32(i)
		}
	}
	return coded
}

func (im importer) appendMembers(v *column.Vector, source *array.Struct, from, to int) error {
	for c, child := range v.Children {
		if err := im.appendRange(child, source.Field(c), from, to); err != nil {
			return err
		}
	}
	return nil
}

func (im importer) appendLists(v *column.Vector, source array.ListLike, from, to int) (err error) {
	if len(v.Offsets) == 0 {
		v.Offsets = append(v.Offsets, 0)
	}
	values := source.ListValues()
	for i := from; i < to; i++ {
		start, end := source.ValueOffsets(i)
		switch {
		case start < 0 || end < start || end > int64(values.Len()):
			err = fmt.Errorf("a list spans elements %d to %d of %d", start, end, values.Len())
		case int64(v.Children[0].Len)+end-start > math.MaxInt32:
			err = errTooLarge
		case v.Type.Kind == column.Map:
			err = im.appendMembers(v, values.(*array.Struct), int(start), int(end))
		default:
			err = im.appendRange(v.Children[0], values, int(start), int(end))
		}
		if err != nil {
			return err
		}
		v.Offsets = append(v.Offsets, int32(v.Children[0].Len))
	}
	v.Extend(to - from)
	return nil
}

// appendUnions makes a row null where its variant is, since Arrow's unions have no
// nulls of their own.
func (im importer) appendUnions(v *column.Vector, source array.Union, from, to int) error {
	for i := from; i < to; i++ {
		tag, row := source.ChildID(i), i
		if dense, ok := source.(*array.DenseUnion); ok {
			row = int(dense.ValueOffset(i))
		}
		for c, child := range v.Children {
			if c != tag {
				child.AppendNulls(1)
			} else if err := im.appendRange(child, source.Field(tag), row, row+1); err != nil {
				return err
			}
		}
		v.Tags = append(v.Tags, uint8(tag))
		if v.Extend(1); v.Children[tag].IsNull(v.Len - 1) {
			v.Tags[v.Len-1] = 0
			v.SetNull(v.Len - 1)
		}
	}
	return nil
}
