package column_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func Example() {
	schema, err := column.ParseSchema("struct<caller:string,charge:decimal(9,4)>")
	if err != nil {
		panic(err)
	}
	batch := column.NewBatch(schema)
	batch.Columns[0].AppendBytes([]byte("+447700900123"))
	batch.Columns[1].AppendInt(-1250) // unscaled
	batch.Len = 1

	for i, v := range batch.Columns {
		fmt.Printf("%s = %s\n", schema.Fields[i].Name, v.Format(nil, 0))
	}
	// Output:
	// caller = +447700900123
	// charge = -0.1250
}

func TestTypesSurviveTextAndJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := &column.Type{Kind: column.Struct, Fields: columntest.RandomSchema(rng, 4, true).Fields}
		want.Fields[0].Name = []string{"id.orig_h", "a`b", "a b:c<d>,", "", "é"}[rng.IntN(5)]
		want.Fields[rng.IntN(4)].Type.Attributes = map[string]string{"iceberg.id": "7"}
		if got, err := column.ParseType(want.String()); err != nil || !got.Equal(want) {
			t.Fatalf("%s came back as %v: %v", want, got, err)
		}
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got *column.Type
		if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s came back as %v: %v", text, got, err)
		}
	}
}

func TestBadTypesNameThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "character 1: want a type",
		"struct<a:text>":               "character 10: want a type",
		"struct<a:int":                 `want ">"`,
		"struct<int>":                  `want ":"`,
		"decimal(39,2)":                "from 1 to 38",
		"decimal(5,6)":                 "from 0 to 5",
		"map<int>":                     "map<type,type>",
		"varchar":                      `want "("`,
		"int int":                      "want the end",
		"struct<`a:int>":               "closing backquote",
		strings.Repeat("array<", 1000): "levels of nesting",
	} {
		if _, err := column.ParseType(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %.200v, want %q", text, err, want)
		}
	}
}

func TestIndexIgnoresCaseOnlyWithoutDoubt(t *testing.T) {
	schema := columntest.Schema(t, "struct<Cell:int,ab:int,AB:int>")
	for name, want := range map[string]int{"cell": 0, "ab": 1, "AB": 2, "Ab": -1, "other": -1} {
		if got := schema.Index(name); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}

func TestCopiesKeepEveryValue(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 3))
		schema := columntest.RandomSchema(rng, 4, true)
		dst := column.NewBatch(schema)
		var want []string
		for range 8 {
			src := columntest.RandomBatch(rng, schema, 1+rng.IntN(70))
			rows := columntest.Rows(src)
			from := rng.IntN(src.Len)
			to := from + rng.IntN(src.Len-from+1)
			switch rng.IntN(5) {
			case 0:
				dst.AppendRange(src, from, to)
				want = append(want, rows[from:to]...)
			case 1:
				dst.AppendRange(src.Slice(from, to), 0, to-from)
				want = append(want, rows[from:to]...)
			case 2:
				var picks []int32
				for _, i := range rng.Perm(to - from) {
					picks, want = append(picks, int32(i)), append(want, rows[from+i])
				}
				dst.AppendRows(src.Slice(from, to), picks)
			case 3:
				for _, v := range dst.Columns {
					v.AppendNulls(1)
				}
				dst.Len++
				want = append(want, "NULL|NULL|NULL|NULL")
			default:
				dst.Reset()
				want = nil
			}
			columntest.EqualRows(t, columntest.Rows(dst), want)
		}
	}
}

func TestFormat(t *testing.T) {
	for typ, values := range map[string][]string{
		"decimal(7,5)":  {"-0.00120", "0.00000", "12.34567"},
		"decimal(38,6)": {strings.Repeat("9", 32) + ".999999", "-" + strings.Repeat("9", 32) + ".999999"},
		"timestamp":     {"1969-12-31 23:59:59.5", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999999"},
		"date":          {"1969-12-31", "0001-01-01"},
		"double":        {"-0", "NaN", "-Infinity", "0.1", "1e+21", "100000000"},
		"float":         {"0.1"},
		"binary":        {"00ff"},
	} {
		columntest.EqualRows(t, columntest.Rows(columntest.Batch(t, "struct<v:"+typ+">", values...)), values)
	}
}
