package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/sortplan"
)

// minSize is the least file or stripe size. A smaller one is a size without its unit.
const minSize = 1 << 10

// Settings are the user's choices, as a JSON value. table.RewriteOptions
// documents them. What is zero or nil is left to the table or the planner.
type Settings struct {
	// Operation is snapshot.Rewrite, Append, Overwrite, OverwritePartitions or Ingest.
	Operation string       `json:"operation"`
	Force     bool         `json:"force,omitempty"`
	Input     source.Input `json:"input"`

	Key         string             `json:"key,omitempty"`
	Sort        []string           `json:"sort"`
	Bloom       []string           `json:"bloom"`
	Plan        *sortplan.Plan     `json:"plan,omitempty"`
	Workload    *sortplan.Workload `json:"workload,omitempty"`
	PartitionBy string             `json:"partition_by,omitempty"`
	Timezone    string             `json:"timezone,omitempty"`
	RecordKey   []string           `json:"record_key,omitempty"`
	Precombine  string             `json:"precombine,omitempty"`

	FPP         float64 `json:"fpp,omitempty"`
	FileSize    int64   `json:"file_size,omitempty"`
	StripeSize  int64   `json:"stripe_size,omitempty"`
	Compression string  `json:"compression,omitempty"`
	Effort      string  `json:"effort,omitempty"`
	BloomSizing string  `json:"bloom_sizing,omitempty"`

	Memory   int64  `json:"memory,omitempty"`
	Threads  int    `json:"threads,omitempty"`
	SpillDir string `json:"spill_dir,omitempty"`

	Token     string            `json:"token,omitempty"`
	Positions map[string]string `json:"positions,omitempty"`
}

// unpartitioned is the PartitionBy that does not inherit the table's.
const unpartitioned = "none"

// asked returns, checked, the parts of a definition that the settings give.
func (s *Settings) asked() (def layout.Definition, err error) {
	def = layout.Definition{
		Key: s.Key, Sort: s.Sort, Bloom: s.Bloom, Timezone: s.Timezone, RecordKey: s.RecordKey, Precombine: s.Precombine,
		FPP: s.FPP, FileSize: s.FileSize, StripeSize: s.StripeSize, Compression: s.Compression, Effort: s.Effort, BloomSizing: s.BloomSizing,
	}
	spec := s.PartitionBy
	if plan := s.Plan; plan != nil {
		def.Key, spec = cmp.Or(def.Key, plan.Key), cmp.Or(spec, strings.Join(plan.PartitionBy, ","))
		if def.Sort == nil {
			def.Sort = plan.Sort
		}
		if def.Bloom == nil {
			def.Bloom = plan.Bloom
		}
	}
	if spec != unpartitioned {
		if def.Partitions, err = layout.ParsePartitions(spec); err != nil {
			return def, err
		}
	}
	if _, err := def.Zone(); err != nil || def.Timezone == "Local" {
		return def, fault.Usage("unknown time zone %q: write a name such as Europe/Paris", def.Timezone)
	}
	switch {
	case (len(s.RecordKey) == 0) != (s.Precombine == ""):
		return def, fault.Usage("--record-key and --precombine go together: of the rows with one record key, that with the greatest precombine value wins")
	case s.FileSize != 0 && s.FileSize < minSize, s.StripeSize != 0 && s.StripeSize < minSize:
		return def, fault.Usage("--file-size and --stripe-size must be at least 1KiB: write a size like 256MiB")
	case s.Memory < 0, s.Threads < 0:
		return def, fault.Usage("--memory and --threads cannot be negative")
	}
	return def, pipeline.WriterOptions(&def).Validate()
}

// extendsTable reports whether the rows join those of an existing table, under its plan.
func (s *Settings) extendsTable(base *snapshot.Snapshot) bool {
	return base != nil && len(base.Definition.Columns) > 0 && s.Operation != snapshot.Overwrite
}

