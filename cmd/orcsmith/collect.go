package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/collect"
	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
)

func init() { register(newCollectCommand) }

type collectFlags struct {
	collect.Options
	listenFlags
	security                      kafka.Security
	to, secretFile, publicKeyFile string
}

func newCollectCommand(a *app) *cobra.Command {
	f := collectFlags{Options: collect.Options{MaxEvent: eventfile.DefaultMaxEventBytes}}
	cmd := &cobra.Command{
		Use:     "collect --to kafka://HOST:PORT",
		GroupID: groupWrite,
		Short:   "Take batches of events over HTTP, and write them to Kafka",
		Long: `Take events from forward or any HTTP client, and answer once Kafka has them:

  POST /v1/topics/TOPIC/events   JSON Lines, perhaps packed with gzip
  GET  /healthz, /metrics        health, and bytes for each team and topic

A batch that is sent again, by forward or with the same Idempotency-Key header,
reaches a table that stream loads only once.

The team comes from a signed token (JWT). An address other than loopback needs
a secret or a public key with which to check tokens.`,
		Example: `  orcsmith collect --to kafka://broker:9092
  curl localhost:8481/v1/topics/calls/events -H 'Idempotency-Key: 1' --data-binary @calls.jsonl`,
		Args: positional(),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.collect(cmd.Context(), a) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "", "write to the brokers at `kafka://HOST:PORT[,...]`")
	flags.StringVar(&f.secretFile, "jwt-secret-file", "", "demand tokens signed with the secret in `FILE` (default $ORCSMITH_JWT_SECRET)")
	flags.StringVar(&f.publicKeyFile, "jwt-public-key", "", "demand tokens that one of the PEM keys in `FILE` verifies")
	flags.StringVar(&f.Tokens.Algorithm, "jwt-algorithm", "", "accept only this `ALGORITHM` (default: the key's usual one, such as HS256 or RS256)")
	flags.StringVar(&f.Tokens.Issuer, "jwt-issuer", "", "accept only tokens whose iss is `TEXT`")
	flags.StringVar(&f.Tokens.Audience, "jwt-audience", "", "accept only tokens whose aud has `TEXT`")
	flags.StringVar(&f.Tokens.TeamClaim, "team-claim", collect.DefaultTeamClaim, "take the team from this `CLAIM` of the token")
	sizeFlag(cmd, &f.MaxEvent, "max-event", "refuse larger events; keep it 1KiB below the topics' max.message.bytes")
	f.add(cmd, &f.Settings, "127.0.0.1:8481", "batches")
	kafkaFlags(cmd, &f.security)
	capacityFlags(cmd, &f.Capacity)
	return cmd
}

func (f *collectFlags) collect(ctx context.Context, a *app) error {
	if f.to == "" {
		return fault.Usage("name the brokers, as with --to kafka://broker:9092")
	}
	address, err := kafka.Parse(f.to)
	if err != nil {
		return err
	}
	if topic := address.Topic; topic != "" {
		address.Topic = ""
		return fault.Usage("--to takes no topic, as each request names its own: write --to %s, and post to /v1/topics/%s/events", address, topic)
	}
	if f.Kafka, err = kafka.ClientOptions(address, f.security); err != nil {
		return err
	}
	if err := f.secure(a); err != nil {
		return err
	}
	collector, err := collect.New(f.Options)
	if err != nil {
		return err
	}
	defer collector.Close()
	listener, err := f.listen(a, "Collecting for "+address.String())
	if err != nil {
		return err
	}
	return collector.Serve(ctx, listener)
}

// secure loads the keys and the certificate, and checks the address against them.
func (f *collectFlags) secure(a *app) error {
	secret, err := readSecret("--jwt-secret-file", f.secretFile, "ORCSMITH_JWT_SECRET", "the secret")
	if err != nil {
		return err
	}
	f.Tokens.Secret = []byte(secret)
	if f.publicKeyFile != "" {
		keys, err := os.ReadFile(f.publicKeyFile)
		if err != nil {
			return fault.Usage("--jwt-public-key: %v", err)
		}
		if f.Tokens.PublicKeys = charset.DecodeStream(keys); len(f.Tokens.PublicKeys) == 0 {
			return fault.Usage("--jwt-public-key: %s is empty", f.publicKeyFile)
		}
	}
	// Whoever sets serve's token here would take the service for guarded.
	if !f.Tokens.Demanded() && os.Getenv("ORCSMITH_TOKEN") != "" {
		a.warnf("collect does not use ORCSMITH_TOKEN, and asks for no token without --jwt-secret-file or --jwt-public-key")
	}
	if err := f.prepare(a); err != nil {
		return err
	}
	return f.CheckAddress(f.address)
}
