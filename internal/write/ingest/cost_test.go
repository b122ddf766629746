package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/orcsmith/orcsmith/internal/harness/s3proxy"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// bucket is an S3 server on which a file lands every minute.
type bucket struct {
	tabletest.Fixture
	backend *s3mem.Backend
	clock   gofakes3.TimeSourceAdvancer
	proxy   *s3proxy.Proxy
	options table.IngestOptions
	files   int
}

func newBucket(t testing.TB) *bucket {
	b := &bucket{Fixture: tabletest.NewFixture(t), clock: gofakes3.FixedTimeSource(time.Now().AddDate(-1, 0, 0))}
	b.backend = s3mem.New(s3mem.WithTimeSource(b.clock))
	b.Must(b.backend.CreateBucket("lake"))
	server := httptest.NewServer(gofakes3.New(b.backend).Server())
	t.Cleanup(server.Close)
	var err error
	b.proxy, err = s3proxy.Start(server.URL, s3proxy.Options{})
	b.Must(err)
	t.Cleanup(b.proxy.Close)
	b.options = table.IngestOptions{RewriteOptions: tabletest.CallOptions(table.Append), LookBack: time.Hour}
	b.options.Input.Storage = storage.Options{Endpoint: b.proxy.URL, Region: "us-east-1", AccessKey: "key", SecretKey: "secret"}
	b.Store, err = storage.Open(t.Context(), "s3://lake/table", b.options.Input.Storage)
	b.Must(err)
	return b
}

func (b *bucket) land() {
	b.files++
	b.clock.Advance(time.Minute)
	dump := tabletest.CSV(tabletest.Calls(1_000_000+b.files, 1, 2))
	header := map[string]string{"Last-Modified": b.clock.Now().UTC().Format(http.TimeFormat)}
	_, err := b.backend.PutObject("lake", fmt.Sprintf("in/%07d.csv", b.files), header, strings.NewReader(dump), int64(len(dump)), nil)
	b.Must(err)
}

// record lands files and puts them straight in the ledger, which is far quicker than loading them.
func (b *bucket) record(count int) {
	for range count {
		b.land()
	}
	sources, err := storage.Open(b.Context(), "s3://lake/in", b.options.Input.Storage)
	b.Must(err)
	var entries []ledger.Entry
	b.Must(sources.List(b.Context(), "", "", func(file storage.Info) error {
		entries = append(entries, ledger.Entry{
			File: storage.Locate(sources, file.Name), Size: file.Size, Version: file.Version, Hash: snapshot.NewID(), Status: ledger.Loaded, Written: 1,
		})
		return nil
	}))
	txn, err := commit.Begin(b.Context(), b.Store, snapshot.Ingest, nil)
	b.Must(err)
	_, err = txn.Commit(b.Context(), func(a *commit.Attempt) (err error) {
		a.Next.Ledger, err = ledger.NewReader(b.Store).Add(b.Context(), a.Next.Ledger, snapshot.NewID(), a.Next.Number, entries, "")
		return err
	})
	b.Must(txn.End(b.Context(), err))
}

// ingestOne returns the HTTP requests, to source and table, that one new file takes.
func (b *bucket) ingestOne() s3proxy.Counts {
	b.land()
	b.proxy.Reset()
	report, err := table.Ingest(b.Context(), b.Store, []string{"s3://lake/in/"}, b.options)
	if b.Must(err); len(report.Loaded) != 1 || len(report.Skipped) > 0 {
		b.Fatalf("loaded %v and skipped %v", report.Loaded, report.Skipped)
	}
	return b.proxy.Counts()
}

// withHistory returns a bucket whose table has recorded that many files, and has made its daily sweep.
func withHistory(t testing.TB, files int) *bucket {
	b := newBucket(t)
	b.Append(tabletest.Calls(0, 1, 2))
	b.record(files - 1)
	b.ingestOne()
	return b
}

func TestRequestsDoNotGrowWithHistory(t *testing.T) {
	short, long := withHistory(t, 100).ingestOne(), withHistory(t, 10_000).ingestOne()
	if long.Lists != short.Lists || long.Requests() > short.Requests()*5/4 {
		t.Errorf("%+v after 10,000 files, and %+v after 100", long, short)
	}
}

func BenchmarkIngestOneFile(b *testing.B) {
	for _, files := range []int{100, 100_000} {
		b.Run(fmt.Sprint("recorded=", files), func(b *testing.B) {
			history := withHistory(b, files)
			var requests, bytes int64
			for b.Loop() {
				counts := history.ingestOne()
				requests, bytes = requests+counts.Requests(), bytes+counts.Bytes
			}
			b.ReportMetric(float64(requests)/float64(b.N), "requests/op")
			b.ReportMetric(float64(bytes)/float64(b.N), "fetched-B/op")
		})
	}
}
