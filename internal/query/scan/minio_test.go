//go:build interop

package scan_test

import (
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/s3test"
)

func TestLookupRequestsAtMinIO(t *testing.T) {
	server := s3test.MinIO(t)
	rewriteGenerated(t, server.Store(t, "cdr"), *generatedRows, 16<<20**generatedRows/5_000_000)
	checkLookupRequests(t, server, 40)
}

func TestFailingRequestsAtMinIO(t *testing.T) { checkFailingRequests(t, s3test.MinIO(t), 1000) }
