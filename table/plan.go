package table

import (
	"context"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
)

// PlanOptions configure [Plan]. The zero value leaves every choice to the planner.
type PlanOptions struct {
	Input InputOptions
	// Key, Sort, Bloom and Workload mean what they do in [sortplan.Options].
	Key         string
	Sort, Bloom []string
	Workload    *sortplan.Workload
	// PartitionBy is a list such as "region,day(event_time)".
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
	config, reading, err := options.settings()
	if err != nil {
		return nil, err
	}
	pieces, err := source.Resolve(ctx, sources, reading.Input)
	if err != nil {
		return nil, err
	}
	if options.Progress != nil {
		reading.Progress = load.BytesRead(pieces, options.Progress)
	}
	var read *source.Report
	schema, plan, err := pipeline.Plan(ctx, func(ctx context.Context, emit func(int, shape.Chunk) error) (err error) {
		read, err = source.Read(ctx, pieces, reading, emit)
		return err
	}, config)
	if err != nil {
		return nil, err
	}
	return &PlanReport{
		Plan: plan, Schema: schema, Dialects: dialects(read.Files),
		InputBytes: read.Bytes, BadRecords: read.Rejected, Warnings: read.Warnings,
	}, nil
}

func (o PlanOptions) settings() (config pipeline.Config, reading source.Options, err error) {
	if err := (orcwriter.Options{Compression: o.Compression}).Validate(); err != nil {
		return config, reading, err
	}
	config = pipeline.Config{Workload: o.Workload, Budget: Resources{Threads: o.Threads}.budget()}
	config.Table = layout.Definition{Key: o.Key, Sort: o.Sort, Bloom: o.Bloom, Compression: string(o.Compression)}
	if config.Table.Partitions, err = layout.ParsePartitions(o.PartitionBy); err != nil {
		return config, reading, err
	}
	reading = source.Options{Input: source.Input(o.Input), Threads: config.Budget.Threads, ChunkBytes: config.Budget.ChunkBytes()}
	if reading.Zone, err = time.LoadLocation(o.Timezone); err != nil {
		return config, reading, fault.Usage("unknown time zone %q: write a name such as Europe/Paris", o.Timezone)
	}
	return config, reading, nil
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
