package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/table"
)

const (
	noIndexLabel = "no index"
	// sizeCase holds a layout's bytes. Those of the table include lookupBytes.
	sizeCase    = "size"
	lookupBytes = "lookup_bytes"
	// roundsPerRun is high as a question is quick, and its cost varies with the subscriber.
	roundsPerRun = 3
)

var layouts = []string{layout.Scan, layout.Lookup}

func layoutLabel(name string) string { return name + " layout" }

// lookups returns the columns other than the key by which the questions search.
func (g *generator) lookups() []string {
	return slices.DeleteFunc([]string{g.callee, g.handset, g.cell}, func(name string) bool { return name == "" })
}

func (s *session) measureOperators(ctx context.Context) error {
	return s.eachGenerated(ctx, []int64{s.OperatorRows}, func(ctx context.Context, d *dataset) error {
		rounds, err := d.requests()
		if err != nil {
			return err
		}
		if err := s.answer(ctx, d, s.OperatorDays, slices.Concat(rounds...)); err != nil {
			return err
		}
		l := lake{dataset: d, dir: filepath.Join(s.builtDir(d), "operators-"+strconv.Itoa(s.OperatorDays))}
		l.setting = fmt.Sprintf("%d days of %s, %s a request", s.OperatorDays, d.name, s.Delay)
		return s.withLake(ctx, operatorSuite, l, func(l lake) error {
			if err := s.fill(ctx, l, func(dir string) error { return s.writeLayouts(ctx, l, dir) }); err != nil || s.Prepare {
				return err
			}
			s.results.Datasets[l.setting] = fmt.Sprintf("%s rows in daily partitions; filters on %s; lookup indexes on %s",
				humanize.Comma(d.Digest.Rows*int64(s.OperatorDays)), d.order[0], strings.Join(d.generator.lookups(), ", "))
			if err := s.recordLayouts(ctx, l); err != nil {
				return err
			}
			return s.timeRequests(ctx, l, rounds[:warmRounds+min(roundsPerRun*s.Runs, mostTimedRounds)])
		})
	})
}

// writeLayouts loads the days into a table of each layout, and then adds the lookup indexes.
func (s *session) writeLayouts(ctx context.Context, l lake, dir string) error {
	writers := map[string]writer{}
	for _, name := range layouts {
		writers[filepath.Join(dir, name)] = s.dailyWriter(l.dataset, "--layout", name, "--bloom", l.order[0])
	}
	for day := range s.OperatorDays {
		if err := s.loadDay(ctx, l.dataset, day, writers); err != nil {
			return err
		}
	}
	for _, name := range layouts {
		out := filepath.Join(dir, name)
		size, err := sizeOf(out)
		if err == nil {
			err = os.WriteFile(l.loadedSizePath(name), strconv.AppendInt(nil, size, 10), 0o666)
		}
		if err == nil {
			_, err = s.runOrcsmith(ctx, l.dir, "index", out, "--lookup", strings.Join(l.generator.lookups(), ","))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// loadedSizePath names the file that holds a table's bytes before it had lookup indexes.
func (l lake) loadedSizePath(name string) string { return filepath.Join(l.dir, name+".bytes") }

func (s *session) recordLayouts(ctx context.Context, l lake) error {
	for _, name := range layouts {
		size, err := l.size(ctx, name)
		if err != nil {
			return err
		}
		loaded, err := readJSON[float64](l.loadedSizePath(name))
		if err != nil {
			return err
		}
		m := newMeasurement(operatorSuite, l.setting, sizeCase, layoutLabel(name))
		m.record(map[string]float64{tableBytes: size, lookupBytes: size - loaded})
		s.results.put(m)
	}
	return nil
}

// operatorReaders returns readers that open their table for each question, and keep only the disk cache in cacheDir.
func (l lake) operatorReaders(ctx context.Context, cacheDir string) (readers []reader, err error) {
	for _, name := range layouts {
		store, err := l.open(ctx, name)
		if err != nil {
			return nil, err
		}
		readers = append(readers, reader{label: layoutLabel(name), warmUps: warmRounds, ask: askAfresh(store, &table.Options{CacheDir: filepath.Join(cacheDir, name)})})
	}
	store, err := l.open(ctx, layout.Scan)
	return append(readers, reader{label: noIndexLabel, ask: askAfresh(store, nil)}), err
}

func (s *session) timeRequests(ctx context.Context, l lake, rounds [][]*request) error {
	cacheDir, err := os.MkdirTemp(s.Work, "cache-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cacheDir)
	readers, err := l.operatorReaders(ctx, cacheDir)
	if err != nil {
		return err
	}
	measured := map[[2]string]*measurement{}
	for round, requests := range rounds {
		s.logf("%s: round %d of questions", l.setting, round+1)
		if round == warmRounds {
			l.proxy.SetDelay(s.Delay)
		}
		for _, q := range requests {
			for _, r := range readers {
				timed := round >= warmRounds
				if !timed && round >= r.warmUps {
					continue
				}
				used, err := l.measureAnswer(ctx, r, q.question, q.want)
				if err != nil {
					return err
				}
				if !timed {
					continue
				}
				name := [2]string{q.kind, r.label}
				if measured[name] == nil {
					measured[name] = newMeasurement(operatorSuite, l.setting, q.kind, r.label)
					s.results.put(measured[name])
				}
				used[tableRows] = float64(q.want.Rows)
				measured[name].record(used)
			}
		}
	}
	return s.keep()
}
