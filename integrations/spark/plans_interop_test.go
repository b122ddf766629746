//go:build interop

package spark_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/enginetest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

// listing is a request for splits, and its reply.
type listing struct{ request, reply string }

// intercept uses a server through a proxy, which calls listed before it passes a listing's reply to Spark.
func (s session) intercept(address string, listed func(*listing)) {
	target, err := url.Parse(address)
	tabletest.Check(s, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(request))
		reply := httptest.NewRecorder()
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(reply, r)
		l := listing{string(request), reply.Body.String()}
		if strings.Contains(l.request, `"excerpts"`) {
			listed(&l)
		}
		w.WriteHeader(reply.Code)
		_, _ = io.WriteString(w, l.reply)
	}))
	s.Cleanup(proxy.Close)
	s.use(proxy.URL)
}

// The files move, and rows arrive, after the first of a query's two scans has its splits.
func aCompactionDuringAQuery(s session) {
	for _, kind := range []string{enginetest.Zoned, enginetest.Lake} {
		b := enginetest.Build(s, kind, nil)
		listed, moved, answer := make(chan struct{}), make(chan struct{}), make(chan string, 1)
		wait := sync.OnceFunc(func() {
			close(listed)
			select {
			case <-moved:
			case <-s.Context().Done():
			}
		})
		s.intercept(enginetest.Serve(s, server.Options{}, b).URL, func(*listing) { wait() })
		every := b.Where("id", ">=", "0")
		before := b.Digest(s, route, every)
		go func() {
			result, err := s.spark.Query(fmt.Sprintf("SELECT count(*), sum(id) FROM (SELECT id FROM %s WHERE k < 99999 UNION ALL SELECT id FROM %[1]s WHERE k >= 99999)", kind))
			if err != nil {
				answer <- err.Error()
			} else {
				answer <- fmt.Sprint(result.Rows[0])
			}
		}()
		select {
		case <-listed:
		case early := <-answer:
			s.Fatal(early)
		}
		b.MoveFiles(s)
		close(moved)
		if got, want := <-answer, fmt.Sprint([]int64{before.Count, before.Sum}); got != want {
			s.Errorf("%s: got %s, want %s", kind, got, want)
		}
		if got, want := s.digest(kind, "id >= 0"), b.Digest(s, route, every); got != want || got == before {
			s.Errorf("%s: the next query got %v, want %v", kind, got, want)
		}
	}
}

// The server chooses this only for stripes, or plans, that are too large for a test.
func readingOnDemand(s session) {
	var changed atomic.Bool
	s.intercept(s.url, func(l *listing) {
		if strings.Contains(l.reply, `"prefetch":true`) {
			changed.Store(true)
		}
		l.reply = strings.ReplaceAll(l.reply, `"prefetch":true`, `"prefetch":false`)
	})
	s.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
	s.compare(s.table(enginetest.Widened), route, enginetest.Spark, 4)
	if r := s.query("SELECT max(note) FROM zoned WHERE k < 1000"); r.BytesRead == 0 || !changed.Load() {
		s.Errorf("read %d bytes; on demand: %v", r.BytesRead, changed.Load())
	}
}

const (
	allRows   = 90_000
	groupRows = 10_000
)

func pruning(s session) {
	whole := s.query("SELECT max(hash(id, k, serial, note, txt, ts, total, point)) FROM all_types")
	if whole.RowsRead != allRows || whole.BytesRead < allRows {
		s.Fatalf("a full scan read %d rows and %d bytes", whole.RowsRead, whole.BytesRead)
	}
	if r := s.query("SELECT max(i8), max(point.x) FROM all_types"); r.BytesRead == 0 || r.BytesRead > whole.BytesRead/2 {
		s.Errorf("two small columns took %d bytes, and eight took %d", r.BytesRead, whole.BytesRead)
	}
	serial := s.text("SELECT serial FROM all_types WHERE id = 20001")
	for where, most := range map[string]int64{
		"k = 10": groupRows, "k = 10 OR serial = " + serial: 3 * groupRows, "k IN (10, 20, 30)": groupRows,
		"NOT (k > 10 OR i32 % 2 = 5)": groupRows, "k IS NULL": 0, "note = 'n-absent'": 0, "note LIKE 'x%'": 0,
	} {
		r := s.query("SELECT id FROM all_types WHERE " + where)
		if r.RowsRead > most || (len(r.Rows) == 0) != (most == 0) || (r.BytesRead == 0) != (most == 0) {
			s.Errorf("%s: %d matches from %d rows and %d bytes", where, len(r.Rows), r.RowsRead, r.BytesRead)
		}
	}
	r := s.query("SELECT count(*) FROM zoned WHERE day = '2026-03-29'")
	if r.RowsRead == 0 || fmt.Sprint(r.RowsRead) != r.Rows[0][0] || r.BytesRead != 0 {
		s.Errorf("a partition of %v rows took %d rows and %d bytes to count", r.Rows[0][0], r.RowsRead, r.BytesRead)
	}
}

