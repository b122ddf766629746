// Package httpd holds the limits and access rules that serve and collect share.
package httpd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// The defaults of [Settings].
const (
	DefaultMaxBody     = 4 << 20
	DefaultConcurrency = 64
	DefaultTimeout     = time.Minute
)

const (
	headerTimeout   = 10 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 10 * time.Second
	maxHeaderBytes  = 64 << 10
)

// Settings configure any of our servers. A zero field means its default.
type Settings struct {
	// TLS, if set, makes the server speak HTTPS.
	TLS *tls.Config
	// MaxBody limits a request's body, in bytes.
	MaxBody int64
	// Concurrency limits the costly requests that run at once.
	Concurrency int
	// Timeout limits a request, from its arrival to the last byte of the reply.
	Timeout time.Duration
	// Log gets each failure of the server's own.
	Log *slog.Logger
}

// Complete checks the settings, and fills in the defaults.
func (s *Settings) Complete() error {
	if s.Concurrency < 0 {
		return fault.Usage("--max-concurrent cannot be negative")
	}
	s.MaxBody, s.Timeout = cmp.Or(s.MaxBody, DefaultMaxBody), cmp.Or(s.Timeout, DefaultTimeout)
	s.Concurrency, s.Log = cmp.Or(s.Concurrency, DefaultConcurrency), cmp.Or(s.Log, slog.New(slog.DiscardHandler))
	return nil
}

// Serve answers requests until the context ends. It then
// gives running requests a little time to finish, and returns nil.
func (s *Settings) Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           s.bound(handler),
		ReadHeaderTimeout: min(headerTimeout, s.Timeout),
		ReadTimeout:       s.Timeout,
		// The margin leaves time to say that a request has timed out.
		WriteTimeout:   s.Timeout + time.Second,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	if s.TLS != nil {
		listener = tls.NewListener(listener, s.TLS)
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(stopped)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	})
	err := server.Serve(listener)
	stop()
	<-stopped
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// bound limits each request's time and body.
func (s *Settings) bound(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), s.Timeout)
		defer cancel()
		request = request.WithContext(ctx)
		request.Body = http.MaxBytesReader(w, request.Body, s.MaxBody)
		handler.ServeHTTP(w, request)
	})
}

// NewRegistry returns a registry with the usual metrics of a Go process.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}
