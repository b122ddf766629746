package layout

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
)

// AllFlags stands for every flag in [Input.Without].
const AllFlags = "all"

// Input is the input flags that a table remembers. table.InputOptions documents them.
// A nil Input has none. Methods never change their receiver, and return nil for no flags.
type Input struct {
	Format       string `json:"format,omitempty"`
	Encoding     string `json:"encoding,omitempty"`
	Delimiter    string `json:"delimiter,omitempty"`
	Quote        string `json:"quote,omitempty"`
	Escape       string `json:"escape,omitempty"`
	LineEnd      string `json:"line_end,omitempty"`
	Comment      string `json:"comment,omitempty"`
	Header       bool   `json:"header,omitempty"`
	NoHeader     bool   `json:"no_header,omitempty"`
	Trim         bool   `json:"trim,omitempty"`
	NoTrim       bool   `json:"no_trim,omitempty"`
	SkipHead     int    `json:"skip_head,omitempty"`
	SkipTail     int    `json:"skip_tail,omitempty"`
	CheckTrailer bool   `json:"check_trailer,omitempty"`
	PadRows      bool   `json:"pad_rows,omitempty"`
	TypesRow     string `json:"types_row,omitempty"`
	EmptyRows    string `json:"empty_rows,omitempty"`

	Schema      *column.Schema          `json:"schema,omitempty"`
	Types       map[string]*column.Type `json:"types,omitempty"`
	TimeFormats map[string]string       `json:"time_formats,omitempty"`
	Nulls       []string                `json:"nulls,omitempty"`
	DecimalMark string                  `json:"decimal_mark,omitempty"`

	Flatten     bool              `json:"flatten,omitempty"`
	Unnest      string            `json:"unnest,omitempty"`
	ArrivalTime string            `json:"arrival_time,omitempty"`
	TimeWindows map[string]string `json:"time_windows,omitempty"`
	FanOut      string            `json:"fan_out,omitempty"`
	FanOutTable string            `json:"fan_out_table,omitempty"`
	MaxTables   int               `json:"max_tables,omitempty"`

	MaxBad        int64   `json:"max_bad,omitempty"`
	MaxBadPercent float64 `json:"max_bad_percent,omitempty"`
	OnDrift       string  `json:"on_drift,omitempty"`
}

// inputSetting pairs a flag with a pointer to its field.
type inputSetting struct {
	flag  string
	field any
}

func (s inputSetting) value() reflect.Value { return reflect.ValueOf(s.field).Elem() }

func (in *Input) settings() []inputSetting {
	return []inputSetting{
		{"input-format", &in.Format}, {"encoding", &in.Encoding}, {"delimiter", &in.Delimiter}, {"quote", &in.Quote},
		{"escape", &in.Escape}, {"line-end", &in.LineEnd}, {"comment", &in.Comment},
		{"header", &in.Header}, {"no-header", &in.NoHeader}, {"trim", &in.Trim}, {"no-trim", &in.NoTrim},
		{"skip-head", &in.SkipHead}, {"skip-tail", &in.SkipTail}, {"check-trailer", &in.CheckTrailer}, {"pad-rows", &in.PadRows},
		{"types-row", &in.TypesRow}, {"empty-rows", &in.EmptyRows},
		{"schema", &in.Schema}, {"type", &in.Types}, {"time-format", &in.TimeFormats}, {"null", &in.Nulls}, {"decimal-mark", &in.DecimalMark},
		{"flatten", &in.Flatten}, {"unnest", &in.Unnest}, {"arrival-time", &in.ArrivalTime}, {"time-window", &in.TimeWindows},
		{"fan-out", &in.FanOut}, {"fan-out-table", &in.FanOutTable}, {"max-tables", &in.MaxTables},
		{"max-bad", &in.MaxBad}, {"max-bad", &in.MaxBadPercent}, {"on-drift", &in.OnDrift},
	}
}

// InputFlags names the flags that a table can remember, without their dashes.
func InputFlags() (names []string) {
	for _, s := range new(Input).settings() {
		names = append(names, s.flag)
	}
	return slices.Compact(names)
}

// words returns the setting as a command line gives it.
func (s inputSetting) words() (words []string) {
	if s.value().IsZero() {
		return nil
	}
	add := func(value string) { words = append(words, "--"+s.flag, value) }
	switch field := s.field.(type) {
	case *bool:
		return []string{"--" + s.flag}
	case *string:
		add(*field)
	case *int:
		add(strconv.Itoa(max(*field, 0)))
	case *int64:
		add(strconv.FormatInt(*field, 10))
	case *float64:
		add(strconv.FormatFloat(*field, 'f', -1, 64) + "%")
	case **column.Schema:
		add((*field).String())
	case *[]string:
		for _, value := range *field {
			add(value)
		}
	case *map[string]*column.Type:
		for _, name := range slices.Sorted(maps.Keys(*field)) {
			add(name + "=" + (*field)[name].String())
		}
	case *map[string]string:
		for _, name := range slices.Sorted(maps.Keys(*field)) {
			add(strings.TrimPrefix(name+"="+(*field)[name], "="))
		}
	}
	return words
}

