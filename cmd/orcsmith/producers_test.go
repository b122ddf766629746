package main

import (
	"bufio"
	"errors"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/orcsmith/orcsmith/internal/app/forward"
	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/spool"
)

var collectOutage = flag.Duration("outage", 500*time.Millisecond, "how long collect is down while forward is killed")

// eventPath is all that lies between a producer and a table. Each command is a real process.
type eventPath struct {
	testing.TB
	cluster                  *kafkatest.Cluster
	spool, table, secretFile string
	token, tokenFile         string
	writer                   *spool.Writer
	appended                 int64

	// balancer keeps one address while collect comes and goes.
	balancer  *httptest.Server
	collector atomic.Pointer[url.URL]
	// repliesToLose counts down as collect's receipts are kept from the sender.
	repliesToLose atomic.Int64
}

func newEventPath(t testing.TB) *eventPath {
	dir, secret := t.TempDir(), strings.Repeat("s", 32)
	p := &eventPath{
		TB: t, cluster: kafkatest.Start(t, kfake.SeedTopics(4, demoTopic)), spool: filepath.Join(dir, "spool"),
		table: filepath.Join(dir, "table"), secretFile: filepath.Join(dir, "secret"), tokenFile: filepath.Join(dir, "token"),
	}
	var err error
	p.token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"team": "billing", "exp": time.Now().Add(24 * time.Hour).Unix()}).SignedString([]byte(secret))
	p.must(errors.Join(err, os.WriteFile(p.secretFile, []byte(secret+"\n"), 0o600), os.WriteFile(p.tokenFile, []byte("\ufeff"+p.token+"\r\n"), 0o600)))
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(p.collector.Load()) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ModifyResponse: func(*http.Response) error {
			if p.repliesToLose.Add(-1) >= 0 {
				return io.ErrUnexpectedEOF
			}
			return nil
		},
	}
	p.balancer = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if p.collector.Load() == nil {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(p.balancer.Close)
	return p
}

func (p *eventPath) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// start runs a process, and returns the function that kills it.
func (p *eventPath) start(process *exec.Cmd) (kill func()) {
	p.must(process.Start())
	kill = func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
	p.Cleanup(kill)
	return kill
}

func (p *eventPath) startCollect() (kill func()) {
	process := cliProcess(p, "collect", "--to", p.cluster.URL(""), "--listen", "127.0.0.1:0", "--jwt-secret-file", p.secretFile)
	messages, err := process.StderrPipe()
	p.must(err)
	end := p.start(process)
	line, _ := bufio.NewReader(messages).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, messages) }()
	_, address, listening := strings.Cut(strings.TrimSpace(line), " at http://")
	if !listening {
		p.Fatal(line)
	}
	p.collector.Store(&url.URL{Scheme: "http", Host: address})
	return func() {
		end()
		p.collector.Store(nil)
	}
}

func (p *eventPath) forwardArgs(more ...string) []string {
	return append([]string{"forward", p.spool, "--to", p.balancer.URL, "--token-file", p.tokenFile}, more...)
}

func (p *eventPath) streamArgs(more ...string) []string {
	return append([]string{"stream", p.cluster.URL(demoTopic), "--to", p.table, "--key", "msisdn"}, more...)
}

func (p *eventPath) openSpool(options spool.Options) {
	var err error
	p.writer, err = spool.Open(p.spool, demoTopic, options)
	p.must(err)
	p.Cleanup(func() { p.writer.Close() })
}

func (p *eventPath) appendEvents(n int) {
	for range n {
		p.must(p.writer.Append(demoEvent(p.appended, time.Now())))
		p.appended++
	}
}

func (p *eventPath) messagesInKafka() (n int64) {
	client := p.cluster.Client()
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(p.Context(), demoTopic)
	p.must(err)
	ends.Each(func(end kadm.ListedOffset) { n += end.Offset })
	return n
}

// appendUntil keeps the producer going while it waits.
func (p *eventPath) appendUntil(done func() bool) {
	p.Helper()
	for deadline := time.Now().Add(*collectOutage + time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if p.appendEvents(20); time.Now().After(deadline) {
			p.Fatal("waited in vain")
		}
	}
}

func (p *eventPath) appendUntilMoreIsShipped() {
	p.Helper()
	before := p.messagesInKafka()
	p.appendUntil(func() bool { return p.messagesInKafka() > before+500 })
}

