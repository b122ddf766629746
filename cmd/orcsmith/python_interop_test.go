//go:build interop && unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/enginetest"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

var pythonRoutes = map[string]enginetest.Route{
	"duckdb":              {Micros: true, Derived: true},
	"duckdb_dictionaries": {Micros: true, Derived: true},
	"polars":              {Micros: true, Derived: true},
	"pyarrow":             {Micros: true, Derived: true, IEEE: true},
}

// python is a running testdata/python_routes.py.
type python struct {
	requests *json.Encoder
	replies  *json.Decoder
}

type pythonReply struct {
	enginetest.Digest
	Rows  [][]any
	Error string
	Scan  struct {
		Columns       []string
		Rows          int64
		RowGroupsRead int `json:"row_groups_read"`
	}
}

func startPython(t *testing.T) python {
	installed, err := peers.Find(peers.Main)
	tabletest.Check(t, err)
	cmd := installed.Command(t.Context(), "python", "testdata/python_routes.py")
	cmd.Env = append(cmd.Env, asProgram+"=1", "ORCSMITH_BIN="+cliProcess(t).Path, "PYTHONPATH=../../integrations/python")
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	tabletest.Check(t, err)
	out, err := cmd.StdoutPipe()
	tabletest.Check(t, err)
	tabletest.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context kills it.
	p := python{json.NewEncoder(in), json.NewDecoder(out)}
	p.replies.UseNumber()
	return p
}

func (p python) ask(t *testing.T, engine string, table *enginetest.Table, f enginetest.Filter, columns ...string) {
	tabletest.Check(t, p.requests.Encode(map[string]any{
		"engine": engine, "table": table.Store.Location(), "columns": columns, "filter": f, "sql": f.SQL(enginetest.DuckDB),
	}))
}

func (p python) read(t *testing.T, engine string, table *enginetest.Table, f enginetest.Filter, columns ...string) pythonReply {
	t.Helper()
	p.ask(t, engine, table, f, columns...)
	var reply pythonReply
	tabletest.Check(t, p.replies.Decode(&reply))
	if reply.Error != "" {
		t.Fatalf("%.300s: %s", f, reply.Error)
	}
	return reply
}

func TestPythonEqualsTheUnprunedScan(t *testing.T) {
	p := startPython(t)
	for _, table := range enginetest.BuildAll(t, t.TempDir()) {
		for engine, route := range pythonRoutes {
			t.Run(table.Name+"/"+engine, func(t *testing.T) {
				schema := column.Schema{Fields: table.Columns(route)}
				for _, f := range slices.DeleteFunc(table.Filters(route, uint64(len(engine)), 4*len(schema.Fields)), matchesPadding) {
					if got, want := p.read(t, engine, table, f, "id").Digest, table.Digest(t, route, f); got != want {
						t.Errorf("%.600s: got %v, want %v", f, got, want)
					}
				}
				some := table.SomeRows()
				table.EqualRows(t, route, some, p.read(t, engine, table, some, schema.Names()...).Rows)
				if table.Name == enginetest.AllTypes {
					p.checkPushdown(t, engine, table)
				}
			})
		}
	}
}

// matchesPadding finds a prefix that reaches into a char's padding, which Python sees and we ignore.
func matchesPadding(f enginetest.Filter) bool {
	return f.Op == "starts_with" && f.Type.Kind == column.Char && strings.HasSuffix(f.Values[0], " ") || slices.ContainsFunc(f.Args, matchesPadding)
}

// checkPushdown shows that only the wanted columns of the matching rows leave the binary.
func (p python) checkPushdown(t *testing.T, engine string, table *enginetest.Table) {
	if scan := p.read(t, engine, table, table.Where("k", "=", "50000"), "id").Scan; scan.RowGroupsRead > 2 || scan.Rows == 0 {
		t.Errorf("a lookup of the key read %+v", scan)
	}
	for _, f := range []enginetest.Filter{
		table.Where("flag", "=", "true"), table.Where("i8", "<", "3"), table.Where("i64", ">=", "3"), table.Where("k", "in", "10", "70", "5000"),
		table.Where("f32", "<=", "0.1"), table.Where("f64", "<=", "0.1"), table.Where("price", ">", "1.50"), table.Where("total", "<", "1.5"),
		table.Where("txt", "<", "m"), table.Where("label", "starts_with", "a"), table.Where("raw", ">", "80"), table.Where("born", "<", "2000-01-01"),
		table.Where("ts", "<=", "2000-01-01 00:00:00.5"), table.Where("instant", ">", "2000-01-01 00:00:00"),
	} {
		if f.Column == "price" && strings.HasPrefix(engine, "duckdb") {
			continue // DuckDB keeps the tests of short decimals to itself.
		}
		got := p.read(t, engine, table, f, "id")
		slices.Sort(got.Scan.Columns)
		if got.Scan.Rows != got.Count || !slices.Equal(got.Scan.Columns, slices.Sorted(slices.Values([]string{"id", f.Column}))) {
			t.Errorf("%s: %d rows match, and the scan gave %+v", f, got.Count, got.Scan)
		}
	}
}

func TestPythonSurvivesACompactionInMidQuery(t *testing.T) {
	// The store holds up one read of a data file, after others, while the files move.
	var untilHold, followed atomic.Int64
	held, moved := make(chan struct{}), make(chan struct{})
	server := s3test.FakeBehind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, ".orc"):
		case strings.Contains(r.URL.Path, snapshot.ReplacedFolder):
			followed.Add(1)
		case untilHold.Add(-1) == 0:
			held <- struct{}{}
			<-moved
		}
		next.ServeHTTP(w, r)
	})
	server.Setenv(t)
	p := startPython(t)
	for _, engine := range []string{"duckdb", "polars", "pyarrow"} {
		table := enginetest.Build(t, enginetest.WidenedForIceberg, server.Store(t, engine))
		f := table.Where("int_to_big", ">", "0")
		want := table.Digest(t, pythonRoutes[engine], f)
		untilHold.Store(3)
		p.ask(t, engine, table, f, "id")
		var reply pythonReply
		answered := make(chan error, 1)
		go func() { answered <- p.replies.Decode(&reply) }()
		select {
		case <-held:
		case err := <-answered:
			t.Fatalf("%s: the query ended too early: %+v, %v", engine, reply, err)
		}
		func() {
			defer func() { moved <- struct{}{} }()
			table.MoveFiles(t)
			followed.Store(0)
		}()
		tabletest.Check(t, <-answered)
		if reply.Digest != want || reply.Error != "" || followed.Load() == 0 {
			t.Errorf("%s: got %+v after %d reads of moved files, want %v", engine, reply, followed.Load(), want)
		}
		if again := p.read(t, engine, table, f, "id").Digest; again != want {
			t.Errorf("%s: the dataset left its snapshot: got %v, want %v", engine, again, want)
		}
	}
}
