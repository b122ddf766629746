package s3proxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestCountsAndRoundTrips(t *testing.T) {
	// The server answers the two requests for /pair only once both have arrived.
	var pair sync.WaitGroup
	pair.Add(2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pair" {
			pair.Done()
			pair.Wait()
		}
		_, _ = io.WriteString(w, "12345")
	}))
	defer server.Close()
	proxy, err := Start(server.URL, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	send := func(request string) {
		method, path, _ := strings.Cut(request, " ")
		r, _ := http.NewRequestWithContext(t.Context(), method, proxy.URL+path, nil)
		reply, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Error(err)
			return
		}
		defer reply.Body.Close()
		_, _ = io.Copy(io.Discard, reply.Body)
	}
	send("GET /lake?list-type=2")
	send("HEAD /lake/key")
	var clients sync.WaitGroup
	clients.Go(func() { send("GET /pair") })
	clients.Go(func() { send("GET /pair") })
	clients.Wait()
	if got, want := proxy.Counts(), (Counts{Lists: 1, Heads: 1, Gets: 2, Bytes: 15}); got != want || proxy.RoundTrips() != 3 {
		t.Errorf("counted %+v in %d round trips, want %+v in 3", got, proxy.RoundTrips(), want)
	}
}
