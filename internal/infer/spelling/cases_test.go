package spelling

import (
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
)

// refused stands for a value that does not fit.
const refused = "refused"

func evidenceOf(values []string) (e Evidence) {
	for _, v := range values {
		e.Add([]byte(v), &Rules{})
	}
	return e
}

func mustType(t *testing.T, text string) *column.Type {
	t.Helper()
	typ, err := column.ParseType(text)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

// read returns a value as its type prints it.
func read(r Rules, t *column.Type, text string) string {
	v := column.NewVector(t)
	switch ok := r.Append(v, []byte(text)); {
	case !ok && v.Len == 0:
		return refused
	case v.IsNull(0):
		return "null"
	}
	return string(v.Format(nil, 0))
}

func TestInferredTypes(t *testing.T) {
	// Bars separate a column's values.
	for want, columns := range map[string][]string{
		"bigint":        {"0|-7", "9223372036854775807|-9223372036854775808", `1|NULL|\N|-|`, "20240229", "20230229000000"},
		"decimal(18,2)": {"12.50|-0.05", "12,50|0,07", "0|12.50"},
		"decimal(18,3)": {"1.234", "1,234|0,125", "1234,567"},
		"decimal(38,1)": {"123456789012345678.5"},
		"double":        {"1|2.5", "7.378E-4", "1.5|NaN|-inf", "-0.00|1.25"},
		"boolean":       {"true|FALSE|True|NA"},
		"date":          {"2024-02-29|0001-01-01", "2024/3/5", "25.03.2024", "25-Mar-2024|Sept 5, 2024", "2000-02-29|0000-00-00"},
		"timestamp":     {"2024-03-01|2024-03-01 10:00", "20240229235959", "20240229T235959Z", "3/25/2024 1:05 PM"},
		"string": {
			"", "NULL", "NaN", "0|1|true", "Y|N",
			// Numbers that would lose their spelling.
			"007", "+44", "1.", "0|-0", "1|1.0", "1.1|1.10", ".5|0.5", "12e34", "9223372036854775808", "447700900123|4.47E+11", "1700000000.10|1700000000.123",
			// Marks that conflict, or may set off thousands.
			"1,5|1.5", "1,234", "1,234.5",
			// Impossible dates and times, and look-alikes.
			"2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "13/13/2024", "25/04/2024|04/25/2024", "2024-01-01 24:00", "2024-01-01 10:60",
			"2024-01-01 13:00 PM", "2024-01-01 10:00+19:00", "2024-01-01 10:00:00.1234567891", "2024-01-01 10:00 CET", "25/04/24", "1.2.2020", "0207-1-2",
		},
	} {
		for _, values := range columns {
			if e := evidenceOf(strings.Split(values, "|")); e.Types()[0].String() != want {
				t.Errorf("%s is %s, want %s", values, e.Types()[0], want)
			}
		}
	}
}

func TestJSONStringsAreNeverNumbersOrNull(t *testing.T) {
	for text, want := range map[string]column.Kind{"7": column.String, "true": column.String, "NULL": column.String, "2024-03-01": column.Date} {
		var e Evidence
		if e.AddString([]byte(text), &Rules{}); e.IsEmpty() || e.Types()[0].Kind != want {
			t.Errorf("%q is %s", text, e.Types()[0])
		}
	}
}

func TestOrderOfDayAndMonth(t *testing.T) {
	for values, want := range map[string]struct{ inDoubt, monthFirst bool }{
		"03/04/2024":            {inDoubt: true},
		"03/04/2024|2024-04-25": {inDoubt: true},
		"04/04/2024":            {},
		"03-Apr-2024":           {},
		"03/04/2024|25/04/2024": {},
		"03/04/2024|04/25/2024": {monthFirst: true},
	} {
		if e := evidenceOf(strings.Split(values, "|")); !e.IsTime() || e.InDoubt() != want.inDoubt || e.MonthFirst() != want.monthFirst {
			t.Errorf("%s: in doubt %t, month first %t", values, e.InDoubt(), e.MonthFirst())
		}
	}
}

func TestDeclaredTypes(t *testing.T) {
	india := time.FixedZone("", 19800)
	for _, c := range []struct {
		typ   string
		rules Rules
		reads map[string]string
	}{
		{"tinyint", Rules{}, map[string]string{"127": "127", "-128": "-128", "128": refused, " 007 ": "7", "+5": "5", "12.0": "12", "1e2": "100", "1.5": refused, "NaN": refused}},
		{"int", Rules{}, map[string]string{"": "null", "N/A": "null", "(null)": "null", "nil": refused, "1 234": "1234", "1,234,567": "1234567", "1,234": refused}},
		{"int", Rules{NoNullWords: true}, map[string]string{"": "null", "NULL": refused}},
		{"bigint", Rules{Exact: true}, map[string]string{"7": "7", "007": refused, "+5": refused, "1 234": refused}},
		{"decimal(7,5)", Rules{}, map[string]string{"-0.0012": "-0.00120", "0,5": "0.50000", "1.234567": refused, "100": refused}},
		{"decimal(9,3)", Rules{Mark: '.'}, map[string]string{"1,234": "1234.000", "1.234": "1.234", "1,234.5": "1234.500", "1,5": refused}},
		{"decimal(9,3)", Rules{Mark: ','}, map[string]string{"1,234": "1.234", "1.234": "1234.000", "1.234,5": "1234.500", "1.5": refused}},
		{"double", Rules{}, map[string]string{"2.5e-1": "0.25", "-inf": "-Infinity", "1e999": refused, "1e-999": refused, "0x10": refused}},
		{"double", Rules{Exact: true}, map[string]string{"0.1": "0.1", "0.10000000000000001": refused}},
		{"boolean", Rules{}, map[string]string{"Y": "true", "no": "false", "1": "true", "OFF": "false", "t": "true", "2": refused, "-": "null"}},
		{"string", Rules{}, map[string]string{"NULL": "NULL", " a ": " a ", "": ""}},
		{"varchar(2)", Rules{}, map[string]string{"éé": "éé", "abc": refused}},
		{"date", Rules{}, map[string]string{"20240229": "2024-02-29", "03/04/2024": "2024-04-03", "01022024": refused, "2023-02-29": refused, "2024-02-29 10:00": refused}},
		{"date", Rules{MonthFirst: true}, map[string]string{"03/04/2024": "2024-03-04", "2024-04-03": "2024-04-03", "25/04/2024": refused}},
		{"timestamp", Rules{}, map[string]string{
			"2024-01-01T00:30+01:00": "2023-12-31 23:30:00", "25/12/2024 12:00 AM": "2024-12-25 00:00:00",
			"1969-12-31 23:59:59,5": "1969-12-31 23:59:59.5", "20230229000000": refused,
		}},
		{"timestamp", Rules{Zone: india}, map[string]string{"2024-01-01T00:00Z": "2024-01-01 05:30:00", "2024-01-01 00:00": "2024-01-01 00:00:00"}},
		{"struct<a:array<int>>", Rules{}, map[string]string{`{"a":[1,2]}`: "{a: [1, 2]}", `{"a":["x"]}`: refused, `{"b":1}`: refused, `{"a":`: refused}},
	} {
		for text, want := range c.reads {
			if got := read(c.rules, mustType(t, c.typ), text); got != want {
				t.Errorf("%q as %s under %+v is %s, want %s", text, c.typ, c.rules, got, want)
			}
		}
	}
}

func TestTimeFormats(t *testing.T) {
	const moment = "2024-04-03 14:05:06"
	for _, c := range [][3]string{
		{"dd/MM/yyyy HH:mm:ss", "03/04/2024 14:05:06", moment},
		{"%m/%d/%y %I:%M:%S %p", "04/03/24 02:05:06 PM", moment},
		{"DD-MON-YYYY HH24:MI:SS", "03-APR-2024 14:05:06", moment},
		{"Mon Jan 2 15:04:05 2006", "Wed Apr 3 14:05:06 2024", moment},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSX", "2024-04-03T16:05:06.000+02", moment},
		{"yyyyMMddHHmmss", "20240403140506", moment},
		{"epoch", "1712153106", moment},
		{"epoch", "-0.5", "1969-12-31 23:59:59.5"},
		{"epoch_ms", "1712153106001", moment + ".001"},
		{"epoch_us", "1712153106000001", moment + ".000001"},
		{"epoch_ns", "1712153106000000001", moment + ".000000001"},
		{"excel", "45385.75", "2024-04-03 18:00:00"},
		{"dd/MM/yy", "01/01/68", "2068-01-01 00:00:00"},
		{"dd/MM/yy", "01/01/69", "1969-01-01 00:00:00"},
		{"dd/MM/yyyy", "30/02/2024", refused},
		{"dd/MM/yyyy", "2024-04-03", refused},
		{"yyyyMMdd", "2024043", refused},
		{"epoch", "1e9", refused},
		{"excel", "60", refused},
	} {
		format, err := ParseTimeFormat(c[0])
		if err != nil {
			t.Fatal(err)
		}
		if got := read(Rules{Format: format, OnlyFormat: true}, timestampType, c[1]); got != c[2] {
			t.Errorf("%s in %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
	for _, text := range []string{"", "HH:mm", "yyyy-MM", "yyyy-MM-dd-MM", "yyyy-MM-dd 'T", "yyyy-MM-dd Q"} {
		if _, err := ParseTimeFormat(text); err == nil {
			t.Errorf("%q was taken for a format", text)
		}
	}
}

func TestTheSuggestedPatternReadsItsExample(t *testing.T) {
	for example, want := range map[string]string{
		"03/04/2024": "2024-03-04 00:00:00", "03.04.2024 10:11:12,5": "2024-03-04 10:11:12.5",
		"3-4-2024 1:05 PM": "2024-03-04 13:05:00", "03/04/2024 10:11:12 +0100": "2024-03-04 09:11:12",
	} {
		format, err := ParseTimeFormat(Pattern(example, "MM", "dd"))
		if err != nil {
			t.Fatal(err)
		}
		if got := read(Rules{Format: format, OnlyFormat: true}, timestampType, example); got != want {
			t.Errorf("%s in %s is %s, want %s", example, format, got, want)
		}
	}
}

func TestWiden(t *testing.T) {
	for _, c := range [][3]string{
		{"int", "5000000000", "bigint"}, {"decimal(5,2)", "0.125", "decimal(6,3)"}, {"date", "2024-01-01 10:00", "timestamp"},
		{"varchar(2)", "abc", "string"}, {"int", "x", refused}, {"bigint", "9223372036854775808", refused},
	} {
		got := refused
		if wider := (&Rules{}).Widen(mustType(t, c[0]), []byte(c[1])); wider != nil {
			got = wider.String()
		}
		if got != c[2] {
			t.Errorf("%s with %s gave %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
