package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// unnamed returns the schema of a file without a header.
func unnamed(types string) string {
	var fields []string
	for i, t := range strings.Fields(types) {
		fields = append(fields, fmt.Sprintf("_col%d:%s", i, t))
	}
	return strings.Join(fields, ",")
}

func TestDumpFamilies(t *testing.T) {
	asterisk := `"","2001","%s","from-internal","""Lee, Ann"" <2001>","SIP/2001-0a","","Dial","SIP/2002,20,tT",` +
		`"2024-03-02 10:00:00",%s,"2024-03-02 10:01:00",60,55,"ANSWERED","DOCUMENTATION"%s` + "\n"
	asteriskRow := `|2001|%s|from-internal|"Lee, Ann" <2001>|SIP/2001-0a||Dial|SIP/2002,20,tT|2024-03-02 10:00:00|%s|2024-03-02 10:01:00|60|55|ANSWERED|DOCUMENTATION%s`
	asteriskTypes := "string bigint string string string string string string string timestamp timestamp timestamp bigint bigint string string"
	runCases(t, []textCase{
		{
			name: "Asterisk",
			files: files(fmt.Sprintf(asterisk, "s", "", `,"1700000000.1",""`) + fmt.Sprintf(asterisk, "2002", `"2024-03-02 10:00:05"`, `,"1700000000.10",""`) +
				fmt.Sprintf(asterisk, "*97", "", `,"1700000001.11",""`)),
			schema: unnamed(asteriskTypes + " string string"),
			rows: fmt.Sprintf(asteriskRow, "s", "∅", "|1700000000.1|\n") + fmt.Sprintf(asteriskRow, "2002", "2024-03-02 10:00:05", "|1700000000.10|\n") +
				fmt.Sprintf(asteriskRow, "*97", "∅", "|1700000001.11|"),
		},
		{
			name: "Asterisk of varying width", files: files(fmt.Sprintf(asterisk, "s", "", "") + fmt.Sprintf(asterisk, "t", "", `,"1.1","x"`)),
			class: fault.ErrData, says: says("--pad-rows"),
		},
		{
			name: "Asterisk padded", input: Input{PadRows: true},
			files:  files(fmt.Sprintf(asterisk, "s", `"2024-03-02 10:00:05"`, "") + fmt.Sprintf(asterisk, "t", "", `,"a","x"`)),
			schema: unnamed(asteriskTypes + " string string"),
			rows:   fmt.Sprintf(asteriskRow, "s", "2024-03-02 10:00:05", "|∅|∅\n") + fmt.Sprintf(asteriskRow, "t", "∅", "|a|x"),
		},
		{
			name: "Asterisk from a database",
			files: files("calldate,clid,dst,billsec,userfield\n" + `"2024-03-02 10:00:00",""Lee, Ann" <2001>","s",5,NULL` + "\n" +
				`"2024-03-02 10:00:01",""Bo" <2002>","2001",NULL,"NULL"` + "\n"),
			schema: "calldate:timestamp,clid:string,dst:string,billsec:bigint,userfield:string",
			rows:   "2024-03-02 10:00:00|\"Lee, Ann\" <2001>|s|5|∅\n2024-03-02 10:00:01|\"Bo\" <2002>|2001|∅|NULL", warns: says("--escape"),
		},
		{
			name: "FreePBX", files: files("clid,dst,data\n" + `"Lee, Ann" <114>,113,"SIP/113,60"` + "\n" + `"" <115>,114,"a ""b"""` + "\n"),
			schema: "clid:string,dst:bigint,data:string", rows: `"Lee, Ann" <114>|113|SIP/113,60` + "\n" + `"" <115>|114|a "b"`, warns: says("--escape double"),
		},
		{
			name: "mediation of one width", files: files("H,20240302,MSC1\nD,2002,30\nD,2003,40\nD,2004,50\nT,3,0\n"),
			schema: unnamed("string bigint bigint"), rows: "D|2002|30\nD|2003|40\nD|2004|50", warns: says("line 1 (title), line 5 (trailer)"),
		},
		{
			name: "FreeSWITCH",
			files: files(`"Ann","1000","0044123","2024-03-02 10:00:00","","0","NO_ANSWER",""` + "\n" +
				`"Bo","1001","9196","2024-03-02 10:05:00","2024-03-02 10:05:02","31","NORMAL_CLEARING",""` + "\n"),
			schema: unnamed("string bigint string timestamp timestamp bigint string string"),
			rows:   "Ann|1000|0044123|2024-03-02 10:00:00|∅|0|NO_ANSWER|\nBo|1001|9196|2024-03-02 10:05:00|2024-03-02 10:05:02|31|NORMAL_CLEARING|",
		},
		{
			name: "CUCM", input: formats("dateTimeOrigination", "epoch"),
			files: files(`"cdrRecordType","dateTimeOrigination","callingPartyNumber","origIpAddr","pkid"` + "\n" +
				"INTEGER,INTEGER,VARCHAR(50),INTEGER,UNIQUEIDENTIFIER\n" + `1,1700000000,"2001",-1062731775,"5e1c"` + "\n"),
			schema: "cdrRecordType:bigint,dateTimeOrigination:timestamp,callingPartyNumber:string,origIpAddr:bigint,pkid:string",
			rows:   "1|2023-11-14 22:13:20|2001|-1062731775|5e1c", warns: says("line 2 (types)"),
		},
		{
			name: "mediation with pipes", input: Input{CheckTrailer: true},
			files:  files("HDR|MSC01|20240302\r\n0044123|20240229235959|007||12\r\n0044124|20240301000000|010||0\r\nTRL|000002\r\n", "HDR|MSC01|20240303\r\nTRL|0\r\n"),
			schema: unnamed("string timestamp string string bigint"), rows: "0044123|2024-02-29 23:59:59|007|∅|12\n0044124|2024-03-01 00:00:00|010|∅|0",
			warns: says("line 1 (title), line 4 (trailer)"),
		},
		{
			name: "mediation with record types", files: files("00;20240302;A\r10;25/03/2024 10:00;1,50;x\r10;01/04/2024 11:00;0,25;y\r10;01/04/2024 12:00;0,20;z\r99;3\r"),
			schema: unnamed("bigint timestamp decimal(18,2) string"), rows: "10|2024-03-25 10:00:00|1.50|x\n10|2024-04-01 11:00:00|0.25|y\n10|2024-04-01 12:00:00|0.20|z",
		},
		{
			name: "mediation with a header as well", files: files("H|20240302\nsrc|dst|secs\n1|2|3\nT|1\n"),
			schema: "src:bigint,dst:bigint,secs:bigint", rows: "1|2|3",
		},
		{
			name: "mediation with single quotes", files: files(`1, 'O\'Neil, P', '2024/03/02 10:00:00'` + "\n" + `2, 'a\\b', ''` + "\n"),
			schema: unnamed("bigint string timestamp"), rows: "1|O'Neil, P|2024-03-02 10:00:00\n2|a\\b|∅",
		},
		{name: "a wrong count", input: Input{CheckTrailer: true}, files: files("a|b|c\n1|2|3\nTRL|2\n"), class: fault.ErrData, says: says("1 records", "TRL|2")},
		{name: "a lost trailer", input: Input{CheckTrailer: true}, files: files("a|b|c\n1|2|3\n"), class: fault.ErrData, says: says("no trailer")},
		{name: "files with no rows", files: files("", "a,b\n", "\n\n"), schema: "a:string,b:string"},
		{
			name: "Zeek",
			files: files("#separator \\x09\n#empty_field\t(empty)\n#unset_field\t-\n#fields\tts\tid.orig_h\tservice\tlocal\n#types\ttime\taddr\tstring\tbool\n" +
				"1700000000.123450\t10.0.0.1\t-\tT\n1700000001.000001\t10.0.0.2\t\"q\t-\n1700000002.000000\t-\t(empty)\tF\n#close\t2023-11-14-22-13-20\n"),
			schema: "ts:decimal(18,6),`id.orig_h`:string,service:string,local:boolean",
			rows:   "1700000000.123450|10.0.0.1|∅|true\n1700000001.000001|10.0.0.2|\"q|∅\n1700000002.000000|∅||false", warns: says("lines 1-5 (comment), line 9 (comment)"),
		},
		{
			name: "nfdump",
			files: files("ts,td,sa,sp,pr\n2024-03-02 10:00:00,    0.004,     10.0.0.1,   443,TCP  \n2024-03-02 10:00:01,   12.100, 192.168.1.10,    53,UDP  \n" +
				"Summary\nflows,bytes,packets\n2,100,4\n"),
			schema: "ts:timestamp,td:decimal(18,3),sa:string,sp:bigint,pr:string",
			rows:   "2024-03-02 10:00:00|0.004|10.0.0.1|443|TCP\n2024-03-02 10:00:01|12.100|192.168.1.10|53|UDP", warns: says("lines 4-6 (trailer)"),
		},
		{
			name: "activity grid", input: formats("_col1", "epoch_ms"),
			files:  files("1\t1383260400000\t0\t0.5\t\t\t\n1\t1383260400000\t39\t0.14186425470242922\t7.378E-4\t\t11.028366381681026\n"),
			schema: unnamed("bigint timestamp bigint double double string decimal(18,15)"),
			rows:   "1|2013-10-31 23:00:00|0|0.5|∅|∅|∅\n1|2013-10-31 23:00:00|39|0.14186425470242922|0.0007378|∅|11.028366381681026",
		},
	})
}

