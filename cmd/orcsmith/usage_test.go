package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/app/usage"
	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/storage"
)

func usageOf(t *testing.T, args ...string) (report usage.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(mustRun(t, append([]string{"usage", "--json"}, args...)...)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestUsageAgreesWithTheCountingProxy(t *testing.T) {
	t.Chdir(t.TempDir())
	s3 := s3test.Fake(t)
	s3.Setenv(t)
	folder, cdr := s3.Location("tables"), s3.Location("tables/cdr")
	calls := mustRun(t, "gen", "--rows", "40000")
	runCLIWithInput(t, calls, "rewrite", "-", "--to", cdr, "--key", "msisdn", "--bloom", "imsi", "--file-size", "256KiB", "--stripe-size", "64KiB")
	runCLIWithInput(t, mustRun(t, "gen", "--rows", "5000", "--seed", "2"), "rewrite", "-", "--to", s3.Location("tables/roaming"), "--key", "msisdn")
	keys := strings.Fields(mustRun(t, "sql", "SELECT DISTINCT msisdn FROM '"+cdr+"' ORDER BY 1"))[1:]
	tokens := map[string]string{}
	for _, team := range []string{"fraud", "billing"} {
		tokens[team] = mustRun(t, "users", "add", "users", team+"-bot", "--team", team, "--tables", "*")
	}
	mustRun(t, "users", "add", "users", "ana", "--team", "audit", "--no-token")
	t.Setenv("ORCSMITH_USER", "ana")
	t.Setenv("ORCSMITH_CACHE_DIR", t.TempDir())
	t.Setenv(accessLogVariable, "access.log")

	s3.Reset()
	// A check for a newer snapshot that the shutdown overtook would be counted here, and never reach the proxy.
	url, stop := startServe(t, folder, "--users", "users", "--allow-query", "--iceberg", "--refresh", "1h")
	var clients sync.WaitGroup
	for team, token := range tokens {
		clients.Go(func() {
			send := func(path, body string) {
				if status, reply := post(t, url+path, token, body); status != http.StatusOK {
					t.Errorf("%s %s: %d %s", path, body, status, reply)
				}
			}
			for i := range 20 {
				key := keys[(i*37+len(team))%len(keys)]
				send("/v1/tables/cdr/query", `{"where": "msisdn = `+key+`", "as_of": "latest"}`)
				send("/v1/tables/cdr/splits", `{"where": "msisdn = `+key+`", "excerpts": true}`)
			}
			send("/v1/tables/cdr/prune", `{"where": "imsi = '1'"}`)
			send("/v1/tables/cdr/query", `{"order_by": ["charge desc"], "limit": 5}`)
			send("/v1/sql", `{"sql": "SELECT a.plan, count(*) FROM cdr a LEFT JOIN roaming b ON a.msisdn = b.msisdn GROUP BY 1"}`)
			send("/iceberg/v1/namespaces/default/tables/roaming/plan", "{}")
		})
	}
	clients.Wait()
	if err := os.Rename("access.log", "access.log.1"); err != nil {
		t.Log(err)
	}
	mustRun(t, "query", cdr, "--where", "msisdn = "+keys[3])
	mustRun(t, "query", cdr, "--no-index", "--where", "roaming", "--count")
	mustRun(t, "sql", "SELECT plan, sum(charge) FROM '"+cdr+"' GROUP BY 1")
	mustRun(t, "join", cdr, s3.Location("tables/roaming"), "--on", "msisdn", "--count")
	mustRun(t, "changes", cdr, "--from", "0", "--select", "charge")
	stop()
	proxy := s3.Counts()

	report := usageOf(t, folder, "--users", "users", "--by", "team")
	var stored int64
	err := s3.Store(t, "tables").List(t.Context(), "", "", func(object storage.Info) error {
		if strings.HasSuffix(object.Name, ".orc") || strings.Contains(object.Name, "/index/") {
			stored += object.Size
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for what, pair := range map[string][2]int64{
		"requests": {report.Total.Requests, proxy.Requests()}, "lists and writes": {report.Total.ListsAndWrites, proxy.Lists + proxy.Puts},
		"bytes read": {report.Total.BytesRead, proxy.Bytes}, "bytes of data and index": {report.Total.BytesStored, stored},
	} {
		off := math.Abs(float64(pair[0]-pair[1])) / float64(pair[1])
		if t.Logf("%s: usage has %d and the proxy %d, %.2f%% apart", what, pair[0], pair[1], 100*off); !(off <= 0.01) {
			t.Errorf("%s differ by over 1%%", what)
		}
	}
	var teams []string
	for _, row := range report.Rows {
		if row.Requests > 0 {
			teams = append(teams, fmt.Sprint(row.Team, ":", row.EstimatedBytesRead > 0))
		}
	}
	if want := []string{"(server):false", "audit:false", "billing:true", "fraud:true"}; !slices.Equal(teams, want) {
		t.Errorf("the readers, and whether they have estimates, are %v", teams)
	}
}

func TestUsageCountsAStreamsMessagesAsSentIn(t *testing.T) {
	cluster, to := kafkatest.Start(t, kfake.SeedTopics(1, "calls")), t.TempDir()
	sent := 0
	for i := range 2 {
		message := fmt.Sprintf(`{"id":%d,"note":"a"}`, i)
		sent += len(message)
		cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(message)})
		mustRun(t, "stream", cluster.URL("calls"), "--to", to, "--until-end")
	}
	if got := usageOf(t, to).Total.BytesIn; got != int64(sent) {
		t.Errorf("%d bytes were sent, and usage has %d", sent, got)
	}
}

func TestUsageOfATablesLife(t *testing.T) {
	t.Chdir(t.TempDir())
	mustRun(t, "users", "add", "users", "etl", "--team", "platform", "--no-token")
	first, second := mustRun(t, "gen", "--rows", "3000"), mustRun(t, "gen", "--rows", "2000", "--day", "1")
	t.Setenv("ORCSMITH_USER", "etl")
	runCLIWithInput(t, first, "rewrite", "-", "--to", "cdr", "--key", "msisdn")
	t.Setenv("ORCSMITH_USER", "=cmd()")
	runCLIWithInput(t, second, "rewrite", "-", "--to", "cdr", "--append")
	mustRun(t, "alter", "cdr", "--sort", "event_time")
	before := usageOf(t, "cdr").Tables[0]
	mustRun(t, "vacuum", "cdr", "--older-than", "0s")
	if before.Unread != nil || !strings.Contains(fmt.Sprint(before.Doubts), "cannot tell") {
		t.Errorf("with no log: %+v", before)
	}
	mustRun(t, "sql", "SELECT sum(charge) FROM 'cdr' WHERE event_time IS NOT NULL", "--access-log", "log")

	args := []string{"cdr", "./cdr", "--users", "users", "--access-log", "log", "--by", "team"}
	report := usageOf(t, args...)
	guest, platform, held := report.Rows[0], report.Rows[1], report.Tables[0]
	if guest.BytesIn != int64(len(second)) || guest.BytesStored != 0 || guest.BytesRead == 0 || platform.BytesIn != int64(len(first)) || platform.BytesStored == 0 {
		t.Errorf("the rows are %+v", report.Rows)
	}
	if len(report.Tables) != 1 || held.Owner != "platform" || before.FolderBytes < 2*before.LiveBytes-before.LiveBytes/4 || held.FolderBytes > held.LiveBytes*3/2 {
		t.Errorf("before the vacuum %+v\nand after it %+v", before, held)
	}
	if len(held.Unread) == 0 || slices.ContainsFunc(held.Unread, func(c usage.Column) bool {
		return c.Name == "charge" || c.Name == "event_time" || c.Share < 0.01 || c.Bytes > held.Unread[0].Bytes || (c.Role == "key") != (c.Name == "msisdn")
	}) {
		t.Errorf("the unread columns are %+v", held.Unread)
	}

	text := mustRun(t, append([]string{"usage", "--price-stored", "0.5", "--currency", "EUR"}, args...)...)
	for _, want := range []string{"in EUR", "0.5 a GiB stored", "platform", "total", "no logged query read", held.Unread[0].Name} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	records, err := csv.NewReader(strings.NewReader(mustRun(t, append([]string{"usage", "--csv"}, args...)...))).ReadAll()
	if err != nil || len(records) != 3 || records[1][0] != `="=cmd()"` || !strings.HasPrefix(records[1][2], fmt.Sprint(len(second))) {
		t.Errorf("the CSV is %q, %v", records, err)
	}

	for reason, args := range map[string][]string{
		"name a table": {}, "no access log at": {"--access-log", "absent"}, "if it is a log": {"log"}, "--by": {"cdr", "--by", "user"},
		"a price cannot": {"cdr", "--price-in", "NaN"}, "such as 2026-03-01": {"cdr", "--from", "01/03/2026"}, "after the last day": {"cdr", "--from", "2999-01-01"},
		"none of the named tables": {"cdr", "--owner", "calls=x"}, "cdr=billing": {"cdr", "--owner", "x"}, "json": {"cdr", "--json", "--csv"},
	} {
		mustFail(t, exitUsage, reason, append([]string{"usage"}, args...)...)
	}
	mustFail(t, exitFailed, "no orcsmith table", "usage", t.TempDir())
}
