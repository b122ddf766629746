package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// filesPerRange bounds a task, so that little is done again if it fails.
	filesPerRange = 4
	// packedPerByte is a fair guess at the ratio of packed rows to their ORC.
	packedPerByte = 3
)

var errPrefixFull = errors.New("enough input was read to choose the key")

// Job is what the tasks of one rewrite share. It is a JSON value. Each attempt
// of a task writes objects of its own, so retries and duplicates do no harm.
type Job struct {
	ID     string       `json:"id"`
	Key    sortplan.Key `json:"key"`
	Config Config       `json:"config"`
	// OpenSort and OpenBloom keep nil apart from empty, which JSON would not.
	OpenSort  bool `json:"open_sort"`
	OpenBloom bool `json:"open_bloom"`
	// Ranges, if set, is how many PlanRanges makes, for a caller that knows the size of the output.
	Ranges int `json:"ranges,omitempty"`
}

// NewJob reads as much of the feed as it takes to choose the key. A task may
// change its copy's Budget.
func NewJob(ctx context.Context, feed Feed, config Config) (*Job, error) {
	job := &Job{
		ID: snapshot.NewID(), Key: sortplan.Key{Column: config.Table.Key}, Config: config,
		OpenSort: config.Table.Sort == nil, OpenBloom: config.Table.Bloom == nil,
	}
	if config.Planned {
		return job, nil
	}
	var (
		mu    sync.Mutex
		first prefix
	)
	err := feed(ctx, func(_ int, chunk shape.Chunk) error {
		mu.Lock()
		defer mu.Unlock()
		if first.add(chunk); first.full(config.Budget) {
			return errPrefixFull
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPrefixFull) {
		return nil, err
	}
	job.Key, err = first.chooseKey(&config)
	return job, err
}

func (j *Job) config() Config {
	config := j.Config
	if !j.OpenSort && config.Table.Sort == nil {
		config.Table.Sort = []string{}
	}
	if !j.OpenBloom && config.Table.Bloom == nil {
		config.Table.Bloom = []string{}
	}
	return config
}

// Scratch returns the folder, in the table, of the job's temporary objects.
func (j *Job) Scratch() string { return snapshot.ScratchFolder + j.ID + "/" }

// madeRuns is the stored result of MakeRuns.
type madeRuns struct {
	Shapes []*shape.Shape `json:"shapes"`
	Runs   []extsort.Run  `json:"runs"`
	Sample []byte         `json:"sample,omitempty"`
}

// rangeTask is the stored input of WriteRange.
type rangeTask struct {
	Table layout.Definition `json:"table"`
	Final *shape.Shape      `json:"final"`
	Range extsort.Range     `json:"range"`
	Runs  []extsort.Run     `json:"runs"`
}

// MakeRuns sorts a piece of the input into runs on the store, and returns the
// name under which PlanRanges finds them.
func MakeRuns(ctx context.Context, store storage.Store, job *Job, feed Feed) (_ string, err error) {
	object := job.Scratch() + snapshot.NewID() + ".runs"
	upload, err := store.Create(ctx, object)
	if err != nil {
		return "", err
	}
	in := intake{config: job.config(), key: &job.Key, export: upload, exportName: object}
	defer func() { err = errors.Join(err, in.close(), upload.Abort()) }()
	if err := in.read(ctx, feed); err != nil {
		return "", err
	}
	made := madeRuns{Shapes: in.sorter.Shapes()}
	if made.Runs, err = in.sorter.Export(ctx); err != nil {
		return "", err
	}
	if _, err := upload.Commit(); err != nil {
		return "", err
	}
	if in.collector != nil {
		if made.Sample, err = in.collector.Save(); err != nil {
			return "", err
		}
	}
	return job.save(ctx, store, made)
}

// PlanRanges decides the schema and the plan for all runs, and divides their
// keys into at least parallelism ranges, unless that would make tiny files. It
// returns an Output without Added, and a name for each call of WriteRange.
func PlanRanges(ctx context.Context, store storage.Store, job *Job, made []string, parallelism int) (*Output, []string, error) {
	config := job.config()
	var (
		all       madeRuns
		collector *collector
	)
	if !config.Planned {
		collector = config.newCollector(job.Key)
	}
	for _, name := range made {
		var one madeRuns
		if err := load(ctx, store, name, &one); err != nil {
			return nil, nil, err
		}
		if collector != nil {
			if err := collector.Merge(one.Sample); err != nil {
				return nil, nil, err
			}
		}
		all.Shapes, all.Runs = append(all.Shapes, one.Shapes...), append(all.Runs, one.Runs...)
	}
	slices.SortStableFunc(all.Shapes, func(a, b *shape.Shape) int { return cmp.Compare(a.First, b.First) })
	out, final, err := config.finalize(ctx, all.Shapes, collector)
	if err != nil || final == nil {
		return out, nil, err
	}
	tasks, err := job.divide(ctx, store, all.Runs, final, out, parallelism)
	return out, tasks, err
}

// divide sorts again the runs whose key has widened, and stores a task for each range.
func (j *Job) divide(ctx context.Context, store storage.Store, runs []extsort.Run, final *shape.Shape, out *Output, parallelism int) (tasks []string, err error) {
	options := j.Config.sortOptions(j.Key.Column)
	options.ExportName = j.Scratch() + snapshot.NewID() + ".runs"
	upload, err := store.Create(ctx, options.ExportName)
	if err != nil {
		return nil, err
	}
	options.Export = upload
	sorter := extsort.New(options)
	defer func() { err = errors.Join(err, sorter.Close(), upload.Abort()) }()
	sorter.Import(runs, opener(ctx, store))
	if err := sorter.Reorder(ctx, final); err != nil {
		return nil, err
	}
	if runs, err = sorter.Export(ctx); err != nil {
		return nil, err
	}
	if _, err := upload.Commit(); err != nil {
		return nil, err
	}
	histogram, size := sorter.Histogram(), sorter.PackedBytes()/packedPerByte
	if out.Rows = histogram.Rows(); out.Rows == 0 {
		return nil, nil
	}
	// Every core gets as many ranges as any other, so that none ends alone.
	least := out.Table.StripeSize
	if out.Table.Layout == layout.Lookup {
		least = layout.DefaultStripeSize // its stripes are too small for a file each
	}
	cores := max(1, min(int64(parallelism), size/min(least, out.Table.FileSize)))
	for _, r := range histogram.Ranges(cmp.Or(j.Ranges, int(cores*(1+size/(cores*filesPerRange*out.Table.FileSize))))) {
		name, err := j.save(ctx, store, rangeTask{out.Table, final, r, extsort.Within(runs, r)})
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, name)
	}
	return tasks, nil
}

// WriteRange writes the files and the index of one range.
func WriteRange(ctx context.Context, store storage.Store, job *Job, name string) (_ *Written, err error) {
	var task rangeTask
	if err := load(ctx, store, name, &task); err != nil {
		return nil, err
	}
	sorter := extsort.New(job.Config.sortOptions(job.Key.Column))
	defer func() { err = errors.Join(err, sorter.Close()) }()
	sorter.Import(task.Runs, opener(ctx, store))
	if err := sorter.Finish(ctx, task.Final, task.Range, 1); err != nil {
		return nil, err
	}
	rows := sorted{sorter, sorter.Histogram(), task.Final, &task.Table}
	return job.Config.write(ctx, store, rows, []extsort.Range{task.Range})
}

// Clean removes the job's scratch objects, even if ctx has ended.
func Clean(ctx context.Context, store storage.Store, job *Job, warn func(string)) {
	ctx = context.WithoutCancel(ctx)
	var names []string
	err := store.List(ctx, job.Scratch(), "", func(object storage.Info) error {
		names = append(names, object.Name)
		return nil
	})
	if err = errors.Join(err, commit.ForEach(ctx, names, store.Delete)); err != nil && warn != nil {
		warn(fmt.Sprintf("scratch objects are left for vacuum: %v", err))
	}
}

func (j *Job) save(ctx context.Context, store storage.Store, value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	name := j.Scratch() + snapshot.NewID() + ".json"
	return name, store.Put(ctx, name, data)
}

func load(ctx context.Context, store storage.Store, name string, value any) error {
	data, err := storage.ReadAll(ctx, store, name)
	if err != nil {
		return fmt.Errorf("read an earlier task's result: %w", err)
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fault.Data("%s: an earlier task's result is damaged (%v); run the job again", storage.Locate(store, name), err)
	}
	return nil
}

// objectReader reads an object of unknown size, a request at a time.
type objectReader func(dst []byte, offset int64) error

func (read objectReader) ReadAt(dst []byte, offset int64) (int, error) {
	if err := read(dst, offset); err != nil {
		return 0, err
	}
	return len(dst), nil
}

func opener(ctx context.Context, store storage.Store) func(string) io.ReaderAt {
	return func(name string) io.ReaderAt {
		return objectReader(func(dst []byte, offset int64) error { return storage.ReadAt(ctx, store, name, "", dst, offset) })
	}
}
