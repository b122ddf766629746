//go:build interop

package sql_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

func askDuckDB(t testing.TB, statements []string) []peers.DuckDBAnswer {
	answers, err := peers.AskDuckDB(t.Context(), statements...)
	tabletest.Check(t, err)
	return answers
}

// canonical spells a value of either engine in one way. Doubles are kept apart, to be compared loosely.
func canonical(t *column.Type, value string) (exact string, loose float64) {
	switch {
	case value == "NULL":
	case t.Kind == column.Double:
		if f, _ := strconv.ParseFloat(value, 64); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return "double", f
		} else if !math.IsNaN(f) {
			return "infinite", 0 // Its sign may be that of a zero.
		}
		return "NaN", 0
	case t.Kind == column.Decimal, t.Kind == column.BigInt:
		if n, ok := new(big.Rat).SetString(value); ok {
			return n.String(), 0
		}
	case t.Kind == column.Timestamp && strings.Contains(value, "."):
		return strings.TrimRight(value, "0"), 0
	}
	return strings.TrimSuffix(value, " 00:00:00"), 0
}

type canonicalRow struct {
	exact string
	loose []float64
}

func canonicalRows(schema *column.Schema, rows []string, ordered bool) []canonicalRow {
	all := make([]canonicalRow, len(rows))
	for i, row := range rows {
		for col, value := range strings.Split(row, "|") {
			exact, loose := canonical(schema.Fields[col].Type, value)
			all[i] = canonicalRow{all[i].exact + exact + "|", append(all[i].loose, loose)}
		}
	}
	if !ordered {
		slices.SortFunc(all, func(a, b canonicalRow) int {
			return cmp.Or(cmp.Compare(a.exact, b.exact), slices.Compare(a.loose, b.loose))
		})
	}
	return all
}

// difference describes the first row in which our answer is not the peer's, or is empty.
func difference(t testing.TB, l lake, text string, ordered bool, theirs []string) string {
	result, err := l.run(t, text, table.SQLOptions{})
	ours, _, err := tabletest.Collect(result, err)
	if err != nil {
		return err.Error()
	}
	if len(ours) != len(theirs) {
		return fmt.Sprintf("%d rows, and the peer has %d", len(ours), len(theirs))
	}
	want := canonicalRows(result.Schema(), theirs, ordered)
	for i, got := range canonicalRows(result.Schema(), ours, ordered) {
		if got.exact != want[i].exact || !slices.EqualFunc(got.loose, want[i].loose, func(a, b float64) bool { return math.Abs(a-b) <= 1e-12*math.Abs(a) }) {
			return fmt.Sprintf("row %d is %v, and the peer's %v", i, got, want[i])
		}
	}
	return ""
}

func createInDuckDB(t *testing.T, name string, rows []string) string {
	var columns, values []string
	for _, f := range columntest.Schema(t, randomSchema).Fields {
		columns = append(columns, f.Name+" "+f.Type.String())
	}
	for _, row := range rows {
		values = append(values, strings.ReplaceAll("('"+strings.ReplaceAll(row, "|", "', '")+"')", "'NULL'", "NULL"))
	}
	return fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s VALUES %[3]s", name, strings.Join(columns, ", "), strings.Join(values, ", "))
}

func TestRandomSelectsEqualDuckDBs(t *testing.T) {
	const wanted, perLake = 2000, 220
	var compared, withRows, refused int
	for seed := uint64(0); compared < wanted && !t.Failed(); seed++ {
		rng := rand.New(rand.NewPCG(seed, 21))
		l, data := randomLake(t, rng)
		// In DuckDB 1.5.1 this one takes date_trunc('day', NULL) <> TIMESTAMP '2024-03-04 11:00' to be true.
		statements := []string{"SET disabled_optimizers = 'expression_rewriter'"}
		for name, rows := range data {
			statements = append(statements, createInDuckDB(t, name, rows))
		}
		ordered := make([]bool, perLake)
		for i := range ordered {
			var text string
			text, ordered[i] = (&writer{dice: dice{rng}}).statement()
			statements = append(statements, text)
		}
		for i, theirs := range askDuckDB(t, statements)[1+len(data):] {
			text := statements[1+len(data)+i]
			if theirs.Error != "" { // Its narrower numbers overflow sooner.
				refused++
			} else if differs := difference(t, l, text, ordered[i], theirs.Rows); differs != "" {
				t.Errorf("seed %d: %s\n%s", seed, text, differs)
			} else {
				compared, withRows = compared+1, withRows+min(len(theirs.Rows), 1)
			}
		}
		if refused > wanted/10 {
			t.Fatalf("DuckDB refused %d statements", refused)
		}
	}
	t.Logf("%d statements agree, of which %d give rows; DuckDB refused %d more", compared, withRows, refused)
}
