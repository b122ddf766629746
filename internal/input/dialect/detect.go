package dialect

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// Options are the user's choices, which detection does not question.
type Options struct {
	// Syntax has a Delimiter of 0 if that is to be detected. Its Trim is ignored.
	Syntax                                         Syntax
	FixedQuote, FixedEscape, FixedCR, FixedComment bool
	Comment                                        string
	// Arrays lets a line of JSON Lines be an array of objects.
	Arrays                                            bool
	JSON, Delimited, Header, NoHeader, Trim, NoTrim   bool
	PadRows, CheckTrailer, KeepEmptyRows, NoEmptyRows bool
	SkipTypesRow, KeepTypesRow, FixedMark             bool
	// SkipHead and SkipTail are 0 to detect, and negative for no lines.
	SkipHead, SkipTail int
	// TailMayBeData makes SkipTail spare a last line that looks like a record.
	TailMayBeData bool
	Nulls         []string
	// Known are column names that the user has mentioned. Width, if not 0, is the
	// declared number of columns. A file without a header may have OtherWidth instead.
	Known             []string
	Width, OtherWidth int
}

// Skip is a run of lines that are not records.
type Skip struct {
	Line, Lines int64
	Why         string
}

// Table describes a text file.
type Table struct {
	Syntax
	JSON bool
	// MayBeJSON means that the header of delimited text could also be a bad first line of JSON Lines.
	MayBeJSON bool
	// DoubleSpaced means that an empty line follows each record, and is never a null.
	DoubleSpaced bool
	// Comment starts the lines to skip, if it is not empty.
	Comment string
	// Names has an entry for each column of delimited text, and Types may have the
	// file's own word for each: "string", "boolean", or "" for any other.
	Names, Types []string
	// Header is the line or the directives that gave the names, if any did.
	Header []byte
	// Stride is the usual number of fields. Those past Names are empty.
	Stride int
	// Nulls are null in every column, when bare or, with QuotedNulls, quoted too.
	// EmptyWord, if set, stands for the empty string.
	Nulls       []string
	QuotedNulls bool
	EmptyWord   string
	// Start is where the records begin, after Lines lines.
	Start   int
	Lines   int64
	Skipped []Skip
	// Notes tell the user of choices that may be wrong.
	Notes []string

	options *Options
	// hasTitle means that a title or header record opens the file, so a trailer is likely.
	hasTitle bool
	// typedHeader means that no record could equal the header.
	typedHeader   bool
	decimalCommas bool
	body          []row
}

