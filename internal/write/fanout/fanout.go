// Package fanout divides input among the tables of a folder, one for each value of a column.
//
// The folder's table [source.RestTable] takes the rows without a value and the records that cannot be
// parsed, and remembers the flags. A writer begins a load of it with [Rest], loads each of the [Shares]
// into its own table, and commits the rest last. What that table has recorded is therefore done
// everywhere. After a failure the input comes again, and each table skips what its own record has.
package fanout

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// IsAsked reports whether the flags ask for a folder of tables.
func IsAsked(input source.Input) bool { return input.FanOut != "" && input.FanOutTable == "" }

// Rest returns the store and the settings with which to load the folder's table of the rest. If the
// settings ask for no fan-out and the folder has none, the store is nil.
func Rest(ctx context.Context, folder storage.Store, settings load.Settings) (storage.Store, load.Settings, error) {
	store := source.Subfolder(folder, source.RestTable)
	if IsAsked(settings.Input) {
		if base, err := latest(ctx, folder); err != nil {
			return nil, settings, err
		} else if base != nil {
			return nil, settings, fault.Usage("%s is a table, and --fan-out needs a folder to put tables in", folder.Location())
		}
	} else if base, err := latest(ctx, store); err != nil || nameOf(base) != source.RestTable || settings.Input.FanOutTable != "" {
		return nil, settings, err
	} else {
		settings.Input.FanOut = base.Definition.Input.FanOut
	}
	if settings.Asked.CDC != nil {
		return nil, settings, source.ErrShapedChanges
	}
	template := settings.Asked
	settings.Template, settings.Asked = &template, layout.Definition{Timezone: template.Timezone}
	settings.Input.FanOutTable = source.RestTable
	return store, settings, nil
}

// latest returns nil if there is no table.
func latest(ctx context.Context, store storage.Store) (*snapshot.Snapshot, error) {
	base, err := snapshot.Latest(ctx, store)
	if errors.Is(err, snapshot.ErrNoTable) {
		return nil, nil
	}
	return base, err
}

// nameOf returns the name that a table has in its fan-out. It is empty for any other table, and for nil.
func nameOf(base *snapshot.Snapshot) string {
	if base == nil || base.Definition.Input == nil || base.Definition.Input.FanOut == "" {
		return ""
	}
	return base.Definition.Input.FanOutTable
}

// Share is one value's table, and what is to be loaded into it.
type Share struct {
	Table
	// Pieces are those with some of its rows, and keep their numbers.
	Pieces   []source.Piece
	Settings load.Settings
	// LeftOut are the columns that the flags name for a new table's layout, and that its rows lack.
	LeftOut []string
}

// Warning returns what the user should know before the share is loaded, if anything.
func (s *Share) Warning() string {
	if len(s.LeftOut) == 0 {
		return ""
	}
	return "its rows have no value in " + strings.Join(s.LeftOut, ", ") + ", so it is made without the flags that name that; `orcsmith alter` can add them later"
}

// Shares reads the pieces as the load of the rest will, and fails as that would. It returns a share for each of
// the known tables and for each new value, in order of name, and the report of that reading. It stamps the pieces.
func Shares(ctx context.Context, folder storage.Store, known []Table, rest *load.Load, pieces []source.Piece) ([]Share, *source.Report, error) {
	options, err := rest.Reading()
	if err == nil {
		err = rest.Stamp(ctx, pieces)
	}
	if err != nil {
		return nil, nil, err
	}
	template := templateOf(rest)
	found, report, err := source.Shares(ctx, pieces, options, layoutColumns(&template))
	if err != nil {
		return nil, nil, err
	}
	var shares []Share
	for _, table := range known {
		shares = append(shares, Share{Table: table})
	}
	for _, one := range found {
		at := slices.IndexFunc(shares, func(s Share) bool { return s.Name == one.Table })
		if at < 0 {
			if len(shares) >= options.TableLimit() {
				return nil, nil, &source.FileError{Location: one.Pieces[0].Location, Err: options.ErrTooManyTables(one.Pieces[0].Location, one.Table)}
			}
			table, err := open(ctx, folder, one.Table, options.FanOut)
			if err != nil {
				return nil, nil, err
			}
			at, shares = len(shares), append(shares, Share{Table: table})
		}
		if shares[at].Pieces = one.Pieces; !shares[at].hasColumns() {
			shares[at].LeftOut = one.Lacks
		}
	}
	for i := range shares {
		shares[i].setSettings(rest, template)
	}
	slices.SortFunc(shares, func(a, b Share) int { return strings.Compare(a.Name, b.Name) })
	return shares, report, nil
}

