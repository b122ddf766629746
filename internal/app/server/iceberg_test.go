package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const (
	icebergTables = "/iceberg/v1/namespaces/default/tables"
	loadCalls     = "GET " + icebergTables + "/calls"
	planCalls     = "POST " + icebergTables + "/calls/plan "
)

// catalogOnly sees a new snapshot only if a request looks for one.
var catalogOnly = Options{Iceberg: true, Refresh: time.Hour}

func callsTable(t *testing.T) tabletest.Fixture {
	f := tabletest.NewFixture(t)
	f.Append(tabletest.Calls(0, 20, 2, 3), tabletest.Calls(20, 10, 2, 3))
	return f
}

// load returns the id of the Iceberg snapshot, and checks its rows.
func (c *client) load(t *testing.T, rows int) int64 {
	var reply struct {
		Metadata struct {
			ID int64 `json:"current-snapshot-id"`
		}
	}
	if err := json.Unmarshal([]byte(c.want(t, loadCalls, http.StatusOK, fmt.Sprintf(`"total-records":"%d"`, rows))), &reply); err != nil {
		t.Error(err)
	}
	return reply.Metadata.ID
}

// plan returns the number of files and their rows, and checks that each is where the plan says.
func (c *client) plan(f tabletest.Fixture, body string) (files int, rows int64) {
	f.Helper()
	var reply struct {
		Tasks []struct {
			File struct {
				Path string `json:"file-path"`
				Rows int64  `json:"record-count"`
			} `json:"data-file"`
		} `json:"file-scan-tasks"`
	}
	f.Must(json.Unmarshal([]byte(c.want(f, planCalls+body, http.StatusOK, `"status":"completed"`)), &reply))
	for _, task := range reply.Tasks {
		_, err := f.Store.Stat(f.Context(), strings.TrimPrefix(task.File.Path, ddl.URL(f.Store.Location())+"/"))
		f.Must(err)
		rows += task.File.Rows
	}
	return len(reply.Tasks), rows
}

func refusingWrites(store storage.Store) *faultstore.Store {
	return faultstore.New(store, func(op faultstore.Op) faultstore.Mode {
		if op.Writes() {
			return faultstore.Fail
		}
		return faultstore.None
	})
}

func TestIcebergRoutesThatWriteNothing(t *testing.T) {
	store := refusingWrites(callsTable(t).Store)
	start(t, store, Options{}).want(t, loadCalls, http.StatusForbidden, "start the server with --iceberg")
	c := start(t, store, Options{Iceberg: true, Token: "secret", Settings: httpd.Settings{MaxBody: 200}})
	c.want(t, loadCalls, http.StatusUnauthorized, `"type":"NotAuthorizedException"`)
	c.token = "secret"
	for _, r := range []struct {
		line   string
		status int
		text   string
	}{
		{"GET /iceberg/v1/config?warehouse=any", 200, `"POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/plan"`},
		{"GET /iceberg/v1/namespaces", 200, `{"namespaces":[["default"]]}`},
		{"GET /iceberg/v1/namespaces?parent=default", 200, `{"namespaces":[]}`},
		{"GET /iceberg/v1/namespaces/default", 200, `"namespace":["default"]`},
		{"HEAD /iceberg/v1/namespaces/default", 204, ""},
		{"GET " + icebergTables, 200, `[{"name":"calls","namespace":["default"]}]`},
		{"HEAD " + icebergTables + "/calls", 204, ""},
		{"HEAD " + icebergTables + "/texts", 404, ""},
		{"GET " + icebergTables + "/texts", 404, "NoSuchTableException"},
		{"GET /iceberg/v1/namespaces/other/tables/calls", 404, "NoSuchTableException"},
		{"GET /iceberg/v1/namespaces/other/tables", 404, "NoSuchNamespaceException"},
		{"GET /iceberg/v1/namespaces/default/views", 404, "no such route"},
		{"GET " + icebergTables + "/calls/plan", 405, "use POST"},
		{"POST " + icebergTables + " {}", 403, "read-only"},
		{"POST " + icebergTables + "/calls {}", 403, "read-only"},
		{"DELETE " + icebergTables + "/calls", 403, "read-only"},
		{"POST /iceberg/v1/tables/rename {}", 403, "read-only"},
		{planCalls + `{"select":7}`, 400, "BadRequestException"},
		{planCalls + `{"start-snapshot-id":1,"end-snapshot-id":2}`, 400, "incremental"},
		{planCalls + `{"snapshot-id":1}`, 400, "load the table again"},
		{planCalls + `{"snapshot-id":-1}`, 400, "load the table again"},
		{planCalls + strings.Repeat(" ", 200) + "{}", 413, `"code":413`},
		{"GET /metrics", 200, `{code="204",route="iceberg_table",table="calls"} 1`},
	} {
		c.want(t, r.line, r.status, r.text)
	}
	if store.Struck() {
		t.Error("the server tried to write")
	}
	c.want(t, loadCalls, http.StatusInternalServerError, "--iceberg needs write access")
}

