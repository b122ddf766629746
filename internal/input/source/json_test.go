package source

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

var (
	soundJSONValues = []string{
		`null`, `true`, `false`, `0`, `-0`, `12`, `"12"`, `-7`, `0.50`, `1e5`, `-2.5E-3`, `1e+07`, `NaN`, `-Infinity`, `"NaN"`, `""`, `"-"`, `"null"`,
		strings.Repeat("9", 32), strings.Repeat("9", 40), "0." + strings.Repeat("3", 35), `"a,b,"`, `"x\",\"k1\":\"y"`, `"}"`, `"\\"`, `"\/\n"`,
		`"Jos\u00e9"`, `"\ud83d\ude00"`, `"\udc80"`, `"José"`, "\"Jos\xe9\"", "\"é\xff\"", "\"a\tb\"", "\"\x00\"", "\"a\rb\"",
		`"` + strings.Repeat("x", 31) + `"`, `"` + strings.Repeat("x", 32) + `"`, `"` + strings.Repeat("long, ", 30) + `"`,
		`[]`, `{}`, `[1, 2,"]"]`, `{"k0":1,"k1":{"k2":[null]}}`, `"2024-03-25T10:00:00Z"`, `"1969-12-31 23:59:59.5"`, `20240325100000`, `"20240325100000"`,
	}
	faultyJSONValues = []string{
		``, `01`, `-`, `-01`, `1.`, `.5`, `+1`, `1e`, `1e+`, `1e,`, `1e/2`, `1.5.2`, `12a`, `1 2`, `nul`, `nulls`, `True`, `fals`, `false0`, `talse`, `ftrue`,
		`"`, `"a"b`, `"a""b"`, `"\x"`, `"\u12"`, `"\ud83d"`, `"a\"`, `[1,]`, `{"a"}`, `[`, `1}`, strings.Repeat("[", 64) + strings.Repeat("]", 64),
	}
	oddJSONKeys = []string{`K0`, `k\u0031`, ``, `é`, "\xe9", `a,b`, `a\"b`, strings.Repeat("k", 28), strings.Repeat("k", 30), strings.Repeat("k", 61), strings.Repeat("k", 70)}
)

func anyOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomJSONLines writes a dump with habits of its own, and lapses from each at a rate of its own.
func randomJSONLines(rng *rand.Rand) string {
	chance := func() func() bool {
		odds := anyOf(rng, 4, 40, 400, 1<<30, 1<<30)
		return func() bool { return rng.IntN(odds) == 0 }
	}
	omits, shuffles, repeats, renames, respaces, strays, faults, damages := chance(), chance(), chance(), chance(), chance(), chance(), chance(), chance()
	space := func(usual string) string {
		if respaces() {
			return anyOf(rng, "", " ", "  ", "\t", "\r")
		}
		return usual
	}
	gap, lineEnd := anyOf(rng, "", " "), anyOf(rng, "\n", "\n", "\r\n", "\r")
	makers, quotes := make([]func() string, anyOf(rng, 1, 3, 8, 60)), []string{}
	for c := range makers {
		all := valueMakers(rng)
		kind := anyOf(rng, 0, 1, 3, 5, 5, 6, 8)
		makers[c], quotes = all[kind], append(quotes, map[int]string{5: `"`, 8: `"`}[kind])
	}
	var out strings.Builder
	for range 1 + rng.IntN(1200/(3+len(makers))) {
		var members []string
		for c, maker := range makers {
			key, value := fmt.Sprint("k", c), quotes[c]+maker()+quotes[c]
			switch {
			case omits():
				continue
			case strays():
				value = anyOf(rng, soundJSONValues...)
			case faults():
				value = anyOf(rng, faultyJSONValues...)
			case renames():
				key = anyOf(rng, oddJSONKeys...)
			}
			members = append(members, `"`+key+`"`+space("")+":"+space(gap)+value+space(""))
		}
		if repeats() && len(members) > 0 {
			members = append(members, anyOf(rng, members...))
		}
		if shuffles() {
			rng.Shuffle(len(members), func(a, b int) { members[a], members[b] = members[b], members[a] })
		}
		line := space("") + "{" + space("") + strings.Join(members, ","+space(gap)) + "}" + space("") + lineEnd
		if at := rng.IntN(len(line)); damages() {
			line = line[:at] + anyOf(rng, "", "\n", "\r", "\n\n", ",", `"`, `\`, "}", "{", ":") + line[at+rng.IntN(2):]
		}
		out.WriteString(line)
	}
	return strings.TrimSuffix(out.String(), anyOf(rng, "", lineEnd))
}

// checkJSONPathsAgree compares all that a read gives, with the scanner and without. It returns the result, or nil for an error.
func checkJSONPathsAgree(t *testing.T, text string, choice uint8, chunkBytes int) *result {
	t.Helper()
	in := Input{Format: "json", MaxBad: 1 << 30, Encoding: []string{"", "", "utf-8", "windows-1252"}[choice%4]}
	switch choice / 4 % 8 {
	case 0:
		in.Nulls = []string{"-", "12", ""}
	case 1:
		in.Types = types("k0", "bigint")
	case 2:
		in.Schema = mustSchema("struct<k2:string,k1:timestamp,k0:string>")
	}
	pieces := writeFiles(t, text)
	read := func(comment string) (*result, error) {
		in.Comment = comment
		return readPieces(pieces, Options{Input: in, Threads: 1, ChunkBytes: chunkBytes})
	}
	// No line is such a comment, but one that may start like an object keeps the scanner off.
	want, wantErr := read("{\n")
	got, err := read("none")
	if fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("choice %d on %q:\ngot  %v\nwant %v", choice, text, err, wantErr)
	}
	if err == nil && (!got.schema.Equal(want.schema) || !slices.Equal(got.rows, want.rows) || !reflect.DeepEqual(got.bad, want.bad) ||
		got.warnings() != want.warnings() || got.report.SkippedLines != want.report.SkippedLines) {
		t.Fatalf("choice %d on %q:\ngot  %s %q %v %s\nwant %s %q %v %s", choice, text,
			got.schema, got.rows, got.bad, got.warnings(), want.schema, want.rows, want.bad, want.warnings())
	}
	return got
}

func TestJSONScannerAgreesWithTheGeneralPath(t *testing.T) {
	rows, bad := 0, 0
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 3))
		if r := checkJSONPathsAgree(t, randomJSONLines(rng), uint8(rng.Uint32()), anyOf(rng, 700, 5000, 1<<20)); r != nil {
			rows, bad = rows+len(r.rows), bad+len(r.bad)
		}
	}
	if rows < 10_000 || bad < 5_000 {
		t.Errorf("only %d rows and %d bad records were compared", rows, bad)
	}
}

func FuzzJSONScanner(f *testing.F) {
	for i, value := range slices.Concat(soundJSONValues, faultyJSONValues) {
		f.Add(fmt.Sprintf("{\"k0\":%s,\"k1\":2}\n{\"k1\": 1, \"k0\": %[1]s}\r\n", value), uint8(12+i%2*i))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		// The scanner learns its keys from the first lines, and looks for commas in whole groups of 64 bytes.
		known := strings.Repeat("{\"k0\":1,\"k1\":\"a\",\"k2\":null}\n", 3)
		checkJSONPathsAgree(t, known+text+text+known, choice, 1<<20)
	})
}

func TestJSONKeysMayMultiplyWithinABlock(t *testing.T) {
	const narrow, wide = 3000, 200
	var text strings.Builder
	for row := range 2 * narrow {
		fmt.Fprintf(&text, `{"a":%d,"b":"%d"`, row, -row)
		if row == narrow {
			for c := range wide {
				fmt.Fprintf(&text, `,"c%d":1`, c)
			}
		}
		text.WriteString("}\n")
	}
	r := readTable(t, Options{Threads: 1}, text.String())
	if len(r.rows) != 2*narrow {
		t.Fatalf("got %d rows", len(r.rows))
	}
	for row, got := range r.rows {
		rest := cmp.Or(map[int]string{narrow: "1"}[row], nullText)
		if want := fmt.Sprintf("%d|%d%s", row, -row, strings.Repeat("|"+rest, wide)); got != want {
			t.Fatalf("row %d is %q, want %q", row, got, want)
		}
	}
}

func TestTimesInJSONStringsDependOnNoFastLoop(t *testing.T) {
	times := 0
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		usual, odds := valueMakers(rng)[5], anyOf(rng, 100, 1<<30)
		var text strings.Builder
		var evidence spelling.Evidence
		var values []*string
		for range 200 {
			value := usual()
			if rng.IntN(odds) == 0 {
				value = anyOf(rng, "", "12", "NaN", "2024-03-25", "2024-02-30", value[1:])
			}
			evidence.AddString([]byte(value), &spelling.Rules{NoNullWords: true})
			fmt.Fprintf(&text, "{\"t\":%q}\n", value)
			values = append(values, &value)
		}
		if evidence.InDoubt() {
			continue
		}
		typ := evidence.Types()[0]
		r := readTable(t, Options{Threads: 1, ChunkBytes: 500}, text.String())
		if !r.schema.Fields[0].Type.Equal(typ) || len(r.rows) != len(values) {
			t.Fatalf("seed %d: got %d rows of %s, want %s", seed, len(r.rows), r.schema, typ)
		}
		_, asCSV, _ := slowly(values, nil, "")
		for i, got := range r.rows {
			want := *values[i]
			if evidence.IsTime() {
				want, times = asCSV[i][len("1|"):], times+1
			}
			if got != want {
				t.Fatalf("seed %d: row %d is %q, want %q", seed, i, got, want)
			}
		}
	}
	if times < 10_000 {
		t.Errorf("only %d times were compared", times)
	}
}

func TestFirstJSONLineMayHaveEscapedKeys(t *testing.T) {
	r := readTable(t, Options{}, `{"dur\u00e9e de l'appel en secondes": 1}`+"\n")
	if want := []string{"durée de l'appel en secondes"}; !slices.Equal(r.schema.Names(), want) {
		t.Errorf("got %q, want %q", r.schema.Names(), want)
	}
}
