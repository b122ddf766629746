package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/table"
)

// The metrics of a query, besides its seconds.
const (
	listCount = "lists"
	headCount = "heads"
	getCount  = "gets"
	bytesRead = "bytes_read"
)

// Trino's JVM needs this many passes over the questions to compile its hot paths.
const trinoWarmUps = 5

func (s *session) measureQueries(ctx context.Context) error {
	return s.eachDataset(ctx, []int64{s.firstSize()}, s.queryDataset)
}

func (s *session) queryDataset(ctx context.Context, d *dataset) error {
	if err := s.describe(d); err != nil {
		return err
	}
	optimised, err := s.table(ctx, d, s.orcsmith(d, ourLabel, "--file-size", strconv.FormatInt(s.FileSize, 10)), d.path)
	if err != nil {
		return err
	}
	plain, err := s.table(ctx, d, s.plainWriter(d), d.path)
	if err != nil || s.Prepare {
		return err
	}
	l := lake{dataset: d, setting: fmt.Sprintf("%s, files of %s, %s a request", d.name, humanize.IBytes(uint64(s.FileSize)), s.Delay)}
	if l.dir, err = os.MkdirTemp(s.Work, "servers-"); err != nil {
		return err
	}
	defer os.RemoveAll(l.dir)
	return s.withLake(ctx, querySuite, l, func(l lake) (err error) {
		if l.optimised, err = l.upload(ctx, optimised, "optimised"); err != nil {
			return err
		}
		if l.plain, err = l.upload(ctx, plain, "plain"); err != nil {
			return err
		}
		s.results.Prices = s.Prices
		return s.queryLake(ctx, l)
	})
}

func (s *session) queryLake(ctx context.Context, l lake) error {
	open, err := table.Open(ctx, l.optimised, table.Options{})
	if err != nil {
		return err
	}
	defer open.Close()
	readers := []reader{
		{warmLabel, 1, s.Runs, askOpen(open)},
		{coldLabel, 1, s.Runs, askAfresh(l.optimised, &table.Options{})},
		{footersLabel, 1, s.Runs, askAfresh(l.optimised, nil)},
		// This reader needs no warm-up, as it has just computed the expected answers.
		{plainLabel, 0, s.Runs, askAfresh(l.plain, nil)},
	}
	questions, err := l.questions(ctx, readers[0])
	if err != nil {
		return err
	}
	answers := make([]digest, len(questions))
	for i, q := range questions {
		s.results.Queries[l.setting+": "+q.kind] = q.about
		if answers[i], err = readers[3].ask(ctx, q); err != nil {
			return fmt.Errorf("%s query: %w", q.kind, err)
		}
	}
	for _, r := range readers {
		if err := warmUp(ctx, r, questions, answers); err != nil {
			return err
		}
	}
	if s.runsOf(trino) > 0 {
		r, stop, err := s.startTrino(ctx, l, questions, answers)
		defer stop()
		if err == nil {
			readers = append(readers, r)
		} else if err := s.keepNotRun(newMeasurement(querySuite, l.setting, keyQuery, trinoLabel), err); err != nil {
			return err
		}
	}
	l.proxy.SetDelay(s.Delay)
	return s.timeQueries(ctx, l, readers, questions, answers)
}

// startTrino returns a reader that has been warmed up, and the function that stops it.
func (s *session) startTrino(ctx context.Context, l lake, questions []question, answers []digest) (r reader, stop func(), err error) {
	if _, err := peers.Find(peers.TrinoServer); err != nil {
		return r, func() {}, notInstalled
	}
	s.logf("starting Trino")
	server, err := peers.StartTrino(ctx, filepath.Join(l.dir, "trino"), l.proxy.URL)
	if err != nil {
		return r, func() {}, s.peerFailure(ctx, err)
	}
	if version, err := server.Query(ctx, "SELECT version()"); err == nil {
		s.results.noteVersions(map[string]string{"Trino": fmt.Sprint(version.Rows[0][0])})
	}
	r = reader{label: trinoLabel, runs: s.runsOf(trino)}
	r.warmUps = min(trinoWarmUps, 2*r.runs-1)
	if r.ask, err = askTrino(ctx, server, l.Shape.Schema(), l.optimised.Location()); err == nil {
		err = warmUp(ctx, r, questions, answers)
	}
	return r, server.Close, s.peerFailure(ctx, err)
}

func warmUp(ctx context.Context, r reader, questions []question, answers []digest) error {
	for range r.warmUps {
		for i, q := range questions {
			if _, err := timeAnswer(ctx, r, q, answers[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func timeAnswer(ctx context.Context, r reader, q question, want digest) (time.Duration, error) {
	start := time.Now()
	got, err := r.ask(ctx, q)
	took := time.Since(start)
	if err == nil && got != want {
		err = fmt.Errorf("%w: %s, where %s were expected", errWrongAnswer, got, want)
	}
	if err != nil {
		return 0, fmt.Errorf("%s, %s query: %w", r.label, q.kind, err)
	}
	return took, nil
}

// measureAnswer returns the time, the requests and the bytes of a right answer.
func (l lake) measureAnswer(ctx context.Context, r reader, q question, want digest) (map[string]float64, error) {
	// One reader's garbage must not be collected in another's time.
	runtime.GC()
	l.proxy.Reset()
	took, err := timeAnswer(ctx, r, q, want)
	counts := l.proxy.Counts()
	return map[string]float64{
		seconds: took.Seconds(), bytesRead: float64(counts.Bytes),
		listCount: float64(counts.Lists), headCount: float64(counts.Heads), getCount: float64(counts.Gets),
	}, err
}

// timeQueries puts each question to each reader in turn.
func (s *session) timeQueries(ctx context.Context, l lake, readers []reader, questions []question, answers []digest) error {
	measured := map[[2]string]*measurement{}
	for round := range max(s.Runs, s.runsOf(trino)) {
		s.logf("%s: round %d of queries", l.name, round+1)
		for i, q := range questions {
			for at, r := range readers {
				if round >= r.runs {
					continue
				}
				used, err := l.measureAnswer(ctx, r, q, answers[i])
				if err != nil && r.label != trinoLabel {
					return err
				}
				name := [2]string{q.kind, r.label}
				if measured[name] == nil {
					measured[name] = newMeasurement(querySuite, l.setting, q.kind, r.label)
				}
				if err != nil {
					if err := s.keepNotRun(measured[name], s.peerFailure(ctx, err)); err != nil {
						return err
					}
					readers[at].runs = 0
					continue
				}
				measured[name].record(used)
				// A single run is only rough, and not worth waiting for each reader.
				if s.results.put(measured[name]); s.Runs > 1 || r.label == trinoLabel {
					awaitQuiet(2 * time.Second)
				}
			}
			if err := s.keep(); err != nil {
				return err
			}
		}
	}
	return nil
}
