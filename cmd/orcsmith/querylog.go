package main

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/storage"
)

// logged gives a command that prints rows its --access-log. It reads nothing if the log will not open.
func (f *queryFlags) logged(a *app, cmd *cobra.Command) *cobra.Command {
	var file string
	accessLogFlag(cmd, &file, "this query")
	query := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		log, err := a.openAccessLog(file, "")
		if err != nil {
			return err
		}
		if log == nil {
			return query(cmd, args)
		}
		defer log.Close()
		var meter accesslog.Meter
		a.watch = func(store storage.Store) storage.Store { return meter.Watch("", store) }
		host, _ := os.Hostname()
		entry := accesslog.Entry{Time: time.Now(), User: audit.User(), Client: host, Route: "cli_" + cmd.Name()}
		failure := query(cmd, args)
		meter.Close(&entry)
		f.describe(&entry)
		entry.Bytes = a.stdout.sent
		entry.Finish(exitCode(cmd.Context(), failure), failure)
		if err := log.Append(entry.Line(strings.TrimSpace(os.Getenv("ORCSMITH_TOKEN")))); err != nil {
			if failure != nil {
				a.warnf("%v", failure)
			}
			return err
		}
		return failure
	}
	return cmd
}

func (f *queryFlags) describe(entry *accesslog.Entry) {
	switch len(f.where) {
	case 0:
		entry.Condition = f.statement
	case 1:
		entry.Condition = f.where[0]
	default: // A line end closes a comment.
		entry.Condition = "(" + strings.Join(f.where, "\n) AND (") + "\n)"
	}
	if entry.AddLists(f.chosen); f.result != nil {
		entry.Read(f.result)
	}
}
