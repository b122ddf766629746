package enginetest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
)

// Server runs in the test's process.
type Server struct {
	// URL is such as http://127.0.0.1:40123.
	URL string
	// Stop ends it before the test does.
	Stop func()
}

// Serve serves the tables by their names, on a free port of loopback.
func Serve(t testing.TB, options server.Options, tables ...*Table) Server {
	t.Helper()
	stores := map[string]storage.Store{}
	for _, table := range tables {
		stores[table.Name] = table.Store
	}
	s, err := server.New(t.Context(), stores, options)
	tabletest.Check(t, err)
	t.Cleanup(s.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	tabletest.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx, listener) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	scheme := "http://"
	if options.TLS != nil {
		scheme = "https://"
	}
	return Server{scheme + listener.Addr().String(), stop}
}
