package valuelist

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		name, file string
		want       []string
		doubt      string
	}{
		{"line ends and padding", "\ufeff1\r\n\r\n 2\u00a0\r3", []string{"1", "2", "3"}, ""},
		{"UTF-16", "\xff\xfe1\x00\n\x002\x00", []string{"1", "2"}, ""},
		{"header", "\"Caller\"\n1\ncaller\n", []string{"1", "caller"}, ""},
		{"quotes", `" a,""b"` + "\n\"\"\n" + `"=""007"""` + "\n\"4E+11\"", []string{` a,"b`, "", "007", "4E+11"}, ""},
		{"empty columns", "caller;;\n1;;\n;;\n\"2;\";;\n", []string{"1", "2;"}, ""},
		{"one value ends in a separator", "1;\n2\n", []string{"1;", "2"}, ""},
		{"exponents that round nothing", "1e+21\nAE+11\n4.47700900123E+11", []string{"1e+21", "AE+11", "4.47700900123E+11"}, ""},
		{"no value", "caller\n\n", nil, "no value"},
		{"Windows-1252", "a\nZo\xeb\n", []string{"a", "Zo\xeb"}, "line 2 is not UTF-8"},
		{"a named column", "name;Caller\n\"Lovelace; Ada\";1\nGrace;\nAlan; \"2\" ;\n", []string{"1", "2"}, "no value under caller in 1 row; the first is line 3"},
		{"a title", "Warrant 12,\n\nIssued,2026-03-02\nname,caller\nAda,1\n,\n", []string{"1"}, "skipped 2 lines above the header in line 4"},
		{"Excel's hint", "sep=;\nname;caller\nAda;1\n", []string{"1"}, ""},
		{"a remark of several lines", "note,caller\n\"a,7\n\n\"\"b\"\"\",1\nc,2\n", []string{"1", "2"}, ""},
		{"a named column after an empty cell", "name\tcaller\tnote\n\t1\t9\n", []string{"1"}, ""},
		{"two columns", "1,Ada\n\"2\",\"Grace\"\n", []string{"1,Ada", `"2","Grace"`}, "several columns"},
	} {
		doubt := ""
		got, err := Parse([]byte(c.file), []string{"caller"}, func(d string) { doubt = d })
		if err != nil || !slices.Equal(got, c.want) || !strings.Contains(doubt, c.doubt) || (doubt == "") != (c.doubt == "") {
			t.Errorf("%s: got %q, doubt %q, %v", c.name, got, doubt, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for file, reason := range map[string]string{
		"1\r\n\r\n4.47701E+11\r\n": "line 3: 4.47701E+11", "4,47701E+11": "rounded", "PK\x03\x04\x00": "not text",
		"name,caller\nLovelace, Ada,1\n": "line 2 does not fit", "name,caller\nAda,4.47701E+11\n": "rounded",
		"note,caller\n5\" disk,1\n3\" disk,2\n": "line 2 has a stray", "note,caller\na,1\n\"b,2\nc,3\n": "line 3 has a stray",
		"07700 900123\nname,caller\nAda,1\n": "line 1 looks like a value",
	} {
		if _, err := Parse([]byte(file), []string{"caller"}, func(string) {}); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q gave %v", file, err)
		}
	}
}
