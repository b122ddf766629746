package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// headline draws orcsmith beside its peers on the first dump that the most of them wrote.
func (r *report) headline() {
	var best group
	for _, g := range r.suite(rewriteSuite).by(func(m *measurement) string { return m.Dataset + m.Case }) {
		g = g.where(func(m *measurement) bool {
			return wasRun(m) && m.Case == plainFormat && slices.Contains([]string{ourLabel, duckLabel, arrowLabel, sparkLabel}, m.Subject)
		})
		if len(g) > max(len(best), 1) {
			best = g
		}
	}
	if best == nil {
		return
	}
	slices.SortStableFunc(best, func(a, b *measurement) int { return cmp.Compare(a.median(seconds), b.median(seconds)) })
	r.chart("headline", len(best),
		panel{"Seconds to rewrite " + best[0].Dataset, bars(best, seconds, 1)}, panel{"MB written", bars(best, tableBytes, 1e-6)})
}

func (r *report) sizes(all group) {
	r.paragraph("orcsmith is told the key and the filter columns, and plans the order. Its bytes include its index. The peers are told the\n" +
		"best known order. \"Published\" is what a telecom operator reported for the same steps on its own data: 500 GB of text.")
	for _, g := range all.by(datasetOf) {
		raw, plain, tuned := g.subject(rawText).median(tableBytes), g.subject(snappyORC).median(tableBytes), g.subject(sparkLabel).median(tableBytes)
		var rows [][]string
		for _, m := range g {
			size, published := m.median(tableBytes), publishedGB[m.Subject]
			rows = append(rows, orNotRun(m, m.Subject, megabytes(size), megabytes(m.median(indexBytes)), share(size, raw), share(published, publishedGB[rawText]),
				share(size, plain), share(published, publishedGB[snappyORC]), share(size, tuned)))
		}
		r.paragraph("### %s", g[0].Dataset)
		r.table(1, []string{"Form", "MB", "Index, MB", "Of raw", "Published", "Of Snappy ORC", "Published", "Of tuned Spark"}, rows)
		files := func(subject string) float64 {
			return g.subject(subject).median(tableBytes) - g.subject(subject).median(indexBytes)
		}
		if without, stock, sized := files(sortedZstd), files(stockFilters), files(sizedFilters); min(without, stock, sized) > 0 {
			r.paragraph("Right-sized filters add %s to the ORC files, and stock filters %s.", excess(sized, without), excess(stock, without))
		}
		if shown := g.where(func(m *measurement) bool { return wasRun(m) && m.Subject != rawText }); len(shown) > 1 {
			r.chart(sizeSuite, len(shown), panel{"Size of " + g[0].Dataset + ", MB (less is better)", bars(shown, tableBytes, 1e-6)})
		}
	}
}

func (r *report) queries(all group) {
	r.paragraph("On a MinIO behind a proxy that counts and delays requests. The warm cache is a table open in a running process, with\n" +
		"metadata cached and no data. The cold cache opens the table for each query. \"Footers\" is the same reader without an index:\n" +
		"it lists the folder and reads footers for each query. The plain table is Snappy ORC in arrival order, without filters.")
	for _, g := range all.by(datasetOf) {
		if g = r.startDataset(g); len(g) == 0 {
			continue
		}
		kinds := g.by(caseOf)
		slices.SortStableFunc(kinds, func(a, b group) int { return kindOrder(a[0].Case) - kindOrder(b[0].Case) })
		r.speedUps(kinds)
		r.chart(querySuite, max(2*len(kinds), 6), panel{"Milliseconds for a query (less is better)", dots(kinds)})
		r.queryDetails(kinds)
	}
}

// startDataset writes a heading and what was not run, and returns the rest.
func (r *report) startDataset(g group) group {
	r.paragraph("### %s", g[0].Dataset)
	for _, m := range g {
		if !wasRun(m) {
			r.paragraph("Not run: %s (%s).", m.Subject, m.NotRun)
		}
	}
	return g.where(wasRun)
}

