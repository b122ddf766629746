package collect

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/promise"
)

const postCalls = "POST /v1/topics/calls/events"

type service struct {
	*testing.T
	*Collector
	cluster *kafkatest.Cluster
	url     string
	stop    func()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, options Options) *service {
	s := &service{T: t, cluster: kafkatest.Start(t, kfake.SeedTopics(8, "calls", "texts"))}
	options.Kafka = []kgo.Opt{kgo.SeedBrokers(s.cluster.ListenAddrs()...)}
	var err error
	s.Collector, err = New(options)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()
	s.url, s.stop = "http://"+listener.Addr().String(), sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		s.Close()
	})
	t.Cleanup(s.stop)
	return s
}

// send makes a request such as "GET /healthz", with headers such as "Name: value".
func (s *service) send(route, body string, headers ...string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

func (s *service) want(status int, text, route, body string, headers ...string) string {
	s.Helper()
	code, reply := s.send(route, body, headers...)
	if code != status || !strings.Contains(reply, text) {
		s.Errorf("%s %.80q %q: got %d %.300s, want %d and %q", route, body, headers, code, reply, status, text)
	}
	return reply
}

type message struct {
	partition                     int32
	team, sender, sequence, value string
}

// messages returns all that is in the topic calls.
func (s *service) messages() (all []message) {
	client := s.cluster.Client(kgo.ConsumeTopics("calls"))
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(s.Context(), "calls")
	must(s, err)
	count := 0
	ends.Each(func(end kadm.ListedOffset) { count += int(end.Offset) })
	for len(all) < count {
		client.PollFetches(s.Context()).EachRecord(func(r *kgo.Record) {
			h := map[string]string{}
			for _, header := range r.Headers {
				h[header.Key] = string(header.Value)
			}
			all = append(all, message{r.Partition, h[kafka.TeamHeader], h[kafka.SenderHeader], h[kafka.SequenceHeader], string(r.Value)})
		})
	}
	return all
}

func packed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func framed(events ...string) string {
	var body []byte
	for _, event := range events {
		body = AppendFramed(body, [][]byte{[]byte(event)})
	}
	return string(body)
}

const framedType = "Content-Type: " + FramedType

func TestASendersEventsKeepTheirIdentityHoweverTheyAreBatched(t *testing.T) {
	s := start(t, Options{})
	for sender := range 10 {
		from := fmt.Sprintf("%s: s%d", SenderHeader, sender)
		s.want(200, `{"events":3,"bytes":5,"idempotent":true}`, postCalls, framed("a", "b\n", "\x00\xff"), framedType, from, SequenceHeader+": 0")
		s.want(200, `"events":2`, postCalls, packed(framed("b\n", "\x00\xff")), framedType, "Content-Encoding: gzip", from, SequenceHeader+": 1")
	}
	distinct, partitions := map[message]bool{}, map[int32]bool{}
	for _, m := range s.messages() {
		distinct[m], partitions[m.partition] = true, true
		if want := map[string]string{"0": "a", "1": "b\n", "2": "\x00\xff"}[m.sequence]; m.value != want || m.team != "local" || !strings.HasPrefix(m.sender, "local/s") {
			t.Errorf("wrote %+v", m)
		}
	}
	if len(distinct) != 30 || len(partitions) < 3 {
		t.Errorf("%d distinct messages in %d partitions", len(distinct), len(partitions))
	}
}

// A release that changed either value would double the events that are in flight during its upgrade.
func TestSendersAndTheirPartitionsNeverChange(t *testing.T) {
	b := batch{team: "billing", events: [][]byte{[]byte("{}")}}
	must(t, b.identify(http.Header{keyHeader: {"7"}}))
	if got := fmt.Sprint(b.sender, " ", b.lane()); got != "billing/key:32bd7f28937237c937e83da9a03c6abd 282300318" {
		t.Errorf("got %s", got)
	}
}

func TestAKeyMarksOnlyTheSameEventsAsRepeats(t *testing.T) {
	s := start(t, Options{})
	const key, body = keyHeader + ": 1", "{\"a\":1}\n{\"a\":2}\n"
	s.want(200, `"idempotent":true`, postCalls, body, key)
	s.want(200, `"idempotent":true`, postCalls, packed(body), key)
	s.want(200, `"idempotent":true`, postCalls, `{"a":3}`, key)
	s.want(200, `"idempotent":true`, postCalls, body, keyHeader+": 2")
	s.want(200, `"idempotent":false`, postCalls, body)
	s.want(200, `"idempotent":false`, postCalls, body)
	repeats := map[[2]string]int{}
	for _, m := range s.messages() {
		repeats[[2]string{m.sender, m.sequence}]++
	}
	var counts []int
	for _, n := range repeats {
		counts = append(counts, n)
	}
	if slices.Sort(counts); !slices.Equal(counts, []int{1, 1, 1, 1, 1, 1, 1, 2, 2}) || repeats[[2]string{}] != 0 {
		t.Errorf("wrote %v", repeats)
	}
}

func TestJSONAsPeopleSaveIt(t *testing.T) {
	const a, b = `{"a":"é\"}\\"}`, `{ "b":[ 1,{}], "c":NaN }`
	utf16 := []byte{0xff, 0xfe}
	for _, c := range a + "\r\n" + b + "\r\n" {
		utf16 = append(utf16, byte(c), byte(c>>8))
	}
	for _, body := range []string{
		a + "\n" + b, a + b, a + "\r" + b + "\r", "\n\n " + a + " \r\n\r\n" + b + "\r\n\x1a", "\ufeff" + a + "\n\ufeff" + b + "\n", string(utf16),
		"[" + a + "," + b + "]", "[\n" + a + ",\n" + b + "\n]\n", "[][" + a + "]\n" + b, a + "\n{\n  \"b\":[\r\n\t1,{}],\n  \"c\":NaN\n}\n",
	} {
		var got []string
		err := splitJSON([]byte(body), func(event []byte) error { got = append(got, string(event)); return nil })
		if err != nil || !slices.Equal(got, []string{a, b}) {
			t.Errorf("%q gave %q and %v", body, got, err)
		}
	}
}

func TestARefusedBatchWritesNothing(t *testing.T) {
	s := start(t, Options{MaxEvent: 100, Settings: httpd.Settings{MaxBody: 1 << 20}})
	const good = "{\"a\":1}\n"
	for line, body := range map[int]string{1: "a,b\n1,2\n", 2: good + `{"a":` + "\n" + good, 3: good + "\r\n7\n", 4: "[\n{},\n{},\n\"x\"]", 5: "{}\r\r\r\r[{},\r{}", 7: "\n\n\n\n\n\n{\"a\":1\n2}",
		6: "\n\n\n\n\n{\"a\":\"b\nc\"}"} {
		s.want(400, fmt.Sprintf("line %d,", line), postCalls, body)
	}
	s.want(400, "cut short", postCalls, packed(good)[:20])
	s.want(400, "damaged", postCalls, good, "Content-Encoding: gzip")
	s.want(415, "use gzip", postCalls, good, "Content-Encoding: br")
	for _, body := range []string{framed("a", "bc")[:10], framed("a", "", "b"), framed("a") + "\x01"} {
		s.want(400, "byte 5", postCalls, body, framedType)
	}
	s.want(400, "go together", postCalls, good, SenderHeader+": a")
	s.want(400, "go together", postCalls, good, SenderHeader+": a/b", SequenceHeader+": 0")
	s.want(400, "go together", postCalls, good, SenderHeader+": a", SequenceHeader+": -1")
	s.want(413, "event 2 of the batch has 108 bytes", postCalls, good+`{"a":"`+strings.Repeat("x", 100)+`"}`)
	s.want(413, "--max-body", postCalls, strings.Repeat(good, 1<<17+1), "Expect: 100-continue")
	s.want(413, "unpacked", postCalls, packed(strings.Repeat(good, 1<<17+1)))
	s.want(413, "in parts", postCalls, strings.Repeat("{}\n", maxEvents+1))
	s.want(400, "letters, digits", "POST /v1/topics/a%20b/events", good)
	s.want(404, "create it", "POST /v1/topics/absent/events", good)
	s.want(404, "no such route", "POST /", good)
	s.want(405, "use POST", "GET /v1/topics/calls/events", "")
	s.want(403, "localhost", postCalls, good, "Host: pages.example")
	s.want(403, "web page", postCalls, good, "Origin: https://pages.example")
	s.want(200, `"events":0`, postCalls, "\n")
	if got := s.messages(); len(got) > 0 || strings.Contains(s.want(200, "", "GET /metrics", ""), "topic=") {
		t.Errorf("wrote %v, or counted something", got)
	}
	_, err := kadm.NewClient(s.cluster.Client()).CreateTopic(t.Context(), 1, 1, nil, "absent")
	must(t, err)
	s.want(200, "", "POST /v1/topics/absent/events", good)
}

// refuseNextWrite makes the broker answer the next write with an error.
func (s *service) refuseNextWrite(reason *kerr.Error) {
	s.cluster.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		request := r.(*kmsg.ProduceRequest)
		if request.Acks != -1 {
			s.Errorf("acks is %d", request.Acks)
		}
		reply, topic := request.ResponseKind().(*kmsg.ProduceResponse), request.Topics[0]
		reply.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{Partition: topic.Partitions[0].Partition, ErrorCode: reason.Code}}}}
		return reply, nil, true
	})
}

