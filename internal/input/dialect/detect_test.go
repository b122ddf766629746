package dialect

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	plain        = "id,name,secs\n1,Ann,30\n2,Bo,45\n"
	plainNames   = "id|name|secs"
	plainRecords = "1|Ann|30 / 2|Bo|45"
)

// around is a case of the plain table with other lines around it.
func around(name, above, below, skipped string) fileCase {
	return fileCase{name: name, text: above + plain + below, names: plainNames, records: plainRecords, skipped: skipped}
}

func TestHeaders(t *testing.T) {
	runCases(t, []fileCase{
		{name: "names over numbers", text: plain, names: plainNames, records: plainRecords, syntax: `commas, quote " doubled, header`},
		{name: "numbers", text: "1,Ann,30\n2,Bo,45\n", records: plainRecords, note: "line 1 is taken for data"},
		{name: "all text", text: "name,city\nAnn,Oslo\n", names: "name|city", records: "Ann|Oslo", note: "line 1 is taken for the header"},
		{name: "names over codes", text: "cell,site\nA1,B2\n", names: "cell|site", records: "A1|B2"},
		{name: "a year among names", text: "id,2019\n1,1.5\n", names: "id|2019", records: "1|1.5", note: "taken for the header"},
		{name: "no records", text: "a,b\n", names: "a|b"},
		{name: "empty and repeated names", text: ",a,A\n1,2,3\n", names: "_col0|a|A_2", records: "1|2|3"},
		{name: "a delimiter ends each line", text: "a,b,\n1,2,\n", names: "a|b", records: "1|2|"},
		{name: "names that the user knows", text: "1,2\n3,4\n", options: Options{Known: []string{"1", "2"}}, names: "1|2", records: "3|4"},
	})
}

func TestTitles(t *testing.T) {
	runCases(t, []fileCase{
		around("one line", "Monthly report\n", "", "1+1:title"),
		around("with a blank line", "Monthly report\n\n", "", "1+1:title 2+1:blank"),
		around("padded by a spreadsheet", "Report,,\n,,\n", "", "1+2:title"),
		around("pairs", "Exported by,ann\nDate,2024-01-01\n", "", "1+2:title"),
		around("sep=", "sep=,\n", "", "1+1:separator"),
		{name: "a header record", text: "HDR,20240302\n1,Ann,30\n2,Bo,45\n", records: plainRecords, skipped: "1+1:title"},
		{name: "a short record is no title", text: "7,Al\n1,Ann,30\n2,Bo,45\n", records: "7|Al / " + plainRecords},
	})
}

func TestRowsUnderTheHeader(t *testing.T) {
	runCases(t, []fileCase{
		{name: "types", text: "a,b\nINTEGER,VARCHAR(5)\n1,2\n", names: "a|b", records: "1|2", skipped: "2+1:types"},
		{name: "dashes", text: "a,b\n---,--\n1,2\n", names: "a|b", records: "1|2", skipped: "2+1:dashes"},
		{name: "single dashes are nulls", text: "a,b\n-,-\n1,2\n", names: "a|b", records: "-|- / 1|2"},
		{name: "types as data", text: "a,b\nint,text\ndate,bool\n", names: "a|b", records: "int|text / date|bool"},
		{name: "units", text: "a,b\ns,EUR\n1,2\n3,4\n", names: "a|b", records: "s|EUR / 1|2 / 3|4", note: "--types-row skip"},
	})
}

func TestComments(t *testing.T) {
	runCases(t, []fileCase{
		around("above and below", "# made by hand\n", "# end\n", "1+1:comment"),
		{name: "a commented header", text: "# a note\n# id,name,secs\n1,Ann,30\n2,Bo,45\n", names: plainNames, records: plainRecords, skipped: "1+2:comment"},
		{name: "none opens the file", text: "dst,n\n#31#,1\n", names: "dst|n", records: "#31#|1"},
		{name: "a record", text: "#31#,1\n2001,2\n", records: "#31#|1 / 2001|2"},
		{name: "a name", text: "#,n\n1,2\n", names: "#|n", records: "1|2"},
		{name: "W3C", text: "#Version: 1.0\n#Fields: ip port\n10.0.0.1 80\n", names: "ip|port", records: "10.0.0.1|80", skipped: "1+2:comment"},
	})
}

