package orcparquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

var required, optional, repeated = parquet.Repetitions.Required, parquet.Repetitions.Optional, parquet.Repetitions.Repeated

// leaf is what a file stores for one leaf of its schema.
type leaf struct {
	values     any
	defs, reps []int16
}

// writeLeaves writes one row group as it is told to, which Arrow's own writer would not.
func writeLeaves(t *testing.T, fields []schema.Node, leaves []leaf, options ...file.WriteOption) []byte {
	t.Helper()
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, newGroup("schema", required, nil, fields...), options...)
	group, err := w.AppendRowGroupChecked()
	check(t, err)
	for _, l := range leaves {
		chunk, err := group.NextColumn()
		check(t, err)
		switch chunk := chunk.(type) {
		case *file.Int32ColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]int32), l.defs, l.reps)
		case *file.Int64ColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]int64), l.defs, l.reps)
		case *file.Int96ColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]parquet.Int96), l.defs, l.reps)
		case *file.ByteArrayColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]parquet.ByteArray), l.defs, l.reps)
		case *file.FixedLenByteArrayColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]parquet.FixedLenByteArray), l.defs, l.reps)
		case *file.BooleanColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]bool), l.defs, l.reps)
		case *file.Float32ColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]float32), l.defs, l.reps)
		case *file.Float64ColumnChunkWriter:
			_, err = chunk.WriteBatch(l.values.([]float64), l.defs, l.reps)
		}
		check(t, errors.Join(err, chunk.Close()))
	}
	check(t, errors.Join(group.Close(), w.Close()))
	return out.Bytes()
}

func wantRows(t *testing.T, data []byte, want ...string) {
	t.Helper()
	rows, _, err := readAll(t, "f", bytes.NewReader(data), len(data), 1<<20)
	check(t, err)
	columntest.EqualRows(t, rows, want)
}

func wantRefusal(t *testing.T, data []byte, words string) {
	t.Helper()
	rows, _, err := readAll(t, "f", bytes.NewReader(data), len(data), 1<<20)
	if !errors.Is(err, fault.ErrData) || !strings.HasPrefix(err.Error(), "f: ") || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v and %v, want %q", rows, err, words)
	}
}

// withFooter returns a copy of a Parquet file with a changed footer.
func withFooter(t *testing.T, data []byte, change func(*metadata.FileMetaData)) []byte {
	t.Helper()
	end := len(data) - 8
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	m, err := metadata.NewFileMetaData(data[start:end], nil)
	check(t, err)
	change(m)
	footer, err := m.Serialize(t.Context())
	check(t, err)
	return slices.Concat(data[:start], footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(parquetMagic))
}

func replaceOnce(t *testing.T, data []byte, old, with string) []byte {
	t.Helper()
	if n := bytes.Count(data, []byte(old)); n != 1 {
		t.Fatalf("%x occurs %d times", old, n)
	}
	return bytes.Replace(data, []byte(old), []byte(with), 1)
}

func typed(name string, logical schema.LogicalType, physical parquet.Type) schema.Node {
	return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(name, required, logical, physical, -1, noFieldID))
}

func TestAnUnknownLogicalTypeLeavesThePhysicalOne(t *testing.T) {
	data := writeLeaves(t, []schema.Node{
		typed("text", schema.StringLogicalType{}, parquet.Types.ByteArray),
		typed("at", schema.NewTimestampLogicalType(false, schema.TimeUnitNanos), parquet.Types.Int64),
	}, []leaf{{values: []parquet.ByteArray{[]byte("ab")}}, {values: []int64{5}}})
	wantRows(t, data, "ab|1970-01-01 00:00:00.000000005")
	// In Thrift, a byte's high half numbers a union's member. No type or unit has the number 9.
	data = replaceOnce(t, data, "text\x25\x00\x4c\x1c", "text\x25\x00\x4c\x9c")
	data = replaceOnce(t, data, "\x8c\x12\x1c\x3c", "\x8c\x12\x1c\x9c")
	wantRows(t, data, "6162|5")
}

func TestRowGroupsCountTheRowsIfTheFooterDoesNot(t *testing.T) {
	batch := randomRows(t, 10)
	data := withFooter(t, writeParquet(t, batch, 4), func(m *metadata.FileMetaData) { m.NumRows = 0 })
	wantRows(t, data, columntest.Rows(batch)...)
	wantRefusal(t, withFooter(t, data, func(m *metadata.FileMetaData) { m.NumRows = 11 }), "declares 11 rows")
	wantRefusal(t, withFooter(t, data, func(m *metadata.FileMetaData) { m.RowGroups[1].NumRows = 0 }), "row group 1 declares no rows")
}

