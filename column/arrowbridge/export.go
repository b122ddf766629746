// Package arrowbridge converts between column batches and Apache Arrow record
// batches. A value that the other side cannot hold is an error, never rounded.
package arrowbridge

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/orcsmith/orcsmith/column"
)

// ErrTimeUnit means that a time does not fit the unit of its Arrow field.
// Nanoseconds reach only from 1677 to 2262, and coarser units lack digits.
var ErrTimeUnit = errors.New("the time does not fit Arrow's unit")

var plainTypes = map[column.Kind]arrow.DataType{
	column.Boolean:  arrow.FixedWidthTypes.Boolean,
	column.TinyInt:  arrow.PrimitiveTypes.Int8,
	column.SmallInt: arrow.PrimitiveTypes.Int16,
	column.Int:      arrow.PrimitiveTypes.Int32,
	column.BigInt:   arrow.PrimitiveTypes.Int64,
	column.Float:    arrow.PrimitiveTypes.Float32,
	column.Double:   arrow.PrimitiveTypes.Float64,
	column.String:   arrow.BinaryTypes.String,
	column.Char:     arrow.BinaryTypes.String,
	column.Varchar:  arrow.BinaryTypes.String,
	column.Binary:   arrow.BinaryTypes.Binary,
	column.Date:     arrow.FixedWidthTypes.Date32,
}

// ToSchema returns the Arrow form of a schema, with times in the given unit.
// Char and varchar become strings, an instant has the zone UTC, and a union is sparse.
// Arrow does not tell a null union from a null variant, so both come back as the first.
func ToSchema(schema *column.Schema, unit arrow.TimeUnit) *arrow.Schema {
	return arrow.NewSchema(toFields(schema.Fields, unit), nil)
}

func toFields(fields []column.Field, unit arrow.TimeUnit) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		converted[i] = arrow.Field{Name: f.Name, Type: toType(f.Type, unit), Nullable: true}
	}
	return converted
}

func toType(t *column.Type, unit arrow.TimeUnit) arrow.DataType {
	switch fields := toFields(t.Fields, unit); t.Kind {
	case column.Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case column.Timestamp:
		return &arrow.TimestampType{Unit: unit}
	case column.Instant:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	case column.Struct:
		return arrow.StructOf(fields...)
	case column.List:
		return arrow.ListOf(fields[0].Type)
	case column.Map:
		return arrow.MapOf(fields[0].Type, fields[1].Type)
	case column.Union:
		codes := make([]arrow.UnionTypeCode, len(fields))
		for i := range fields {
			codes[i], fields[i].Name = arrow.UnionTypeCode(i), "_union_"+strconv.Itoa(i)
		}
		return arrow.SparseUnionOf(fields, codes)
	default:
		return plainTypes[t.Kind]
	}
}

// ToRecord converts a batch to the schema that [ToSchema] gave for it; each
// field's time unit is free, and a column that has a dictionary may go to one with
// 32-bit indices. The record shares the batch's buffers wherever the
// layouts agree, so it is valid only until the batch is changed or reused.
func ToRecord(batch *column.Batch, schema *arrow.Schema) (arrow.RecordBatch, error) {
	if len(batch.Columns) != schema.NumFields() {
		return nil, fmt.Errorf("the batch has %d columns and the Arrow schema %d", len(batch.Columns), schema.NumFields())
	}
	arrays := make([]arrow.Array, len(batch.Columns))
	for i, v := range batch.Columns {
		field := schema.Field(i)
		values := field.Type
		if t, ok := values.(*arrow.DictionaryType); ok && v.Dict != nil && t.IndexType.ID() == arrow.INT32 {
			values = t.ValueType
		}
		if !isFormOf(values, v.Type) {
			return nil, fmt.Errorf("column %s: %s does not convert to Arrow's %s", field.Name, v.Type, field.Type)
		}
		data, err := toData(v, field.Type)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", field.Name, err)
		}
		arrays[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(schema, arrays, int64(batch.Len)), nil
}

func isFormOf(target arrow.DataType, t *column.Type) bool {
	for _, unit := range []arrow.TimeUnit{arrow.Nanosecond, arrow.Microsecond, arrow.Millisecond, arrow.Second} {
		if arrow.TypeEqual(target, toType(t, unit)) {
			return true
		}
	}
	return false
}

// share wraps a slice's memory, without a copy.
func share[T any](values []T) *memory.Buffer {
	var one T
	return memory.NewBufferBytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one))))
}

func convert[To, From int8 | int16 | int32 | int64 | float32 | float64](values []From) *memory.Buffer {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return share(converted)
}

