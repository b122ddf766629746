package enginetest

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/sortplan"
)

// The kinds of table. All but the empty one got 90,000 rows from two loads, whose ranges of the key
// overlap. The larger files have several stripes, and those several row groups of 10,000 rows.
const (
	// AllTypes has a column of every type but the union, with its odd values. The key is k. Some
	// columns have bloom filters, and serial has a lookup index.
	AllTypes = "all_types"
	// Zoned is in Europe/London, with times in both passes through a repeated hour and in a skipped one.
	// It is partitioned by the day, and by text with odd characters. Both may be null.
	Zoned = "zoned"
	// Widened has columns that the second load widened, in each way that there is, and one that it added.
	Widened = "widened"
	// WidenedForIceberg changed only as Iceberg allows. Its floats print the same as doubles.
	WidenedForIceberg = "widened_for_iceberg"
	// Lake is an adopted folder of Snappy files, with names in mixed case and one with a space.
	Lake = "lake"
	// Lookup has the lookup layout, and so dozens of stripes of one row group. serial has a lookup index.
	Lookup = "lookup_layout"
	// Merged is in merge mode, and partitioned by area. Updates by the record key id, and deletes, have
	// left deletion vectors. It has a column for each of the ways in which engines hold values.
	Merged = "merged"
	// MergedLookup has had the same changes, in the lookup layout.
	MergedLookup = "merged_lookup"
	// Empty has had all its rows deleted.
	Empty = "empty"
)

// Kinds lists the kinds of table.
var Kinds = []string{AllTypes, Zoned, Widened, WidenedForIceberg, Lake, Lookup, Merged, MergedLookup, Empty}

const (
	firstLoads = 2
	loadRows   = 45_000
)

// design describes a table. Every table also has the columns id and k.
type design struct {
	columns               []source
	rows                  int
	stripeSize            int64
	layout                sortplan.Layout
	bloom, lookups        []string
	partitionBy, timezone string
	derived               []string
	adopted, merging      bool
	// types, if set, sends the rows through CSV, and declares columns there.
	types map[string]*column.Type
}

// source describes a column, and where its values come from.
type source struct {
	name string
	// first is its type in the first load, which lacks the column if that is empty. later is its type from then on.
	first, later string
	// fill is nil for values that suit the type.
	fill filler
}

func fixed(name, orcType string) source { return source{name, orcType, orcType, nil} }

func (s source) from(fill filler) source {
	s.fill = fill
	return s
}

func widening(name, first, later string) source { return source{name, first, later, nil} }

var icebergWidenings = []source{
	widening("tiny_to_int", "tinyint", "int"),
	widening("small_to_int", "smallint", "int"),
	widening("int_to_big", "int", "bigint"),
	widening("more_digits", "decimal(7,2)", "decimal(16,2)"),
	widening("short_to_long", "decimal(12,3)", "decimal(30,3)"),
	widening("varchar_to_string", "varchar(12)", "string"),
	widening("exact_float_to_double", "float", "double").from(pooled(quarters)),
	widening("added", "", "string"),
}

