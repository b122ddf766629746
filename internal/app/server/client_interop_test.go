//go:build interop

package server

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/storage"
)

// buildClientProbe returns a function that runs integrations/client/test, and gives its lines.
func buildClientProbe(t *testing.T) func(args ...string) []string {
	in, err := peers.Find(peers.Main)
	must(t, err)
	home, err := in.SparkHome()
	must(t, err)
	classes := t.TempDir()
	path := classes + string(filepath.ListSeparator) + filepath.Join(home, "jars", "*")
	run := func(program string, args ...string) []string {
		out, err := in.Command(t.Context(), program, append([]string{"-cp", path}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	const client = "../../../integrations/client/"
	run("javac", "-proc:none", "-Xlint:all,-path", "-Werror", "-d", classes, "-sourcepath", client+"src", client+"test/ClientProbe.java")
	return func(args ...string) []string { return run("java", append([]string{"ClientProbe"}, args...)...) }
}

func TestJavaClient(t *testing.T) {
	probe := buildClientProbe(t)
	t.Run("gives all splits or none", func(t *testing.T) { testClientFaults(t, probe) })
	t.Run("widens floats as we do", func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		floats := []float32{0.1, 2e-3, 1e10, math.MaxFloat32, float32(math.Inf(-1)), float32(math.Copysign(0, -1))}
		for i := range uint32(5000) {
			floats = append(floats, math.Float32frombits(i), math.Float32frombits(rng.Uint32()&^(1<<23)), math.Float32frombits(i%255<<23))
		}
		args := []string{"widen"}
		for _, f := range floats {
			args = append(args, fmt.Sprint(int32(math.Float32bits(f))))
		}
		lines := probe(args...)
		for i, f := range floats {
			if want := fmt.Sprint(int64(math.Float64bits(widen.Double(float64(f))))); lines[i] != want {
				t.Errorf("%v: got the bits %s, want %s", f, lines[i], want)
			}
		}
	})
}

func testClientFaults(t *testing.T, probe func(args ...string) []string) {
	store := storage.NewMemory()
	addRows(t, store, 0, 10)
	addRows(t, store, 5, 25)
	addRows(t, store, 100, 140)
	s, err := New(t.Context(), map[string]storage.Store{"calls": store}, Options{Token: "sesame"})
	must(t, err)
	defer s.Close()
	routes := s.routes()
	var busy atomic.Bool
	// Each fault gets the request's body and the true reply, which has one split a page.
	faults := []struct {
		want  string
		reply func(request, reply string) (int, string)
	}{
		{"30 rows", func(_, reply string) (int, string) { return http.StatusOK, reply }},
		{"needs a newer orcsmith connector: this one lacks [masked-rows]", func(_, reply string) (int, string) {
			return http.StatusOK, strings.Replace(reply, `"requires":[]`, `"requires":["deleted-rows","masked-rows"]`, 1)
		}},
		{"answered 500: the store failed", func(_, reply string) (int, string) {
			if strings.Contains(reply, "next_page") {
				return http.StatusOK, reply
			}
			return http.StatusInternalServerError, `{"error": "the store failed"}`
		}},
		{"cut short", func(_, reply string) (int, string) { return http.StatusOK, reply[:len(reply)/2] }},
		{"not orcsmith's", func(_, _ string) (int, string) { return http.StatusOK, "{}" }},
		{"not as orcsmith does", func(_, _ string) (int, string) { return http.StatusBadGateway, "<html>" }},
		{"refused the token: set the.token", func(_, _ string) (int, string) { return http.StatusUnauthorized, "" }},
		{"30 rows", func(_, reply string) (int, string) {
			if busy.CompareAndSwap(false, true) {
				return http.StatusTooManyRequests, "{}"
			}
			return http.StatusOK, reply
		}},
		{"70 rows", func(request, reply string) (int, string) {
			if strings.Contains(request, "filter") {
				return http.StatusRequestEntityTooLarge, "{}"
			}
			return http.StatusOK, reply
		}},
	}
	args := []string{"1"}
	for _, fault := range faults {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				routes.ServeHTTP(w, r)
				return
			}
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(append([]byte(`{"page_size":1,`), body[1:]...)))
			recorded := httptest.NewRecorder()
			routes.ServeHTTP(recorded, r)
			status, reply := fault.reply(string(body), recorded.Body.String())
			w.WriteHeader(status)
			_, _ = io.WriteString(w, reply)
		}))
		defer proxy.Close()
		args = append(args, proxy.URL)
	}
	direct := start(t, store, Options{Token: "sesame"})
	if got := probe("4000000", direct.url); got[0] != "70 rows" {
		t.Errorf("with a filter that is too large to send, got %q", got)
	}
	lines := probe(args...)
	for i, fault := range faults {
		if !strings.Contains(lines[i], fault.want) {
			t.Errorf("got %q, want %q", lines[i], fault.want)
		}
	}
}