func TestAShreddedVariantIsAStructOfItsParts(t *testing.T) {
	blob := func(name string, r parquet.Repetition) schema.Node {
		return schema.NewByteArrayNode(name, r, noFieldID)
	}
	cell := newGroup("cell", optional, nil, blob("value", optional), schema.NewInt32Node("typed_value", optional, noFieldID))
	v := newGroup("v", optional, schema.VariantLogicalType{},
		blob("metadata", required), blob("value", optional), newGroup("typed_value", optional, nil, cell))
	data := writeLeaves(t, []schema.Node{v}, []leaf{
		{[]parquet.ByteArray{{1, 0, 0}}, []int16{1, 0}, nil},
		{[]parquet.ByteArray{}, []int16{1, 0}, nil},
		{[]parquet.ByteArray{}, []int16{3, 0}, nil},
		{[]int32{7}, []int16{4, 0}, nil},
	})
	wantRows(t, data, "{metadata: 010000, value: null, typed_value: {cell: {value: null, typed_value: 7}}}", "NULL")
}

func TestEverySpellingOfAList(t *testing.T) {
	type node = schema.Node
	number := func(name string, r parquet.Repetition) node { return schema.NewInt32Node(name, r, noFieldID) }
	marked := func(mark schema.ConvertedType) func(string, parquet.Repetition, ...node) node {
		return func(name string, r parquet.Repetition, fields ...node) node {
			return schema.MustGroup(schema.NewGroupNodeConverted(name, r, fields, mark, noFieldID))
		}
	}
	group, list := marked(schema.ConvertedTypes.None), marked(schema.ConvertedTypes.List)
	mapOf, entries := marked(schema.ConvertedTypes.Map), marked(schema.ConvertedTypes.MapKeyValue)
	x, y := func() node { return number("x", required) }, func() node { return number("y", required) }
	// Each has a full row, an empty one and a null.
	flat := leaf{[]int32{1, 2}, []int16{2, 2, 1, 0}, []int16{0, 1, 0, 0}}
	deep := leaf{[]int32{1, 2, 3}, []int16{3, 3, 2, 3, 1, 0}, []int16{0, 2, 1, 1, 0, 0}}
	const lists, structs, maps = "[[1, 2], [], [3]]", "[{x: 1}, {x: 2}]", "[{1: 1, 2: 2}, {}, {3: 3}]"
	for name, c := range map[string]struct {
		inner  node
		leaves []leaf
		want   string
	}{
		"a repeated value":        {number("e", repeated), []leaf{flat}, "[1, 2]"},
		"several fields":          {group("e", repeated, x(), y()), []leaf{flat, flat}, "[{x: 1, y: 1}, {x: 2, y: 2}]"},
		"named array":             {group("array", repeated, x()), []leaf{flat}, structs},
		"named after the list":    {group("a_tuple", repeated, x()), []leaf{flat}, structs},
		"any other name":          {group("b_tuple", repeated, x()), []leaf{flat}, "[1, 2]"},
		"lists of Spark and Avro": {list("array", repeated, number("array", repeated)), []leaf{deep}, lists},
		"lists of Thrift":         {list("a_tuple", repeated, number("a_tuple_tuple", repeated)), []leaf{deep}, lists},
		"lists of structs":        {list("array", repeated, group("array", repeated, x())), []leaf{deep}, "[[{x: 1}, {x: 2}], [], [{x: 3}]]"},
		"old lists in a new one":  {group("list", repeated, list("element", required, number("array", repeated))), []leaf{deep}, lists},
		"new lists in an old one": {list("array", repeated, group("list", repeated, x())), []leaf{deep}, lists},
		"one repeated field":      {group("e", repeated, number("x", repeated)), []leaf{deep}, "[{x: [1, 2]}, {x: []}, {x: [3]}]"},
		"maps":                    {mapOf("array", repeated, entries("map", repeated, x(), y())), []leaf{deep, deep}, maps},
		"maps with the old mark":  {entries("array", repeated, group("map", repeated, x(), y())), []leaf{deep, deep}, maps},
	} {
		t.Run(name, func(t *testing.T) {
			wantRows(t, writeLeaves(t, []node{list("a", optional, c.inner)}, c.leaves), c.want, "[]", "NULL")
		})
	}
	t.Run("a repeated list outside any list", func(t *testing.T) {
		field := group("s", optional, list("a", repeated, number("array", repeated)))
		wantRows(t, writeLeaves(t, []node{field}, []leaf{deep}), "{a: "+lists+"}", "{a: []}", "NULL")
	})
}
