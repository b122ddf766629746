package enginetest

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

// Digest stands for a set of rows: it is their count(*) and sum(id).
type Digest struct {
	Count int64 `json:"count"`
	Sum   int64 `json:"sum"`
}

// ParseDigest reads an engine's row of count(*) and sum(id), as text or json.Number. A null sum is 0.
func ParseDigest(t testing.TB, row []any) (d Digest) {
	t.Helper()
	var err error
	d.Count, err = strconv.ParseInt(fmt.Sprint(row[0]), 10, 64)
	if err == nil && row[1] != nil {
		d.Sum, err = strconv.ParseInt(fmt.Sprint(row[1]), 10, 64)
	}
	tabletest.Check(t, err)
	return d
}

// Digest returns the digest of [Table.IDs].
func (b *Table) Digest(t testing.TB, route Route, f Filter) (d Digest) {
	t.Helper()
	d.add(b.IDs(t, route, f))
	return d
}

func (d *Digest) add(ids []int64) {
	for _, id := range ids {
		d.Count, d.Sum = d.Count+1, d.Sum+id
	}
}

// IDs returns, in order, the ids of the rows that the route must find.
func (b *Table) IDs(t testing.TB, route Route, f Filter) (ids []int64) {
	t.Helper()
	b.scan(t, route.asOurs(f), []string{"id"}, func(batch *column.Batch) { ids = append(ids, batch.Columns[0].Ints[:batch.Len]...) })
	slices.Sort(ids)
	return ids
}

func (b *Table) scan(t testing.TB, f Filter, names []string, visit func(*column.Batch)) {
	t.Helper()
	tabletest.Check(t, b.opened.Refresh(t.Context()))
	result, err := b.opened.Scan(t.Context(), table.Query{Where: tabletest.Where(t, f.String()), Select: names, NoPrune: true})
	tabletest.Check(t, err)
	for batch, err := range result.Batches() {
		tabletest.Check(t, err)
		visit(batch)
	}
}

// asOurs returns the filter that is true, false or unknown for us where f is so on the route.
func (r Route) asOurs(f Filter) Filter {
	if len(f.Args) > 0 {
		args := make([]Filter, len(f.Args))
		for i, arg := range f.Args {
			args[i] = r.asOurs(arg)
		}
		return Filter{Op: f.Op, Args: args}
	}
	cut, ieee := r.Micros && f.Type.Layout() == column.LayoutTime, r.IEEE && f.Type.Layout() == column.LayoutFloat
	switch {
	case f.Op == "is_null" || !cut && !ieee:
		return f
	case f.Op == "!=":
		return r.asOurs(Filter{Op: "not", Args: []Filter{f.with("=", f.Values[0])}})
	case f.Op == "in":
		either := Filter{Op: "or"}
		for _, value := range f.Values {
			either.Args = append(either.Args, f.with("=", value))
		}
		return r.asOurs(either)
	case ieee && f.Values[0] == "NaN":
		return f.with("<", "-Infinity")
	case ieee:
		return Filter{Op: "and", Args: []Filter{f, f.with("!=", "NaN")}}
	default:
		return uncut(f)
	}
}

// uncut turns a comparison of a time that was cut to microseconds into one of the whole time.
func uncut(f Filter) Filter {
	literal, err := time.Parse(timeLayout, f.Values[0])
	if err != nil || literal.Nanosecond()%1000 != 0 {
		panic(fmt.Sprintf("%s: the route needs a time of whole microseconds", f))
	}
	last := literal.Add(time.Microsecond - 1).Format(timeLayout)
	switch f.Op {
	case "=":
		return Filter{Op: "and", Args: []Filter{f.with(">=", f.Values[0]), f.with("<=", last)}}
	case "<=", ">":
		return f.with(f.Op, last)
	default:
		return f
	}
}

func (f Filter) with(op, value string) Filter {
	f.Op, f.Values = op, []string{value}
	return f
}
