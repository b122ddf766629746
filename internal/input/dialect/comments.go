package dialect

import (
	"slices"
	"strconv"
	"strings"
)

// openingComments returns where each line of the file's first run of # lines starts.
func (t *Table) openingComments(data []byte) (starts []int) {
	if t.options.FixedComment && t.Comment != "#" {
		return nil
	}
	for at := t.Start; at < len(data); {
		end, next := t.Line(data, at)
		if IsComment(data[at:end], "#") {
			starts = append(starts, at)
		} else if !t.IsBlank(data[at:end]) {
			break
		}
		at = next
	}
	return starts
}

// hashesAreRecords reports whether the opening # lines are all as wide as the
// table, as "#,name" and "#31#,2001" are, and not prose.
func (t *Table) hashesAreRecords(s *sample, comments []int, rows []row) bool {
	syntax := t.Syntax
	if len(rows) == 0 {
		whole := sample{data: s.data, at: s.at, final: s.final}
		syntax = whole.chooseSyntax(t.options.Syntax.withCR(t.CR), t.options)
		rows = whole.rows(syntax, classifiedRows)
	}
	width, _ := commonWidth(rows, 1)
	return all(comments, func(at int) bool {
		line := syntax.rows(s.data, at, s.final, "", 1)
		return len(line) == 1 && len(line[0].values) == width && !strings.Contains(line[0].value(0), " ")
	}) && (width > 1 || len(comments) == 1 || s.final && rows[0].start == comments[0])
}

// commentedHeader returns the last opening comment if it names that many columns.
func (t *Table) commentedHeader(s *sample, comments []int, body []row, width int) (row, bool) {
	if len(comments) == 0 || width < 2 {
		return row{}, false
	}
	at := comments[len(comments)-1] + 1
	line := t.rows(s.data, at, s.final, "", 1)
	return append(line, row{})[0], len(line) == 1 && line[0].start == at && len(line[0].values) == width && classifyRow(line[0], body, t.options.Known) == isHeader
}

// readZeek reads the directives that open a log of Zeek, or a W3C one, if they name its fields.
func (t *Table) readZeek(s *sample, comments []int) bool {
	directives := map[string]string{}
	for _, at := range comments {
		end, _ := t.Line(s.data, at)
		line := string(s.data[at+1 : end])
		if i := strings.IndexAny(line, " \t,;|"); i > 0 {
			directives[line[:i]] = line[i+1:]
		}
	}
	fields, delimiter := directives["fields"], byte('\t')
	if text, err := strconv.Unquote(`"` + directives["separator"] + `"`); err == nil && len(text) == 1 {
		delimiter = text[0]
	}
	if fields == "" {
		fields, delimiter = strings.TrimSpace(directives["Fields:"]), Blanks
	}
	if t.Delimiter != 0 {
		delimiter = t.Delimiter
	}
	names := strings.Split(fields, string(delimiter))
	if fields == "" || t.options.NoHeader || len(names) == 1 && directives["separator"] == "" {
		return false
	}
	if t.Delimiter, t.Trim = delimiter, t.options.Trim; !t.options.FixedQuote {
		t.Quote = 0
	}
	end, next := t.Line(s.data, comments[len(comments)-1])
	t.Names, t.Stride, t.Header = columnNames(names, len(names)), len(names), slices.Clone(s.data[comments[0]:end])
	for _, name := range strings.Split(directives["types"], string(delimiter)) {
		t.Types = append(t.Types, map[string]string{"string": "string", "bool": "boolean"}[name])
	}
	unset, ok := directives["unset_field"]
	if !ok {
		unset = "-"
	}
	t.Nulls, t.EmptyWord = append(t.Nulls, unset), directives["empty_field"]
	t.skipTo(s.data, next, "comment")
	t.body = s.rows(t.Syntax, classifiedRows)
	return true
}