func utf16(text string, bigEndian bool) string {
	var out []byte
	for _, r := range text {
		if out = append(out, byte(r), byte(r>>8)); bigEndian {
			out[len(out)-2], out[len(out)-1] = byte(r>>8), byte(r)
		}
	}
	return string(out)
}

func TestWaysToSaveOneTable(t *testing.T) {
	const sample = "id,name,price\n1,Zoë €,1.50\n2,Bo,2.25\n3,Al,0.75\n"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	var cases []textCase
	for name, content := range map[string]string{
		"CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "mixed ends": replace("1.50\n", "1.50\r\n"), "no last end": strings.TrimSpace(sample),
		"CR and LF": replace("1.50\n", "1.50\r", "price\n", "price\r"), "BOM": "\ufeff" + sample, "DOS end": sample + "\x1a",
		"UTF-16LE": utf16("\ufeff"+replace(",", "\t"), false), "UTF-16BE": utf16("\ufeff"+sample, true), "UTF-16 without BOM": utf16(sample, false),
		"Windows-1252": replace("ë", "\xeb", "€", "\x80"), "semicolons": replace(",", ";", ".", ","), "pipes": replace(",", "|"), "Hive": replace(",", "\x01"),
		"comma and space": replace(",", ", "), "spaces around": replace(",", " | "), "all quoted": string(quoteAll([]byte(sample))),
		"blanks":    "id  name     price\n1   \"Zoë €\"  1.50\n2   Bo       2.25\n3   Al       0.75\n",
		"sep= line": "sep=;\n" + replace(",", ";"), "title": "Monthly report\n\n" + sample, "padded title": "Report,,\n,,\n" + sample,
		"export details": "Exported by,ann\nDate,2024-01-01\n\n" + sample, "group names": "Who,,What\n" + sample, "comments": "# made by hand\n" + sample + "# end\n",
		"commented header": "# a note\n# " + sample, "blank lines": replace("1.50\n", "1.50\n\n  \n") + "\n\n", "empty rows": sample + ",,\n,,\n",
		"trailing delimiter": replace("\n", ",\n"), "delimiter after records": replace("0\n", "0,\n", "5\n", "5,\n"), "code fence": "```csv\n" + sample + "```\n",
		"CR CR LF": replace("\n", "\r\r\n"), "sqlcmd": replace("price\n", "price\n--,----,-----\n") + "\n(3 rows affected)\n",
		"psql": replace("price\n", "price\n----+-----+----\n", ",", " | ") + "(3 rows)\n", "end mark": sample + "*** END OF FILE ***\n", "wide trailer": sample + "TRAILER,3,\n",
		"header again": replace("2,Bo", "id,name,price\n2,Bo"), "row count": sample + "(3 rows)\n",
		"JSON Lines": `{"id":1,"name":"Zo\u00eb €","price":1.50}` + "\n\n" + `{"price":2.25, "ID":2, "name":"Bo"}` + "\r\n" + `{"id":3,"name":"Al","price":0.75}`,
	} {
		cases = append(cases, textCase{name: name, files: files(content), schema: "id:bigint,name:string,price:decimal(18,2)", rows: "1|Zoë €|1.50\n2|Bo|2.25\n3|Al|0.75"})
	}
	runCases(t, cases)
}

