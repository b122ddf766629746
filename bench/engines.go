package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/internal/harness/s3proxy"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/table"
)

// The further metrics of an engine's query. Requests and bytes include those of `orcsmith serve`.
const (
	requestCount = "requests"
	serveBytes   = "serve_bytes"
	// dataBytes leaves out snapshots and the index.
	dataBytes = "data_bytes"
)

const (
	// warmUpPasses over the mix are shared out among an engine's subjects.
	warmUpPasses = 15
	// patience ends the runs of a subject's query once they have taken so long together. The full
	// scan gets more, as its target is a difference of a tenth.
	patience, scanPatience = 4 * time.Second, 8 * time.Second
	// warmValues is how many values of each filtered column `orcsmith serve` has seen before it is timed.
	warmValues = 100
)

// route is one way for an engine to read the rows.
type route struct {
	// peer names it in Config.Peers, after the engine and a slash.
	peer, label, from string
}

var (
	plainRoute        = route{"plain", "plain table", plainTable}
	stockRoute        = route{"stock", "stock reader", defaultTable}
	servedRoute       = route{"served", "orcsmith", servedPrefix + defaultTable}
	lookupStockRoute  = route{"stock-small", "stock reader, lookup layout", lookupTable}
	lookupServedRoute = route{"served-small", "orcsmith, lookup layout", servedPrefix + lookupTable}

	routes       = []route{plainRoute, stockRoute, servedRoute, lookupStockRoute, lookupServedRoute}
	engineLabels = map[string]string{spark: "Spark", trino: "Trino"}
)

func (r route) subject(engine string) string { return engineLabels[engine] + ": " + r.label }

func routePeers() (names []string) {
	for _, engine := range []string{spark, trino} {
		for _, r := range routes {
			names = append(names, engine+"/"+r.peer)
		}
	}
	return names
}

// engineRun is what the engines of one run share.
type engineRun struct {
	lake
	// timed has the statements of each round. warmUps have other values.
	timed, warmUps [][]statement
	serveURL       string
	serveProxy     *s3proxy.Proxy
}

func (s *session) measureEngines(ctx context.Context) error {
	// The first day's dump gives the types and the values.
	return s.eachGenerated(ctx, []int64{(s.EngineRows + int64(s.Days) - 1) / int64(s.Days)}, func(ctx context.Context, first *dataset) error {
		l := lake{dataset: first, dir: filepath.Join(s.builtDir(first), fmt.Sprintf("engines-%d-%d", s.Days, s.FileSize))}
		l.setting = fmt.Sprintf("%s %s in %d daily partitions, %s a request", humanize.Comma(first.Digest.Rows*int64(s.Days)), first.generator.rows, s.Days, s.Delay)
		return s.withLake(ctx, engineSuite, l, func(l lake) error { return s.runEngines(ctx, &engineRun{lake: l}) })
	})
}

func (s *session) runEngines(ctx context.Context, run *engineRun) (err error) {
	if run.serveProxy, err = s3proxy.Start(run.storeURL, s3proxy.Options{}); err != nil {
		return err
	}
	defer run.serveProxy.Close()
	if err := s.fill(ctx, run.lake, func(dir string) error { return s.writeEngineTables(ctx, run.dataset, dir) }); err != nil {
		return err
	}
	if err := s.writeStatements(ctx, run); err != nil || s.Prepare {
		return err
	}
	if err := s.describeTables(ctx, run); err != nil {
		return err
	}
	return s.timeEngines(ctx, run)
}

func (s *session) writeStatements(ctx context.Context, run *engineRun) (err error) {
	if run.plain, err = run.open(ctx, plainTable); err != nil {
		return err
	}
	rounds := s.Runs
	for _, peer := range append(routePeers(), spark, trino) {
		rounds = max(rounds, s.runsOf(peer))
	}
	ours, err := run.open(ctx, defaultTable)
	if err != nil {
		return err
	}
	absent, err := run.absentValues(ctx, reader{ask: askAfresh(ours, &table.Options{})}, run.Shape.Index(run.generator.sim), rounds+1)
	if err != nil {
		return err
	}
	if len(absent) == 0 {
		return errors.New("found no absent value")
	}
	for variant := range rounds + warmUpPasses {
		timed, values := variant < rounds, absent[len(absent)-1:]
		if timed {
			values = absent
		}
		statements, err := run.statements(variant, s.Days, values)
		if err != nil {
			return err
		}
		if !timed {
			run.warmUps = append(run.warmUps, statements)
			continue
		}
		if err := s.expect(ctx, run.lake, statements); err != nil {
			return err
		}
		run.timed = append(run.timed, statements)
	}
	return nil
}

