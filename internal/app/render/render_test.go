package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/column/arrowbridge"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, options Options, batch *column.Batch) string {
	t.Helper()
	var out bytes.Buffer
	w, err := New(&out, batch.Schema, options)
	must(t, err)
	must(t, errors.Join(w.Write(batch), w.Close()))
	return out.String()
}

func want(t *testing.T, got string, lines ...string) {
	t.Helper()
	if want := strings.Join(lines, "\n") + "\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func texts(t *testing.T, values ...string) *column.Batch {
	batch := column.NewBatch(columntest.Schema(t, "struct<s:string>"))
	for _, value := range values {
		batch.Columns[0].AppendBytes([]byte(value))
	}
	batch.Columns[0].AppendNulls(1)
	batch.Len = len(values) + 1
	return batch
}

func TestScalars(t *testing.T) {
	batch := columntest.Batch(t, "struct<ok:boolean,n:bigint,x:double,cost:decimal(7,5),day:date,at:timestamp>",
		"true|-7|NaN|-0.0012|0001-01-01|1969-12-31 23:59:59.050",
		"NULL|9007199254740993|2.5|NULL|NULL|2026-03-02 10:00:00")
	want(t, output(t, Options{Format: CSV}, batch),
		"ok,n,x,cost,day,at",
		"true,-7,NaN,-0.00120,0001-01-01,1969-12-31 23:59:59.05",
		",9007199254740993,2.5,,,2026-03-02 10:00:00")
	want(t, output(t, Options{Format: JSON}, batch),
		`{"ok":true,"n":-7,"x":"NaN","cost":-0.00120,"day":"0001-01-01","at":"1969-12-31 23:59:59.05"}`,
		`{"ok":null,"n":9007199254740993,"x":2.5,"cost":null,"day":null,"at":"2026-03-02 10:00:00"}`)
	want(t, output(t, Options{Format: Table}, batch),
		"ok                   n    x      cost  day         at",
		"true                -7  NaN  -0.00120  0001-01-01  1969-12-31 23:59:59.05",
		"NULL  9007199254740993  2.5      NULL  NULL        2026-03-02 10:00:00")
	want(t, output(t, Options{Format: CSV}, batch.Slice(0, 0)), "ok,n,x,cost,day,at")
}

func TestText(t *testing.T) {
	batch := texts(t, "", "NULL", " pad", `a,"b"`, "\x1b[2J\n", "é\xff\u202e")
	want(t, output(t, Options{Format: CSV}, batch), "s", `""`, `"NULL"`, `" pad"`, `"a,""b"""`, "\"\x1b[2J\n\"", "é\xff\u202e", "")
	want(t, output(t, Options{Format: JSON}, batch),
		`{"s":""}`, `{"s":"NULL"}`, `{"s":" pad"}`, `{"s":"a,\"b\""}`, `{"s":"\u001b[2J\n"}`, `{"s":"é\udcff`+"\u202e\"}", `{"s":null}`)
	want(t, output(t, Options{Format: Table}, batch), "s", "", `"NULL"`, " pad", `a,"b"`, `\x1b[2J\n`, `é\xff\u202e`, "NULL")
}

func TestSpreadsheet(t *testing.T) {
	excel := func(batch *column.Batch) string {
		text, marked := strings.CutPrefix(output(t, Options{Format: CSV, Spreadsheet: true}, batch), byteOrderMark)
		if !marked {
			t.Error("no byte order mark")
		}
		return strings.ReplaceAll(text, "\r\n", "\n")
	}
	want(t, excel(texts(t, "voice", "+4477", "=1+1", "007", "MAR1", "@x", "TRUE", `"&A1&"`, "a;=b")),
		"s", "voice", `"=""+4477"""`, `"=""=1+1"""`, `"=""007"""`, `"=""MAR1"""`, `"=""@x"""`, `"=""TRUE"""`,
		`"=""""""&A1&"""""""`, `"=""a;=b"""`, "")
	want(t, excel(columntest.Batch(t, "struct<n:bigint>", "-42", "447700900123")), "n", "-42", `"=""447700900123"""`)

	long := strings.Repeat("é", 400)
	rows, err := csv.NewReader(strings.NewReader(excel(texts(t, long)))).ReadAll()
	must(t, err)
	pieces := strings.Split(strings.Trim(rows[1][0], `="`), `"&"`)
	if strings.Join(pieces, "") != long || len(pieces) < 2 || strings.ToValidUTF8(rows[1][0], "?") != rows[1][0] {
		t.Errorf("a long text became %s", rows[1][0])
	}
}

