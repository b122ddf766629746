package source

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func jsonLines(lines ...string) []string { return files(strings.Join(lines, "\n") + "\n") }

func TestFlattenAndUnnest(t *testing.T) {
	flat := Input{Flatten: true, MaxBad: 9}
	runCases(t, []textCase{
		{
			name: "objects become columns", input: flat, schema: "u_id:bigint,`u_geo_é`:string,tags:string", rows: "1|a\"b|[{\"x\":1}]\n∅|∅|∅\n2|∅|∅",
			files: jsonLines(`{"u":{"id":1,"geo":{"\u00e9":"a\"b"}},"tags":[{"x":1}]}`, `{"u":null,"e":{}}`, `{"U": {"ID": 2}}`),
		},
		{
			name: "a clash in a record", input: flat, schema: "a_b:bigint", rows: "3\n4", bad: []int64{1, 4}, warns: says(`"a_b" takes values from more than one place`),
			files: jsonLines(`{"a_b":1,"a":{"b":2}}`, `{"a":{"b":3}}`, `{"a_b":4}`, `{"a_b":1,"a":{"b":2}}`),
		},
		{
			name: "a declared object stays whole", input: Input{Flatten: true, Types: types("a", "string", "n", "int")},
			files: jsonLines(`{"a_b":1,"a":{"b":2},"n":null}`), schema: "a_b:bigint,a:string,n:int", rows: `1|{"b":2}|∅`,
		},
		{
			name: "elements", input: Input{Unnest: "e"}, schema: "p:bigint,x:bigint,y:string", rows: "1|1|∅\n1|∅|b\n3|∅|∅\n4|∅|∅\n5|5|∅\n6|∅|∅",
			files: jsonLines(`{"e":[{"x":1}, {"y":"b"}],"p":1}`, `{"p":2,"e":[ ]}`, `{"p":3}`, `{"p":4,"e":null}`, `{"p":5,"e":{"x":5}}`, `{"p":6,"e":[null]}`),
		},
		{name: "plain elements", input: Input{Unnest: "e"}, files: jsonLines(`{"e":[1,2.5 ]}`, `{"e":3}`), schema: "e:double", rows: "1\n2.5\n3"},
		{
			name: "records that are arrays", input: Input{Unnest: ".", MaxBad: 9}, schema: "x:bigint", rows: "1\n2\n5", bad: []int64{3, 4},
			files: jsonLines(`[]`, `[{"x":1},{"x":2}]`, `[{"x":3},4]`, `[{"x":3},`, `{"x":5}`),
		},
		{
			name: "a path and a prefix", input: Input{Unnest: "body.items=item_", Flatten: true}, schema: "id:bigint,body_n:bigint,item_id:bigint,item_p_q:bigint", rows: "1|2|7|8",
			files: jsonLines(`{"id":1,"body":{"items":[{"id":7,"p":{"q":8}}],"n":2}}`),
		},
		{name: "a clash with the parent", input: Input{Unnest: "e"}, files: jsonLines(`{"id":1,"e":[{"id":2}]}`), class: fault.ErrData, says: says("--unnest e=e_")},
		{name: "a misspelled field", input: Input{Unnest: "f"}, files: jsonLines(`{"e":[]}`), schema: "e:string", rows: "[]", warns: says("no record has an array")},
		{name: "delimited text", input: Input{Unnest: "e"}, files: files("e,n\nx,1\n"), class: fault.ErrUsage, says: says("delimited")},
		{
			name: "a record that grows too large", input: Input{Unnest: "e"}, class: fault.ErrData, says: says("larger than the limit"),
			files: jsonLines(`{"p":"` + strings.Repeat("x", 1<<17) + `","e":[` + strings.Repeat("1,", 1<<10) + `1]}`),
		},
	})
}

// orcOf returns an ORC file whose records are given as JSON.
func orcOf(t *testing.T, schema string, records ...string) string {
	t.Helper()
	rows := column.NewVector(mustType(schema))
	for _, record := range records {
		if !new(spelling.Rules).Append(rows, []byte(record)) {
			t.Fatal("not of the schema:", record)
		}
	}
	var orc strings.Builder
	w, err := orcwriter.New(&orc, mustSchema(schema), orcwriter.Options{})
	if err != nil || errors.Join(w.Write(&column.Batch{Schema: mustSchema(schema), Len: rows.Len, Columns: rows.Children}), w.Close()) != nil {
		t.Fatal("cannot write the file", err)
	}
	return orc.String()
}

