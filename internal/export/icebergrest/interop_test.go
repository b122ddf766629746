//go:build interop

package icebergrest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/enginetest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const token = "secret"

var serving = server.Options{Iceberg: true, Token: token}

// pyicebergRoute leaves out some columns, and those whose times pyarrow cannot hold as 64 bits of nanoseconds.
func pyicebergRoute(without ...string) enginetest.Route {
	return enginetest.Route{Micros: true, IEEE: true, Without: append(without, "ts_far", "date_to_timestamp")}
}

type request = map[string]any

type reply struct {
	Error  string
	Files  int
	Count  int64
	Digest enginetest.Digest
	Rows   [][]any
}

// pyiceberg is testdata/client.py, running.
type pyiceberg struct {
	requests *json.Encoder
	replies  *json.Decoder
}

func startPyiceberg(t *testing.T) pyiceberg {
	installed, err := peers.Find(peers.Main)
	tabletest.Check(t, err)
	python := installed.Command(t.Context(), "python", filepath.Join("testdata", "client.py"))
	python.Env, python.Stderr = append(python.Env, "AWS_EC2_METADATA_DISABLED=true"), os.Stderr
	in, err := python.StdinPipe()
	tabletest.Check(t, err)
	out, err := python.StdoutPipe()
	tabletest.Check(t, err)
	tabletest.Check(t, python.Start())
	t.Cleanup(func() { _ = python.Wait() }) // The test's end has killed it.
	p := pyiceberg{json.NewEncoder(in), json.NewDecoder(out)}
	p.replies.UseNumber()
	return p
}

func (p pyiceberg) try(t *testing.T, r request) (answer reply) {
	t.Helper()
	tabletest.Check(t, p.requests.Encode(r))
	tabletest.Check(t, p.replies.Decode(&answer))
	return answer
}

func (p pyiceberg) do(t *testing.T, r request) reply {
	t.Helper()
	answer := p.try(t, r)
	if answer.Error != "" {
		t.Fatalf("%s, for %v", answer.Error, r)
	}
	return answer
}

func (p pyiceberg) wantError(t *testing.T, r request, words string) {
	t.Helper()
	if got := p.try(t, r).Error; !strings.Contains(got, words) {
		t.Errorf("%v: got the error %q, want %q", r, got, words)
	}
}

// loading leaves server planning to the catalog's own default.
func loading(url, name string, onServer bool) request {
	catalog := map[string]string{"uri": url + "/iceberg", "token": token}
	if !onServer {
		catalog["rest-scan-planning-enabled"] = "false"
	}
	return request{"do": "load", "catalog": catalog, "table": name}
}

func planning(f enginetest.Filter, columns ...string) request {
	return request{"do": "plan", "filter": f, "columns": columns}
}

// digestOf allows for pyiceberg, which tests whole nanoseconds although it shows microseconds.
func digestOf(t *testing.T, b *enginetest.Table, f enginetest.Filter) enginetest.Digest {
	return b.Digest(t, enginetest.Route{IEEE: true}, f)
}

func (p pyiceberg) compare(t *testing.T, b *enginetest.Table, onServer bool, seed uint64) {
	// pyiceberg can test a partition column only if that is selected.
	selected := []string{"id"}
	for _, partition := range (tabletest.Fixture{TB: t, Store: b.Store}).Latest().Definition.Partitions {
		if !partition.Derived() {
			selected = append(selected, partition.Column)
		}
	}
	tested := pyicebergRoute("numbers", "tags", "point") // It tests no nested column.
	if !onServer && b.Name == enginetest.Zoned {
		tested = pyicebergRoute("ts") // Its own planner fails on a null day.
	}
	for _, f := range b.Filters(tested, seed, 4+len(b.Columns(tested))) {
		p.do(t, planning(f, selected...))
		if got, want := p.do(t, request{"do": "digest"}).Digest, digestOf(t, b, f); got != want {
			t.Errorf("%s: got %v, want %v", f, got, want)
		}
		if onServer {
			if got := p.do(t, request{"do": "unplanned", "filter": f, "columns": selected}); got.Count != got.Digest.Count {
				t.Errorf("%s: the plan counts %d rows, and all files have %d", f, got.Count, got.Digest.Count)
			}
		}
	}
	shown := pyicebergRoute()
	if b.Name != enginetest.Zoned { // It cuts times before 1970 upwards.
		shown = pyicebergRoute("ts", "instant", "point", "startedAt")
	}
	names := (&column.Schema{Fields: b.Columns(shown)}).Names()
	p.do(t, planning(b.SomeRows(), names...))
	b.EqualRows(t, shown, b.SomeRows(), p.do(t, request{"do": "rows", "columns": names}).Rows)
}

