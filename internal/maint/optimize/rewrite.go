package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// This file rewrites and proves partitions, on the driver or as a task. It changes no folder.

const (
	// leastGain is the share of bytes that must be saved, unless files are merged.
	leastGain = 0.05
	// A bucket must stay one file.
	bucketFileSize  = 1 << 50
	leastLaneMemory = 128 << 20
)

// writeFiles is a variable so that a test can put a faulty writer in its place.
var writeFiles = pipeline.Run

// A task is the inputs of some partitions.
var taskKind = remote.NewKind("optimize", func(ctx context.Context, store storage.Store, b budget.Budget, plan *layout.LakePlan, inputs [][]segment.Source) ([]rewritten, error) {
	return rewriter{store: store, plan: *plan, budget: b, progress: func(int64) {}, writers: newWriters(b)}.rewriteAll(ctx, inputs, func() {})
})

var errStagedGone = commit.Overtaken("a vacuum took this run's files for orphans (is its --orphan-age too short?)")

// disproof says that new files do not hold the rows of the old.
type disproof struct{ error }

func (d disproof) Unwrap() error { return fault.ErrData }

// rewritten is what became of a partition's inputs.
type rewritten struct {
	// Status is empty if Files are proved, and staged to take the place of Replaced.
	Status   Status           `json:"status,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Files    []segment.Source `json:"files,omitempty"`
	Replaced []segment.Source `json:"replaced,omitempty"`
	Digest   digest           `json:"digest"`
	Elapsed  time.Duration    `json:"elapsed"`
}

type rewriter struct {
	store    storage.Store
	plan     layout.LakePlan
	budget   budget.Budget
	progress func(bytes int64)
	writers  *pipeline.Writers
}

func newWriters(b budget.Budget) *pipeline.Writers {
	return &pipeline.Writers{Most: max(1, min(2*b.Threads, int(b.Memory/leastLaneMemory)))}
}

// lanes returns how many partitions to rewrite side by side. One alone leaves threads idle between its
// steps, but each lane has only its share of the memory.
func lanes(b budget.Budget, inputs [][]segment.Source) int {
	const memoryPerByte = 2
	need := int64(leastLaneMemory)
	for _, files := range inputs {
		need = max(need, memoryPerByte*sizeOf(files))
	}
	return max(1, min(b.Threads, len(inputs), int(b.Memory/need)))
}

// rewriteAll calls finished after each partition.
func (w rewriter) rewriteAll(ctx context.Context, inputs [][]segment.Source, finished func()) ([]rewritten, error) {
	n := lanes(w.budget, inputs)
	w.budget.Memory, w.budget.Threads = w.budget.Memory/int64(n), w.budget.Threads/n
	all := make([]rewritten, len(inputs))
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(n)
	// With the largest first, the lanes end together, and a writer goes on to a partition like its last.
	order := make([]int, len(inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizeOf(inputs[b]), sizeOf(inputs[a])) })
	for _, i := range order {
		tasks.Go(func() (err error) {
			began := time.Now()
			if all[i], err = w.rewrite(ctx, inputs[i]); err == nil {
				all[i].Elapsed = time.Since(began) / time.Duration(n)
				finished()
			}
			return err
		})
	}
	return all, tasks.Wait()
}

func (w rewriter) rewrite(ctx context.Context, inputs []segment.Source) (out rewritten, _ error) {
	folder, _ := path.Split(inputs[0].Path)
	staging := &staging{folder: folder, tag: tagOf(w.plan), id: snapshot.NewID()}
	err := w.rewriteInto(ctx, staging, inputs, &out)
	if out.Status, out.Reason = fateOf(err); err != nil && (out.Status == "" || ctx.Err() != nil) {
		return out, err
	}
	if err == nil && !gains(out.Replaced, staging.files, staging.tag) {
		out.Status = NoGain
	}
	if out.Status != "" {
		return rewritten{Status: out.Status, Reason: out.Reason}, commit.ForEach(ctx, staging.names, w.store.Delete)
	}
	for _, f := range staging.files {
		f.Path = snapshot.PathOf(f.Path)
		out.Files = append(out.Files, f)
	}
	slices.SortFunc(out.Files, func(a, b segment.Source) int { return strings.Compare(a.Path, b.Path) })
	return out, nil
}

func (w rewriter) rewriteInto(ctx context.Context, staging *staging, inputs []segment.Source, out *rewritten) error {
	groups, empty, err := groupFiles(ctx, w.store, inputs, w.plan.KeepBuckets)
	if err != nil {
		return err
	}
	out.Replaced = empty
	for _, g := range groups {
		first := len(staging.files)
		read, err := w.write(ctx, g, staging)
		if err != nil {
			return err
		}
		if err := w.prove(ctx, g, read, staging.files[first:]); err != nil {
			return err
		}
		out.Replaced = append(out.Replaced, g.files...)
		out.Digest.add(read)
	}
	return nil
}

// gains reports whether the new files are worth a swap. Files of another plan always give way, as the user asked for this one.
func gains(before, after []segment.Source, tag string) bool {
	replanned := slices.ContainsFunc(before, func(f segment.Source) bool { return !slices.Contains([]string{"", tag}, snapshot.PlanOf(f.Path)) })
	saved := 1 - float64(sizeOf(after))/float64(sizeOf(before))
	return len(after) > 0 && (replanned || saved >= leastGain || saved >= 0 && len(after) < len(before))
}

// config returns how the pipeline writes a group's rows.
func (w rewriter) config(g *group, staging *staging) pipeline.Config {
	config := pipeline.Config{Budget: w.budget, Lake: &pipeline.Lake{
		Timekeeping: g.timekeeping, NextName: func() string { return staging.nextName(g.bucket) }, Written: staging.add,
		Writers: w.writers, Source: segment.Totals{Rows: g.rows, Bytes: sizeOf(g.files)},
	}}
	if config.Table, config.Planned = fitPlan(w.plan, g.schema); g.bucket != (bucket{}) {
		config.Table.FileSize = bucketFileSize
	}
	return config
}

// write stages a group's rows, and returns their digest as they were before the sorter and the writer saw them.
func (w rewriter) write(ctx context.Context, g *group, staging *staging) (read digest, err error) {
	_, err = writeFiles(ctx, w.store, func(ctx context.Context, emit func(int, shape.Chunk) error) (err error) {
		read, err = w.digestOf(ctx, g.feed(w.store, g.files, w.budget, w.progress), emit)
		return err
	}, w.config(g, staging))
	return read, err
}

// prove reads the new files back from the store.
func (w rewriter) prove(ctx context.Context, g *group, want digest, written []segment.Source) error {
	got, err := w.digestOf(ctx, g.feed(w.store, written, w.budget, func(int64) {}), func(int, shape.Chunk) error { return nil })
	switch {
	case errors.Is(err, fault.ErrData):
	case errors.Is(err, storage.ErrNotFound):
		return errStagedGone
	case err != nil:
		return err
	case got == want && want.Rows == g.rows:
		return nil
	default:
		err = fmt.Errorf("the originals declare %d rows and gave %d with the digest %v, but the new files have %d with %v", g.rows, want.Rows, want, got.Rows, got)
	}
	return disproof{fmt.Errorf("%s: the proof failed, so the partition was not changed: %w. That is a fault in orcsmith, the machine or the store: please report it",
		storage.Locate(w.store, path.Dir(g.files[0].Path)), err)}
}

// digestOf passes a feed's chunks on, and returns their digest.
func (w rewriter) digestOf(ctx context.Context, feed pipeline.Feed, emit func(int, shape.Chunk) error) (sum digest, _ error) {
	digesters := make([]digester, w.budget.Threads)
	err := feed(ctx, func(worker int, chunk shape.Chunk) error {
		digesters[worker].observe(chunk.Batch)
		return emit(worker, chunk)
	})
	for _, d := range digesters {
		sum.add(d.digest)
	}
	return sum, err
}

// staging names and lists a partition's new files. They wait among the replaced ones, where engines
// do not look, and where our own readers find them from the commit on.
type staging struct {
	folder, tag, id string

	mu    sync.Mutex
	names []string
	files []segment.Source
}

func (s *staging) nextName(b bucket) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := snapshot.Replaced(s.folder + b.prefix + snapshot.OptimizedName(s.tag, s.id, len(s.names)) + b.suffix + ".orc")
	s.names = append(s.names, name)
	return name
}

func (s *staging) add(file segment.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = append(s.files, file)
}
