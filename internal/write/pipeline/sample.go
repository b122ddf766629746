package pipeline

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
)

// needsSample reports whether planning must look at rows.
func (c *Config) needsSample() bool { return c.Table.Sort == nil || c.Table.Bloom == nil || c.explain }

// chooseKey decides the key from the first rows of the input. Call it even if the
// user named the key, as it also chooses how a large key is sampled.
//
// A named column may first appear in later input, so one that the prefix lacks is
// no error here: [collector.Finish] reports it.
func (c *Config) chooseKey(prefix shape.Chunk) (sortplan.Key, error) {
	schema := prefix.Shape.Schema()
	options := sortplan.Options{Key: c.Table.Key, Workload: c.Workload}
	for _, p := range c.Table.Partitions {
		if !p.Derived() && schema.Index(p.Column) >= 0 {
			options.Partitions = append(options.Partitions, p.Column)
		}
	}
	if open := c.withoutPartitions(c.Table.Sort); c.Table.Key == "" && len(open) > 0 {
		options.Key = open[0]
	}
	if options.Key != "" && (schema.Index(options.Key) < 0 || !c.needsSample()) {
		if at := schema.Index(options.Key); at >= 0 {
			options.Key = schema.Fields[at].Name
		}
		return sortplan.Key{Column: options.Key}, nil
	}
	batch := *prefix.Batch
	batch.Schema = schema
	return sortplan.ChooseKey(&batch, options)
}

func (c *Config) withoutPartitions(names []string) []string {
	partitions := &column.Schema{}
	for _, p := range c.Table.Partitions {
		partitions.Fields = append(partitions.Fields, column.Field{Name: p.Name})
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return partitions.Index(name) >= 0 })
}

// collector samples an input while it is parsed, and then plans.
type collector struct {
	key     sortplan.Key
	config  *Config
	sampler *keysample.Sampler[*shape.Shape]
}

func (c *Config) newCollector(key sortplan.Key) *collector {
	return &collector{key: key, config: c, sampler: keysample.New[*shape.Shape](sampleMemory(c.Budget), c.explain)}
}

// Add offers a chunk and keeps no reference to its batch. It is safe for concurrent
// use, and does nothing if the user left nothing to plan.
func (c *collector) Add(chunk shape.Chunk) {
	if !c.config.needsSample() {
		return
	}
	c.sampler.Add(keysample.Input[*shape.Shape]{
		Tag:     chunk.Shape,
		Batch:   chunk.Batch,
		Key:     chunk.Shape.Index(c.key.Column),
		Within:  chunk.Shape.Index(c.key.Within),
		Arrival: chunk.Arrival,
	})
}

// Finish returns the whole plan, with columns spelled as in the final shape. It
// checks every column that the user named. The collector must not be used again.
func (c *collector) Finish(ctx context.Context, final *shape.Shape) (sortplan.Plan, error) {
	schema := final.Schema()
	partitions, err := layout.BindPartitions(c.config.Table.Partitions, schema)
	if err != nil {
		return sortplan.Plan{}, err
	}
	result, err := c.sampler.Finish(schema, func(p keysample.Piece[*shape.Shape]) (*column.Batch, error) {
		batch, err := shape.Chunk{Shape: p.Tag, Batch: p.Batch}.In(final)
		if err != nil {
			return nil, err
		}
		// The planner writes its sample as ORC.
		for i, v := range batch.Columns {
			batch.Columns[i] = clock.Unmarked(v)
		}
		return batch, nil
	})
	if err != nil {
		return sortplan.Plan{}, err
	}
	sample := sortplan.Sample(result)
	options := sortplan.Options{
		Key:         c.key.Column,
		Sort:        c.config.Table.Sort,
		Bloom:       c.config.Table.Bloom,
		Layout:      sortplan.Layout(c.config.Table.Layout),
		Workload:    c.config.Workload,
		Compression: orcwriter.Compression(c.config.Table.Compression),
		FPP:         c.config.Table.FPP,
		Threads:     c.config.Budget.Threads,
		Explain:     c.config.explain,
	}
	var spelled []string
	for _, p := range partitions {
		options.Partitions, spelled = append(options.Partitions, p.Name), append(spelled, p.String())
		if p.Derived() {
			sample.Rows, sample.Head = withDerived(sample.Rows, p), withDerived(sample.Head, p)
		}
	}
	plan, err := sortplan.New(ctx, sample, options)
	if err != nil {
		return sortplan.Plan{}, err
	}
	plan.PartitionBy = spelled
	if c.config.Table.Key == "" && plan.Key == c.key.Column && c.key.Reason != "" {
		plan.SortReasons[plan.Key] = c.key.Reason
	}
	return plan, nil
}

// withDerived returns the batch with a column for a derived partition.
func withDerived(batch *column.Batch, p layout.Partition) *column.Batch {
	if batch == nil {
		return nil
	}
	times := batch.Columns[batch.Schema.Index(p.Column)]
	starts := column.NewVector(&column.Type{Kind: column.BigInt})
	for i := range batch.Len {
		if times.IsNull(i) {
			starts.AppendNulls(1)
		} else {
			starts.AppendInt(p.Unit.Start(times, i, p.Clock()))
		}
	}
	fields := append(slices.Clone(batch.Schema.Fields), column.Field{Name: p.Name, Type: starts.Type})
	return &column.Batch{Schema: &column.Schema{Fields: fields}, Len: batch.Len, Columns: append(slices.Clone(batch.Columns), starts)}
}
