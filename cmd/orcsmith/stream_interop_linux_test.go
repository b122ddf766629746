//go:build interop

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/harness/s3proxy"
	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

// startProducers returns the inputs of kcat and of the Java client, and what closes those and waits.
func startProducers(t *testing.T, brokers, topic string) (inputs []*bufio.Writer, finish func()) {
	kcat, err := peers.Find(peers.Kcat)
	tabletest.Check(t, err)
	trino, err := peers.Find(peers.TrinoServer)
	tabletest.Check(t, err)
	classes, jars := t.TempDir(), filepath.Join(trino.Root, "opt", "trino-server", "plugin", "kafka", "*")
	// Trino's jars name others that it does not ship.
	if out, err := trino.Command(t.Context(), "javac", "-Xlint:all,-path", "-Werror", "-proc:none", "-cp", jars, "-d", classes, "testdata/kafka/Producer.java").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var waits []func()
	for _, cmd := range []*exec.Cmd{
		kcat.Command(t.Context(), "kcat", "-P", "-b", brokers, "-t", topic, "-z", "zstd", "-X", "enable.idempotence=true"),
		trino.Command(t.Context(), "java", "-cp", classes+":"+jars, "Producer", brokers, topic),
	} {
		var messages bytes.Buffer
		cmd.Stderr = &messages
		stdin, err := cmd.StdinPipe()
		tabletest.Check(t, errors.Join(err, cmd.Start()))
		input := bufio.NewWriter(stdin)
		inputs, waits = append(inputs, input), append(waits, func() {
			if err := errors.Join(input.Flush(), stdin.Close(), cmd.Wait()); err != nil {
				t.Fatalf("%s: %v: %s", cmd.Path, err, messages.Bytes()[max(messages.Len()-3000, 0):])
			}
		})
	}
	return inputs, func() {
		for _, wait := range waits {
			wait()
		}
	}
}

// consumerProcess is a stream that can be killed and started again.
type consumerProcess struct {
	*exec.Cmd
	t        *testing.T
	args     []string
	messages bytes.Buffer
	commits  bytes.Buffer
}

func (p *consumerProcess) start() {
	p.Cmd = cliProcess(p.t, p.args...)
	p.Stdout, p.Stderr = &p.commits, &p.messages
	tabletest.Check(p.t, p.Start())
}

// end fails the test unless it is the signal that ends the process.
func (p *consumerProcess) end(signal syscall.Signal) {
	tabletest.Check(p.t, p.Process.Signal(signal))
	if err := p.Wait(); err != nil && p.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal {
		p.t.Fatalf("%v: %v: %s", p.args, err, &p.messages)
	}
}

func TestAMillionMessagesArriveOnceThroughKillsRivalsAndFaults(t *testing.T) {
	const messages, rounds, badEvery = 1_000_000, 100, 1009
	// The Java client refuses the features of a later broker, and kcat crashes at the new leader that kfake names in a later kind of reply.
	versions := kversion.V3_6_0()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 8)
	cluster, store := kafkatest.Start(t, kfake.NumBrokers(3), kfake.SeedTopics(6, "calls"), kfake.MaxVersions(versions)), s3test.MinIO(t)
	for name, value := range peers.S3Environment(store.URL) {
		t.Setenv(name, value)
	}
	to := "s3://" + peers.MinIOBucket + "/calls"
	var brokersDown, storeDown atomic.Bool
	for _, key := range []kmsg.Key{kmsg.Fetch, kmsg.ListOffsets, kmsg.Heartbeat} {
		cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			if brokersDown.Load() {
				return nil, io.ErrClosedPipe, true
			}
			return nil, nil, false
		})
	}
	flaky := s3proxy.Random(1, 0.02, s3proxy.Unavailable, s3proxy.Reset, s3proxy.LoseReply, s3proxy.CutBody)
	store.Inject(func(r *http.Request) s3proxy.Fault {
		if storeDown.Load() {
			return s3proxy.Reset
		}
		return flaky(r)
	})

	stream := []string{"stream", cluster.URL("calls"), "--to", to, "--key", "caller", "--partition-by", "day(at)", "--memory", "256MiB", "--keep", "30s"}
	var consumers []*consumerProcess
	for _, group := range []string{"g", "g", "", ""} {
		p := &consumerProcess{t: t, args: append(stream[:len(stream):len(stream)], "--commit-every", "1s", "--group", group)}
		p.start()
		consumers = append(consumers, p)
	}
	inputs, finish := startProducers(t, strings.Join(cluster.ListenAddrs(), ","), "calls")
	rng, kills := rand.New(rand.NewPCG(1, 2)), 0
	for round := range rounds {
		for id := round * messages / rounds; id < (round+1)*messages/rounds; id++ {
			if input := inputs[id%2]; id%badEvery == 0 {
				fmt.Fprintf(input, "{\"id\":%d\n", id)
			} else {
				fmt.Fprintf(input, "{\"id\":%d,\"caller\":%d,\"at\":\"2026-03-0%d 10:00:00\"}\n", id, rng.IntN(50_000), 1+rng.IntN(3))
			}
		}
		time.Sleep(500 * time.Millisecond)
		// The first two are each paused for longer than a group waits. The others are killed.
		switch paused := consumers[round/50*2]; {
		case round%50 == 10:
			tabletest.Check(t, paused.Process.Signal(syscall.SIGSTOP))
		case round%50 == 40:
			tabletest.Check(t, paused.Process.Signal(syscall.SIGCONT))
		case round%7 == 6:
			if victim := consumers[rng.IntN(len(consumers))]; victim != paused || round%50 < 10 || round%50 > 45 {
				victim.end(syscall.SIGKILL)
				victim.start()
				kills++
			}
		case round%7 == 3:
			cluster.ShufflePartitionLeaders()
		}
		brokersDown.Store(round >= 44 && round < 58)
		storeDown.Store(round >= 70 && round < 84)
	}
	finish()
	for i, p := range consumers {
		p.end(syscall.SIGKILL)
		t.Logf("consumer %d made %d commits, with %d warnings", i, strings.Count(p.commits.String(), "\n"), strings.Count(p.messages.String(), "warning:"))
	}
	t.Logf("after %d kills and %d faults of the store: %s", kills, store.Counts().Faults, mustRun(t, append(stream, "--until-end")...))

	store.Inject(nil)
	times := make([]int, messages)
	count := func(lines string, bad bool) {
		for _, line := range strings.Split(strings.TrimSpace(lines), "\n")[1:] {
			id, err := strconv.Atoi(strings.Trim(line, `"{id:`))
			if err != nil || bad != (id%badEvery == 0) {
				t.Fatalf("%q is in the wrong place", line)
			}
			times[id]++
		}
	}
	count(mustRun(t, "query", to, "--select", "id", "--format", "csv"), false)
	count(mustRun(t, "quarantine", to, "--select", "raw", "--format", "csv"), true)
	for id, n := range times {
		if n != 1 {
			t.Fatalf("message %d is there %d times", id, n)
		}
	}
}