func compact(t *testing.T, b *enginetest.Table) {
	if (tabletest.Fixture{TB: t, Store: b.Store}).Compact().Snapshot == 0 {
		t.Fatalf("%s had nothing to compact", b.Name)
	}
}

// followDeletes counts a table in merge mode after a commit that only adds a vector, and after a compaction.
func (p pyiceberg) followDeletes(t *testing.T, url string, b *enginetest.Table) {
	f := tabletest.Fixture{TB: t, Store: b.Store}
	for _, change := range []func(){func() { f.Delete("id = 1000001") }, func() { compact(t, b) }} {
		change()
		want := digestOf(t, b, b.Where("id", ">=", "0"))
		for _, onServer := range []bool{true, false} {
			p.do(t, loading(url, b.Name, onServer))
			if got := p.do(t, request{"do": "totals"}); got.Count != want.Count || got.Digest != want {
				t.Errorf("got %+v, want %v", got, want)
			}
		}
	}
}

func TestPyicebergThroughTheCatalog(t *testing.T) {
	tables := enginetest.BuildAll(t, t.TempDir())
	running, p := enginetest.Serve(t, serving, tables...), startPyiceberg(t)
	url := running.URL
	for _, b := range tables {
		t.Run(b.Name, func(t *testing.T) {
			if b.Name == enginetest.Widened || b.Name == enginetest.WidenedForIceberg { // Both had a float.
				p.wantError(t, loading(url, b.Name, true), "orcsmith compact")
				compact(t, b)
			}
			for seed, onServer := range []bool{true, false} {
				p.do(t, loading(url, b.Name, onServer))
				p.compare(t, b, onServer, uint64(seed))
			}
			if b.Name == enginetest.Merged || b.Name == enginetest.MergedLookup {
				p.followDeletes(t, url, b)
			}
		})
	}
	all := tables[0]
	t.Run("a compaction in the middle", func(t *testing.T) {
		for _, onServer := range []bool{true, false} {
			all.Append(t)
			f := all.Where("id", ">=", "0")
			want := digestOf(t, all, f)
			p.do(t, loading(url, all.Name, onServer))
			p.do(t, planning(f, "id"))
			all.Append(t)
			compact(t, all)
			_, err := table.Vacuum(t.Context(), all.Store, table.VacuumOptions{})
			tabletest.Check(t, err)
			if got := p.do(t, request{"do": "digest"}).Digest; got != want {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
	t.Run("failures", func(t *testing.T) {
		wrong := loading(url, all.Name, true)
		wrong["catalog"].(map[string]string)["token"] = "guess"
		p.wantError(t, wrong, "send the server's token")
		p.wantError(t, loading(url, "absent", true), "NoSuchTableError")
		p.do(t, loading(url, all.Name, true))
		running.Stop()
		p.wantError(t, planning(all.SomeRows(), "id"), "Connection")
	})
}

// onDisk returns a table of some batches, each a load of its own.
func onDisk(t *testing.T, name string, options table.RewriteOptions, loads ...*column.Batch) *enginetest.Table {
	store, err := storage.Open(t.Context(), filepath.Join(t.TempDir(), name), storage.Options{})
	tabletest.Check(t, err)
	options.Mode, options.Key = table.Append, "id"
	for _, rows := range loads {
		_, err := table.Write(t.Context(), store, table.Batches(rows), options)
		tabletest.Check(t, err)
	}
	return &enginetest.Table{Name: name, Store: store}
}

func where(name string, kind column.Kind, op string, values ...string) enginetest.Filter {
	return enginetest.Filter{Op: op, Column: name, Type: &column.Type{Kind: kind}, Values: values}
}

// widened has files of both schemas, which differ only as Iceberg allows.
func widened(t *testing.T) *enginetest.Table {
	return onDisk(t, "widened", table.RewriteOptions{},
		columntest.Batch(t, "struct<id:bigint,a:tinyint,b:int,c:decimal(5,2),d:varchar(2)>", "1|-7|8|1.25|ab"),
		columntest.Batch(t, "struct<id:bigint,a:int,b:bigint,c:decimal(25,2),d:string,e:string>", "2|70000|8000000000|12345678901234567890.25|abc|new"))
}

const widenedRows = "[[1 -7 8 1.25 ab <nil>] [2 70000 8000000000 12345678901234567890.25 abc new]]"

// partitioned also has a deleted row in each partition, as readers match delete files by those values.
func partitioned(t *testing.T) *enginetest.Table {
	var rows []string
	for _, row := range []string{
		"1|-5|1969-01-02|true|2026-03-02 10:00:00|1.25|1969-12-31 22:30:00",
		"2|NULL|NULL|NULL|NULL|NULL|NULL",
		"3|0|2026-03-02|false|2026-03-02 10:00:00|1.25|1970-01-01 00:30:00.0000007",
	} {
		rows = append(rows, row, "1"+row)
	}
	b := onDisk(t, "partitioned", table.RewriteOptions{PartitionBy: "n,born,ok,seen,money,hour(at)", WriteMode: table.MergeMode},
		columntest.Batch(t, "struct<id:bigint,n:int,born:date,ok:boolean,seen:timestamp,money:decimal(5,2),at:timestamp>", rows...))
	tabletest.Fixture{TB: t, Store: b.Store}.Delete("id > 10")
	return b
}

func TestPyicebergPlansOnTheServer(t *testing.T) {
	const rows = 20_000
	scattered := func(i int64) int64 { return i * 7919 % 1_000_003 }
	indexed := onDisk(t, "indexed", table.RewriteOptions{Bloom: []string{"filtered"}, Sort: []string{"id"}, FileSize: 16 << 10},
		tabletest.Ints("id,filtered,listed", rows, func(i int64) []int64 { return []int64{i, scattered(i * i), scattered(i*i + i)} }))
	tabletest.Index(t, indexed.Store, table.IndexOptions{Lookups: []string{"listed"}})
	url, p := enginetest.Serve(t, serving, indexed, widened(t), partitioned(t)).URL, startPyiceberg(t)

	for name, value := range map[string]int64{"filtered": scattered(12345 * 12345), "listed": scattered(12345 * 12346)} {
		var files []int
		for _, onServer := range []bool{true, false} {
			p.do(t, loading(url, "indexed", onServer))
			files = append(files, p.do(t, planning(where(name, column.BigInt, "=", strconv.FormatInt(value, 10)), "id")).Files)
			if got := p.do(t, request{"do": "digest"}).Digest; got != (enginetest.Digest{Count: 1, Sum: 12345}) {
				t.Errorf("%s: got %v", name, got)
			}
		}
		if t.Logf("%s: the server plans %d files, and the manifests %d", name, files[0], files[1]); files[0] != 1 || files[1] < 5 {
			t.Error("want one file, and many")
		}
	}

	wantRows := func(f enginetest.Filter, columns, want string) {
		t.Helper()
		names := strings.Split(columns, ",")
		p.do(t, planning(f, names...))
		var got []string
		for _, row := range p.do(t, request{"do": "rows", "columns": names}).Rows {
			got = append(got, fmt.Sprint(row))
		}
		if fmt.Sprint(tabletest.Sorted(got)) != want {
			t.Errorf("%s: got %v, want %s", f, got, want)
		}
	}
	for _, onServer := range []bool{false, true} {
		p.do(t, loading(url, "widened", onServer))
		wantRows(where("b", column.BigInt, "<", "9000000000"), "id,a,b,c,d,e", widenedRows)
		wantRows(where("e", column.String, "is_null"), "id", "[[1]]")
		p.wantError(t, request{"do": "append"}, "this-catalog-is-read-only")
		p.do(t, loading(url, "partitioned", onServer))
		wantRows(where("id", column.BigInt, "<", "3"), "id,n,born,ok,seen", "[[1 -5 1969-01-02 true 2026-03-02 10:00:00] [2 <nil> <nil> <nil> <nil>]]")
		wantRows(where("born", column.Date, ">", "1969-01-02"), "id,born", "[[3 2026-03-02]]")
	}
	p.wantError(t, planning(where("id", column.BigInt, "=", "3"), "n"), `would read the value "0" of partition column "n" as null`)
	p.wantError(t, planning(where("n", column.Int, "=", "-5"), "id"), "add it to selected_fields")
	p.wantError(t, planning(where("id", column.BigInt, "=", "1"), "money"), "rest-scan-planning-enabled=false")
}

// wantLiveRows reads a table in merge mode through Trino, before and after a further delete and a compaction.
func wantLiveRows(t *testing.T, b *enginetest.Table, query enginetest.Query) {
	f, from := tabletest.Fixture{TB: t, Store: b.Store}, "served.default."+b.Name
	route := enginetest.Route{IEEE: true, Without: []string{"ts", "point", "born"}}
	for seed, change := range []func(){func() {}, func() { f.Delete("id = 2") }, func() { compact(t, b) }} {
		change()
		b.WantLiveTotals(t, from, query)
		for _, where := range b.Filters(route, uint64(seed), 3) {
			rows := query("SELECT count(*), sum(id) FROM " + from + " WHERE " + where.SQL(enginetest.Trino))
			if got, want := enginetest.ParseDigest(t, rows[0]), b.Digest(t, route, where); got != want {
				t.Errorf("%s: got %v, want %v", where, got, want)
			}
		}
	}
}

func TestTrinoThroughTheCatalog(t *testing.T) {
	b := enginetest.Build(t, enginetest.Zoned, nil)
	merged := enginetest.Build(t, enginetest.Merged, nil)
	followers := enginetest.BuildFollowers(t, t.TempDir(), 3)
	running := enginetest.Serve(t, serving, b, merged, followers[0].Table, followers[1].Table, widened(t), partitioned(t))
	catalog := func(token string) []string {
		return []string{
			"connector.name=iceberg", "iceberg.catalog.type=rest", "iceberg.rest-catalog.uri=" + running.URL + "/iceberg",
			"iceberg.rest-catalog.security=OAUTH2", "iceberg.rest-catalog.oauth2.token=" + token, "iceberg.security=READ_ONLY",
		}
	}
	trino, err := peers.StartTrino(t.Context(), t.TempDir(), "", peers.TrinoAddition{
		Catalogs: map[string][]string{"served": catalog(token), "wrong": catalog("guess")}, JVMFlags: []string{"-XX:TieredStopAtLevel=1"},
	})
	tabletest.Check(t, err)
	defer trino.Close()
	query := func(statement string) [][]any {
		t.Helper()
		result, err := trino.Query(t.Context(), statement)
		tabletest.Check(t, err)
		return result.Rows
	}
	// Trino rounds nanoseconds, where the kit cuts them.
	route := enginetest.Route{IEEE: true, Without: []string{"ts", "ended"}}
	compare := func(f enginetest.Filter) {
		t.Helper()
		rows := query("SELECT count(*), sum(id) FROM served.default.zoned WHERE " + f.SQL(enginetest.Trino))
		if got, want := enginetest.ParseDigest(t, rows[0]), b.Digest(t, route, f); got != want {
			t.Errorf("%s: got %v, want %v", f, got, want)
		}
	}
	every := b.Where("id", ">=", "0")
	compare(every)
	b.Append(t)
	compare(every)
	compact(t, b)
	for _, f := range append(b.Filters(route, 1, 6), every, b.Where("ts", "<", "2026-06-01 00:00:00")) {
		compare(f)
	}
	wantLiveRows(t, merged, query)
	for _, f := range followers {
		f.WantSourceRows(t, enginetest.Trino, "served.default."+f.Name, query)
	}
	for statement, want := range map[string]string{
		"SHOW TABLES FROM served.default":                                 "[[merged] [orders_copy] [orders_merge] [partitioned] [widened] [zoned]]",
		"SELECT * FROM served.default.widened ORDER BY id":                widenedRows,
		`SELECT "at" FROM served.default.partitioned WHERE id = 3`:        "[[1970-01-01 00:30:00.000001]]",
		"SELECT n, ok, money FROM served.default.partitioned ORDER BY id": "[[-5 true 1.25] [<nil> <nil> <nil>] [0 false 1.25]]",
	} {
		if got := fmt.Sprint(query(statement)); got != want {
			t.Errorf("%s: got %s, want %s", statement, got, want)
		}
	}
	wantError := func(statement, words string) {
		t.Helper()
		if _, err := trino.Query(t.Context(), statement); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", statement, err, words)
		}
	}
	wantError("SELECT * FROM served.default.absent", "does not exist")
	wantError("SELECT * FROM served.default.zoned FOR TIMESTAMP AS OF TIMESTAMP '2020-01-01 00:00:00 UTC'", "No version history")
	wantError("DROP TABLE served.default.zoned", "Access Denied")
	wantError("SELECT * FROM wrong.default.zoned", "send the server's token")
	running.Stop()
	wantError("SELECT * FROM served.default.zoned", "Failed to load table")
}
