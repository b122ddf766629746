//go:build interop

package fact_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var (
	factMode = flag.String("fact-mode", "merge", "the fact's write mode")
	keptDir  = flag.String("dir", "", "build the tables in this folder, and keep them")
)

// paymentLake is the entities' tables on disk, with so many days.
type paymentLake struct {
	*testing.B
	dir  string
	days int
	rng  *rand.Rand
}

func (l *paymentLake) open(ctx context.Context, name string) (storage.Store, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(l.dir, name)
	}
	return storage.Open(ctx, name, storage.Options{})
}

func (l *paymentLake) store(name string) storage.Store {
	store, err := l.open(l.Context(), name)
	tabletest.Check(l, err)
	return store
}

func (l *paymentLake) write(e entity, ids iter.Seq[int], version int, options table.RewriteOptions) {
	_, err := table.Write(l.Context(), l.store(e.name), e.batches(l, ids, version), options)
	tabletest.Check(l, err)
}

func (l *paymentLake) build() {
	for _, e := range entities {
		options := table.RewriteOptions{Key: e.key, WriteMode: table.MergeMode}
		if e.perDay >= 100_000 {
			options.PartitionBy = "day(at)"
		}
		if e.name != "payments" {
			options.RecordKey, options.Precombine = []string{e.key}, "version"
		}
		l.write(e, e.days(0, l.days), 0, options)
	}
	options := table.RewriteOptions{Key: "order_id", PartitionBy: "day(at)", WriteMode: table.WriteMode(*factMode)}
	_, err := table.CreateFact(l.Context(), l.store("fact"), paymentsFact, table.FactSources{Open: l.open}, options)
	tabletest.Check(l, err)
}

// passDay adds a day to every table, and changes some earlier rows of all but the payments.
func (l *paymentLake) passDay(oldEvery int) {
	for _, e := range entities {
		if e.name != "payments" {
			l.write(e, e.changed(l.rng, l.days, oldEvery), l.days, table.RewriteOptions{Mode: table.Append})
		}
		l.write(e, e.days(l.days, l.days+1), 0, table.RewriteOptions{Mode: table.Append})
	}
	l.days++
}

func (l *paymentLake) refresh(mode string) (seconds float64, report table.FactReport) {
	runtime.GC()
	start := time.Now()
	pprof.Do(l.Context(), pprof.Labels("refresh", mode), func(ctx context.Context) {
		reports, err := table.RefreshFact(ctx, l.store("fact"), table.RefreshOptions{FactSources: table.FactSources{Open: l.open}, Full: mode == "full"})
		tabletest.Check(l, err)
		report = reports[0]
	})
	if report.Mode != mode {
		l.Fatalf("the refresh was %+v", report)
	}
	return time.Since(start).Seconds(), report
}

// rebuildInDuckDB returns the time that DuckDB takes to write the fact as one unsorted file, from Parquet files of its own.
func (l *paymentLake) rebuildInDuckDB() float64 {
	var statements []string
	for _, e := range entities {
		path := filepath.Join(l.TempDir(), e.name)
		dump, err := os.Create(path + ".csv")
		tabletest.Check(l, err)
		result, err := tabletest.Open(l, l.store(e.name)).Scan(l.Context(), table.Query{})
		tabletest.Check(l, err)
		tabletest.Check(l, cmp.Or(render.All(dump, result.Schema(), render.Options{Format: render.CSV}, result.Batches()), dump.Close()))
		var types []string
		for _, f := range result.Schema().Fields {
			types = append(types, fmt.Sprintf("'%s': '%s'", f.Name, f.Type))
		}
		statements = append(statements, fmt.Sprintf("COPY (FROM read_csv('%s.csv', header = true, columns = {%s})) TO '%[1]s.parquet'; CREATE VIEW %[3]s AS FROM '%[1]s.parquet'",
			path, strings.Join(types, ", "), e.name))
	}
	query := strings.NewReplacer("'", "", "p.at", `p."at"`).Replace(paymentsFact)
	rebuild := fmt.Sprintf("SET preserve_insertion_order = false; COPY (%s) TO '%s' (COMPRESSION zstd)", query, filepath.Join(l.TempDir(), "fact.parquet"))
	answers, err := peers.AskDuckDB(l.Context(), append(statements, rebuild, rebuild)...)
	tabletest.Check(l, err)
	last := answers[len(answers)-1]
	if want := fmt.Sprint(l.days * paymentsPerDay); !slices.Equal(last.Rows, []string{want}) {
		l.Fatalf("DuckDB did not write %s rows: %+v", want, answers)
	}
	return min(answers[len(answers)-2].Seconds, last.Seconds)
}

// timeRefreshes returns the median of three, and the rows that each took out on average.
func (l *paymentLake) timeRefreshes(oldEvery int) (seconds, changed float64) {
	times := make([]float64, 3)
	for i := range times {
		l.passDay(oldEvery)
		var report table.FactReport
		times[i], report = l.refresh("incremental")
		changed += float64(report.Deleted) / float64(len(times))
	}
	slices.Sort(times)
	return times[1], changed
}

// BenchmarkRefresh needs -benchtime 1x. Its figures start with the share of the changed rows that are recent.
func BenchmarkRefresh(b *testing.B) {
	oldEvery := []int{100, 10}
	var shortHistory []float64
	for _, days := range []int{100, 1000} {
		b.Run(fmt.Sprint(days, " days"), func(b *testing.B) {
			l := &paymentLake{B: b, dir: filepath.Join(cmp.Or(*keptDir, b.TempDir()), fmt.Sprint(days)), days: days, rng: rand.New(rand.NewPCG(1, 23))}
			l.build()
			report := func(i int, value float64, unit string) {
				b.ReportMetric(value, fmt.Sprintf("%d%%:%s", 100-100/oldEvery[i], unit))
			}
			var times []float64
			for i := range oldEvery {
				seconds, changed := l.timeRefreshes(oldEvery[i])
				times = append(times, seconds)
				report(i, seconds, "s")
				report(i, changed, "rows-changed")
			}
			for i, seconds := range shortHistory {
				report(i, times[i]/seconds, "x-100-days'-time")
			}
			if days > 100 {
				return
			}
			shortHistory = times
			verdict, err := table.VerifyFact(b.Context(), l.store("fact"), table.VerifyFactOptions{FactSources: table.FactSources{Open: l.open}})
			if tabletest.Check(b, err); verdict.Missing+verdict.Extra > 0 {
				b.Fatalf("the fact differs from its query: %+v", verdict)
			}
			full, _ := l.refresh("full")
			peer := l.rebuildInDuckDB()
			b.ReportMetric(full, "full-s")
			b.ReportMetric(peer, "DuckDB-s")
			for i, seconds := range times {
				report(i, full/seconds, "x-full")
				report(i, peer/seconds, "x-DuckDB")
			}
		})
	}
}
