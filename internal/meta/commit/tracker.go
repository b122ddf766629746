package commit

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/storage"
)

// tracker is a store that remembers which objects were written and not deleted.
// It notes a name before the write, since one that fails may still take effect.
type tracker struct {
	storage.Store
	mu      sync.Mutex
	written map[string]bool
}

func newTracker(store storage.Store) *tracker {
	return &tracker{Store: store, written: make(map[string]bool)}
}

func (t *tracker) note(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range names {
		t.written[name] = true
	}
}

func (t *tracker) forget(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.written, name)
}

func (t *tracker) names() []string { return t.except(nil) }

// except returns, in order, the written objects that are not among names.
func (t *tracker) except(names []string) []string {
	t.mu.Lock()
	rest := maps.Clone(t.written)
	t.mu.Unlock()
	for _, name := range names {
		delete(rest, name)
	}
	return slices.Sorted(maps.Keys(rest))
}

func (t *tracker) Create(ctx context.Context, name string) (storage.Upload, error) {
	upload, err := t.Store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return trackedUpload{upload, t, name}, nil
}

type trackedUpload struct {
	storage.Upload
	tracker *tracker
	name    string
}

func (u trackedUpload) Commit() (storage.Info, error) {
	u.tracker.note(u.name)
	return u.Upload.Commit()
}

func (t *tracker) Put(ctx context.Context, name string, data []byte) error {
	t.note(name)
	return t.Store.Put(ctx, name, data)
}

func (t *tracker) Delete(ctx context.Context, name string) error {
	err := t.Store.Delete(ctx, name)
	if err == nil {
		t.forget(name)
	}
	return err
}

// parallelRequests is how many objects are moved, checked or deleted at once.
const parallelRequests = 16

// ForEach calls do for each name, several at a time, and stops at the first error.
func ForEach(ctx context.Context, names []string, do func(ctx context.Context, name string) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, name := range names {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			return do(ctx, name)
		})
	}
	return group.Wait()
}
