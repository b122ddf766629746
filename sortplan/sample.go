package sortplan

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
)

// Sample is the part of an input from which a plan is made. A small input can be
// its own sample: set Rows alone.
type Sample struct {
	// Rows holds whole keys, in arrival order.
	Rows *column.Batch
	// Head holds the first rows of the input. If it is nil, Rows stands in.
	Head *column.Batch
	// Total is the number of rows in the input. Zero means those of Rows.
	Total int64
	// TopKeyShare is the share of the input that the most frequent key has.
	TopKeyShare float64
}

// DefaultSampleMemory is a budget that does not limit a sample of ordinary rows.
const DefaultSampleMemory = 32 << 20

// Sampler keeps whole keys, chosen by hash, from batches of one schema. It is not
// safe for concurrent use.
type Sampler struct {
	schema      *column.Schema
	key, within int
	arrival     int64
	rows        *keysample.Sampler[struct{}]
}

// NewSampler returns a sampler that holds about memory bytes at most.
func NewSampler(schema *column.Schema, key Key, memory int64) *Sampler {
	return &Sampler{
		schema: schema,
		key:    schema.Index(key.Column),
		within: schema.Index(key.Within),
		rows:   keysample.New[struct{}](memory, true),
	}
}

// Add offers the next rows of the input, and keeps no reference to the batch.
func (s *Sampler) Add(batch *column.Batch) {
	s.rows.Add(keysample.Input[struct{}]{Batch: batch, Key: s.key, Within: s.within, Arrival: s.arrival})
	s.arrival += int64(batch.Len)
}

// Sample returns the sample. The sampler must not be used again.
func (s *Sampler) Sample() Sample {
	// Only a conversion can fail, and there is none.
	result, _ := s.rows.Finish(s.schema, func(p keysample.Piece[struct{}]) (*column.Batch, error) { return p.Batch, nil })
	return Sample(result)
}
