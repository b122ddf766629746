// Package s3proxy stands between a client and an S3 server, on loopback. It
// counts requests, delays them and injects faults, for tests and benchmarks.
package s3proxy

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/minio/minio-go/v7/pkg/signer"
)

// Options configure a proxy.
type Options struct {
	// Delay is added to each request.
	Delay time.Duration
	// AccessKey and SecretKey are the target's. A server that checks signatures
	// needs them for [IgnoreRange], which changes a signed header.
	AccessKey, SecretKey string
}

// Request records one request.
type Request struct {
	// Kind is the HTTP method, or LIST for a listing.
	Kind string
	// Path is /BUCKET/KEY.
	Path, Query, Range string
	// Bytes is how much of the reply's body was passed on.
	Bytes int64
	Fault Fault
	// End is zero while the request is in progress.
	Start, End time.Time
}

// Counts sum up requests. Puts include POST and DELETE; Bytes are those of replies.
type Counts struct {
	Lists, Heads, Gets, Puts, Faults, Bytes int64
}

// Requests is the number of requests of all kinds.
func (c Counts) Requests() int64 { return c.Lists + c.Heads + c.Gets + c.Puts }

// Proxy is a running proxy. Its methods are safe for concurrent use.
type Proxy struct {
	// URL is the endpoint to give to clients.
	URL string

	target    *url.URL
	server    *http.Server
	transport *http.Transport

	mu       sync.Mutex
	options  Options
	choose   func(*http.Request) Fault
	requests []*Request
}

// Start runs a proxy to the server at the target URL.
func Start(target string, options Options) (*Proxy, error) {
	parsed, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		URL:       "http://" + listener.Addr().String(),
		target:    parsed,
		options:   options,
		transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve)}
	go p.server.Serve(listener) //nolint:errcheck // It returns only once Close is called.
	return p, nil
}

// Close stops the proxy and breaks its connections.
func (p *Proxy) Close() {
	p.server.Close()
	p.transport.CloseIdleConnections()
}

// SetDelay changes the delay of later requests.
func (p *Proxy) SetDelay(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.options.Delay = delay
}

// Inject has choose pick the fault of each later request, one call at a time.
// Nil ends the faults.
func (p *Proxy) Inject(choose func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// Requests returns the requests since the last Reset, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make([]Request, len(p.requests))
	for i, r := range p.requests {
		requests[i] = *r
	}
	return requests
}

// Counts sums up the requests since the last Reset.
func (p *Proxy) Counts() Counts {
	var c Counts
	for _, r := range p.Requests() {
		switch r.Kind {
		case "LIST":
			c.Lists++
		case http.MethodHead:
			c.Heads++
		case http.MethodGet:
			c.Gets++
		default:
			c.Puts++
		}
		if r.Fault != None {
			c.Faults++
		}
		c.Bytes += r.Bytes
	}
	return c
}

// RoundTrips is the longest chain of requests since the last Reset in which each
// began after the one before had ended. Set a delay, so that requests which were
// sent together do overlap.
func (p *Proxy) RoundTrips() int {
	requests, now := p.Requests(), time.Now()
	for i := range requests {
		if requests[i].End.IsZero() {
			requests[i].End = now
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return a.End.Compare(b.End) })
	trips, free := 0, time.Time{}
	for _, r := range requests {
		if !r.Start.Before(free) {
			trips, free = trips+1, r.End
		}
	}
	return trips
}

func (p *Proxy) admit(r *http.Request) (*Request, Options) {
	record := &Request{Kind: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, Range: r.Header.Get("Range"), Start: time.Now()}
	if query := r.URL.Query(); r.Method == http.MethodGet && slices.ContainsFunc([]string{"list-type", "prefix", "uploads"}, query.Has) {
		record.Kind = "LIST"
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.choose != nil {
		record.Fault = p.choose(r)
	}
	p.requests = append(p.requests, record)
	return record, p.options
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	record, options := p.admit(r)
	defer p.note(record, 0, true)
	time.Sleep(options.Delay)
	if record.Fault.strikeBefore(w, r) {
		return
	}
	reply, err := p.transport.RoundTrip(p.outbound(r, record.Fault, options))
	if err != nil {
		http.Error(w, fmt.Sprint("proxy: ", err), http.StatusBadGateway)
		return
	}
	defer reply.Body.Close()
	if record.Fault == LoseReply {
		reset(w)
	}
	maps.Copy(w.Header(), reply.Header)
	body := io.Reader(reply.Body)
	if record.Fault.halvesBody() {
		body = io.LimitReader(body, reply.ContentLength/2)
	}
	w.WriteHeader(reply.StatusCode)
	if _, err := io.Copy(&replyCounter{w, p, record, reply.ContentLength}, body); err != nil {
		panic(http.ErrAbortHandler)
	}
	record.Fault.strikeAfter(w, r)
}

// outbound keeps the Host header, which is signed.
func (p *Proxy) outbound(r *http.Request, fault Fault, options Options) *http.Request {
	out := r.Clone(r.Context())
	out.RequestURI, out.URL.Scheme, out.URL.Host = "", p.target.Scheme, p.target.Host
	if fault == IgnoreRange && out.Header.Get("Range") != "" {
		out.Header.Del("Range")
		out = signer.SignV4(*out, options.AccessKey, options.SecretKey, "", "us-east-1")
	}
	return out
}

func (p *Proxy) note(record *Request, bytes int, ended bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	record.Bytes += int64(bytes)
	if ended && record.End.IsZero() {
		record.End = time.Now()
	}
}

// replyCounter records bytes before it sends them, so that the counts are complete
// by the time that the client has its reply.
type replyCounter struct {
	to     io.Writer
	proxy  *Proxy
	record *Request
	left   int64
}

func (c *replyCounter) Write(p []byte) (int, error) {
	c.left -= int64(len(p))
	c.proxy.note(c.record, len(p), c.left == 0)
	return c.to.Write(p)
}
