package stream_test

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func TestTLSAndEachLogin(t *testing.T) {
	t.Parallel()
	// This server only lends its certificate for loopback.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	tabletest.Check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	mechanisms := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}
	settings := []kfake.Opt{kfake.TLS(&tls.Config{Certificates: lender.TLS.Certificates}), kfake.EnableSASL()}
	for _, mechanism := range mechanisms {
		settings = append(settings, kfake.Superuser(mechanism, "ann", "secret"))
	}
	f := newFeed(t, 1, settings...)
	trust, err := kafka.Security{CAFile: ca}.TLSConfig()
	tabletest.Check(t, err)
	producer := f.Client(kgo.DialTLSConfig(trust), kgo.SASL(plain.Auth{User: "ann", Pass: "secret"}.AsMechanism()))
	tabletest.Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(event(0))}).FirstErr())

	options := toEnd()
	for _, mechanism := range mechanisms {
		f.store, options.Security = storage.NewMemory(), table.KafkaSecurity{CAFile: ca, Mechanism: mechanism, User: "ann", Password: "secret"}
		f.run(options)
		f.expect(0, 1)
	}
	for advice, security := range map[string]table.KafkaSecurity{
		"--kafka-ca-file":         {TLS: true, User: "ann", Password: "secret"},
		"ORCSMITH_KAFKA_PASSWORD": {CAFile: ca, User: "ann"},
	} {
		options.Security = security
		if _, err := f.try(options); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), advice) {
			t.Errorf("%+v gave %v", security, err)
		}
	}
}
