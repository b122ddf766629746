package server

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/storage"
)

// roster is a users file, which a server follows.
type roster struct {
	t    *testing.T
	name string
	file *users.File
}

func newRoster(t *testing.T) *roster {
	r := &roster{t: t, name: filepath.Join(t.TempDir(), "users")}
	must(t, os.WriteFile(r.name, nil, 0o600))
	var err error
	r.file, err = users.Follow(r.name)
	must(t, err)
	return r
}

func (r *roster) add(name, tables string, routes ...string) (token string) {
	user := users.User{Name: name, Team: "team_" + name, Tables: strings.Split(tables, ","), Routes: routes, HasToken: true}
	token, err := users.Add(r.t.Context(), r.name, user, true)
	must(r.t, err)
	return token
}

func (r *roster) revoke(name string) {
	_, err := users.Revoke(r.t.Context(), r.name, name, time.Time{})
	must(r.t, err)
}

// folderOf returns a folder with a small table of each name.
func folderOf(t *testing.T, names ...string) []storage.Store {
	dir := t.TempDir()
	open := func(name string) storage.Store {
		store, err := storage.Open(t.Context(), filepath.Join(dir, name), storage.Options{})
		must(t, err)
		return store
	}
	for _, name := range names {
		addRows(t, open(name), 0, 3)
	}
	return []storage.Store{open("")}
}

// routeCases has requests for each route. $T stands for a table. Those of a route that lists tables must show the granted one.
var routeCases = map[string]struct {
	grant  string
	lists  bool
	status int
	lines  []string
}{
	"metrics": {users.Metrics, true, 200, []string{"GET /metrics"}},
	"tables":  {users.Tables, true, 200, []string{"GET /v1/tables"}},
	"table":   {users.Tables, false, 200, []string{"GET /v1/tables/$T", "GET /v1/tables/$T?as_of=1"}},
	"splits":  {users.Splits, false, 200, []string{"POST /v1/tables/$T/splits {}"}},
	"prune":   {users.Prune, false, 200, []string{"POST /v1/tables/$T/prune {}"}},
	"query":   {users.Query, false, 200, []string{`POST /v1/tables/$T/query {"limit": 1}`, `POST /v1/tables/$T/query {"count": true, "as_of": 1}`}},
	"sql": {users.SQL, false, 200, []string{
		`POST /v1/sql {"sql": "SELECT id FROM $T LIMIT 1"}`,
		`POST /v1/sql {"sql": "SELECT id FROM $T", "explain": true}`,
		`POST /v1/sql {"sql": "SELECT a.id FROM calls a JOIN '$T' b ON a.id = b.id WHERE a.id = 1"}`,
		`POST /v1/sql {"sql": "SELECT count(*) FROM calls UNION ALL SELECT count(*) FROM $T", "explain": true}`,
	}},
	"unknown":            {"", false, 404, []string{"GET /v2"}},
	"iceberg_config":     {users.Iceberg, false, 200, []string{"GET /iceberg/v1/config"}},
	"iceberg_namespaces": {users.Iceberg, false, 200, []string{"GET /iceberg/v1/namespaces"}},
	"iceberg_namespace":  {users.Iceberg, false, 200, []string{"GET /iceberg/v1/namespaces/default"}},
	"iceberg_tables":     {users.Iceberg, true, 200, []string{"GET " + icebergTables}},
	"iceberg_table":      {users.Iceberg, false, 200, []string{"GET " + icebergTables + "/$T"}},
	"iceberg_plan":       {users.Iceberg, false, 200, []string{"POST " + icebergTables + "/$T/plan {}"}},
	"iceberg_unknown":    {users.Iceberg, false, 404, []string{"GET /iceberg/v1/other"}},
}

func TestEachRouteReachesOnlyGrantedTablesUntilRevoked(t *testing.T) {
	people := newRoster(t)
	c := start(t, newStore(t), Options{Users: people.file, Token: "sesame", AllowQuery: true, Iceberg: true, Folders: folderOf(t, "secret")})
	for _, r := range new(Server).routeTable() {
		if r.path == httpd.HealthPath {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			test := routeCases[r.name]
			if len(test.lines) == 0 || test.grant != r.grant {
				t.Fatalf("add this route to routeCases, with its grant %q", r.grant)
			}
			if strings.Contains(r.path, "{table}") && !strings.Contains(test.lines[0], "$T") {
				t.Fatal("its case must name the table as $T")
			}
			others := slices.DeleteFunc(slices.Clone(users.Routes), func(name string) bool {
				return name == r.grant || name == users.Splits && r.grant == users.Tables
			})
			for _, line := range test.lines {
				on := func(table string) string { return strings.ReplaceAll(line, "$T", table) }
				c.token = "sesame"
				if body := c.want(t, on("secret"), test.status, ""); test.lists && !strings.Contains(body, "secret") {
					t.Errorf("the single token got %.200s", body)
				}

				if c.token = people.add("ana", "calls", others...); r.grant != "" {
					c.want(t, on("calls"), http.StatusForbidden, "this needs "+r.grant)
					c.want(t, on("absent"), http.StatusForbidden, "this needs "+r.grant)
					c.token = people.add("ana", "calls", r.grant)
				}
				if body := c.want(t, on("calls"), test.status, ""); strings.Contains(body, "secret") || test.lists && !strings.Contains(body, "calls") {
					t.Errorf("%s gave %s", line, body)
				}
				if strings.Contains(line, "$T") {
					c.want(t, on("CALLS"), test.status, "")
					absent := c.want(t, on("absent"), http.StatusNotFound, "no table is named")
					for _, name := range []string{"secret", "SECRET"} {
						if got := c.want(t, on(name), http.StatusNotFound, ""); strings.ReplaceAll(got, name, "absent") != absent {
							t.Errorf("a table that is not granted gave %s, and one that is not there %s", got, absent)
						}
					}
				}

				people.revoke("ana")
				c.want(t, on("calls"), http.StatusUnauthorized, "Bearer")
				c.token = ""
				c.want(t, on("calls"), http.StatusUnauthorized, "Bearer")
			}
		})
	}
}