func (s *session) timeEngines(ctx context.Context, run *engineRun) (failures error) {
	dir, err := os.MkdirTemp(s.Work, "servers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var stop func()
	if run.serveURL, stop, err = s.startServe(ctx, dir, run.serveProxy.URL); err != nil {
		return err
	}
	defer stop()
	if err := warmServe(ctx, run.serveURL, run.otherLookups()); err != nil {
		return err
	}
	for _, name := range []string{spark, trino} {
		failures = errors.Join(failures, s.measureEngine(ctx, run, name, filepath.Join(dir, name)))
	}
	return failures
}

// otherLookups returns conditions on values that no timed statement has.
func (run *engineRun) otherLookups() (conditions []string) {
	for _, name := range []string{run.order[0], run.generator.sim} {
		values := slices.DeleteFunc(run.values(run.Shape.Index(name)), func(value string) bool {
			return slices.ContainsFunc(slices.Concat(run.timed...), func(q statement) bool { return strings.Contains(q.where, value) })
		})
		for _, value := range values[:min(warmValues, len(values))] {
			conditions = append(conditions, run.equals(run.Shape.Index(name), value))
		}
	}
	return conditions
}

// engineSubject is a route of one engine.
type engineSubject struct {
	route
	name     string
	runs     int
	measured map[string]*measurement // by kind
}

// measureEngine reports a failure as a subject that was not run. One on a route of ours is also an error.
func (s *session) measureEngine(ctx context.Context, run *engineRun, name, dir string) (failures error) {
	var subjects []*engineSubject
	for _, r := range routes {
		if runs := cmp.Or(s.runsOf(name+"/"+r.peer), s.runsOf(name)); runs > 0 {
			subjects = append(subjects, &engineSubject{r, r.subject(name), runs, map[string]*measurement{}})
		}
	}
	if len(subjects) == 0 {
		return nil
	}
	s.logf("starting %s", engineLabels[name])
	run.setDelay(0)
	start := map[string]func(context.Context, lake, string, string) (*engine, error){spark: s.startSparkEngine, trino: s.startTrinoEngine}[name]
	running, abandon := context.WithCancel(ctx)
	defer abandon()
	e, err := start(running, run.lake, dir, run.serveURL)
	if err != nil {
		return s.keepNotRun(newMeasurement(engineSuite, run.setting, "", engineLabels[name]), s.peerFailure(ctx, err))
	}
	defer e.stop()
	e.limit(abandon)
	s.results.forget(engineSuite, run.setting, engineLabels[name])
	drop := func(subject *engineSubject, kind string, err error) {
		if err == nil {
			return
		}
		subject.runs, err = 0, fmt.Errorf("%s, %s query: %w", subject.name, kind, err)
		if strings.HasPrefix(subject.from, servedPrefix) {
			failures = errors.Join(failures, err)
		}
		s.results.forget(engineSuite, run.setting, subject.name)
		failures = errors.Join(failures, s.keepNotRun(newMeasurement(engineSuite, run.setting, kind, subject.name), s.peerFailure(ctx, err)))
	}
	s.warmEngine(run, e, subjects, drop)
	run.setDelay(s.Delay)
	for round, statements := range run.timed {
		s.logf("%s: round %d of queries", engineLabels[name], round+1)
		for _, q := range statements {
			s.results.Queries[run.setting+": "+q.kind] = q.about
			for _, subject := range subjects {
				if round < subject.runs && subject.mayRepeat(q.kind) {
					drop(subject, q.kind, s.timeStatement(run, e, subject, q))
				}
			}
			if err := errors.Join(ctx.Err(), s.keep()); err != nil {
				return errors.Join(failures, err)
			}
		}
	}
	return failures
}

func (run *engineRun) setDelay(delay time.Duration) {
	run.proxy.SetDelay(delay)
	run.serveProxy.SetDelay(delay)
}

// warmEngine has the JVM compile its hot paths. Each subject gets the same statements, on one day as the
// plain table would otherwise take minutes. A count of all rows comes first, and fills the cache of listings.
func (s *session) warmEngine(run *engineRun, e *engine, subjects []*engineSubject, drop func(*engineSubject, string, error)) {
	ask := func(kind string, sql func(from string) string) {
		for _, subject := range subjects {
			if subject.runs > 0 {
				_, _, err := e.ask(sql(subject.from))
				drop(subject, kind, err)
			}
		}
	}
	ask(scanQuery, func(from string) string { return "SELECT count(*) FROM " + from })
	passes := warmUpPasses / len(subjects)
	if len(run.timed) == 1 { // a single run is only rough
		passes = 0
	}
	for pass, statements := range run.warmUps[:passes] {
		s.logf("warming up, pass %d of %d", pass+1, passes)
		for _, q := range statements {
			if q.kind != dayQuery && q.kind != rangeQuery {
				q = q.onDay(0)
			}
			ask(q.kind, q.sql)
		}
	}
}

func (subject *engineSubject) mayRepeat(kind string) bool {
	left := patience.Seconds()
	if kind == scanQuery {
		left = scanPatience.Seconds()
	}
	if m := subject.measured[kind]; m != nil {
		for _, took := range m.Values[seconds] {
			left -= took
		}
	}
	return left > 0
}

func (s *session) timeStatement(run *engineRun, e *engine, subject *engineSubject, q statement) error {
	if len(run.timed) > 1 {
		awaitQuiet(time.Second / 2)
	}
	run.proxy.Reset()
	run.serveProxy.Reset()
	rows, took, err := e.ask(q.sql(subject.from))
	if err != nil {
		return err
	}
	values := map[string]float64{seconds: took.Seconds(), requestCount: 0, bytesRead: 0, dataBytes: 0, serveBytes: float64(run.serveProxy.Counts().Bytes)}
	for _, request := range slices.Concat(run.proxy.Requests(), run.serveProxy.Requests()) {
		values[requestCount]++
		if values[bytesRead] += float64(request.Bytes); request.Kind != "LIST" && !strings.Contains(request.Path, "/"+snapshot.Root) {
			values[dataBytes] += float64(request.Bytes)
		}
	}
	got, err := digestOf(q.answer, rows)
	if err != nil {
		return err
	}
	if got != q.want {
		return fmt.Errorf("%w: %s, where the plain table holds %s", errWrongAnswer, got, q.want)
	}
	if len(subject.measured) == 0 {
		s.results.forget(engineSuite, run.setting, subject.name)
	}
	if subject.measured[q.kind] == nil {
		subject.measured[q.kind] = newMeasurement(engineSuite, run.setting, q.kind, subject.name)
	}
	subject.measured[q.kind].record(values)
	s.results.put(subject.measured[q.kind])
	return nil
}
