package bench

import (
	"cmp"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/layout"
)

// operatorTargets bound the GETs and the MB of the lookup layout.
var operatorTargets = map[string][2]goal{numberQuery: {atMost(20), atMost(2)}, numbersQuery: {atMost(160), atMost(15)}}

// lookupLayoutCost bounds the bytes of the lookup layout over those of the scan layout.
var lookupLayoutCost = atMost(1.06)

func (r *report) operators(all group) {
	one, ten := operatorTargets[numberQuery], operatorTargets[numbersQuery]
	r.paragraph("On a MinIO behind a proxy that counts and delays requests. Each question opens the table anew, with a disk cache that earlier\n"+
		"questions about other subscribers have filled. \"No index\" is the same reader on the scan layout's files alone, which lists them and reads\n"+
		"their footers. The lookup layout's targets are set for 14 days of 1M rows: %g GETs and %g MB for a number, %g GETs and %g MB for ten,\n"+
		"and %g times the scan layout's bytes.", one[0].bound, one[1].bound, ten[0].bound, ten[1].bound, lookupLayoutCost.bound)
	for _, g := range all.by(datasetOf) {
		if g = r.startDataset(g); len(g) > 0 {
			r.operatorCosts(g)
			r.layoutSizes(g.where(func(m *measurement) bool { return m.Case == sizeCase }))
		}
	}
}

func (r *report) operatorCosts(g group) {
	var rows [][]string
	for _, kind := range operatorQueries {
		readers := g.where(func(m *measurement) bool { return m.Case == kind })
		if len(readers) == 0 {
			continue
		}
		row := []string{kind, fmt.Sprint(readers[0].median(tableRows))}
		for _, label := range []string{layoutLabel(layout.Lookup), layoutLabel(layout.Scan), noIndexLabel} {
			m := readers.subject(label)
			gets, read := fmt.Sprint(m.median(getCount)), cmp.Or(megabytes(m.median(bytesRead)), "0")
			if goals, ok := operatorTargets[kind]; ok && m != nil && label == layoutLabel(layout.Lookup) {
				gets, read = gets+goals[0].outcome(m.median(getCount)), read+goals[1].outcome(m.median(bytesRead)/1e6)
			}
			row = append(row, gets, read, figure(m.median(seconds)*1e3))
		}
		rows = append(rows, row)
	}
	r.table(1, []string{"Question", "Rows", "Lookup layout: GETs", "MB", "ms", "Scan layout: GETs", "MB", "ms", "No index: GETs", "MB", "ms"}, rows)
}

func (r *report) layoutSizes(g group) {
	loaded := func(m *measurement) float64 { return m.median(tableBytes) - m.median(lookupBytes) }
	scan := g.subject(layoutLabel(layout.Scan))
	var rows [][]string
	for _, m := range g {
		cost := ratio(loaded(m), loaded(scan))
		against := share(cost, 1)
		if m != scan {
			against += lookupLayoutCost.outcome(cost)
		}
		rows = append(rows, []string{m.Subject, megabytes(loaded(m)), against, megabytes(m.median(lookupBytes)), share(m.median(tableBytes), scan.median(tableBytes))})
	}
	r.table(1, []string{"Table", "Files and index, MB", "Against scan", "Lookup indexes, MB", "Against scan, with them"}, rows)
}
