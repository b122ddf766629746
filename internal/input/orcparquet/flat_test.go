package orcparquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// outcome is all that reading a Parquet file gave.
type outcome struct {
	rows     []string
	err      error
	declined int64
	coded    bool
}

func readParquet(t *testing.T, data []byte, chunkBytes int, libraryOnly bool) (o outcome) {
	t.Helper()
	f, err := Open("f", 0, bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return outcome{err: err}
	}
	format := f.format.(*parquetFile)
	format.libraryOnly = libraryOnly
	for part := 0; o.err == nil && part < f.Parts(); part++ {
		o.err = f.Read(t.Context(), part, chunkBytes, func(c shape.Chunk) error {
			for _, v := range c.Batch.Columns {
				checkSlots(t, v, c.Batch.Len)
				o.coded = o.coded || v.Dict != nil
			}
			o.rows = append(o.rows, columntest.Rows(c.Batch)...)
			return nil
		})
	}
	o.declined = format.declined.Load()
	return o
}

// checkSlots checks what printed rows do not show: that each row has a slot, and that a null's is empty.
func checkSlots(t *testing.T, v *column.Vector, rows int) {
	t.Helper()
	if slots := len(v.Ints) + len(v.Floats) + len(v.Wide) + len(v.Codes) + v.Strings.Len(); v.Len != rows || slots != rows && !v.Type.Nested() {
		t.Fatalf("%s has %d slots and %d rows, in a batch of %d", v.Type, slots, v.Len, rows)
	}
	for i := range rows {
		if v.IsNull(i) && (isSet(v.Ints, i) || isSet(v.Nanos, i) || isSet(v.Floats, i) || isSet(v.Wide, i) || isSet(v.Codes, i) ||
			v.Strings.Len() > 0 && len(v.Strings.At(i)) > 0) {
			t.Fatalf("%s: the null in row %d has a value", v.Type, i)
		}
	}
}

func isSet[T comparable](slots []T, i int) bool { return len(slots) > 0 && slots[i] != *new(T) }

// sameAsLibrary reads a sound file both ways, and wants no help from the library.
func sameAsLibrary(t *testing.T, data []byte, chunkBytes int) outcome {
	t.Helper()
	got, want := readParquet(t, data, chunkBytes, false), readParquet(t, data, chunkBytes, true)
	check(t, errors.Join(got.err, want.err))
	if columntest.EqualRows(t, got.rows, want.rows); got.declined > 0 {
		t.Fatalf("%d chunks were left to the library", got.declined)
	}
	return got
}

// flatType is a type of column. Its values have up to bits bits, with their sign.
type flatType struct {
	logical      schema.LogicalType
	physical     parquet.Type
	length, bits int
}

func flatTypes() []flatType {
	types, none, decimal := &parquet.Types, schema.NoLogicalType{}, schema.NewDecimalLogicalType
	all := []flatType{
		{none, types.Boolean, -1, 64}, {none, types.Int32, -1, 32}, {none, types.Int64, -1, 64}, {none, types.Int96, -1, 47},
		{none, types.Float, -1, 32}, {none, types.Double, -1, 64}, {none, types.ByteArray, -1, 64}, {none, types.FixedLenByteArray, 3, 64},
		{schema.StringLogicalType{}, types.ByteArray, -1, 64}, {schema.JSONLogicalType{}, types.ByteArray, -1, 64},
		{schema.DateLogicalType{}, types.Int32, -1, 20}, {schema.UUIDLogicalType{}, types.FixedLenByteArray, 16, 128},
		{decimal(9, 2), types.Int32, -1, 30}, {decimal(18, 4), types.Int64, -1, 60}, {decimal(30, 1), types.ByteArray, -1, 100},
		{decimal(4, 0), types.FixedLenByteArray, 2, 14}, {decimal(18, 0), types.FixedLenByteArray, 8, 60},
		{decimal(18, 0), types.FixedLenByteArray, 16, 60}, {decimal(25, 3), types.FixedLenByteArray, 11, 83},
		{decimal(38, 38), types.FixedLenByteArray, 16, 127},
	}
	for _, signed := range []bool{true, false} {
		for _, bits := range []int8{8, 16, 32} {
			all = append(all, flatType{schema.NewIntLogicalType(bits, signed), types.Int32, -1, 32})
		}
		all = append(all, flatType{schema.NewIntLogicalType(64, signed), types.Int64, -1, 64})
		for _, unit := range []schema.TimeUnitType{schema.TimeUnitMillis, schema.TimeUnitMicros, schema.TimeUnitNanos} {
			all = append(all, flatType{schema.NewTimestampLogicalType(signed, unit), types.Int64, -1, 64})
		}
	}
	return all
}

