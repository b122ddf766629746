// Package bench measures orcsmith beside other tools, and writes a report.
//
// Its suites measure the size of a table, the time and the memory to write it, the
// cost of queries on an object store, the same from Spark and Trino, and the time to
// prune a large index. Runs of the subjects alternate, and no time counts until the
// subject's answer has been checked.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// The suites.
const (
	sizeSuite     = "size"
	rewriteSuite  = "rewrite"
	querySuite    = "query"
	pruningSuite  = "pruning"
	engineSuite   = "engines"
	memorySuite   = "memory"
	operatorSuite = "operators"
	// realSuite runs whenever Config.Real is set.
	realSuite = "real"
)

// The subjects that can be measured beside orcsmith's defaults.
const (
	givenOrder = "given-order"
	lowMemory  = "low-memory"
	allQuoted  = "quoted"
	duckDB     = "duckdb"
	pyArrow    = "pyarrow"
	spark      = "spark"
	trino      = "trino"
)

// Config says what to measure. Start from [Full] or [Tiny].
type Config struct {
	// Suites are some of size, rewrite, query, pruning, memory, operators and engines.
	// With none, and without Real, Run only writes the report again.
	Suites []string
	// Generators are cdr, voice or both. Each suite runs on each. The default is cdr.
	Generators []string
	// Rows lists the sizes of generated dumps. The rewrite suite uses each, the size and
	// query suites the first, and the memory suite the first and a tenth of it.
	Rows []int64
	// Input, if set, is a dump to use instead: one file of uncompressed text, or one
	// whose name ends in .jsonl, .parquet or .orc.
	Input string
	// Real, if set, is the folder of three public data sets, on which orcsmith is also
	// compared with DuckDB.
	Real string
	// Key, Sort and Bloom describe Input. What is left empty is planned.
	Key         string
	Sort, Bloom []string
	// Formats are the inputs of the rewrite and memory suites: some of plain, gzip, jsonl,
	// parquet and orc. An Input that is not delimited text is measured only as it is.
	Formats []string
	// Memory is the memory suite's budget, in bytes.
	Memory int64
	// Peers maps each further subject to its runs, or to 0 for Runs. They are
	// given-order, low-memory, quoted, duckdb, pyarrow, spark and trino. In the engine
	// suite, a name such as trino/served stands for one of an engine's subjects.
	Peers map[string]int
	Runs  int

	// Delay is added to each request of the query suite, whose tables have files of FileSize.
	Delay    time.Duration
	FileSize int64
	Prices   Prices
	// EngineRows is the size of the engine suite's tables, which have Days daily partitions.
	// Delay and FileSize hold for them too.
	EngineRows int64
	Days       int
	// The operators suite's tables have OperatorDays daily partitions, of OperatorRows each.
	OperatorRows int64
	OperatorDays int
	// Stripes lists the sizes of the pruning suite's indexes.
	Stripes []int

	// Binary is the orcsmith program. By default it is built from the checkout that
	// holds the current folder, or else found on the PATH.
	Binary string
	// Work keeps inputs and tables for later runs. By default it is temporary.
	// What another Binary wrote there is deleted.
	Work string
	// Out receives results.json, README.md and the charts. Results already there are
	// kept, unless they are measured again.
	Out string
	// Prepare only fills Work with what the suites need, and measures nothing.
	Prepare bool
	// Log receives a line for each step.
	Log io.Writer
}

// Prices are an object store's, in dollars.
type Prices struct {
	ThousandLists float64 `json:"thousand_lists"`
	ThousandGets  float64 `json:"thousand_gets"`
	Gigabyte      float64 `json:"gigabyte"`
}

// Full returns the configuration of a report of the size, rewrite, query and pruning suites.
func Full() Config {
	return Config{
		Suites:   []string{sizeSuite, rewriteSuite, querySuite, pruningSuite},
		Rows:     []int64{5_000_000, 50_000_000},
		Formats:  []string{plainFormat, gzipFormat},
		Peers:    map[string]int{givenOrder: 0, lowMemory: 0, allQuoted: 0, duckDB: 0, pyArrow: 0, spark: 0, trino: 0},
		Runs:     3,
		Delay:    20 * time.Millisecond,
		FileSize: 16 << 20,
		Prices:   Prices{ThousandLists: 0.005, ThousandGets: 0.0004, Gigabyte: 0.01},
		Stripes:  []int{10_000, 100_000, 1_000_000},
		Out:      "report",

		EngineRows: 21_000_000,
		Days:       30,

		Generators:   []string{generators[0].name},
		Memory:       256 << 20,
		OperatorRows: 1_000_000,
		OperatorDays: 14,
	}
}

// Tiny returns a configuration that shows that every suite works, and nothing about speed.
func Tiny() Config {
	c := Full()
	c.Rows, c.Runs, c.Delay, c.FileSize, c.Stripes = []int64{20_000}, 1, time.Millisecond, 128<<10, []int{100, 1000}
	c.EngineRows, c.Days, c.OperatorRows, c.OperatorDays = 60_000, 2, 20_000, 2
	return c
}