func TestTypedFilesAreShapedAsJSONIs(t *testing.T) {
	const schema = "struct<id:bigint,u:struct<name:string,geo:struct<cc:string>>,e:array<struct<kind:string,at:timestamp>>>"
	rng := rand.New(rand.NewPCG(1, 2))
	oneOf := func(texts ...string) string { return texts[rng.IntN(len(texts))] }
	records := []string{`{"id":0,"u":{"name":"n","geo":{"cc":"FR"}},"e":[{"kind":"a","at":"2026-03-02 00:00:00"}]}`}
	for id := range 300 {
		var events []string
		for range rng.IntN(4) {
			events = append(events, oneOf("null", fmt.Sprintf(`{"kind":%s,"at":"2026-03-0%d 10:00:00"}`, oneOf(`"a"`, `"b"`, "null"), 1+rng.IntN(9))))
		}
		list := "[" + strings.Join(events, ",") + "]"
		records = append(records, fmt.Sprintf(`{"id":%d,"u":%s,"e":%s}`, id, oneOf("null", `{"name":"x","geo":null}`, `{"name":null,"geo":{"cc":"DE"}}`), oneOf(list, list, "null")))
	}
	for _, fanOut := range []string{"", "kind"} {
		input := Input{Flatten: true, Unnest: "e", TimeWindows: map[string]string{"at": "2026-03-02,2026-03-08"}, MaxBad: 999, FanOut: fanOut, FanOutTable: "a"}
		typed, text := readTable(t, Options{Input: input}, orcOf(t, schema, records...)), readTable(t, Options{Input: input}, jsonLines(records...)...)
		if !slices.Equal(typed.rows, text.rows) || !typed.schema.Equal(text.schema) || typed.report.Balance != text.report.Balance || len(typed.bad) != len(text.bad) || len(text.bad) == 0 {
			t.Fatalf("ORC gave %s, %+v\nJSON gave %s, %+v", typed.schema, typed.report, text.schema, text.report)
		}
		for i, bad := range typed.bad {
			if bad.Line != text.bad[i].Line || string(bad.Raw) != string(text.bad[i].Raw) {
				t.Fatalf("row %d is quarantined as %s", bad.Line, bad.Raw)
			}
		}
		if got := text.report; got.Records(got.Rows, got.Rejected) != int64(len(records)) {
			t.Errorf("the counts do not balance: %+v", got)
		}
	}
	runCases(t, []textCase{{
		name: "a clash", input: Input{Flatten: true}, files: files(orcOf(t, "struct<A_b:int,a:struct<b:int>>", `{}`)), class: fault.ErrData, says: says("a_b", "twice"),
	}})
}

func TestTimeWindows(t *testing.T) {
	london, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	// The clocks showed 01:30 for the second time.
	arrived := time.Date(2026, 10, 25, 1, 30, 0, 0, time.UTC)
	for _, c := range []struct {
		window, format string
		within, beyond []string
	}{
		{"30m,0s", "", []string{"2026-10-25T01:00:00Z", "2026-10-25T03:30:00+02:00", ""}, []string{"2026-10-25T01:30:00+01:00", "2026-10-25T01:30:00.001Z", "soon", "1792891800"}},
		{"2h,", "", []string{"2026-10-25 00:30:00", "2099-01-01 00:00:00"}, []string{"2026-10-25 00:29:59", "2026-10-25 00:00:00"}},
		{"1h,1d", "", []string{"2026-10-25", "2026-10-26"}, []string{"2026-10-24", "2026-10-27"}},
		{",2026-10-01", "", []string{"1900-01-01 00:00:00", "2026-10-01 23:59:59.5"}, []string{"2026-10-01T23:00:00Z", "03/11/2026 10:00"}},
		{"2026-03-01,2026-06-30", "", []string{"03/22/2026", "04/05/2026"}, []string{"02/22/2026", "01/02/2026", "03/01/2026"}},
		{"1m,1m", "epoch", []string{"1792891800"}, []string{"1792891861", "0"}},
	} {
		input := Input{TimeWindows: map[string]string{"AT": c.window}, MaxBad: 9}
		if c.format != "" {
			input.TimeFormats = map[string]string{"at": c.format}
		}
		pieces := writeFiles(t, "n,at\n1,"+strings.Join(slices.Concat(c.beyond, c.within), "\n1,")+"\n")
		pieces[0].Arrived = arrived
		r, err := readPieces(pieces, Options{Input: input, Zone: london})
		if err != nil {
			t.Fatal(c.window, err)
		}
		var beyond []string
		for _, bad := range r.bad {
			beyond = append(beyond, string(bad.Raw[2:]))
		}
		if !slices.Equal(beyond, c.beyond) || r.schema.Fields[1].Type.Kind == column.String {
			t.Errorf("%s refuses %q, and leaves %s", c.window, beyond, r.schema)
		}
	}
	for _, window := range []string{"", "7d", ",", "7,1", "-1h,1h", "2026-02-01,2026-01-01", "03/04/2026,"} {
		if err := (Input{TimeWindows: map[string]string{"at": window}}).Validate(); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%q gives %v", window, err)
		}
	}
}