func runtimeFilters(s session) {
	s.intercept(s.url, func(l *listing) {
		if !strings.Contains(l.request, `"510"`) {
			s.Errorf("splits were listed before the runtime filter was known: %s", l.request)
		}
	})
	// Spark makes a runtime filter only from a side that has a filter of its own.
	const join = "SELECT count(*), sum(a.id) FROM all_types a JOIN (SELECT id * 10 k FROM range(100) WHERE id % 50 = 1) b ON a.k = b.k"
	want := s.text("SELECT count(*), sum(id) FROM all_types WHERE k IN (10, 510)")
	s.want(join, want)
	if r := s.query(join); r.RowsRead > groupRows+100 {
		s.Errorf("the join read %d rows", r.RowsRead)
	}
	s.use(s.url)
	s.want(join+" WHERE b.k < 0", "0 | <nil>")
	s.want("SELECT count(*) FROM zoned a JOIN zoned b ON a.ts = b.ts WHERE b.id = 20000",
		s.text("SELECT count(*) FROM zoned WHERE ts = (SELECT ts FROM zoned WHERE id = 20000)"))
	s.set("spark.sql.optimizer.dynamicPartitionPruning.enabled", "false")
	if r := s.query(join); r.RowsRead < allRows {
		s.Errorf("without runtime filters, the join read only %d rows", r.RowsRead)
	}
}

func limits(s session) {
	var splits atomic.Int64
	s.intercept(s.url, func(l *listing) { splits.Store(int64(strings.Count(l.reply, `"locations"`))) })
	s.want("SELECT count(*) FROM (SELECT id FROM zoned LIMIT 5)", "5")
	if splits.Load() != 1 {
		s.Errorf("five rows took %d splits", splits.Load())
	}
	s.want("SELECT count(*) FROM (SELECT id FROM zoned LIMIT 50000 OFFSET 30000)", "50000")
	s.want("SELECT id FROM all_types WHERE id % 2000000 = 1044999 LIMIT 1", "1044999")
}

func statistics(s session) {
	s.wantPart("EXPLAIN COST SELECT id FROM all_types", "rowCount=9.00E+4")
	s.set("spark.sql.autoBroadcastJoinThreshold", "200KB")
	const join = "EXPLAIN SELECT * FROM zoned a JOIN (SELECT id FROM zoned WHERE %s) b USING (id)"
	s.wantPart(fmt.Sprintf(join, "day = '2026-10-24'"), "BroadcastHashJoin")
	s.wantPart(fmt.Sprintf(join, "day = '2026-10-25'"), "SortMergeJoin")
}

func timeTravel(s session) {
	b := s.write("calls", "none", columntest.Batch(s, "struct<id:int>", "1"))
	s.serve(b)
	s.query("CACHE TABLE calls")
	s.wantPart("EXPLAIN SELECT * FROM calls", "InMemoryRelation")
	between := time.Now().UTC().Format(time.RFC3339Nano)
	_, err := table.Write(s.Context(), b.Store, table.Batches(columntest.Batch(s, "struct<id:bigint,note:string>", "2|new")), table.RewriteOptions{Mode: table.Append})
	tabletest.Check(s, err)
	s.query("REFRESH TABLE calls")
	s.want("SELECT * FROM calls ORDER BY id", "1 | <nil>; 2 | new")
	s.query("CLEAR CACHE")
	s.set("spark.sql.session.timeZone", "Asia/Tokyo")
	s.want("SELECT * FROM calls VERSION AS OF 1", "1")
	s.want("SELECT * FROM calls TIMESTAMP AS OF '"+between+"'", "1")
	s.want("SELECT id FROM calls VERSION AS OF 2 EXCEPT SELECT id FROM calls VERSION AS OF 1", "2")
	s.wantError("SELECT * FROM calls VERSION AS OF 9", "snapshot 9")
	s.wantError("SELECT * FROM calls VERSION AS OF 'main'", "a snapshot's number")
	_, err = table.Rollback(s.Context(), b.Store, 1, table.RollbackOptions{})
	tabletest.Check(s, err)
	s.want("SELECT * FROM calls", "1")
}
