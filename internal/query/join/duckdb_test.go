//go:build interop

package join_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// writeDump writes a CSV whose join columns have duplicates, nulls and a hot key.
func writeDump(t *testing.T, rng *rand.Rand, rows, hotEvery int) string {
	var csv strings.Builder
	csv.WriteString("id,k,name,amount,seen\n")
	for id := range rows {
		k := rng.IntN(20_000)
		if id%hotEvery == 0 {
			k = 7
		}
		fields := []string{
			fmt.Sprint(k), fmt.Sprint("n", k), fmt.Sprintf("%d.%02d", rng.IntN(100), rng.IntN(100)),
			fmt.Sprintf("2026-03-%02d 10:%02d:00", 1+rng.IntN(3), rng.IntN(60)),
		}
		if null := rng.IntN(40); null < len(fields) {
			fields[null] = ""
		}
		fmt.Fprintf(&csv, "%d,%s\n", id, strings.Join(fields, ","))
	}
	path := filepath.Join(t.TempDir(), "dump.csv")
	if err := os.WriteFile(path, []byte(csv.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestJoinsEqualDuckDBs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 8))
	dumps := []string{writeDump(t, rng, 60_000, 10), writeDump(t, rng, 25_000, 5000)}
	var tables [2]*table.Table
	for s, partitions := range []string{"day(seen)", ""} {
		store := storage.NewMemory()
		options := table.RewriteOptions{Key: "k", PartitionBy: partitions, StripeSize: 64 << 10}
		if _, err := table.Rewrite(t.Context(), store, dumps[s:s+1], options); err != nil {
			t.Fatal(err)
		}
		tables[s] = tabletest.Open(t, store)
	}
	columns := []string{"left.id", "left.k", "right.id", "right.name", "right.amount", "left.seen"}
	forDuckDB := strings.NewReplacer("left.", "l.", "right.", "r.")
	var queries []string
	var ours [][]string
	for _, on := range []table.JoinOn{{Left: "k"}, {Left: "k", KeepUnmatched: true}, {Left: "name"}, {Left: "k", Right: "id", KeepUnmatched: true}} {
		for _, where := range []string{
			"TRUE", "right.amount > 99.9", "left.k BETWEEN 5 AND 300", "right.k IS NULL", "NOT (right.k > 50) OR left.amount < 0.5",
			"left.amount < right.amount AND left.seen >= '2026-03-03'", "right.name LIKE 'n1_7%' OR right.seen IS NULL",
		} {
			rows, _, err := tabletest.Collect(tables[0].Join(t.Context(), tables[1], on, table.Query{Where: tabletest.Where(t, where), Select: columns}))
			if err != nil {
				t.Fatal(err)
			}
			kind, rightKey := map[bool]string{false: "INNER", true: "LEFT"}[on.KeepUnmatched], on.Right
			if rightKey == "" {
				rightKey = on.Left
			}
			const read = "read_csv('%s', types = {'amount': 'DECIMAL(9,2)'})"
			ours, queries = append(ours, rows), append(queries, fmt.Sprintf("SELECT %s FROM "+read+" l %s JOIN "+read+" r ON l.%s = r.%s WHERE %s",
				forDuckDB.Replace(strings.Join(columns, ", ")), dumps[0], kind, dumps[1], on.Left, rightKey, forDuckDB.Replace(where)))
		}
	}
	total := 0
	answers, err := peers.AskDuckDB(t.Context(), queries...)
	tabletest.Check(t, err)
	for i, answer := range answers {
		theirs := answer.Rows
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Log(queries[i], answer.Error)
			columntest.EqualRows(t, tabletest.Sorted(ours[i]), tabletest.Sorted(theirs))
		})
		total += len(theirs)
	}
	t.Logf("compared %d rows of %d joins", total, len(queries))
}