func TestNestedValues(t *testing.T) {
	batch := column.NewBatch(columntest.Schema(t, "struct<c:struct<m:map<int,string>,u:uniontype<int,binary>,l:array<int>>>"))
	m, u, l := batch.Columns[0].Children[0], batch.Columns[0].Children[1], batch.Columns[0].Children[2]
	m.Children[0].AppendInt(1)
	m.Children[1].AppendNulls(1)
	u.Children[0].AppendNulls(1)
	u.Children[1].AppendBytes([]byte{0xca, 0xfe})
	m.Offsets, u.Tags, l.Offsets = []int32{0, 1}, []uint8{1}, []int32{0, 0}
	m.Len, u.Len, l.Len, batch.Columns[0].Len, batch.Len = 1, 1, 1, 1, 1
	want(t, output(t, Options{Format: JSON}, batch), `{"c":{"m":[{"key":1,"value":null}],"u":{"tag":1,"value":"cafe"},"l":[]}}`)
}

func TestRandomBatchesParseBack(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		batch := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 8, true), 30)
		records, err := csv.NewReader(strings.NewReader(output(t, Options{Format: CSV}, batch))).ReadAll()
		must(t, err)
		lines := json.NewDecoder(strings.NewReader(output(t, Options{Format: JSON}, batch)))
		for row := range batch.Len {
			var object map[string]json.RawMessage
			must(t, lines.Decode(&object))
			for c, v := range batch.Columns {
				fromCSV, fromJSON := records[row+1][c], string(object[records[0][c]])
				expected := string(v.Format(nil, row))
				switch {
				case v.IsNull(row) && fromCSV == "":
					fromCSV = expected
				case v.Type.Nested():
					expected = fromJSON
				case fromJSON[0] == '"':
					must(t, json.Unmarshal([]byte(fromJSON), &fromJSON))
				}
				if fromCSV != expected || fromJSON != expected {
					t.Fatalf("seed %d: %s %q is %q in CSV and %q in JSON", seed, v.Type, expected, fromCSV, fromJSON)
				}
			}
		}
	}
}

func TestArrowTimeUnits(t *testing.T) {
	batch := columntest.Batch(t, "struct<fine:timestamp,far:timestamp>", "1969-12-31 23:59:58.123456789|9999-12-31 00:00:00")
	for unit, expected := range map[string]string{"": columntest.Rows(batch)[0], "ms": "1969-12-31 23:59:58.123|9999-12-31 00:00:00"} {
		reader, err := ipc.NewReader(strings.NewReader(output(t, Options{Format: Arrow, TimeUnit: unit}, batch)))
		must(t, err)
		record, err := reader.Read()
		must(t, err)
		got := column.NewBatch(batch.Schema)
		must(t, arrowbridge.AppendRecord(got, record))
		columntest.EqualRows(t, columntest.Rows(got), []string{expected})
	}
	reader, err := ipc.NewReader(strings.NewReader(output(t, Options{Format: Arrow}, batch.Slice(0, 0))))
	if err != nil || reader.Schema().NumFields() != 2 || reader.Next() {
		t.Errorf("an empty result is not an empty stream: %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	for _, options := range []Options{{Format: "xml"}, {Format: JSON, Spreadsheet: true}, {Format: Arrow, TimeUnit: "h"}, {Format: CSV, TimeUnit: "us"}} {
		if err := options.Validate(); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}

func TestGrid(t *testing.T) {
	want(t, Grid([]string{"name", "size", "note"}, [][]string{{"通話", "1.5 MiB", ""}, {"a\tb", "12 B", "x"}}),
		"name     size  note",
		"通話  1.5 MiB",
		`a\tb     12 B  x`)
}

func BenchmarkFormats(b *testing.B) {
	schema := columntest.Schema(b, "struct<a:bigint,b:int,c:string,d:string,e:timestamp,f:decimal(9,4)>")
	batch := columntest.RandomBatch(rand.New(rand.NewPCG(1, 1)), schema, 10_000)
	for _, options := range []Options{{Format: CSV}, {Format: JSON}, {Format: Arrow, TimeUnit: "us"}} {
		b.Run(string(options.Format), func(b *testing.B) {
			w, err := New(io.Discard, schema, options)
			must(b, err)
			b.ReportAllocs()
			for b.Loop() {
				must(b, w.Write(batch))
			}
		})
	}
}
