// Package kafka says how to reach a Kafka cluster, and asks it about a topic.
package kafka

import (
	"cmp"
	"crypto/tls"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/orcsmith/orcsmith/internal/base/certs"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/topicname"
)

// The headers that collect gives to a message. Two messages of one partition with the
// same sender and sequence are the same event.
const (
	SenderHeader   = "orcsmith-sender"
	SequenceHeader = "orcsmith-sequence"
	TeamHeader     = "orcsmith-team"
)

// Address is kafka://HOST:PORT[,...][/TOPIC], taken apart.
type Address struct {
	Brokers []string
	Topic   string
}

// Parse reads an address, whose topic may be missing.
func Parse(text string) (Address, error) {
	if strings.Contains(text, "@") {
		return Address{}, fault.Usage("a kafka:// address takes no user or password: give --kafka-user, and set ORCSMITH_KAFKA_PASSWORD")
	}
	rest, ok := strings.CutPrefix(text, "kafka://")
	if !ok {
		return Address{}, fault.Usage("%q does not start with kafka://: write it like kafka://broker:9092", text)
	}
	brokers, topic, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	a := Address{Brokers: strings.Split(brokers, ","), Topic: topic}
	for _, broker := range a.Brokers {
		host, port, _ := net.SplitHostPort(broker)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			return a, fault.Usage("%s: write each broker as HOST:PORT, like broker:9092", text)
		}
	}
	if topic == "" {
		return a, nil
	}
	return a, topicname.Check(topic)
}

func (a Address) String() string {
	return strings.TrimSuffix("kafka://"+strings.Join(a.Brokers, ",")+"/"+a.Topic, "/")
}

// Security says how a client proves itself, and whom it trusts. The zero value is plain TCP.
type Security struct {
	// TLS is implied by any of the files, which are PEM.
	TLS                       bool
	CAFile, CertFile, KeyFile string
	// Mechanism is plain, scram-sha-256 or scram-sha-512. With a User, the default is the last.
	Mechanism, User, Password string
}

// ClientOptions returns what every client of the cluster needs.
func ClientOptions(a Address, s Security) ([]kgo.Opt, error) {
	options := []kgo.Opt{kgo.SeedBrokers(a.Brokers...), kgo.ClientID("orcsmith"), kgo.DisableClientMetrics()}
	if s.TLS || s.CAFile != "" || s.CertFile != "" || s.KeyFile != "" {
		config, err := s.TLSConfig()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if s.Mechanism == "" && s.User == "" {
		return options, nil
	}
	mechanism, err := s.mechanism()
	return append(options, kgo.SASL(mechanism)), err
}

// TLSConfig returns the certificates to trust, beside the system's, and the one to show.
func (s Security) TLSConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.CAFile != "" {
		text, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, fault.Usage("--kafka-ca-file: %v", err)
		}
		if config.RootCAs = certs.Pool(text); config.RootCAs == nil {
			return nil, fault.Usage("--kafka-ca-file %s holds no PEM certificate: export one from a Java store with keytool -exportcert -rfc", s.CAFile)
		}
	}
	if s.CertFile != "" || s.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(s.CertFile, cmp.Or(s.KeyFile, s.CertFile))
		if err != nil {
			return nil, fault.Usage("--kafka-cert-file and --kafka-key-file must name a PEM certificate and its key: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (s Security) mechanism() (sasl.Mechanism, error) {
	if s.User == "" || s.Password == "" {
		return nil, fault.Usage("SASL needs a user and a password: give --kafka-user, and set ORCSMITH_KAFKA_PASSWORD")
	}
	switch strings.ToLower(s.Mechanism) {
	case "plain":
		return plain.Auth{User: s.User, Pass: s.Password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512", "":
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha512Mechanism(), nil
	default:
		return nil, fault.Usage("--kafka-sasl %q: choose plain, scram-sha-256 or scram-sha-512", s.Mechanism)
	}
}