func TestTrailers(t *testing.T) {
	kept := func(name, below, record, note string) fileCase {
		return fileCase{name: name, text: plain + below, names: plainNames, records: plainRecords + " / " + record, note: note}
	}
	runCases(t, []fileCase{
		around("a count", "", "TRL,2\n", ""),
		around("as wide as the table", "", "TRAILER,2,\n", ""),
		around("psql", "", "(2 rows)\n", ""),
		around("an end mark", "", "*** END OF FILE ***\n", ""),
		around("several lines", "", "Summary\nflows,bytes\n2,100\n", ""),
		around("empty rows", "", ",,\n,,\n", ""),
		kept("a cut record", "3,Al", "3|Al", ""),
		kept("a total", "Total,,75\n", "Total||75", "--skip-tail"),
		kept("quoted empty fields", `"","",""`, "||", ""),
	})
}

func TestOptionsOverrideDetection(t *testing.T) {
	runCases(t, []fileCase{
		{name: "header", text: "1,2\n3,4\n", options: Options{Header: true}, names: "1|2", records: "3|4"},
		{name: "no header", text: plain, options: Options{NoHeader: true}, records: plainNames + " / " + plainRecords},
		{name: "delimiter", text: "a,b;c\n1,2;3\n", options: Options{Syntax: Syntax{Delimiter: ';'}}, names: "a,b|c", records: "1,2|3"},
		{name: "delimiter over sep=", text: "sep=;\na,b\n1,2\n", options: Options{Syntax: Syntax{Delimiter: ','}}, names: "a|b", records: "1|2", skipped: "1+1:separator"},
		{name: "no quote", text: "a,b\n1,\"x\"\n", options: Options{FixedQuote: true}, names: "a|b", records: `1|"x"`},
		{name: "double quote", text: "1,'x'\n2,'y'\n", options: Options{FixedQuote: true, Syntax: Syntax{Quote: '"'}}, records: "1|'x' / 2|'y'"},
		{name: "escape", text: "a,b\n1,\"x\\ty\"\n", options: Options{FixedEscape: true, Syntax: Syntax{Escape: Backslash}}, names: "a|b", records: "1|x\ty"},
		{name: "line end", text: "1,x\ry\rz\n", options: Options{FixedCR: true}, records: "1|x\ry\rz"},
		{name: "trim", text: "a,b\n1, x\n2,yyy\n", options: Options{Trim: true}, names: "a|b", records: "1|x / 2|yyy"},
		{name: "no trim", text: "a, b\n1, 2\n", options: Options{NoTrim: true}, names: "a|b", records: "1| 2"},
		{name: "comment", text: "//x\n" + plain, options: Options{FixedComment: true, Comment: "//"}, names: plainNames, records: plainRecords, skipped: "1+1:comment"},
		{name: "no comment", text: "# x,1\n2,3\n", options: Options{FixedComment: true, NoHeader: true}, records: "# x|1 / 2|3"},
		{name: "skip head", text: "x,y,z\n" + plain, options: Options{SkipHead: 1}, names: plainNames, records: plainRecords, skipped: "1+1:--skip-head"},
		{name: "skip no head", text: "HDR,1\n1,Ann,30\n2,Bo,45\n", options: Options{SkipHead: -1, NoHeader: true}, records: "HDR|1 / " + plainRecords},
		{name: "skip tail", text: plain + "3,Al,5\n\n", options: Options{SkipTail: 1}, names: plainNames, records: plainRecords},
		{name: "skip no tail", text: plain + "TRL,2\n", options: Options{SkipTail: -1}, names: plainNames, records: plainRecords + " / TRL|2"},
		{name: "check trailer", text: plain + "2\n", options: Options{CheckTrailer: true}, names: plainNames, records: plainRecords},
		{name: "keep empty rows", text: plain + ",,\n", options: Options{KeepEmptyRows: true}, names: plainNames, records: plainRecords + " / ||"},
		{name: "skip types", text: "a,b\ns,EUR\n1,2\n", options: Options{SkipTypesRow: true}, names: "a|b", records: "1|2", skipped: "2+1:types"},
		{name: "keep types", text: "a,b\nint,date\n", options: Options{KeepTypesRow: true}, names: "a|b", records: "int|date"},
		{name: "not JSON", text: "{\"a\":1}\n", options: Options{Delimited: true, NoHeader: true}, records: `{"a":1}`, syntax: `commas, quote " doubled, no header`},
	})
}

