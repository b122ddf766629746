package source

import (
	"cmp"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// Target is what reading needs to know of the table being written, besides its columns.
type Target struct {
	// Location is for the commands that messages advise.
	Location   string
	Partitions []layout.Partition
	// TrinoFolders is as in [layout.Definition].
	TrinoFolders bool
	// Remembered gives the table's schema, types and time formats. Unlike given ones, they
	// only say how to read a column: it may still widen, and others may join it.
	Remembered *layout.Input
	// CDC, if set, says that the records are change events, of rows with the RecordKey.
	CDC       *layout.CDC
	RecordKey []string
	// Given, if set, are the flags that the user gave. A file that contradicts the remembered ones is read with these alone.
	Given *Input
}

// Over returns what a table remembers once these choices are laid over its own.
func (in Input) Over(remembered *layout.Input) *layout.Input {
	return remembered.Without(in.Ignore...).With(layout.Input{
		Format: in.Format, Encoding: in.Encoding, Delimiter: in.Delimiter, Quote: in.Quote, Escape: in.Escape, LineEnd: in.LineEnd,
		Comment: in.Comment, Header: in.Header, NoHeader: in.NoHeader, Trim: in.Trim, NoTrim: in.NoTrim, SkipHead: in.SkipHead,
		SkipTail: in.SkipTail, CheckTrailer: in.CheckTrailer, PadRows: in.PadRows, TypesRow: in.TypesRow, EmptyRows: in.EmptyRows,
		Schema: in.Schema, Types: in.Types, TimeFormats: in.TimeFormats, Nulls: in.Nulls, DecimalMark: in.DecimalMark,
		Flatten: in.Flatten, Unnest: in.Unnest, ArrivalTime: in.ArrivalTime, TimeWindows: in.TimeWindows,
		FanOut: in.FanOut, FanOutTable: in.FanOutTable, MaxTables: in.MaxTables,
		MaxBad: in.MaxBad, MaxBadPercent: in.MaxBadPercent, OnDrift: in.OnDrift,
	})
}

// Filled returns the choices with those left open taken from remembered, apart
// from the ones that [Target] carries.
func (in Input) Filled(remembered *layout.Input) Input {
	r := in.Over(remembered)
	if r == nil {
		return in
	}
	in.Format, in.Encoding, in.Delimiter, in.Quote, in.Escape, in.LineEnd = r.Format, r.Encoding, r.Delimiter, r.Quote, r.Escape, r.LineEnd
	in.Comment, in.Header, in.NoHeader, in.Trim, in.NoTrim = r.Comment, r.Header, r.NoHeader, r.Trim, r.NoTrim
	in.SkipHead, in.SkipTail, in.CheckTrailer, in.PadRows = r.SkipHead, r.SkipTail, r.CheckTrailer, r.PadRows
	in.TypesRow, in.EmptyRows, in.Nulls, in.DecimalMark = r.TypesRow, r.EmptyRows, r.Nulls, r.DecimalMark
	in.Flatten, in.Unnest, in.ArrivalTime, in.TimeWindows = r.Flatten, r.Unnest, r.ArrivalTime, r.TimeWindows
	in.FanOut, in.FanOutTable, in.MaxTables = r.FanOut, r.FanOutTable, r.MaxTables
	in.MaxBad, in.MaxBadPercent, in.OnDrift = r.MaxBad, r.MaxBadPercent, cmp.Or(r.OnDrift, in.OnDrift)
	return in
}

// Declaring returns the choices with the remembered ones that [Target] carries, for a table without columns.
func (in Input) Declaring(remembered *layout.Input) Input {
	if r := in.Over(remembered); r != nil {
		in.Schema, in.Types, in.TimeFormats = r.Schema, r.Types, r.TimeFormats
	}
	return in
}

// ValidateForTable is [Input.Validate] for a table that already has its columns.
func (in Input) ValidateForTable() error {
	_, err := newSettings(Options{Input: in, Table: new(column.Schema)})
	return err
}

func (s *settings) checkIgnored() error {
	known := append(layout.InputFlags(), layout.AllFlags)
	for _, flag := range s.Ignore {
		if !slices.Contains(known, flag) {
			return fault.Usage("--ignore-flags %q: choose from %q", flag, known)
		}
	}
	return nil
}

// recall takes in those of the table's declarations that no given one overrides.
func (s *settings) recall() error {
	if s.Target.Remembered == nil {
		return nil
	}
	if s.remembered = *s.Target.Remembered; s.Schema != nil {
		s.remembered.Schema = nil
	}
	given := s.formats[""]
	s.rememberedFormats = make(map[string]*spelling.TimeFormat)
	for name, text := range s.remembered.TimeFormats {
		switch format, err := spelling.ParseTimeFormat(text); {
		case err != nil:
			return fault.Usage("the table's --time-format: %w", err)
		case name == "":
			s.formats[""] = cmp.Or(given, format)
		case given == nil || given.IsNumber() != format.IsNumber():
			s.rememberedFormats[name] = format
		}
	}
	return nil
}

// rememberedType returns the type with which a column was once declared, or nil.
func (s *settings) rememberedType(name string) *column.Type {
	if t, ok := lookUp(s.remembered.Types, name); ok {
		return t
	}
	if f := s.fieldOf(s.remembered.Schema, name); f != nil {
		return f.Type
	}
	return nil
}

// convertsTo returns the type to which a column of an ORC or Parquet file is converted, or nil.
// What the table remembers applies only to a column that it could not take as it is.
func (s *settings) convertsTo(form shape.Form) *column.Type {
	if t, given := lookUp(s.Types, form.Name); given || s.Target.Remembered == nil {
		return t
	}
	_, hasFormat := lookUp(s.rememberedFormats, form.Name)
	field := s.fieldOf(s.Table, form.Name)
	if field == nil || form.Type.Nested() || !hasFormat && s.rememberedType(form.Name) == nil {
		return nil
	}
	if _, fits := widen.Join(field.Type, form.Type); fits {
		return nil
	}
	return field.Type
}

// takeRememberedNames names by position the columns of a file that is laid out as the
// remembered schema says, and reports whether it did.
func (t *text) takeRememberedNames() bool {
	run := t.file.run
	schema := run.remembered.Schema
	isKnown := func(name string) bool { return run.fieldOf(schema, name) != nil || run.fieldOf(run.Table, name) != nil }
	if schema == nil || len(t.Names) != len(schema.Fields) || t.Header != nil && slices.ContainsFunc(t.Names, isKnown) {
		return false
	}
	if t.Header != nil && !run.Header {
		t.warn("the header has none of the names in the table's --schema, so columns are matched by position; use --no-header if it is data")
	}
	t.Names = schema.Names()
	return true
}

// retypeAdvice names the command after which a column of the table takes any text.
// It is empty if the column is not the table's, or must stay a time.
func (s *settings) retypeAdvice(name string) string {
	cutsFolders := slices.ContainsFunc(s.Target.Partitions, func(p layout.Partition) bool { return p.Derived() && p.Column == name })
	if _, fromTable := s.declaredType(name); !fromTable || cutsFolders {
		return ""
	}
	advice := "if such values belong in the column, make it text: " + fault.Command("orcsmith", "alter", s.Target.Location, "--type", name+"=string")
	if t, _ := s.declaredType(name); s.changes != nil && t.Kind >= column.TinyInt && t.Kind <= column.BigInt {
		return "if they are decimals in base64, give the source's " + fault.Command("--type", name+"=decimal(PRECISION,SCALE)") + ";\n" + advice
	}
	return advice
}
