package widen_test

import (
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

func TestJoinAndAppend(t *testing.T) {
	for _, c := range []struct{ a, b, joined, value, widened string }{
		{"tinyint", "bigint", "bigint", "-128", "-128"},
		{"int", "float", "double", "2147483647", "2147483647"},
		{"bigint", "decimal(5,2)", "decimal(21,2)", "-9223372036854775808", "-9223372036854775808.00"},
		{"decimal(18,1)", "decimal(18,18)", "decimal(35,18)", "-99999999999999999.9", "-99999999999999999.900000000000000000"},
		{"float", "double", "double", "0.5", "0.5"},
		{"date", "timestamp", "timestamp", "1969-12-31", "1969-12-31 00:00:00"},
		{"varchar(2)", "varchar(9)", "varchar(9)", "ab", "ab"},
		{"char(2)", "varchar(9)", "string", "ab", "ab"},
		{a: "bigint", b: "double"},
		{a: "bigint", b: "string"},
		{a: "boolean", b: "int"},
		{a: "string", b: "binary"},
		{a: "decimal(38,0)", b: "decimal(2,1)"},
		{a: "timestamp", b: "timestamp with local time zone"},
		{a: "array<int>", b: "array<string>"},
	} {
		fields := columntest.Schema(t, "struct<a:"+c.a+",b:"+c.b+">").Fields
		joined, ok := widen.Join(fields[0].Type, fields[1].Type)
		reversed, _ := widen.Join(fields[1].Type, fields[0].Type)
		if ok != (c.joined != "") || ok && (joined.String() != c.joined || !reversed.Equal(joined)) {
			t.Fatalf("%s with %s: got %v, want %q", c.a, c.b, joined, c.joined)
		}
		if !ok {
			continue
		}
		dst := column.NewVector(joined)
		if err := widen.Append(dst, columntest.Batch(t, "struct<v:"+c.a+">", c.value, "NULL").Columns[0]); err != nil {
			t.Fatal(err)
		}
		if got := string(dst.Format(nil, 0)); got != c.widened || !dst.IsNull(1) {
			t.Errorf("%s as %s: got %s, want %s", c.value, joined, got, c.widened)
		}
	}
}

func TestStructMembersMatchByName(t *testing.T) {
	fields := columntest.Schema(t, "struct<old:array<struct<b:int,a:int>>,new:array<struct<A:bigint,c:string>>>").Fields
	joined, _ := widen.Join(fields[1].Type, fields[0].Type)
	src := column.NewVector(fields[0].Type)
	member := src.Children[0]
	member.Children[0].AppendInt(2)
	member.Children[1].AppendInt(1)
	member.Extend(1)
	src.Offsets = []int32{0, 1}
	src.Extend(1)
	src.AppendNulls(1)
	dst := column.NewVector(joined)
	if err := widen.Append(dst, src); err != nil {
		t.Fatal(err)
	}
	if got := string(dst.Format(dst.Format(nil, 0), 1)); got != "[{A: 1, c: null, b: 2}]null" {
		t.Fatalf("got %s", got)
	}
	if widen.Append(src, dst) == nil {
		t.Fatal("a member was dropped")
	}
}

func TestParseValueNeverRounds(t *testing.T) {
	for typ, text := range map[string]string{"decimal(7,5)": "1.234567", "decimal(3,1)": "100", "tinyint": "128", "date": "2023-02-29", "decimal(5,2)": "."} {
		v := column.NewVector(columntest.Schema(t, "struct<v:"+typ+">").Fields[0].Type)
		if widen.ParseValue(v, text) == nil || v.Len > 0 {
			t.Errorf("%s was read as a %s", text, typ)
		}
	}
}