func TestOtherMethodsTellNothingOfATable(t *testing.T) {
	people := newRoster(t)
	c := start(t, newStore(t), Options{Users: people.file, Iceberg: true, Folders: folderOf(t, "secret")})
	c.token = people.add("ana", "calls", users.All)
	c.want(t, "HEAD "+icebergTables+"/calls", http.StatusNoContent, "")
	var counts []string
	for _, name := range []string{"secret", "absent"} {
		c.want(t, "HEAD "+icebergTables+"/"+name, http.StatusNotFound, "")
		c.want(t, "DELETE "+icebergTables+"/"+name, http.StatusNotFound, "NoSuchTable")
		c.want(t, "GET /v1/tables/"+name+"/prune", http.StatusMethodNotAllowed, "use POST")
		_, count, _ := strings.Cut(c.want(t, "GET /metrics", http.StatusOK, ""), `{code="405",route="prune",table=""} `)
		counts = append(counts, count[:min(1, len(count))])
	}
	if !slices.Equal(counts, []string{"1", "2"}) {
		t.Errorf("the metrics count the two differently: %q", counts)
	}
}

func TestGrantsByPatternCoverLaterTables(t *testing.T) {
	people, folders := newRoster(t), folderOf(t, "roam_uk", "Calls")
	c := start(t, newStore(t), Options{Users: people.file, Folders: folders, Refresh: time.Hour})
	c.token = people.add("ana", "roam_*,calls", users.Splits)
	late, err := storage.Open(t.Context(), storage.Locate(folders[0], "roam_fr"), storage.Options{})
	must(t, err)
	addRows(t, late, 0, 5)
	c.want(t, "GET /v1/tables/roam_fr", http.StatusOK, `"rows":5`)
	c.want(t, "GET /v1/tables/ROAM_UK", http.StatusOK, `"name":"roam_uk"`)
	c.want(t, "GET /v1/tables/Calls", http.StatusOK, `"name":"calls"`)
}

func TestADamagedUsersFileRefusesEveryUser(t *testing.T) {
	var log lockedLog
	people := newRoster(t)
	token := people.add("ana", "*", users.All)
	people.add("bo", "cals", users.All)
	c := start(t, newStore(t), Options{Users: people.file, Token: "sesame", Settings: httpd.Settings{Log: slog.New(slog.NewTextHandler(&log, nil))}})
	sound, err := os.ReadFile(people.name)
	must(t, err)
	for _, harm := range []func() error{
		func() error {
			return os.WriteFile(people.name, append(slices.Clone(sound), "cy tabels=calls\n"...), 0o600)
		},
		func() error { return os.Remove(people.name) },
	} {
		must(t, harm())
		c.token = token
		if body := c.want(t, "GET /v1/tables", http.StatusServiceUnavailable, "users file"); strings.Contains(body, people.name) {
			t.Errorf("a client was told %s", body)
		}
		c.want(t, "GET /healthz", http.StatusOK, "refusing")
		c.token = "sesame"
		c.want(t, "GET /metrics", http.StatusOK, "orcsmith_users_file_failing 1")
		must(t, os.WriteFile(people.name, sound, 0o600))
		c.token = token
		c.want(t, "GET /v1/tables", http.StatusOK, "calls")
	}
	if got := log.String(); strings.Count(got, "level=ERROR") != 2 || !strings.Contains(got, "line 3") || !strings.Contains(got, "user=bo tables=cals") {
		t.Errorf("the log is\n%s", got)
	}

	// An edit that keeps the file's size and time.
	before, err := os.Stat(people.name)
	must(t, err)
	must(t, os.WriteFile(people.name, append([]byte("#"), sound[1:]...), 0o600))
	must(t, os.Chtimes(people.name, before.ModTime(), before.ModTime()))
	c.want(t, "GET /v1/tables", http.StatusUnauthorized, "Bearer")
}
