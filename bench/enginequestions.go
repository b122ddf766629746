package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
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

const (
	joinKeys      = 5
	filteredBy    = "imsi"
	groupedSchema = "struct<region:string,radio:string,calls:bigint,bytes:bigint>"
)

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
	in := func(keys []string) string { return cdrgen.Key + " IN (" + strings.Join(keys, ", ") + ")" }
	keys, status := d.watchlist()
	all, day := schema.Names(), (days/2+variant)%days
	// Each kind starts at another place among the values.
	from := func(part int) []string { return keys[len(keys)*part/4:] }
	onDay, noon := " AND day = DATE '"+dayOf(day)+"'", cdrgen.Options{Day: day}.Date().Add(12*time.Hour)

	first := variant * joinKeys % len(keys) / joinKeys * joinKeys
	join := rows(joinQuery, fmt.Sprintf("four columns for %d values of %s that a filter picks from a small table", joinKeys, cdrgen.Key),
		in(keys[first:min(first+joinKeys, len(keys))]), cdrgen.Key, "event_time", "duration", "cell_id")
	join.joined, join.tested = fmt.Sprintf(" JOIN %s w ON c.%s = w.%[2]s", watchlistTable, cdrgen.Key), "w.status = '"+status(first)+"'"

	scan := rows(scanQuery, "a count and a sum for each region and radio", "", "region", "radio", "bytes_down")
	scan.selected, scan.tested, scan.grouped = "region, radio, count(*), sum(bytes_down)", "true", " GROUP BY region, radio"
	var err error
	scan.answer, err = column.ParseSchema(groupedSchema)

	return []statement{
		rows(keyQuery, "all columns for one "+cdrgen.Key, cdrgen.Key+" = "+pick(from(1), 1)[0], all...),
		rows(dayQuery, "the same on one day", cdrgen.Key+" = "+pick(from(2), 1)[0]+onDay, all...),
		rows(nonKeyQuery, "all columns for one "+filteredBy+", which has filters", filteredBy+" = "+pick(d.values(d.Shape.Index(filteredBy)), 1)[0], all...),
		rows(absentQuery, "all columns for a value of "+filteredBy+" that no row has", filteredBy+" = "+pick(absent, 1)[0], all...),
		rows(listQuery, fmt.Sprintf("all columns for %d values of %s", listLength, cdrgen.Key), in(pick(from(3), listLength)), all...),
		rows(rangeQuery, cdrgen.Key+" and bytes_down for five minutes of one day", fmt.Sprintf("event_time BETWEEN TIMESTAMP '%s' AND TIMESTAMP '%s'%s",
			noon.Format(time.DateTime), noon.Add(timeWindow).Format(time.DateTime), onDay), cdrgen.Key, "bytes_down"),
		join, scan,
	}, err
}

// expect fills in what our own reader finds in the plain table. The answers are kept for later runs.
func (s *session) expect(ctx context.Context, l lake, statements []statement) error {
	for i, q := range statements {
		path := filepath.Join(l.dir, "answers", fmt.Sprintf("%016x.json", xxh3.HashString(q.sql(plainTable))))
		err := s.ensure(path, func(w io.Writer) error {
			ask := askAfresh(l.plain, false)
			if q.kind == scanQuery {
				ask = func(ctx context.Context, _ question) (digest, error) { return sumByGroup(ctx, l.plain, q) }
			}
			want, err := ask(ctx, q.question)
			return errors.Join(err, json.NewEncoder(w).Encode(want))
		})
		if err != nil {
			return fmt.Errorf("%s query: %w", q.kind, err)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &statements[i].want); err != nil {
			return err
		}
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
