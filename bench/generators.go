package bench

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/harness/voicegen"
)

// generator is a source of dumps, with the parts that its columns play in the queries.
type generator struct {
	// name is for Config.Generators, and rows is what the report calls its records.
	name, rows string
	write      func(ctx context.Context, w io.Writer, rows int64, day int) error
	// order is the best that is known. It starts with the key, which is a telephone number.
	order, bloom []string
	// callee is empty if a record has only one party.
	callee, sim, handset, cell, when string
	// measure is a whole number, and groups are two columns of text with few values and no nulls.
	measure string
	groups  [2]string
	// ownTypes are the values of record_type with which the key is a subscriber's. With none, it always is.
	ownTypes []string
}

var generators = []*generator{
	{
		name: "cdr", rows: "generated rows", order: cdrgen.BestOrder(), bloom: cdrgen.BloomColumns(),
		sim: "imsi", handset: "imei", cell: "cell_id", when: "event_time", measure: "bytes_down", groups: [2]string{"region", "radio"},
		write: func(ctx context.Context, w io.Writer, rows int64, day int) error {
			return cdrgen.Write(ctx, w, cdrgen.Options{Rows: rows, Seed: 1, Day: day})
		},
	},
	{
		name: "voice", rows: "generated voice rows", order: []string{"caller", "start_time"}, bloom: []string{"caller", "callee", "imsi"},
		callee: "callee", sim: "imsi", handset: "imei", cell: "first_cell", when: "start_time", measure: "duration", groups: [2]string{"switch", "radio"},
		ownTypes: []string{voicegen.OutgoingCall, voicegen.OutgoingSMS},
		write: func(ctx context.Context, w io.Writer, rows int64, day int) error {
			return voicegen.Write(ctx, w, voicegen.Options{Rows: rows, Seed: 1, Date: dateOf(day)})
		},
	},
}

func dateOf(day int) time.Time { return cdrgen.Options{Day: day}.Date() }

func dayOf(day int) string { return dateOf(day).Format(time.DateOnly) }

func generatorNames() (names []string) {
	for _, g := range generators {
		names = append(names, g.name)
	}
	return names
}

// chosenGenerators returns those that were asked for, or else the first.
func (c *Config) chosenGenerators() []*generator {
	if len(c.Generators) == 0 {
		return generators[:1]
	}
	return slices.DeleteFunc(slices.Clone(generators), func(g *generator) bool { return !slices.Contains(c.Generators, g.name) })
}

// eachDataset visits the user's dump, or else each generator's dump of each size.
func (s *session) eachDataset(ctx context.Context, sizes []int64, visit func(context.Context, *dataset) error) error {
	if s.Input != "" {
		d, err := s.usersDataset(ctx)
		if err != nil {
			return err
		}
		return visit(ctx, d)
	}
	return s.eachGenerated(ctx, sizes, visit)
}

func (s *session) eachGenerated(ctx context.Context, sizes []int64, visit func(context.Context, *dataset) error) error {
	for _, g := range s.chosenGenerators() {
		for _, rows := range sizes {
			d, err := s.generatedDataset(ctx, g, rows)
			if err == nil {
				err = visit(ctx, d)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
