package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// shown returns a bound in hexadecimal, or "none".
func shown(bound []byte) string {
	if bound == nil {
		return "none"
	}
	return hex.EncodeToString(bound)
}

// The expected bytes follow the specification's binary single-value serialization.
func TestBoundsOfOneValue(t *testing.T) {
	for _, c := range []struct{ typ, value, lower, upper string }{
		{"boolean", "true", "01", "01"},
		{"tinyint", "-2", "feffffff", "feffffff"},
		{"int", "258", "02010000", "02010000"},
		{"bigint", "-9223372036854775808", "0000000000000080", "0000000000000080"},
		{"date", "1969-12-31", "ffffffff", "ffffffff"},
		{"float", "1", "0000803f", "0000803f"},
		{"double", "-2", "00000000000000c0", "00000000000000c0"},
		{"double", "0", "0000000000000080", "0000000000000000"},
		{"float", "-0", "00000080", "00000000"},
		{"double", "NaN", "none", "none"},
		{"decimal(9,2)", "0", "00", "00"},
		{"decimal(9,2)", "1.27", "7f", "7f"},
		{"decimal(9,2)", "1.28", "0080", "0080"},
		{"decimal(9,2)", "-1.28", "80", "80"},
		{"decimal(9,2)", "-1.29", "ff7f", "ff7f"},
		{"decimal(38,0)", strings.Repeat("9", 38), "4b3b4ca85a86c47a098a223fffffffff", "4b3b4ca85a86c47a098a223fffffffff"},
		{"timestamp", "1970-01-01 00:00:01", "40420f0000000000", "40420f0000000000"},
		{"timestamp", "1970-01-01 00:00:00.000001001", "0100000000000000", "0200000000000000"},
		{"timestamp", "1969-12-31 23:59:59.999999999", "ffffffffffffffff", "0000000000000000"},
		{"string", "é", "c3a9", "c3a9"},
		{"string", "", "", ""},
		{"binary", "ff00", "ff00", "ff00"},
		{"char(2)", "ab", "none", "none"},
		{"int", "NULL", "none", "none"},
	} {
		v := columntest.Batch(t, "struct<c:"+c.typ+">", c.value).Columns[0]
		if lower, upper := encodeBounds(filter.Exactly(v, 0), v.Type); shown(lower) != c.lower || shown(upper) != c.upper {
			t.Errorf("%s %q: got %s to %s, want %s to %s", c.typ, c.value, shown(lower), shown(upper), c.lower, c.upper)
		}
	}
}

func TestBoundsThatIcebergCannotUseAreLeftOut(t *testing.T) {
	both := func(low, high filter.Value) filter.Bounds {
		return filter.Bounds{Min: low, Max: high, HasMin: true, HasMax: true}
	}
	for name, c := range map[string]struct {
		kind         column.Kind
		bounds       filter.Bounds
		lower, upper string
	}{
		"an unknown maximum":     {column.Int, filter.Bounds{Min: filter.Int(1), HasMin: true}, "01000000", "none"},
		"a possible NaN":         {column.Double, filter.Bounds{Min: filter.Float(1), HasMin: true}, "none", "none"},
		"text that is not UTF-8": {column.String, both(filter.Bytes([]byte("a")), filter.Bytes([]byte("b\xff"))), "61", "none"},
		"too many microseconds":  {column.Instant, both(filter.Time(0, 0), filter.Time(1<<50, 0)), "0000000000000000", "none"},
	} {
		if lower, upper := encodeBounds(c.bounds, &column.Type{Kind: c.kind}); shown(lower) != c.lower || shown(upper) != c.upper {
			t.Errorf("%s: got %s to %s, want %s to %s", name, shown(lower), shown(upper), c.lower, c.upper)
		}
	}
}

func TestDecimalsTakeTheFewestBytesThatHoldTheirPrecision(t *testing.T) {
	for precision, want := range map[int]int{1: 1, 2: 1, 3: 2, 7: 4, 9: 4, 10: 5, 18: 8, 19: 9, 38: 16} {
		if got := decimalSize(precision); got != want {
			t.Errorf("precision %d: got %d bytes, want %d", precision, got, want)
		}
	}
}

func converted(t *testing.T, typ string) []field {
	t.Helper()
	fields, err := convertSchema(columntest.Schema(t, "struct<c:"+typ+">"))
	if err != nil {
		t.Fatal(err)
	}
	assignIDs(fields, 0)
	return fields
}

func TestTypesAreSpelledAsInTheSpecification(t *testing.T) {
	for typ, want := range map[string]string{
		"boolean": `"boolean"`, "tinyint": `"int"`, "smallint": `"int"`, "int": `"int"`, "bigint": `"long"`,
		"float": `"float"`, "double": `"double"`, "decimal(12,4)": `"decimal(12, 4)"`,
		"string": `"string"`, "char(3)": `"string"`, "varchar(3)": `"string"`, "binary": `"binary"`,
		"date": `"date"`, "timestamp": `"timestamp"`, "timestamp with local time zone": `"timestamptz"`,
		"array<int>":         `{"type":"list","element-id":2,"element":"int","element-required":false}`,
		"map<string,bigint>": `{"type":"map","key-id":2,"key":"string","value-id":3,"value":"long","value-required":false}`,
		"struct<a:date>":     `{"type":"struct","fields":[{"id":2,"name":"a","required":false,"type":"date"}]}`,
	} {
		got := toJSON(converted(t, typ)[0].Type)
		var read fieldType
		if err := json.Unmarshal([]byte(got), &read); got != want || err != nil || toJSON(read) != want {
			t.Errorf("%s: wrote %s, read back %s (%v), want %s", typ, got, toJSON(read), err, want)
		}
	}
}

func TestOnlyIcebergsPromotionsAreAllowed(t *testing.T) {
	for change, want := range map[[2]string]bool{
		{"smallint", "bigint"}: true, {"bigint", "int"}: false,
		{"float", "double"}: true, {"int", "double"}: false, {"date", "timestamp"}: false,
		{"decimal(5,2)", "decimal(9,2)"}: true, {"decimal(9,2)", "decimal(5,2)"}: false, {"decimal(5,2)", "decimal(9,3)"}: false,
		{"array<int>", "array<bigint>"}: true, {"array<int>", "array<string>"}: false,
		{"struct<a:int>", "struct<b:int,a:bigint>"}: true, {"struct<a:int,b:int>", "struct<a:int>"}: false,
	} {
		if got := converted(t, change[0])[0].Type.readsAs(converted(t, change[1])[0].Type); got != want {
			t.Errorf("%s read as %s: got %v", change[0], change[1], got)
		}
	}
}