func kindOrder(kind string) int {
	return slices.Index(slices.Concat(selectiveQueries, []string{rangeQuery, scanQuery}), kind)
}

// speedUps compares the warm cache with each other reader.
func (r *report) speedUps(kinds []group) {
	header, others := []string{"Query", "What it asks"}, []string(nil)
	for _, label := range []string{plainLabel, footersLabel, coldLabel, trinoLabel} {
		if kinds[0].subject(label) != nil {
			header, others = append(header, label), append(others, label)
		}
	}
	row := func(name, about string, kinds ...group) []string {
		cells := []string{name, about}
		for _, label := range others {
			var theirs, ours float64
			for _, g := range kinds {
				if g.subject(label) == nil {
					// A sum without one of its parts would mislead.
					theirs = 0
					break
				}
				theirs, ours = theirs+g.subject(label).median(seconds), ours+g.subject(warmLabel).median(seconds)
			}
			cells = append(cells, times(theirs, ours))
		}
		return cells
	}
	var rows [][]string
	var selective []group
	for _, g := range kinds {
		rows = append(rows, row(g[0].Case, r.Queries[g[0].Dataset+": "+g[0].Case], g))
		if slices.Contains(selectiveQueries, g[0].Case) {
			selective = append(selective, g)
		}
	}
	rows = append(rows, row("**lookups**", "one each of key, non-key, absent and IN list", selective...), row("**mix**", "one of every query", kinds...))
	r.paragraph("How many times as fast the warm cache is as each other reader. A figure under 1 is a loss.")
	r.table(2, header, rows)
}

func (r *report) queryDetails(kinds []group) {
	var rows [][]string
	for _, m := range slices.Concat(kinds...) {
		cost := m.median(listCount)*r.Prices.ThousandLists*1e3 + (m.median(getCount)+m.median(headCount))*r.Prices.ThousandGets*1e3 + m.median(bytesRead)*r.Prices.Gigabyte/1e3
		rows = append(rows, []string{m.Case, m.Subject, spread(m, seconds, 1e3), fmt.Sprint(m.median(listCount)), fmt.Sprint(m.median(headCount)),
			fmt.Sprint(m.median(getCount)), cmp.Or(megabytes(m.median(bytesRead)), "0"), cmp.Or(figure(cost), "0")})
	}
	r.table(2, []string{"Query", "Reader", "Milliseconds", "LIST", "HEAD", "GET", "MB read", "$ a million queries"}, rows)
	r.paragraph("Costs assume $%g a thousand LISTs, $%g a thousand GETs or HEADs, and $%g a GB read.", r.Prices.ThousandLists, r.Prices.ThousandGets, r.Prices.Gigabyte)
}

func (r *report) pruning(g group) {
	r.paragraph("A synthetic index on local disk, with a key and with a 512-byte filter for each stripe on another column. Opening includes\n" +
		"loading the key's bounds. Memory is the growth of the live heap.")
	slices.SortFunc(g, func(a, b *measurement) int { return cmp.Compare(stripesOf(a), stripesOf(b)) })
	var rows [][]string
	for _, m := range g {
		rows = append(rows, []string{figure(stripesOf(m)), spread(m, openSeconds, 1e3), spread(m, keySeconds, 1e6), megabytes(m.median(keyMemory)),
			spread(m, filterSeconds, 1e9/stripesOf(m)), megabytes(m.median(filterMemory))})
	}
	r.table(0, []string{"Stripes", "Open, ms", "Prune by key, µs", "Memory, MB", "Prune by filter, ns a stripe", "Memory with filters, MB"}, rows)
	r.chart(pruningSuite, 9, panel{"Microseconds for a prune (less is better)", pruningLines(g)})
}

func stripesOf(m *measurement) float64 {
	stripes, _ := strconv.Atoi(m.Case)
	return float64(max(stripes, 1))
}
