// Package server answers requests for splits and rows over HTTP, from the hot caches
// of the tables that it was given. docs/serve.md describes the routes.
package server

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/storage"
)

// The defaults of [Options].
const (
	DefaultCacheBytes = 256 << 20
	DefaultRefresh    = 2 * time.Second
)

// Options configure a server. A zero field means its default.
type Options struct {
	// Settings limit the prunes and queries. Their log also gets each query.
	httpd.Settings
	// Token, if set, must come as a bearer token with every request but /healthz.
	Token string
	// Users, if set, have tokens of their own, which reach only what they are granted.
	Users *users.File
	// AccessLog, if set, gets each request. While it cannot be written, requests are refused.
	AccessLog *accesslog.Log
	// AllowQuery turns on the route that returns rows.
	AllowQuery bool
	// Iceberg turns on the Iceberg REST catalog.
	Iceberg bool
	// Folders hold further tables, each named after its own folder. Storage opens those.
	Folders []storage.Store
	Storage storage.Options
	// CacheBytes is shared out equally among the tables.
	CacheBytes int64
	// CacheDir, if set, keeps parts of the indexes on disk.
	CacheDir string
	// Refresh is the time between checks for a newer snapshot.
	Refresh time.Duration
	Monitoring
}

// CheckAddress refuses to offer tables to the network without a token.
func (o *Options) CheckAddress(address string) error {
	return httpd.CheckAddress(address, o.Token != "" || o.Users != nil, "set ORCSMITH_TOKEN, --token-file or --users")
}

// Server serves the tables that it was given, and those in its folders.
type Server struct {
	options Options
	slots   httpd.Slots
	metrics *metrics
	// background counts what is asked of the stores on no client's behalf.
	background accesslog.Meter
	// usersFault is why the users file was last refused, or empty.
	usersFault atomic.Value

	mu     sync.RWMutex
	tables map[string]*served
	// unreadable names the folders that could not be opened at the last listing.
	unreadable []string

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
	if err := options.Complete(); err != nil {
		return nil, err
	}
	options.CacheBytes, options.Refresh = cmp.Or(options.CacheBytes, DefaultCacheBytes), cmp.Or(options.Refresh, DefaultRefresh)
	s := &Server{options: options, tables: map[string]*served{}, slots: make(httpd.Slots, options.Concurrency)}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.metrics = newMetrics(s)
	s.monitor()
	for name, store := range stores {
		if err = s.add(ctx, s.newServed(name, store, false)); err != nil {
			break
		}
	}
	if err == nil {
		err = s.openFolders(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.warnOfIdleGrants()
	if options.AccessLog != nil {
		s.followers.Go(s.logBackgroundOften)
	}
	return s, nil
}

// Close frees the tables' caches.
func (s *Server) Close() {
	s.end()
	s.followers.Wait()
	s.logBackground()
}

// Serve answers requests until the context ends. It then
// gives running requests a little time to finish, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	return s.options.Serve(ctx, listener, s.routes())
}
