package main

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

func init() { register(newServeCommand) }

type serveFlags struct {
	server.Options
	listen, tokenFile, certFile, keyFile string
}

func newServeCommand(a *app) *cobra.Command {
	f := serveFlags{Options: server.Options{
		CacheBytes: server.DefaultCacheBytes, MaxBody: server.DefaultMaxBody, Timeout: server.DefaultTimeout, Refresh: server.DefaultRefresh,
	}}
	cmd := &cobra.Command{
		Use:     "serve NAME=TABLE|FOLDER...",
		GroupID: groupRead,
		Short:   "Serve tables to Spark, Trino, Iceberg clients and HTTP",
		Long: `Keep the tables' indexes in memory, follow their new snapshots, and answer:

  GET  /v1/tables               the tables, with their snapshots and columns
  POST /v1/tables/NAME/splits   what Spark, Trino or another engine should read
  POST /v1/tables/NAME/prune    {"where": SQL}: the splits that may match
  POST /v1/tables/NAME/query    {"where": SQL, "select": [COL], "limit": N}: the rows
  GET  /healthz, /metrics       health, and Prometheus metrics

A FOLDER or prefix gives every table directly inside it, also those made later.

Queries are off without --allow-query, and each is logged. An address other than
loopback needs a bearer token, from ORCSMITH_TOKEN or --token-file.`,
		Example: `  orcsmith serve cdr=s3://lake/cdr --allow-query
  curl localhost:8480/v1/tables/cdr/prune -d '{"where": "msisdn = 447700900123"}'`,
		Args: positional("NAME=TABLE|FOLDER..."),
		RunE: func(cmd *cobra.Command, args []string) error { return f.serve(cmd.Context(), a, args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8480", "listen on `ADDR`; port 0 picks a free one")
	flags.BoolVar(&f.AllowQuery, "allow-query", false, "also return rows, and log each query")
	flags.BoolVar(&f.Iceberg, "iceberg", false, "also be a read-only Iceberg REST catalog, at /iceberg")
	flags.StringVar(&f.tokenFile, "token-file", "", "demand the bearer token in `FILE` (default $ORCSMITH_TOKEN)")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the PEM certificate in `FILE`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the `FILE` with the certificate's key")
	flags.IntVar(&f.Concurrency, "max-concurrent", server.DefaultConcurrency, "run at most `N` prunes and queries at once")
	sizeFlag(cmd, &f.CacheBytes, "cache-size", "keep this much of filters, footers and row indexes, for all tables")
	sizeFlag(cmd, &f.MaxBody, "max-body", "refuse larger request bodies")
	durationFlag(cmd, &f.Timeout, "timeout", "stop a request after this long")
	durationFlag(cmd, &f.Refresh, "refresh", "check this often for a newer snapshot")
	return cmd
}

func (f *serveFlags) serve(ctx context.Context, a *app, args []string) error {
	if err := f.secure(); err != nil {
		return err
	}
	stores, err := f.openStores(ctx, a, args)
	if err != nil {
		return err
	}
	f.CacheDir, f.Log = a.cacheDir(), slog.New(slog.NewTextHandler(a.stderr, nil))
	s, err := server.New(ctx, stores, f.Options)
	if err != nil {
		return err
	}
	defer s.Close()
	if s.Len() == 0 {
		return fault.Usage("no table is directly inside %s: name a folder of tables, or one table as NAME=TABLE", strings.Join(args, " or "))
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return err
	}
	scheme := "https"
	if f.TLS == nil {
		if scheme = "http"; !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			a.warnf("without --tls-cert, the token and the data cross the network in clear")
		}
	}
	a.notef("Serving %s at %s://%s", countOf(s.Len(), "table"), scheme, listener.Addr())
	return s.Serve(ctx, listener)
}

// secure loads the token and the certificate, and checks the address against them.
func (f *serveFlags) secure() error {
	f.Token = strings.TrimSpace(os.Getenv("ORCSMITH_TOKEN"))
	if f.tokenFile != "" {
		token, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return fault.Usage("--token-file: %v", err)
		}
		if f.Token = strings.TrimSpace(string(token)); f.Token == "" || strings.ContainsAny(f.Token, "\r\n") {
			return fault.Usage("--token-file: %s must hold one line, the token", f.tokenFile)
		}
	}
	if (f.certFile == "") != (f.keyFile == "") {
		return fault.Usage("--tls-cert and --tls-key go together")
	}
	if f.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return fault.Usage("--tls-cert or --tls-key: %v", err)
		}
		f.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	return f.CheckAddress(f.listen)
}

// openStores returns the named tables, and adds the folders to the options.
func (f *serveFlags) openStores(ctx context.Context, a *app, args []string) (map[string]storage.Store, error) {
	stores := make(map[string]storage.Store)
	for _, arg := range args {
		name, location, named := strings.Cut(arg, "=")
		if !named || strings.ContainsAny(name, `/\`) {
			if err := f.addFolder(ctx, a, arg); err != nil {
				return nil, err
			}
			continue
		}
		if stores[name] != nil {
			return nil, fault.Usage("two tables are named %q", name)
		}
		store, err := a.openStore(ctx, location)
		if err != nil {
			return nil, err
		}
		stores[name] = store
	}
	return stores, nil
}

func (f *serveFlags) addFolder(ctx context.Context, a *app, location string) error {
	folder, err := a.openStore(ctx, location)
	if err != nil {
		return err
	}
	if _, err := snapshot.Latest(ctx, folder); err == nil {
		return fault.Usage("%q needs a name for its routes: write NAME=%s", location, location)
	}
	f.Folders, f.Storage = append(f.Folders, folder), a.storage
	return nil
}
