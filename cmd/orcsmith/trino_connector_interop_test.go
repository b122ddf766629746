//go:build interop && unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/enginetest"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
)

const connectorToken = "open-sesame"

var trinoRoute = enginetest.Route{IEEE: true, Derived: true}

// connectorSession is a Trino whose catalogs hadoop and native reach one server, and differ in their S3 client.
type connectorSession struct {
	trinoSession
	tables map[string]*enginetest.Table
	bucket *s3test.Server
	front  *splitsFront
	// folder holds the tables that are not the kit's.
	folder string
}

func TestTrinoConnector(t *testing.T) {
	c := connectorSession{tables: map[string]*enginetest.Table{}, bucket: s3test.MinIO(t), folder: t.TempDir()}
	var tables []*enginetest.Table
	for _, kind := range enginetest.Kinds {
		var store storage.Store
		if kind == enginetest.Zoned {
			store = c.bucket.Store(t, "100% zoned")
		}
		c.tables[kind] = enginetest.Build(t, kind, store)
		tables = append(tables, c.tables[kind])
	}
	makeOddTables(t, c.folder)
	folder, err := storage.Open(t.Context(), c.folder, storage.Options{})
	tabletest.Check(t, err)
	served := enginetest.Serve(t, server.Options{Token: connectorToken, Folders: []storage.Store{folder}}, tables...)
	c.front = startSplitsFront(t, served.URL)

	manual := installAsTheManualSays(t)
	catalog := func(address, token string, more []string) []string {
		return append(more, "connector.name=orcsmith", "orcsmith.server="+address, "orcsmith.token="+token, "orcsmith.dynamic-filtering.wait-timeout=1m")
	}
	trino, err := peers.StartTrino(t.Context(), t.TempDir(), "", peers.TrinoAddition{
		Plugins: []string{manual.plugin},
		Catalogs: map[string][]string{
			"orcsmith": manual.properties,
			"hadoop":   catalog(c.front.url, connectorToken, peers.TrinoS3(c.bucket.Options.Endpoint)),
			"native":   catalog(c.front.url, connectorToken, peers.TrinoNativeS3(c.bucket.Options.Endpoint)),
			"direct":   catalog(served.URL, connectorToken, nil),
			"wrong":    catalog(served.URL, "not-"+connectorToken, nil),
		},
		// No value may depend on either zone.
		JVMFlags: []string{"-Duser.timezone=Pacific/Chatham", "-Dsql.forced-session-time-zone=America/St_Johns", "-XX:TieredStopAtLevel=1"},
	})
	tabletest.Check(t, err)
	defer trino.Close()

	run := func(name string, test func(connectorSession)) {
		t.Run(name, func(t *testing.T) {
			c.trinoSession = trinoSession{t, trino}
			test(c)
		})
	}
	run("manual", func(c connectorSession) { manual.firstQuery(c.trinoSession) })
	for _, table := range tables {
		run("random filters/"+table.Name, func(c connectorSession) { c.compare(table) })
	}
	run("deleted rows", connectorSession.leaveOutDeleted)
	run("NaN and NOT", connectorSession.negate)
	run("pruning", connectorSession.prune)
	run("S3 requests", connectorSession.countRequests)
	run("joins", connectorSession.join)
	run("listing", connectorSession.list)
	run("change events", connectorSession.followChanges)
	run("early times", connectorSession.readEarlyTimes)
	run("nested types", connectorSession.readNested)
	run("no prefetch", connectorSession.readOnDemand)
	run("partitions", connectorSession.readPartitions)
	run("time travel", connectorSession.travel)
	run("writes", connectorSession.refuseWrites)
	run("one snapshot", connectorSession.pinSnapshot)
	run("compaction", connectorSession.outlastCompaction)
	run("failures", func(c connectorSession) { c.fail(served) })
}

// splitsFront stands before the server, and makes its pages small.
type splitsFront struct {
	url     string
	replied atomic.Pointer[replyHook]
}

// replyHook is called before each reply goes on to Trino.
type replyHook func(*http.Response)