var (
	separatorLine   = lazy.Regexp(`^"?sep=(.)"?[,;\t]*$`)
	decimalComma    = lazy.Regexp(`^-?(\d+|\d{1,3}(\.\d{3})+),(\d\d?|\d{4,})$|^-?(0|\d{4,}),\d+$`)
	groupedByPoints = lazy.Regexp(`^-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	wholeJSON       = lazy.Regexp(`^\s*(\[\s*(\{\s*"|\]\s*$)|\{\s*\n\s*")`)
)

// Detect describes the file that starts with data, which is all of it if final.
func Detect(data []byte, final bool, o *Options) (*Table, error) {
	t := &Table{Syntax: o.Syntax, Comment: o.Comment, Nulls: slices.Clone(o.Nulls), options: o}
	if !o.FixedCR {
		t.DoubleSpaced = doubledCR(data)
		t.CR = t.DoubleSpaced || bareCR(data)
	}
	if !final {
		data = data[:t.WholeLines(data)]
	}
	for range o.SkipHead {
		if t.Start == len(data) && !final {
			return nil, fault.Usage("--skip-head %d reaches past the first %d bytes, which is the limit", o.SkipHead, len(data))
		}
		_, next := t.Line(data, t.Start)
		t.skipTo(data, next, "--skip-head")
	}
	if t.JSON = o.JSON || !o.Delimited && t.looksLikeJSON(data); t.JSON {
		return t, nil
	}
	if !o.Delimited && wholeJSON().Match(data[t.Start:]) {
		const problem = "this is one JSON document, not one object a line: convert it with jq -c '.[]' if it is an array, or else jq -c ."
		if o.Arrays {
			return nil, fault.Data(problem)
		}
		return nil, fault.Data(problem + "; if each line is an array, give --unnest .")
	}
	asJSON := *t
	t.MayBeJSON = !o.Delimited && !o.Header && t.objectsFollow(data)
	if end, next := t.Line(data, t.Start); separatorLine().Match(data[t.Start:end]) {
		if t.Delimiter == 0 {
			t.Delimiter = separatorLine().FindSubmatch(data[t.Start:end])[1][0]
		}
		t.skipTo(data, next, "separator")
	}
	err := t.readTable(&sample{data: data, at: t.Start, final: final})
	if asJSON.JSON = t.MayBeJSON && !t.keepsObjectsWhole(); asJSON.JSON {
		return &asJSON, nil
	}
	if err == nil && len(t.Names) > MaxColumns {
		err = fault.Data("there are more than %d columns, which is the limit", MaxColumns)
	}
	return t, err
}

// skipTo moves the start of the records, and notes each line that it passes.
func (t *Table) skipTo(data []byte, to int, why string) {
	for t.Start < to {
		end, next := t.Line(data, t.Start)
		reason := why
		if line := data[t.Start:end]; t.IsBlank(line) {
			reason = "blank"
		} else if IsComment(line, t.Comment) {
			reason = "comment"
		}
		t.Start, t.Lines = next, t.Lines+1
		t.Skipped = AddSkip(t.Skipped, Skip{Line: t.Lines, Lines: 1, Why: reason})
	}
}

// AddSkip appends a run of lines, or extends the last run if it continues that.
func AddSkip(skips []Skip, s Skip) []Skip {
	if n := len(skips) - 1; n >= 0 && skips[n].Why == s.Why && skips[n].Line+skips[n].Lines == s.Line {
		skips[n].Lines += s.Lines
		return skips
	}
	return append(skips, s)
}

func (t *Table) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *Table) readTable(s *sample) error {
	comments := t.openingComments(s.data)
	if !t.options.FixedComment && len(comments) > 0 {
		t.Comment = "#"
	}
	s.comment = t.Comment
	if t.readZeek(s, comments) {
		return nil
	}
	t.Syntax = s.chooseSyntax(t.Syntax, t.options)
	rows := s.rows(t.Syntax, sampleRows)
	if !t.options.FixedComment && len(comments) > 0 && t.hashesAreRecords(s, comments, rows) {
		t.Comment, s.comment, comments = "", "", nil
		t.Syntax = s.chooseSyntax(t.options.Syntax.withCR(t.CR), t.options)
		rows = s.rows(t.Syntax, sampleRows)
	}
	if t.isOneColumn(s, rows) {
		t.Delimiter = ','
		t.Syntax = s.refine(t.Syntax, t.options, sampleRows)
		rows = s.rows(t.Syntax, sampleRows)
	}
	if err := t.readHead(s, rows, comments); err != nil {
		return err
	}
	t.findNulls()
	t.findMarks()
	t.noteSyntax(s)
	return nil
}

func (s Syntax) withCR(cr bool) Syntax {
	s.CR = cr
	return s
}

// isOneColumn reports whether the file has a one-word header, so that delimiters below it are part of the values.
func (t *Table) isOneColumn(s *sample, rows []row) bool {
	if t.options.Syntax.Delimiter != 0 || t.Delimiter == ',' || len(rows) < 2 || len(rows[0].values) != 1 {
		return false
	}
	return isPlainName(rows[0].value(0)) && rows[1].start == rows[0].next && classifyRow(rows[1], rows[2:], nil) != isHeader && s.at == 0
}

// findNulls takes \N for null in any file, and a bare NULL in one that quotes all other text.
func (t *Table) findNulls() {
	var hasBare, hasBareText, quotesNeedlessly bool
	words := map[string]bool{}
	for _, r := range t.body {
		for i, f := range r.fields {
			switch v := r.values[i]; {
			case v == "":
			case f.Quoted:
				quotesNeedlessly = quotesNeedlessly || !strings.ContainsAny(v, " \r\n\"'\\"+string(t.Delimiter))
			case v == "NULL" || v == `\N`:
				hasBare, words[v] = true, true
			default:
				hasBare, hasBareText = true, hasBareText || !isDatum(v)
			}
		}
	}
	t.QuotedNulls = quotesNeedlessly && !hasBare
	if len(t.Nulls) > 0 {
		return
	}
	if words[`\N`] {
		t.Nulls = append(t.Nulls, `\N`)
	}
	if words["NULL"] && quotesNeedlessly && !hasBareText {
		t.Nulls = append(t.Nulls, "NULL")
	} else if words["NULL"] {
		t.notef("NULL is read as null except in text columns; use --null NULL for those too")
	}
}

func (t *Table) noteSyntax(s *sample) {
	o := t.options
	if !o.FixedQuote && t.Quote == '\'' {
		t.notef("single quotes are read as quoting; if they are part of the values, use --quote '\"'")
	}
	if !o.FixedEscape && t.Escape == Unescaped {
		t.notef("quotes inside quoted fields are not doubled, and are kept as they are; use --escape double to refuse such records")
	}
	if !o.FixedEscape && t.Escape == Loose {
		t.notef(`fields such as "name" <number> are kept as they stand, with their quotes; use --escape double to refuse such records`)
	}
	if !o.FixedEscape && t.Escape != Backslash && t.looksEscaped() {
		t.notef(`backslashes are kept as they are; if \n, \t and \\ stand for one character each, as in a database's dump, use --escape backslash, or else --escape double. A PostgreSQL text dump needs %s`, PostgresFlags)
	}
	if !o.Trim && t.Trim {
		t.notef("spaces around fields are dropped as padding; use --no-trim to keep them")
	}
	if t.MayBeJSON {
		t.notef("each object is read as the text of one column, which --input-format csv confirms; %s", JSONAdvice)
	} else if o.Syntax.Delimiter == 0 && len(t.Names) == 1 && most(t.body, func(r row) bool {
		return !r.faulty && !r.fields[0].Quoted && strings.ContainsAny(r.value(0), " \t;|:^~") && !isTyped(r.value(0))
	}) {
		t.notef("each line is read as one column; if it has several, name the --delimiter")
	}
	if t.Delimiter == Blanks && o.Syntax.Delimiter == 0 && s.has(' ') {
		t.notef("runs of blanks are read as delimiters; for one column, use --delimiter ,")
	}
}

// PostgresFlags read what PostgreSQL's COPY writes as text.
const PostgresFlags = `--escape backslash --quote none --null '\N'`

var (
	hasEscape   = lazy.Regexp(`\\[nrt\\]`)
	onlyEscapes = lazy.Regexp(`^([^\\]|\\[nrtbfv0\\"'])*$`)
)

// looksEscaped reports whether values have backslash escapes, in a file that has \N for
// null or, between tabs, has no other backslash, such as a Windows path would.
func (t *Table) looksEscaped() bool {
	var escapes, others, nulls bool
	for _, r := range t.body {
		for _, v := range r.values {
			if v == `\N` {
				nulls = true
			} else if strings.Contains(v, `\`) {
				escapes, others = escapes || hasEscape().MatchString(v), others || !onlyEscapes().MatchString(v)
			}
		}
	}
	return escapes && (nulls || t.Delimiter == '\t' && !others)
}

// Examples returns the first values of a column that are not null.
func (t *Table) Examples(column int) []string { return columnValues(t.body, column) }

// GroupsWithPoints reports whether the points in a column may be thousands separators, as in 1.200:
// each is placed like one, and other columns have decimal commas.
func (t *Table) GroupsWithPoints(column int) bool {
	return t.decimalCommas && !slices.ContainsFunc(t.Examples(column), func(v string) bool {
		return strings.Contains(v, ".") && !groupedByPoints().MatchString(v)
	})
}

// findMarks looks for decimal commas. Without any, 1.200 among whole numbers is in doubt.
func (t *Table) findMarks() {
	t.decimalCommas = slices.ContainsFunc(t.body, func(r row) bool { return slices.ContainsFunc(r.values, decimalComma().MatchString) })
	if t.decimalCommas = t.decimalCommas && t.Delimiter != ','; t.decimalCommas || t.Delimiter != ';' || t.options.FixedMark {
		return
	}
	for i, name := range t.Names {
		values := t.Examples(i)
		grouped, small := count(values, groupedByPoints().MatchString), count(values, func(v string) bool { return len(v) <= 3 && isDigits(v) })
		if grouped > 0 && small > 0 && grouped+small == len(values) {
			t.notef("the points in column %q are read as decimal marks; if they set off thousands, use --decimal-mark , and --type '%s=bigint'", name, name)
		}
	}
}

// Forget frees the sampled rows. [Table.Examples] returns nothing afterwards.
func (t *Table) Forget() { t.body = nil }

// RepeatsHeader reports whether a record is the header again, as in joined files.
func (t *Table) RepeatsHeader(record []byte) bool {
	return t.typedHeader && len(record) == len(t.Header) && bytes.Equal(record, t.Header)
}

func (t *Table) String() string {
	switch {
	case t.JSON:
		return "JSON Lines"
	case len(t.Names) == 0:
		return "no records"
	}
	text := t.Syntax.String()
	if t.Comment != "" {
		text += ", comments after " + t.Comment
	}
	if len(t.Nulls) > 0 {
		text += ", null as " + strings.Join(t.Nulls, " or ")
	}
	if t.Header == nil {
		return text + ", no header"
	}
	return text + ", header"
}
