package bench

import (
	"bytes"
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

// first returns nil if no measurement of the group has that value of the label.
func (g group) first(label func(*measurement) string, value string) *measurement {
	if at := slices.IndexFunc(g, func(m *measurement) bool { return label(m) == value }); at >= 0 {
		return g[at]
	}
	return nil
}

func (g group) subject(name string) *measurement { return g.first(subjectOf, name) }
func (g group) inCase(name string) *measurement  { return g.first(caseOf, name) }

func writeReport(dir string, results *results) error {
	r := &report{results: results, dir: dir, charts: map[string]int{}}
	r.header()
	r.headline()
	for _, section := range []struct {
		suite, title string
		write        func(group)
	}{
		{sizeSuite, "Size", r.sizes}, {rewriteSuite, "Rewrite", r.rewrites}, {realSuite, "Real data", r.real}, {memorySuite, "Memory", r.memory},
		{querySuite, "Queries", r.queries}, {operatorSuite, "Operators' questions", r.operators}, {engineSuite, "Engines", r.engines}, {pruningSuite, "Pruning", r.pruning},
	} {
		if g := r.suite(section.suite); len(g) > 0 {
			r.paragraph("## %s", section.title)
			section.write(g)
		}
	}
	return errors.Join(r.err, os.WriteFile(filepath.Join(dir, reportFile), append(bytes.TrimSpace(r.Bytes()), '\n'), 0o666))
}

func (r *report) suite(name string) group {
	return group(r.Measurements).where(func(m *measurement) bool { return m.Suite == name })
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
func (r *report) chart(suite string, rows int, panels ...panel) {
	name := suite + ".svg"
	if r.charts[suite]++; r.charts[suite] > 1 {
		name = fmt.Sprintf("%s-%d.svg", suite, r.charts[suite])
	}
	r.err = errors.Join(r.err, saveChart(filepath.Join(r.dir, name), rows, panels))
	r.paragraph("![%s](%s)", panels[0].title, name)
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

// excess gives how much larger one figure is than another, in percent.
func excess(larger, base float64) string { return fmt.Sprintf("%.1f%%", 100*(larger/base-1)) }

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