func (f *splitsFront) onReply(hook replyHook) { f.replied.Store(&hook) }

func startSplitsFront(t *testing.T, target string) *splitsFront {
	address, err := url.Parse(target)
	tabletest.Check(t, err)
	front := new(splitsFront)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(address); r.In.Method == http.MethodPost {
				body, _ := io.ReadAll(r.In.Body) // The server refuses a body that is cut short.
				body = bytes.Replace(body, []byte("{"), []byte(`{"page_size":4,`), 1)
				r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if replied := front.replied.Load(); replied != nil {
				(*replied)(r)
			}
			return nil
		},
	})
	t.Cleanup(proxy.Close)
	front.url = proxy.URL
	return front
}

// interrupt runs a statement, and does something between the first reply to a method and its arrival at Trino.
func (c connectorSession) interrupt(method, statement string, meanwhile func()) *peers.TrinoResult {
	reached, resume, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	c.front.onReply(func(r *http.Response) {
		if r.Request.Method == method && c.front.replied.Swap(nil) != nil {
			close(reached)
			<-resume
		}
	})
	var result *peers.TrinoResult
	go func() {
		var err error
		result, err = c.server.Query(c.Context(), statement)
		ended <- err
	}()
	select {
	case <-reached:
	case err := <-ended:
		c.Fatalf("%s sent no %s: %v", statement, method, err)
	}
	func() {
		defer close(resume)
		meanwhile()
	}()
	tabletest.Check(c, <-ended)
	return result
}

func digestSQL(catalog string, table *enginetest.Table, where string) string {
	return fmt.Sprintf("SELECT count(*), sum(id) FROM %s.default.%s WHERE %s", catalog, table.Name, where)
}

func (c connectorSession) wantDigest(catalog string, table *enginetest.Table, f enginetest.Filter) {
	c.Helper()
	result := c.query("%s", digestSQL(catalog, table, f.SQL(enginetest.Trino)))
	if got, want := enginetest.ParseDigest(c, result.Rows[0]), table.Digest(c, trinoRoute, f); got != want {
		c.Errorf("%s, %.500s: got %v, want %v", table.Name, f.SQL(enginetest.Trino), got, want)
	}
}

// wantRows compares the rows, as JSON.
func (c connectorSession) wantRows(statement, want string) *peers.TrinoResult {
	c.Helper()
	result := c.query("%s", statement)
	got, err := json.Marshal(result.Rows)
	if tabletest.Check(c, err); string(got) != want {
		c.Errorf("%s:\ngot  %s\nwant %s", statement, got, want)
	}
	return result
}

func (c connectorSession) wantError(statement, message string) {
	c.Helper()
	_, err := c.server.Query(c.Context(), statement)
	if err == nil || !strings.HasPrefix(err.Error(), message) || strings.Contains(err.Error(), connectorToken) {
		c.Errorf("%s: got the error %v, want one that starts %q and has no token", statement, err, message)
	}
}

func (c connectorSession) compare(table *enginetest.Table) {
	for i, f := range table.Filters(trinoRoute, 1, 2*len(table.Columns(trinoRoute))) {
		c.wantDigest([]string{"hadoop", "native"}[i%2], table, f)
	}
	c.compareRows(table)
}

func (c connectorSession) compareRows(table *enginetest.Table) {
	some := table.SomeRows()
	table.EqualRows(c, trinoRoute, some, c.query("SELECT * FROM native.default.%s WHERE %s", table.Name, some.SQL(enginetest.Trino)).Rows)
}

func (c connectorSession) rowsOf(statement string) [][]any { return c.query("%s", statement).Rows }

func (c connectorSession) followChanges() {
	for _, f := range enginetest.BuildFollowers(c, c.folder, 2) {
		f.WantSourceRows(c, enginetest.Trino, "hadoop.default."+f.Name, c.rowsOf)
	}
}

