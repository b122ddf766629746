package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// seriesDigits tell apart the few times that one table starts anew.
const seriesDigits = 8

// ErrHalfRecordKey is for a record key or a precombine column alone. Only change events need none of the latter.
var ErrHalfRecordKey = fault.Usage("--record-key and --precombine go together: of the rows with one record key, that with the greatest precombine value wins")

// readsEvents reports whether the input is change events. A copy of a table of them reads rows.
func (l *Load) readsEvents() bool { return l.Config.Table.CDC != nil && len(l.origins) == 0 }

// followed returns what base, which may be nil, knows of the changes that this load continues, or nil.
func (s *Settings) followed(base *snapshot.Snapshot) *layout.CDC {
	if base == nil || s.Operation == snapshot.Overwrite {
		return nil
	}
	return base.Definition.CDC
}

// dumpFlags say how the files of a table were written, which tells nothing of the change events that follow them.
var dumpFlags = []string{
	"input-format", "encoding", "delimiter", "quote", "escape", "line-end", "comment", "header", "no-header", "trim", "no-trim", "skip-head",
	"skip-tail", "check-trailer", "pad-rows", "types-row", "empty-rows", "schema", "type", "time-format", "null", "decimal-mark",
}

// outdatedFlags names the remembered flags that end with this load, as it makes base start to follow changes.
func (s *Settings) outdatedFlags(base *snapshot.Snapshot) []string {
	if s.Asked.CDC == nil || base.Definition.CDC != nil {
		return nil
	}
	return dumpFlags
}

// withDeclarations returns the flags of an existing table after a load of events. Without a schema,
// those cannot be read unless the table remembers what was declared.
func (l *Load) withDeclarations() *layout.Input {
	given := &l.Settings.UserFlags
	kept := l.Config.Table.Input.Without(l.Settings.outdatedFlags(l.Txn.Base)...)
	return kept.With(layout.Input{Schema: given.Schema, Types: given.Types, TimeFormats: given.TimeFormats})
}

// recallAwaited completes the flags with those of the load that began a table with only deletes.
func (s *Settings) recallAwaited(base *snapshot.Snapshot) {
	had := s.followed(base)
	if had == nil || had.Awaited == nil {
		return
	}
	def, was := &s.Asked, had.Awaited
	def.Key, def.Layout = cmp.Or(def.Key, was.Key), cmp.Or(def.Layout, was.Layout)
	for _, list := range [][2]*[]string{{&def.Sort, &was.Sort}, {&def.Bloom, &was.Bloom}, {&def.RecordKey, &was.RecordKey}} {
		if *list[0] == nil {
			*list[0] = *list[1]
		}
	}
	if def.Partitions == nil && !s.Unpartitioned {
		def.Partitions = was.Partitions
	}
	writing := *was
	setWriting(&writing, def)
	setWriting(def, &writing)
	s.ignore(was.Input)
	if in := s.Input.Over(was.Input); in != nil {
		s.Input.Schema, s.Input.Types, s.Input.TimeFormats = in.Schema, in.Types, in.TimeFormats
	}
}

// followChanges settles in def, which is to be written on top of base, how change events are applied.
func (s *Settings) followChanges(def *layout.Definition, base *snapshot.Snapshot) error {
	asked, had := cmp.Or(s.Asked.CDC, new(layout.CDC)), s.followed(base)
	if had == nil && asked.Format == "" {
		if s.Asked.CDC != nil {
			return fault.Usage("--cdc-table and --cdc-decimals go with --cdc debezium")
		}
		if len(s.Asked.RecordKey) > 0 && s.Asked.Precombine == "" {
			return ErrHalfRecordKey
		}
		return nil
	}
	cdc := *cmp.Or(had, asked)
	cdc.Series, cdc.Decimals, cdc.Awaited = cmp.Or(cdc.Series, snapshot.NewID()[:seriesDigits]), cmp.Or(asked.Decimals, cdc.Decimals), nil
	if asked.Tables != nil {
		cdc.Tables = asked.Tables
	}
	if err := s.checkChanges(def, had); err != nil {
		return err
	}
	def.CDC, def.Precombine = &cdc, layout.PositionColumn
	// A key is looked up in every commit, which is cheapest in a table that is sorted by it.
	if at := slices.IndexFunc(def.RecordKey, func(name string) bool { return !isPartition(def.Partitions, name) }); at >= 0 &&
		!s.extendsTable(base) && def.Key == "" && def.Sort == nil && s.Workload == nil {
		def.Key = def.RecordKey[at]
	}
	return nil
}

