package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/app/usage"
)

func describePrices(r *usage.Report) string {
	p, plain := r.Prices, func(price float64) string { return strconv.FormatFloat(price, 'f', -1, 64) }
	return fmt.Sprintf("From %s to %s (UTC), in %s.\nPrices: %s a GiB stored for 30 days, %s a GiB sent in, %s a GiB read, %s for 1,000 requests, %s for 1,000 lists or writes.",
		r.From, r.To, render.Printable(p.Currency), plain(p.Stored), plain(p.In), plain(p.Read), plain(p.Requests), plain(p.ListsAndWrites))
}

// formatCost shows a millionth, as a request costs less than that.
func formatCost(cost float64) string { return strconv.FormatFloat(cost, 'f', 6, 64) }

// groups keeps those of a row's first cells by which the report is grouped.
func (f *usageFlags) groups(day, team, table string) (cells []string) {
	for i, cell := range []string{day, team, table} {
		if []bool{f.ByDay, f.ByTeam, f.ByTable}[i] {
			cells = append(cells, cell)
		}
	}
	return cells
}

func (f *usageFlags) print(w io.Writer, r *usage.Report) {
	fmt.Fprintf(w, "%s\n\n", describePrices(r))
	estimates := r.Total.EstimatedRequests > 0
	header := append(f.groups("day", "team", "table"), "stored", "sent in", "requests", "read", "cost")
	if estimates {
		header = append(header, "engines read", "engines' cost")
	}
	cells := func(first []string, a usage.Amounts) []string {
		row := append(first, formatBytes(a.BytesStored), formatBytes(a.BytesIn), formatCount(a.Requests), formatBytes(a.BytesRead), formatCost(a.Cost))
		switch {
		case a.EstimatedRequests > 0:
			return append(row, "~"+formatBytes(a.EstimatedBytesRead), "~"+formatCost(a.EstimatedCost))
		case estimates:
			return append(row, "", "")
		}
		return row
	}
	var rows [][]string
	for _, row := range r.Rows {
		rows = append(rows, cells(f.groups(row.Day, row.Team, row.Table), row.Amounts))
	}
	total := f.groups("", "", "")
	total[0] = "total"
	printTable(w, header, append(rows, cells(total, r.Total)))
	if r.From != r.To {
		fmt.Fprintln(w, "Over several days, stored is the daily mean.")
	}
	if estimates {
		fmt.Fprintln(w, "~ is an estimate, from the ranges that engines were told to read. It is not part of cost.")
	}
	printHoldings(w, r.Tables)
	for _, h := range r.Tables {
		printUnread(w, h, f.percent)
	}
	if len(r.Logs.Files) > 0 || len(r.Notes) > 0 {
		fmt.Fprintln(w)
	}
	if len(r.Logs.Files) > 0 {
		fmt.Fprintf(w, "Read %s from %s.\n", countOf(r.Logs.Entries, "log entry"), countOf(len(r.Logs.Files), "file"))
	}
	for _, note := range r.Notes {
		fmt.Fprintln(w, render.Printable(note))
	}
}

func printHoldings(w io.Writer, tables []usage.Holding) {
	if len(tables) == 0 {
		return
	}
	var rows [][]string
	for _, h := range tables {
		rows = append(rows, []string{
			h.Table, h.Owner, formatCount(h.Objects), formatBytes(h.FolderBytes), formatBytes(h.FolderBytes - h.LiveBytes), formatCost(h.MonthlyCost), formatCost(h.MonthlyExtra),
		})
	}
	fmt.Fprintln(w, "\nIn the folders now. What is not live is not in the rows above, and vacuum frees the old snapshots' part of it.")
	printTable(w, []string{"table", "owner", "objects", "held", "not live", "cost of 30 days", "of it not live"}, rows)
}

func printUnread(w io.Writer, h usage.Holding, percent float64) {
	name := render.Printable(h.Table)
	switch {
	case len(h.Unread) > 0:
		fmt.Fprintf(w, "\nColumns of %s that no logged query read (the logs have %s):\n", name, countOf(h.Queries, "query"))
		var rows [][]string
		for _, c := range h.Unread {
			rows = append(rows, []string{c.Name, formatBytes(c.Bytes), fmt.Sprintf("%.1f%%", 100*c.Share), formatCost(c.MonthlyCost), c.Role})
		}
		printTable(w, []string{"column", "size", "share", "cost of 30 days", "the table needs it as"}, rows)
		for _, doubt := range append(slices.Clone(h.Doubts), "whoever reads the store directly, a fact's refresh included, is in no log") {
			fmt.Fprintf(w, "Check before you drop one: %s.\n", render.Printable(doubt))
		}
	case h.Unread != nil:
		fmt.Fprintf(w, "\nQueries read every column of %s that takes %v%% of it or more.\n", name, percent)
	case len(h.Doubts) > 0:
		fmt.Fprintf(w, "\nColumns of %s: %s.\n", name, render.Printable(strings.Join(h.Doubts, "; ")))
	}
}

// printCSV writes amounts as doubles, since a long integer would become text, which a spreadsheet does not sum.
func (f *usageFlags) printCSV(a *app, r *usage.Report) error {
	schema := new(column.Schema)
	add := func(kind column.Kind, names ...string) {
		for _, name := range names {
			schema.Fields = append(schema.Fields, column.Field{Name: name, Type: &column.Type{Kind: kind}})
		}
	}
	add(column.String, f.groups("day", "team", "table")...)
	add(column.Double, "bytes_stored", "bytes_in", "requests", "lists_and_writes", "bytes_read", "cost", "cost_stored", "cost_in", "cost_read",
		"estimated_requests", "estimated_bytes_read", "estimated_cost")
	if f.ByDay {
		schema.Fields[0].Type.Kind = column.Date
	}
	batch := column.NewBatch(schema)
	for _, row := range r.Rows {
		groups := f.groups(row.Day, row.Team, row.Table)
		for i, text := range groups {
			if v := batch.Columns[i]; v.Type.Kind == column.Date {
				day, _ := time.Parse(time.DateOnly, text)
				v.AppendInt(day.Unix() / (hoursPerDay * 60 * 60))
			} else {
				v.AppendBytes([]byte(text))
			}
		}
		for i, amount := range []float64{
			float64(row.BytesStored), float64(row.BytesIn), float64(row.Requests), float64(row.ListsAndWrites), float64(row.BytesRead),
			row.Cost, row.CostStored, row.CostIn, row.CostRead, float64(row.EstimatedRequests), float64(row.EstimatedBytesRead), row.EstimatedCost,
		} {
			batch.Columns[len(groups)+i].AppendFloat(amount)
		}
		batch.Len++
	}
	a.notef("%s", describePrices(r))
	for _, note := range r.Notes {
		a.warn(render.Printable(note))
	}
	return render.All(a.stdout, schema, render.Options{Format: render.CSV, Spreadsheet: true}, func(yield func(*column.Batch, error) bool) { yield(batch, nil) })
}
