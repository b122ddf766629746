package load

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// origin is a table whose rows a load reads.
type origin struct {
	*source.Table
	// whole is set if all its files are read, and self if it is also the table being written.
	whole, self bool
}

type origins []origin

// originsOf returns the tables of the pieces, in order. self may be nil.
func originsOf(pieces []source.Piece, self *source.Table) origins {
	var found origins
	files := make(map[*source.Table]int)
	for _, piece := range pieces {
		if piece.Table == nil {
			continue
		}
		if files[piece.Table.Of]++; files[piece.Table.Of] == 1 {
			found = append(found, origin{Table: piece.Table.Of, self: piece.Table.Of == self})
		}
	}
	for i, o := range found {
		found[i].whole = files[o.Table] >= o.Snapshot.Index.Totals().Files
	}
	return found
}

func (all origins) hasSelf() bool {
	return slices.ContainsFunc(all, func(o origin) bool { return o.self })
}

// agreed returns the first table's definition if all have the same setting, and else an empty one.
func (all origins) agreed(setting func(*layout.Definition) any) *layout.Definition {
	differs := func(o origin) bool {
		return !reflect.DeepEqual(setting(o.Snapshot.Definition), setting(all[0].Snapshot.Definition))
	}
	if len(all) == 0 || slices.ContainsFunc(all, differs) {
		return new(layout.Definition)
	}
	return all[0].Snapshot.Definition
}

// settings returns those of a load that reads these tables. If it defines its table
// anew, they give what the user did not, and the table that it replaces gives the rest.
func (all origins) settings(s Settings, base *snapshot.Snapshot) Settings {
	if len(all) == 0 {
		return s
	}
	def := &s.Asked
	if s.extendsTable(base) {
		// A flag that made the table must be accepted as a repeat of its plan.
		if def.Partitions != nil {
			def.Partitions = s.partitionsLike(base.Definition.Partitions)
		}
		return s
	}
	def.Timezone = cmp.Or(def.Timezone, all[0].Snapshot.Definition.Timezone)
	def.IndexFPP = all.agreed(func(d *layout.Definition) any { return d.IndexFPP }).IndexFPP
	if def.Layout == "" && def.StripeSize == 0 && s.Workload == nil {
		def.Layout = all.agreed(func(d *layout.Definition) any { return d.Layout }).Layout
	}
	def.Partitions = s.partitionsLike(inheritedPartitions(all.agreed(func(d *layout.Definition) any { return specs(d) })))
	all.inheritChanges(def)
	if from := all.agreed(func(d *layout.Definition) any { return []any{d.RecordKey, d.Precombine} }); def.Precombine == "" && (len(def.RecordKey) == 0 || def.CDC != nil) {
		def.RecordKey, def.Precombine = from.RecordKey, from.Precombine
	}
	if base == nil {
		def.WriteMode = cmp.Or(def.WriteMode, all.agreed(func(d *layout.Definition) any { return d.WriteMode }).WriteMode)
	}
	partitions := def.Partitions
	if partitions == nil && !s.Unpartitioned && base != nil {
		partitions = base.Definition.Partitions
	}
	s.inheritOrder(all.agreed(func(d *layout.Definition) any { return d.Sort }), partitions)
	// A table that is rewritten whole loses no partition's rows, however they are cut now.
	s.Force = s.Force || slices.ContainsFunc(all, func(o origin) bool { return o.self && o.whole })
	return s
}

// partitionsLike returns the partitions asked for, or else the others. A bare name such as
// day means the one of that name among the others.
func (s *Settings) partitionsLike(others []layout.Partition) []layout.Partition {
	if s.Asked.Partitions == nil && !s.Unpartitioned {
		return others
	}
	asked := slices.Clone(s.Asked.Partitions)
	for i, p := range asked {
		for _, theirs := range others {
			if !p.Derived() && strings.EqualFold(p.Name, theirs.Name) {
				asked[i] = theirs
			}
		}
	}
	return asked
}

