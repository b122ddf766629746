package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/input/kafka"
)

// kafkaFlags adds the flags of every command that talks to brokers. The password is
// no flag, as other users of a machine can see those.
func kafkaFlags(cmd *cobra.Command, security *kafka.Security) {
	flags := cmd.Flags()
	flags.BoolVar(&security.TLS, "kafka-tls", false, "talk to the brokers over TLS")
	flags.StringVar(&security.CAFile, "kafka-ca-file", "", "use TLS, and also trust the PEM certificates in `FILE`")
	flags.StringVar(&security.CertFile, "kafka-cert-file", "", "use TLS, and show the PEM certificate in `FILE`")
	flags.StringVar(&security.KeyFile, "kafka-key-file", "", "take that certificate's key from `FILE` (default: the same file)")
	flags.StringVar(&security.User, "kafka-user", "", "log in as `NAME`, with the password in $ORCSMITH_KAFKA_PASSWORD")
	flags.StringVar(&security.Mechanism, "kafka-sasl", "", "log in by `MECHANISM`: plain, scram-sha-256 or scram-sha-512 (default scram-sha-512)")
	security.Password = os.Getenv("ORCSMITH_KAFKA_PASSWORD")
}
