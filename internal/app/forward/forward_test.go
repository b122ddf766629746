package forward

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/collect"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/spool"
)

// rig is a spool, and a stand-in for the collector that can refuse any batch.
type rig struct {
	*testing.T
	dir     string
	options Options
	server  *httptest.Server

	mu sync.Mutex
	// judge returns a status, and whether the events are kept.
	judge func(request *http.Request, events []string) (status int, keep bool)
	// kept has the events by their senders and sequences. Arrivals counts repeats too.
	kept     map[string]string
	arrivals int
	log      bytes.Buffer
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir(), kept: map[string]string{}}
	r.server = httptest.NewServer(r)
	t.Cleanup(r.server.Close)
	r.options = Options{URL: r.server.URL, Log: slog.New(slog.NewTextHandler(r, nil))}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) locked(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work()
}

func (r *rig) Write(p []byte) (int, error) {
	r.locked(func() { r.log.Write(p) })
	return len(p), nil
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	unpacked, err := gzip.NewReader(request.Body)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(unpacked)
	}
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	var events []string
	for len(body) > 0 {
		end := 4 + binary.LittleEndian.Uint32(body)
		events, body = append(events, string(body[4:end])), body[end:]
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	status, keep := http.StatusOK, true
	if r.judge != nil {
		status, keep = r.judge(request, events)
	}
	first, _ := strconv.Atoi(request.Header.Get(collect.SequenceHeader))
	for i := 0; keep && i < len(events); i++ {
		r.kept[fmt.Sprint(request.Header.Get(collect.SenderHeader), " ", first+i)] = events[i]
		r.arrivals++
	}
	switch {
	case status == 0:
		panic(http.ErrAbortHandler)
	case status == http.StatusOK && keep:
		_ = httpd.Reply(w, status, collect.Receipt{Events: len(events), Idempotent: true})
	default:
		w.Header().Set("Location", "/elsewhere")
		_ = httpd.Reply(w, status, map[string]string{"error": "the reason"})
	}
}

func (r *rig) writer(topic string, options spool.Options) *spool.Writer {
	w, err := spool.Open(r.dir, topic, options)
	r.must(err)
	r.Cleanup(func() { w.Close() })
	return w
}

func (r *rig) append(w *spool.Writer, events ...string) *spool.Writer {
	for _, event := range events {
		r.must(w.Append([]byte(event)))
	}
	return w
}

// file spools a finished file, and returns its path.
func (r *rig) file(topic string, events ...string) string {
	r.must(r.append(r.writer(topic, spool.Options{}), events...).Close())
	files := r.files("*" + eventfile.Suffix)
	return files[len(files)-1]
}

func (r *rig) files(pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(r.dir, pattern))
	return files
}

func (r *rig) untilEnd(dir string) error {
	options := r.options
	options.UntilEnd = true
	_, err := Run(r.Context(), dir, options)
	return err
}

func (r *rig) follow() (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := Run(ctx, r.dir, r.options); err != nil {
			r.Error(err)
		}
	})
	r.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *rig) await(condition func() bool) {
	r.Helper()
	for met, deadline := false, time.Now().Add(time.Minute); !met; time.Sleep(5 * time.Millisecond) {
		if r.locked(func() { met = condition() }); time.Now().After(deadline) {
			r.Fatal("waited in vain")
		}
	}
}

func (r *rig) wantKept(events ...string) {
	r.Helper()
	r.locked(func() {
		if got := slices.Sorted(maps.Values(r.kept)); !slices.Equal(got, slices.Sorted(slices.Values(events))) {
			r.Errorf("the collector has %d events for %d: %.200q\n%s", len(got), len(events), strings.Join(got, " "), &r.log)
		}
	})
}

func TestEachEventArrivesUnderOneIdentityThroughFaultsAndRestarts(t *testing.T) {
	r, faults := newRig(t), rand.New(rand.NewPCG(1, 2))
	r.judge = func(_ *http.Request, events []string) (int, bool) {
		statuses := []int{0, 503, 429, 401, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200}
		status := statuses[faults.IntN(len(statuses))]
		if len(events) > 40 {
			status = http.StatusRequestEntityTooLarge
		}
		return status, status == http.StatusOK || faults.IntN(2) == 0
	}
	options := spool.Options{FileBytes: 3000}
	writers := []*spool.Writer{r.writer("calls", options), r.writer("calls", options), r.writer("texts", options)}
	var events []string
	for round := range 10 {
		stop := r.follow()
		for range 200 {
			events = append(events, fmt.Sprint("event ", len(events)))
			r.append(writers[len(events)%3], events[len(events)-1])
		}
		r.await(func() bool { return len(r.kept) >= len(events)-150 })
		if stop(); round%3 == 0 {
			os.Remove(filepath.Join(r.dir, OffsetsName))
		}
	}
	defer r.follow()()
	for _, w := range writers {
		r.must(w.Close())
	}
	r.await(func() bool { return len(r.files("*"+eventfile.Suffix)) == 0 })
	r.wantKept(events...)
}

func TestARestartGoesOnFromSoundOffsets(t *testing.T) {
	r := newRig(t)
	w := r.append(r.writer("calls", spool.Options{}), "a", "b")
	r.must(r.untilEnd(r.dir))
	r.append(w, "c")
	if r.must(r.untilEnd(r.dir)); r.arrivals != 3 {
		t.Errorf("%d events arrived", r.arrivals)
	}
	path := filepath.Join(r.dir, OffsetsName)
	text, err := os.ReadFile(path)
	r.must(errors.Join(err, os.WriteFile(path, bytes.Replace(text, []byte(`"offset":`), []byte(`"offset":9`), 1), 0o600)))
	r.must(r.append(w, "d").Close())
	r.must(r.untilEnd(r.dir))
	r.wantKept("a", "b", "c", "d")
	if text, _ := os.ReadFile(path); len(r.files("*"+eventfile.Suffix)) > 0 || !strings.Contains(r.log.String(), "from its start") {
		t.Errorf("a file is left, or the damage was not reported: %s\n%s", text, &r.log)
	}
}

