package dialect

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// style is a way to write a table.
type style struct {
	Syntax
	lineEnd string
}

func allStyles() (styles []style) {
	for _, delimiter := range []byte(",;\t|\x01^~ ") {
		for _, quoting := range []Syntax{
			{Quote: '"'}, {Quote: '"', Escape: Backslash}, {Quote: '"', Escape: Unescaped}, {Quote: '"', Escape: Loose},
			{Quote: '\''}, {Quote: '\'', Escape: Backslash},
		} {
			for _, lineEnd := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
				s := style{quoting, lineEnd}
				s.Delimiter, s.CR = delimiter, lineEnd == "\r" || lineEnd == "\r\r\n"
				if styles = append(styles, s); delimiter != Blanks {
					s.Trim = true
					styles = append(styles, s)
				}
			}
		}
	}
	return styles
}

// randomTable has a header, two columns of numbers, one of dates and one of text. Its first text shows
// how quotes are escaped, since no file tells that otherwise.
func (s style) randomTable(rng *rand.Rand) [][]string {
	quote := string(s.Quote)
	parts := []string{"Ann", "é", "a b", "x" + string(s.Delimiter) + "y"}
	first := "a" + quote + "b" + quote + "c"
	switch s.Escape {
	case Doubled:
		parts = append(parts, quote, `c\d`)
	case Backslash:
		parts = append(parts, quote, `\`)
	case Loose:
		first = `"Ann" <2001>`
		if s.Delimiter == Blanks {
			first = `"Ann"<2001>`
		}
	}
	if s.Escape != Unescaped && !s.CR {
		parts = append(parts, "up\ndown")
	}
	rows := [][]string{{"id", "text", "day", "seconds"}}
	for i := range 5 + rng.IntN(10) {
		text := first
		if i > 0 {
			text = parts[rng.IntN(len(parts))] + parts[rng.IntN(len(parts))]
		}
		rows = append(rows, []string{fmt.Sprint(rng.IntN(1e6)), text, fmt.Sprintf("2024-03-%02d", 1+rng.IntN(31)), fmt.Sprint(rng.IntN(100))})
	}
	return rows
}

func (s style) write(rows [][]string) string {
	quote, separator := string(s.Quote), string(s.Delimiter)
	if s.Trim {
		separator += " "
	}
	escape := strings.NewReplacer(quote, quote+quote)
	switch s.Escape {
	case Backslash:
		escape = strings.NewReplacer(quote, `\`+quote, `\`, `\\`)
	case Unescaped:
		escape = strings.NewReplacer()
	}
	var out strings.Builder
	for _, row := range rows {
		row = slices.Clone(row)
		if s.Escape != Loose || !strings.HasSuffix(row[1], ">") {
			row[1] = quote + escape.Replace(row[1]) + quote
		}
		out.WriteString(strings.Join(row, separator) + s.lineEnd)
	}
	return out.String()
}

func TestEverySyntaxIsDetectedAndSplitBack(t *testing.T) {
	for i, s := range allStyles() {
		for seed := range uint64(3) {
			rows := s.randomTable(rand.New(rand.NewPCG(seed, uint64(i))))
			hasHeader := seed > 0
			written := rows
			if !hasHeader {
				written = rows[1:]
			}
			text := s.write(written)
			table, err := detect(text, Options{})
			if err != nil || table.Syntax != s.Syntax || hasHeader != slices.Equal(table.Names, rows[0]) {
				t.Errorf("%q was written as %s, and read as %s: %v", text, &s.Syntax, table, err)
			} else if got, _ := split(t, table, text); !reflect.DeepEqual(got, rows[1:]) {
				t.Errorf("%q as %s gave %q", text, table, got)
			}
		}
	}
}

// The parser works on blocks, so a record must never look complete when the block has cut it.
func TestACutNeverChangesARecord(t *testing.T) {
	for i, s := range allStyles() {
		data := []byte(s.write(s.randomTable(rand.New(rand.NewPCG(1, uint64(i))))[:5]))
		var whole, part Record
		for at := 0; at < len(data); at = whole.Next {
			s.Next(data, at, true, &whole)
			for cut := at; cut <= len(data); cut++ {
				lines := data[:s.WholeLines(data[:cut])]
				if len(lines) <= at {
					continue
				}
				if done := s.Next(lines, at, false, &part); done != (len(lines) >= whole.Next) || done && !reflect.DeepEqual(part, whole) {
					t.Fatalf("%q as %s, from %d to %d: got %+v, want %+v", data, &s.Syntax, at, cut, part, whole)
				}
			}
		}
	}
}

func TestNamesBecomeUniqueAndFirstUsesStay(t *testing.T) {
	pool := []string{"a", "A", "a_2", "A_3", "a_2_2", "b", "_col1"}
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var header []string
		for range 1 + rng.IntN(8) {
			header = append(header, pool[rng.IntN(len(pool))])
		}
		names := columnNames(header, len(header))
		for i, name := range names {
			isFirst := slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(h, header[i]) }) == i
			if isFirst != (name == header[i]) || slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) != i {
				t.Fatalf("%q became %q", header, names)
			}
		}
	}
}