func (f flatType) encodings() []parquet.Encoding {
	e := &parquet.Encodings
	return append(map[parquet.Type][]parquet.Encoding{
		parquet.Types.Boolean:           {e.RLE},
		parquet.Types.Int32:             {e.DeltaBinaryPacked, e.ByteStreamSplit},
		parquet.Types.Int64:             {e.DeltaBinaryPacked, e.ByteStreamSplit},
		parquet.Types.Float:             {e.ByteStreamSplit},
		parquet.Types.Double:            {e.ByteStreamSplit},
		parquet.Types.ByteArray:         {e.DeltaLengthByteArray, e.DeltaByteArray},
		parquet.Types.FixedLenByteArray: {e.ByteStreamSplit},
	}[f.physical], e.Plain)
}

// draw returns n values in runs of random length, out of a random number of distinct ones.
func draw[T any](rng *rand.Rand, n int, value func() T) []T {
	distinct, stay := make([]T, 1+rng.IntN(1+n>>rng.IntN(10))), rng.Float64()*float64(rng.IntN(2))
	for i := range distinct {
		distinct[i] = value()
	}
	values, at := make([]T, n), 0
	for i := range values {
		if rng.Float64() >= stay {
			at = rng.IntN(len(distinct))
		}
		values[i] = distinct[at]
	}
	return values
}

func (f flatType) values(rng *rand.Rand, n int) any {
	bits := f.bits - rng.IntN(2)*rng.IntN(f.bits)
	number := func() int64 { return int64(rng.Uint64()) >> max(0, 64-bits) }
	bigEndian := func(size int) []byte {
		high, low := int64(rng.Uint64())>>min(63, 128-bits), number()
		if bits <= 64 {
			high = low >> 63
		}
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(high)), uint64(low))[16-size:]
	}
	switch f.physical {
	case parquet.Types.Boolean:
		return draw(rng, n, func() bool { return rng.IntN(2) == 0 })
	case parquet.Types.Int32:
		return draw(rng, n, func() int32 { return int32(number()) })
	case parquet.Types.Int64:
		return draw(rng, n, number)
	case parquet.Types.Int96:
		return draw(rng, n, func() parquet.Int96 {
			return parquet.NewInt96([3]uint32{rng.Uint32(), uint32(number() >> 32), rng.Uint32N(6_000_000)})
		})
	case parquet.Types.Float:
		return draw(rng, n, func() float32 { return math.Float32frombits(uint32(number())) })
	case parquet.Types.Double:
		return draw(rng, n, func() float64 { return math.Float64frombits(uint64(number())) })
	case parquet.Types.FixedLenByteArray:
		return draw(rng, n, func() parquet.FixedLenByteArray { return bigEndian(f.length) })
	}
	if _, is := f.logical.(schema.DecimalLogicalType); is {
		return draw(rng, n, func() parquet.ByteArray { return bigEndian(16 - rng.IntN(17-(bits+7)/8)) })
	}
	return draw(rng, n, func() parquet.ByteArray {
		return fmt.Append(nil, strings.Repeat("ab", bits), number())[rng.IntN(2*bits+2):]
	})
}

var codecs = []compress.Compression{
	compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Lz4Raw,
}

// randomFlatFile has a column of each given type, with random nulls, encodings and pages.
func randomFlatFile(t *testing.T, rng *rand.Rand, types []flatType, rows int, codec compress.Compression) []byte {
	options := []parquet.WriterProperty{
		parquet.WithCompression(codec), parquet.WithDataPageVersion(parquet.DataPageVersion(rng.IntN(2))),
		parquet.WithBatchSize(1 + rng.Int64N(int64(rows))), parquet.WithDataPageSize(16 << rng.IntN(12)),
		parquet.WithDictionaryPageSizeLimit(16 << rng.IntN(14)), parquet.WithStats(rng.IntN(2) == 0),
		parquet.WithVersion([]parquet.Version{parquet.V1_0, parquet.V2_LATEST}[rng.IntN(2)]),
	}
	var fields []schema.Node
	var leaves []leaf
	for i, f := range types {
		name, repetition, values, encodings := fmt.Sprint("c", i), required, rows, f.encodings()
		var defs []int16
		if rng.IntN(4) > 0 {
			repetition, values, defs = optional, 0, draw(rng, rows, func() int16 { return int16(min(1, rng.IntN(3))) })
			for _, def := range defs {
				values += int(def)
			}
		}
		fields = append(fields, schema.MustPrimitive(schema.NewPrimitiveNodeLogical(name, repetition, f.logical, f.physical, f.length, noFieldID)))
		leaves = append(leaves, leaf{values: f.values(rng, values), defs: defs})
		options = append(options, parquet.WithDictionaryFor(name, rng.IntN(2) == 0), parquet.WithDictionaryCostFallbackFor(name, false),
			parquet.WithEncodingFor(name, encodings[rng.IntN(len(encodings))]))
	}
	return writeLeaves(t, fields, leaves, file.WithWriterProps(parquet.NewWriterProperties(options...)))
}

