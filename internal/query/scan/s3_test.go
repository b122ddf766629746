package scan_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/harness/s3proxy"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func TestLookupRequests(t *testing.T) {
	server := s3test.Fake(t)
	rewriteGenerated(t, server.Store(t, "cdr"), 30_000, 128<<10)
	checkLookupRequests(t, server, 3)
}

func TestFailingRequests(t *testing.T) { checkFailingRequests(t, s3test.Fake(t), 150) }

func rewriteGenerated(t testing.TB, store storage.Store, rows, fileSize int64) {
	dump, w := io.Pipe()
	defer dump.Close()
	go func() { w.CloseWithError(cdrgen.Write(t.Context(), w, cdrgen.Options{Rows: rows, Seed: 1})) }()
	_, err := table.Rewrite(t.Context(), store, []string{"-"}, table.RewriteOptions{
		Input: table.InputOptions{Stdin: dump}, Key: cdrgen.Key, Bloom: cdrgen.BloomColumns(), FileSize: fileSize,
	})
	if err != nil {
		t.Fatal(err)
	}
}

// distinctKeys returns a generated table's keys in order.
func distinctKeys(t testing.TB, from *table.Table) []int64 {
	result, err := from.Scan(t.Context(), table.Query{Select: []string{cdrgen.Key}})
	if err != nil {
		t.Fatal(err)
	}
	var keys []int64
	for batch, err := range result.Batches() {
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, slices.Compact(slices.Clone(batch.Columns[0].Ints))...)
	}
	return slices.Compact(keys)
}

func keyQuery(key int64) table.Query { return table.Query{Where: predicate.Column(cdrgen.Key).Eq(key)} }

// checkLookupRequests counts, at the server, what lookups of all columns in the
// table "cdr" cost.
func checkLookupRequests(t *testing.T, server *s3test.Server, lookups int) {
	store, rng := server.Store(t, "cdr"), rand.New(rand.NewPCG(1, 5))
	keys, footers := distinctKeys(t, tabletest.Open(t, store)), footerRanges(t, store)
	open := func(cacheDir string) *table.Table {
		opened, err := table.Open(t.Context(), store, table.Options{CacheDir: cacheDir})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { opened.Close() })
		return opened
	}
	var worstTrips int
	var worstBytes, worstRequests, allBytes, reopening int64
	for range lookups {
		q, cacheDir := keyQuery(keys[rng.IntN(len(keys))]), t.TempDir()
		server.Reset()
		opened := open(cacheDir)
		cold, _ := tabletest.Scan(t, opened, q)
		checkNoListHeadOrFooter(t, server.Requests(), footers)

		server.Reset()
		if _, err := opened.Prune(t.Context(), q.Where); err != nil || server.Counts().Requests() > 0 {
			t.Errorf("a warm prune sent %+v, %v", server.Counts(), err)
		}
		server.SetDelay(100 * time.Millisecond)
		warm, stats := tabletest.Scan(t, opened, q)
		counts := server.Counts()
		server.SetDelay(0)
		if len(warm) == 0 || !slices.Equal(warm, cold) || stats.FilesRead != 1 || stats.Requests != counts.Requests() {
			t.Fatalf("%s: %d rows cold and %d warm; %+v; the server saw %+v", q.Where, len(cold), len(warm), stats, counts)
		}
		worstTrips, worstBytes = max(worstTrips, server.RoundTrips()), max(worstBytes, counts.Bytes)
		worstRequests, allBytes = max(worstRequests, counts.Requests()), allBytes+counts.Bytes

		server.Reset()
		tabletest.Scan(t, open(cacheDir), q)
		reopening = max(reopening, server.Counts().Requests()-counts.Requests())
		others := slices.DeleteFunc(server.Requests(), func(r s3proxy.Request) bool {
			return strings.Contains(r.Path, "/_orcsmith/") && !strings.Contains(r.Path, "/index/")
		})
		if int64(len(others)) != counts.Requests() {
			t.Errorf("with a warm disk cache, %d requests besides the search for a snapshot; want %d", len(others), counts.Requests())
		}
	}
	t.Logf("%d warm lookups: at most %d round trips, %d requests and %d bytes; %d bytes on average",
		lookups, worstTrips, worstRequests, worstBytes, allBytes/int64(lookups))
	t.Logf("opening again, with a warm disk cache, adds at most %d requests", reopening)
	if worstTrips > 2 || worstBytes > 1_100_000 {
		t.Error("that is over two round trips or 1.1 MB")
	}
	checkAbsentKeys(t, server, open(""), keys)
}

func TestScatteredLookupsTakeOneRoundTrip(t *testing.T) {
	server := s3test.Fake(t)
	store := server.Store(t, "cdr")
	rewriteGenerated(t, store, 50_000, 0)
	opened := tabletest.Open(t, store)
	keys := distinctKeys(t, opened)
	q := table.Query{Where: predicate.Column(cdrgen.Key).In(keys[0], keys[len(keys)-1])}
	tabletest.Scan(t, opened, q)
	server.Reset()
	server.SetDelay(200 * time.Millisecond)
	if rows, stats := tabletest.Scan(t, opened, q); len(rows) < 2 || stats.RowGroupsRead != 2 || server.RoundTrips() != 1 {
		t.Fatalf("%d rows in %d round trips; %+v", len(rows), server.RoundTrips(), stats)
	}
}

