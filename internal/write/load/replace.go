package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
)

// findReplaced works out which of the table's rows the new ones replace.
func (l *Load) findReplaced(ctx context.Context, c *change, result *Result) error {
	operation, store := l.Settings.Operation, l.Txn.Store()
	overwrites := operation == snapshot.Overwrite || operation == snapshot.OverwritePartitions
	if l.refresh != nil && l.refresh.Exchange != nil {
		return l.refresh.takeExchange(c, result)
	}
	if l.changes != nil && !overwrites {
		return l.removeChanged(ctx, c, result)
	}
	if !overwrites && len(c.definition.RecordKey) == 0 && l.Settings.Correction == nil {
		return nil
	}
	staged, err := segment.Apply(ctx, store, segment.State{}, c.definition, c.added, nil)
	if err != nil {
		return err
	}
	c.added = []segment.Added{staged}
	fresh, err := segment.Files(ctx, store, staged, c.definition)
	if err != nil {
		return err
	}
	c.claimed = make(map[string]bool)
	for _, file := range fresh {
		c.claimed[file.Partition.Key()] = true
	}
	if overwrites {
		if err := l.overwrite(ctx, c, result); err != nil {
			return err
		}
		if err := l.carryHeld(ctx, c, staged, fresh, result); err != nil {
			return err
		}
	}
	if l.changes != nil {
		return l.removeChanged(ctx, c, result)
	}
	var table segment.State
	if l.Config.Planned && !overwrites {
		table = l.Txn.Base.Index
	}
	if l.Settings.Correction == nil {
		return l.mergeRecords(ctx, c, table, staged, result)
	}
	withdrawn, err := l.correct(ctx, c, staged, result)
	if err == nil && len(c.definition.RecordKey) > 0 {
		err = l.mergeAfter(ctx, c, withdrawn, result)
	}
	if err == nil {
		c.added = append(c.added, withdrawn.Rest)
	}
	return err
}

// mergeRecords leaves one row for each record key of the fresh files, if the table has one.
func (l *Load) mergeRecords(ctx context.Context, c *change, table, fresh segment.State, result *Result) error {
	if len(c.definition.RecordKey) == 0 {
		return nil
	}
	// The files are written as this run's are, which may not be as the table remembers.
	def := *c.definition
	setWriting(&def, &l.Config.Table)
	merged, err := edit.MergeRecords(ctx, l.Txn.Store(), &def, table, fresh, l.editOptions())
	if err != nil {
		return err
	}
	c.added, c.dropped = merged.Added, append(c.dropped, merged.Dropped...)
	result.Outdated, result.Replaced = result.Outdated+merged.Outdated, result.Replaced+merged.Replaced
	result.Held.Add(merged.Held)
	return nil
}

// mergeAfter merges records into the table as a withdrawal leaves it. Files of w.Rest
// that lose a row were never committed, so they are deleted and not dropped.
func (l *Load) mergeAfter(ctx context.Context, c *change, w *edit.Withdrawn, result *Result) error {
	store := l.Txn.Store()
	table, err := segment.Apply(ctx, store, l.Txn.Base.Index, c.definition, []segment.Added{w.Rest}, w.Dropped)
	if err != nil {
		return err
	}
	if err := l.mergeRecords(ctx, c, table, w.Fresh, result); err != nil {
		return err
	}
	rest, err := segment.Files(ctx, store, w.Rest, c.definition)
	if err != nil {
		return err
	}
	discarded := slices.DeleteFunc(commit.Paths(rest), func(path string) bool { return !slices.Contains(c.dropped, path) })
	c.dropped = slices.DeleteFunc(c.dropped, func(path string) bool { return slices.Contains(discarded, path) })
	if w.Rest, err = segment.Apply(ctx, store, w.Rest, c.definition, nil, discarded); err != nil {
		return err
	}
	return commit.ForEach(ctx, discarded, store.Delete)
}

func (l *Load) editOptions() edit.Options {
	return edit.Options{Budget: l.Config.Budget, Holds: l.holds(), Warn: l.events.Warn}
}

func (l *Load) overwrite(ctx context.Context, c *change, result *Result) error {
	files, err := commit.Files(ctx, l.Txn.Store(), l.Txn.Base)
	if err != nil {
		return err
	}
	if l.Settings.Operation == snapshot.OverwritePartitions {
		files = slices.DeleteFunc(files, func(f segment.File) bool { return !c.claimed[f.Partition.Key()] })
	} else if err := l.checkCovered(ctx, c, files); err != nil {
		return err
	}
	c.dropped, c.overwritten = commit.Paths(files), make(map[string]bool)
	for _, file := range files {
		c.overwritten[partitionName(file.Partition)] = true
		c.overwrittenRows += file.LiveRows()
	}
	result.Replaced += c.overwrittenRows
	return nil
}

// checkCovered stops an overwrite that would drop partitions which the input lacks.
func (l *Load) checkCovered(ctx context.Context, c *change, files []segment.File) error {
	if l.Settings.Force || len(files) == 0 || len(l.Txn.Base.Definition.Partitions) == 0 {
		return nil
	}
	partitions, covered := l.Txn.Base.Definition.Partitions, c.claimed
	if !slices.Equal(partitions, c.definition.Partitions) {
		var err error
		if covered, err = edit.Covered(ctx, l.Txn.Store(), c.definition, c.added[0], partitions, l.editOptions()); err != nil {
			return err
		}
	}
	lacking := make(map[string]bool)
	for _, file := range files {
		if !covered[file.Partition.Key()] {
			lacking[strings.TrimSuffix(l.Txn.Base.Definition.Folder(file.Partition), "/")] = true
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	const shown = 3
	names := slices.Sorted(maps.Keys(lacking))
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return fault.Conflict("--overwrite would drop partitions that the input lacks (%s): add --force to drop them, or use --overwrite-partitions to keep them",
		strings.Join(names, ", "))
}

// bindRecordKey spells the record key's columns as the table does.
func bindRecordKey(def *layout.Definition) error {
	if def.Precombine == "" {
		return nil
	}
	schema, names := def.Schema(), append(slices.Clone(def.RecordKey), def.Precombine)
	for i, name := range names {
		at, err := fault.Column(schema, name)
		if err != nil {
			return fmt.Errorf("--record-key or --precombine: %w", err)
		}
		field := schema.Fields[at]
		if field.Type.Nested() {
			return fault.Usage("--record-key or --precombine: column %q is %s, which has no order", field.Name, field.Type)
		}
		names[i] = field.Name
	}
	def.RecordKey, def.Precombine = names[:len(names)-1], names[len(names)-1]
	return nil
}