func TestKafkasRefusalsReachTheSender(t *testing.T) {
	s := start(t, Options{})
	const key = keyHeader + ": one partition"
	s.want(200, "", postCalls, "{}", key)
	for reason, status := range map[*kerr.Error]int{kerr.MessageTooLarge: 413, kerr.TopicAuthorizationFailed: 403, kerr.UnknownServerError: 503} {
		s.refuseNextWrite(reason)
		s.want(status, reason.Message, postCalls, "{}", key)
		s.want(200, "", postCalls, "{}", key)
	}
	s.want(200, "", postCalls, `{"a":"`+strings.Repeat("x", int(s.options.MaxEvent)-8)+`"}`, keyHeader+": the largest event")
	s.want(200, `orcsmith_collect_events_total{team="local",topic="calls"} 5`, "GET /metrics", "")
	s.want(200, fmt.Sprintf(`orcsmith_capacity_limit{resource="concurrency"} %d`, s.options.Concurrency), "GET /metrics", "")
	if n := len(s.messages()); n != 5 {
		t.Errorf("5 events were acknowledged, and Kafka has %d", n)
	}
	s.cluster.Close()
	_ = s.producer.ping(t.Context())
	s.want(200, "no_kafka", "GET /healthz", "")
	s.want(503, "Kafka does not answer", postCalls, "{}")
}

