package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
)

// The kinds of query. The first four are the selective ones.
const (
	keyQuery    = "key"
	nonKeyQuery = "non-key"
	absentQuery = "absent"
	listQuery   = "IN list"
	rangeQuery  = "time range"
	scanQuery   = "full scan"
)

var selectiveQueries = []string{keyQuery, nonKeyQuery, absentQuery, listQuery}

const (
	// Each selective kind is asked for this many values.
	variants   = 3
	listLength = 10
	timeWindow = 5 * time.Minute
)

// question is a query, in SQL that both orcsmith and Trino read.
type question struct {
	kind string
	// about describes the kind without quoting any value of the data.
	about string
	where string
	// columns are the ones selected. With none, the rows are counted.
	columns []string
}

// questions returns the queries that the dataset's columns allow. It asks a table
// of the dataset which values are absent.
func (d *dataset) questions(ctx context.Context, oracle reader) ([]question, error) {
	all, key := d.Shape.Schema().Names(), d.Shape.Index(d.order[0])
	other := key
	if at := slices.IndexFunc(d.bloom, func(name string) bool { return name != d.order[0] }); at >= 0 {
		other = d.Shape.Index(d.bloom[at])
	}
	keys, others := d.values(key), d.values(other)
	var questions []question
	for _, value := range keys[:min(variants, len(keys))] {
		questions = append(questions, question{keyQuery, "all columns for one " + all[key], d.equals(key, value), all})
	}
	for _, value := range others[:min(variants, len(others))] {
		if other != key {
			questions = append(questions, question{nonKeyQuery, "all columns for one " + all[other] + ", which has filters", d.equals(other, value), all})
		}
	}
	absent, err := d.absentValues(ctx, oracle, other, variants)
	if err != nil {
		return nil, err
	}
	for _, value := range absent {
		questions = append(questions, question{absentQuery, "all columns for a value of " + all[other] + " that no row has", d.equals(other, value), all})
	}
	for list := range slices.Chunk(keys[:min(variants*listLength, len(keys))], listLength) {
		questions = append(questions, question{listQuery, fmt.Sprintf("all columns for %d values of %s", len(list), all[key]), d.oneOf(key, list), all})
	}
	return append(questions, d.scans(key)...), nil
}

// scans returns the queries that the sort order does not serve.
func (d *dataset) scans(key int) []question {
	names := d.Shape.Schema().Names()
	when, measure, most := -1, -1, 0
	for c, form := range d.Shape.Forms {
		distinct := len(d.values(c))
		switch form.Type.Kind {
		case column.Timestamp, column.Date:
			if when < 0 && distinct > 0 {
				when = c
			}
		case column.Int, column.BigInt, column.Decimal, column.Double:
			if distinct > most && !slices.Contains(d.order, names[c]) && !slices.Contains(d.bloom, names[c]) {
				measure, most = c, distinct
			}
		}
	}
	if measure < 0 {
		measure = key
	}
	var questions []question
	if when >= 0 {
		from := d.values(when)[0]
		to, span := from, "one day"
		if start, err := time.Parse(time.DateTime, from); err == nil {
			to, span = start.Add(timeWindow).Format(time.DateTime+".999999999"), "five minutes"
		}
		questions = append(questions, question{rangeQuery, fmt.Sprintf("%s and %s for %s of %s", names[key], names[measure], span, names[when]),
			fmt.Sprintf("%s BETWEEN %s AND %s", quoteName(names[when]), d.literal(when, from), d.literal(when, to)), []string{names[key], names[measure]}})
	}
	if values := d.values(measure); len(values) > 0 {
		questions = append(questions, question{scanQuery, "a count of the rows with " + names[measure] + " over a threshold",
			fmt.Sprintf("%s > %s", quoteName(names[measure]), d.literal(measure, values[0])), nil})
	}
	return questions
}

// ownProbes leaves out the probes whose key is not a subscriber's, such as a firm that sends messages.
func (d *dataset) ownProbes() [][]string {
	if d.generator == nil || d.generator.ownTypes == nil {
		return d.Probes
	}
	kind := d.Shape.Index("record_type")
	return slices.DeleteFunc(slices.Clone(d.Probes), func(row []string) bool { return !slices.Contains(d.generator.ownTypes, row[kind]) })
}

// subscribers returns one probe for each key.
func (d *dataset) subscribers() (probes [][]string) {
	key := d.Shape.Index(d.order[0])
	for _, row := range d.ownProbes() {
		if !slices.ContainsFunc(probes, func(earlier []string) bool { return earlier[key] == row[key] }) {
			probes = append(probes, row)
		}
	}
	return probes
}

// values returns the distinct values that the probes have in a column.
func (d *dataset) values(c int) []string {
	var values []string
	for _, row := range d.ownProbes() {
		if row[c] != "" && !slices.Contains(values, row[c]) {
			values = append(values, row[c])
		}
	}
	return values
}

// absentValues returns values that no row has, each next to one that is present so
// that bounds alone do not rule it out.
func (d *dataset) absentValues(ctx context.Context, oracle reader, c, most int) ([]string, error) {
	var absent []string
	for _, value := range d.values(c) {
		if n, err := strconv.ParseInt(value, 10, 64); d.Shape.Forms[c].Type.Layout() == column.LayoutBytes {
			value += "0"
		} else if err == nil {
			value = strconv.FormatInt(n^1, 10)
		}
		found, err := oracle.ask(ctx, question{where: d.equals(c, value)})
		if err != nil {
			return nil, err
		}
		if found.Rows == 0 {
			absent = append(absent, value)
		}
		if len(absent) == most {
			break
		}
	}
	return absent, nil
}

func (d *dataset) equals(c int, value string) string {
	return quoteName(d.Shape.Forms[c].Name) + " = " + d.literal(c, value)
}

func (d *dataset) oneOf(c int, values []string) string {
	if len(values) == 1 {
		return d.equals(c, values[0])
	}
	literals := make([]string, len(values))
	for i, value := range values {
		literals[i] = d.literal(c, value)
	}
	return fmt.Sprintf("%s IN (%s)", quoteName(d.Shape.Forms[c].Name), strings.Join(literals, ", "))
}

func (d *dataset) literal(c int, value string) string {
	quoted := "'" + strings.ReplaceAll(value, "'", "''") + "'"
	switch t := d.Shape.Forms[c].Type; {
	case t.Kind == column.Date:
		return "DATE " + quoted
	case t.Layout() == column.LayoutTime:
		return "TIMESTAMP " + quoted
	case t.Layout() == column.LayoutBytes:
		return quoted
	}
	return value
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
