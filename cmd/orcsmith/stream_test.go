package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

func TestStreamRefusesWhatCannotWork(t *testing.T) {
	cluster, to := kafkatest.Start(t, kfake.SeedTopics(1, "calls")), filepath.Join(t.TempDir(), "calls")
	cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(`{"id":1}`)}, &kgo.Record{Topic: "calls", Value: []byte("bad")})
	for message, args := range map[string][]string{
		"names no topic":    {cluster.URL("")},
		"HOST:PORT":         {"kafka://localhost/calls"},
		"no such topic":     {cluster.URL("cals")},
		"--schema-registry": {cluster.URL("calls"), "--input-format", "avro"},
		"no header":         {cluster.URL("calls"), "--header"},
		"only adds rows":    {cluster.URL("calls"), "--overwrite"},
		"--record-key":      {cluster.URL("calls"), "--cdc", "debezium"},
	} {
		mustFail(t, exitUsage, message, append([]string{"stream", "--to", to, "--until-end"}, args...)...)
	}
	mustFail(t, exitData, "offset 1", "stream", cluster.URL("calls"), "--to", to, "--until-end", "--max-bad", "0")
	if out := mustRun(t, "stream", cluster.URL("calls"), "--to", to, "--until-end"); !strings.Contains(out, "2 read = 1 written + 1 quarantined") {
		t.Errorf("got %s", out)
	}
}

func TestStreamServesMetricsAndCommitsOnAnInterrupt(t *testing.T) {
	cluster, to := kafkatest.Start(t, kfake.SeedTopics(1, "calls")), filepath.Join(t.TempDir(), "calls")
	big := `{"id":1,"note":"` + strings.Repeat("x", 4000) + `"}`
	cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(big)})
	cmd := cliProcess(t, "stream", cluster.URL("calls"), "--to", to, "--commit-every", "1h", "--commit-size", "4KiB", "--metrics", "127.0.0.1:0", "--capacity-memory", "1KiB")
	stderr, err := cmd.StderrPipe()
	tabletest.Check(t, err)
	tabletest.Check(t, cmd.Start())
	note, err := bufio.NewReader(stderr).ReadString('\n')
	tabletest.Check(t, err)
	awaitMetrics := func(lines ...string) {
		t.Helper()
		for deadline, page := time.Now().Add(time.Minute), []byte(nil); len(lines) > 0; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s never came: %s", lines[0], page)
			}
			reply, err := http.Get(strings.TrimSpace(strings.TrimPrefix(note, "Metrics are at ")))
			tabletest.Check(t, err)
			page, err = io.ReadAll(reply.Body)
			if reply.Body.Close(); err == nil && strings.Contains(string(page), "\norcsmith_"+lines[0]+"\n") {
				lines = lines[1:]
			}
		}
	}
	awaitMetrics("stream_commits_total 1", "stream_rows_total 1", "stream_commit_duration_seconds_count 1", `stream_lag{partition="0"} 0`, `capacity_binding{resource="memory"} 1`)

	// This one is too small to be committed before its time. The fetch that follows it shows that it has arrived.
	fetchedPast := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1, When: func(r kmsg.Request) bool {
		topics := r.(*kmsg.FetchRequest).Topics
		return len(topics) > 0 && len(topics[0].Partitions) > 0 && topics[0].Partitions[0].FetchOffset == 2
	}})
	cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(`{"id":2}`)})
	tabletest.Check(t, fetchedPast.Wait(t.Context(), 1))
	awaitMetrics(`stream_lag{partition="0"} 1`)
	tabletest.Check(t, cmd.Process.Signal(os.Interrupt))
	tabletest.Check(t, cmd.Wait())
	if count := mustRun(t, "query", to, "--count"); count != "2\n" {
		t.Errorf("the table has %s rows", count)
	}
}