func TestIcebergClientsOfTwoServersShareOneExportOfEachLoad(t *testing.T) {
	f := callsTable(t)
	servers := []*client{start(t, f.Store, catalogOnly), start(t, f.Store, catalogOnly)}
	for rows := 30; rows < 60; rows += 10 {
		before := f.Latest().Number
		var clients sync.WaitGroup
		for i := range 8 {
			clients.Go(func() {
				if id := servers[i%2].load(t, rows); id != before {
					t.Errorf("got snapshot %d, want %d", id, before)
				}
			})
		}
		clients.Wait()
		if after := f.Latest().Number; after != before+1 {
			t.Errorf("%d exports of one load", after-before)
		}
		f.Append(tabletest.Calls(rows, 10, 4))
	}
	if _, rows := servers[0].plan(f, "{}"); rows != 60 {
		t.Errorf("a plan has %d rows of 60", rows)
	}
}

func TestAnIcebergSnapshotLastsUntilAVacuumAfterItsChange(t *testing.T) {
	f := callsTable(t)
	c := start(t, f.Store, catalogOnly)
	pinned := fmt.Sprintf(`{"snapshot-id":%d}`, c.load(t, 30))
	tabletest.Index(t, f.Store, table.IndexOptions{Lookups: []string{"id"}})
	f.Vacuum()
	if _, rows := start(t, f.Store, catalogOnly).plan(f, pinned); rows != 30 {
		t.Errorf("after a vacuum, the plan has %d rows", rows)
	}
	f.Append(tabletest.Calls(30, 10, 2))
	pinned = fmt.Sprintf(`{"snapshot-id":%d}`, c.load(t, 40))
	f.Compact()
	f.Delete("id = 1")
	c.load(t, 39)
	if files, rows := c.plan(f, pinned); files != 5 || rows != 40 {
		t.Errorf("after a compaction, the plan has %d files and %d rows", files, rows)
	}
	f.Vacuum()
	f.WantSound()
	c.want(t, planCalls+pinned, http.StatusBadRequest, "has expired")
	for _, name := range f.Names(snapshot.ExportFolder) {
		f.Must(f.Store.Delete(t.Context(), name))
	}
	c.load(t, 39)
}

func TestIcebergPlansUseFiltersAndLookups(t *testing.T) {
	for name, options := range map[string]table.IndexOptions{"filter": {Bloom: []string{"note"}}, "lookup": {Lookups: []string{"note"}}} {
		f := tabletest.NewFixture(t).On(newStore(t))
		c := start(t, f.Store, catalogOnly)
		const body = `{"case-sensitive":false,"select":["ID"],"filter":{"type":"eq","term":"NOTE","value":"n49"}}`
		byBounds, _ := c.plan(f, body)
		tabletest.Index(t, f.Store, options)
		// Ids 7, 9966, 9980, 19939 and 19953 have that note.
		if files, _ := c.plan(f, body); files < 3 || files > 4 || byBounds < 2*files {
			t.Errorf("with a %s the plan has %d files, and without %d", name, files, byBounds)
		}
		c.want(t, planCalls+body, http.StatusOK, `"residual-filter":{"term":"NOTE","type":"eq","value":"n49"}`)
		c.want(t, planCalls+`{"select":["gone"]}`, http.StatusBadRequest, "load it again")
	}
}

func TestIcebergRefusesAWideningThatItWouldMisread(t *testing.T) {
	for _, types := range [][2]string{{"float", "double"}, {"smallint", "bigint"}} {
		f := tabletest.NewFixture(t)
		var warnings string
		write := func(typ, row string) {
			options := table.RewriteOptions{Mode: table.Append, Key: "id", Warn: func(message string) { warnings += message }}
			_, err := table.Write(t.Context(), f.Store, table.Batches(columntest.Batch(t, "struct<id:int,v:"+typ+">", row)), options)
			f.Must(err)
		}
		write(types[0], "1|1")
		c := start(t, f.Store, catalogOnly)
		c.load(t, 1)
		write(types[1], "2|123456789012")
		if !strings.Contains(warnings, "`serve --iceberg` refuses the table") {
			t.Errorf("%v: the load said %q", types, warnings)
		}
		c.want(t, loadCalls, http.StatusBadRequest, "orcsmith compact")
		c.want(t, planCalls+"{}", http.StatusBadRequest, "orcsmith compact")
		f.Compact()
		c.load(t, 2)
	}
}

