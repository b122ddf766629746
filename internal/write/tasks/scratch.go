package tasks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// openMarker names an object that exists while the driver still accepts outcomes. The
// driver deletes it before it cleans up, and an attempt checks for it after its last
// write. So what a late attempt wrote is removed either by the driver or by the attempt.
func openMarker(job *pipeline.Job) string { return job.Scratch() + "open" }

func checkOpen(ctx context.Context, store storage.Store, job *pipeline.Job) error {
	_, err := store.Stat(ctx, openMarker(job))
	if errors.Is(err, storage.ErrNotFound) {
		return fmt.Errorf("this executor does not find the job in %s: the job has ended, or the driver and the executors do not share that location",
			store.Location())
	}
	return err
}

// journal remembers what an attempt writes. It also notes each index and quarantine
// object on the store, before writing it: their names do not show the job, so nothing
// else would find those of a killed attempt.
type journal struct {
	storage.Store
	folder string

	mu    sync.Mutex
	names []string
}

func journalFolder(job *pipeline.Job) string { return job.Scratch() + "wrote/" }

func (j *journal) note(ctx context.Context, name string) error {
	j.mu.Lock()
	j.names = append(j.names, name)
	j.mu.Unlock()
	if !strings.HasPrefix(name, snapshot.Root) || strings.HasPrefix(name, snapshot.ScratchFolder) {
		return nil
	}
	return j.Put(ctx, j.folder+name, nil)
}

func (j *journal) Create(ctx context.Context, name string) (storage.Upload, error) {
	if err := j.note(ctx, name); err != nil {
		return nil, err
	}
	return j.Store.Create(ctx, name)
}

func (j *journal) Put(ctx context.Context, name string, data []byte) error {
	if err := j.note(ctx, name); err != nil {
		return err
	}
	return j.Store.Put(ctx, name, data)
}

func (j *journal) undo(ctx context.Context) error {
	return commit.ForEach(ctx, j.names, j.Delete)
}

// clean removes all that the job's attempts wrote, except what the accepted ones need.
func clean(ctx context.Context, store storage.Store, job *pipeline.Job, taken accepted) error {
	closed := store.Delete(ctx, openMarker(job))
	folder, unused := journalFolder(job), make(map[string]bool)
	err := store.List(ctx, folder, "", func(note storage.Info) error {
		unused[strings.TrimPrefix(note.Name, folder)] = true
		return nil
	})
	for _, name := range taken.objects() {
		delete(unused, name)
	}
	if err == nil && len(unused) > 0 {
		err = errors.Join(
			commit.ForEach(ctx, slices.Collect(maps.Keys(unused)), store.Delete),
			store.Sweep(ctx, func(upload storage.Info) bool { return unused[upload.Name] }))
	}
	return errors.Join(closed, err, pipeline.Clean(ctx, store, job, taken.written))
}
