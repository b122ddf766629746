package bench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
)

const reportFile = "README.md"

// report is a Markdown page being written, with its charts.
type report struct {
	*results
	bytes.Buffer
	dir    string
	charts map[string]int // by suite
	err    error
}

// group is some measurements.
type group []*measurement

func (g group) where(keep func(*measurement) bool) group {
	return slices.DeleteFunc(slices.Clone(g), func(m *measurement) bool { return !keep(m) })
}

// by splits the group by a label, in order of first appearance.
func (g group) by(label func(*measurement) string) (parts []group) {
	for _, m := range g {
		if at := slices.IndexFunc(parts, func(part group) bool { return label(part[0]) == label(m) }); at >= 0 {
			parts[at] = append(parts[at], m)
		} else {
			parts = append(parts, group{m})
		}
	}
	return parts
}

func datasetOf(m *measurement) string { return m.Dataset }
func caseOf(m *measurement) string    { return m.Case }
func subjectOf(m *measurement) string { return m.Subject }

func wasRun(m *measurement) bool { return m.NotRun == "" }

// subject returns nil if the group has no such measurement.
func (g group) subject(name string) *measurement {
	if at := slices.IndexFunc(g, func(m *measurement) bool { return m.Subject == name }); at >= 0 {
		return g[at]
	}
	return nil
}

func writeReport(dir string, results *results) error {
	r := &report{results: results, dir: dir, charts: map[string]int{}}
	r.header()
	for _, section := range []struct {
		suite, title string
		write        func(group)
	}{{sizeSuite, "Size", r.sizes}, {rewriteSuite, "Rewrite", r.rewrites}, {querySuite, "Queries", r.queries}, {pruningSuite, "Pruning", r.pruning}} {
		if g := group(r.Measurements).where(func(m *measurement) bool { return m.Suite == section.suite }); len(g) > 0 {
			r.paragraph("## %s", section.title)
			section.write(g)
		}
	}
	return errors.Join(r.err, os.WriteFile(filepath.Join(dir, reportFile), append(bytes.TrimSpace(r.Bytes()), '\n'), 0o666))
}

func (r *report) paragraph(format string, args ...any) { fmt.Fprintf(r, format+"\n\n", args...) }

// table writes rows whose first cells, as many as labels, are text and whose others are figures.
func (r *report) table(labels int, header []string, rows [][]string) {
	rule := slices.Concat(slices.Repeat([]string{"---"}, labels), slices.Repeat([]string{"---:"}, len(header)-labels))
	for _, row := range slices.Concat([][]string{header, rule}, rows) {
		for i := range header {
			cell := ""
			if i < len(row) {
				cell = strings.ReplaceAll(row[i], "|", `\|`)
			}
			fmt.Fprintf(r, "| %s ", cell)
		}
		r.WriteString("|\n")
	}
	r.WriteString("\n")
}

// chart saves a chart under its suite's name, and links to it.
func (r *report) chart(suite, about string, rows int, draw func(*plot.Plot) error) {
	name := suite + ".svg"
	if r.charts[suite]++; r.charts[suite] > 1 {
		name = fmt.Sprintf("%s-%d.svg", suite, r.charts[suite])
	}
	r.err = errors.Join(r.err, saveChart(filepath.Join(r.dir, name), about, rows, draw))
	r.paragraph("![%s](%s)", about, name)
}

func (r *report) header() {
	var dates, versions []string
	for _, m := range r.Measurements {
		dates = append(dates, m.Date)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Versions)) {
		versions = append(versions, name+" "+r.Versions[name])
	}
	rows := [][]string{{"Machine", r.Machine.String()}, {"Versions", strings.Join(versions, "; ")},
		{"Measured", strings.Join(slices.Compact([]string{slices.Min(dates), slices.Max(dates)}), " to ")}}
	for _, name := range slices.Sorted(maps.Keys(r.Datasets)) {
		rows = append(rows, []string{name, r.Datasets[name]})
	}
	r.paragraph("# Benchmark report")
	r.paragraph("`orcsmith-bench` wrote this page from [%[1]s](%[1]s), which holds every run. A figure is the median of its runs,\n"+
		"with the least and the most in brackets. Runs alternate between subjects, and every answer was checked. MB is a million bytes.", resultsFile)
	r.table(2, []string{"Setting", "Value"}, rows)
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
		shown := g.where(func(m *measurement) bool { return wasRun(m) && m.Subject != rawText })
		r.chart(sizeSuite, "Size of "+g[0].Dataset+", MB (less is better)", len(shown), bars(shown, tableBytes, 1e-6))
	}
}