func TestDumpFamilies(t *testing.T) {
	runCases(t, []fileCase{
		{
			name: "Asterisk", text: `"","2001","s","""Lee, Al"" <1>",,60` + "\n" + `"","2002","*97","Bo","2024-03-02 10:00:00",0` + "\n",
			records: `|2001|s|"Lee, Al" <1>||60 / |2002|*97|Bo|2024-03-02 10:00:00|0`, syntax: `commas, quote " doubled, no header`,
		},
		{
			name: "Asterisk from a database", text: "src,clid,secs\n" + `"2001",""Al" <1>",NULL` + "\n", names: "src|clid|secs",
			records: `2001|"Al" <1>|NULL`, syntax: `commas, quote " not escaped, null as NULL, header`, note: "not doubled",
		},
		{name: "FreeSWITCH", text: `"Al","1000","","0"` + "\n" + `"Bo","1001","","31"` + "\n", records: "Al|1000||0 / Bo|1001||31"},
		{
			name: "CUCM", text: `"type","at","caller"` + "\nINTEGER,INTEGER,VARCHAR(50)\n" + `1,1700000000,"2001"` + "\n",
			names: "type|at|caller", records: "1|1700000000|2001", skipped: "2+1:types",
		},
		{
			name: "mediation", text: "HDR|MSC1\r\n0044|20240229235959||7\r\n0045|20240301000000||8\r\nTRL|2\r\n",
			records: "0044|20240229235959||7 / 0045|20240301000000||8", skipped: "1+1:title", syntax: `pipes, quote " doubled, no header`,
		},
		{
			name: "mediation with record types", text: "00;20240302\r10;1,50;x\r10;0,25;y\r10;0,20;z\r99;3\r",
			records: "10|1,50|x / 10|0,25|y / 10|0,20|z", skipped: "1+1:title", syntax: `semicolons, quote " doubled, CR line ends, no header`,
		},
		{
			name: "mediation with single quotes", text: `1, 'O\'Neil, P'` + "\n2, 'Bo'\n", records: "1|O'Neil, P / 2|Bo",
			syntax: "commas, padded, quote ' escaped by backslash, no header", note: "single quotes",
		},
		{
			name: "Zeek", text: "#separator \\x09\n#unset_field\t-\n#fields\tts\tid.orig_h\n1.5\t\"q\n#close\tx\n", names: "ts|id.orig_h",
			records: `1.5|"q`, skipped: "1+3:comment", syntax: "tabs, no quoting, comments after #, null as -, header",
		},
		{
			name: "nfdump", text: "td,sa,sp\n  0.004,  10.0.0.1,  443\n 12.100, 10.0.0.22,   53\nSummary\nflows,bytes\n2,100\n",
			names: "td|sa|sp", records: "0.004|10.0.0.1|443 / 12.100|10.0.0.22|53", note: "padding",
		},
		{name: "activity grid", text: "1\t1383260400000\t0.5\t\n2\t1383260400000\t\t\n", records: "1|1383260400000|0.5| / 2|1383260400000||"},
	})
}

func TestWhatTheSampleShows(t *testing.T) {
	for text, shows := range map[string]func(*Table) bool{
		"\n# note\n{\"a\":1}\n":            func(t *Table) bool { return t.JSON },
		"a\n{\"a\":1}\n":                   func(t *Table) bool { return !t.JSON },
		"path\na|b\nc|d\n":                 func(t *Table) bool { return len(t.Names) == 1 },
		"a,b\n1,\\N\n":                     func(t *Table) bool { return slices.Equal(t.Nulls, []string{`\N`}) },
		"a,b\n1,NULL\n2,x\n":               func(t *Table) bool { return len(t.Nulls) == 0 },
		"\"1\",\"x\"\n\"2\",\"\\N\"\n":     func(t *Table) bool { return t.QuotedNulls },
		"a,b\nint,text\n1,2\n":             func(t *Table) bool { return slices.Equal(t.Types, []string{"", "string"}) },
		"a;b;c\n1.200;1.5;0,25\n":          func(t *Table) bool { return t.GroupsWithPoints(0) && !t.GroupsWithPoints(1) },
		"a;b\n1.200;1\n":                   func(t *Table) bool { return !t.GroupsWithPoints(0) },
		"a,b\n1,2\n":                       func(t *Table) bool { return t.RepeatsHeader([]byte("a,b")) },
		"name,city\nAnn,Oslo\nBo,Bergen\n": func(t *Table) bool { return !t.RepeatsHeader([]byte("name,city")) },
	} {
		if table, err := detect(text, Options{}); err != nil || !shows(table) {
			t.Errorf("%q gave %s, %v", text, table, err)
		}
	}
}

