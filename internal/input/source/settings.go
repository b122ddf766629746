package source

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// settings are options that have been checked and completed.
type settings struct {
	Options
	schemaIndexes
	shaping
	// changes is nil unless the records are change events.
	changes *debezium.Input
	dialect dialect.Options
	// givenDialect is nil unless a file may have another layout than the table remembers.
	givenDialect *dialect.Options
	// charset is nil if it is to be detected.
	charset *charset.Charset
	formats map[string]*spelling.TimeFormat
	// remembered has the table's declarations, and rememberedFormats its formats for single columns.
	remembered        layout.Input
	rememberedFormats map[string]*spelling.TimeFormat
}

// Validate reports a usage error in the options, as [Read] would.
func (in Input) Validate() error {
	_, err := newSettings(Options{Input: in})
	return err
}

func newSettings(o Options) (*settings, error) {
	s := &settings{Options: o, formats: map[string]*spelling.TimeFormat{}}
	s.Threads, s.ChunkBytes = cmp.Or(max(o.Threads, 0), runtime.GOMAXPROCS(0)), cmp.Or(max(o.ChunkBytes, 0), DefaultChunkBytes)
	if s.Zone == time.UTC {
		s.Zone = nil
	}
	for _, step := range []func() error{s.checkChoices, s.checkIgnored, s.setFormats, s.recall, s.setChanges, s.setShaping, s.setDialect, s.setGivenDialect} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	var err error
	if o.Encoding != "" {
		s.charset, err = charset.Named(o.Encoding)
	}
	return s, err
}

func (s *settings) checkChoices() error {
	for _, c := range []struct {
		flag, value string
		choices     []string
	}{
		{"--input-format", s.Format, []string{"csv", "json"}},
		{"--escape", s.Escape, []string{"double", "backslash", "none", "loose"}},
		{"--types-row", s.TypesRow, []string{"keep", "skip"}},
		{"--line-end", s.LineEnd, []string{"lf", "crlf", "cr"}},
		{"--empty-rows", s.EmptyRows, []string{"keep", "skip"}},
		{"--decimal-mark", s.DecimalMark, []string{".", ","}},
		{"--on-drift", s.OnDrift, []string{"warn", "fail"}},
	} {
		if c.value != "" && !slices.Contains(c.choices, c.value) {
			return fault.Usage("%s %q: choose one of %q", c.flag, c.value, c.choices)
		}
	}
	switch {
	case s.Header && s.NoHeader:
		return fault.Usage("--header and --no-header contradict each other")
	case s.Trim && s.NoTrim:
		return fault.Usage("--trim and --no-trim contradict each other")
	case s.MaxBad < 0, !(s.MaxBadPercent >= 0 && s.MaxBadPercent <= 100):
		return fault.Usage("--max-bad takes a count from 0, or a share from 0%% to 100%%")
	case s.Schema != nil && len(s.Schema.Fields) == 0:
		return fault.Usage("--schema has no columns")
	}
	return nil
}

func (s *settings) setDialect() error {
	d := dialect.Options{
		FixedQuote: s.Quote != "", FixedEscape: s.Escape != "", FixedCR: s.LineEnd != "", FixedComment: s.Comment != "",
		JSON: s.Format == "json" || s.NewDecoder != nil, Delimited: s.Format == "csv" || s.Delimiter != "" && s.Format == "",
		Header: s.Header, NoHeader: s.NoHeader, Trim: s.Trim, NoTrim: s.NoTrim, PadRows: s.PadRows, CheckTrailer: s.CheckTrailer,
		KeepEmptyRows: s.EmptyRows == "keep", NoEmptyRows: s.EmptyRows == "skip", SkipHead: s.SkipHead, SkipTail: s.SkipTail, Nulls: s.Nulls,
		Arrays:       s.Unnest != "",
		KeepTypesRow: s.TypesRow == "keep", SkipTypesRow: s.TypesRow == "skip", FixedMark: s.DecimalMark != "",
	}
	if s.Comment != "none" {
		d.Comment = s.Comment
	}
	var err error
	delimiters := map[string]byte{"": 0, "tab": '\t', `\t`: '\t', "blanks": dialect.Blanks, `\x01`: 1, "comma": ',', "semicolon": ';', "pipe": '|'}
	if d.Syntax.Delimiter, err = oneByte("--delimiter", s.Delimiter, delimiters, "tab or blanks"); err != nil {
		return err
	}
	if d.Syntax.Quote, err = oneByte("--quote", s.Quote, map[string]byte{"": '"', "none": 0}, "none"); err != nil {
		return err
	}
	if d.Syntax.Quote != 0 && d.Syntax.Quote == d.Syntax.Delimiter {
		return fault.Usage("the delimiter and the quote are both %q", d.Syntax.Quote)
	}
	d.Syntax.Escape = map[string]dialect.Escape{"backslash": dialect.Backslash, "none": dialect.Unescaped, "loose": dialect.Loose}[s.Escape]
	d.Syntax.CR = s.LineEnd == "cr"
	switch {
	case s.Schema != nil:
		d.Known, d.Width = s.Schema.Names(), len(s.Schema.Fields)
	case s.FanOut != "":
		// Every table must find the same header, whatever its own columns.
		d.Known = []string{s.FanOut}
		if schema := s.remembered.Schema; schema != nil {
			d.Known, d.Width = schema.Names(), len(schema.Fields)
		}
	case s.Table != nil:
		d.Known = slices.DeleteFunc(s.Table.Names(), s.isArrival)
		if schema := s.remembered.Schema; schema != nil {
			d.Width, d.OtherWidth = len(schema.Fields), len(d.Known)
		}
	default:
		d.Known = s.mentioned()
	}
	s.dialect = d
	return nil
}

