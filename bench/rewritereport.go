package bench

import (
	"cmp"
	"slices"
	"strconv"
)

func (r *report) rewrites(all group) {
	r.paragraph("From a dump in the page cache to a sorted table on local disk. orcsmith's time is that of its whole process, which infers\n" +
		"the types and plans the order. Peers are given both, and their time leaves out the start of Python and of the JVM.\n" +
		"CPU time and peak memory are those of the whole process.")
	r.rewriteRatios(all)
	for _, g := range all.by(func(m *measurement) string { return m.Dataset + m.Case }) {
		if !slices.ContainsFunc(g, func(m *measurement) bool { return m.Subject != ourLabel && m.Subject != duckLabel }) {
			continue
		}
		ours := g.subject(ourLabel)
		var rows [][]string
		for _, m := range g {
			rows = append(rows, orNotRun(m, m.Subject, spread(m, seconds, 1), times(m.median(seconds), ours.median(seconds)), figure(m.median(cpuSeconds)),
				figure(m.median(peakBytes)/(1<<20)), share(ours.median(tableBytes), m.median(tableBytes)), strconv.Itoa(len(m.Values[seconds]))))
		}
		title := g[0].Dataset + ", " + g[0].Case + " input"
		r.paragraph("### %s", title)
		r.table(1, []string{"Writer", "Seconds", "Time against orcsmith", "CPU seconds", "Peak MiB", "orcsmith's share of its bytes", "Runs"}, rows)
		if given := g.subject(givenLabel); given.median(seconds) > 0 && ours.median(seconds) > 0 {
			r.paragraph("Planning adds %s to the time, and %s to the CPU time.",
				excess(ours.median(seconds), given.median(seconds)), excess(ours.median(cpuSeconds), given.median(cpuSeconds)))
		}
		if shown := g.where(wasRun); len(shown) > 1 {
			r.chart(rewriteSuite, len(shown), panel{"Seconds to rewrite " + title + " (less is better)", bars(shown, seconds, 1)})
		}
	}
	r.growth(all.where(wasRun))
}

var raceHeader = []string{"orcsmith, seconds", "DuckDB, seconds", "Times as fast"}

// race gives the times of orcsmith and DuckDB on one input.
func race(g group) (cells []string) {
	for _, label := range []string{ourLabel, duckLabel} {
		switch m := g.subject(label); {
		case m == nil:
			cells = append(cells, "")
		case wasRun(m):
			cells = append(cells, spread(m, seconds, 1))
		default:
			cells = append(cells, "not run: "+m.NotRun)
		}
	}
	return append(cells, times(g.subject(duckLabel).median(seconds), g.subject(ourLabel).median(seconds)))
}

// rewriteRatios has a line for each dump and format.
func (r *report) rewriteRatios(all group) {
	var rows [][]string
	for _, dump := range all.by(datasetOf) {
		for _, g := range dump.by(caseOf) {
			ours := g.subject(ourLabel)
			rows = append(rows, slices.Concat([]string{g[0].Dataset, g[0].Case}, race(g),
				[]string{rewriteTarget(dump, g), figure(ours.median(cpuSeconds)), figure(ours.median(peakBytes) / (1 << 20))}))
		}
	}
	r.table(2, slices.Concat([]string{"Dump", "Input"}, raceHeader, []string{"Target", "Our CPU seconds", "Our peak MiB"}), rows)
}

// rewriteTarget judges one format of a dump. Only generated dumps of some size have targets.
func rewriteTarget(dump, g group) string {
	const smallDump, largeDump = 2e6, 5e6
	ours := g.subject(ourLabel)
	rows := ours.median(tableRows)
	if rows < smallDump || ours.Generator == "" || ours.Case == gzipFormat {
		return ""
	}
	if ours.Case == orcFormat {
		// DuckDB reads no ORC.
		parquet := dump.where(func(m *measurement) bool { return m.Subject == ourLabel }).inCase(parquetFormat)
		return "our time over that from Parquet, " + atMost(1).judge(ratio(ours.median(seconds), parquet.median(seconds)))
	}
	target := atLeast(3)
	if ours.Case == plainFormat && rows >= largeDump {
		target = atLeast(4)
	}
	return target.judge(ratio(g.subject(duckLabel).median(seconds), ours.median(seconds)))
}

// growth compares each writer's time on its largest dump with that on its smallest.
func (r *report) growth(all group) {
	// A smaller step says more about fixed costs than about growth.
	const leastGrowth = 4
	var rows [][]string
	for _, g := range all.by(func(m *measurement) string { return m.Generator + m.Subject + m.Case }) {
		slices.SortFunc(g, func(a, b *measurement) int { return cmp.Compare(a.median(tableRows), b.median(tableRows)) })
		if small, large := g[0], g[len(g)-1]; large.median(tableRows) >= leastGrowth*small.median(tableRows) {
			rows = append(rows, []string{small.Subject, small.Dataset + ", " + small.Case, times(large.median(tableRows), small.median(tableRows)),
				times(large.median(seconds), small.median(seconds)), times(large.median(peakBytes), small.median(peakBytes))})
		}
	}
	if len(rows) > 0 {
		r.paragraph("### From the smallest dump to the largest")
		r.table(2, []string{"Writer", "From", "Rows", "Time", "Peak memory"}, rows)
	}
}
