package source

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

// style is a dialect that both the test's writer and its reference parser know.
type style struct {
	delimiter, quote  byte
	backslash, padded bool
	lineEnd           string
}

// input fixes every choice, so that nothing is detected.
func (s style) input(width int) Input {
	in := Input{
		Format: "csv", Encoding: "utf-8", Delimiter: string(s.delimiter), Quote: string(s.quote), Escape: "double", LineEnd: "lf", Comment: "none",
		NoHeader: true, Trim: s.padded, NoTrim: !s.padded, SkipHead: -1, SkipTail: -1, EmptyRows: "keep", MaxBad: 1 << 30,
		Nulls: []string{"never"}, Schema: &column.Schema{},
	}
	for i := range width {
		in.Schema.Fields = append(in.Schema.Fields, column.Field{Name: fmt.Sprint("c", i), Type: spelling.StringType})
	}
	if s.backslash {
		in.Escape = "backslash"
	}
	if s.lineEnd == "\r" {
		in.LineEnd = "cr"
	}
	return in
}

// reference parses a byte at a time. A nil field is null.
type reference struct {
	style
	text string
	at   int
}

func (r *reference) accept(prefix string) bool {
	found := strings.HasPrefix(r.text[r.at:], prefix)
	if found {
		r.at += len(prefix)
	}
	return found
}

func (r *reference) acceptLineEnd() bool {
	return r.at == len(r.text) || r.accept("\r\n") || r.accept("\n") || (r.lineEnd == "\r" || r.at == len(r.text)-1) && r.accept("\r")
}

func (r *reference) atFieldEnd() bool {
	ahead := *r
	return ahead.acceptLineEnd() || ahead.accept(string(r.delimiter))
}

func (r *reference) skipPadding() {
	for more := r.padded; more; {
		more = r.accept(" ")
	}
}

