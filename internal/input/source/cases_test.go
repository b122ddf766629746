package source

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// textCase is some input, and either its table or the error that it must give.
type textCase struct {
	name    string
	input   Input
	options Options
	files   []string
	// schema omits the struct<>, and rows has a line for each row.
	schema, rows string
	warns        []string
	bad          []int64
	class        error
	says         []string
}

func files(contents ...string) []string { return contents }

func says(parts ...string) []string { return parts }

// runCases reads each case whole, then in tiny chunks on several threads.
func runCases(t *testing.T, cases []textCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			pieces := writeFiles(t, c.files...)
			c.options.Input = c.input
			for _, chunkBytes := range []int{0, 64 + len(c.files[0])/50} {
				c.options.ChunkBytes, c.options.Threads = chunkBytes, 3
				r, err := readPieces(pieces, c.options)
				c.check(t, r, err)
			}
		})
	}
}

func (c *textCase) check(t *testing.T, r *result, err error) {
	t.Helper()
	if !errors.Is(err, c.class) {
		t.Fatalf("got error %v, want %v; result %+v", err, c.class, r)
	}
	if err != nil {
		checkSays(t, err.Error(), c.says)
		return
	}
	if got := r.schema.String(); got != "struct<"+c.schema+">" {
		t.Errorf("got  %s\nwant struct<%s>\n%s", got, c.schema, r.warnings())
	}
	if got := strings.Join(r.rows, "\n"); got != c.rows {
		t.Errorf("got rows\n%.600s\nwant\n%.600s", got, c.rows)
	}
	var lines []int64
	for _, record := range r.bad {
		lines = append(lines, record.Line)
	}
	if !slices.Equal(lines, c.bad) || r.report.Rejected != int64(len(lines)) || r.report.Rows != int64(len(r.rows)) {
		t.Errorf("got bad lines %v and %d rows, reported as %d and %d; want bad lines %v", lines, len(r.rows), r.report.Rejected, r.report.Rows, c.bad)
	}
	checkSays(t, r.warnings(), c.warns)
}

func checkSays(t *testing.T, message string, parts []string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(message, part) {
			t.Errorf("no %q in %q", part, message)
		}
	}
}

// oneColumn is a case of a column v, beside one that keeps rows from being empty.
// Values and what they become are separated by spaces, and _ stands for a space.
func oneColumn(values, typ, want string, input ...Input) textCase {
	rows := func(text, prefix string) string {
		return strings.ReplaceAll(prefix+strings.ReplaceAll(text, " ", "\n"+prefix), "_", " ")
	}
	if want == "" {
		want = values
	}
	return textCase{
		name: values, input: append(input, Input{})[0], files: files("n;v\n" + rows(values, "1;") + "\n"),
		schema: "n:bigint,v:" + typ, rows: rows(want, "1|"),
	}
}

func formats(pairs ...string) Input {
	in := Input{TimeFormats: map[string]string{}}
	for pair := range slices.Chunk(pairs, 2) {
		in.TimeFormats[pair[0]] = pair[1]
	}
	return in
}

