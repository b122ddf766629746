package scan_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var generatedRows = flag.Int64("rows", 5_000_000, "the rows of the tables in benchmarks and at MinIO")

func drain(b *testing.B, from *table.Table, q table.Query) table.Stats {
	result, err := from.Scan(b.Context(), q)
	if err != nil {
		b.Fatal(err)
	}
	for _, err := range result.Batches() {
		if err != nil {
			b.Fatal(err)
		}
	}
	return result.Stats()
}

func BenchmarkScan(b *testing.B) {
	store := storage.NewMemory()
	rewriteGenerated(b, store, *generatedRows, 16<<20)
	opened := tabletest.Open(b, store)
	keys := distinctKeys(b, opened)
	b.Run("key", func(b *testing.B) {
		rng := rand.New(rand.NewPCG(1, 1))
		for b.Loop() {
			drain(b, opened, keyQuery(keys[rng.IntN(len(keys))]))
		}
	})
	for _, c := range [][2]string{{"all", ""}, {"half", "duration > 300"}, {"few", "bytes_down = 12345"}} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(drain(b, opened, table.Query{Where: tabletest.Where(b, c[1])}).Rows), "rows")
			}
		})
	}
}

// BenchmarkBulkRequest looks for 300 numbers as caller or called, in a year of
// day partitions with a lookup index on both columns. It fails if it reads a
// stripe that holds none of them.
func BenchmarkBulkRequest(b *testing.B) {
	const days, stripesPerDay, firstNumber, firstSecond = 365, 16, 447_700_000_000, 1_767_225_600
	rng, store := rand.New(rand.NewPCG(1, 7)), storage.NewMemory()
	stripeRows := max(1, int(*generatedRows)/days/stripesPerDay)
	number := func() int64 { return firstNumber + rng.Int64N(*generatedRows/2) }
	list, wanted := predicate.List{Columns: []string{"caller", "called"}}, map[int64]bool{}
	for range 300 {
		n := number()
		list.Values, wanted[n] = append(list.Values, strconv.FormatInt(n, 10)), true
	}
	d := layout.Definition{
		Key: "caller", Lookups: list.Columns, Partitions: []layout.Partition{{Name: "day", Column: "at", Unit: layout.Day}},
	}
	matches, holding := 0, map[[2]int]bool{}
	for day := range days {
		rows := column.NewBatch(columntest.Schema(b, "struct<caller:bigint,called:bigint,at:timestamp,seconds:int>"))
		for rows.Len = 0; rows.Len < stripeRows*stripesPerDay; rows.Len++ {
			rows.Columns[0].AppendInt(number())
			rows.Columns[1].AppendInt(number())
			rows.Columns[2].AppendTime(firstSecond+int64(day*86400+rng.IntN(86400)), 0)
			rows.Columns[3].AppendInt(rng.Int64N(600))
		}
		slices.Sort(rows.Columns[0].Ints)
		for i := range rows.Len {
			if wanted[rows.Columns[0].Ints[i]] || wanted[rows.Columns[1].Ints[i]] {
				matches, holding[[2]int{day, i / stripeRows}] = matches+1, true
			}
		}
		tabletest.Append(b, store, d, rows, tabletest.Sizes{File: rows.Len, Stripe: stripeRows, Group: 10_000})
	}
	for b.Loop() {
		stats := drain(b, tabletest.Open(b, store), table.Query{In: []predicate.List{list}})
		read := stats.Tables[0]
		if stats.Rows != int64(matches) || read.StripesRead != len(holding) {
			b.Fatalf("%d rows from %d stripes; want %d from %d", stats.Rows, read.StripesRead, matches, len(holding))
		}
		b.ReportMetric(float64(read.Stripes), "stripes")
		b.ReportMetric(float64(len(holding)), "stripes-holding")
		b.ReportMetric(float64(read.StripesRead), "stripes-read")
		b.ReportMetric(float64(read.Requests), "requests")
	}
}