// config returns what the pipeline is to write, on top of base, which may be nil.
func (s *Settings) config(base *snapshot.Snapshot) (config pipeline.Config, err error) {
	config = pipeline.Config{Workload: s.Workload, Budget: budget.Budget{Memory: s.Memory, Threads: s.Threads, SpillDir: s.SpillDir}.WithDefaults()}
	if config.Table, err = s.asked(); err != nil {
		return config, err
	}
	switch def := &config.Table; {
	case s.extendsTable(base):
		config.Planned = true
		config.Table, err = s.extend(*base.Definition, def)
	case base != nil:
		if def.Partitions == nil && s.PartitionBy != unpartitioned {
			def.Partitions = base.Definition.Partitions
		}
		def.Timezone, def.Lookups = cmp.Or(def.Timezone, base.Definition.Timezone), base.Definition.Lookups
	}
	if err == nil && s.Operation == snapshot.OverwritePartitions && len(config.Table.Partitions) == 0 {
		err = fault.Usage("--overwrite-partitions needs a table with partitions; to replace all rows use --overwrite")
	}
	return config, err
}

// extend returns the table's definition for this run. What was asked may repeat
// its plan, give it a record key, and change how this run's files are written.
func (s *Settings) extend(table layout.Definition, asked *layout.Definition) (layout.Definition, error) {
	if err := s.checkRepeats(&table, asked); err != nil {
		return table, err
	}
	if len(table.RecordKey) == 0 {
		table.RecordKey, table.Precombine = asked.RecordKey, asked.Precombine
	}
	setWriting(&table, asked)
	return table, nil
}

// setWriting copies the settings that may differ from file to file, where from has them.
func setWriting(def, from *layout.Definition) {
	def.FPP, def.FileSize, def.StripeSize = cmp.Or(from.FPP, def.FPP), cmp.Or(from.FileSize, def.FileSize), cmp.Or(from.StripeSize, def.StripeSize)
	def.Compression, def.Effort, def.BloomSizing = cmp.Or(from.Compression, def.Compression), cmp.Or(from.Effort, def.Effort), cmp.Or(from.BloomSizing, def.BloomSizing)
}

func (s *Settings) checkRepeats(table, asked *layout.Definition) error {
	sameNames := func(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }
	order, tableOrder := afterKey(table, asked.Sort), afterKey(table, table.Sort)
	lacksFilter := func(name string) bool {
		return !slices.ContainsFunc(table.Bloom, func(has string) bool { return strings.EqualFold(has, name) })
	}
	for _, flag := range []struct {
		name    string
		differs bool
		table   []string
	}{
		{"--key", asked.Key != "" && !strings.EqualFold(asked.Key, table.Key), []string{table.Key}},
		{"--sort", !sameNames(order, tableOrder[:min(len(order), len(tableOrder))]), table.Sort},
		{"--bloom", slices.ContainsFunc(asked.Bloom, lacksFilter), table.Bloom},
		{"--partition-by", (asked.Partitions != nil || s.PartitionBy == unpartitioned) && !sameNames(specs(asked), specs(table)), specs(table)},
		{"--timezone", asked.Timezone != "" && asked.Timezone != cmp.Or(table.Timezone, "UTC"), []string{cmp.Or(table.Timezone, "UTC")}},
		{"--record-key", asked.Precombine != "" && table.Precombine != "" && !sameNames(asked.RecordKey, table.RecordKey), table.RecordKey},
		{"--precombine", asked.Precombine != "" && table.Precombine != "" && !strings.EqualFold(asked.Precombine, table.Precombine), []string{table.Precombine}},
	} {
		if flag.differs {
			return fault.Usage("%s differs from the table's, which is %s: leave the flag out, or replace the table with rewrite --overwrite",
				flag.name, cmp.Or(strings.Join(flag.table, ","), "none"))
		}
	}
	return nil
}

// afterKey returns an order without the columns that come first in any case.
func afterKey(table *layout.Definition, order []string) []string {
	return slices.DeleteFunc(slices.Clone(order), func(name string) bool {
		return strings.EqualFold(name, table.Key) || table.PartitionIndex(name) >= 0
	})
}

func specs(def *layout.Definition) []string {
	var specs []string
	for _, p := range def.Partitions {
		specs = append(specs, p.String())
	}
	return specs
}