// Place settles the store of a table that is yet to be made, and must come just before its load. On a disk
// that ignores case, an earlier share may have taken the folder.
func (s *Share) Place(ctx context.Context, folder storage.Store) (err error) {
	if s.Base == nil {
		s.Table, err = open(ctx, folder, s.Name, s.Settings.Input.FanOut)
	}
	return err
}

// CheckColumn refuses to begin a fan-out with rows that all lack a value, as its column may be misspelled.
func CheckColumn(rest *load.Load, shares []Share, census *source.Report) error {
	if rest.Txn.Base != nil || len(shares) > 0 || census.Rows == 0 {
		return nil
	}
	return fault.Usage("no row has a value in column %q, so --fan-out has no table to make: check the name, or load rows that have some", rest.Settings.Input.FanOut)
}

// templateOf returns this run's choices for a new table, and the remembered ones where it makes none.
func templateOf(rest *load.Load) layout.Definition {
	template := *rest.Settings.Template
	if base := rest.Txn.Base; base != nil && base.Definition.Template != nil {
		given, remembered := reflect.ValueOf(&template).Elem(), reflect.ValueOf(base.Definition.Template).Elem()
		for i := range given.NumField() {
			if given.Field(i).IsZero() {
				given.Field(i).Set(remembered.Field(i))
			}
		}
	}
	if rest.Settings.Unpartitioned {
		template.Partitions = nil
	}
	template.Timezone = rest.Config.Table.Timezone
	return template
}

func layoutColumns(def *layout.Definition) []string {
	names := slices.Concat([]string{def.Key, def.Precombine}, def.Sort, def.Bloom, def.RecordKey)
	for _, p := range def.Partitions {
		names = append(names, p.Column)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// ownFlags are those that each table keeps for itself. The others bear on which rows are whose, so all take them from the rest.
var ownFlags = []string{"schema", "type", "time-format", "arrival-time", "time-window", "max-bad", "on-drift"}

func (s *Share) setSettings(rest *load.Load, template layout.Definition) {
	s.Settings = rest.Settings
	s.Settings.Template, s.Settings.Correction, s.Settings.Unpartitioned = nil, nil, false
	in, given := &s.Settings.Input, &rest.Settings.UserFlags
	if in.FanOutTable = s.Name; !s.hasColumns() {
		s.Settings.Asked = without(template, s.LeftOut)
		if base := rest.Txn.Base; base != nil {
			*in = in.Declaring(base.Definition.Input)
		}
		return
	}
	in.Schema, in.Types, in.TimeFormats, in.ArrivalTime, in.TimeWindows = given.Schema, given.Types, given.TimeFormats, given.ArrivalTime, given.TimeWindows
	in.MaxBad, in.MaxBadPercent, in.OnDrift = given.MaxBad, given.MaxBadPercent, given.OnDrift
	in.Ignore = slices.Concat(given.Ignore, slices.DeleteFunc(layout.InputFlags(), func(flag string) bool { return slices.Contains(ownFlags, flag) }))
	// A table has its own plan, which may have left out a column that it has gained since.
	asked := rest.Settings.Template
	s.Settings.Asked = layout.Definition{
		FPP: asked.FPP, FileSize: asked.FileSize, StripeSize: asked.StripeSize, Compression: asked.Compression, Effort: asked.Effort, BloomSizing: asked.BloomSizing,
	}
}

// without returns the choices that name none of the columns.
func without(def layout.Definition, columns []string) layout.Definition {
	lacks := func(name string) bool { return slices.Contains(columns, name) }
	if lacks(def.Key) {
		def.Key = ""
	}
	if lacks(def.Precombine) || slices.ContainsFunc(def.RecordKey, lacks) {
		def.RecordKey, def.Precombine = nil, ""
	}
	def.Sort, def.Bloom = slices.DeleteFunc(slices.Clone(def.Sort), lacks), slices.DeleteFunc(slices.Clone(def.Bloom), lacks)
	def.Partitions = slices.DeleteFunc(slices.Clone(def.Partitions), func(p layout.Partition) bool { return lacks(p.Column) })
	return def
}
