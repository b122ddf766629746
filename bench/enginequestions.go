package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// The kinds of query that only the engine suite has.
const (
	dayQuery  = "key, one day"
	joinQuery = "join"
)

var (
	engineLookups = []string{keyQuery, dayQuery, nonKeyQuery, absentQuery, listQuery}
	engineMix     = slices.Concat(engineLookups, []string{rangeQuery, joinQuery, scanQuery})
)

const joinKeys = 5

// statement is a question in the SQL that Spark and Trino share. Its question reads the same rows with our library.
type statement struct {
	question
	// selected, joined and grouped are the clauses around the condition, which is tested.
	selected, joined, tested, grouped string
	// answer has the types of the result.
	answer *column.Schema
	want   digest
}

func (q statement) sql(from string) string {
	return fmt.Sprintf("SELECT %s FROM %s c%s WHERE %s%s", q.selected, from, q.joined, q.tested, q.grouped)
}

// onDay narrows the statement to one partition.
func (q statement) onDay(day int) statement {
	q.tested += " AND day = DATE '" + dayOf(day) + "'"
	return q
}

// statements returns one of each kind. Variants differ in their values, so that no run finds its plan already compiled.
func (d *dataset) statements(variant, days int, absent []string) ([]statement, error) {
	schema := d.Shape.Schema()
	pick := func(values []string, n int) (picked []string) {
		for i := range n {
			picked = append(picked, values[(variant*n+i)%len(values)])
		}
		return picked
	}
	rows := func(kind, about, where string, columns ...string) statement {
		q := statement{question: question{kind, about, where, columns}, selected: "c." + strings.Join(columns, ", c."), tested: where, answer: &column.Schema{}}
		for _, name := range columns {
			q.answer.Fields = append(q.answer.Fields, schema.Fields[schema.Index(name)])
		}
		return q
	}
	g, key := d.generator, d.order[0]
	// Spark would read a name in double quotes as text.
	in := func(name string, values []string) string {
		return strings.ReplaceAll(d.oneOf(schema.Index(name), values), `"`, "")
	}
	keys, status := d.watchlist()
	all, day := schema.Names(), (days/2+variant)%days
	// Each kind starts at another place among the values.
	from := func(part int) []string { return keys[len(keys)*part/4:] }
	onDay, noon := " AND day = DATE '"+dayOf(day)+"'", dateOf(day).Add(12*time.Hour)

	first := variant * joinKeys % len(keys) / joinKeys * joinKeys
	join := rows(joinQuery, fmt.Sprintf("four columns for %d values of %s that a filter picks from a small table", joinKeys, key),
		in(key, keys[first:min(first+joinKeys, len(keys))]), key, g.when, "duration", g.cell)
	join.joined, join.tested = fmt.Sprintf(" JOIN %s w ON c.%s = w.%[2]s", watchlistTable, key), "w.status = '"+status(first)+"'"

	groups := strings.Join(g.groups[:], ", ")
	scan := rows(scanQuery, "a count and a sum for each "+g.groups[0]+" and "+g.groups[1], "", g.groups[0], g.groups[1], g.measure)
	scan.selected, scan.tested, scan.grouped = groups+", count(*), sum("+g.measure+")", "true", " GROUP BY "+groups
	var err error
	scan.answer, err = column.ParseSchema("struct<a:string,b:string,rows:bigint,sum:bigint>")

	return []statement{
		rows(keyQuery, "all columns for one "+key, in(key, pick(from(1), 1)), all...),
		rows(dayQuery, "the same on one day", in(key, pick(from(2), 1))+onDay, all...),
		rows(nonKeyQuery, "all columns for one "+g.sim+", which has filters", in(g.sim, pick(d.values(schema.Index(g.sim)), 1)), all...),
		rows(absentQuery, "all columns for a value of "+g.sim+" that no row has", in(g.sim, pick(absent, 1)), all...),
		rows(listQuery, fmt.Sprintf("all columns for %d values of %s", listLength, key), in(key, pick(from(3), listLength)), all...),
		rows(rangeQuery, key+" and "+g.measure+" for five minutes of one day", fmt.Sprintf("%s BETWEEN TIMESTAMP '%s' AND TIMESTAMP '%s'%s",
			g.when, noon.Format(time.DateTime), noon.Add(timeWindow).Format(time.DateTime), onDay), key, g.measure),
		join, scan,
	}, err
}

// expect fills in what our own reader finds in the plain table. The answers are kept for later runs.
func (s *session) expect(ctx context.Context, l lake, statements []statement) error {
	for i, q := range statements {
		path := filepath.Join(l.dir, "answers", fmt.Sprintf("%016x.json", xxh3.HashString(q.sql(plainTable))))
		want, err := remembered(s, path, func() (digest, error) {
			if q.kind == scanQuery {
				return sumByGroup(ctx, l.plain, q)
			}
			return askAfresh(l.plain, nil)(ctx, q.question)
		})
		if err != nil {
			return fmt.Errorf("%s query: %w", q.kind, err)
		}
		statements[i].want = want
	}
	return nil
}

// sumByGroup counts the rows, and sums the third column, for each pair of values of the first two.
func sumByGroup(ctx context.Context, store storage.Store, q statement) (answer digest, err error) {
	t, err := table.OpenFiles(ctx, store)
	if err != nil {
		return answer, err
	}
	defer t.Close()
	result, err := t.Scan(ctx, table.Query{Select: q.columns})
	if err != nil {
		return answer, err
	}
	groups := map[[2]string][2]int64{}
	for batch, err := range result.Batches() {
		if err != nil {
			return answer, err
		}
		for row := range batch.Len {
			name := [2]string{string(batch.Columns[0].Bytes(row)), string(batch.Columns[1].Bytes(row))}
			sums := groups[name]
			groups[name] = [2]int64{sums[0] + 1, sums[1] + batch.Columns[2].Ints[row]}
		}
	}
	var rows [][]any
	for name, sums := range groups {
		rows = append(rows, []any{name[0], name[1], sums[0], sums[1]})
	}
	return digestOf(q.answer, rows)
}
