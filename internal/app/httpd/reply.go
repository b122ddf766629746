package httpd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// StatusClientLeft counts a client that left before its answer, as nginx does.
const StatusClientLeft = 499

// refusal is an error with its own HTTP status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

// Refuse formats an error that has its own status.
func Refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

// Explain returns the status for an error, and the error as the client should see it.
func (s *Settings) Explain(request *http.Request, err error) (int, error) {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status, err
	}
	switch {
	case errors.Is(err, fault.ErrUsage):
		return http.StatusBadRequest, err
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout, fmt.Errorf("the request took over %v (--timeout): %w", s.Timeout, err)
	case errors.Is(request.Context().Err(), context.Canceled):
		return StatusClientLeft, err
	default:
		return http.StatusInternalServerError, err
	}
}

// BodyLimit returns the refusal for an error in reading a body, if a limit caused it.
func BodyLimit(err error) error {
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return Refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes (--max-body)", limit.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Refuse(http.StatusRequestTimeout, "the body did not arrive in time")
	}
	return nil
}

// Reply sends a value as JSON, with the headers that its status calls for.
func Reply(w http.ResponseWriter, status int, value any) error {
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
