package dialect

import (
	"fmt"
	"strings"
	"testing"
)

// detect describes a whole file. As on the command line, the quote is " unless it is fixed.
func detect(text string, o Options) (*Table, error) {
	if !o.FixedQuote {
		o.Syntax.Quote = '"'
	}
	return Detect([]byte(text), true, &o)
}

// valuesOf returns a record's fields, unescaped.
func valuesOf(s *Syntax, data []byte, r *Record) (values []string) {
	for _, f := range r.Fields {
		value := data[f.Start:f.End]
		if f.Escaped {
			value = s.Unescape(nil, value, f.Quoted)
		}
		values = append(values, string(value))
	}
	return values
}

// split returns the records between a file's head and its trailer.
func split(t *testing.T, table *Table, text string) (records [][]string, trailer Trailer) {
	t.Helper()
	data := []byte(text[table.Start:])
	trailer, err := table.FindTrailer(data, true)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	data = data[:trailer.Start]
	var r Record
	for at := 0; at < len(data); at = r.Next {
		if end, next := table.Line(data, at); table.IsBlank(data[at:end]) || IsComment(data[at:end], table.Comment) {
			r.Next = next
			continue
		}
		if !table.Next(data, at, true, &r) || r.Fault != "" {
			t.Fatalf("%q as %s, at %d: %s", text, table, at, r.Fault)
		}
		records = append(records, valuesOf(&table.Syntax, data, &r))
	}
	return records, trailer
}

// fileCase is a file and what detection must make of it.
type fileCase struct {
	name, text string
	options    Options
	// syntax, unless empty, is the table's description.
	syntax string
	// names is empty for a file without a header. Bars join names and fields, and slashes records.
	names, records string
	// skipped lists the runs of lines above the records, as line+count:why.
	skipped string
	// note, unless empty, is part of some note.
	note string
}

func runCases(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			table, err := detect(c.text, c.options)
			if err != nil {
				t.Fatal(err)
			}
			records, trailer := split(t, table, c.text)
			var names, lines, skipped []string
			if table.Header != nil {
				names = table.Names
			}
			for _, record := range records {
				lines = append(lines, strings.Join(record, "|"))
			}
			for _, s := range table.Skipped {
				skipped = append(skipped, fmt.Sprintf("%d+%d:%s", s.Line, s.Lines, s.Why))
			}
			got := [...]string{strings.Join(names, "|"), strings.Join(lines, " / "), strings.Join(skipped, " ")}
			if want := [...]string{c.names, c.records, c.skipped}; got != want {
				t.Errorf("names, records and skipped lines:\ngot  %q\nwant %q", got, want)
			}
			if c.syntax != "" && table.String() != c.syntax {
				t.Errorf("got %q, want %q", table, c.syntax)
			}
			if notes := strings.Join(append(table.Notes, trailer.Note), "\n"); !strings.Contains(notes, c.note) {
				t.Errorf("no %q in the notes %q", c.note, notes)
			}
		})
	}
}
