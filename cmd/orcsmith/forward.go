package main

import (
	"context"
	"crypto/tls"
	"os"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/forward"
	"github.com/orcsmith/orcsmith/internal/base/certs"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func init() { register(newForwardCommand) }

type forwardFlags struct {
	forward.Options
	tokenFile, caFile string
}

func newForwardCommand(a *app) *cobra.Command {
	f := forwardFlags{Options: forward.Options{Timeout: forward.DefaultTimeout}}
	cmd := &cobra.Command{
		Use:     "forward DIR --to URL",
		GroupID: groupWrite,
		Short:   "Ship a producer's spool to collect",
		Long: `Follow a folder that the Go package spool writes, send its events to orcsmith
collect, and delete each file once Kafka has all of it.

It waits out any outage, and may be killed at any time. What is damaged or too
large goes to DIR/refused. Any other refusal holds that topic's events in the
folder, and is logged each minute until it is mended.`,
		Example: `  orcsmith forward /var/spool/events --to https://collect.example:8481 --token-file token
  orcsmith forward events --to http://127.0.0.1:8481 --until-end`,
		Args: positional("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error { return f.forward(cmd.Context(), a, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.URL, "to", "", "send to the collect at `URL`")
	flags.BoolVar(&f.UntilEnd, "until-end", false, "stop once the events that are in the folder now are shipped or refused")
	flags.StringVar(&f.tokenFile, "token-file", "", "send the token in `FILE`, read again for each request (default $ORCSMITH_TOKEN)")
	flags.StringVar(&f.caFile, "ca-file", "", "also trust the PEM certificates in `FILE`")
	durationFlag(cmd, &f.Timeout, "timeout", "send a batch again if it has no answer after this long")
	return cmd
}

func (f *forwardFlags) forward(ctx context.Context, a *app, dir string) error {
	f.Token, f.Log = func() (string, error) { return readToken(f.tokenFile) }, a.log()
	if f.caFile != "" {
		text, err := os.ReadFile(f.caFile)
		if err != nil {
			return fault.Usage("--ca-file: %v", err)
		}
		if f.TLS = (&tls.Config{RootCAs: certs.Pool(text)}); f.TLS.RootCAs == nil {
			return fault.Usage("--ca-file: %s holds no PEM certificate", f.caFile)
		}
	}
	report, err := forward.Run(ctx, dir, f.Options)
	if err == nil || report.Events > 0 {
		a.notef("Shipped %s, %s", countOf(report.Events, "event"), formatBytes(report.Bytes))
	}
	return err
}
