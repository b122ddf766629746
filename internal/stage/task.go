package stage

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/commit"
	"github.com/orcsmith/orcsmith/internal/load"
	"github.com/orcsmith/orcsmith/internal/pipeline"
	"github.com/orcsmith/orcsmith/internal/snapshot"
	"github.com/orcsmith/orcsmith/internal/source"
	"github.com/orcsmith/orcsmith/storage"
)

// Budget returns a task's memory and threads. By default it takes its threads'
// share of what one rewrite would on this machine, since other tasks run beside it.
func (j *Job) Budget() pipeline.Budget {
	memory, threads := j.Settings.Memory, max(j.Settings.Threads, 1)
	if memory == 0 {
		memory = pipeline.NewBudget(0, 0).Memory / int64(max(runtime.GOMAXPROCS(0)/threads, 1))
	}
	return pipeline.NewBudget(memory, threads)
}

// Run does one attempt of a task, on the store of job.Table. What the attempt
// writes is unused until the driver takes its outcome.
func Run(ctx context.Context, store storage.Store, job *Job, task Task) (outcome Outcome, err error) {
	own := *job.Pipeline
	own.Config.Budget = job.Budget()
	store = journal{store, journalFolder(&own)}
	switch {
	case task.Hash != nil:
		outcome.Hash, err = source.Hash(ctx, *task.Hash, job.Settings.Input)
	case task.Range != "":
		outcome.Written, err = pipeline.WriteRange(ctx, store, &own, task.Range)
	default:
		l := load.Load{Settings: job.Settings, Config: own.Config}
		if l.Txn, err = commit.Resume(store, nil, job.Settings.Operation, nil); err != nil {
			return outcome, err
		}
		outcome.Intake = &load.Intake{Pieces: task.Read}
		outcome.Runs, err = pipeline.MakeRuns(ctx, store, &own, l.Read(outcome.Intake))
	}
	return outcome, err
}

// journal notes each index and quarantine object before it is written. Their
// names do not show the job, so nothing else would find those of a killed attempt.
type journal struct {
	storage.Store
	folder string
}

func journalFolder(job *pipeline.Job) string { return job.Scratch() + "wrote/" }

func (j journal) note(ctx context.Context, name string) error {
	if !strings.HasPrefix(name, snapshot.Root) || strings.HasPrefix(name, snapshot.ScratchFolder) {
		return nil
	}
	return j.Store.Put(ctx, j.folder+name, nil)
}

func (j journal) Create(ctx context.Context, name string) (storage.Upload, error) {
	if err := j.note(ctx, name); err != nil {
		return nil, err
	}
	return j.Store.Create(ctx, name)
}

func (j journal) Put(ctx context.Context, name string, data []byte) error {
	if err := j.note(ctx, name); err != nil {
		return err
	}
	return j.Store.Put(ctx, name, data)
}

// clean removes all that the job's attempts wrote, but for what the winners need.
func clean(ctx context.Context, store storage.Store, job *pipeline.Job, won winners) error {
	folder, unused := journalFolder(job), make(map[string]bool)
	err := store.List(ctx, folder, "", func(note storage.Info) error {
		unused[strings.TrimPrefix(note.Name, folder)] = true
		return nil
	})
	for _, name := range won.objects() {
		delete(unused, name)
	}
	if err == nil && len(unused) > 0 {
		err = errors.Join(
			commit.ForEach(ctx, slices.Collect(maps.Keys(unused)), store.Delete),
			store.Sweep(ctx, func(upload storage.Info) bool { return unused[upload.Name] }))
	}
	return errors.Join(err, pipeline.Clean(ctx, store, job, won.written))
}
