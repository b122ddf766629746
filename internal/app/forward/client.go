package forward

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/orcsmith/orcsmith/internal/app/collect"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	maxReplyBytes = 4 << 10
	// A server may break the connection when it refuses a larger body, and the reason is then lost.
	askFirstBytes = 64 << 10
)

// An outage passes by itself. Any other failure needs somebody to act.
type outage struct{ error }

// tooLarge refuses a batch for its size, or for that of an event.
type tooLarge struct{ error }

type client struct {
	base  *url.URL
	token func() (string, error)
	http  *http.Client
}

type requestBuffers struct {
	framed []byte
	packer *gzip.Writer
}

func newClient(options Options) (*client, error) {
	base, err := url.Parse(options.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, fault.Usage("--to takes the URL at which orcsmith collect listens, such as http://127.0.0.1:8481")
	}
	c := &client{base: base, token: options.Token}
	if c.token == nil {
		c.token = func() (string, error) { return "", nil }
	}
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	if token != "" && base.Scheme == "http" && !httpd.IsLoopback(base.Hostname()) {
		options.Log.Warn("without https, the token and the events cross the network in clear")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = options.TLS, maxTopicsShippingAtOnce
	c.http = &http.Client{
		Transport: transport, Timeout: options.Timeout,
		// A redirect could take the events and the token anywhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// post returns nil once the collector has said that Kafka has all the events.
func (c *client) post(ctx context.Context, file *eventfile.Header, first uint32, events [][]byte, b *requestBuffers) error {
	token, err := c.token()
	if err != nil {
		// The file may be half renewed.
		return outage{err}
	}
	target := c.base.JoinPath(strings.Replace(collect.EventsPath, "{topic}", file.Topic, 1))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), b.pack(events))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", collect.FramedType)
	request.Header.Set("Content-Encoding", "gzip")
	request.Header.Set(collect.SenderHeader, hex.EncodeToString(file.ID[:]))
	request.Header.Set(collect.SequenceHeader, strconv.FormatUint(uint64(first), 10))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if request.ContentLength > askFirstBytes {
		request.Header.Set("Expect", "100-continue")
	}
	reply, err := c.http.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w: to trust a private certificate, give --ca-file", err)
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		return err
	} else if err != nil {
		return outage{err}
	}
	defer reply.Body.Close()
	return judgeReply(reply, len(events))
}

// pack makes a new body each time, as the transport may still be reading the last.
func (b *requestBuffers) pack(events [][]byte) *bytes.Buffer {
	if b.packer == nil {
		b.packer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	b.framed = collect.AppendFramed(b.framed[:0], events)
	body := bytes.NewBuffer(make([]byte, 0, len(b.framed)/4))
	// Writes to memory do not fail.
	b.packer.Reset(body)
	_, _ = b.packer.Write(b.framed)
	_ = b.packer.Close()
	return body
}

func judgeReply(reply *http.Response, events int) error {
	text, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	if err != nil {
		return outage{err}
	}
	var answer struct {
		collect.Receipt
		Error string `json:"error"`
	}
	_ = json.Unmarshal(text, &answer) // What is not JSON is no receipt.
	// Any web server can say 200, and the events are then deleted.
	if reply.StatusCode == http.StatusOK && answer.Events == events && answer.Idempotent {
		return nil
	}
	if answer.Error == "" {
		answer.Error = fmt.Sprintf("%.100q, which is not from orcsmith collect: check --to", bytes.TrimSpace(text))
	}
	err = fmt.Errorf("%s answered %s: %s", reply.Request.URL.Host, reply.Status, answer.Error)
	switch code := reply.StatusCode; {
	case code == http.StatusRequestEntityTooLarge:
		return tooLarge{err}
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= 500 && code != http.StatusNotImplemented:
		return outage{err}
	default:
		return err
	}
}
