package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

func (r *report) engines(all group) {
	r.paragraph("Spark and Trino run the same SQL on a MinIO, behind a proxy that counts and delays requests. The plain table is Snappy ORC in\n" +
		"arrival order. The stock reader is the engine's own, on orcsmith's files, with bloom filters on and the listing cached. Through\n" +
		"orcsmith, the requests and bytes include those of `orcsmith serve`. Spark reads S3 with Trino's file system for Hadoop,\n" +
		"to which the harness adds vectored reads.")
	for _, g := range all.by(datasetOf) {
		g = r.startDataset(g)
		for _, name := range []string{spark, trino} {
			runs := func(via route) engineResults {
				return engineResults(g.where(func(m *measurement) bool { return m.Subject == via.subject(name) }))
			}
			if !slices.ContainsFunc(routes, func(via route) bool { return len(runs(via)) > 0 }) {
				continue
			}
			compared := []comparison{
				{runs(plainRoute), runs(stockRoute), runs(servedRoute)},
				{runs(plainRoute), runs(lookupStockRoute), runs(lookupServedRoute)},
			}
			r.paragraph("#### %s", engineLabels[name])
			r.engineTargets(compared)
			r.engineRatios(g[0].Dataset, compared)
			r.engineDetails(runs)
		}
	}
}

// engineResults are those of one route of one engine.
type engineResults group

func (e engineResults) of(kind string) *measurement { return group(e).inCase(kind) }

// total adds up the medians of some kinds of query. It is NaN if one is missing, as the rest would mislead.
func (e engineResults) total(metric string, kinds ...string) (sum float64) {
	for _, kind := range kinds {
		if e.of(kind) == nil {
			return math.NaN()
		}
		sum += e.of(kind).median(metric)
	}
	return sum
}

// comparison holds the three routes to tables of one layout.
type comparison struct{ plain, stock, served engineResults }

func (c comparison) speedUp(over engineResults, kinds ...string) float64 {
	return over.total(seconds, kinds...) / c.served.total(seconds, kinds...)
}

func (c comparison) meanSpeedUp() float64 {
	product := 1.0
	for _, kind := range engineMix {
		product *= c.speedUp(c.plain, kind)
	}
	return math.Pow(product, 1/float64(len(engineMix)))
}

func (c comparison) byteShare(kinds ...string) float64 {
	return c.served.total(bytesRead, kinds...) / c.stock.total(bytesRead, kinds...)
}

// mostAbsentBytes takes the worst run, as a median would hide a false positive.
func (c comparison) mostAbsentBytes() float64 {
	if m := c.served.of(absentQuery); m != nil {
		return slices.Max(m.Values[dataBytes])
	}
	return math.NaN()
}

type engineTarget struct {
	about string
	goal
	value func(comparison) float64
}

var engineTargets = []engineTarget{
	{"The mix, by total time: times as fast as the plain table", atLeast(3), func(c comparison) float64 { return c.speedUp(c.plain, engineMix...) }},
	{"The mix, by geometric mean", atLeast(3), comparison.meanSpeedUp},
	{"The five lookups, by total time", atLeast(20), func(c comparison) float64 { return c.speedUp(c.plain, engineLookups...) }},
	{"The five lookups: share of the stock reader's bytes", atMost(0.1), func(c comparison) float64 { return c.byteShare(engineLookups...) }},
	{"An absent value: bytes of data files, in the worst run", atMost(0), comparison.mostAbsentBytes},
	{"A full scan: time over the stock reader's", atMost(1.1), func(c comparison) float64 { return 1 / c.speedUp(c.stock, scanQuery) }},
}

func (r *report) engineTargets(compared []comparison) {
	var rows [][]string
	for _, t := range engineTargets {
		rows = append(rows, []string{t.about, t.String(), t.verdict(t.value(compared[0])), t.verdict(t.value(compared[1]))})
	}
	r.table(2, []string{"Through orcsmith", "Target", "Scan layout", "Lookup layout"}, rows)
}

func (r *report) engineRatios(dataset string, compared []comparison) {
	var rows [][]string
	for _, kind := range engineMix {
		row := []string{kind, r.Queries[dataset+": "+kind]}
		for _, c := range compared {
			row = append(row, times(c.speedUp(c.plain, kind), 1), times(c.speedUp(c.stock, kind), 1), "")
			if part := c.byteShare(kind); part < math.Inf(1) {
				row[len(row)-1] = fmt.Sprintf("%.3f", part)
			}
		}
		rows = append(rows, row)
	}
	r.paragraph("How many times as fast each query is through orcsmith, and its share of the stock reader's bytes on the same files.")
	r.table(2, []string{"Query", "What it asks", "Against plain", "Against stock", "Bytes", "Lookup layout: against plain", "Against stock", "Bytes"}, rows)
}

func (r *report) engineDetails(runs func(route) engineResults) {
	var rows [][]string
	for _, kind := range engineMix {
		for _, via := range routes {
			if m := runs(via).of(kind); m != nil {
				rows = append(rows, []string{kind, via.label, spread(m, seconds, 1e3), fmt.Sprint(m.median(requestCount)),
					cmp.Or(megabytes(m.median(bytesRead)), "0"), megabytes(m.median(serveBytes)), fmt.Sprint(len(m.Values[seconds]))})
			}
		}
	}
	r.table(2, []string{"Query", "Subject", "Milliseconds", "Requests", "MB read", "Of those, by `serve`", "Runs"}, rows)
}
