package arrowbridge_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/column/arrowbridge"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fromRecord(record arrow.RecordBatch) (*column.Batch, error) {
	schema, err := arrowbridge.FromSchema(record.Schema())
	if err != nil {
		return nil, err
	}
	batch := column.NewBatch(schema)
	return batch, arrowbridge.AppendRecord(batch, record)
}

func throughIPC(t *testing.T, record arrow.RecordBatch) arrow.RecordBatch {
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(record.Schema()))
	must(t, errors.Join(writer.Write(record), writer.Close()))
	reader, err := ipc.NewReader(&stream)
	must(t, err)
	record, err = reader.Read()
	must(t, err)
	return record
}

// fitToArrow cuts times to microseconds, and makes a union null where its variant is.
func fitToArrow(vectors []*column.Vector) {
	for _, v := range vectors {
		for i := range v.Nanos {
			v.Nanos[i] -= v.Nanos[i] % 1000
		}
		fitToArrow(v.Children)
		for i, tag := range v.Tags {
			if v.Children[tag].IsNull(i) {
				v.SetNull(i)
			}
		}
	}
}

func TestSlicesOfRandomBatchesRoundTrip(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		batch := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 6, true), 40)
		fitToArrow(batch.Columns)
		from := rng.IntN(20)
		batch = batch.Slice(from, from+rng.IntN(20))
		record, err := arrowbridge.ToRecord(batch, arrowbridge.ToSchema(batch.Schema, arrow.Microsecond))
		must(t, err)
		from = rng.IntN(batch.Len/2 + 1)
		got, err := fromRecord(throughIPC(t, record).NewSlice(int64(from), int64(batch.Len)))
		must(t, err)
		if !got.Schema.Equal(batch.Schema) {
			t.Fatalf("seed %d: got %s, want %s", seed, got.Schema, batch.Schema)
		}
		columntest.EqualRows(t, columntest.Rows(got), columntest.Rows(batch.Slice(from, batch.Len)))
	}
}

func recordOf(values arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: values.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{values}, int64(values.Len()))
}

func parse(t *testing.T, dataType arrow.DataType, values string) arrow.Array {
	t.Helper()
	parsed, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	must(t, err)
	return parsed
}

// retype gives an array's bytes another type.
func retype(values arrow.Array, dataType arrow.DataType) arrow.Array {
	return array.MakeFromData(array.NewData(dataType, values.Len(), values.Data().Buffers(), nil, values.NullN(), 0))
}

