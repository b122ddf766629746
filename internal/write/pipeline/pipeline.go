// Package pipeline turns a stream of rows into a table's files and index: it
// sorts them, plans what the user did not choose, and writes ranges of keys. It commits
// nothing.
//
// [Run] does it all in one process. [MakeRuns], [PlanRanges] and [WriteRange]
// are the same steps for tasks that share only an object store.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// Feed calls emit with every chunk of the input, and stops at its first error.
// Each worker, from 0 to Budget.Threads-1, is one goroutine.
type Feed func(ctx context.Context, emit func(worker int, chunk shape.Chunk) error) error

// Config says what to write. All but its functions is a JSON value.
type Config struct {
	// Table has what is already decided. If it has columns, they keep their ids and
	// may only widen. An empty Key is chosen from the data, and so are a Sort and a
	// Bloom that are nil rather than empty.
	Table layout.Definition `json:"table"`
	// Planned takes Key, Sort and Bloom as they are, as an existing table needs.
	Planned  bool               `json:"planned,omitempty"`
	Workload *sortplan.Workload `json:"workload,omitempty"`
	// MergedHours are the starts of the repeated hours in which some of the rows had
	// lost their pass before this run.
	MergedHours []int64 `json:"merged_hours,omitempty"`
	// CountHours asks for [Output.Hours].
	CountHours bool `json:"count_hours,omitempty"`
	// Budget has its defaults filled in.
	Budget budget.Budget `json:"budget"`

	// Lake, if set, asks for files that take the place of another engine's.
	Lake *Lake `json:"-"`
	// OnKey, if set, is told the key as soon as it is chosen.
	OnKey func(sortplan.Key) `json:"-"`
	// Progress, if set, is told the rows written, one call at a time.
	Progress func(written, total int64) `json:"-"`
	// Warn, if set, is told what the user should know before the run ends.
	Warn func(message string) `json:"-"`

	// explain asks the planner for its reasons and predictions too.
	explain bool
}

// Output is what a commit needs.
type Output struct {
	// Table has no columns if it had none and the feed gave no chunk.
	Table layout.Definition `json:"table"`
	Plan  sortplan.Plan     `json:"plan"`
	Added []segment.Added   `json:"added"`
	Rows  int64             `json:"rows"`
	// Features are those of the table format that the files need. They may repeat.
	Features []string `json:"features,omitempty"`
	// Hours counts the rows by the table's counted column, if it has one.
	Hours ledger.Hours `json:"hours,omitempty"`
}

// Run writes the feed's rows to the store. If it fails, it removes them again.
func Run(ctx context.Context, store storage.Store, feed Feed, config Config) (_ *Output, err error) {
	in := intake{config: config}
	defer func() { err = errors.Join(err, in.close()) }()
	if err := in.read(ctx, feed); err != nil {
		return nil, err
	}
	out, final, err := config.finalize(ctx, in.sorter.Shapes(), in.collector)
	if err != nil || final == nil {
		return out, err
	}
	in.collector = nil
	atOnce := parallelRanges(config.Budget, in.sorter.PackedBytes()/packedPerByte, out.Table.FileSize, out.Table.StripeSize)
	if err := in.sorter.Finish(ctx, final, extsort.Range{}, atOnce); err != nil {
		return nil, err
	}
	rows := sorted{in.sorter, in.sorter.Histogram(), final, &out.Table}
	out.Rows = rows.histogram.Rows()
	written, err := config.write(ctx, store, rows, rows.histogram.Ranges(atOnce))
	if err != nil {
		return nil, err
	}
	out.Added, out.Features, out.Hours = written.Added, written.Features, written.Hours
	return out, nil
}

func (c *Config) sortOptions(key string) extsort.Options {
	options := extsort.Options{Memory: sortMemory(c.Budget), Threads: c.Budget.Threads, SpillDir: c.Budget.SpillDir}
	for _, p := range c.Table.Partitions {
		level := extsort.Key{Column: p.Column, Unit: p.Unit, Zone: c.Table.Clock()}
		if c.Planned && p.Derived() {
			level.Zone = p.Clock()
		}
		options.By = append(options.By, level)
	}
	if key != "" {
		options.By = append(options.By, extsort.Key{Column: key, Zone: c.Table.Clock()})
	}
	return options
}

