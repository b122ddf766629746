package httpd

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	// HealthPath is the one route that needs no token.
	HealthPath = "/healthz"
	// QueueTime is how long a request waits for its turn before it is refused.
	QueueTime = 2 * time.Second
)

// CheckAddress refuses to face the network unguarded. The fix says how to guard the server.
func CheckAddress(address string, guarded bool, fix string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fault.Usage("--listen %q: write HOST:PORT, such as 127.0.0.1:8480", address)
	}
	if !guarded && !IsLoopback(host) {
		return fault.Usage("--listen %s is not a loopback address, so it needs a bearer token: %s", address, fix)
	}
	return nil
}

// IsLoopback reports whether a host is this machine, without looking it up.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// CheckHost guards a server that asks for no token. A web page can point its own name at
// loopback, and so reach the server through a browser.
func CheckHost(request *http.Request) error {
	if host := (&url.URL{Host: request.Host}).Hostname(); !IsLoopback(host) {
		return Refuse(http.StatusForbidden, "without a token this server answers only to localhost or a loopback address, not %q", host)
	}
	return nil
}

// Bearer returns a request's bearer token, or nothing.
func Bearer(request *http.Request) string {
	if scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// CheckMethod refuses all methods but a route's own, if it has one. HEAD counts as GET.
func CheckMethod(w http.ResponseWriter, request *http.Request, method string) error {
	if method != "" && strings.Replace(request.Method, http.MethodHead, http.MethodGet, 1) != method {
		w.Header().Set("Allow", method)
		return Refuse(http.StatusMethodNotAllowed, "use %s for this route", method)
	}
	return nil
}

// Slots limits concurrent work to its capacity.
type Slots chan struct{}

// Run does the work once a slot is free, or refuses it.
func (s Slots) Run(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(QueueTime):
		return Refuse(http.StatusTooManyRequests, "the server is at its limit of %d requests at once (--max-concurrent): try again", cap(s))
	}
}
