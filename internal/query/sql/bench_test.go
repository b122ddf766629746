//go:build interop

package sql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// reportLake has 20M generated CDRs over some days and their subscribers, as our tables and as DuckDB's Parquet.
type reportLake struct {
	*testing.B
	dir string
}

func (l reportLake) path(name string) string { return filepath.Join(l.dir, name) }

func (l reportLake) load(name, dump string, options table.RewriteOptions) {
	store, err := storage.Open(l.Context(), l.path(name), storage.Options{})
	tabletest.Check(l, err)
	_, err = table.Rewrite(l.Context(), store, []string{l.path(dump)}, options)
	tabletest.Check(l, err)
}

func (l reportLake) build(days int) {
	for day := range days {
		file, err := os.Create(l.path(fmt.Sprintf("day%d.csv", day)))
		tabletest.Check(l, err)
		tabletest.Check(l, cdrgen.Write(l.Context(), file, cdrgen.Options{Rows: int64(20_000_000 / days), Seed: 1, Day: day}))
		tabletest.Check(l, file.Close())
	}
	for _, answer := range askDuckDB(l, []string{
		fmt.Sprintf("COPY (FROM read_csv('%s', types = {'charge': 'decimal(18,4)', 'iccid': 'varchar'})) TO '%s'", l.path("day*.csv"), l.path("arrival.parquet")),
		fmt.Sprintf("COPY (FROM '%s' ORDER BY event_time::date, msisdn, session_id, seq_no) TO '%s'", l.path("arrival.parquet"), l.path("sorted.parquet")),
		fmt.Sprintf("COPY (SELECT msisdn, min(plan) AS plan FROM '%s' GROUP BY 1 ORDER BY 1) TO '%s'", l.path("sorted.parquet"), l.path("subscribers.parquet")),
	}) {
		if answer.Error != "" {
			l.Fatal(answer.Error)
		}
	}
	l.load("cdr", "day*.csv", table.RewriteOptions{Key: "msisdn", PartitionBy: "day(event_time)"})
	l.load("subscribers", "subscribers.parquet", table.RewriteOptions{Key: "msisdn"})
}

// open opens the tables anew, as a command would.
func (l reportLake) open() lake {
	tables := lake{}
	for _, name := range []string{"cdr", "subscribers"} {
		store, err := storage.Open(l.Context(), l.path(name), storage.Options{})
		tabletest.Check(l, err)
		tables[name] = tabletest.Open(l, store)
	}
	return tables
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// peer returns DuckDB's time on whichever of its files suits it better, and checks our answer against its.
func (l reportLake) peer(text string, runs int) (best float64) {
	for i, file := range []string{"arrival.parquet", "sorted.parquet"} {
		files := strings.NewReplacer("'cdr'", "'"+l.path(file)+"'", "'subscribers'", "'"+l.path("subscribers.parquet")+"'")
		// Each of our runs reads the files too.
		answers := askDuckDB(l, append([]string{"SET enable_external_file_cache = false"}, slices.Repeat([]string{files.Replace(text)}, runs)...))[1:]
		if differs := difference(l, l.open(), text, true, answers[0].Rows); differs != "" {
			l.Fatal(differs, answers[0].Error)
		}
		var seconds []float64
		for _, answer := range answers {
			seconds = append(seconds, answer.Seconds)
		}
		if l.ReportMetric(median(seconds), "DuckDB-"+strings.TrimSuffix(file, ".parquet")+"-s"); i == 0 || median(seconds) < best {
			best = median(seconds)
		}
	}
	return best
}

func BenchmarkReportsBesideDuckDB(b *testing.B) {
	const totals = "SELECT date_trunc('day', c.event_time) AS day, %s.plan, count(*), sum(c.charge), sum(c.bytes_up + c.bytes_down) FROM 'cdr' c %s GROUP BY 1, 2 ORDER BY 1, 2"
	for _, days := range []int{2, 20} {
		b.Run(fmt.Sprint(days, " days"), func(b *testing.B) {
			l := reportLake{b, b.TempDir()}
			l.build(days)
			for _, q := range [][2]string{
				{"totals", fmt.Sprintf(totals, "c", "")},
				{"totals with a join", fmt.Sprintf(totals, "s", "JOIN 'subscribers' s ON s.msisdn = c.msisdn")},
				{"top 100", "SELECT msisdn, sum(charge) AS spent, count(*) FROM 'cdr' GROUP BY 1 ORDER BY spent DESC, msisdn LIMIT 100"},
			} {
				b.Run(q[0], func(b *testing.B) {
					l.B = b
					var ours []float64
					for b.Loop() {
						start := time.Now()
						l.open().rows(b, q[1], table.SQLOptions{})
						ours = append(ours, time.Since(start).Seconds())
					}
					theirs := l.peer(q[1], len(ours))
					b.ReportMetric(median(ours), "s")
					b.ReportMetric(median(ours)/theirs, "x-DuckDB's-time")
				})
			}
		})
	}
}