func TestTypesThatORCLacks(t *testing.T) {
	ints, text, fixed := arrow.PrimitiveTypes, arrow.BinaryTypes, arrow.FixedWidthTypes
	variants := []arrow.Field{{Name: "n", Type: ints.Int32, Nullable: true}, {Name: "s", Type: text.String, Nullable: true}}
	for _, c := range []struct {
		values     arrow.Array
		kind, want string
	}{
		{parse(t, ints.Uint8, `[255, null]`), "smallint", "255 NULL"},
		{parse(t, ints.Uint16, `[65535]`), "int", "65535"},
		{parse(t, ints.Uint32, `[4294967295]`), "bigint", "4294967295"},
		{parse(t, ints.Uint64, `[18446744073709551615]`), "decimal(20,0)", "18446744073709551615"},
		{retype(parse(t, ints.Uint16, `[15872, 1, 64512, 32768]`), fixed.Float16), "float", "1.5 5.9604645e-08 -Infinity -0"},
		{parse(t, &arrow.Decimal32Type{Precision: 5, Scale: 2}, `["-1.50"]`), "decimal(5,2)", "-1.50"},
		{parse(t, &arrow.Decimal256Type{Precision: 30, Scale: 1}, `["-2.5"]`), "decimal(30,1)", "-2.5"},
		{parse(t, text.LargeString, `["a", null]`), "string", "a NULL"},
		{parse(t, text.StringView, `["longer-than-twelve-bytes"]`), "string", "longer-than-twelve-bytes"},
		{parse(t, &arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AAE="]`), "binary", "0001"},
		{parse(t, fixed.Date64, `["1969-12-31"]`), "date", "1969-12-31"},
		{parse(t, fixed.Time32ms, `["07:08:09.5"]`), "string", "07:08:09.5"},
		{parse(t, fixed.Time64ns, `["23:59:59.999999999"]`), "string", "23:59:59.999999999"},
		{parse(t, fixed.Duration_ms, `[-7]`), "bigint", "-7"},
		{parse(t, &arrow.TimestampType{Unit: arrow.Millisecond}, `[-500]`), "timestamp", "1969-12-31 23:59:59.5"},
		{parse(t, arrow.Null, `[null, null]`), "string", "NULL NULL"},
		{parse(t, extensions.NewUUIDType(), `["00112233-4455-6677-8899-aabbccddeeff"]`), "string", "00112233-4455-6677-8899-aabbccddeeff"},
		{parse(t, &arrow.DictionaryType{IndexType: ints.Int8, ValueType: text.String}, `["x", null, "y", "x"]`), "string", "x NULL y x"},
		{parse(t, arrow.RunEndEncodedOf(ints.Int32, ints.Int64), `[4, 4, null, 5]`), "bigint", "4 4 NULL 5"},
		{parse(t, arrow.FixedSizeListOf(2, ints.Int32), `[[1, 2], null, [3, null]]`), "array<int>", "[1, 2] NULL [3, null]"},
		{parse(t, arrow.LargeListOf(ints.Int32), `[[], [1]]`), "array<int>", "[] [1]"},
		{parse(t, arrow.DenseUnionOf(variants, []arrow.UnionTypeCode{5, 9}), `[[9, "a"], [5, 1], [9, null]]`), "uniontype<int,string>", "a 1 NULL"},
	} {
		batch, err := fromRecord(recordOf(c.values))
		must(t, err)
		var rows []string
		for i := range batch.Len {
			if rows = append(rows, string(batch.Columns[0].Format(nil, i))); batch.Columns[0].IsNull(i) {
				rows[i] = "NULL"
			}
		}
		if kind, got := batch.Columns[0].Type.String(), strings.Join(rows, " "); kind != c.kind || got != c.want {
			t.Errorf("%s became %s %s, want %s %s", c.values.DataType(), kind, got, c.kind, c.want)
		}
	}
}

func TestValuesThatORCCannotHold(t *testing.T) {
	large := parse(t, arrow.PrimitiveTypes.Int64, `[100000000000000]`)
	for _, values := range []arrow.Array{
		parse(t, &arrow.Decimal256Type{Precision: 50}, `[]`),
		parse(t, arrow.ListOf(arrow.FixedWidthTypes.MonthInterval), `[]`),
		retype(large, &arrow.Decimal64Type{Precision: 3}),
		retype(large, arrow.FixedWidthTypes.Date64),
		retype(large, arrow.FixedWidthTypes.Time64us),
	} {
		if _, err := fromRecord(recordOf(values)); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "column c") {
			t.Errorf("%s gave %v", values.DataType(), err)
		}
	}
}

func TestTimesAtTheEdgeOfTheUnit(t *testing.T) {
	for _, c := range []struct {
		time string
		unit arrow.TimeUnit
		want int64 // 0 for an error
	}{
		{"2262-04-11 23:47:16.854775807", arrow.Nanosecond, math.MaxInt64},
		{"2262-04-11 23:47:16.854775808", arrow.Nanosecond, 0},
		{"1677-09-21 00:12:43.145224192", arrow.Nanosecond, math.MinInt64},
		{"1677-09-21 00:12:43.145224191", arrow.Nanosecond, 0},
		{"9999-12-31 00:00:00", arrow.Nanosecond, 0},
		{"0001-01-01 00:00:00", arrow.Second, -62135596800},
		{"2026-03-02 10:00:00.0000001", arrow.Microsecond, 0},
	} {
		batch := columntest.Batch(t, "struct<t:timestamp>", c.time)
		record, err := arrowbridge.ToRecord(batch, arrowbridge.ToSchema(batch.Schema, c.unit))
		if errors.Is(err, arrowbridge.ErrTimeUnit) != (c.want == 0) || err == nil && int64(record.Column(0).(*array.Timestamp).Value(0)) != c.want {
			t.Errorf("%s in %s gave %v, %v", c.time, c.unit, record, err)
		}
	}
}

func TestADictionaryCanBeKept(t *testing.T) {
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	want := recordOf(parse(t, coded, `["b", null, "a", "b"]`))
	batch, err := fromRecord(want)
	must(t, err)
	got, err := arrowbridge.ToRecord(batch, want.Schema())
	must(t, err)
	if got = throughIPC(t, got); !array.RecordEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	batch.Columns[0].AppendBytes([]byte("c"))
	batch.Len++
	if _, err := arrowbridge.ToRecord(batch, want.Schema()); err == nil {
		t.Error("plain text passed for a dictionary")
	}
}
