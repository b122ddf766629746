package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// queryFlags are what query and join share.
type queryFlags struct {
	whereFlags
	table.Query
	output           render.Options
	selects, orderBy []string
	asOf             string
	count, noIndex   bool
	stats, statsJSON bool
	// noRows is --limit 0, which the library's zero cannot say.
	noRows  bool
	started time.Time
}

func (f *queryFlags) add(cmd *cobra.Command, asOfUsage string) {
	f.whereFlags.add(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.selects, "select", nil, "print only these columns: `COL,...`")
	flags.StringArrayVar(&f.orderBy, "order-by", nil, "sort the rows: `COL [desc],...`")
	flags.Int64Var(&f.Limit, "limit", 0, "stop after `N` rows")
	flags.BoolVar(&f.count, "count", false, "print only the number of rows")
	flags.StringVar(&f.asOf, "as-of", "", asOfUsage)
	flags.BoolVar(&f.NoPrune, "no-prune", false, "trust no statistics or filters: test every row")
	flags.BoolVar(&f.noIndex, "no-index", false, "list the folder and read footers, as other engines do")
	flags.StringVar((*string)(&f.output.Format), "format", "", "`FORMAT` table, csv, json or arrow (default table on a terminal, otherwise csv)")
	flags.BoolVar(&f.output.Spreadsheet, "spreadsheet", false, "write CSV whose text stays text in Excel")
	flags.StringVar(&f.output.TimeUnit, "time-unit", "", "cut Arrow timestamps to this `UNIT`: s, ms, us or ns")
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
	q.FindMissing = f.stats || f.statsJSON
	for _, list := range f.selects {
		q.Select = append(q.Select, splitNames(list)...)
	}
	for _, list := range f.orderBy {
		for _, level := range splitNames(list) {
			q.OrderBy = append(q.OrderBy, parseOrder(level))
		}
	}
	q.Where, q.In, err = f.parse(cmd.Context(), a)
	return q, err
}

func parseOrder(level string) table.Order {
	at := strings.LastIndexAny(level, " :")
	if direction := strings.ToLower(level[at+1:]); at > 0 && (direction == "asc" || direction == "desc") {
		return table.Order{Column: unquoteValue(strings.TrimSpace(level[:at])), Descending: direction == "desc"}
	}
	return table.Order{Column: level}
}

// openedTable is a table with a count of all requests, those that opened it included.
type openedTable struct {
	*table.Table
	counter *storage.Counter
}

// open opens a table or, failing that, an ORC file or a folder of them.
func (f *queryFlags) open(ctx context.Context, a *app, location, asOf string) (*openedTable, error) {
	options := table.Options{CacheDir: a.cacheDir(), Warn: a.warn}
	if err := parseAsOf(asOf, &options); err != nil {
		return nil, err
	}
	store, err := a.openStore(ctx, location)
	if err != nil {
		return nil, err
	}
	t := &openedTable{counter: storage.NewCounter(store)}
	info, statErr := os.Stat(store.Location())
	isFile := statErr == nil && !info.IsDir()
	if !isFile && !f.noIndex {
		if t.Table, err = table.Open(ctx, t.counter, options); !errors.Is(err, table.ErrNoTable) {
			return t, err
		}
	}
	if asOf != "" {
		return nil, fault.Usage("--as-of needs the snapshots of a table, and %s is not being read as one", location)
	}
	if !isFile {
		if t.Table, err = table.OpenFiles(ctx, t.counter); !errors.Is(err, table.ErrNoTable) {
			if err == nil && !f.noIndex {
				a.notef("%s has no index, so every footer was read; `orcsmith index` builds one", location)
			}
			return t, err
		}
	}
	if file, fileErr := openFile(ctx, a, location); isFile || fileErr == nil || errors.Is(fileErr, fault.ErrData) {
		return file, fileErr
	}
	return nil, err
}

func openFile(ctx context.Context, a *app, location string) (*openedTable, error) {
	store, name, err := storage.OpenObject(ctx, location, a.storage)
	if err != nil {
		return nil, err
	}
	t := &openedTable{counter: storage.NewCounter(store)}
	t.Table, err = table.OpenFiles(ctx, t.counter, name)
	return t, err
}

// parseAsOf reads a snapshot's number or a time, which is in UTC unless it has an offset.
func parseAsOf(text string, options *table.Options) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && number > 0 {
		options.Snapshot = number
		return nil
	}
	for _, layout := range []string{time.DateTime + "Z07:00", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(strings.TrimSuffix(text, " UTC"), "T", " ", 1)); err == nil {
			options.Time = t
			return nil
		}
	}
	return fault.Usage("--as-of %q: want a snapshot's number, from 1, or a time such as '2026-03-02 10:00:00' (UTC) or 2026-03-02T10:00:00+01:00", text)
}

// print runs a query and writes its rows or their count, and then any statistics.
func (f *queryFlags) print(a *app, result *table.Result, tables ...*openedTable) error {
	defer limitMemory(f.Resources)()
	write := f.printRows
	if f.count {
		write = f.printCount
	}
	if err := write(a, result); err != nil || !f.stats && !f.statsJSON {
		return err
	}
	stats := result.Stats()
	for i, t := range tables {
		counts := t.counter.Counts()
		stats.Tables[i].Requests, stats.Tables[i].BytesRead = counts.Requests(), counts.BytesRead
	}
	return printStats(a.stderr, stats, time.Since(f.started), f.statsJSON)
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
