package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/orcsmith/orcsmith/internal/base/certs"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	defaultAttempts     = 10
	defaultStallTimeout = 10 * time.Second
	defaultPartSize     = 8 << 20
)

func openS3(ctx context.Context, location string, o Options) (Store, error) {
	path := afterScheme(location)
	bucket, prefix, _ := strings.Cut(path, "/")
	if err := s3utils.CheckValidBucketName(bucket); err != nil {
		return nil, fault.Usage("s3://%s: %v: write s3://BUCKET/PREFIX", path, err)
	}
	s := &s3{bucket: bucket, attempts: cmp.Or(o.Attempts, defaultAttempts), partSize: defaultPartSize}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		s.prefix = prefix + "/"
	}
	profile := loadProfile(ctx)
	endpoint, err := parseEndpoint(cmp.Or(o.Endpoint, profile.endpoint(ctx, "S3"), defaultEndpoint))
	if err != nil {
		return nil, err
	}
	if err := checkDirectoryBucket(bucket, endpoint); err != nil {
		return nil, err
	}
	if s.encryption, err = o.encryption(); err != nil {
		return nil, err
	}
	transport, roots, err := transportFor(cmp.Or(o.CAFile, os.Getenv("AWS_CA_BUNDLE"), profile.CustomCABundle))
	if err != nil {
		return nil, err
	}
	region := cmp.Or(regionOf(endpoint), o.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile.Region, "us-east-1")
	keys, err := (&login{o, profile, region, roots}).credentials(ctx)
	if err != nil {
		return nil, err
	}
	s.anonymous = keys == nil
	s.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds:     keys,
		Secure:    endpoint.Scheme == "https",
		Transport: watchdog{transport, cmp.Or(o.StallTimeout, defaultStallTimeout)},
		// With no region, the client would first ask for the bucket's location.
		Region:     region,
		MaxRetries: 1,
	})
	if err != nil {
		return nil, fault.Usage("S3 endpoint %s: %v", endpoint, err)
	}
	keepEndpoint(s.client, endpoint, bucket)
	return s, nil
}

func (o Options) encryption() (encrypt.ServerSide, error) {
	switch kind := strings.ToLower(o.Encryption); {
	case kind == "kms", kind == "" && o.KMSKey != "":
		return encrypt.NewSSEKMS(o.KMSKey, nil)
	case kind == "":
		return nil, nil
	case kind != "s3":
		return nil, fault.Usage("unknown server-side encryption %q: use s3 or kms", o.Encryption)
	case o.KMSKey != "":
		return nil, fault.Usage("a KMS key needs the server-side encryption kms, not s3")
	default:
		return encrypt.NewSSE(), nil
	}
}

// transports lets stores share connections. Its keys are the PEM text of the
// certificates that they trust besides the system's.
var transports sync.Map

func transportFor(caFile string) (http.RoundTripper, *x509.CertPool, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
		ReadBufferSize:      32 << 10,
	}
	var pem []byte
	var pool *x509.CertPool
	if caFile != "" {
		var err error
		if pem, err = os.ReadFile(caFile); err != nil {
			return nil, nil, fault.Usage("read the CA file: %v", err)
		}
		if pool = certs.Pool(pem); pool == nil {
			return nil, nil, fault.Usage("the CA file %s holds no PEM certificate", caFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	shared, _ := transports.LoadOrStore(string(pem), transport)
	return shared.(http.RoundTripper), pool, nil
}