func TestAnIcebergExportOutlastsItsRequest(t *testing.T) {
	f, slow := callsTable(t), make(chan struct{})
	store := faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Writes() {
			<-slow
		}
		return faultstore.None
	})
	c := start(t, store, Options{Iceberg: true, Settings: httpd.Settings{Timeout: 200 * time.Millisecond}, Refresh: time.Millisecond})
	c.want(t, loadCalls, http.StatusGatewayTimeout, "try again")
	close(slow)
	c.await(t, "GET /v1/tables/calls", `"snapshot":3`)
}

func TestALostManifestIsNotUsedAgain(t *testing.T) {
	f := callsTable(t)
	c := start(t, f.Store, catalogOnly)
	c.load(t, 30)
	removeManifests := func() (count int) {
		must(t, f.Store.List(t.Context(), snapshot.ServedFolder, "", func(object storage.Info) error {
			if !strings.HasSuffix(object.Name, "-m0.avro") {
				return nil
			}
			count++
			return f.Store.Delete(t.Context(), object.Name)
		}))
		return count
	}
	lost := removeManifests()
	f.Append(tabletest.Calls(30, 1, 4))
	c.load(t, 31)
	if written := removeManifests(); lost == 0 || written != lost+1 {
		t.Errorf("%d manifests were lost, and the next export wrote %d", lost, written)
	}
}

func TestNoPlanNamesAFileThatOptimizeTookOut(t *testing.T) {
	store := storage.NewMemory()
	rows := tabletest.Ints("id,n", 5000, func(i int64) []int64 { return []int64{i % 50, i % 50 * 7919} })
	must(t, store.Put(t.Context(), "a.orc", tabletest.ORC(t, orcwriter.Options{Compression: "none"}, rows)))
	tabletest.Index(t, store, table.IndexOptions{})
	c := start(t, store, catalogOnly)
	old := fmt.Sprintf(`{"snapshot-id": %d}`, c.load(t, 5000))
	c.want(t, planCalls+old, http.StatusOK, "/a.orc")
	_, err := table.Optimize(t.Context(), store, table.OptimizeOptions{Key: "id", ExpireExports: true})
	must(t, err)
	c.load(t, 5000)
	c.want(t, planCalls+old, http.StatusBadRequest, "load the table again")
}

func TestAPlanFailsIfAnotherEngineChangedAFile(t *testing.T) {
	store := storage.NewMemory()
	tabletest.Put(t, store, "a.orc", tabletest.Ints("id", 5, func(i int64) []int64 { return []int64{i} }))
	tabletest.Index(t, store, table.IndexOptions{})
	c := start(t, store, catalogOnly)
	c.load(t, 5)
	tabletest.Put(t, store, "a.orc", tabletest.Ints("id", 5, func(i int64) []int64 { return []int64{-i} }))
	c.want(t, planCalls+"{}", http.StatusInternalServerError, "stale index")
}

func TestAPlanNamesDeleteFilesOrFails(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Load(tabletest.Merging(), tabletest.Calls(0, 20, 2, 3))
	c := start(t, f.Store, catalogOnly)
	before := c.load(t, 20)
	f.Delete("id = 3")
	c.load(t, 20) // Iceberg counts a deleted row among the records.
	if plan := c.want(t, planCalls+"{}", http.StatusOK, `"content":"position-deletes"`); strings.Count(plan, `"delete-file-references":[0]`) != 1 {
		t.Errorf("the plan is %s", plan)
	}
	if plan := c.want(t, planCalls+fmt.Sprintf(`{"snapshot-id":%d}`, before), http.StatusOK, "data-file"); strings.Contains(plan, "delete-file") {
		t.Errorf("the plan from before the delete is %s", plan)
	}
	for _, name := range f.Latest().Exports[0].Objects {
		if snapshot.DeleteFiles(name) != nil {
			f.Must(f.Store.Delete(t.Context(), name))
		}
	}
	c.want(t, planCalls+"{}", http.StatusInternalServerError, "is missing or damaged: remove")
	for _, name := range f.Names(snapshot.ServedFolder) {
		f.Must(f.Store.Delete(t.Context(), name))
	}
	c.load(t, 20)
	c.want(t, planCalls+"{}", http.StatusOK, "delete-file-references")
}
