package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

func init() { register(newServeCommand) }

type serveFlags struct {
	server.Options
	listenFlags
	tokenFile, usersFile, logFile string
}

func newServeCommand(a *app) *cobra.Command {
	f := serveFlags{Options: server.Options{CacheBytes: server.DefaultCacheBytes, Refresh: server.DefaultRefresh}}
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
loopback needs bearer tokens: one for all, from ORCSMITH_TOKEN or --token-file, or
one for each user, from --users. With --users, the access log is on standard error
unless --access-log names a file.`,
		Example: `  orcsmith serve cdr=s3://lake/cdr --allow-query
  orcsmith serve s3://lake/tables --users users.txt --access-log access.log
  curl localhost:8480/v1/tables/cdr/prune -d '{"where": "msisdn = 447700900123"}'`,
		Args: positional("NAME=TABLE|FOLDER..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset variable in a script would otherwise leave the server open.
			if cmd.Flags().Changed("users") && f.usersFile == "" {
				return fault.Usage("--users is empty: name the users file")
			}
			return f.serve(cmd.Context(), a, args)
		},
	}
	flags := cmd.Flags()
	f.add(cmd, &f.Settings, "127.0.0.1:8480", "prunes and queries")
	flags.BoolVar(&f.AllowQuery, "allow-query", false, "also return rows, and log each query")
	flags.BoolVar(&f.Iceberg, "iceberg", false, "also be a read-only Iceberg REST catalog, at /iceberg")
	flags.StringVar(&f.tokenFile, "token-file", "", "demand the bearer token in `FILE` (default $ORCSMITH_TOKEN)")
	flags.StringVar(&f.usersFile, "users", "", "take the tokens in `FILE`, each for its own tables and routes; see \"orcsmith users\"")
	accessLogFlag(cmd, &f.logFile, "each request")
	sizeFlag(cmd, &f.CacheBytes, "cache-size", "keep this much of filters, footers and row indexes, for all tables")
	durationFlag(cmd, &f.Refresh, "refresh", "check this often for a newer snapshot")
	a.monitoringFlags(cmd, &f.Monitoring)
	return cmd
}

func (f *serveFlags) serve(ctx context.Context, a *app, args []string) error {
	if err := f.secure(a); err != nil {
		return err
	}
	stores, err := f.openStores(ctx, a, args)
	if err != nil {
		return err
	}
	fallback := ""
	if f.Users != nil {
		fallback = "-"
	}
	if f.AccessLog, err = a.openAccessLog(f.logFile, fallback); err != nil {
		return err
	}
	if f.AccessLog != nil {
		defer f.AccessLog.Close()
	}
	f.CacheDir = a.cacheDir()
	s, err := server.New(ctx, stores, f.Options)
	if err != nil {
		return err
	}
	defer s.Close()
	if s.Len() == 0 {
		return fault.Usage("no table is directly inside %s: name a folder of tables, or one table as NAME=TABLE", strings.Join(args, " or "))
	}
	listener, err := f.listen(a, "Serving "+countOf(s.Len(), "table"))
	if err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

// secure loads the tokens and the certificate, and checks the address against them.
func (f *serveFlags) secure(a *app) error {
	var err error
	if f.Token, err = readToken(f.tokenFile); err != nil {
		return err
	}
	if f.usersFile != "" {
		if f.Users, err = users.Follow(f.usersFile); err != nil {
			return err
		}
		if f.Token != "" && f.tokenFile == "" {
			a.notef("ORCSMITH_TOKEN is set, so that token works too, for every table and route")
		}
	}
	if err := f.prepare(a); err != nil {
		return err
	}
	return f.CheckAddress(f.address)
}

// openStores returns the named tables, and adds the folders to the options.
func (f *serveFlags) openStores(ctx context.Context, a *app, args []string) (map[string]storage.Store, error) {
	stores := make(map[string]storage.Store)
	for _, arg := range args {
		name, location, named := cutTableName(arg)
		if named && stores[name] != nil {
			return nil, fault.Usage("two tables are named %q", name)
		}
		store, err := a.openStore(ctx, location)
		if err != nil {
			return nil, err
		}
		if named {
			stores[name] = store
		} else {
			f.Folders, f.Storage = append(f.Folders, store), a.storage
		}
	}
	return stores, nil
}

// cutTableName splits NAME=TABLE. An = further along a path is a partition's.
func cutTableName(arg string) (name, location string, named bool) {
	if name, location, named = strings.Cut(arg, "="); !named || strings.ContainsAny(name, `/\`) {
		return "", arg, false
	}
	return name, location, true
}