// inheritedPartitions returns a table's partitions as flags would give them, unless they
// are another engine's, of a kind that we do not write.
func inheritedPartitions(from *layout.Definition) (partitions []layout.Partition) {
	for _, p := range from.Partitions {
		partitions = append(partitions, layout.Partition{Name: p.Name, Column: p.Column, Unit: p.Unit})
	}
	if _, err := layout.BindPartitions(partitions, from.Schema()); err != nil {
		return nil
	}
	return partitions
}

// inheritOrder takes a table's key, order and filters, unless the user asks for a new plan.
func (s *Settings) inheritOrder(from *layout.Definition, partitions []layout.Partition) {
	def := &s.Asked
	if from.Key == "" || def.Key != "" || def.Sort != nil || s.Workload != nil || isPartition(partitions, from.Key) {
		return
	}
	def.Key = from.Key
	def.Sort = slices.DeleteFunc(slices.Clone(from.Sort), func(name string) bool {
		_, isColumn := from.Column(name)
		return !isColumn || isPartition(partitions, name)
	})
	if def.Bloom != nil {
		return
	}
	def.Bloom = slices.DeleteFunc(append([]string{}, from.Bloom...), func(name string) bool {
		for declared, t := range s.Input.Types {
			if strings.EqualFold(declared, name) && !orcwriter.SupportsBloom(t) {
				return true
			}
		}
		return isPartition(partitions, name)
	})
}

func isPartition(partitions []layout.Partition, name string) bool {
	return slices.ContainsFunc(partitions, func(p layout.Partition) bool { return strings.EqualFold(p.Name, name) })
}

// addLookups gives a table that is defined anew the lookup indexes of its sources.
func (all origins) addLookups(def *layout.Definition) {
	lookups := slices.Clone(def.Lookups)
	for _, o := range all {
		for _, name := range o.Snapshot.Definition.Lookups {
			if !slices.Contains(lookups, name) {
				lookups = append(lookups, name)
			}
		}
	}
	def.Lookups = slices.DeleteFunc(lookups, func(name string) bool { return isPartition(def.Partitions, name) })
}

// input returns the input flags that the tables remember, or nil.
func (all origins) input() *layout.Input {
	return all.agreed(func(d *layout.Definition) any { return d.Input }).Input
}

// copyQuarantines stores the bad records of the other tables that are read whole. Those of
// a part cannot be told from the rest.
func (l *Load) copyQuarantines(ctx context.Context) (copies []quarantine.Object, err error) {
	for _, o := range l.origins {
		switch {
		case o.self:
		case o.whole:
			copied, err := quarantine.Copy(ctx, o.Store, l.Txn.Store(), o.Snapshot.Quarantine, nil)
			if err != nil {
				return nil, err
			}
			copies = append(copies, copied...)
		case len(o.Snapshot.Ledger.Runs)+len(o.Snapshot.Quarantine) > 0:
			l.events.warnf("only part of %s is read: its bad records stay behind, and its whole ledger is taken over, so ingest will not load the rest of its source files' rows", o.Location)
		}
	}
	return copies, nil
}

// carryRecords adds what the other tables have taken in to the next snapshot's record, so
// that no file, token or stream is loaded again on top of its rows.
func (l *Load) carryRecords(ctx context.Context, a *commit.Attempt) (err error) {
	next, replaces := a.Next, l.Settings.Operation == snapshot.Overwrite
	for _, o := range l.origins {
		if o.self {
			continue
		}
		theirs := o.Snapshot
		stamp := ledger.Stamp{Snapshot: next.Number, Zone: theirs.Definition.Clock().String()}
		if next.Ledger, err = l.Ledger.Absorb(ctx, next.Ledger, o.Store, theirs.Ledger, stamp, replaces, snapshot.NewID); err != nil {
			return err
		}
		next.Ledger.Watermarks = overlay(maps.Clone(theirs.Ledger.Watermarks), next.Ledger.Watermarks)
		if replaces {
			next.Positions = overlay(next.Positions, theirs.Positions)
		} else {
			next.Positions = overlay(maps.Clone(theirs.Positions), next.Positions)
		}
	}
	return nil
}
