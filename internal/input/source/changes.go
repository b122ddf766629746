package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/layout"
)

var errNotEvents = fault.Data("--cdc reads change events as JSON Lines, and this is ORC or Parquet")

// setChanges makes the decoder of change events, if the target takes them.
func (s *settings) setChanges() error {
	if s.Target.CDC == nil {
		return nil
	}
	if s.Format == "csv" || s.Delimiter != "" {
		return fault.Usage("--cdc reads change events as JSON Lines, and not delimited text")
	}
	if s.Flatten {
		return fault.Usage("--cdc takes no --flatten: an event may leave out an unchanged column, which is then kept whole")
	}
	s.changes = &debezium.Input{CDC: s.Target.CDC.Declaring(s.Schema, s.Types), Key: s.Target.RecordKey, Column: s.describeColumn}
	if s.NewDecoder = s.changes.NewDecoder; s.Schema != nil {
		fields := slices.Clone(s.Schema.Fields)
		for _, name := range []string{layout.PositionColumn, layout.InheritedColumn} {
			if s.Schema.Index(name) < 0 {
				fields = append(fields, column.Field{Name: name, Type: spelling.StringType})
			}
		}
		s.Schema = &column.Schema{Fields: fields, Attributes: s.Schema.Attributes}
	}
	return nil
}

// listEventColumns tells the decoders which of the known columns come from events, and not from folders or the clock.
func (r *run) listEventColumns() {
	known := cmp.Or(r.Schema, r.Table)
	if r.changes == nil || known == nil {
		return
	}
	folders := make(map[string]bool)
	for _, piece := range r.pieces {
		for _, name := range (&file{Piece: piece}).folderNames() {
			folders[strings.ToLower(name)] = true
		}
	}
	r.changes.Known = slices.DeleteFunc(known.Names(), func(name string) bool { return folders[strings.ToLower(name)] || r.isArrival(name) })
}

// describeColumn says how to decode a column of events that have no schema.
func (s *settings) describeColumn(name string) (c debezium.Column) {
	spec := s.spec(name, &dialect.Table{JSON: true}, func() []string { return nil })
	if c.Type = spec.Type; spec.Widens {
		// A date still counts days when its column has widened to a timestamp.
		c.Type = cmp.Or(s.rememberedType(name), c.Type)
	}
	c.Scale, c.HasScale = s.changes.CDC.Scale(name)
	if format := spec.Rules.Format; format != nil {
		c.PerSecond, c.HasPattern = format.PerSecond(), true
	}
	return c
}

// lateTimeAdvice names the command that makes times of a column which change events have filled with numbers.
func (s *settings) lateTimeAdvice(name, format string) string {
	if _, fromTable := s.declaredType(name); !fromTable || s.Target.CDC == nil {
		return ""
	}
	return ": convert it first, with " + fault.Command("orcsmith", "alter", s.Target.Location, "--type", name+"=timestamp", "--time-format", name+"="+format)
}

// forChanges suits a column's rules to what the decoder of change events writes.
func (s *settings) forChanges(spec *textcol.Spec) {
	if rules := &spec.Rules; rules.Format != nil && rules.Format.PerSecond() > 0 {
		rules.Format, rules.OnlyFormat = nil, false
	}
	// A database's number is a number, however Java spells it, and so is a decimal that is sent as text.
	spec.TrustsNumbers = true
	// A key that only looks like a date would make every other key a bad record.
	isNamed := func(name string) bool { return strings.EqualFold(name, spec.Name) }
	spec.Rules.NoTimes = spec.Type == nil && spec.Rules.Format == nil && slices.ContainsFunc(s.changes.Key, isNamed) &&
		!slices.ContainsFunc(s.Target.Partitions, func(p layout.Partition) bool { return p.Derived() && isNamed(p.Column) })
}

// endChanges fails if the events are of several tables. It reports whether they have shown which columns there are.
func (r *run) endChanges() (showedColumns bool, err error) {
	if r.changes == nil {
		return true, nil
	}
	r.report.Events, err = r.changes.Seen()
	return r.changes.SawRow(), err
}