// holdNextWrite keeps the broker from answering a write, until the returned function is called.
func (s *service) holdNextWrite(send func()) (release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	s.cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.DropControl()
		close(arrived)
		s.cluster.SleepControl(func() { <-released })
		return nil, nil, false
	})
	var sender sync.WaitGroup
	sender.Go(send)
	<-arrived
	return func() {
		close(released)
		sender.Wait()
	}
}

func TestATopicThatIsMadeAgainTakesEvents(t *testing.T) {
	t.Parallel()
	s := start(t, Options{})
	s.want(200, "", postCalls, `{"a":1}`)
	admin := kadm.NewClient(s.cluster.Client())
	_, err := admin.DeleteTopic(t.Context(), "calls")
	must(t, err)
	_, err = admin.CreateTopic(t.Context(), 2, 1, nil, "calls")
	must(t, err)
	s.want(503, "again", postCalls, `{"a":2}`)
	s.want(200, "", postCalls, `{"a":2}`)
	if got := s.messages(); len(got) != 1 {
		t.Errorf("Kafka has %v", got)
	}
}

func TestNothingIsAcknowledgedBeforeKafkaHasIt(t *testing.T) {
	t.Parallel()
	s, answered := start(t, Options{Settings: httpd.Settings{Timeout: 300 * time.Millisecond}}), make(chan string)
	defer s.holdNextWrite(func() { answered <- s.want(504, "--timeout", postCalls, "{}") })()
	<-answered
}

func TestABusyServerRefusesAndAStoppedOneFinishes(t *testing.T) {
	t.Parallel()
	s := start(t, Options{Settings: httpd.Settings{Concurrency: 1}})
	release := s.holdNextWrite(func() { s.want(200, `"events":1`, postCalls, "{}") })
	s.want(429, "--max-concurrent", postCalls, "{}")
	go s.stop()
	for code := 200; code == 200; {
		code, _ = s.send("GET /healthz", "")
	}
	release()
}

func TestMetricsStayBounded(t *testing.T) {
	s := start(t, Options{})
	for team := range maxAccounts + 5 {
		s.metrics.count(&batch{team: fmt.Sprint(team), topic: "calls", bytes: 2})
	}
	if text := s.want(200, `bytes_total{team="",topic=""} 10`, "GET /metrics", ""); strings.Count(text, "collect_bytes_total{") != maxAccounts+1 {
		t.Error("too many series")
	}
}

func TestPromises(t *testing.T) {
	s := start(t, Options{})
	lines := append(promise.Members(map[string]any{"events reply": Receipt{}}), "type "+FramedType)
	for _, header := range []string{SenderHeader, SequenceHeader, keyHeader} {
		lines = append(lines, "header "+header)
	}
	for _, r := range s.routes() {
		if r.method != "" {
			s.want(200, "", r.method+" "+strings.Replace(r.path, "{topic}", "calls", 1), "{}")
			lines = append(lines, r.method+" "+r.path)
		}
	}
	for _, line := range regexp.MustCompile(`(?m)^# TYPE orcsmith_.*`).FindAllString(s.want(200, "", "GET /metrics", ""), -1) {
		lines = append(lines, "metric"+strings.TrimPrefix(line, "# TYPE"))
	}
	promise.Check(t, lines)
}