// Flags returns the words of a command line that gives the flags. fault.Command quotes and joins them.
func (in *Input) Flags() (words []string) {
	if in == nil {
		return nil
	}
	for _, s := range in.settings() {
		words = append(words, s.words()...)
	}
	return words
}

// changed returns a copy of in, as change leaves it.
func (in *Input) changed(change func(*Input)) *Input {
	next := new(Input)
	if in != nil {
		*next = *in
		next.Types, next.TimeFormats, next.TimeWindows = maps.Clone(in.Types), maps.Clone(in.TimeFormats), maps.Clone(in.TimeWindows)
	}
	if change(next); next.OnDrift == "warn" {
		next.OnDrift = ""
	}
	if len(next.Flags()) == 0 {
		return nil
	}
	return next
}

// Without returns the input without the flags of these names.
func (in *Input) Without(flags ...string) *Input {
	return in.changed(func(next *Input) {
		for _, s := range next.settings() {
			if slices.Contains(flags, s.flag) || slices.Contains(flags, AllFlags) {
				s.value().SetZero()
			}
		}
	})
}

// With returns the input with the given flags in place of its own. Types, time
// formats and windows are replaced column by column.
func (in *Input) With(given Input) *Input {
	return in.changed(func(next *Input) {
		if given.Header || given.NoHeader {
			next.Header, next.NoHeader = false, false
		}
		if given.Trim || given.NoTrim {
			next.Trim, next.NoTrim = false, false
		}
		if given.MaxBad != 0 || given.MaxBadPercent != 0 {
			next.MaxBad, next.MaxBadPercent = 0, 0
		}
		types, formats := withColumns(next.Types, given.Types), withColumns(next.TimeFormats, given.TimeFormats)
		windows, settings := withColumns(next.TimeWindows, given.TimeWindows), next.settings()
		for i, s := range given.settings() {
			if len(s.words()) > 0 {
				settings[i].value().Set(s.value())
			}
		}
		next.Types, next.TimeFormats, next.TimeWindows = types, formats, windows
	})
}

func withColumns[V any](entries, given map[string]V) map[string]V {
	for name := range given {
		takeColumn(entries, name)
	}
	if entries == nil {
		return maps.Clone(given)
	}
	maps.Copy(entries, given)
	return entries
}

// takeColumn removes a column's entry, in whatever case a flag spelled its name.
func takeColumn[V any](entries map[string]V, name string) (value V, found bool) {
	for key, entry := range entries {
		if strings.EqualFold(key, name) {
			value, found = entry, true
			delete(entries, key)
		}
	}
	return value, found
}

// changeField replaces the schema with one in which the named column, if it has it, is changed.
func (in *Input) changeField(name string, change func(*column.Field)) {
	if in.Schema == nil || in.Schema.Index(name) < 0 {
		return
	}
	in.Schema = &column.Schema{Fields: slices.Clone(in.Schema.Fields), Attributes: in.Schema.Attributes}
	change(&in.Schema.Fields[in.Schema.Index(name)])
}

// Renamed returns the input of a table in which a column has a new name.
func (in *Input) Renamed(old, name string) *Input {
	return in.changed(func(next *Input) {
		if t, found := takeColumn(next.Types, old); found {
			next.Types[name] = t
		}
		if format, found := takeColumn(next.TimeFormats, old); found {
			next.TimeFormats[name] = format
		}
		if window, found := takeColumn(next.TimeWindows, old); found {
			next.TimeWindows[name] = window
		}
		if strings.EqualFold(next.ArrivalTime, old) {
			next.ArrivalTime = name
		}
		if strings.EqualFold(next.FanOut, old) {
			next.FanOut = name
		}
		next.changeField(old, func(f *column.Field) { f.Name = name })
	})
}

// Retyped returns the input of a table in which a column has a new type.
func (in *Input) Retyped(name string, t *column.Type) *Input {
	return in.changed(func(next *Input) {
		if _, found := takeColumn(next.Types, name); found {
			next.Types[name] = t
		}
		if !IsTime(t) {
			takeColumn(next.TimeFormats, name)
			next.dropTimeShaping(name)
		}
		next.changeField(name, func(f *column.Field) { f.Type = t })
	})
}

// Dropped returns the input of a table that has lost a column. The column keeps its
// place in Schema, or the later fields of a file without a header would shift.
func (in *Input) Dropped(name string) *Input {
	return in.changed(func(next *Input) {
		if next.dropTimeShaping(name); next.Schema == nil || next.Schema.Index(name) < 0 {
			takeColumn(next.Types, name)
			takeColumn(next.TimeFormats, name)
		}
	})
}

func (in *Input) dropTimeShaping(name string) {
	if takeColumn(in.TimeWindows, name); strings.EqualFold(in.ArrivalTime, name) {
		in.ArrivalTime = ""
	}
}

// Shapes reports whether a flag makes other rows of the records than they spell.
func (in *Input) Shapes() bool {
	return len(in.Without("flatten", "unnest", "arrival-time", "time-window", "fan-out", "fan-out-table", "max-tables").Flags()) < len(in.Flags())
}
