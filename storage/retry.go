package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/wait"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = 3 * time.Second
	// A stall counts as several attempts, having taken far longer than a refusal.
	attemptsPerStall = 3
)

// errBadReply marks a reply that was cut short or contradicts the request.
var errBadReply = errors.New("bad reply from the server")

// remote is a store on a server, whose errors only it can read.
type remote interface {
	Store
	isTransient(err error) bool
	// explain turns a failure into a sentinel, or a message that says what to fix.
	explain(err error) error
}

// retrier decides whether and when one operation tries again.
type retrier struct {
	ctx      context.Context
	store    remote
	attempts int
	failures int // since the last progress
}

func (r *retrier) progressed() { r.failures = 0 }

// after pauses and returns nil if the operation should be tried again after err.
// Otherwise it returns the error to report.
func (r *retrier) after(err error) error {
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if !r.store.isTransient(err) {
		return r.store.explain(err)
	}
	pause := min(firstPause<<min(r.failures, 10), longestPause)
	if errors.Is(err, errStalled) {
		r.failures += attemptsPerStall
	} else {
		r.failures++
	}
	if r.failures >= r.attempts {
		return fmt.Errorf("gave up retrying: %w", r.store.explain(err))
	}
	return wait.For(r.ctx, pause/2+rand.N(pause/2))
}

// run sends a request until it succeeds or fails for good.
func (r *retrier) run(request func() error) error {
	for {
		err := request()
		if err == nil {
			return nil
		}
		if err = r.after(err); err != nil {
			return err
		}
	}
}

func isUntrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

func isTransientStatus(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// isBrokenTransfer reports whether the network failed in a way that may pass.
func isBrokenTransfer(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound || isUntrusted(err) ||
		errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	return errors.Is(err, errBadReply) || errors.Is(err, errStalled) || errors.As(err, new(*url.Error))
}
