package pipeline

import (
	"context"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/sortplan"
)

// Plan returns the final schema, and the plan that Run would follow with its
// explanation. It keeps only a sample of the rows, and writes nothing.
func Plan(ctx context.Context, feed Feed, config Config) (*column.Schema, sortplan.Plan, error) {
	config.explain = true
	return plan(ctx, feed, config)
}

// Choose is [Plan] without the explanation, which takes time.
func Choose(ctx context.Context, feed Feed, config Config) (sortplan.Plan, error) {
	_, chosen, err := plan(ctx, feed, config)
	return chosen, err
}

func plan(ctx context.Context, feed Feed, config Config) (*column.Schema, sortplan.Plan, error) {
	s := sampling{config: config, seen: map[*shape.Shape]bool{}}
	if err := feed(ctx, s.add); err != nil {
		return nil, sortplan.Plan{}, err
	}
	if s.collector == nil {
		if err := s.start(); err != nil {
			return nil, sortplan.Plan{}, err
		}
	}
	out, final, err := config.finalize(ctx, s.shapes, s.collector)
	if err != nil {
		return nil, sortplan.Plan{}, err
	}
	if final == nil {
		return &column.Schema{}, sortplan.Plan{Sort: []string{}, Bloom: []string{}}, nil
	}
	return final.Schema(), out.Plan, nil
}

// sampling takes in the input as [intake] does, but keeps only the sample.
type sampling struct {
	config Config

	mu        sync.Mutex
	seen      map[*shape.Shape]bool
	shapes    []*shape.Shape
	prefix    prefix
	collector *collector
}

func (s *sampling) add(_ int, chunk shape.Chunk) error {
	collector, err := s.admit(chunk)
	if collector != nil {
		collector.Add(chunk)
	}
	return err
}

// admit returns the collector for a chunk, or nil if the chunk joined the prefix.
func (s *sampling) admit(chunk shape.Chunk) (*collector, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.seen[chunk.Shape] {
		s.seen[chunk.Shape], s.shapes = true, append(s.shapes, chunk.Shape)
	}
	if s.collector != nil {
		return s.collector, nil
	}
	if s.prefix.add(chunk); !s.prefix.full(s.config.Budget) {
		return nil, nil
	}
	return nil, s.start()
}

func (s *sampling) start() error {
	key, err := s.prefix.chooseKey(&s.config)
	if err != nil {
		return err
	}
	s.collector = s.config.newCollector(key)
	for _, chunk := range s.prefix.chunks {
		s.collector.Add(chunk)
	}
	s.prefix = prefix{}
	return nil
}
