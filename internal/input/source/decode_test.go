package source

import (
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// mixedValue returns a value in UTF-8, cut UTF-8 or Windows-1252, and what it must be read as.
func mixedValue(rng *rand.Rand) (written, want string) {
	letters := [][2]string{{"ë", "\xeb"}, {"€", "\x80"}, {"ß", "\xdf"}, {"\u0081", "\x81"}}
	var inUTF8, inWindows string
	for range 1 + rng.IntN(3) {
		letter, before := letters[rng.IntN(len(letters))], []string{"Zo", "a b", `q"`}[rng.IntN(3)]
		inUTF8, inWindows = inUTF8+before+letter[0], inWindows+before+letter[1]
	}
	switch rng.IntN(3) {
	case 0:
		return inWindows, inUTF8
	case 1:
		inUTF8 += "📞"[:1+rng.IntN(3)]
	}
	return inUTF8, inUTF8
}

func TestAValueDecodesAlikeWhereverItStands(t *testing.T) {
	filler := strings.Repeat("x", 500)
	for _, format := range []struct{ header, record, quote string }{
		{"a,b\n", `"%s","%s"` + "\n", `""`},
		{"", `{"a":"%s","b":"%s"}` + "\n", `\"`},
	} {
		record := func(a, b string) string {
			return fmt.Sprintf(format.record, strings.ReplaceAll(a, `"`, format.quote), strings.ReplaceAll(b, `"`, format.quote))
		}
		ascii := strings.Repeat(record(filler, filler), headBytes/1000+1)
		check := func(seed uint64, place, records string, want ...string) {
			var packed strings.Builder
			z := gzip.NewWriter(&packed)
			if _, err := z.Write([]byte(format.header + records)); err != nil || z.Close() != nil {
				t.Fatal("cannot pack the file", err)
			}
			for i, content := range []string{format.header + records, packed.String()} {
				r := readTable(t, Options{Input: Input{Header: true}, Threads: 2, ChunkBytes: 100_000}, content)
				got := slices.DeleteFunc(r.rows, func(row string) bool { return row == filler+"|"+filler })
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d, %q, %s, gzip %t:\ngot  %q\nwant %q", seed, format.record, place, i == 1, got, want)
				}
			}
		}
		for seed := range uint64(12) {
			rng := rand.New(rand.NewPCG(seed, 4))
			var records string
			var rows []string
			for range 4 {
				a, wantA := mixedValue(rng)
				b, wantB := mixedValue(rng)
				check(seed, "alone", record(a, "x"), wantA+"|x")
				check(seed, "alone", record("x", b), "x|"+wantB)
				records, rows = records+record(a, b), append(rows, wantA+"|"+wantB)
			}
			check(seed, "first", records+ascii, rows...)
			check(seed, "late", ascii+records, rows...)
		}
	}
}

func TestDecoding(t *testing.T) {
	runCases(t, []textCase{
		{name: "a cut character", files: files("n,s\n1,Zoë \xc3\n"), schema: "n:bigint,s:string", rows: "1|Zoë \xc3", warns: says(invalidNote)},
		{name: "--encoding utf-8", input: Input{Encoding: "utf-8"}, files: files("n,s\n1,\xe9\n"), schema: "n:bigint,s:string", rows: "1|\xe9"},
		{name: "--encoding windows-1252", input: Input{Encoding: "windows-1252"}, files: files("n,s\n1,é\n"), schema: "n:bigint,s:string", rows: "1|Ã©"},
		{name: "names", files: files("né,n\xe9,\xe0\n1,2,3\n"), schema: "`né`:bigint,`né_2`:bigint,`à`:bigint", rows: "1|2|3", warns: says(windowsNote)},
		{
			name: "JSON keys, escapes and nesting", files: files("{\"\xe9\":\"\\u00e9\xe9\\udcff\\\\\",\"o\":[\"é\",\"\xe9\"]}\n"),
			schema: "`é`:string,o:string", rows: "éé\xff\\|[\"é\",\"é\"]", warns: says(windowsNote),
		},
	})
}

func TestTheDialectNamesTheEncodingOfTheStart(t *testing.T) {
	// The head ends between the two bytes of this file's only character outside ASCII.
	straddling := "n,s\n" + strings.Repeat("1,a\n", headBytes/4-2) + "2,aé\n"
	for content, want := range map[string]string{"n,s\n1,\xe9": "Windows-1252", "n,s\n1,é\n": "UTF-8", straddling: "UTF-8"} {
		r := readTable(t, Options{}, content)
		if got := r.report.Files[0].Dialect; !strings.HasPrefix(got, want) || strings.Contains(r.warnings(), "--encoding") != (want != "UTF-8") {
			t.Errorf("%.20q is %s, with warnings %q; want %s", content, got, r.warnings(), want)
		}
	}
}

func TestABadRecordKeepsItsBytes(t *testing.T) {
	for content, want := range map[string]string{"n,s\n1,a\n2,\xe9,x\n3,b\n": "2,\xe9,x", "{\"s\":1}\n{\"s\":\"\xe9\\": "{\"s\":\"\xe9\\"} {
		if r := readTable(t, Options{Input: Input{MaxBad: 1}}, content); len(r.bad) != 1 || string(r.bad[0].Raw) != want {
			t.Errorf("%q gave the bad records %+v", content, r.bad)
		}
	}
}
