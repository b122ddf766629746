package optimize

import (
	"context"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// SpoilWriter makes the writer change each batch that it is given, until the test ends.
func SpoilWriter(t *testing.T, spoil func(*column.Batch, *pipeline.Config)) {
	t.Cleanup(func() { writeFiles = pipeline.Run })
	writeFiles = func(ctx context.Context, store storage.Store, feed pipeline.Feed, config pipeline.Config) (*pipeline.Output, error) {
		return pipeline.Run(ctx, store, func(ctx context.Context, emit func(int, shape.Chunk) error) error {
			return feed(ctx, func(worker int, chunk shape.Chunk) error {
				spoil(chunk.Batch, &config)
				return emit(worker, chunk)
			})
		}, config)
	}
}