func TestArrivalTime(t *testing.T) {
	tokyo := time.FixedZone("", 9*60*60)
	for schema, want := range map[string]string{
		"struct<n:bigint>": "1|2026-03-03 05:00:00.123", "struct<n:bigint,Seen:date>": "1|2026-03-03",
		"struct<n:bigint,seen:timestamp with local time zone>": "1|2026-03-02 20:00:00.123",
	} {
		pieces := writeFiles(t, "1\n", `{"n":1}`, orcOf(t, "struct<n:bigint>", `{"n":1}`))
		for i := range pieces {
			pieces[i].Arrived = time.Date(2026, 3, 2, 20, 0, 0, 123456789, time.UTC)
		}
		r, err := readPieces(pieces, Options{Input: Input{ArrivalTime: "seen"}, Zone: tokyo, Table: mustSchema(schema)})
		if err != nil || !slices.Equal(r.rows, []string{want, want, want}) {
			t.Errorf("%s: got %+v, %v", schema, r, err)
		}
	}
	for _, file := range []string{"Seen,n\nx,1\n", `{"SEEN":1}`, orcOf(t, "struct<seen:bigint>", `{}`)} {
		runCases(t, []textCase{{name: "a clash", input: Input{ArrivalTime: "seen"}, files: files(file), class: fault.ErrData, says: says("--ignore-flags arrival-time")}})
	}
}

func TestTableNamesAreSafeAndDistinct(t *testing.T) {
	long := strings.Repeat("é", 300)
	values := []string{".", "..", "_rest", "a/b", `a\b`, "a%2Fb", "a=b", "a.", "a", "a b", "-a", "\xff", "\x00", "@", "`", long, long + "x", string(AppendTableName(nil, []byte(long)))}
	seen := map[string]bool{RestTable: true}
	for _, value := range values {
		name := string(AppendTableName(nil, []byte(value)))
		if seen[name] || len(name) > 120 || strings.ContainsAny(name, "/\\= \x00@`") || strings.Trim(name, "._-") != name {
			t.Errorf("%q is named %q", value, name)
		}
		seen[name] = true
	}
	if got := string(AppendTableName(nil, []byte("Page_view-v1.2"))); got != "Page_view-v1.2" {
		t.Errorf("a plain value is named %q", got)
	}
}

func TestSharesDivideDelimitedText(t *testing.T) {
	rng, want := rand.New(rand.NewPCG(3, 4)), map[string][]string{}
	text := "kind,v,note\n"
	for i := range 400 {
		kind := []string{"n", "s", ""}[rng.IntN(3)]
		// A line end in quotes makes sections start inside records.
		row := map[string]string{"n": fmt.Sprintf("n|%d|∅", i), "s": fmt.Sprintf("s|x%d|a\nq,1,b", i), "": "∅|true|∅"}[kind]
		table := string(AppendTableName(nil, []byte(kind)))
		want[table], text = append(want[table], row), text+strings.NewReplacer("|", ",", "∅", "", "a\nq,1,b", "\"a\nq,1,b\"").Replace(row)+"\n"
	}
	pieces, options := writeFiles(t, text+"n,1,2,3\nTRL,401\n", "kind,other\nz,1\nTRL,1\n"), Options{Input: Input{FanOut: "KIND", MaxBad: 1, CheckTrailer: true, SkipTail: 1}, Threads: 3, ChunkBytes: 100}
	shares, _, err := Shares(t.Context(), pieces, options, []string{"note"})
	if err != nil || len(shares) != 3 || !slices.Equal(shares[0].Lacks, []string{"note"}) || shares[1].Lacks != nil || shares[2].Pieces[0].Number != 1 {
		t.Fatalf("got %+v, %v", shares, err)
	}
	for _, share := range append(shares[:2], Share{Table: RestTable, Pieces: pieces}) {
		options.FanOutTable = share.Table
		r, err := readPieces(share.Pieces, options)
		if err != nil || !slices.Equal(r.rows, want[share.Table]) || (len(r.bad) == 1) != (share.Table == RestTable) {
			t.Fatalf("%s: got %+v, %v", share.Table, r, err)
		}
		if kind := r.schema.Fields[1].Type.String(); kind != map[string]string{"n": "bigint", "s": "string", RestTable: "boolean"}[share.Table] {
			t.Errorf("%s has %s", share.Table, r.schema)
		}
	}
	options.MaxTables = 2
	if _, _, err := Shares(t.Context(), pieces, options, nil); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "--max-tables 2") {
		t.Errorf("three values give %v", err)
	}
	shares[0].Pieces[0].Share++
	if options.FanOutTable = "n"; !errors.Is(second(readPieces(shares[0].Pieces, options)), fault.ErrData) {
		t.Error("a table that finds fewer rows than the census does not fail")
	}
}

func second[T any](_ T, err error) error { return err }
