package table_test

import (
	"fmt"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Each commit loads a file with a bad record, and replaces one of ten partitions,
// so that the history grows and the table does not.
func BenchmarkOpenAfterManyCommits(b *testing.B) {
	f, options := tabletest.NewFixture(b), tabletest.CallOptions(table.OverwritePartitions)
	options.Input.MaxBad = 1
	commits := 0
	for _, snapshots := range []int{10, 10_000} {
		for ; commits < snapshots; commits++ {
			dump := f.Write(fmt.Sprint(commits), tabletest.CSV(tabletest.Calls(commits, 1, 1+commits%10))+"1,2,3,4,5\n")
			_, err := table.Rewrite(b.Context(), f.Store, []string{dump}, options)
			f.Must(err)
		}
		b.Run(fmt.Sprint("snapshots=", snapshots), func(b *testing.B) {
			counter := storage.NewCounter(f.Store)
			for b.Loop() {
				opened, err := table.Open(b.Context(), counter, table.Options{})
				if err != nil {
					b.Fatal(err)
				}
				opened.Close()
			}
			b.ReportMetric(float64(counter.Counts().Requests())/float64(b.N), "requests/op")
			b.ReportMetric(float64(counter.Counts().BytesRead)/float64(b.N), "fetched-B/op")
		})
	}
}
