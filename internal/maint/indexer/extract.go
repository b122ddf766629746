package indexer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// filesPerSegment limits the bounds and paths that one builder keeps in memory.
	filesPerSegment = 1000
	// workerMemory is the least memory that justifies one more worker.
	workerMemory = 32 << 20
)

func (j *job) open(ctx context.Context, t task) (*decode.File, error) {
	name, source := storage.Locate(j.store, t.Path), t.Reader(ctx, j.store)
	if t.tail != nil {
		return &decode.File{Tail: t.tail, Name: name, Source: source}, nil
	}
	file, err := decode.Open(name, source, t.Size)
	return file, j.explain(err)
}

func (j *job) explain(err error) error {
	if j.def.Adopted && (errors.Is(err, storage.ErrChanged) || errors.Is(err, storage.ErrNotFound)) {
		return fault.Conflict("the folder changed while it was being indexed (%v): run the command again", err)
	}
	return err
}

// extract indexes the files of the plan. Neighbours share a segment, so that a
// partition or a key range is in few.
func (j *job) extract(ctx context.Context) ([]segment.Added, error) {
	slices.SortFunc(j.work, func(a, b task) int { return strings.Compare(a.Path, b.Path) })
	// Reading footers alone is mostly waiting for the store.
	workers := segment.Parallel
	if len(j.def.Bloom)+len(j.def.Lookups) > 0 {
		workers = 2 * j.Threads
	}
	workers = max(1, min(workers, len(j.work), int(j.Memory/workerMemory)))
	shares := slices.Collect(slices.Chunk(j.work, min(max(1, (len(j.work)+workers-1)/workers), filesPerSegment)))
	added := make([]segment.Added, len(shares))
	indexed := j.counter()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i, share := range shares {
		group.Go(func() (err error) {
			builder := segment.NewBuilder(j.def, segment.Options{Memory: j.Memory / 4 / int64(workers), SpillDir: j.SpillDir})
			defer builder.Close()
			for _, t := range share {
				file, err := j.open(ctx, t)
				if err != nil {
					return err
				}
				if err := builder.Extract(ctx, t.Source, file); err != nil {
					return j.explain(err)
				}
				indexed()
			}
			added[i], err = builder.Finish(ctx, j.store)
			return err
		})
	}
	return added, group.Wait()
}

// counter returns a function to call, from any goroutine, after each file.
func (j *job) counter() func() {
	var mu sync.Mutex
	var done int64
	return func() {
		mu.Lock()
		defer mu.Unlock()
		done++
		j.Progress(done, int64(len(j.work)))
	}
}
