package table

import (
	"cmp"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
)

const (
	// minSize is the least file or stripe size. Whoever gives less has probably left out the unit.
	minSize = 1 << 10
	// unpartitioned asks for no partitions. An empty PartitionBy would keep those of the table.
	unpartitioned = "none"
)

var operations = map[Mode]string{
	Create: snapshot.Rewrite, Append: snapshot.Append, Overwrite: snapshot.Overwrite, OverwritePartitions: snapshot.OverwritePartitions,
}

// settings checks the options. [Plan], [Rewrite], [Write] and [Ingest] all come
// through here, so they agree on what is valid, and later steps need not check again.
func (o *RewriteOptions) settings() (s load.Settings, err error) {
	s = load.Settings{
		Operation: operations[o.Mode], Force: o.Force, Input: source.Input(o.Input),
		Unpartitioned: o.PartitionBy == unpartitioned, Workload: o.Workload,
		Budget: budget.Budget(o.Resources), Engine: load.Engine(o.Engine), Token: o.Token, Positions: o.Positions,
	}
	if s.Operation == "" {
		return s, fault.Usage("unknown mode %d", o.Mode)
	}
	if s.Asked, err = o.definition(); err != nil {
		return s, err
	}
	s.LayoutFromPlan = o.Layout == "" && s.Asked.Layout != ""
	_, zoneErr := s.Asked.Zone()
	switch {
	case zoneErr != nil, o.Timezone == "Local":
		return s, fault.Usage("unknown time zone %q: write a name such as Europe/Paris", o.Timezone)
	case len(o.RecordKey) == 0 && o.Precombine != "" && o.CDC == "":
		return s, load.ErrHalfRecordKey
	case o.FileSize != 0 && o.FileSize < minSize, o.StripeSize != 0 && o.StripeSize < minSize:
		return s, fault.Usage("--file-size and --stripe-size must be at least 1KiB: write a size like 256MiB")
	case o.Memory < 0, o.Threads < 0:
		return s, fault.Usage("--memory and --threads cannot be negative")
	}
	if err := cmp.Or(s.Asked.CheckLayout(), layout.CheckWriteMode(s.Asked.WriteMode), s.Asked.CDC.Check(), s.Input.ValidateForTable()); err != nil {
		return s, err
	}
	return s, pipeline.WriterOptions(&s.Asked).Validate()
}

// definition returns the parts of a table's definition that the options give.
func (o *RewriteOptions) definition() (def layout.Definition, err error) {
	def = layout.Definition{
		Key: o.Key, Sort: o.Sort, Bloom: o.Bloom, Timezone: o.Timezone, RecordKey: o.RecordKey, Precombine: o.Precombine,
		FPP: o.FPP, FileSize: o.FileSize, StripeSize: o.StripeSize, Layout: string(o.Layout), WriteMode: string(o.WriteMode),
		Compression: string(o.Compression), Effort: string(o.Effort), BloomSizing: string(o.BloomSizing),
	}
	if o.CDC != "" || o.CDCTables != nil || o.CDCDecimals != "" {
		def.CDC = &layout.CDC{Format: o.CDC, Tables: o.CDCTables, Decimals: o.CDCDecimals}
	}
	spec := o.PartitionBy
	if plan := o.Plan; plan != nil {
		def.Key, spec = cmp.Or(def.Key, plan.Key), cmp.Or(spec, strings.Join(plan.PartitionBy, ","))
		if o.StripeSize <= layout.MaxLookupStripeSize { // a larger size overrules the plan, as any flag does
			def.Layout = cmp.Or(def.Layout, string(plan.Layout))
		}
		if def.Sort == nil {
			def.Sort = plan.Sort
		}
		if def.Bloom == nil {
			def.Bloom = plan.Bloom
		}
	}
	if spec != unpartitioned {
		def.Partitions, err = layout.ParsePartitions(spec)
	}
	return def, err
}

func (o *RewriteOptions) events() load.Events {
	events := load.Events{OnKey: o.OnKey, Warn: o.Warn}
	if o.Progress != nil {
		events.Progress = func(stage string, done, total int64) { o.Progress(Stage(stage), done, total) }
	}
	return events
}
