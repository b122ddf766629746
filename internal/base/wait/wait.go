// Package wait pauses for no longer than a context lives.
package wait

import (
	"context"
	"time"
)

// For returns after d, or as soon as ctx ends. Its error is ctx's.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
