package tabletest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ORC returns a file with one stripe for each batch.
func ORC(t testing.TB, options orcwriter.Options, stripes ...*column.Batch) []byte {
	t.Helper()
	var file bytes.Buffer
	options.ManualStripes, options.Effort = true, orcwriter.EffortFast
	w, err := orcwriter.New(&file, stripes[0].Schema, options)
	Check(t, err)
	for _, b := range stripes {
		Check(t, w.Write(b))
		Check(t, w.EndStripe())
	}
	Check(t, w.Close())
	return file.Bytes()
}

// Put stores an ORC file with one stripe for each batch.
func Put(t testing.TB, store storage.Store, path string, stripes ...*column.Batch) {
	t.Helper()
	Check(t, store.Put(t.Context(), path, ORC(t, orcwriter.Options{RowGroupRows: 1000}, stripes...)))
}

// Ints returns a batch of bigint columns with the given names, in which row i
// has the values row(i).
func Ints(names string, rows int, row func(i int64) []int64) *column.Batch {
	schema := new(column.Schema)
	for name := range strings.SplitSeq(names, ",") {
		schema.Fields = append(schema.Fields, column.Field{Name: name, Type: &column.Type{Kind: column.BigInt}})
	}
	b := column.NewBatch(schema)
	for b.Len = 0; b.Len < rows; b.Len++ {
		for c, value := range row(int64(b.Len)) {
			b.Columns[c].AppendInt(value)
		}
	}
	return b
}

// Index runs table.Index.
func Index(t testing.TB, store storage.Store, options table.IndexOptions) *table.IndexReport {
	t.Helper()
	report, err := table.Index(t.Context(), store, options)
	Check(t, err)
	return report
}

