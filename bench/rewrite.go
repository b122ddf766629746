package bench

import (
	"context"
	"io"
	"slices"
	"strings"
)

// The metrics of a table.
const (
	tableBytes = "bytes"
	tableRows  = "rows"
)

// contender is a writer with its input and its number of runs.
type contender struct {
	writer
	input string
	runs  int
}

// contenders returns the writers that were asked for, and makes their inputs.
func (s *session) contenders(ctx context.Context, d *dataset, format string) ([]contender, error) {
	input, err := s.inFormat(ctx, d, format)
	if err != nil {
		return nil, err
	}
	all := []contender{{s.orcsmith(d, ourLabel), input, s.Runs}}
	// Variants of orcsmith's own run are measured on plain input only.
	if format == plainFormat {
		all = append(all,
			contender{s.orcsmith(d, givenLabel, "--sort", strings.Join(d.order, ",")), input, s.runsOf(givenOrder)},
			contender{s.orcsmith(d, ourLabel+", --memory 256MiB", "--memory", "256MiB"), input, s.runsOf(lowMemory)})
		if runs := s.runsOf(allQuoted); runs > 0 && d.generated {
			quoted, err := s.quoted(ctx, d)
			if err != nil {
				return nil, err
			}
			all = append(all, contender{s.orcsmith(d, ourLabel+", every value quoted"), quoted, runs})
		}
	}
	for _, peer := range []string{duckDB, pyArrow, spark} {
		all = append(all, contender{s.peerWriter(d, peer), input, s.runsOf(peer)})
	}
	return slices.DeleteFunc(all, func(c contender) bool { return c.runs == 0 }), nil
}

func (s *session) measureRewrites(ctx context.Context) error {
	for _, rows := range s.sizes() {
		d, err := s.dataset(ctx, rows)
		if err != nil {
			return err
		}
		for _, format := range s.Formats {
			contenders, err := s.contenders(ctx, d, format)
			if err == nil && !s.Prepare {
				err = s.timeWriters(ctx, d, format, contenders)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// timeWriters alternates the writers' runs, so that a change in the machine's speed
// affects them all alike.
func (s *session) timeWriters(ctx context.Context, d *dataset, format string, contenders []contender) error {
	measured := make([]*measurement, len(contenders))
	for round := 0; slices.ContainsFunc(contenders, func(c contender) bool { return c.runs > round }); round++ {
		for i, c := range contenders {
			if round >= c.runs {
				continue
			}
			if round == 0 {
				measured[i] = newMeasurement(rewriteSuite, d.name, format, c.label)
			}
			if err := s.timeWriter(ctx, d, c, measured[i]); err == nil {
				continue
			} else if err := s.keepNotRun(measured[i], err); err != nil {
				return err
			}
			contenders[i].runs = 0
		}
	}
	return nil
}

// timeWriter times one run, with the input in the page cache. It checks the first
// run's table.
func (s *session) timeWriter(ctx context.Context, d *dataset, c contender, m *measurement) error {
	if err := copyFile(ctx, io.Discard, c.input); err != nil {
		return err
	}
	first := len(m.Values) == 0
	used, err := s.write(ctx, d, c.writer, c.input, first)
	if err != nil {
		return err
	}
	if first {
		size, err := sizeOf(d.tableDir(c.writer, c.input))
		if err != nil {
			return err
		}
		used[tableBytes], used[tableRows] = float64(size), float64(d.Digest.Rows)
	}
	s.logf("%s, %s: %s took %.2f s", d.name, m.Case, c.label, used[seconds])
	m.record(used)
	return s.keep(m)
}
