// Package server answers requests for splits and rows over HTTP, from the hot caches
// of the tables that it was given. docs/serve.md describes the routes.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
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
	// Iceberg turns on the Iceberg REST catalog.
	Iceberg bool
	// Folders hold further tables, each named after its own folder. Storage opens those.
	Folders []storage.Store
	Storage storage.Options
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

// Server serves the tables that it was given, and those in its folders.
type Server struct {
	options Options
	slots   chan struct{}
	metrics *metrics

	mu     sync.RWMutex
	tables map[string]*served

	discovering sync.Mutex
	discovered  time.Time
	passedOver  sync.Map

	// life ends when the server is closed, and the followers of its tables then stop.
	life      context.Context
	end       context.CancelFunc
	followers sync.WaitGroup
}

// New opens the tables, which are given by name, and follows their new snapshots. Close the
// server to stop that and free their caches.
func New(ctx context.Context, stores map[string]storage.Store, options Options) (_ *Server, err error) {
	if options.Concurrency < 0 {
		return nil, fault.Usage("--max-concurrent cannot be negative")
	}
	options.fillDefaults()
	s := &Server{options: options, tables: map[string]*served{}, slots: make(chan struct{}, options.Concurrency)}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.metrics = newMetrics(s)
	for name, store := range stores {
		if err = s.add(ctx, s.newServed(name, store, false)); err != nil {
			break
		}
	}
	if err == nil {
		err = s.discover(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close frees the tables' caches.
func (s *Server) Close() {
	s.end()
	s.followers.Wait()
}

// Serve answers requests until the context ends. It then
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