func oneByte(flag, value string, named map[string]byte, words string) (byte, error) {
	if c, ok := named[value]; ok {
		return c, nil
	}
	if c := value[0]; len(value) == 1 && c < 0x80 && !strings.ContainsRune("\x00\r\n\\x", rune(c)) {
		return c, nil
	}
	return 0, fault.Usage("%s %q: write one ASCII character that is not a line end, or %s", flag, value, words)
}

// mentioned returns the columns that flags name one by one.
func (s *settings) mentioned() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.Types)), maps.Keys(s.TimeFormats))
	names = slices.AppendSeq(names, maps.Keys(s.TimeWindows))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || s.isArrival(name) })
}

func (s *settings) setFormats() (err error) {
	for name, text := range s.TimeFormats {
		if s.formats[name], err = spelling.ParseTimeFormat(text); err != nil {
			return fault.Usage("--time-format: %w", err)
		}
		if t, _ := s.declaredType(name); name != "" && t != nil && !layout.IsTime(t) {
			return fault.Usage("--time-format names column %q, which is a %s%s", name, t, s.lateTimeAdvice(name, text))
		}
	}
	if all := s.formats[""]; all != nil && all.IsNumber() && s.Schema == nil && s.Table == nil && !slices.ContainsFunc(slices.Collect(maps.Values(s.Types)), layout.IsTime) {
		return fault.Usage("--time-format %[1]s would fit any number: name the column, as in --time-format COL=%[1]s", all)
	}
	return nil
}

// lookUp finds a column's entry, ignoring case if it must.
func lookUp[V any](entries map[string]V, name string) (V, bool) {
	if v, ok := entries[name]; ok {
		return v, true
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if strings.EqualFold(key, name) {
			return entries[key], true
		}
	}
	var none V
	return none, false
}

// declaredType returns a column's type, if it is known, and whether only the table gives it.
func (s *settings) declaredType(name string) (t *column.Type, fromTable bool) {
	if t, ok := lookUp(s.Types, name); ok {
		return t, false
	}
	if f := s.fieldOf(s.Schema, name); f != nil {
		return f.Type, false
	}
	if f := s.fieldOf(s.Table, name); f != nil {
		return f.Type, true
	}
	return nil, false
}

// spec says how to read a column of a file, given some of its values.
func (s *settings) spec(name string, table *dialect.Table, examples func() []string) textcol.Spec {
	spec := textcol.Spec{Name: name, Rules: spelling.Rules{Zone: s.Zone, Format: s.formats[""], NoNullWords: len(s.Nulls) > 0 || table.JSON}}
	if f := cmp.Or(s.fieldOf(s.Schema, name), s.fieldOf(s.Table, name)); f != nil {
		spec.Name = f.Name
	}
	spec.Type, spec.Widens = s.declaredType(name)
	if once := s.rememberedType(name); once == nil {
		spec.Rules.Exact = spec.Widens
	} else if spec.Type == nil {
		spec.Type, spec.Widens = once, true
	}
	switch {
	case s.DecimalMark != "":
		spec.Rules.Mark = s.DecimalMark[0]
	case table.JSON || table.Delimiter == ',' && (spec.Type == nil || spec.Rules.Exact):
		// Between commas, "1,2" is as likely a list as a number.
		spec.Rules.Mark = '.'
	}
	s.setFormat(&spec, name, examples)
	return spec
}

func (s *settings) setFormat(spec *textcol.Spec, name string, examples func() []string) {
	format, named := lookUp(s.formats, name)
	remembered, _ := lookUp(s.rememberedFormats, name)
	if !named {
		format = cmp.Or(remembered, spec.Rules.Format)
	}
	switch {
	case format == nil:
		return
	case named:
		spec.Rules.Format, spec.Rules.OnlyFormat = format, true
	case remembered != nil:
		// The usual spellings stay valid, as a later source may be written otherwise.
		spec.Rules.Format = format
	case spec.Type != nil:
		return
	case format.IsNumber():
		spec.Rules.Format = nil
		return
	case !mostResemble(examples(), format):
		return
	}
	if spec.Type == nil {
		if spec.Type = (&column.Type{Kind: column.Date}); format.HasClock() {
			spec.Type.Kind = column.Timestamp
		}
	}
}

func mostResemble(examples []string, format *spelling.TimeFormat) bool {
	n := 0
	for _, example := range examples {
		if format.Resembles([]byte(example)) {
			n++
		}
	}
	return n > 0 && 2*n >= len(examples)
}
