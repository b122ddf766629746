// Package avro turns Avro messages into JSON, with the schemas of a Confluent registry.
package avro

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
)

const (
	// headerBytes are a zero and the schema's id.
	headerBytes    = 5
	requestTimeout = 30 * time.Second
	// maxSchemas bounds the cache, as damaged messages can name any id.
	maxSchemas = 4096
	// maxReferences bounds the other schemas that one may need.
	maxReferences = 1000
	// slabBytes of JSON are allocated at a time.
	slabBytes = 1 << 20
)

// Registry fetches and keeps schemas. It is not safe for concurrent use.
type Registry struct {
	client *sr.Client
	// url has no password.
	url     string
	schemas map[int]*schema
}

// schema is what an id stands for.
type schema struct {
	// avro is nil for a JSON Schema, whose messages are JSON already.
	avro  avro.Schema
	types map[string]*column.Type
	// fault, if set, is why its messages cannot be read.
	fault string
}

// NewRegistry returns a client of the registry at a URL, which may name a user.
func NewRegistry(address string, config *tls.Config) (*Registry, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fault.Usage("--schema-registry must be a URL like https://registry:8081")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	options := []sr.ClientOpt{sr.HTTPClient(&http.Client{Transport: transport, Timeout: requestTimeout})}
	if u.User != nil {
		password, given := u.User.Password()
		if !given {
			password = os.Getenv("ORCSMITH_REGISTRY_PASSWORD")
		}
		options = append(options, sr.BasicAuth(u.User.Username(), password))
	}
	u.User = nil
	client, err := sr.NewClient(append(options, sr.URLs(u.String()))...)
	return &Registry{client: client, url: u.String(), schemas: make(map[int]*schema)}, err
}

// Decode replaces each message with its JSON, or gives it a fault. It leaves those without
// a value alone. An error means that the registry could not answer.
func (r *Registry) Decode(ctx context.Context, messages *source.Messages) error {
	messages.Types = make(map[string]*column.Type)
	var last *schema
	var slab []byte
	for i := range messages.List {
		m := &messages.List[i]
		if len(m.Value) == 0 {
			continue
		}
		if len(m.Value) < headerBytes || m.Value[0] != 0 {
			m.Fault = "the message is not Avro: it does not start with a zero byte and a schema's id"
			continue
		}
		s, err := r.schema(ctx, int(binary.BigEndian.Uint32(m.Value[1:])))
		if err != nil {
			return err
		}
		if s != last {
			last = s
			maps.Copy(messages.Types, s.types)
		}
		if m.Fault = s.fault; m.Fault != "" {
			continue
		}
		if s.avro == nil {
			m.Value = m.Value[headerBytes:]
			continue
		}
		if slab = slab[len(slab):]; cap(slab) < slabBytes/16 {
			slab = make([]byte, 0, slabBytes)
		}
		if slab, err = appendJSON(slab, s.avro, m.Value[headerBytes:]); err != nil {
			m.Fault = fmt.Sprintf("the message does not fit its Avro schema: %v", err)
		} else {
			m.Value = slices.Clip(slab)
		}
	}
	return nil
}

func (r *Registry) schema(ctx context.Context, id int) (*schema, error) {
	if s := r.schemas[id]; s != nil {
		return s, nil
	}
	s, err := r.fetch(ctx, id)
	var refusal *sr.ResponseError
	errors.As(err, &refusal)
	switch {
	case err == nil:
	case refusal != nil && errors.Is(refusal.SchemaError(), sr.ErrSchemaNotFound):
		s = &schema{fault: fmt.Sprintf("the registry has no schema %d", id)}
	case refusal != nil && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, refusal.StatusCode):
		return nil, fault.Usage("%s answers %d for schema %d: check the URL, any user in it, and ORCSMITH_REGISTRY_PASSWORD", r.url, refusal.StatusCode, id)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return nil, fault.Usage("%s: the certificate is not trusted: give its authority's with --kafka-ca-file: %v", r.url, err)
	default:
		return nil, fmt.Errorf("the schema registry %s: %w", r.url, err)
	}
	if len(r.schemas) == maxSchemas {
		clear(r.schemas)
	}
	r.schemas[id] = s
	return s, nil
}

func (r *Registry) fetch(ctx context.Context, id int) (*schema, error) {
	stored, err := r.client.SchemaByID(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case stored.Type == sr.TypeJSON:
		return new(schema), nil
	case stored.Type != sr.TypeAvro:
		return &schema{fault: fmt.Sprintf("schema %d is %s, and only Avro and JSON can be read", id, stored.Type)}, nil
	}
	var texts []string
	if err := r.gather(ctx, stored, make(map[sr.SchemaReference]bool), &texts); err != nil {
		return nil, err
	}
	// Names are resolved among these alone, as another version may define them otherwise.
	s, names := new(schema), new(avro.SchemaCache)
	for _, text := range texts {
		if s.avro, err = avro.ParseWithCache(text, "", names); err != nil {
			return nil, fault.Data("%s: cannot read schema %d: %v", r.url, id, err)
		}
	}
	s.types = columnTypes(s.avro)
	return s, nil
}

// gather lists a schema's text after those that it refers to.
func (r *Registry) gather(ctx context.Context, s sr.Schema, seen map[sr.SchemaReference]bool, texts *[]string) error {
	for _, reference := range s.References {
		if seen[reference] || len(seen) == maxReferences {
			continue
		}
		seen[reference] = true
		other, err := r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if err == nil {
			err = r.gather(ctx, other.Schema, seen, texts)
		}
		if err != nil {
			return err
		}
	}
	*texts = append(*texts, s.Schema)
	return nil
}