func (r *report) rewrites(all group) {
	r.paragraph("From text in the page cache to a sorted table on local disk. orcsmith's time is that of its whole process, which infers\n" +
		"the types and plans the order. Peers are given both, and their time leaves out the start of Python and of the JVM.\n" +
		"CPU time and peak memory are those of the whole process.")
	for _, g := range all.by(func(m *measurement) string { return m.Dataset + m.Case }) {
		ours := g.subject(ourLabel)
		var rows [][]string
		for _, m := range g {
			rows = append(rows, orNotRun(m, m.Subject, spread(m, seconds, 1), times(m.median(seconds), ours.median(seconds)), figure(m.median(cpuSeconds)),
				figure(m.median(peakBytes)/(1<<20)), times(m.median(tableBytes), ours.median(tableBytes)), strconv.Itoa(len(m.Values[seconds]))))
		}
		title := g[0].Dataset + ", " + g[0].Case + " input"
		r.paragraph("### %s", title)
		r.table(1, []string{"Writer", "Seconds", "Time against orcsmith", "CPU seconds", "Peak MiB", "Size against orcsmith", "Runs"}, rows)
		if shown := g.where(wasRun); len(shown) > 1 {
			r.chart(rewriteSuite, "Seconds to rewrite "+title+" (less is better)", len(shown), bars(shown, seconds, 1))
		}
	}
}

func (r *report) queries(all group) {
	r.paragraph("On a MinIO behind a proxy that counts and delays requests. The warm cache is a table open in a running process, with\n" +
		"metadata cached and no data. The cold cache opens the table for each query. \"Footers\" is the same reader without an index:\n" +
		"it lists the folder and reads footers for each query. The plain table is Snappy ORC in arrival order, without filters.")
	for _, g := range all.by(datasetOf) {
		r.paragraph("### %s", g[0].Dataset)
		for _, m := range g {
			if !wasRun(m) {
				r.paragraph("Not run: %s (%s).", m.Subject, m.NotRun)
			}
		}
		if g = g.where(wasRun); len(g) == 0 {
			continue
		}
		kinds := g.by(caseOf)
		slices.SortStableFunc(kinds, func(a, b group) int { return kindOrder(a[0].Case) - kindOrder(b[0].Case) })
		r.speedUps(kinds)
		r.chart(querySuite, "Milliseconds for a query (less is better)", 2*len(kinds), dots(kinds))
		r.queryDetails(kinds)
	}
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
	r.chart(pruningSuite, "Microseconds for a prune (less is better)", 9, pruningLines(g))
}

func stripesOf(m *measurement) float64 {
	stripes, _ := strconv.Atoi(m.Case)
	return float64(max(stripes, 1))
}

func orNotRun(m *measurement, cells ...string) []string {
	if wasRun(m) {
		return cells
	}
	return []string{cells[0], "not run: " + m.NotRun}
}

// figure gives three digits, or all of a larger number. It is empty for what was not measured.
func figure(value float64) string {
	switch {
	case value <= 0 || math.IsNaN(value) || math.IsInf(value, 0):
		return ""
	case value >= 99.95:
		return humanize.Comma(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'f', min(2-int(math.Floor(math.Log10(value*1.0005))), 4), 64)
}

func megabytes(bytes float64) string { return figure(bytes / 1e6) }

func share(part, whole float64) string {
	if part == 0 || whole == 0 {
		return ""
	}
	return strconv.FormatFloat(part/whole, 'f', 3, 64)
}

func times(theirs, ours float64) string {
	if text := figure(theirs / ours); text != "" {
		return text + "×"
	}
	return ""
}

func spread(m *measurement, metric string, scale float64) string {
	values := m.Values[metric]
	if len(values) < 2 {
		return figure(median(values) * scale)
	}
	return fmt.Sprintf("%s (%s–%s)", figure(median(values)*scale), figure(slices.Min(values)*scale), figure(slices.Max(values)*scale))
}