func (c *Config) validate() error {
	full := Full()
	for _, list := range []struct {
		what         string
		given, known []string
	}{
		{"suite", c.Suites, append(full.Suites, memorySuite, operatorSuite, engineSuite)},
		{"generator", c.Generators, generatorNames()},
		{"format", c.Formats, allFormats},
		{"peer", slices.Collect(maps.Keys(c.Peers)), append(slices.Sorted(maps.Keys(full.Peers)), routePeers()...)},
	} {
		for _, name := range list.given {
			if !slices.Contains(list.known, name) {
				return fault.Usage("unknown %s %q: choose from %v", list.what, name, list.known)
			}
		}
	}
	switch {
	case c.Runs < 1, c.Delay < 0, c.FileSize < 1, c.Memory < 0:
		return fault.Usage("runs and the file size must be positive, and the delay and the memory not negative")
	case c.Input == "" && (len(c.Rows) == 0 || slices.Min(c.Rows) < minRows):
		return fault.Usage("give at least one number of rows, each %d or more", minRows)
	case c.Input == "" && (c.Key != "" || len(c.Sort)+len(c.Bloom) > 0):
		return fault.Usage("a key, sort order or filters describe an input of your own: give one")
	case slices.Contains(c.Suites, pruningSuite) && (len(c.Stripes) == 0 || slices.Min(c.Stripes) < 1):
		return fault.Usage("give at least one number of stripes, each positive")
	case (slices.Contains(c.Suites, engineSuite) || slices.Contains(c.Suites, operatorSuite)) && c.Input != "":
		return fault.Usage("the engine and operators suites generate their rows: leave out the input, or those suites")
	case slices.Contains(c.Suites, operatorSuite) && (c.OperatorDays < 1 || c.OperatorDays > cdrgen.MaxDay || c.OperatorRows < minRows):
		return fault.Usage("give the operators suite from 1 to %d days, and at least %d rows for each", cdrgen.MaxDay, minRows)
	case slices.Contains(c.Suites, engineSuite) && (c.Days < 1 || c.Days > cdrgen.MaxDay || c.EngineRows/int64(c.Days) < minRows):
		return fault.Usage("give the engine suite from 1 to %d days, and at least %d rows for each", cdrgen.MaxDay, minRows)
	case c.Prepare && c.Work == "":
		return fault.Usage("preparing needs a work folder to fill")
	}
	for _, set := range publicSets {
		if _, err := set.path(c.Real); c.Real != "" && err != nil {
			return err
		}
	}
	return nil
}

// minRows is the size of the smallest generated dump.
const minRows = 1000

// firstSize is 0 if there is only the user's input.
func (c *Config) firstSize() int64 {
	if len(c.Rows) == 0 {
		return 0
	}
	return c.Rows[0]
}

func (c *Config) tenthSize() int64 { return max(c.firstSize()/10, minRows) }

// session is one call of Run.
type session struct {
	Config
	results *results
	// build identifies the binary, so that tables which another wrote are not reused.
	build string
	// startStore runs an S3 server, with its state in dir.
	startStore func(ctx context.Context, dir string) (url string, stop func(), err error)
}

// Run runs the suites, and saves the results and the report after each measurement.
// A suite that fails does not stop the others.
func Run(ctx context.Context, config Config) error {
	return (&session{Config: config, startStore: startMinIO}).run(ctx)
}

func (s *session) run(ctx context.Context) (err error) {
	if err := s.validate(); err != nil {
		return err
	}
	s.Log = cmp.Or(s.Log, io.Discard)
	if s.results, err = loadResults(s.Out); err != nil {
		return err
	}
	if s.Real != "" {
		s.Suites = append(slices.Clone(s.Suites), realSuite)
	}
	if len(s.Suites) == 0 {
		return s.results.save(s.Out)
	}
	if s.Work == "" {
		if s.Work, err = os.MkdirTemp("", "orcsmith-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(s.Work)
	}
	if s.Work, err = filepath.Abs(s.Work); err != nil {
		return err
	}
	if err := s.findBinary(ctx); err != nil {
		return err
	}
	var failures error
	// The rewrite suite comes first, as the size suite can use the tables it leaves.
	for _, suite := range []struct {
		name string
		run  func(context.Context) error
	}{
		{rewriteSuite, s.measureRewrites}, {sizeSuite, s.measureSizes}, {realSuite, s.measureReal}, {memorySuite, s.measureMemory},
		{querySuite, s.measureQueries}, {operatorSuite, s.measureOperators}, {engineSuite, s.measureEngines}, {pruningSuite, s.measurePruning},
	} {
		if !slices.Contains(s.Suites, suite.name) {
			continue
		}
		if err := suite.run(ctx); err != nil {
			err = fmt.Errorf("%s suite: %w", suite.name, err)
			if ctx.Err() != nil || errors.Is(err, fault.ErrUsage) || errors.Is(err, fault.ErrData) {
				return errors.Join(failures, err)
			}
			s.logf("%v", err)
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// keep adds measurements to the results, and saves them with their report.
func (s *session) keep(measurements ...*measurement) error {
	if s.Prepare {
		return nil
	}
	s.results.put(measurements...)
	return s.results.save(s.Out)
}

func (s *session) logf(format string, args ...any) {
	fmt.Fprintf(s.Log, "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// runsOf returns how often to run a peer, which is 0 if it was not asked for.
func (s *session) runsOf(peer string) int {
	if runs, asked := s.Peers[peer]; asked {
		return cmp.Or(runs, s.Runs)
	}
	return 0
}
