package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/table"
)

// queryFlags are what the commands that print rows share.
type queryFlags struct {
	whereFlags
	table.Query
	output           render.Options
	selects, orderBy []string
	asOf             string
	count, noIndex   bool
	stats, statsJSON bool
	// noRows is --limit 0, which the library's zero cannot say.
	noRows bool
	// scope names the rows that are queried, unless they are a whole table's.
	scope   string
	started time.Time
	// statement and result are kept for the access log.
	statement string
	result    *table.Result
}

func (f *queryFlags) add(cmd *cobra.Command, asOfUsage string) {
	f.addChoice(cmd)
	f.addReading(cmd, asOfUsage)
	f.addOutput(cmd)
}

// addChoice adds the flags that choose and order rows and columns.
func (f *queryFlags) addChoice(cmd *cobra.Command) {
	f.whereFlags.add(cmd)
	cmd.Flags().StringArrayVar(&f.selects, "select", nil, "print only these columns: `COL,...`")
	cmd.Flags().StringArrayVar(&f.orderBy, "order-by", nil, "sort the rows: `COL [desc],...`")
}

// addReading adds the flags that say how a table is opened.
func (f *queryFlags) addReading(cmd *cobra.Command, asOfUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&f.asOf, "as-of", "", asOfUsage)
	flags.BoolVar(&f.NoPrune, "no-prune", false, "trust no statistics or filters: test every row")
	flags.BoolVar(&f.noIndex, "no-index", false, "list the folder and read footers, as other engines do")
}

func (f *queryFlags) addOutput(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Int64Var(&f.Limit, "limit", 0, "stop after `N` rows")
	flags.BoolVar(&f.count, "count", false, "print only the number of rows")
	flags.StringVar((*string)(&f.output.Format), "format", "", "`FORMAT` table, csv, json or arrow (default table on a terminal, otherwise csv)")
	flags.BoolVar(&f.output.Spreadsheet, "spreadsheet", false, "write CSV whose text stays text in Excel")
	flags.StringVar(&f.output.TimeUnit, "time-unit", "", "cut Arrow timestamps to this `UNIT`: s, ms, us or ns")
	flags.BoolVar(&f.UTC, "utc", false, "print timestamps in UTC, not in the table's zone")
	flags.BoolVar(&f.stats, "stats", false, "report on standard error what was read and skipped")
	flags.BoolVar(&f.statsJSON, "stats-json", false, "like --stats, as one line of JSON")
	resourceFlags(cmd, &f.Resources)
}

// query checks the flags, and returns the query that they describe.
func (f *queryFlags) query(cmd *cobra.Command, a *app) (q table.Query, err error) {
	f.started, f.noRows = time.Now(), cmd.Flags().Changed("limit") && f.Limit == 0
	if f.output.Format == "" {
		if f.output.Format = render.CSV; a.stdout.isTerminal() && !f.output.Spreadsheet {
			f.output.Format = render.Table
		}
	}
	if err := f.output.Validate(); err != nil {
		return q, err
	}
	q = f.Query
	q.FindMissing = true
	for _, list := range f.selects {
		q.Select = append(q.Select, splitNames(list)...)
	}
	for _, list := range f.orderBy {
		for _, level := range splitNames(list) {
			q.OrderBy = append(q.OrderBy, locate.ParseOrder(level))
		}
	}
	err = f.parse(cmd.Context(), a)
	q.Where, q.In, q.NotIn = f.chosen.Where, f.chosen.In, f.chosen.NotIn
	return q, err
}

// open opens what a query reads.
func (f *queryFlags) open(ctx context.Context, a *app, location, asOf string) (*locate.Table, error) {
	t, err := a.opener().Readable(ctx, location, asOf, f.noIndex)
	if err == nil && t.Listed && !f.noIndex {
		fix := "`orcsmith index` builds one"
		if t.OfTable {
			fix = "the table that wrote its files has one"
		}
		a.notef("%s has no index, so every footer was read; %s", location, fix)
		if hive.PartlyNamed(t.Schema().Names()) {
			a.warn(hive.UnnamedAdvice)
		}
	}
	return t, err
}

// print runs a query and writes its rows or their count, and then any statistics.
func (f *queryFlags) print(a *app, result *table.Result, tables ...*locate.Table) error {
	defer heap.Limit(f.Resources)()
	f.result = result
	for _, warning := range result.Warnings() {
		a.warn(warning)
	}
	write := f.printRows
	if f.count {
		write = f.printCount
	}
	if err := write(a, result); err != nil {
		return err
	}
	lists, err := result.Unmatched()
	if err != nil {
		return err
	}
	// Programs read all of standard error as JSON, which has the lists.
	if !f.statsJSON {
		f.tellUnmatched(a, lists, strings.TrimSpace(f.scope+" "+scopeOf(f.asOf)))
	}
	if !f.stats && !f.statsJSON {
		return nil
	}
	stats := timedStats{Stats: result.Stats(), Lists: lists}
	if len(f.in) > 0 {
		stats.NotFound = []string{}
		for _, list := range lists[:len(f.in)] {
			stats.NotFound = append(stats.NotFound, list.Values...)
		}
	}
	countOpening(stats.Tables, tables)
	return printStats(a.stderr, stats, time.Since(f.started), f.statsJSON)
}

// countOpening adds what it took to open each table to its first scan.
func countOpening(scans []table.ReadStats, tables []*locate.Table) {
	requests, bytes := map[string]int64{}, map[string]int64{}
	for _, t := range tables {
		counts := t.Counter.Counts()
		requests[t.Counter.Location()] += counts.Requests()
		bytes[t.Counter.Location()] += counts.BytesRead
	}
	for i := range slices.Backward(scans) {
		s := &scans[i]
		if slices.ContainsFunc(scans[:i], func(earlier table.ReadStats) bool { return earlier.Location == s.Location }) {
			requests[s.Location], bytes[s.Location] = requests[s.Location]-s.Requests, bytes[s.Location]-s.BytesRead
		} else {
			s.Requests, s.BytesRead = requests[s.Location], bytes[s.Location]
		}
	}
}

func (f *queryFlags) printCount(a *app, result *table.Result) (err error) {
	var rows int64
	if !f.noRows {
		rows, err = result.Count()
	}
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, rows)
	}
	return err
}

func (f *queryFlags) printRows(a *app, result *table.Result) error {
	w, err := render.New(a.stdout, result.Schema(), f.output)
	if err != nil {
		return err
	}
	if f.noRows {
		return w.Close()
	}
	for batch, err := range result.Batches() {
		if err == nil {
			err = w.Write(batch)
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}
