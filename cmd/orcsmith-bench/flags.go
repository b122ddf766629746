package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/bench"
)

// addFlags returns the function that gives the configuration once flags are parsed.
// A flag changes the full configuration, or the tiny one.
func addFlags(cmd *cobra.Command) func() bench.Config {
	flags := cmd.Flags()
	flags.SortFlags = false
	tiny := flags.Bool("tiny", false, "default to one run on very little data, to see that all works")
	prepare := flags.Bool("prepare", false, "only fill --work with the inputs and tables that the suites need")
	var changes []func(*bench.Config)
	add := func(name, usage string, set func(c *bench.Config, text string) error) {
		flags.Func(name, usage, func(text string) error {
			changes = append(changes, func(c *bench.Config) { _ = set(c, text) })
			return set(new(bench.Config), text)
		})
	}
	text := func(name, usage string, field func(*bench.Config) *string) {
		add(name, usage, func(c *bench.Config, text string) error { *field(c) = text; return nil })
	}
	names := func(name, usage string, field func(*bench.Config) *[]string) {
		add(name, usage, func(c *bench.Config, text string) error { *field(c) = list(text); return nil })
	}
	whole := func(name, usage string, field func(*bench.Config) *int) {
		add(name, usage, func(c *bench.Config, text string) (err error) { *field(c), err = strconv.Atoi(text); return err })
	}
	count := func(name, usage string, field func(*bench.Config) *int64) {
		add(name, usage, func(c *bench.Config, text string) error {
			rows, err := counts[int64](text)
			if err != nil || len(rows) != 1 {
				return errors.New("write one count, like 500k or 21M")
			}
			*field(c) = rows[0]
			return nil
		})
	}
	size := func(name, usage string, field func(*bench.Config) *int64) {
		add(name, usage, func(c *bench.Config, text string) error {
			size, err := humanize.ParseBytes(text)
			*field(c) = int64(size)
			return err
		})
	}

	names("suites", "run the suites in `LIST`, which may have memory, operators and engines, or none to write the report again (default size,rewrite,query,pruning)", func(c *bench.Config) *[]string { return &c.Suites })
	names("generators", "run each suite on the generators in `LIST`: cdr, voice or both (default cdr)", func(c *bench.Config) *[]string { return &c.Generators })
	add("rows", "generate dumps of the sizes in `LIST`; size, query and memory use the first (default 5M,50M)", func(c *bench.Config, text string) (err error) {
		c.Rows, err = counts[int64](text)
		return err
	})
	text("input", "measure on the dump in `FILE` instead: delimited text, .jsonl, .parquet or .orc", func(c *bench.Config) *string { return &c.Input })
	text("key", "the input's key `COL` (default: planned)", func(c *bench.Config) *string { return &c.Key })
	names("sort", "the input's best order, `COL,...`, which peers are given (default: planned)", func(c *bench.Config) *[]string { return &c.Sort })
	names("bloom", "the input's `COL,...` with filters, or none (default: planned)", func(c *bench.Config) *[]string { return &c.Bloom })
	text("real", "also compare with DuckDB on the three public data sets in `DIR`", func(c *bench.Config) *string { return &c.Real })
	size("memory", "give the memory suite a budget of `SIZE` (default 256MiB)", func(c *bench.Config) *int64 { return &c.Memory })
	names("formats", "rewrite from the formats in `LIST`, which may have jsonl, parquet and orc (default plain,gzip)", func(c *bench.Config) *[]string { return &c.Formats })
	add("peers", "also measure `NAME[:RUNS],...`, or none (default given-order,low-memory,quoted,duckdb,pyarrow,spark,trino)", setPeers)
	whole("runs", "run each subject `N` times (default 3)", func(c *bench.Config) *int { return &c.Runs })
	add("delay", "delay each request to the object store by `DURATION` (default 20ms)", func(c *bench.Config, text string) (err error) {
		c.Delay, err = time.ParseDuration(text)
		return err
	})
	size("file-size", "give the queried tables files of `SIZE` (default 16MiB)", func(c *bench.Config) *int64 { return &c.FileSize })
	add("prices", "the dollars for `LIST,GET,GB`: a thousand of each request, and a GB read (default 0.005,0.0004,0.01)", setPrices)
	add("stripes", "prune indexes of the sizes in `LIST` (default 10k,100k,1M)", func(c *bench.Config, text string) (err error) {
		c.Stripes, err = counts[int](text)
		return err
	})
	count("engine-rows", "give the engine suite's tables `N` rows (default 21M)", func(c *bench.Config) *int64 { return &c.EngineRows })
	whole("days", "spread them over `N` daily partitions (default 30)", func(c *bench.Config) *int { return &c.Days })
	whole("operator-days", "give the operators suite's tables `N` daily partitions (default 14)", func(c *bench.Config) *int { return &c.OperatorDays })
	count("operator-rows", "give each of those `N` rows (default 1M)", func(c *bench.Config) *int64 { return &c.OperatorRows })
	text("orcsmith", "rewrite with the program at `PATH` (default: built from this checkout, or on the PATH)", func(c *bench.Config) *string { return &c.Binary })
	text("work", "keep inputs and tables in `DIR`, for later runs (default: a temporary folder)", func(c *bench.Config) *string { return &c.Work })
	text("out", "write the results and the report to `DIR` (default report)", func(c *bench.Config) *string { return &c.Out })

	return func() bench.Config {
		config := bench.Full()
		if *tiny {
			config = bench.Tiny()
		}
		for _, change := range changes {
			change(&config)
		}
		config.Prepare = *prepare
		return config
	}
}

func list(text string) []string {
	if text == "none" {
		return []string{}
	}
	return strings.Split(text, ",")
}

func counts[N int | int64](text string) (parsed []N, err error) {
	for _, item := range list(text) {
		count, unit, err := humanize.ParseSI(item)
		if err != nil || unit != "" || count < 1 || count > 1e12 {
			return nil, errors.New("write counts like 20000, 500k or 5M, with commas between them")
		}
		parsed = append(parsed, N(math.Round(count)))
	}
	return parsed, nil
}

func setPeers(c *bench.Config, text string) error {
	c.Peers = map[string]int{}
	for _, item := range list(text) {
		name, count, counted := strings.Cut(item, ":")
		runs, err := strconv.Atoi(count)
		if counted && (err != nil || runs < 1) {
			return errors.New("write peers like duckdb,spark:1, where 1 is a number of runs")
		}
		c.Peers[name] = runs
	}
	return nil
}

func setPrices(c *bench.Config, text string) error {
	wrong := errors.New("write three prices, like 0.005,0.0004,0.01")
	items, prices := list(text), []*float64{&c.Prices.ThousandLists, &c.Prices.ThousandGets, &c.Prices.Gigabyte}
	if len(items) != len(prices) {
		return wrong
	}
	for i, item := range items {
		price, err := strconv.ParseFloat(item, 64)
		if err != nil || !(price >= 0 && price < math.MaxFloat32) {
			return wrong
		}
		*prices[i] = price
	}
	return nil
}