func (c connectorSession) leaveOutDeleted() {
	for _, kind := range []string{enginetest.Merged, enginetest.MergedLookup} {
		table, from := c.tables[kind], "hadoop.default."+kind
		table.WantLiveTotals(c, from, c.rowsOf)
		stats := c.rowsOf("SHOW STATS FOR " + from)
		if got, want := fmt.Sprint(stats[len(stats)-1][4]), fmt.Sprint(c.rowsOf("SELECT count(*) FROM " + from)[0][0], ".0"); got != want {
			c.Errorf("%s: the statistics have %s rows, want %s", kind, got, want)
		}
		table.CompactAndTravel(c, from, c.rowsOf)
		c.compareRows(table)
	}
}

// negate has OR across columns, so that each test reaches the connector as an expression, and not as a domain.
func (c connectorSession) negate() {
	table := c.tables[enginetest.AllTypes]
	for _, test := range []enginetest.Filter{
		table.Where("f64", ">", "-Infinity"), table.Where("f32", ">=", "-Infinity"), table.Where("f64", "<", "NaN"), table.Where("f64", "=", "NaN"),
		table.Where("f64", "!=", "0"), table.Where("f32", "in", "0.1", "-2.5"), table.Where("code", "<", "Al    "), table.Where("code", "=", "Al    "),
		table.Where("txt", "starts_with", "100%"), table.Where("label", "starts_with", "a!"), table.Where("flag", "=", "true"),
	} {
		for _, f := range []enginetest.Filter{test, {Op: "not", Args: []enginetest.Filter{test}}} {
			c.wantDigest("hadoop", table, enginetest.Filter{Op: "or", Args: []enginetest.Filter{f, table.Where("k", "=", "-1")}})
		}
	}
}

func (c connectorSession) prune() {
	const from = " FROM hadoop.default.all_types"
	row := c.query("SELECT serial, note" + from + " WHERE id >= 30000 AND serial > 0 AND note > '' ORDER BY id LIMIT 1").Rows[0]
	all := c.query("SELECT checksum(ROW(id, k, serial, note, ts, txt))" + from)
	for where, most := range map[string]int64{
		"k = 300":                       10_000,
		fmt.Sprint("serial = ", row[0]): 10_000,
		fmt.Sprintf("note = '%s' OR k = 300", row[1]):          30_000,
		"k = 301 OR serial = -5":                               0,
		"k < 0 OR note LIKE 'm%'":                              0,
		"k < 0 OR note LIKE 'm!%_' ESCAPE '!'":                 0,
		"k < 0 OR starts_with(note, 'm')":                      0,
		"k IN (-1, -2) OR NOT (id BETWEEN 0 AND 9999999)":      0,
		"ts > TIMESTAMP '2300-01-01 00:00:00'":                 0,
		"k < 0 OR ts > TIMESTAMP '2300-01-01 00:00:00.123'":    0,
		"CAST(ts AS date) = DATE '2300-01-01'":                 0,
		"instant > TIMESTAMP '2300-01-01 00:00:00 Asia/Tokyo'": 0,
	} {
		got := c.query("%s", "SELECT checksum(ROW(id, k, serial, note, ts, txt))"+from+" WHERE "+where)
		if got.RowsRead > most || (got.BytesRead > 0) != (most > 0) || got.BytesRead >= all.BytesRead {
			c.Errorf("%s read %d rows and %d of %d bytes, want at most %d rows", where, got.RowsRead, got.BytesRead, all.BytesRead, most)
		}
	}
	if got := c.wantRows("SELECT count(*)"+from, "[[90000]]"); got.BytesRead != 0 {
		c.Errorf("a count read %d bytes", got.BytesRead)
	}
	if got := c.query("SELECT sum(k) FROM hadoop.default.lake"); got.BytesRead == 0 || got.BytesRead > 20_000 {
		c.Errorf("one small column took %d bytes", got.BytesRead)
	}
	if plan := fmt.Sprint(c.query("EXPLAIN SELECT id" + from + " LIMIT 5").Rows); !strings.Contains(plan, "limit=5") || strings.Contains(plan, connectorToken) {
		c.Errorf("the plan lacks the limit, or has the token:\n%s", plan)
	}
	var pages atomic.Int64
	c.front.onReply(func(r *http.Response) {
		if r.Request.Method == http.MethodPost {
			pages.Add(1)
		}
	})
	defer c.front.replied.Store(nil)
	if got := c.query("SELECT id FROM hadoop.default.zoned LIMIT 5"); len(got.Rows) != 5 || pages.Load() != 1 {
		c.Errorf("LIMIT 5 gave %d rows, from %d pages of splits", len(got.Rows), pages.Load())
	}
	c.wantRows("SELECT count(*) FROM (SELECT id"+from+" WHERE id % 2 = 0 LIMIT 40000)", "[[40000]]")
	for where, want := range map[string]string{"true": "90000.0", "k = -1": "0.0"} {
		rows := c.query("SHOW STATS FOR (SELECT k%s WHERE %s)", from, where).Rows
		if got := fmt.Sprint(rows[len(rows)-1][4]); got != want {
			c.Errorf("%s: the statistics have %s rows, want %s", where, got, want)
		}
	}
}

