package pipeline

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
)

// planRequest holds what the user fixed. The fields mean what those of
// [sortplan.Options] do: a nil Sort or Bloom is open, and an empty one is not.
type planRequest struct {
	Key         string             `json:"key,omitempty"`
	Sort        []string           `json:"sort"`
	Bloom       []string           `json:"bloom"`
	Partitions  []layout.Partition `json:"partitions,omitempty"`
	Workload    *sortplan.Workload `json:"workload,omitempty"`
	Compression string             `json:"compression,omitempty"`
	FPP         float64            `json:"fpp,omitempty"`
	Threads     int                `json:"threads,omitempty"`
	Explain     bool               `json:"explain,omitempty"`
}

func (r planRequest) needsSample() bool { return r.Sort == nil || r.Bloom == nil || r.Explain }

// chooseKey settles the key from the first rows of the input. Call it even if the
// request names the key, as it also chooses how a large key is sampled.
//
// A named column may first appear in later input, so one that the prefix lacks is
// no error here: [collector.Finish] reports it.
func chooseKey(prefix shape.Chunk, r planRequest) (sortplan.Key, error) {
	schema := prefix.Shape.Schema()
	options := sortplan.Options{Key: r.Key, Workload: r.Workload}
	for _, p := range r.Partitions {
		if !p.Derived() && schema.Index(p.Column) >= 0 {
			options.Partitions = append(options.Partitions, p.Column)
		}
	}
	if open := r.withoutPartitions(r.Sort); r.Key == "" && len(open) > 0 {
		options.Key = open[0]
	}
	if options.Key != "" && (schema.Index(options.Key) < 0 || !r.needsSample()) {
		if c := schema.Index(options.Key); c >= 0 {
			options.Key = schema.Fields[c].Name
		}
		return sortplan.Key{Column: options.Key}, nil
	}
	batch := *prefix.Batch
	batch.Schema = schema
	return sortplan.ChooseKey(&batch, options)
}

func (r planRequest) withoutPartitions(names []string) []string {
	partitions := &column.Schema{}
	for _, p := range r.Partitions {
		partitions.Fields = append(partitions.Fields, column.Field{Name: p.Name})
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return partitions.Index(name) >= 0 })
}

// collector samples an input while it is parsed, and then plans.
type collector struct {
	key     sortplan.Key
	request planRequest
	sampler *keysample.Sampler[*shape.Shape]
}

// newCollector returns a collector that holds about budget bytes at most. It
// never needs more than [sortplan.DefaultSampleMemory].
func newCollector(key sortplan.Key, r planRequest, budget int64) *collector {
	return &collector{key: key, request: r, sampler: keysample.New[*shape.Shape](budget, r.Explain)}
}

// Add offers a chunk and keeps no reference to its batch. It is safe for concurrent
// use, and does nothing if the request leaves nothing open.
func (c *collector) Add(chunk shape.Chunk) {
	if !c.request.needsSample() {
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
// checks every column that the request names. The collector must not be used again.
func (c *collector) Finish(ctx context.Context, final *shape.Shape) (sortplan.Plan, error) {
	schema := final.Schema()
	partitions, err := layout.BindPartitions(c.request.Partitions, schema)
	if err != nil {
		return sortplan.Plan{}, err
	}
	result, err := c.sampler.Finish(schema, func(p keysample.Piece[*shape.Shape]) (*column.Batch, error) {
		return shape.Chunk{Shape: p.Tag, Batch: p.Batch}.In(final)
	})
	if err != nil {
		return sortplan.Plan{}, err
	}
	sample := sortplan.Sample(result)
	options := sortplan.Options{
		Key:         c.key.Column,
		Sort:        c.request.Sort,
		Bloom:       c.request.Bloom,
		Workload:    c.request.Workload,
		Compression: orcwriter.Compression(c.request.Compression),
		FPP:         c.request.FPP,
		Threads:     c.request.Threads,
		Explain:     c.request.Explain,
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
	if c.request.Key == "" && plan.Key == c.key.Column && c.key.Reason != "" {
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
			starts.AppendInt(p.Unit.Start(times, i))
		}
	}
	fields := append(slices.Clone(batch.Schema.Fields), column.Field{Name: p.Name, Type: starts.Type})
	return &column.Batch{Schema: &column.Schema{Fields: fields}, Len: batch.Len, Columns: append(slices.Clone(batch.Columns), starts)}
}
