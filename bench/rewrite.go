package bench

import (
	"context"
	"errors"
	"io"
	"maps"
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

// contenders returns the writers that were asked for, and makes their further inputs.
func (s *session) contenders(ctx context.Context, d *dataset, format, input string) ([]contender, error) {
	all := []contender{{s.orcsmith(d, ourLabel), input, s.Runs}}
	// Variants of orcsmith's own run are measured on plain input only.
	if format == plainFormat {
		all = append(all,
			contender{s.orcsmith(d, givenLabel, "--sort", strings.Join(d.order, ",")), input, s.runsOf(givenOrder)},
			contender{s.orcsmith(d, ourLabel+", --memory 256MiB", "--memory", "256MiB"), input, s.runsOf(lowMemory)})
		if runs := s.runsOf(allQuoted); runs > 0 && d.generator != nil {
			quoted, err := s.quoted(ctx, d)
			if err != nil {
				return nil, err
			}
			all = append(all, contender{s.orcsmith(d, ourLabel+", every value quoted"), quoted, runs})
		}
	}
	for _, peer := range []string{duckDB, pyArrow, spark} {
		// DuckDB reads no ORC.
		if peer != duckDB || format != orcFormat {
			all = append(all, contender{s.peerWriter(d, peer), input, s.runsOf(peer)})
		}
	}
	return slices.DeleteFunc(all, func(c contender) bool { return c.runs == 0 }), nil
}

func (s *session) measureRewrites(ctx context.Context) error {
	return s.eachDataset(ctx, s.Rows, func(ctx context.Context, d *dataset) error {
		if err := s.describe(d); err != nil {
			return err
		}
		return s.timeFormats(ctx, rewriteSuite, d, func(format, input string) ([]contender, error) { return s.contenders(ctx, d, format, input) })
	})
}

// timeFormats makes the dump in each format, and times the writers that enlist returns for it.
func (s *session) timeFormats(ctx context.Context, suite string, d *dataset, enlist func(format, input string) ([]contender, error)) error {
	for _, format := range s.formats(d) {
		input, failure := s.inFormat(ctx, d, format)
		contenders, err := enlist(format, input)
		switch {
		case err != nil:
		case failure != nil:
			err = s.keepNotRun(newMeasurement(suite, d.name, format, contenders[0].label), withoutInput(failure))
		case !s.Prepare:
			err = s.timeWriters(ctx, suite, d, format, contenders)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withoutInput turns the reason why a peer wrote no input into that for not running on it.
func withoutInput(err error) error {
	var reason notRun
	if errors.As(err, &reason) {
		return "no peer wrote the input (" + reason + ")"
	}
	return err
}

// timeWriters alternates the writers' runs, so that a change in the machine's speed
// affects them all alike.
func (s *session) timeWriters(ctx context.Context, suite string, d *dataset, format string, contenders []contender) error {
	measured := make([]*measurement, len(contenders))
	for round := 0; slices.ContainsFunc(contenders, func(c contender) bool { return c.runs > round }); round++ {
		for i, c := range contenders {
			if round >= c.runs {
				continue
			}
			if round == 0 {
				measured[i] = newMeasurement(suite, d.name, format, c.label)
				if d.generator != nil {
					measured[i].Generator = d.generator.name
				}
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
		out := s.tableDir(d, c.writer, c.input)
		size, err := sizeOf(out)
		// The size suite can use the tables of plain text. The others would only fill the disk.
		if err == nil && (m.Suite == memorySuite || m.Case != plainFormat) {
			err = removeTable(out)
		}
		if err != nil {
			return err
		}
		used[tableBytes], used[tableRows] = float64(size), float64(d.Digest.Rows)
		maps.Copy(used, c.notes)
	}
	s.logf("%s, %s: %s took %.2f s", d.name, m.Case, c.label, used[seconds])
	m.record(used)
	return s.keep(m)
}