func checkAbsentKeys(t *testing.T, server *s3test.Server, opened *table.Table, keys []int64) {
	probes, reading := 0, 0
	for i := 1; i < len(keys); i += 1 + len(keys)/400 {
		if keys[i]-1 == keys[i-1] {
			continue
		}
		server.Reset()
		if rows, _ := tabletest.Scan(t, opened, keyQuery(keys[i]-1)); len(rows) > 0 {
			t.Fatalf("an absent key gave %q", rows)
		}
		if probes++; slices.ContainsFunc(server.Requests(), func(r s3proxy.Request) bool { return strings.HasSuffix(r.Path, ".orc") }) {
			reading++
		}
	}
	if t.Logf("%d of %d absent keys read any ORC byte", reading, probes); probes < 100 || reading*100 > probes {
		t.Error("the filters should reject over 99%")
	}
}

type byteRange struct{ from, to int64 }

// footerRanges returns where each file's tail and stripe footers lie.
func footerRanges(t *testing.T, store storage.Store) map[string][]byteRange {
	footers := map[string][]byteRange{}
	err := store.List(t.Context(), "part-", "", func(file storage.Info) error {
		tail, err := meta.ReadTail(storage.NewReaderAt(t.Context(), store, file), file.Size)
		if err != nil {
			return err
		}
		ranges := []byteRange{{file.Size - int64(len(tail.Raw)), file.Size}}
		for _, s := range tail.Footer.Stripes {
			ranges = append(ranges, byteRange{s.FooterOffset(), s.Offset + s.Length()})
		}
		footers[file.Name] = ranges
		return nil
	})
	if err != nil || len(footers) < 2 {
		t.Fatalf("%d files, %v", len(footers), err)
	}
	return footers
}

func checkNoListHeadOrFooter(t *testing.T, requests []s3proxy.Request, footers map[string][]byteRange) {
	for _, r := range requests {
		if r.Kind != "GET" {
			t.Errorf("a query sent %s %s", r.Kind, r.Path)
		}
		first, last, _ := strings.Cut(strings.TrimPrefix(r.Range, "bytes="), "-")
		from, fromErr := strconv.ParseInt(first, 10, 64)
		to, toErr := strconv.ParseInt(last, 10, 64)
		for _, footer := range footers[r.Path[strings.LastIndexByte(r.Path, '/')+1:]] {
			if fromErr != nil || toErr != nil || from < footer.to && footer.from <= to {
				t.Errorf("a query read a footer: %s %q", r.Path, r.Range)
			}
		}
	}
}

// checkFailingRequests fails a tenth of the requests, in every way that the proxy knows.
func checkFailingRequests(t *testing.T, server *s3test.Server, queries int) {
	server.Options.StallTimeout = 250 * time.Millisecond
	patient := server.Store(t, "calls")
	server.Options.Attempts = 1 // so that failures reach the scan, too
	stores := []storage.Store{patient, server.Store(t, "calls")}
	calls(t, patient)
	reference, rng := calls(t, storage.NewMemory()), rand.New(rand.NewPCG(1, 6))
	server.Reset()
	server.Inject(s3proxy.Random(1, 0.1))
	var failed [2]atomic.Int64
	var running errgroup.Group
	running.SetLimit(24)
	for i := range queries {
		n := rng.IntN(2000)
		sql := []string{"key = %d", "key BETWEEN %d AND %[1]d9", "n = %d AND key < 400", "key IN (%d, 2, 1500)"}[i/2%4]
		q := table.Query{Where: tabletest.Where(t, fmt.Sprintf(sql, n)), Limit: 300}
		want, _ := tabletest.Scan(t, reference, q)
		running.Go(func() error {
			if got, err := openAndScan(t.Context(), stores[i%2], q); err != nil {
				failed[i%2].Add(1)
			} else if !slices.Equal(got, want) {
				t.Errorf("%s: a wrong answer of %d rows, want %d", q.Where, len(got), len(want))
			}
			return nil
		})
	}
	_ = running.Wait() // the queries report for themselves
	counts := server.Counts()
	t.Logf("%d queries, %d requests, %d faults; errors: %d with retries, %d without", queries, counts.Requests(), counts.Faults, failed[0].Load(), failed[1].Load())
	if counts.Faults*20 < counts.Requests() || failed[0].Load()*20 > int64(queries) || failed[1].Load() == 0 {
		t.Error("want faults, few errors with retries, and some without")
	}
}

func openAndScan(ctx context.Context, store storage.Store, q table.Query) ([]string, error) {
	opened, err := table.Open(ctx, store, table.Options{CacheBytes: 1 << 20})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	rows, _, err := tabletest.Collect(opened.Scan(ctx, q))
	return rows, err
}