func TestARefusalHoldsOnlyItsTopicUntilTheTokenIsRenewed(t *testing.T) {
	r := newRig(t)
	var renewed atomic.Bool
	r.options.Token = func() (string, error) { return fmt.Sprint(renewed.Load()), nil }
	r.judge = func(request *http.Request, _ []string) (int, bool) {
		if strings.Contains(request.URL.Path, "/calls/") && httpd.Bearer(request) != "true" {
			return http.StatusForbidden, false
		}
		return http.StatusOK, true
	}
	r.file("calls", "call")
	r.file("texts", "text")
	if err := r.untilEnd(r.dir); err == nil || !strings.Contains(err.Error(), "calls stay in the spool") || !strings.Contains(err.Error(), "the reason") {
		t.Errorf("got %v", err)
	}
	r.wantKept("text")
	defer r.follow()()
	r.await(func() bool { return strings.Contains(r.log.String(), "held in the spool") })
	if err := r.untilEnd(r.dir); !errors.Is(err, fault.ErrConflict) {
		t.Errorf("a second forward got %v", err)
	}
	renewed.Store(true)
	r.await(func() bool { return strings.Contains(r.log.String(), "shipping again") })
	r.wantKept("call", "text")
}

func TestOnlyAReceiptDeletesAFile(t *testing.T) {
	r := newRig(t)
	r.file("calls", "call")
	for _, status := range []int{200, 204, 302, 307, 404, 501} {
		r.locked(func() { r.judge = func(*http.Request, []string) (int, bool) { return status, false } })
		if err := r.untilEnd(r.dir); err == nil || len(r.files("*"+eventfile.Suffix)) != 1 {
			t.Fatalf("after %d, got %v", status, err)
		}
	}
}

func TestAnOversizedEventIsSetAsideAndCanBeShippedLater(t *testing.T) {
	r, large := newRig(t), strings.Repeat("x", 2_000_000)
	r.judge = func(_ *http.Request, events []string) (int, bool) {
		if slices.Contains(events, large) || slices.Contains(events, "medium") {
			return http.StatusRequestEntityTooLarge, false
		}
		return http.StatusOK, true
	}
	r.must(r.append(r.writer("calls", spool.Options{MaxEventBytes: len(large)}), "a", large, "b", "c", "medium", "d").Close())
	if err := r.untilEnd(r.dir); !errors.Is(err, fault.ErrData) {
		t.Errorf("got %v", err)
	}
	r.wantKept("a", "b", "c", "d")
	r.locked(func() { r.judge = nil })
	r.must(r.untilEnd(filepath.Join(r.dir, refusedFolder)))
	r.wantKept("a", "b", "c", "d", "medium", large)
	if identities := slices.Sorted(maps.Keys(r.kept)); r.kept[identities[1]] != large || r.kept[identities[4]] != "medium" {
		t.Errorf("the events lost their places: %v", identities)
	}
}

func TestDamageIsKeptAndReportedAndTheRestShipped(t *testing.T) {
	r := newRig(t)
	change := func(path string, edit func([]byte) []byte) {
		file, err := os.ReadFile(path)
		r.must(errors.Join(err, os.WriteFile(path, edit(file), 0o600)))
	}
	change(r.file("calls", "a", "torn"), func(file []byte) []byte { return file[:len(file)-1] })
	change(r.file("calls", "never written"), func([]byte) []byte { return nil })
	r.must(os.WriteFile(filepath.Join(r.dir, "calls.jsonl"), nil, 0o600))
	r.must(r.untilEnd(r.dir))
	change(r.file("calls", "b", "sound", "c"), func(file []byte) []byte { return bytes.Replace(file, []byte("sound"), []byte("wrong"), 1) })
	change(r.file("calls", "headless"), func(file []byte) []byte { clear(file[:eventfile.HeaderBytes]); return file })
	if err := r.untilEnd(r.dir); !errors.Is(err, fault.ErrData) {
		t.Errorf("got %v", err)
	}
	r.wantKept("a", "b", "c")
	var aside []byte
	for _, path := range r.files(refusedFolder + "/*.damaged") {
		part, _ := os.ReadFile(path)
		aside = append(aside, part...)
	}
	for _, want := range []string{"tor", "wrong", "headless"} {
		if !bytes.Contains(aside, []byte(want)) {
			t.Errorf("%q was not kept", want)
		}
	}
	for _, want := range []string{"ends within an event", "events=1", "whole file", "calls.jsonl"} {
		if !strings.Contains(r.log.String(), want) {
			t.Errorf("no %q in:\n%s", want, &r.log)
		}
	}
	if left := r.files("*" + eventfile.Suffix); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	r := newRig(t)
	secure := httptest.NewUnstartedServer(r)
	secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelWarn)
	secure.StartTLS()
	defer secure.Close()
	r.file("calls", "call")
	r.options.URL = secure.URL
	if err := r.untilEnd(r.dir); err == nil || !strings.Contains(err.Error(), "--ca-file") {
		t.Errorf("got %v", err)
	}
	r.options.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	r.options.TLS.RootCAs.AddCert(secure.Certificate())
	r.must(r.untilEnd(r.dir))
	r.wantKept("call")
}
