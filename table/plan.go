package table

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
)

// PlanOptions configure [Plan]. The zero value leaves every choice to the planner.
type PlanOptions struct {
	Input InputOptions
	// Key, Sort, Bloom, Layout and Workload mean what they do in [sortplan.Options].
	Key         string
	Sort, Bloom []string
	Layout      sortplan.Layout
	Workload    *sortplan.Workload
	// PartitionBy is a list such as "region,day(event_time)", or "none".
	PartitionBy string
	// Timezone is the table's, such as "Europe/Paris". It is UTC by default.
	Timezone    string
	Compression orcwriter.Compression
	// Threads is GOMAXPROCS by default.
	Threads int
	// Progress, if set, is told the bytes read so far and in all, one call at a
	// time. The total is 0 if it is unknown.
	Progress func(done, total int64)
}

// PlanReport is a plan, with what reading its input showed. [sortplan.Parse] reads
// its JSON as a plan.
type PlanReport struct {
	sortplan.Plan
	Schema *column.Schema `json:"schema"`
	// Dialects describes, in words, each format found.
	Dialects []Dialect `json:"dialects"`
	// InputBytes is the stored size of the sources.
	InputBytes int64 `json:"input_bytes"`
	// BadRecords is the number that a rewrite would put in quarantine.
	BadRecords int64    `json:"bad_records"`
	Warnings   []string `json:"warnings,omitempty"`
}

// Dialect is a format in which some of the sources are written.
type Dialect struct {
	Description string `json:"description"`
	Files       int    `json:"files"`
	FirstFile   string `json:"first_file"`
}

// Plan reads the sources and returns the plan that a rewrite of them would follow,
// with its reasons and predicted size. It writes nothing.
func Plan(ctx context.Context, sources []string, options PlanOptions) (*PlanReport, error) {
	rewrite := options.asRewrite()
	settings, err := rewrite.settings()
	if err != nil {
		return nil, err
	}
	found, err := load.Plan(ctx, sources, settings, rewrite.events())
	if err != nil {
		return nil, err
	}
	return &PlanReport{
		Plan: found.Plan, Schema: found.Schema, Dialects: dialects(found.Read.Files),
		InputBytes: found.Read.Bytes, BadRecords: found.Read.Rejected, Warnings: found.Read.Warnings,
	}, nil
}

// asRewrite returns the options of the rewrite that is being planned.
func (o *PlanOptions) asRewrite() *RewriteOptions {
	rewrite := &RewriteOptions{
		Input: o.Input, Key: o.Key, Sort: o.Sort, Bloom: o.Bloom, Layout: o.Layout, Workload: o.Workload,
		PartitionBy: o.PartitionBy, Timezone: o.Timezone, Compression: o.Compression, Resources: Resources{Threads: o.Threads},
	}
	if o.Progress != nil {
		rewrite.Progress = func(_ Stage, done, total int64) { o.Progress(done, total) }
	}
	return rewrite
}

func dialects(files []source.FileReport) []Dialect {
	found := []Dialect{}
	at := map[string]int{}
	for _, file := range files {
		if _, ok := at[file.Dialect]; !ok {
			at[file.Dialect] = len(found)
			found = append(found, Dialect{Description: file.Dialect, FirstFile: file.Location})
		}
		found[at[file.Dialect]].Files++
	}
	return found
}