func TestDoubtfulLines(t *testing.T) {
	const doubtful = "anonymous,s\n2001,2002\n2003,2004\n"
	runCases(t, []textCase{
		{name: "header or not", files: files(doubtful), class: fault.ErrUsage, says: says("--header", "--no-header")},
		{name: "--no-header", input: Input{NoHeader: true}, files: files(doubtful), schema: unnamed("string string"), rows: "anonymous|s\n2001|2002\n2003|2004"},
		{name: "--header", input: Input{Header: true}, files: files(doubtful), schema: "anonymous:bigint,s:bigint", rows: "2001|2002\n2003|2004"},
		{name: "header or not, with text", files: files("anonymous,s,FAILED\n2001,2002,BUSY\n"), class: fault.ErrUsage, says: says("--no-header")},
		{name: "names that recur", files: files("ann,bo,al,ANSWERED,sip\ncy,di,ed,ANSWERED,sip\n"), class: fault.ErrUsage, says: says("--no-header")},
		{name: "units", files: files("a,b\n-,\n1,2\n"), schema: "a:bigint,b:bigint", rows: "∅|∅\n1|2", warns: says("--types-row skip")},
		{name: "--types-row skip", input: Input{TypesRow: "skip"}, files: files("a,b\ns,EUR\n1,2\n"), schema: "a:bigint,b:bigint", rows: "1|2", warns: says("line 2 (types)")},
		{name: "--types-row keep", input: Input{TypesRow: "keep"}, files: files("a,b\nint,date\nx,y\n"), schema: "a:string,b:string", rows: "int|date\nx|y"},
		{name: "a last record type", files: files("10,1\n10,2\n10,3\n99,3\n"), schema: unnamed("bigint bigint"), rows: "10|1\n10|2\n10|3\n99|3", warns: says("--skip-tail")},
		{name: "--escape loose", input: Input{Escape: "loose"}, files: files("n\ts\n1\t\"Big\" Al\n"), schema: "n:bigint,s:string", rows: `1|"Big" Al`},
		{name: "two stray quotes", files: files("n,s,m\n1,\"a,3\n2,b\",4\n"), schema: "n:bigint,s:string,m:bigint", rows: "1|a,3\n2,b|4", warns: says("line 2", "--quote none")},
		{
			name: "points beside decimal commas", files: files("n;v;cost\n1.200;1.5;0,25\n65;2.5;1,50\n"),
			schema: "n:string,v:decimal(18,1),cost:decimal(18,2)", rows: "1.200|1.5|0.25\n65|2.5|1.50", warns: says("--type 'n=TYPE'"),
		},
		{name: "declared thousands", input: Input{Types: types("n", "int")}, files: files("n;cost\n1.000;0,25\n"), schema: "n:int,cost:decimal(18,2)", rows: "1000|0.25"},
		{name: "points in doubt", files: files("n;m\n1.200;1\n65;2\n"), schema: "n:decimal(18,3),m:bigint", rows: "1.200|1\n65.000|2", warns: says("--decimal-mark ,")},
		{name: "all text", files: files("name,city\nAnn,Oslo\n"), schema: "name:string,city:string", rows: "Ann|Oslo", warns: says("--no-header")},
		{name: "years for names", files: files("land,2019,2020\nNo,1.5,2.5\n"), class: fault.ErrUsage, says: says("--header")},
		{name: "odd names", files: files(",a,A,a_2\n0,1,2,3\n"), schema: "_col0:bigint,a:bigint,A_3:bigint,a_2:bigint", rows: "0|1|2|3"},
		{name: "a hash in data", files: files("dst,n\n#31#,1\n"), schema: "dst:string,n:bigint", rows: "#31#|1"},
		{name: "a hash in the first record", files: files("#31#,1\n2001,2\n"), schema: unnamed("string bigint"), rows: "#31#|1\n2001|2"},
		{name: "a hash for a name", files: files("#,n\n1,2\n"), schema: "`#`:bigint,n:bigint", rows: "1|2"},
		{name: "--comment", input: Input{Comment: "//"}, files: files("a,b\n//,x\n1,2\n"), schema: "a:bigint,b:bigint", rows: "1|2", warns: says("line 2 (comment)")},
		{name: "a total", files: files("a,b\n1,2\nTotal,2\n"), schema: "a:string,b:bigint", rows: "1|2\nTotal|2", warns: says("--skip-tail")},
		{name: "--skip", input: Input{SkipHead: 1, SkipTail: 1}, files: files("x,y\na,b\n1,2\n9,9\n\n"), schema: "a:bigint,b:bigint", rows: "1|2"},
		{name: "a stray quote", files: files("n,s\n1,5\" disk\n2,x\n"), schema: "n:bigint,s:string", rows: "1|5\" disk\n2|x"},
		{name: "a backslash", files: files("n,s\n1,\"C:\\new\\\"\n"), schema: "n:bigint,s:string", rows: `1|C:\new\`},
		{name: "an apostrophe", files: files("n,s\n1,'a'\n2,b\n"), schema: "n:bigint,s:string", rows: "1|'a'\n2|b"},
		{name: "a space in a value", files: files("n,s\n1, a\n2,b \n3,cde\n"), schema: "n:bigint,s:string", rows: "1| a\n2|b \n3|cde"},
		{name: "pipes in one column", files: files("path\na|b\nc|d\n"), schema: "path:string", rows: "a|b\nc|d"},
		{name: "spaces in one column", files: files("start time\n2024-01-01 10:00:00\n2024-01-02 10:00:00\n"), schema: "`start time`:timestamp", rows: "2024-01-01 10:00:00\n2024-01-02 10:00:00"},
		{name: "semicolons in a column", files: files("n,tags\n1,a;b\n2,c;d\n"), schema: "n:bigint,tags:string", rows: "1|a;b\n2|c;d"},
		{name: "decimal commas and no header", files: files("1,5;2,5\n3,5;4,5\n"), schema: unnamed("decimal(18,1) decimal(18,1)"), rows: "1.5|2.5\n3.5|4.5"},
		{name: "a header like ORC", files: files("ORCID,n\nx1,2\n"), schema: "ORCID:string,n:bigint", rows: "x1|2"},
		{name: "bytes that are not UTF-8", files: files("\ufeffn,s\n1,Ａ\n2,\xff\n"), schema: "n:bigint,s:string", rows: "1|Ａ\n2|\xff", warns: says("--encoding")},
		{name: "--encoding", input: Input{Encoding: "windows-1251"}, files: files("n,s\n1,\xc4\xe0\n"), schema: "n:bigint,s:string", rows: "1|Да"},
		{
			name: "a late Windows-1252 byte", files: files("n,s\n" + strings.Repeat("1,abc\n", 60_000) + "2,\xe9\n"),
			schema: "n:bigint,s:string", rows: strings.Repeat("1|abc\n", 60_000) + "2|é", warns: says("Windows-1252"),
		},
		{name: "JSON escapes", files: files(`{"s":"\ud83d\udcde\/\\u\"\t\udcff"}`), schema: "s:string", rows: "📞/\\u\"\t\xff"},
		{
			name: "JSON types", files: files(`{"id":"7","t":"2024-01-01T10:00:00","x":{"a":[1, 2]},"s":""}` + "\n" + `{"id":"8","t":null,"big":12345678901234567890,"s":"null"}`),
			schema: "id:string,t:timestamp,x:string,s:string,big:string", rows: `7|2024-01-01 10:00:00|{"a":[1, 2]}||∅` + "\n8|∅|∅|null|12345678901234567890",
		},
	})
}

func TestBadInput(t *testing.T) {
	refused := func(name, content string, parts ...string) textCase {
		return textCase{name: name, files: files(content), class: fault.ErrData, says: append(parts, "f0")}
	}
	const mixed = "a,b\n1,2\n3\n\"4\n5,6\n7,8,9\n\"x\"y,1\n10,11\n"
	runCases(t, []textCase{
		refused("a short record", "a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3, column 3 (c)"),
		refused("a long record", "a,b\n1,2\n3,4,5\n", "line 3, column 3"),
		refused("a cut last record", "a,b,c\n1,2,3\n4,5", "line 3", "cut short"),
		refused("a short first record", "1,2\n3,4,5\n6,7,8\n", "line 1", "--skip-head"),
		refused("a header that is too short", "a,b\n1,2,3\n4,5,6\n", "line 2"),
		refused("an unclosed quote", "a,b\n1,\"x\ny\"\n2,\"z\n3,4\n", "line 4, column 2 (b)", "never closed"),
		refused("an unclosed quote in a long file", "a,b\n1,2\n2,\"z\n"+strings.Repeat(strings.Repeat("3", 1000)+",4\n", 18_000), "line 3", "never closed"),
		refused("a line without end", strings.Repeat("x", 17<<20), "line 1 has no end"),
		refused("a late line without end", "a,b\n"+strings.Repeat("1,2\n", 20)+strings.Repeat("x", 17<<20), "line 22 has no end"),
		refused("too many columns", strings.Repeat("1,", 20_000)+"1\n", "line 1", "16384"),
		refused("a binary file", "\x7fELF\x02\x01\x01\x00\x00\x00\xfe\x03\n\x00", "binary", "offset 4"),
		refused("a JSON array", "[\n{\"a\":1}\n]\n", "jq"),
		refused("broken JSON", "{\"a\":1}\n{\"a\":2,}\n", "line 2, column 8"),
		refused("a repeated key", "{\"a\":1,\"a\":2}\n", "twice"),
		refused("an unknown escape", `{"a":"\x41"}`, "valid escapes"),
		refused("half a surrogate pair", `{"a":"\ud800"}`, "line 1"),
		refused("deep nesting", `{"a":`+strings.Repeat("[", 100)+strings.Repeat("]", 100)+"}", "64 levels"),
		{name: "within --max-bad", input: Input{MaxBad: 4}, files: files(mixed), schema: "a:bigint,b:bigint", rows: "1|2\n5|6\n10|11", bad: []int64{3, 4, 6, 7}},
		{name: "past --max-bad", input: Input{MaxBad: 3}, files: files(mixed), class: fault.ErrData, says: says("--max-bad 3", "line 3", `"7,8,9"`)},
		{name: "within a share", input: Input{MaxBadPercent: 60}, files: files(mixed), schema: "a:bigint,b:bigint", rows: "1|2\n5|6\n10|11", bad: []int64{3, 4, 6, 7}},
		{name: "past a share", input: Input{MaxBadPercent: 50}, files: files(mixed), class: fault.ErrData, says: says("4 of 7")},
	})
}