// finalize makes the schema and the plan final. The shape is nil if there is no column.
func (c *Config) finalize(ctx context.Context, shapes []*shape.Shape, collector *collector) (*Output, *shape.Shape, error) {
	out := &Output{Table: c.Table}
	table := &out.Table
	table.FillDefaults()
	final, err := c.finalShape(shapes)
	if err != nil || final == nil {
		return out, nil, err
	}
	fitWidened(table, final)
	schema := final.Schema()
	table.SetSchema(schema)
	table.Metadata = final.Metadata
	if table.Partitions, err = layout.BindPartitions(table.Partitions, schema); err != nil {
		return nil, nil, err
	}
	out.Plan = sortplan.Plan{Key: table.Key, Sort: table.Sort, Bloom: table.Bloom}
	if !c.Planned {
		table.ZonePartitions()
		if out.Plan, err = collector.Finish(ctx, final); err != nil {
			return nil, nil, err
		}
		table.Key, table.Sort, table.Bloom = out.Plan.Key, out.Plan.Sort, out.Plan.Bloom
		if c.Table.StripeSize == 0 {
			table.SetLayout(string(out.Plan.Layout))
		}
	}
	if table.PartitionIndex(table.Key) >= 0 {
		return nil, nil, fault.Usage("column %q cannot be both the key and a partition; choose another --key", table.Key)
	}
	return out, final, nil
}

func (c *Config) finalShape(shapes []*shape.Shape) (*shape.Shape, error) {
	if len(c.Table.Columns) > 0 {
		existing := shape.Of(c.Table.Schema())
		existing.Origin, existing.First, existing.Metadata = "the table", -1, c.Table.Metadata
		shapes = slices.Concat([]*shape.Shape{existing}, shapes)
	}
	if len(shapes) == 0 {
		return nil, nil
	}
	final, err := shape.Unify(shapes...)
	if err != nil || len(final.Forms) == 0 {
		return nil, err
	}
	for _, old := range c.Table.Columns {
		now := final.Forms[final.Index(old.Name)].Type
		if !widen.Holds(now, old.Type) {
			return nil, fault.Data("column %q is %s in the table, which does not widen to the input's %s", old.Name, old.Type, now)
		}
	}
	return final, nil
}

// Written is the files of some ranges.
type Written struct {
	Added []segment.Added `json:"added"`
	Files []string        `json:"files"`
	// Features and Hours are as in [Output].
	Features []string     `json:"features,omitempty"`
	Hours    ledger.Hours `json:"hours,omitempty"`
}

func (w *Written) remove(ctx context.Context, store storage.Store) error {
	names := w.Files
	for _, added := range w.Added {
		names = append(names, added.Objects()...)
	}
	for _, name := range names {
		if err := store.Delete(context.WithoutCancel(ctx), name); err != nil {
			return fmt.Errorf("remove the unfinished files (vacuum will): %w", err)
		}
	}
	return nil
}

// write writes the ranges side by side.
func (c *Config) write(ctx context.Context, store storage.Store, rows sorted, ranges []extsort.Range) (*Written, error) {
	var (
		mu    sync.Mutex
		done  int64
		total = rows.histogram.Rows()
	)
	progress := func(rows int64) {
		mu.Lock()
		defer mu.Unlock()
		if done += rows; c.Progress != nil {
			c.Progress(done, total)
		}
	}
	threads, results := max(1, c.Budget.Threads/len(ranges)), make([]Written, len(ranges))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, keys := range ranges {
		group.Go(func() error {
			files := newFileWriter(groupCtx, store, rows.table, c, threads, &results[i])
			defer files.close()
			w := rangeWriter{sorted: rows, keys: keys, files: files, progress: progress}
			w.cutter = cutter{out: files, fileSize: float64(rows.table.FileSize), stripeSize: float64(min(rows.table.StripeTarget(), rows.table.FileSize, maxStripe(c.Budget)))}
			if counted, ok := rows.table.CountedColumn(); ok && c.CountHours {
				w.hours, w.counted = &hourCounter{zone: rows.table.Clock()}, rows.final.Index(counted.Name)
				defer func() { results[i].Hours = w.hours.finish() }()
			}
			if err := w.write(groupCtx, threads); err != nil {
				return err
			}
			return files.finish()
		})
	}
	err := group.Wait()
	var all Written
	for _, r := range results {
		all.Added, all.Files = append(all.Added, r.Added...), append(all.Files, r.Files...)
		all.Features = append(all.Features, r.Features...)
		all.Hours.Merge(r.Hours)
	}
	if err != nil {
		return nil, errors.Join(err, all.remove(ctx, store))
	}
	return &all, nil
}
