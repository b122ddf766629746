// Package server answers prune and query requests over HTTP, from the hot caches
// of the tables that it was given. docs/serve.md describes the routes.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// The defaults of [Options].
const (
	DefaultCacheBytes  = 256 << 20
	DefaultMaxBody     = 4 << 20
	DefaultConcurrency = 64
	DefaultTimeout     = time.Minute
	DefaultRefresh     = 2 * time.Second
)

const (
	headerTimeout   = 10 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 10 * time.Second
	maxHeaderBytes  = 64 << 10
)

// Options configure a server. A zero field means its default.
type Options struct {
	// Token, if set, must come as a bearer token with every request but /healthz.
	Token string
	// AllowQuery turns on the route that returns rows.
	AllowQuery bool
	// TLS, if set, makes the server speak HTTPS.
	TLS *tls.Config
	// CacheBytes is shared out equally among the tables.
	CacheBytes int64
	// CacheDir, if set, keeps parts of the indexes on disk.
	CacheDir string
	// MaxBody limits a request's body, in bytes.
	MaxBody int64
	// Concurrency limits the prunes and queries that run at once.
	Concurrency int
	// Timeout limits a request, from its arrival to the last byte of the reply.
	Timeout time.Duration
	// Refresh is the time between checks for a newer snapshot.
	Refresh time.Duration
	// Log gets each query and each failure of the server's own.
	Log *slog.Logger
}

func (o *Options) fillDefaults() {
	o.CacheBytes, o.MaxBody = cmp.Or(o.CacheBytes, DefaultCacheBytes), cmp.Or(o.MaxBody, DefaultMaxBody)
	o.Timeout, o.Refresh = cmp.Or(o.Timeout, DefaultTimeout), cmp.Or(o.Refresh, DefaultRefresh)
	o.Concurrency, o.Log = cmp.Or(o.Concurrency, DefaultConcurrency), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
}

// CheckAddress refuses to offer tables to the network without a token.
func (o *Options) CheckAddress(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fault.Usage("--listen %q: write HOST:PORT, such as 127.0.0.1:8480", address)
	}
	if o.Token == "" && !isLoopback(host) {
		return fault.Usage("--listen %s is not a loopback address, so it needs a bearer token: set ORCSMITH_TOKEN or --token-file", address)
	}
	return nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Server serves a fixed set of tables.
type Server struct {
	options Options
	tables  map[string]*served
	slots   chan struct{}
	metrics *metrics
}

type served struct {
	*table.Table
	name  string
	store *storage.Counter
	// stale is set while checks for a newer snapshot fail.
	stale atomic.Bool
}

var tableName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// New opens the tables, which are given by name. Close the server to free their caches.
func New(ctx context.Context, stores map[string]storage.Store, options Options) (*Server, error) {
	if options.Concurrency < 0 {
		return nil, fault.Usage("--max-concurrent cannot be negative")
	}
	options.fillDefaults()
	s := &Server{options: options, tables: map[string]*served{}, slots: make(chan struct{}, options.Concurrency)}
	for name, store := range stores {
		if err := s.open(ctx, name, store, options.CacheBytes/int64(len(stores))); err != nil {
			s.Close()
			return nil, err
		}
	}
	s.metrics = newMetrics(s.tables)
	return s, nil
}

func (s *Server) open(ctx context.Context, name string, store storage.Store, cacheBytes int64) (err error) {
	if !tableName.MatchString(name) {
		return fault.Usage("the table name %q is part of a URL: use letters, digits, _, . and -", name)
	}
	t := &served{name: name, store: storage.NewCounter(store)}
	warn := func(message string) { s.options.Log.Warn(message, "table", name) }
	if t.Table, err = table.Open(ctx, t.store, table.Options{CacheBytes: cacheBytes, CacheDir: s.options.CacheDir, Warn: warn}); err != nil {
		return fmt.Errorf("table %s: %w", name, err)
	}
	s.tables[name] = t
	return nil
}

// Close frees the tables' caches.
func (s *Server) Close() {
	for _, t := range s.tables {
		t.Close()
	}
}

// Serve answers requests and follows new snapshots until the context ends. It then
// gives running requests a little time to finish, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: min(headerTimeout, s.options.Timeout),
		ReadTimeout:       s.options.Timeout,
		// The margin leaves time to say that a request has timed out.
		WriteTimeout:   s.options.Timeout + time.Second,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(s.options.Log.Handler(), slog.LevelWarn),
	}
	if s.options.TLS != nil {
		listener = tls.NewListener(listener, s.options.TLS)
	}
	ctx, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	for _, t := range s.tables {
		helpers.Go(func() { s.follow(ctx, t) })
	}
	helpers.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	})
	err := server.Serve(listener)
	stop()
	helpers.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// follow keeps a table at its newest snapshot. After a failure the last one goes on serving.
func (s *Server) follow(ctx context.Context, t *served) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.options.Refresh):
		}
		before := t.Snapshot()
		err := t.Refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		if wasStale := t.stale.Swap(err != nil); err != nil && !wasStale {
			s.options.Log.Warn("cannot check for a newer snapshot", "table", t.name, "error", err)
		}
		if t.Snapshot() != before {
			s.options.Log.Info("new snapshot", "table", t.name, "snapshot", t.Snapshot())
		}
	}
}
