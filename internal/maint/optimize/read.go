package optimize

import (
	"bytes"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/orcparquet"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// openAhead is how many files are opened at once, to hide the store's latency.
	openAhead = 8
	// smallFile is the largest that is fetched with one request.
	smallFile = 512 << 10
)

func (g *group) shape() *shape.Shape {
	s := shape.Of(g.schema)
	s.Metadata = g.metadata
	return s
}

// stripeToRead is a stripe of an open file.
type stripeToRead struct {
	file   *orcparquet.File
	number int
	bytes  int64
}

// feed reads all rows of some files that are like the group's, as they are stored. It tells progress of their bytes.
func (g *group) feed(store storage.Store, files []segment.Source, b budget.Budget, progress func(bytes int64)) pipeline.Feed {
	return func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		stripes, common := make(chan stripeToRead), g.shape()
		workers, ctx := errgroup.WithContext(ctx)
		workers.Go(func() error {
			defer close(stripes)
			return g.findStripes(ctx, store, files, b, stripes)
		})
		for worker := range b.Threads {
			workers.Go(func() error {
				for s := range stripes {
					err := s.file.Read(ctx, s.number, b.ChunkBytes(), func(chunk shape.Chunk) error {
						chunk.Shape = common
						return emit(worker, chunk)
					})
					if err != nil {
						return err
					}
					progress(s.bytes)
				}
				return nil
			})
		}
		return workers.Wait()
	}
}

func (g *group) findStripes(ctx context.Context, store storage.Store, files []segment.Source, b budget.Budget, stripes chan<- stripeToRead) error {
	// The files are read under ctx, which must outlast the openers.
	openers, opening := errgroup.WithContext(ctx)
	openers.SetLimit(openAhead)
	for number, f := range files {
		openers.Go(func() error {
			if err := opening.Err(); err != nil {
				return err
			}
			orc, err := openToRead(ctx, store, f)
			if err != nil {
				return err
			}
			if !sameTypes(orc.Layout.Schema, g.schema) {
				return disproof{errors.New(orc.Name + " has other columns than " + g.files[0].Path)}
			}
			file, err := orcparquet.OpenAsStored(orc, number, g.timekeeping)
			if err != nil {
				return err
			}
			file.SpillDir, file.BufferBytes = b.SpillDir, b.DecodeBytes()
			for i := range file.Parts() {
				select {
				case stripes <- stripeToRead{file, i, f.Size / int64(file.Parts())}:
				case <-opening.Done():
					return opening.Err()
				}
			}
			return nil
		})
	}
	return openers.Wait()
}

func openToRead(ctx context.Context, store storage.Store, f segment.Source) (*decode.File, error) {
	if f.Size > smallFile {
		return open(ctx, store, f)
	}
	whole := make([]byte, f.Size)
	if err := storage.ReadAt(ctx, store, f.Path, f.Version, whole, 0); err != nil {
		return nil, err
	}
	return decode.Open(storage.Locate(store, f.Path), bytes.NewReader(whole), f.Size)
}