func (c connectorSession) countRequests() {
	table := c.tables[enginetest.Zoned]
	for _, catalog := range []string{"hadoop", "native"} {
		lookup := table.Where("k", "=", "300")
		c.wantDigest(catalog, table, lookup) // This also fills the server's cache.
		c.bucket.Reset()
		result := c.query("%s", digestSQL(catalog, table, lookup.SQL(enginetest.Trino)))
		var fetched int64
		for _, r := range c.bucket.Requests() {
			if !strings.HasSuffix(r.Path, ".orc") {
				continue
			}
			if fetched += r.Bytes; r.Kind != http.MethodGet || r.Range == "" || strings.HasSuffix(r.Range, "-") {
				c.Errorf("%s: %s %s %s is no GET of an exact range", catalog, r.Kind, r.Path, r.Range)
			}
		}
		if fetched == 0 || fetched != result.BytesRead {
			c.Errorf("%s fetched %d bytes, and Trino reports %d", catalog, fetched, result.BytesRead)
		}
	}
}

// readOnDemand reads excerpts in the way that the server advises only for large ones.
func (c connectorSession) readOnDemand() {
	var changed atomic.Int64
	c.front.onReply(func(r *http.Response) {
		body, _ := io.ReadAll(r.Body) // The client refuses a reply that is cut short.
		changed.Add(int64(bytes.Count(body, []byte(`"prefetch":true`))))
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"prefetch":true`), []byte(`"prefetch":false`))))
		r.Header.Del("Content-Length")
	})
	defer c.front.replied.Store(nil)
	table := c.tables[enginetest.AllTypes]
	c.compareRows(table)
	c.wantDigest("hadoop", table, table.Where("k", "=", "300"))
	c.readEarlyTimes()
	if changed.Load() == 0 {
		c.Error("no reply advised a prefetch")
	}
}

func (c connectorSession) join() {
	table := c.tables[enginetest.AllTypes]
	// The planner cannot tell these keys, so only a dynamic filter can prune by them.
	result := c.query(`SELECT count(*), sum(a.id) FROM hadoop.default.all_types a
		JOIN (SELECT id * 300 AS k FROM hadoop.default.mixedcase) b ON a.k = b.k`)
	if got, want := enginetest.ParseDigest(c, result.Rows[0]), table.Digest(c, trinoRoute, table.Where("k", "in", "300", "600")); got != want || want.Count == 0 {
		c.Errorf("got %v, want %v", got, want)
	}
	if result.RowsRead > 11_000 {
		c.Errorf("the join read %d rows, want one row group", result.RowsRead)
	}
}

func (c connectorSession) travel() {
	const from = "SELECT count(*) FROM hadoop.default.nightly"
	c.wantRows(from, "[[1]]")
	between := c.query("SELECT CAST(current_timestamp AS varchar), CAST(localtimestamp AS varchar)").Rows[0]
	tableFromCSV(c.T, filepath.Join(c.folder, "nightly"), "id,note\n2,late\n", "--append")
	c.wantRows("SELECT * FROM hadoop.default.nightly ORDER BY id", `[[1,null],[2,"late"]]`)
	c.wantRows("SELECT * FROM hadoop.default.nightly FOR VERSION AS OF 1", "[[1]]")
	c.wantRows("SELECT id FROM hadoop.default.nightly EXCEPT SELECT id FROM hadoop.default.nightly FOR VERSION AS OF 1", "[[2]]")
	for _, time := range between {
		c.wantRows(fmt.Sprintf("%s FOR TIMESTAMP AS OF TIMESTAMP '%s'", from, time), "[[1]]")
	}
	c.wantError(from+" FOR VERSION AS OF 99", "the orcsmith server at")
	c.wantError(from+" FOR VERSION AS OF 'latest'", "FOR VERSION AS OF takes a snapshot's number")
	mustRun(c, "rollback", filepath.Join(c.folder, "nightly"), "--to", "1")
	c.wantRows(from, "[[1]]")
}

func (c connectorSession) refuseWrites() {
	for _, statement := range []string{
		"INSERT INTO %s VALUES (3, 'x')", "DELETE FROM %s", "DELETE FROM %s WHERE id = 1", "UPDATE %s SET id = 3", "TRUNCATE TABLE %s",
		"DROP TABLE %s", "ALTER TABLE %s ADD COLUMN more bigint", "CREATE TABLE %s_copy AS SELECT 1 AS id",
	} {
		c.wantError(fmt.Sprintf(statement, "hadoop.default.mixedcase"), "This connector does not support")
	}
}

func (c connectorSession) pinSnapshot() {
	table := c.tables[enginetest.WidenedForIceberg]
	count := "SELECT count(*) FROM hadoop.default." + table.Name
	result := c.interrupt(http.MethodGet, count+" UNION ALL "+count, func() { table.Append(c) })
	if got := fmt.Sprint(result.Rows); got != "[[90000] [90000]]" {
		c.Errorf("a query that met a load counted %s", got)
	}
	c.wantRows(count, "[[92000]]")
}

// outlastCompaction moves the files when Trino has its first page of splits, and before it asks for the others.
func (c connectorSession) outlastCompaction() {
	for _, test := range [][2]string{
		{"hadoop", enginetest.Widened}, {"hadoop", enginetest.Lake}, {"hadoop", enginetest.Zoned}, {"native", enginetest.Zoned},
	} {
		table := c.tables[test[1]]
		f := table.Where("k", ">", "50000")
		want := table.Digest(c, trinoRoute, f)
		result := c.interrupt(http.MethodPost, digestSQL(test[0], table, f.SQL(enginetest.Trino)), func() { table.MoveFiles(c) })
		if got := enginetest.ParseDigest(c, result.Rows[0]); got != want {
			c.Errorf("%s: got %v, want %v", test, got, want)
		}
		c.wantDigest(test[0], table, f)
	}
}

func (c connectorSession) fail(served enginetest.Server) {
	c.wantError("SELECT * FROM wrong.default.all_types", "the orcsmith server at "+served.URL+" refused the token: set orcsmith.token")

	var replies atomic.Int64
	c.front.onReply(func(r *http.Response) {
		if replies.Add(1) > 2 { // The description and the first page pass.
			r.StatusCode = http.StatusBadGateway
		}
	})
	c.wantError("SELECT id FROM hadoop.default.zoned", "the orcsmith server at "+c.front.url+" answered 502")
	c.front.replied.Store(nil)

	table := c.tables[enginetest.AllTypes]
	for name := range (tabletest.Fixture{TB: c, Store: table.Store}).Files() {
		tabletest.Check(c, table.Store.Delete(c.Context(), name))
	}
	c.wantError("SELECT sum(id) FROM direct.default.all_types", "cannot read ")

	served.Stop()
	c.wantError("SELECT * FROM direct.default.lake", "the orcsmith server at "+served.URL+" cannot be reached")
}
