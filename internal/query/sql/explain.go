package sql

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// explanation is steps, one on a line.
type explanation struct{ strings.Builder }

func (e *explanation) stepf(label, format string, args ...any) {
	fmt.Fprintf(e, "%-11s %s\n", label, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

// Explain describes the steps in their order, and what the conditions leave of each table. It reads only metadata.
func (q *Query) Explain(ctx context.Context) (string, error) {
	var e explanation
	for i, b := range q.Branches {
		if i > 0 {
			e.stepf("union all", "with")
		}
		if err := b.explain(ctx, &e); err != nil {
			return "", err
		}
	}
	var levels []string
	for _, o := range q.statement.OrderBy {
		if levels = append(levels, o.Text); o.Descending {
			levels[len(levels)-1] += " DESC"
		}
	}
	if len(levels) > 0 {
		e.stepf("sort", "by %s", strings.Join(levels, ", "))
	}
	if q.Limit >= 0 {
		e.stepf("limit", "%d", q.Limit)
	}
	return e.String(), nil
}

func (b *Branch) explain(ctx context.Context, e *explanation) error {
	op, err := b.Result(b.Inputs(), nil)
	if err != nil {
		return err
	}
	if _, err := op.Estimate(ctx, filter.All); err != nil {
		return err
	}
	reads := b.Reads()
	b.explainUse(e, b.Uses[0], "", reads[0])
	op = b.Uses[0].Scan
	for i, use := range b.Uses[1:] {
		j, err := b.join(op, use, use.Scan, true)
		if err != nil {
			return err
		}
		b.explainUse(e, use, j.Strategy(), reads[i+1])
		op = j
	}
	s := b.parsed
	if s.Where != nil {
		e.stepf("where", "%s", s.Where.Text)
	}
	if b.grouping != nil {
		rows, err := b.joined(b.Inputs())
		if err != nil {
			return err
		}
		method := "in a hash table, which spills if it must"
		if b.grouped(rows).Streams() {
			method = "streams, one range of the table's key at a time"
		}
		switch {
		case len(s.GroupBy) > 0:
			e.stepf("group", "by %s: %s", textsOf(s.GroupBy), method)
		case len(b.grouping.keys) > 0:
			e.stepf("distinct", "%s", method)
		default:
			e.stepf("group", "all rows into one")
		}
	}
	if s.Having != nil {
		e.stepf("having", "%s", s.Having.Text)
	}
	e.stepf("select", "%s", strings.Join(b.names, ", "))
	if b.regroups {
		e.stepf("distinct", "in a hash table, which spills if it must")
	}
	return nil
}

func textsOf(terms []*syntax.Term) string {
	texts := make([]string, len(terms))
	for i, t := range terms {
		texts[i] = t.Text
	}
	return strings.Join(texts, ", ")
}

func (u *Use) namesOf(columns ...int) string {
	names := make([]string, len(columns))
	for i, col := range columns {
		names[i] = u.Scan.Schema().Fields[col].Name
	}
	return strings.Join(names, ", ")
}

func (b *Branch) explainUse(e *explanation, use *Use, strategy string, reads []int) {
	var pairs []string
	for _, p := range use.On {
		other := b.Uses[p.Use]
		pairs = append(pairs, fmt.Sprintf("%s.%s = %s.%s", other.Alias, other.namesOf(p.UseColumn), use.Alias, use.namesOf(p.Column)))
	}
	switch on := strings.Join(pairs, " AND "); {
	case on == "":
		e.stepf("scan", "'%s' %s", use.Table, use.Alias)
	case use.Left:
		e.stepf("left join", "'%s' %s on %s: %s join", use.Table, use.Alias, on, strategy)
	default:
		e.stepf("join", "'%s' %s on %s: %s join", use.Table, use.Alias, on, strategy)
	}
	if len(reads) > 0 {
		e.stepf("  columns", "%s", use.namesOf(reads...))
	}
	left := use.Scan.Estimated()
	by := ""
	if columns := left.Filter.Columns(); len(columns) > 0 && left.Stripes < left.Of.Stripes {
		by = ", by " + use.namesOf(columns...)
	}
	e.stepf("  pruned", "%s of %s stripes%s; at most %s of %s rows are left", humanize.Comma(int64(left.Of.Stripes-left.Stripes)),
		humanize.Comma(int64(left.Of.Stripes)), by, humanize.Comma(left.Rows), humanize.Comma(left.Of.Rows))
	if len(pairs) > 0 && use == b.Uses[len(b.Uses)-1] {
		e.stepf("  then", "each join's keys prune its other side, as the query runs")
	}
}
