//go:build interop

package main

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/harness/s3proxy"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

// On S3 a step is a request that writes. The process dies before the server sees it.
func TestKillOnMinIO(t *testing.T) {
	server := s3test.MinIO(t)
	server.Setenv(t)
	place := func(f tabletest.Fixture) tabletest.Fixture { return f.On(server.Store(f, snapshot.NewID())) }
	killAtEachStep(t, place, func(f tabletest.Fixture, process *exec.Cmd, n int) error {
		started := make(chan struct{})
		server.Inject(func(request *http.Request) s3proxy.Fault {
			if request.Method != http.MethodGet && request.Method != http.MethodHead {
				n--
			}
			if <-started; n > 0 {
				return s3proxy.None
			}
			_ = process.Process.Kill()
			return s3proxy.Reset
		})
		defer server.Inject(nil)
		f.Must(process.Start())
		close(started)
		return process.Wait()
	})
}

func TestAppendersBesideACompactorOnMinIO(t *testing.T) {
	server := s3test.MinIO(t)
	server.Setenv(t)
	appendBesideACompactor(tabletest.NewFixture(t).On(server.Store(t, "calls")), 5)
}

func TestRewriteNamesWhatMinIORefuses(t *testing.T) {
	server := s3test.MinIO(t)
	server.Setenv(t)
	dump := tabletest.NewFixture(t).Dump(tabletest.Calls(0, 1, 2))[0]
	if result := runCLI(t, "rewrite", dump, "--to", "s3://absent/calls"); result.code == exitDone || !strings.Contains(result.stderr, "bucket") {
		t.Errorf("got %+v", result)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	mustFail(t, exitFailed, "secret", "rewrite", dump, "--to", server.Location("calls"))
}

const sparkCounts = `
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
for folder in sys.argv[1:]:
    calls = spark.read.orc(folder)
    print(calls.count(), calls.where("day = '2026-03-03' AND version = 2").count())
`

func TestSparkCountsEachRowOnce(t *testing.T) {
	f, calls := onDisk(tabletest.NewFixture(t)), tabletest.Calls(0, 300, 2, 3, 4)
	f.Append(calls[:100], calls[100:200], calls[200:])
	args, want := []string{"-c", sparkCounts}, []string{}
	for _, step := range [][]string{
		{"compact"},
		tabletest.LoadArgs("rewrite", f.Dump(tabletest.Revised(calls[50:150], 2))[0], "--append", "--record-key=id", "--precombine=version"),
		{"delete", "--where", "day = '2026-03-02' OR caller = 103"},
		{"rollback", "--to=2"},
	} {
		mustRun(t, append(step, f.Store.Location())...)
		copied := onDisk(f).Store
		f.CopyTo(copied)
		args = append(args, copied.Location())
		for _, where := range []string{"id >= 0", "day = '2026-03-03' AND version = 2"} {
			want = append(want, strings.TrimSpace(mustRun(t, "query", f.Store.Location(), "--count", "--where", where)))
		}
	}
	installation, err := peers.Find(peers.Main)
	f.Must(err)
	var log strings.Builder
	spark := installation.Command(t.Context(), "python", args...)
	spark.Dir, spark.Stderr = t.TempDir(), &log
	output, err := spark.Output()
	if t.Logf("query counts %v", want); err != nil || !slices.Equal(strings.Fields(string(output)), want) {
		t.Errorf("Spark counts %q: %v\n%s", output, err, &log)
	}
}