func TestInference(t *testing.T) {
	runCases(t, []textCase{
		oneColumn("0155501 155501 +155501 00155501", "string", ""),
		oneColumn("89441500018457034048 89441500018457034049", "string", ""),
		oneColumn("1700000000.1 1700000000.10", "string", ""),
		oneColumn("1700000000.10 1700000000.123", "string", ""),
		oneColumn("1700000000.1 1700000000.12", "double", ""),
		oneColumn("0 -7 9223372036854775807 -9223372036854775808", "bigint", ""),
		oneColumn("1 9223372036854775808", "string", ""),
		oneColumn("0 -0", "string", ""),
		oneColumn("1234 12e34", "string", ""),
		oneColumn("447700900123 4.47701E+11", "string", ""),
		oneColumn("1.1 1.10", "string", ""),
		oneColumn("1 1.0", "string", ""),
		oneColumn("12.50 -0.05 1000.00", "decimal(18,2)", ""),
		oneColumn("0 12.50", "decimal(18,2)", "0.00 12.50"),
		oneColumn("12345678901234567890.123456 0.000001", "decimal(38,6)", ""),
		oneColumn("0.10000000000000001 0.25", "decimal(18,17)", "0.10000000000000001 0.25000000000000000"),
		oneColumn("1 2.5 0.14186425470242922", "double", ""),
		oneColumn("3.0 2.25", "double", "3 2.25"),
		oneColumn("0.5 7.378E-4 NaN -inf", "double", "0.5 0.0007378 NaN -Infinity"),
		oneColumn("-0.00 1.25", "double", "-0 1.25"),
		oneColumn(".5 1.5", "decimal(18,1)", "0.5 1.5"),
		oneColumn("12,50 0,07", "decimal(18,2)", "12.50 0.07"),
		oneColumn("1,234 5,678", "string", ""),
		oneColumn("1,234 5,678", "decimal(18,3)", "1.234 5.678", Input{DecimalMark: ","}),
		oneColumn("1,5 1.5", "string", ""),
		oneColumn("TRUE False true", "boolean", "true false true"),
		oneColumn("1 NULL n/a - 2", "bigint", "1 ∅ ∅ ∅ 2"),
		oneColumn("1 NULL n/a x", "string", ""),
		oneColumn("nil NULL x", "string", "∅ NULL x", Input{Nulls: []string{"nil"}}),
		oneColumn("2024-02-29 0001-01-01 9999-12-31", "date", ""),
		oneColumn("2024-02-29 2023-02-29", "string", ""),
		oneColumn("2024-02-29 2024-03-01T10:00", "timestamp", "2024-02-29_00:00:00 2024-03-01_10:00:00"),
		oneColumn("1969-06-01_00:00:00.25 2024-01-01_07:08:09.123456789", "timestamp", ""),
		oneColumn("2024-01-01_07:08:09.1234567891", "string", ""),
		oneColumn("2024-01-01T00:30:00+01:00 2024-01-01T00:30:00Z", "timestamp", "2023-12-31_23:30:00 2024-01-01_00:30:00"),
		oneColumn("03-04-2024 25-04-2024", "date", "2024-04-03 2024-04-25"),
		oneColumn("3/4/2024_1:05_PM 3/25/2024_12:00_AM", "timestamp", "2024-03-04_13:05:00 2024-03-25_00:00:00"),
		oneColumn("25/04/2024 04/25/2024", "string", ""),
		oneColumn("31_Jan_2024 01-FEB-2024 March_5,_2024", "date", "2024-01-31 2024-02-01 2024-03-05"),
		oneColumn("20240229235959", "timestamp", "2024-02-29_23:59:59"),
		oneColumn("20240229235959 20230229000000", "bigint", ""),
		oneColumn("1700000000 20240229", "bigint", ""),
		oneColumn("1.2.2020 10.0.1", "string", ""),
		{name: "day or month", files: files("id,d\n1,03-04-2024\n"), class: fault.ErrUsage, says: says("--time-format 'd=dd-MM-yyyy'", "03-04-2024")},
		{name: "another file tells", files: files("id,d\n1,03-04-2024\n", "id,d\n2,25-04-2024\n"), schema: "id:bigint,d:date", rows: "1|2024-04-03\n2|2024-04-25"},
		{
			name: "a late misfit", files: files("dst\n" + strings.Repeat("2001\n", 200_000) + "*97\n02001\n"),
			schema: "dst:string", rows: strings.Repeat("2001\n", 200_000) + "*97\n02001", warns: says(`line 200002 has "*97"`),
		},
		{
			name: "null words before a late misfit", files: files("n,v\n" + strings.Repeat("1,2.50\n2,NA\n", 20_000) + "3,\n4,x\n"),
			schema: "n:bigint,v:string", rows: strings.Repeat("1|2.50\n2|NA\n", 20_000) + "3|∅\n4|x",
		},
		{name: "null and empty", files: files("n,s\n,\n1,\"\"\n2,\n"), schema: "n:bigint,s:string", rows: "∅|∅\n1|\n2|∅"},
		{name: "nulls in one column", files: files("n\n\n1\n\n"), schema: "n:bigint", rows: "∅\n1\n∅"},
		{name: "a list between commas", files: files("n,s\n1,\"1,2\"\n"), schema: "n:bigint,s:string", rows: "1|1,2"},
		{name: "matched by name", files: files("src,dst\n1,2\n", "DST,src,cell\n4,3,9\n"), schema: "src:bigint,dst:bigint,cell:bigint", rows: "1|2|∅\n3|4|9"},
		{name: "matched in the other order", files: files("dst,src,cell\n4,3,9\n", "src,dst\n1,2\n"), schema: "dst:bigint,src:bigint,cell:bigint", rows: "4|3|9\n2|1|∅"},
		{
			name: "the table's zone", options: Options{Zone: time.FixedZone("", 19800)}, files: files("t\n2024-01-01T00:00:00Z\n2024-01-01 00:00:00\n"),
			schema: "t:timestamp", rows: "2024-01-01 05:30:00\n2024-01-01 00:00:00",
		},
	})
}