func newData(v *column.Vector, t arrow.DataType, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.ArrayData {
	var validity *memory.Buffer
	nulls := 0
	if len(v.Valid) > 0 && v.Type.Kind != column.Union {
		validity, nulls = share(v.Valid), v.Len-bitutil.CountSetBits(v.Valid, 0, v.Len)
	}
	return array.NewData(t, v.Len, append([]*memory.Buffer{validity}, buffers...), children, nulls, 0)
}

func toData(v *column.Vector, t arrow.DataType) (arrow.ArrayData, error) {
	switch v.Type.Layout() {
	case column.LayoutBytes:
		if dictionary, ok := t.(*arrow.DictionaryType); ok {
			return codedData(v, dictionary)
		}
		offsets, data, err := plainStrings(v)
		return newData(v, t, nil, offsets, data), err
	case column.LayoutTime:
		ticks, err := toTicks(v, t.(*arrow.TimestampType).Unit)
		return newData(v, t, nil, share(ticks)), err
	case column.LayoutList:
		return listData(v, t)
	case column.LayoutStruct:
		children, err := childData(v.Children, t)
		return newData(v, t, children), err
	case column.LayoutUnion:
		if len(v.Children) > int(arrow.MaxUnionTypeCode)+1 {
			return nil, errors.New("an Arrow union has at most 128 variants")
		}
		children, err := childData(v.Children, t)
		return newData(v, t, children, share(v.Tags)), err
	default:
		return newData(v, t, nil, numbers(v)), nil
	}
}

func numbers(v *column.Vector) *memory.Buffer {
	switch v.Type.Kind {
	case column.Boolean:
		bits := make([]byte, (v.Len+7)/8)
		for i, n := range v.Ints {
			bits[i>>3] |= byte(n&1) << (i & 7)
		}
		return share(bits)
	case column.TinyInt:
		return convert[int8](v.Ints)
	case column.SmallInt:
		return convert[int16](v.Ints)
	case column.Int, column.Date:
		return convert[int32](v.Ints)
	case column.BigInt:
		return share(v.Ints)
	case column.Float:
		return convert[float32](v.Floats)
	case column.Double:
		return share(v.Floats)
	}
	if v.Type.Layout() == column.LayoutWide {
		return share(v.Wide)
	}
	wide := make([]column.Int128, v.Len)
	for i := range wide {
		wide[i] = column.Int128Of(v.Ints[i])
	}
	return share(wide)
}

// fromZero returns offsets that start at 0, and the range that they covered.
func fromZero(offsets []int32) (shifted *memory.Buffer, from, to int) {
	if len(offsets) == 0 {
		return share([]int32{0}), 0, 0
	}
	first, last := offsets[0], offsets[len(offsets)-1]
	if first != 0 {
		offsets = append([]int32(nil), offsets...)
		for i := range offsets {
			offsets[i] -= first
		}
	}
	return share(offsets), int(first), int(last)
}

func plainStrings(v *column.Vector) (offsets, data *memory.Buffer, err error) {
	if v.Dict == nil {
		offsets, from, to := fromZero(v.Strings.Offsets)
		return offsets, share(v.Strings.Data[from:to]), nil
	}
	ends, size := make([]int32, v.Len+1), 0
	for i := range v.Len {
		if !v.IsNull(i) {
			size += len(v.Bytes(i))
		}
		ends[i+1] = int32(size)
	}
	if size > math.MaxInt32 {
		return nil, nil, errTooLarge
	}
	text := make([]byte, size)
	for i := range v.Len {
		if ends[i+1] > ends[i] {
			copy(text[ends[i]:], v.Bytes(i))
		}
	}
	return share(ends), share(text), nil
}

// codedData keeps the dictionary of a vector that has one.
func codedData(v *column.Vector, t *arrow.DictionaryType) (arrow.ArrayData, error) {
	entries, err := toData(&column.Vector{Type: v.Type, Len: v.Dict.Len(), Strings: *v.Dict}, t.ValueType)
	if err != nil {
		return nil, err
	}
	codes := newData(v, t.IndexType, nil, share(v.Codes))
	return array.NewDataWithDictionary(t, v.Len, codes.Buffers(), codes.NullN(), 0, entries.(*array.Data)), nil
}

func toTicks(v *column.Vector, unit arrow.TimeUnit) ([]int64, error) {
	nanosPerTick := int64(unit.Multiplier())
	perSecond := int64(time.Second) / nanosPerTick
	earliest, latest := math.MinInt64/perSecond, math.MaxInt64/perSecond
	ticks := make([]int64, v.Len)
	for i := range ticks {
		seconds, fraction := v.Ints[i], int64(v.Nanos[i])/nanosPerTick
		ticks[i] = seconds*perSecond + fraction
		// In the outermost seconds, an overflow shows as a change of sign.
		fits := (seconds >= earliest || seconds+1 == earliest) && seconds <= latest && (ticks[i] < 0) == (seconds < 0)
		if !fits || fraction*nanosPerTick != int64(v.Nanos[i]) {
			return nil, fmt.Errorf("%w: %s in %s", ErrTimeUnit, v.Format(nil, i), unit)
		}
	}
	return ticks, nil
}

func childData(vectors []*column.Vector, parent arrow.DataType) (children []arrow.ArrayData, err error) {
	children = make([]arrow.ArrayData, len(vectors))
	for i, field := range parent.(arrow.NestedType).Fields() {
		if children[i], err = toData(vectors[i], field.Type); err != nil {
			return nil, err
		}
	}
	return children, nil
}

func listData(v *column.Vector, t arrow.DataType) (arrow.ArrayData, error) {
	offsets, from, to := fromZero(v.Offsets)
	vectors := make([]*column.Vector, len(v.Children))
	for i, child := range v.Children {
		vectors[i] = child.Slice(from, to)
	}
	if v.Type.Kind == column.List {
		children, err := childData(vectors, t)
		return newData(v, t, children, offsets), err
	}
	for i := range to - from {
		if vectors[0].IsNull(i) {
			return nil, errors.New("an Arrow map cannot have a null key")
		}
	}
	entryType := t.(*arrow.MapType).Elem()
	children, err := childData(vectors, entryType)
	if err != nil {
		return nil, err
	}
	entries := array.NewData(entryType, to-from, []*memory.Buffer{nil}, children, 0, 0)
	return newData(v, t, []arrow.ArrayData{entries}, offsets), nil
}