func TestFlatColumnsGiveWhatTheLibraryGives(t *testing.T) {
	coded := false
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			data := randomFlatFile(t, rng, flatTypes(), 1+rng.IntN(4<<rng.IntN(11)), codecs[rng.IntN(len(codecs))])
			coded = sameAsLibrary(t, data, 16<<10<<rng.IntN(10)).coded || coded
		})
	}
	if !coded {
		t.Error("no dictionary was passed on")
	}
}

// Parquet has no checksum here, so damage may also give other values.
func TestDamagedFlatPagesGiveWhatTheLibraryGives(t *testing.T) {
	failures := 0
	// These damage what is seldom hit: the length of a header's statistics, and the start of deltas.
	seeds := []uint64{2511, 7121, 10671, 16536}
	for seed := range uint64(1000) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 2))
		types := flatTypes()[seed%uint64(len(flatTypes())):][:1]
		data := randomFlatFile(t, rng, types, 1+rng.IntN(60), codecs[rng.IntN(2)])
		pages := len(data) - 12 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
		data[4+rng.IntN(pages)] ^= 1 << rng.IntN(8)
		got, want := readParquet(t, data, 1<<20, false), readParquet(t, data, 1<<20, true)
		if fmt.Sprint(got.err) != fmt.Sprint(want.err) || !slices.Equal(got.rows, want.rows) {
			t.Errorf("seed %d, %v: got %d rows and %v, want %d and %v", seed, types[0].physical, len(got.rows), got.err, len(want.rows), want.err)
		}
		if got.err != nil {
			if failures++; !errors.Is(got.err, fault.ErrData) {
				t.Errorf("seed %d: %v", seed, got.err)
			}
		}
	}
	if failures == 0 {
		t.Error("no damage was noticed")
	}
}

func TestTheLibraryTakesOverWhatIsDeclined(t *testing.T) {
	values := make([]int32, 5000)
	for i := range values {
		values[i] = int32(i % 100)
	}
	values[4321] = 100
	data := writeLeaves(t, []schema.Node{typed("cents", schema.NewDecimalLogicalType(2, 0), parquet.Types.Int32)}, []leaf{{values: values}})
	got := readParquet(t, data, 8<<10, false)
	if len(got.rows) < 3000 || got.err == nil || got.err.Error() != readParquet(t, data, 8<<10, true).err.Error() {
		t.Errorf("got %d rows and %v", len(got.rows), got.err)
	}

	// Only the library knows ALP.
	floats := make([]float64, 5000)
	for i := range floats {
		floats[i] = float64(i) / 4
	}
	data = writeLeaves(t, []schema.Node{schema.NewFloat64Node("x", required, noFieldID)}, []leaf{{values: floats}},
		file.WithWriterProps(parquet.NewWriterProperties(parquet.WithALPEncoding(true), parquet.WithEncoding(parquet.Encodings.ALP),
			parquet.WithDictionaryDefault(false))))
	got = readParquet(t, data, 8<<10, false)
	if columntest.EqualRows(t, got.rows, readParquet(t, data, 8<<10, true).rows); got.declined != 1 || len(got.rows) != len(floats) {
		t.Errorf("got %d rows and %v, and %d chunks were declined", len(got.rows), got.err, got.declined)
	}
}

func TestAHugePageIsStreamed(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	defs, values := make([]int16, 30_000), []parquet.ByteArray{}
	for i := range defs {
		if defs[i] = int16(min(1, rng.IntN(9))); defs[i] == 1 {
			values = append(values, fmt.Appendf(nil, "%0*d", rng.IntN(400), rng.Int64()))
		}
	}
	for i, codec := range codecs {
		data := writeLeaves(t, []schema.Node{schema.NewByteArrayNode("x", optional, noFieldID)}, []leaf{{values: values, defs: defs}},
			file.WithWriterProps(parquet.NewWriterProperties(parquet.WithCompression(codec), parquet.WithDictionaryDefault(false),
				parquet.WithDataPageSize(1<<30), parquet.WithDataPageVersion(parquet.DataPageVersion(i%2)))))
		got := readParquet(t, data, 1<<20, false)
		// Go's Snappy points further back than a stream remembers, so the library takes over midway.
		if check(t, got.err); got.declined > 0 != (codec == compress.Codecs.Snappy) {
			t.Errorf("%v: %d chunks were declined", codec, got.declined)
		}
		columntest.EqualRows(t, got.rows, readParquet(t, data, 1<<20, true).rows)
	}
}