func TestDeclaredTypes(t *testing.T) {
	typed := func(t string) Input { return Input{Types: types("v", t)} }
	refused := func(good, bad, typ string, in Input) textCase {
		in.MaxBad = 10
		c := oneColumn(good+" "+bad, typ, good, in)
		for i := range strings.Fields(bad) {
			c.bad = append(c.bad, int64(len(strings.Fields(good))+2+i))
		}
		return c
	}
	appended := func(tableType, values, typ, want string, bad ...int64) textCase {
		c := oneColumn(values, typ, want, Input{MaxBad: 10})
		c.options.Table, c.bad = mustSchema("struct<v:"+tableType+">"), bad
		return c
	}
	runCases(t, []textCase{
		refused("2001", "*97 1.5 9223372036854775808", "bigint", typed("bigint")),
		refused("127 -128", "128", "tinyint", typed("tinyint")),
		refused("-0.00120", "1.234567 100.00000 1,234", "decimal(7,5)", typed("decimal(7,5)")),
		refused("99999999999999999999999999999999.999999", "1e32", "decimal(38,6)", typed("decimal(38,6)")),
		refused("1.5", "1e999 1e-999 0x10", "double", typed("double")),
		refused("2024-02-29", "2023-02-29 2024-02-29_10:00", "date", typed("date")),
		refused("abc", "abcd", "varchar(3)", typed("varchar(3)")),
		oneColumn("007 +5 12.0 _3_", "int", "7 5 12 3", typed("int")),
		oneColumn("007 NULL", "string", "", typed("string")),
		oneColumn("1,234.5 1.234,5 12,5", "decimal(9,2)", "1234.50 1234.50 12.50", typed("decimal(9,2)")),
		oneColumn("Y no 1 f", "boolean", "true false true false", typed("boolean")),
		oneColumn("2024-01-01 03/04/2024 04/25/2024", "date", "2024-01-01 2024-03-04 2024-04-25", typed("date")),
		oneColumn(`{"a":[1,2],"m":{"k":0.5}}`, "struct<a:array<int>,m:map<string,double>>", "{a:_[1,_2],_m:_{k:_0.5}}", typed("struct<a:array<int>,m:map<string,double>>")),
		oneColumn("03/04/2024", "date", "2024-03-04", formats("v", "MM/dd/yyyy")),
		oneColumn("03/04/24_10:11", "timestamp", "2024-04-03_10:11:00", formats("", "%d/%m/%y %H:%M")),
		oneColumn("03.04.2024_10:11:12", "timestamp", "2024-04-03_10:11:12", formats("V", "02.01.2006 15:04:05")),
		oneColumn("03/04/2024_10:11", "timestamp", "2024-04-03_10:11:00", formats("", "DD/MM/YYYY")),
		oneColumn("1700000000.25 -1.5", "timestamp", "2023-11-14_22:13:20.25 1969-12-31_23:59:58.5", formats("v", "epoch")),
		oneColumn("1383260400001", "timestamp", "2013-10-31_23:00:00.001", formats("v", "epoch_ms")),
		oneColumn("45355.5", "timestamp", "2024-03-04_12:00:00", formats("v", "excel")),
		{
			name: "no 1 March", input: Input{MaxBad: 1, TimeFormats: map[string]string{"": "yyyyMMddHHmmss"}},
			files:  files("imei,t\n35277165410015,20240229235959\n35277165410015,20230229000000\n"),
			schema: "imei:bigint,t:timestamp", rows: "35277165410015|2024-02-29 23:59:59", bad: []int64{3},
		},
		{name: "a declared date in doubt", input: typed("date"), files: files("v\n03/04/2024\n"), class: fault.ErrUsage, says: says("--time-format")},
		{name: "both orders", input: typed("date"), files: files("v\n25/04/2024\n04/25/2024\n"), class: fault.ErrData, says: says("--time-format")},
		{name: "an unknown column", input: typed("int"), files: files("vv,other\n1,2\n"), class: fault.ErrUsage, says: says(`did you mean "vv"`)},
		{name: "epoch for all", input: formats("", "epoch"), files: files("v\n1\n"), class: fault.ErrUsage, says: says("COL=epoch")},
		{
			name: "a schema", input: Input{Schema: mustSchema("struct<a:int,B:string,c:date>")}, files: files("b,a\n007,1\n", "2,x,2024-01-01\n"),
			schema: "a:int,B:string,c:date", rows: "1|007|∅\n2|x|2024-01-01",
		},
		{
			name: "a bad record leaves no trace", input: Input{MaxBad: 1, Types: types("v", "int")}, files: files("n,v\n1,1\nx,y\n3,3\n"),
			schema: "n:bigint,v:int", rows: "1|1\n3|3", bad: []int64{3},
		},
		appended("bigint", "2001 02001 +5 x", "bigint", "2001", 3, 4, 5),
		appended("int", "1 5000000000", "bigint", ""),
		appended("decimal(18,2)", "1.5 0.125", "decimal(19,3)", "1.500 0.125"),
		appended("decimal(18,1)", "1700000000.1 1700000000.10", "decimal(18,1)", "1700000000.1", 3),
		appended("date", "2024-01-01 2024-01-01_10:00:00", "timestamp", "2024-01-01_00:00:00 2024-01-01_10:00:00"),
		appended("string", "1 2", "string", ""),
	})
}