var designs = map[string]design{
	AllTypes: {
		rows: loadRows, stripeSize: 900 << 10, bloom: []string{"k", "i32", "f64", "price", "txt", "note", "born"}, lookups: []string{"serial"},
		columns: []source{
			fixed("flag", "boolean"), fixed("i8", "tinyint"), fixed("i16", "smallint"), fixed("i32", "int"), fixed("i64", "bigint"),
			fixed("serial", "bigint").from(scattered), fixed("f32", "float"), fixed("f64", "double"),
			fixed("price", "decimal(9,2)"), fixed("total", "decimal(38,10)"),
			fixed("txt", "string"), fixed("note", "string").from(scattered), fixed("code", "char(6)"), fixed("label", "varchar(12)"),
			fixed("raw", "binary"), fixed("born", "date"),
			fixed("ts", "timestamp"), fixed("ts_far", "timestamp").from(pooled(farTimes)), fixed("instant", "timestamp with local time zone"),
			fixed("numbers", "array<int>"), fixed("tags", "map<string,bigint>"), fixed("point", "struct<x:double,name:string,seen:timestamp>"),
		},
	},
	Zoned: {
		rows: loadRows, stripeSize: 104 << 10, bloom: []string{"note"}, timezone: "Europe/London",
		partitionBy: "region,day(ts)", derived: []string{"day"},
		types: map[string]*column.Type{"ts": {Kind: column.Timestamp}, "ended": {Kind: column.Timestamp}},
		columns: []source{
			fixed("ts", "string").from(clockChanges), fixed("ended", "string").from(clockChanges),
			fixed("region", "string").from(regions), fixed("price", "decimal(18,2)"), fixed("note", "string").from(scattered),
		},
	},
	Widened: {
		rows: loadRows, stripeSize: 400 << 10, bloom: []string{"int_to_big", "int_to_decimal", "float_to_double", "more_scale", "varchar_to_string"},
		lookups: []string{"small_to_big"},
		columns: append([]source{
			widening("tiny_to_big", "tinyint", "bigint"),
			widening("small_to_big", "smallint", "bigint"),
			widening("int_to_decimal", "int", "decimal(12,2)"),
			widening("big_to_decimal", "bigint", "decimal(25,4)"),
			widening("int_to_double", "int", "double"),
			widening("more_scale", "decimal(7,1)", "decimal(12,4)"),
			widening("float_to_double", "float", "double"),
			widening("date_to_timestamp", "date", "timestamp"),
		}, icebergWidenings...),
	},
	WidenedForIceberg: {rows: loadRows, stripeSize: 200 << 10, bloom: []string{"int_to_big", "varchar_to_string"}, columns: icebergWidenings},
	Lake: {
		rows: loadRows, adopted: true, bloom: []string{"CallerName"}, lookups: []string{"SerialNo"},
		columns: []source{
			fixed("CallerName", "string"), fixed("SerialNo", "bigint").from(scattered), fixed("Unit Price", "decimal(9,2)"),
			fixed("RATIO", "double"), fixed("startedAt", "timestamp"),
		},
	},
	Lookup: {
		rows: loadRows, layout: sortplan.LookupLayout, bloom: []string{"k", "note"}, lookups: []string{"serial"},
		columns: []source{
			fixed("serial", "bigint").from(scattered), fixed("note", "string").from(scattered), fixed("txt", "string"),
			fixed("price", "decimal(9,2)"), fixed("f64", "double"), fixed("ts", "timestamp"), fixed("numbers", "array<int>"),
		},
	},
	Merged: {
		rows: loadRows, merging: true, stripeSize: 600 << 10, partitionBy: "area", bloom: []string{"k"}, lookups: []string{"serial"},
		columns: []source{
			fixed("serial", "bigint").from(scattered), fixed("flag", "boolean"), fixed("i8", "tinyint"), fixed("i16", "smallint"),
			widening("int_to_big", "int", "bigint"), fixed("f32", "float"), fixed("f64", "double"), fixed("price", "decimal(9,2)"),
			fixed("txt", "string"), fixed("raw", "binary"), fixed("born", "date"), fixed("ts", "timestamp"), widening("added", "", "string"),
			fixed("numbers", "array<int>"), fixed("tags", "map<string,bigint>"), fixed("point", "struct<x:double,name:string,seen:timestamp>"),
			fixed("area", "string").from(areas),
		},
	},
	MergedLookup: {
		rows: loadRows, merging: true, layout: sortplan.LookupLayout, bloom: []string{"k"}, lookups: []string{"serial"},
		columns: []source{fixed("serial", "bigint").from(scattered), fixed("note", "string").from(scattered)},
	},
	Empty: {rows: 500, columns: []source{fixed("txt", "string"), fixed("f64", "double"), fixed("ts", "timestamp")}},
}
