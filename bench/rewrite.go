package bench

import (
	"context"
	"io"
	"strings"
)

const tableBytes = "bytes"

// contender is a writer with its number of runs.
type contender struct {
	writer
	runs int
}

func (s *session) contenders(d *dataset) []contender {
	return []contender{
		{s.orcsmith(d, ourLabel), s.Runs},
		{s.orcsmith(d, ourLabel+", order given", "--sort", strings.Join(d.order, ",")), s.runsOf(givenOrder)},
		{s.orcsmith(d, ourLabel+", --memory 256MiB", "--memory", "256MiB"), s.runsOf(lowMemory)},
		{s.peerWriter(d, duckDB), s.runsOf(duckDB)},
		{s.peerWriter(d, pyArrow), s.runsOf(pyArrow)},
		{s.peerWriter(d, spark), s.runsOf(spark)},
	}
}

func (s *session) measureRewrites(ctx context.Context) error {
	for _, rows := range s.sizes() {
		d, err := s.dataset(ctx, rows)
		if err != nil {
			return err
		}
		for _, format := range s.Formats {
			input, err := s.inFormat(ctx, d, format)
			if err == nil && !s.Prepare {
				err = s.race(ctx, d, format, input)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// race runs the writers in turn, so that a change in the machine's speed meets them all.
func (s *session) race(ctx context.Context, d *dataset, format, input string) error {
	contenders := s.contenders(d)
	measured := make([]*measurement, len(contenders))
	for round, more := 0, true; more; round++ {
		more = false
		for i, c := range contenders {
			if round >= c.runs || round > 0 && measured[i].NotRun != "" {
				continue
			}
			if more = true; round == 0 {
				measured[i] = newMeasurement(rewriteSuite, d.name, format, c.label)
			}
			if err := s.excuse(measured[i], s.lap(ctx, d, c.writer, input, measured[i])); err != nil {
				return err
			}
			s.results.put(measured[i])
			if err := s.save(); err != nil {
				return err
			}
		}
	}
	return nil
}

// lap times one run, with the input in the page cache. It checks the first run's table.
func (s *session) lap(ctx context.Context, d *dataset, w writer, input string, m *measurement) error {
	if err := copyFile(ctx, io.Discard, input); err != nil {
		return err
	}
	first := len(m.Values) == 0
	used, err := s.write(ctx, d, w, input, first)
	if err != nil {
		return err
	}
	if first {
		size, err := sizeOf(d.tableDir(w, input))
		if err != nil {
			return err
		}
		used[tableBytes] = float64(size)
	}
	s.logf("%s, %s: %s took %.2f s", d.name, m.Case, w.label, used[seconds])
	m.record(used)
	return nil
}