func (r *reference) field() (value *string, ok bool) {
	var text []byte
	quote := string(r.quote)
	if r.skipPadding(); !r.accept(quote) {
		for ; !r.atFieldEnd(); r.at++ {
			text = append(text, r.text[r.at])
		}
		if bare := string(text); r.padded {
			text = []byte(strings.TrimRight(bare, " "))
		}
		if len(text) == 0 {
			return nil, true
		}
		return new(string(text)), true
	}
	for r.at < len(r.text) {
		if r.accept(quote+quote) || r.backslash && (r.accept(`\\`) || r.accept(`\`+quote)) {
			text = append(text, r.text[r.at-1])
		} else if r.accept(quote) {
			r.skipPadding()
			return new(string(text)), r.atFieldEnd()
		} else {
			text, r.at = append(text, r.text[r.at]), r.at+1
		}
	}
	return nil, false
}

// parse returns the rows of that width, and the first line of each bad record.
func (r *reference) parse(width int) (rows [][]*string, bad []int64) {
	for line := int64(1); r.at < len(r.text); {
		start, ok := r.at, true
		var row []*string
		for more := true; more && ok; more = ok && r.accept(string(r.delimiter)) {
			var value *string
			value, ok = r.field()
			row = append(row, value)
		}
		if !ok {
			r.at = start
		}
		for !r.acceptLineEnd() {
			r.at++
		}
		written := strings.TrimRight(r.text[start:r.at], "\r\n")
		isFilled := func(v *string) bool { return v != nil && *v != "" }
		switch {
		case width > 1 && len(row) < width && (strings.Trim(written, " \r") == "" || strings.Trim(written, string(r.delimiter)) == ""):
		case !ok, len(row) < width, slices.ContainsFunc(row[width:], isFilled):
			bad = append(bad, line)
		default:
			rows = append(rows, row[:width])
		}
		if line += int64(strings.Count(r.text[start:r.at], "\n")); r.lineEnd == "\r" {
			line += int64(strings.Count(r.text[start:r.at], "\r") - strings.Count(r.text[start:r.at], "\r\n"))
		}
	}
	return rows, bad
}

func (s style) write(rng *rand.Rand, rows [][]*string) string {
	var out strings.Builder
	quote, quoteAll := string(s.quote), rng.IntN(4) == 0
	escape := strings.NewReplacer(quote, quote+quote)
	if s.backslash {
		escape = strings.NewReplacer(quote, `\`+quote, `\`, `\\`)
	}
	for _, row := range rows {
		for i, v := range row {
			if i > 0 {
				out.WriteString(string(s.delimiter) + map[bool]string{true: " "}[s.padded])
			}
			if v != nil && (quoteAll || *v == "" || strings.ContainsAny(*v, "\r\n\\ "+quote+string(s.delimiter))) {
				out.WriteString(quote + escape.Replace(*v) + quote)
			} else if v != nil {
				out.WriteString(*v)
			}
		}
		out.WriteString(s.lineEnd)
	}
	return out.String()
}

func randomStyle(rng *rand.Rand) style {
	return style{
		delimiter: ",;|\t"[rng.IntN(4)], quote: `"""'`[rng.IntN(4)], backslash: rng.IntN(4) == 0, padded: rng.IntN(5) == 0,
		lineEnd: []string{"\n", "\n", "\r\n", "\r"}[rng.IntN(4)],
	}
}

func randomText(rng *rand.Rand, parts ...string) string {
	text := ""
	for range rng.IntN(6) {
		text += parts[rng.IntN(len(parts))]
	}
	return text
}

// checkAgainstReference reads text as a stream and by ranges, in chunks of that size.
func checkAgainstReference(t *testing.T, s style, width int, text string, chunkBytes int) {
	t.Helper()
	parsed, wantBad := (&reference{style: s, text: text}).parse(width)
	var want []string
	for _, row := range parsed {
		var values []string
		for _, v := range row {
			values = append(values, *cmp.Or(v, new(nullText)))
		}
		want = append(want, strings.Join(values, "|"))
	}
	pieces := writeFiles(t, text)
	for _, length := range []int{0, len(text)} {
		pieces[0].Length = int64(length)
		r, err := readPieces(pieces, Options{Input: s.input(width), Threads: 3, ChunkBytes: chunkBytes})
		if err != nil {
			t.Fatalf("%+v on %q: %v", s, text, err)
		}
		var bad []int64
		for _, record := range r.bad {
			bad = append(bad, record.Line)
		}
		if !slices.Equal(r.rows, want) || !slices.Equal(bad, wantBad) {
			t.Fatalf("%+v, width %d, chunks of %d, on %q:\ngot  %q, bad %v\nwant %q, bad %v", s, width, chunkBytes, text, r.rows, bad, want, wantBad)
		}
	}
}

func TestAgreesWithAReferenceParser(t *testing.T) {
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 1))
		s, width := randomStyle(rng), 1+rng.IntN(5)
		parts := []string{"a", "é", "12", strings.Repeat("long", 9), ",", ";", " ", `"`, "'", `\`, "\n", "\r\n", "\r", "1,2\n3,4\n"}
		parts = parts[:1+rng.IntN(len(parts))]
		rows := make([][]*string, 1+rng.IntN(60))
		for i := range rows {
			rows[i] = make([]*string, width)
			for c := range width {
				if rng.IntN(8) > 0 {
					rows[i][c] = new(randomText(rng, parts...))
				}
			}
		}
		text := s.write(rng, rows)
		if parsed, bad := (&reference{style: s, text: text}).parse(width); len(parsed) != len(rows) || len(bad) > 0 {
			t.Fatalf("seed %d: the reference reads %d of %d rows", seed, len(parsed), len(rows))
		}
		for damage := rng.IntN(4); damage > 0 && !s.backslash && !s.padded; damage-- {
			at := rng.IntN(len(text))
			text = text[:at] + string([]byte{s.quote, s.delimiter, '\n'}[rng.IntN(3)]) + text[at:]
		}
		checkAgainstReference(t, s, width, text, 1+rng.IntN(300))
	}
}

// FuzzParse compares the parallel parser with the reference, and checks that
// with detection the result does not depend on how the input is cut.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,\"x\ny\"\n2,\"\"\"\"\r\n", "\"a\n,b\n\"c\"d,e\n,\n", "HDR|1\n1|2.50|03/04/2024\n2|NULL|25/04/2024\nTRL|2\n",
		"{\"a\":1,\"b\":[{}]}\n{\"b\":\"\\n\"}\n", "#fields\ta\tb\n-\t1e-3\n", "t;n\r2024-01-01T10:00:00.5Z;1,5\r", "\x1f\x8b\x08", "\xff\xfea\x00",
	} {
		f.Add(seed, uint8(7), uint8(1))
	}
	f.Fuzz(func(t *testing.T, text string, chunkBytes, choice uint8) {
		if container([]byte(text)) == "" && !strings.ContainsAny(text, "\t\x1a\ufeff") && !strings.Contains(text, "never") {
			s := style{delimiter: ',', quote: '"', lineEnd: []string{"\n", "\r"}[choice/4%2], padded: choice/8%4 == 3}
			checkAgainstReference(t, s, 1+int(choice%4), text, 1+int(chunkBytes))
		}
		pieces, in := writeFiles(t, text), Input{MaxBad: 1 << 30}
		_, _ = readPieces(pieces, Options{Input: in, Threads: 1})
		in.SkipTail, in.EmptyRows = -1, "keep"
		whole, wholeErr := readPieces(pieces, Options{Input: in, Threads: 1})
		cut, cutErr := readPieces(pieces, Options{Input: in, Threads: 3, ChunkBytes: 1 + int(chunkBytes)})
		if (wholeErr == nil) != (cutErr == nil) {
			t.Fatalf("whole: %v; cut: %v", wholeErr, cutErr)
		}
		if wholeErr == nil && (!whole.schema.Equal(cut.schema) || !slices.Equal(whole.rows, cut.rows) || len(whole.bad) != len(cut.bad)) {
			t.Fatalf("whole: %s %q\ncut:   %s %q", whole.schema, whole.rows, cut.schema, cut.rows)
		}
	})
}

// valueMakers write values of the kinds that have a fast loop, and their near misses.
func valueMakers(rng *rand.Rand) []func() string {
	digits, scale := 1+rng.IntN(18), 1+rng.IntN(11)
	integer := func() int64 { return rng.Int64N(int64(1)<<(1+rng.IntN(digits*7/2-1))) * int64(1-rng.IntN(8)/7*2) }
	decimal := func() string { return new(big.Rat).SetFrac64(integer(), 1e3).FloatString(scale) }
	layout := []string{
		time.DateOnly, time.DateTime, "2006/01/02 15:04", "02/01/2006 15:04:05", "01-02-2006", "20060102150405",
		"2006-01-02T15:04:05.000Z", "2006-01-02 15:04:05.999999999", "2006-01-02T15:04:05+05:30",
	}[rng.IntN(9)]
	return []func() string{
		func() string { return fmt.Sprint(integer()) },
		decimal,
		func() string { return strings.Replace(decimal(), ".", ",", 1) },
		func() string { return strconv.FormatFloat(float64(integer())/1e4, 'f', -1, 64) },
		func() string { return fmt.Sprintf("%d.%s", rng.IntN(99), []string{"0", "5", "25"}[rng.IntN(3)]) },
		func() string { return time.Unix(rng.Int64N(1<<(10+digits)), rng.Int64N(3)*5e6).UTC().Format(layout) },
		func() string { return strconv.FormatBool(rng.IntN(2) == 0) },
		func() string { return []string{"NULL", "NA", ""}[digits%3] },
		func() string { return randomText(rng, "0", "1", "-", ".", "e", "+", "x") },
	}
}

func randomValues(rng *rand.Rand) []*string {
	makers := valueMakers(rng)
	usual, other := makers[rng.IntN(len(makers)-2)], makers[rng.IntN(len(makers))]
	rarity := func() int { return []int{3, 100, 1 << 30, 1 << 30}[rng.IntN(4)] }
	others, nulls, typos := rarity(), rarity(), max(100, rarity())
	values := make([]*string, 300)
	for i := range values {
		text := usual()
		switch {
		case rng.IntN(nulls) == 0:
			continue
		case rng.IntN(others) == 0:
			text = other()
		case rng.IntN(typos) == 0:
			at := rng.IntN(len(text))
			text = text[:at] + string("0069-.:/ x"[rng.IntN(10)]) + text[at+rng.IntN(2):]
		}
		values[i] = &text
	}
	return values
}

func hasComma(v *string) bool { return v != nil && strings.Contains(*v, ",") }

// slowly gives each value's text in the column's type, without any fast loop.
func slowly(values []*string, typ *column.Type, mark string) (*column.Type, []string, bool) {
	var evidence spelling.Evidence
	rules := spelling.Rules{Mark: (mark + "\x00")[0]}
	for _, v := range values {
		if v != nil {
			evidence.Add([]byte(*v), &rules)
		}
	}
	if typ == nil {
		if typ, rules.MonthFirst = evidence.Types()[0], evidence.MonthFirst(); slices.ContainsFunc(values, hasComma) {
			rules.Mark = ','
		}
	}
	var rows []string
	for _, v := range values {
		if one := column.NewVector(typ); v == nil || rules.Append(one, []byte(*v)) && one.IsNull(0) {
			rows = append(rows, "1|"+nullText)
		} else if one.Len > 0 {
			rows = append(rows, "1|"+string(one.Format(nil, 0)))
		}
	}
	return typ, rows, !evidence.InDoubt()
}

// checkNothingMerged compares numbers with their text by exact arithmetic.
func checkNothingMerged(t *testing.T, seed uint64, values []*string, rows []string) {
	spelledAs := map[string]string{}
	for i, row := range rows {
		got, isNumber := new(big.Rat).SetString(row[2:])
		if !isNumber || strings.Contains(*values[i], "e") {
			continue
		}
		want, _ := new(big.Rat).SetString(strings.Replace(*values[i], ",", ".", 1))
		if earlier, ok := spelledAs[row]; want == nil || got.Cmp(want) != 0 || ok && earlier != *values[i] {
			t.Fatalf("seed %d: %q became %s, as did %q", seed, *values[i], row[2:], earlier)
		}
		spelledAs[row] = *values[i]
	}
}

func TestTypesDependOnNeitherChunksNorFastLoops(t *testing.T) {
	kinds := map[column.Kind]int{}
	for seed := range uint64(800) {
		rng := rand.New(rand.NewPCG(seed, 2))
		values := randomValues(rng)
		var rows [][]*string
		for _, v := range values {
			rows = append(rows, []*string{new("1"), v})
		}
		in := Input{Delimiter: ";", NoHeader: true, NoTrim: true, SkipHead: -1, SkipTail: -1, EmptyRows: "keep", MaxBad: 1000}
		var declared *column.Type
		if slices.ContainsFunc(values, hasComma) && seed%8 == 0 {
			in.DecimalMark = ","
		} else if seed%4 == 0 {
			in.DecimalMark = "."
		}
		if seed%4 == 0 {
			declared = mustType([]string{"bigint", "int", "decimal(12,3)", "double", "boolean"}[rng.IntN(5)])
			in.Types = map[string]*column.Type{"_col1": declared}
		}
		typ, want, settled := slowly(values, declared, in.DecimalMark)
		text := style{delimiter: ';', quote: '"', lineEnd: "\n"}.write(rng, rows)
		r, err := readPieces(writeFiles(t, text), Options{Input: in, Threads: 1 + rng.IntN(3), ChunkBytes: 100 + rng.IntN(4000)})
		if !settled && declared == nil && err != nil {
			continue
		}
		if err != nil || !r.schema.Fields[1].Type.Equal(typ) || len(r.rows) != len(want) {
			t.Fatalf("seed %d: got %v, %v; want %d rows of %s", seed, r, err, len(want), typ)
		}
		for i := range want {
			if r.rows[i] != want[i] {
				t.Fatalf("seed %d: row %d of %s is %q, want %q", seed, i, typ, r.rows[i], want[i])
			}
		}
		if kinds[typ.Kind]++; declared == nil && typ.Kind >= column.BigInt && typ.Kind <= column.Decimal {
			checkNothingMerged(t, seed, values, r.rows)
		}
	}
	if len(kinds) < 8 {
		t.Errorf("too few types were tried: %v", kinds)
	}
}