func (s *Settings) checkChanges(def *layout.Definition, had *layout.CDC) error {
	sameKey := func(key []string) bool { return slices.EqualFunc(def.RecordKey, key, strings.EqualFold) }
	switch {
	case len(def.RecordKey) == 0:
		return fault.Usage("--cdc needs --record-key COL,...: the primary key of the source table")
	case s.Asked.Precombine != "" && s.Asked.Precombine != layout.PositionColumn:
		return fault.Usage("--cdc takes no --precombine: the position in the source's log decides which event is newer")
	case def.Precombine != "" && def.Precombine != layout.PositionColumn:
		return fault.Usage("--cdc: the table has a record key that goes by %s. Remove that first: %s",
			def.Precombine, fault.Command("orcsmith", "alter", s.location, "--record-key", "none"))
	case s.Asked.RecordKey != nil && !sameKey(s.Asked.RecordKey), had != nil && had.Awaited != nil && !sameKey(had.Awaited.RecordKey):
		return fault.Usage("--record-key differs from the one by which the table has applied change events: leave the flag out, or start anew with --overwrite")
	case s.Operation == snapshot.OverwritePartitions:
		return fault.Usage("--overwrite-partitions does not go with change events, which may move a row between partitions: use --append")
	}
	return nil
}

// inheritChanges lets the copy of one table of change events go on following them.
func (all origins) inheritChanges(def *layout.Definition) {
	from := all[0].Snapshot.Definition
	sameKey := def.RecordKey == nil || slices.EqualFunc(def.RecordKey, from.RecordKey, strings.EqualFold)
	if len(all) == 1 && sameKey && (def.Precombine == "" || def.Precombine == layout.PositionColumn) && from.CDC != nil {
		def.CDC = from.CDC
	}
}

// checkChangeSources refuses sources that a table of change events cannot take.
func (l *Load) checkChangeSources(pieces []source.Piece) error {
	switch cdc := l.Config.Table.CDC; {
	case cdc == nil:
		if base := l.Txn.Base; base != nil && base.Definition.CDC != nil {
			l.events.warnf("without --cdc, --overwrite leaves a table that no longer takes change events")
		} else if !l.Config.Planned && slices.ContainsFunc(l.origins, func(o origin) bool { return o.Snapshot.Definition.CDC != nil }) {
			l.events.warnf("the new table takes no change events: only the copy of one table, with the same record key, goes on following them")
		}
	case len(l.origins) > 0:
		from := l.origins[0].Snapshot.Definition.CDC
		if l.Config.Planned || from == nil || from.Series != cdc.Series || slices.ContainsFunc(pieces, func(p source.Piece) bool { return p.Table == nil }) {
			return fault.Usage("%s is a table, and a table of change events takes only events, or alone the copy of another such table", l.origins[0].Location)
		}
	case l.Settings.Engine.run != nil:
		return fault.Usage("--cdc applies change events in one process: run orcsmith without Spark")
	}
	return nil
}