// OpenCache opens a cache until the test ends.
func OpenCache(t testing.TB, store storage.Store, options stripecache.Options) *stripecache.Cache {
	t.Helper()
	c, err := stripecache.Open(t.Context(), store, options)
	Check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

// Parse parses a condition that is formatted as by fmt.Sprintf.
func Parse(t testing.TB, format string, args ...any) predicate.Expr {
	t.Helper()
	return Where(t, fmt.Sprintf(format, args...))
}

// Name identifies a split's stripe.
func Name(s stripecache.Split) string { return fmt.Sprintf("%s#%d", s.Path, s.Stripe) }

// Prune names the stripes that the cache gives for a condition.
func Prune(t testing.TB, c *stripecache.Cache, where predicate.Expr) (names []string) {
	t.Helper()
	result, err := c.Prune(t.Context(), where)
	Check(t, err)
	for _, s := range result.Splits {
		names = append(names, Name(s))
	}
	return names
}

// QueryRows returns the rows of a query on the newest snapshot.
func QueryRows(t testing.TB, store storage.Store, q table.Query) (*column.Batch, error) {
	t.Helper()
	opened, err := table.Open(t.Context(), store, table.Options{})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	result, err := opened.Scan(t.Context(), q)
	if err != nil {
		return nil, err
	}
	all := column.NewBatch(result.Schema())
	for b, err := range result.Batches() {
		if err != nil {
			return nil, err
		}
		all.AppendRange(b, 0, b.Len)
	}
	return all, nil
}

// Truth holds the rows of every stripe of a snapshot, read without pruning.
type Truth struct {
	Names   []string
	Stripes []*column.Batch
}

// ReadTruth reads the newest snapshot.
func ReadTruth(t testing.TB, store storage.Store) *Truth {
	t.Helper()
	c := OpenCache(t, store, stripecache.Options{})
	all, err := c.Prune(t.Context(), predicate.Expr{})
	Check(t, err)
	if len(all.Splits) != all.StripesTotal {
		t.Fatalf("got %d splits of %d with no condition", len(all.Splits), all.StripesTotal)
	}
	truth := new(Truth)
	for _, s := range all.Splits {
		rows, err := QueryRows(t, store, table.Query{NoPrune: true, Select: c.Schema().Names(), Splits: []stripecache.Split{{File: s.Path, Offset: s.Offset}}})
		Check(t, err)
		if int64(rows.Len) != s.Rows {
			t.Fatalf("%s has %d rows, and its split says %d", Name(s), rows.Len, s.Rows)
		}
		truth.Names, truth.Stripes = append(truth.Names, Name(s)), append(truth.Stripes, rows)
	}
	return truth
}

// Matching names the stripes that hold a match, and counts the matching rows.
func (truth *Truth) Matching(t testing.TB, where predicate.Expr) (names []string, rows int) {
	t.Helper()
	matcher, err := where.Bind(truth.Stripes[0].Schema)
	Check(t, err)
	for i, b := range truth.Stripes {
		if n := len(matcher.Select(b)); n > 0 {
			names, rows = append(names, truth.Names[i]), rows+n
		}
	}
	return names, rows
}

// Covers fails unless pruning keeps every stripe with a match. It returns how
// many stripes were skipped.
func (truth *Truth) Covers(t testing.TB, c *stripecache.Cache, where predicate.Expr) int {
	t.Helper()
	kept := Prune(t, c, where)
	matching, _ := truth.Matching(t, where)
	for _, name := range matching {
		if !slices.Contains(kept, name) {
			t.Fatalf("%.300s: %s has a match and was pruned", where, name)
		}
	}
	return len(truth.Names) - len(kept)
}

// Literal returns row i of a flat vector as the predicate builder takes it.
func Literal(v *column.Vector, i int) any {
	switch {
	case v.IsNull(i):
		return nil
	case v.Type.Layout() == column.LayoutFloat:
		return v.Floats[i]
	case v.Type.Kind == column.Binary:
		return bytes.Clone(v.Bytes(i))
	case v.Type.Layout() == column.LayoutBytes:
		return string(v.Bytes(i))
	default:
		return string(v.Format(nil, i))
	}
}

// RandomCondition returns a condition, nested up to depth, on values that the
// table holds.
func (truth *Truth) RandomCondition(rng *rand.Rand, depth int) predicate.Expr {
	if kind := rng.IntN(6); depth > 0 && kind < 3 {
		a, b := truth.RandomCondition(rng, depth-1), truth.RandomCondition(rng, depth-1)
		return []predicate.Expr{predicate.And(a, b), predicate.Or(a, b), predicate.Not(a)}[kind]
	}
	fields := truth.Stripes[0].Schema.Fields
	col := rng.IntN(len(fields))
	c := predicate.Column(fields[col].Name)
	if fields[col].Type.Nested() {
		return c.IsNull()
	}
	value := func() any {
		b := truth.Stripes[rng.IntN(len(truth.Stripes))]
		return Literal(b.Columns[col], rng.IntN(b.Len))
	}
	return []predicate.Expr{
		c.Eq(value()), c.Eq(value()), c.In(value(), value(), value()), c.Ne(value()), c.IsNull(),
		c.Lt(value()), c.Le(value()), c.Gt(value()), c.Ge(value()), c.Between(value(), value()),
	}[rng.IntN(10)]
}

// Damage replaces each index object that ends in suffix by what change makes of
// it, or deletes it if that is nil. It returns how many there were.
func Damage(t testing.TB, store storage.Store, suffix string, change func([]byte) []byte) int {
	t.Helper()
	var names []string
	Check(t, store.List(t.Context(), "_orcsmith/index/", "", func(info storage.Info) error {
		if strings.HasSuffix(info.Name, suffix) {
			names = append(names, info.Name)
		}
		return nil
	}))
	for _, name := range names {
		data, err := storage.ReadAll(t.Context(), store, name)
		Check(t, err)
		if data = change(data); data == nil {
			Check(t, store.Delete(t.Context(), name))
		} else {
			Check(t, store.Put(t.Context(), name, data))
		}
	}
	return len(names)
}
