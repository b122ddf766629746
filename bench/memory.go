package bench

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

const budgetBytes = "budget_bytes"

// measureMemory rewrites each format within a budget, at the first size and at a tenth of it.
func (s *session) measureMemory(ctx context.Context) error {
	budget := cmp.Or(s.Memory, Full().Memory)
	return s.eachDataset(ctx, []int64{s.tenthSize(), s.firstSize()}, func(ctx context.Context, d *dataset) error {
		w := s.orcsmith(d, "--memory "+humanize.IBytes(uint64(budget)), "--memory", strconv.FormatInt(budget, 10))
		w.notes = map[string]float64{budgetBytes: float64(budget)}
		return s.timeFormats(ctx, memorySuite, d, func(_, input string) ([]contender, error) { return []contender{{w, input, s.Runs}}, nil })
	})
}

func (r *report) memory(all group) {
	r.paragraph("The highest peak of resident memory in any run of `rewrite`, in MiB. The target is to stay within `--memory`.")
	header := []string{"Dump", "Budget"}
	formats := slices.DeleteFunc(slices.Clone(allFormats), func(format string) bool { return all.inCase(format) == nil })
	var rows [][]string
	for _, g := range all.by(func(m *measurement) string { return m.Dataset + m.Subject }) {
		row := []string{g[0].Dataset, g[0].Subject}
		for _, format := range formats {
			switch m := g.inCase(format); {
			case m != nil && !wasRun(m):
				row = append(row, "not run: "+m.NotRun)
			case m.median(peakBytes) == 0:
				row = append(row, "")
			default:
				row = append(row, atMost(m.median(budgetBytes)/(1<<20)).verdict(slices.Max(m.Values[peakBytes])/(1<<20)))
			}
		}
		rows = append(rows, row)
	}
	r.table(2, append(header, formats...), rows)
}