// runChanges is [Load.Run] for change events.
func (l *Load) runChanges(ctx context.Context, events pipeline.Feed, intake *Intake, record Record) (_ *Result, err error) {
	var base snapshot.Content
	if l.Settings.followed(l.Txn.Base) != nil || l.Config.Planned {
		base.Index, base.Ledger = l.Txn.Base.Index, l.Txn.Base.Ledger
	}
	l.changes = edit.NewChanges(l.Txn.Store(), l.Ledger, l.Config.Table, base, l.editOptions())
	defer func() { err = errors.Join(err, l.changes.Close()) }()
	if err := l.changes.Gather(ctx, events); err != nil {
		return nil, Explain(err, &intake.Report)
	}
	cdc, seen := l.Config.Table.CDC.Declaring(l.Settings.Input.Schema, l.Settings.Input.Types), intake.Report.Events
	if cdc.Log, err = l.oneLog(&cdc, seen); err == nil {
		err = l.checkTableNames(seen)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(cdc.Scales)) {
		if was, declared := l.Config.Table.CDC.Scale(name); declared && was != cdc.Scales[name] {
			l.events.warnf("--type: the source's scale of %q is now taken to be %d, and was %d; its base64 is misread unless the source has changed so", name, cdc.Scales[name], was)
		}
	}
	if read := &intake.Report; l.awaitsRows() && read.Rows == 0 && read.Rejected > 0 {
		l.warnOfNoGoodRow(read)
	}
	config := l.Config
	if config.Budget.Memory /= edit.WinnersShare; !config.Planned {
		filterRecordKey(&config.Table, l.changes.Schema())
	}
	config.Budget = config.Budget.WithDefaults()
	sieve, err := l.newSieve(ctx)
	if err != nil {
		return nil, err
	}
	out, err := pipeline.Run(ctx, l.Txn.Store(), func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		return l.changes.Winners(ctx, sieve.before(ctx, emit))
	}, config)
	if err != nil {
		return nil, Explain(err, &intake.Report)
	}
	sieve.settle(intake, nil)
	cdc.Sources, cdc.Truncated = seen.Taken, l.changes.Truncated
	if len(out.Table.Columns) == 0 {
		cdc.Awaited = new(l.Settings.Asked)
		cdc.Awaited.CDC, cdc.Awaited.Input = nil, l.toRemember()
	}
	out.Table.CDC, out.Rows = &cdc, l.changes.Events-intake.Report.Erased
	return l.Commit(ctx, out, []Intake{*intake}, record)
}

// filterRecordKey gives bloom filters to the record key of a new table that is sorted by something else.
func filterRecordKey(def *layout.Definition, schema *column.Schema) {
	if def.Bloom != nil || slices.ContainsFunc(def.RecordKey, func(name string) bool { return strings.EqualFold(name, def.Key) }) {
		return
	}
	for _, name := range append([]string{def.Key}, def.RecordKey...) {
		if at := schema.Index(name); at >= 0 && !isPartition(def.Partitions, name) && orcwriter.SupportsBloom(schema.Fields[at].Type) {
			def.Bloom = append(def.Bloom, name)
		}
	}
}

// removeChanged is [Load.findReplaced] for change events.
func (l *Load) removeChanged(ctx context.Context, c *change, result *Result) error {
	def := *c.definition
	setWriting(&def, &l.Config.Table)
	merged, err := l.changes.Remove(ctx, &def, c.added)
	if err != nil {
		return err
	}
	c.added, c.dropped = append(c.added, merged.Added...), append(c.dropped, merged.Dropped...)
	result.Outdated, result.Deletes, result.Replaced = merged.Outdated, l.changes.Deletes, result.Replaced+merged.Replaced
	result.Held.Add(merged.Held)
	if n := l.changes.Unfilled; n > 0 {
		c.warnings = append(c.warnings, fmt.Sprintf(
			"an unchanged value that an event left out is null until an earlier event gives it, in %d of the rows; their column %s names it", n, layout.InheritedColumn))
	}
	return nil
}

// checkChangeRivals is [Load.checkRivals] for change events that do not overwrite.
func (l *Load) checkChangeRivals(ctx context.Context, a *commit.Attempt) error {
	began := l.Txn.Base
	if began == nil || a.Base.LastRollback > began.Number || !reflect.DeepEqual(a.Base.Definition.CDC, began.Definition.CDC) {
		return commit.Overtaken("it started, emptied or rolled back the table")
	}
	added, dropped, err := a.Since(ctx, began)
	if err != nil {
		return err
	}
	return l.changes.CheckRivals(ctx, a, added, dropped)
}