func TestABadFirstLineOfJSONLines(t *testing.T) {
	const objects = "{\"a\":1,\"b\":\"x\"}\n{\"a\":2,\"b\":\"y\"}\n"
	for _, c := range []struct {
		text    string
		options Options
		isJSON  bool
	}{
		{text: "garbage\n" + objects, isJSON: true},
		{text: "0,\"b\":\"w\"}\n" + objects, isJSON: true},
		{text: "#w\"}\nmore garbage\n" + objects, isJSON: true},
		{text: "0, \"b\": 1}\n{\"a\": 1, \"b\": 2}\n", isJSON: true},
		{text: "payload\n{\"a\":1}\n{\"a\":2}\n"},
		{text: "payload\n\"{\"\"a\"\":1,\"\"b\"\":2}\"\n"},
		{text: "payload\n" + objects, options: Options{Syntax: Syntax{Delimiter: '\t'}}},
		{text: "payload\n" + objects, options: Options{Header: true}},
		{text: "payload\n" + objects, options: Options{Delimited: true}},
	} {
		if table, err := detect(c.text, c.options); err != nil || table.JSON != c.isJSON || c.isJSON && table.Start != 0 {
			t.Errorf("%q gave %s, %v", c.text, table, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text  string
		class error
		says  string
	}{
		{"anonymous,s\n2001,2002\n2003,2004\n", fault.ErrUsage, "--header or --no-header"},
		{"# a note\nland,2019,2020\nNorway,1.5,2.5\n", fault.ErrUsage, "whether line 2"},
		{"[\n{\"a\":1}\n]\n", fault.ErrData, "one JSON document"},
	} {
		if _, err := detect(c.text, Options{}); !errors.Is(err, c.class) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q gave %v", c.text, err)
		}
	}
}

func TestUnnestIsNotAdvisedOnceGiven(t *testing.T) {
	for _, given := range []bool{false, true} {
		if _, err := detect("[\n{\"a\":1}\n]\n", Options{Arrays: given}); err == nil || strings.Contains(err.Error(), "--unnest") == given {
			t.Errorf("with the flag %v: %v", given, err)
		}
	}
}

func TestAStrayQuoteCostsOneLine(t *testing.T) {
	s := Syntax{Delimiter: ',', Quote: '"'}
	for line, want := range map[string]string{`1,"a`: unclosedQuote, `1,"a"b`: strayQuote} {
		var r Record
		if s.Next([]byte(line+"\n2,\"b\"\n"), 0, true, &r); r.Fault != want || r.Next != len(line)+1 || len(r.Fields) != 1 {
			t.Errorf("%s gave %+v", line, r)
		}
	}
}

func TestCheckCount(t *testing.T) {
	for trailer, want := range map[string]error{"TRL|000012": nil, "T,20240302,12": nil, "TRL|120": fault.ErrData, "": fault.ErrData} {
		if err := CheckCount([]byte(trailer), 12); !errors.Is(err, want) {
			t.Errorf("%q gave %v", trailer, err)
		}
	}
}

func TestEscapesOfADumpAreNoted(t *testing.T) {
	for text, want := range map[string]bool{
		"id\ttext\n1\ttwo\\nlines\n2\tdom\\\\user\n": true,
		"id,text\n1,two\\nlines\n2,\\N\n":            true,
		"id\ttext\n1\tplain\n2\t\\N\n":               false,
		"id\tpath\n1\tC:\\temp\n2\tC:\\Users\n":      false,
	} {
		for _, fixed := range []bool{false, true} {
			table, err := detect(text, Options{FixedEscape: fixed})
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Contains(strings.Join(table.Notes, "\n"), "--escape backslash"); got != (want && !fixed) {
				t.Errorf("%q, with --escape %v: notes %q", text, fixed, table.Notes)
			}
		}
	}
}
