package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/sortplan"
)

// Settings are the user's choices, checked. Package table makes them, in one
// function that every command shares. All that a task needs is a JSON value.
type Settings struct {
	// Operation is snapshot.Rewrite, Append, Overwrite, OverwritePartitions or Ingest.
	Operation string       `json:"operation"`
	Force     bool         `json:"force,omitempty"`
	Input     source.Input `json:"input"`

	// Asked has the parts of a definition that the user gave. What is zero or nil is
	// left to the table or the planner.
	Asked layout.Definition `json:"asked"`
	// LayoutFromPlan says that a saved plan gave Asked.Layout. A table that is extended then keeps its own.
	LayoutFromPlan bool `json:"layout_from_plan,omitempty"`
	// Unpartitioned asks for no partitions, where none in Asked would mean the table's.
	Unpartitioned bool               `json:"unpartitioned,omitempty"`
	Workload      *sortplan.Workload `json:"workload,omitempty"`

	// Budget keeps its zeros, as a task on another machine has other defaults.
	Budget budget.Budget `json:"budget"`
	Engine Engine        `json:"-"`

	Token     string            `json:"token,omitempty"`
	Positions map[string]string `json:"positions,omitempty"`
	// Template is for the definition of a fan-out's table of the rest, if that has none yet.
	Template *layout.Definition `json:"template,omitempty"`
	// Stream says that an append reads messages, and that its Positions follow on from the table's.
	Stream bool `json:"-"`
	// Streams is what a stream's commit records of it, by topic.
	Streams map[string]ledger.Stream `json:"-"`
	// NoBad stops a stream at any bad message. Without it, no limit means that all are quarantined.
	NoBad bool `json:"-"`
	// Correction, if set, makes an ingest replace the earlier versions of its files.
	Correction *Correction `json:"-"`
	// UserFlags is set by Begin to Input as it was before the table's flags completed it, without Storage.
	UserFlags source.Input `json:"user_flags,omitzero"`
	// Guarded is set by Begin, if the table has holds or erased values.
	Guarded *Guarded `json:"guarded,omitempty"`

	// location is the table's.
	location string
}

// extendsTable reports whether the rows join those of an existing table, under its plan.
func (s *Settings) extendsTable(base *snapshot.Snapshot) bool {
	return base != nil && len(base.Definition.Columns) > 0 && s.Operation != snapshot.Overwrite
}

// config returns what the pipeline is to write, on top of base, which may be nil.
func (s *Settings) config(base *snapshot.Snapshot) (config pipeline.Config, err error) {
	config = pipeline.Config{Table: s.Asked, Workload: s.Workload, Budget: s.Budget.WithDefaults(), CountHours: true}
	switch def := &config.Table; {
	case s.extendsTable(base):
		config.Planned = true
		config.Table, err = s.extend(*base.Definition, def)
	case base != nil:
		if def.Partitions == nil && !s.Unpartitioned {
			def.Partitions = base.Definition.Partitions
		}
		def.Timezone, def.Lookups = cmp.Or(def.Timezone, base.Definition.Timezone), base.Definition.Lookups
		def.WriteMode = cmp.Or(def.WriteMode, base.Definition.WriteMode)
		if def.Layout == "" && def.StripeSize == 0 && len(base.Definition.Columns) > 0 {
			def.Layout = base.Definition.LayoutName() // a workload chooses only for a new table
		}
	}
	if err == nil {
		err = s.followChanges(&config.Table, base)
	}
	if !config.Planned {
		if config.Table.StripeSize != 0 {
			config.Table.Layout = config.Table.LayoutName() // a workload does not overrule the size
		}
		config.Table.NameFoldersAnew()
		config.Table.SetWriteMode(config.Table.WriteMode)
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
	return table, table.CheckLayout()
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
		return !cannotFilter(table, name) && !slices.ContainsFunc(table.Bloom, func(has string) bool { return strings.EqualFold(has, name) })
	}
	recordKey := []string{"--record-key", nameList(asked.RecordKey), "--precombine", asked.Precombine}
	filters := slices.Concat(table.Bloom, slices.DeleteFunc(slices.Clone(asked.Bloom), func(name string) bool { return !lacksFilter(name) }))
	var first string
	var changes []string
	for _, flag := range []struct {
		name    string
		differs bool
		table   []string
		// change is what alter takes to meet the flag.
		change []string
	}{
		{"--key", asked.Key != "" && !strings.EqualFold(asked.Key, table.Key), []string{table.Key}, []string{"--key", asked.Key}},
		{"--sort", !sameNames(order, tableOrder[:min(len(order), len(tableOrder))]), table.Sort, []string{"--sort", nameList(asked.Sort)}},
		{"--bloom", slices.ContainsFunc(asked.Bloom, lacksFilter), table.Bloom, []string{"--bloom", nameList(filters)}},
		{
			"--partition-by", (asked.Partitions != nil || s.Unpartitioned) && !sameNames(specs(asked), specs(table)), specs(table),
			[]string{"--partition-by", cmp.Or(strings.Join(specs(asked), ","), "none")},
		},
		{
			"--layout", asked.Layout != "" && !s.LayoutFromPlan && asked.Layout != table.LayoutName(), []string{table.LayoutName()},
			[]string{"--layout", asked.Layout},
		},
		{"--write-mode", asked.WriteMode != "" && asked.WriteMode != table.WriteModeName(), []string{table.WriteModeName()}, []string{"--write-mode", asked.WriteMode}},
		{"--timezone", asked.Timezone != "" && asked.Timezone != cmp.Or(table.Timezone, "UTC"), []string{cmp.Or(table.Timezone, "UTC")}, []string{"--timezone", asked.Timezone}},
		{"--record-key", asked.Precombine != "" && table.Precombine != "" && !sameNames(asked.RecordKey, table.RecordKey), table.RecordKey, recordKey},
		{"--precombine", asked.Precombine != "" && table.Precombine != "" && !strings.EqualFold(asked.Precombine, table.Precombine), []string{table.Precombine}, recordKey},
	} {
		if flag.differs && !slices.Contains(changes, flag.change[0]) {
			first = cmp.Or(first, flag.name+" differs from the table's, which is "+cmp.Or(strings.Join(flag.table, ","), "none"))
			changes = append(changes, flag.change...)
		}
	}
	if first == "" {
		return nil
	}
	return fault.Usage("%s: leave the flag out, or first change the table: %s", first, fault.Command(append([]string{"orcsmith", "alter", s.location}, changes...)...))
}

// nameList spells columns as a flag takes them.
func nameList(names []string) string {
	texts := slices.Clone(names)
	for i, name := range texts {
		if strings.ContainsAny(name, `,"`) || name != strings.TrimSpace(name) || name == "none" {
			texts[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	return strings.Join(texts, ",")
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
