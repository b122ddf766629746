package icebergrest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
)

func TestFiltersPassWhatAnyReaderMay(t *testing.T) {
	rows := columntest.Batch(t, "struct<n:smallint,f:float,s:string,c:char(3),m:decimal(5,2),d:date,at:timestamp,utc:timestamp with local time zone,ok:boolean>",
		"1|-0|ab|ab|1.50|1970-01-02|1969-12-31 23:59:58.000001|2026-03-02 10:00:00|true",
		"2|0.1|b%|b|2.00|1970-01-03|1969-12-31 23:59:58.000001500|2026-03-02 11:00:00|false",
		"3|NaN|bc|c|2.01|1970-01-04|1969-12-31 23:59:58.000002|2026-03-02 12:00:00|false",
		"NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL")
	is := func(term, kind, value string) string {
		return fmt.Sprintf(`{"term":%q,"type":%q,"value":%s}`, term, kind, value)
	}
	not := func(child string) string { return `{"type":"not","child":` + child + `}` }
	join := func(kind, left, right string) string {
		return fmt.Sprintf(`{"type":%q,"left":%s,"right":%s}`, kind, left, right)
	}
	deep := is("n", "eq", "1")
	for range 1000 {
		deep = join("or", deep, is("n", "eq", "7"))
	}
	const all, micro = "[0 1 2 3]", `"1969-12-31T23:59:58.000001"`
	for expression, want := range map[string]string{
		"false":                 "[]",
		not(`{"type":"false"}`): all,
		deep:                    "[0]",
		not(join("or", is("n", "eq", "1"), is("n", "gt", "2"))): "[1 3]",
		is("n", "not-eq", "1"):                                           "[1 2 3]",
		not(is("n", "not-eq", "1")):                                      "[0]",
		`{"term":"n","type":"not-in","values":[1,2]}`:                    "[2 3]",
		`{"term":"n","type":"not-null"}`:                                 "[0 1 2]",
		is("n", "lt", "100000"):                                          "[0 1 2]",
		is("n", "eq", `"1.5"`):                                           all,
		is("n", "some-new-test", "1"):                                    all,
		`{"term":{"type":"reference","term":"n"},"type":"eq","value":2}`: "[1]",
		`{"term":{"type":"transform","transform":"bucket[4]","term":"n"},"type":"eq","value":2}`: all,
		is("f", "eq", "0.10000000149011612"):                                                     "[1]",
		is("f", "lt", "0"):                                                                       "[0]",
		is("f", "not-eq", "0"):                                                                   all,
		not(is("f", "gt", "0.05")):                                                               "[0 2 3]",
		is("f", "lt", "null"):                                                                    all,
		is("f", "lt", "1e300"):                                                                   all,
		`{"term":"f","type":"is-nan"}`:                                                           "[2]",
		`{"term":"f","type":"not-nan"}`:                                                          "[0 1 3]",
		is("s", "starts-with", `"b%"`):                                                           "[1]",
		is("s", "not-starts-with", `"b"`):                                                        "[0 3]",
		is("c", "eq", `"ab "`):                                                                   all,
		is("m", "gt", `"2.00"`):                                                                  "[2]",
		is("m", "eq", "2.005"):                                                                   all,
		is("d", "eq", "2"):                                                                       "[1]",
		is("d", "lt", `"1970-01-03"`):                                                            "[0]",
		is("at", "eq", micro):                                                                    "[0 1]",
		is("at", "lt-eq", "-1999999"):                                                            "[0 1]",
		is("at", "gt", micro):                                                                    "[0 1 2]",
		is("at", "lt", micro):                                                                    "[]",
		is("at", "not-eq", micro):                                                                all,
		is("utc", "eq", `"2026-03-02T12:00:00+01:00"`):                                           "[1]",
		is("ok", "not-eq", "false"):                                                              "[0 3]",
		is("N", "eq", "1"):                                                                       `no column "N"`,
		`{"type":"and","left":true}`:                                                             `an object with a "type"`,
	} {
		scan, err := ParseScan([]byte(`{"filter":`+expression+`}`), "")
		tabletest.Check(t, err)
		tree, err := (&translator{schema: rows.Schema, caseSensitive: true}).tree(scan.Filter, false)
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%.200s: %v", expression, err)
			}
			continue
		}
		condition, err := tree.Expr(rows.Schema, "us")
		tabletest.Check(t, err)
		matcher, err := predicate.Expr(condition).Bind(rows.Schema)
		tabletest.Check(t, err)
		if got := fmt.Sprint(matcher.Select(rows)); got != want {
			t.Errorf("%.200s: got %s, want %s", expression, got, want)
		}
	}
}

func TestPartitionValuesAreSpelledForTheClient(t *testing.T) {
	for _, c := range []struct{ typ, value, forAll, forPyiceberg string }{
		{"bigint", "-5", "-5", "-5"},
		{"string", "a/b", `"a/b"`, `"a/b"`},
		{"date", "1970-01-03", `"1970-01-03"`, "2"},
		{"timestamp", "1970-01-01 00:00:01.5", `"1970-01-01T00:00:01.5"`, "1500000"},
		{"timestamp with local time zone", "1970-01-01 00:00:01", `"1970-01-01T00:00:01+00:00"`, "1000000"},
		{"decimal(5,2)", "1.5", `"1.50"`, "rest-scan-planning-enabled=false"},
		{"int", "0", "0", "as null"},
		{"boolean", "false", "false", "as null"},
	} {
		p := iceberg.PartitionValue{Partition: layout.Partition{Column: "c"}, Value: columntest.Batch(t, "struct<c:"+c.typ+">", c.value).Columns[0]}
		if got := fmt.Sprintf("%#v", spell(p.Value)); got != c.forAll {
			t.Errorf("%s %s: got %s", c.typ, c.value, got)
		}
		got, err := spellForPyiceberg(p)
		if fmt.Sprintf("%#v", got) != c.forPyiceberg && (err == nil || !strings.Contains(err.Error(), c.forPyiceberg)) {
			t.Errorf("%s %s: pyiceberg gets %#v, %v", c.typ, c.value, got, err)
		}
	}
}