func (p *eventPath) wantEachEventOnce() {
	p.Helper()
	mustRun(p, p.streamArgs("--until-end")...)
	var ids []int64
	for _, field := range strings.Fields(mustRun(p, "query", p.table, "--select", "id", "--format", "csv"))[1:] {
		id, err := strconv.ParseInt(field, 10, 64)
		p.must(err)
		ids = append(ids, id)
	}
	rows := int64(len(ids))
	slices.Sort(ids)
	if ids = slices.Compact(ids); rows != p.appended || int64(len(ids)) != rows || ids[rows-1] != rows-1 {
		p.Errorf("%d events became %d rows, of which %d differ", p.appended, rows, len(ids))
	}
	messages := p.messagesInKafka()
	if p.Logf("%d events, %d messages in Kafka, %d rows", p.appended, messages, rows); messages <= p.appended {
		p.Error("nothing was sent twice, so this shows too little")
	}
}

func TestABatchSentTwiceReachesTheTableOnce(t *testing.T) {
	p := newEventPath(t)
	p.startCollect()
	post := func(key string, from, to int64) {
		var body []byte
		for id := from; id < to; id++ {
			body = append(append(body, demoEvent(id, time.Unix(1e9, 0))...), '\n')
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, p.balancer.URL+"/v1/topics/calls/events", strings.NewReader(string(body)))
		request.Header = http.Header{"Authorization": {"Bearer " + p.token}, "Idempotency-Key": {key}}
		reply, err := http.DefaultClient.Do(request)
		p.must(err)
		if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			t.Fatal(reply.Status)
		}
		p.appended = max(p.appended, to)
	}
	post("first", 0, 100)
	post("first", 0, 100)
	p.wantEachEventOnce()

	// The next stream knows the batch from the table alone. A key that is used again hides nothing.
	post("first", 0, 100)
	post("first", 100, 200)
	p.openSpool(spool.Options{})
	p.appendEvents(100)
	mustRun(t, p.forwardArgs("--until-end")...)
	p.wantEachEventOnce()

	// Without its offsets, forward sends the old events in one batch with new ones.
	p.appendEvents(100)
	p.must(os.Remove(filepath.Join(p.spool, forward.OffsetsName)))
	mustRun(t, p.forwardArgs("--until-end")...)
	p.wantEachEventOnce()
}

func TestNoEventIsLostWithCollectDownAndForwardKilled(t *testing.T) {
	p := newEventPath(t)
	p.openSpool(spool.Options{FileBytes: 64 << 10})
	startForward := func() func() { return p.start(cliProcess(t, p.forwardArgs()...)) }
	killCollect, killForward := p.startCollect(), startForward()
	killStream := p.start(cliProcess(t, p.streamArgs("--commit-every", "200ms")...))
	p.appendUntilMoreIsShipped()
	mustFail(t, exitConflict, "another forward", p.forwardArgs()...)

	// Kafka has a batch for which no receipt ever comes.
	p.repliesToLose.Store(1000)
	p.appendUntil(func() bool { return p.repliesToLose.Load() < 1000 })
	killCollect()
	for range 2 {
		end := time.Now().Add(*collectOutage / 2)
		killForward()
		killForward = startForward()
		p.appendUntil(func() bool { return time.Now().After(end) })
	}
	p.repliesToLose.Store(0)
	p.startCollect()
	for range 3 {
		p.appendUntilMoreIsShipped()
		killForward()
		killForward = startForward()
	}
	killForward()
	killStream()

	p.must(p.writer.Close())
	mustRun(t, p.forwardArgs("--until-end")...)
	if left, _ := filepath.Glob(filepath.Join(p.spool, "*.spool")); len(left) > 0 {
		t.Errorf("%d files are left", len(left))
	}
	p.wantEachEventOnce()
}

func TestCollectAndForwardRefuseToStart(t *testing.T) {
	p := newEventPath(t)
	brokers, dir := p.cluster.URL(""), t.TempDir()
	absent := filepath.Join(dir, "absent")
	mustFail(t, exitUsage, "--to kafka://", "collect")
	mustFail(t, exitUsage, "takes no topic", "collect", "--to", brokers+"/calls")
	mustFail(t, exitUsage, "--jwt-secret-file", "collect", "--to", brokers, "--listen", ":0")
	mustFail(t, exitUsage, "no key in PEM", "collect", "--to", brokers, "--jwt-public-key", p.secretFile)
	mustFail(t, exitUsage, "go together", "collect", "--to", brokers, "--tls-key", absent)
	mustFail(t, exitUsage, "http://", "forward", dir)
	mustFail(t, exitUsage, "http://", "forward", dir, "--to", brokers)
	mustFail(t, exitUsage, "not a folder", "forward", absent, "--to", p.balancer.URL)
	mustFail(t, exitUsage, "--token-file", "forward", dir, "--to", p.balancer.URL, "--token-file", absent)
	mustFail(t, exitUsage, "no PEM", "forward", dir, "--to", p.balancer.URL, "--ca-file", p.secretFile)
}
