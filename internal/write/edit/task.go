package edit

import (
	"context"
	"fmt"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// This file is an executor's side of a compaction or an alteration.

var taskKind = remote.NewKind("edit", runTask)

// job is what an executor needs to make a rewriter.
type job struct {
	Old *layout.Definition `json:"old"`
	// Next is nil in a compaction.
	Next     *layout.Definition  `json:"next,omitempty"`
	From     []int               `json:"from,omitempty"`
	Segments []segment.Ref       `json:"segments"`
	Vectors  []segment.VectorRef `json:"vectors,omitempty"`
	// ID names the scratch folder of the runs that are divided.
	ID string `json:"id,omitempty"`
}

type step string

const (
	checkStep      step = "check"
	duplicatesStep step = "duplicates"
	orderStep      step = "order"
	writeStep      step = "write"
	// A run that is divided is sorted in pieces, and then written in ranges of keys.
	sortStep  step = "sort"
	rangeStep step = "range"
)

type task struct {
	Step step         `json:"step"`
	Runs [][]taskFile `json:"runs,omitempty"`
	// Segments are the positions in the job of those that list the files.
	Segments []int `json:"segments,omitempty"`

	Shard shard `json:"shard,omitzero"`
	// Arrival counts the rows of a divided run that come before this piece.
	Arrival int64  `json:"arrival,omitempty"`
	Range   string `json:"range,omitempty"`
	// MergedHours are those of the whole run that the range is of.
	MergedHours []int64 `json:"merged_hours,omitempty"`
}

type taskFile struct {
	Path remote.Name `json:"path"`
	// Losers is as [losers.encode] gives it.
	Losers []byte `json:"losers,omitempty"`
}

type outcome struct {
	Duplicates []taskFile `json:"duplicates,omitempty"`
	Order      []string   `json:"order,omitempty"`
	// Written has one element for each run, or for the range.
	Written     []rewritten `json:"written,omitempty"`
	Sorted      string      `json:"sorted,omitempty"`
	MergedHours []int64     `json:"merged_hours,omitempty"`
	Warnings    []string    `json:"warnings,omitempty"`
}

func runTask(ctx context.Context, store storage.Store, b budget.Budget, j *job, t task) (out outcome, err error) {
	index := segment.State{Vectors: j.Vectors}
	for _, at := range t.Segments {
		index.Segments = append(index.Segments, j.Segments[at])
	}
	r := &rewriter{redefinition: unchanged(j.Old), losers: map[string]losers{}}
	if j.Next != nil {
		r.next, r.from = j.Next, j.From
	}
	var mu sync.Mutex
	warn := func(message string) {
		mu.Lock()
		defer mu.Unlock()
		out.Warnings = append(out.Warnings, message)
	}
	if r.editor, err = newEditor(ctx, store, j.Old, index, Options{Budget: b, Warn: warn}); err != nil {
		return out, err
	}
	defer r.close()
	runs, err := r.findRuns(t.Runs)
	if err != nil {
		return out, err
	}
	switch t.Step {
	case checkStep:
		err = r.checkFiles(ctx, runs[0])
	case duplicatesStep:
		var found map[string]losers
		found, err = r.duplicatesIn(ctx, store, runs, t.Shard)
		for path, l := range found {
			out.Duplicates = append(out.Duplicates, taskFile{remote.Name(path), l.encode()})
		}
	case orderStep:
		out.Order, err = r.orderFor(ctx, runs[0])
	case writeStep:
		out.Written, err = r.writeHere(ctx, store, runs, noProgress)
	case sortStep:
		out.Sorted, out.MergedHours, err = r.sortPiece(ctx, store, j.ID, runs[0], t.Arrival)
	case rangeStep:
		var written *pipeline.Written
		if written, err = pipeline.WriteRange(ctx, store, r.stages(j.ID, t.MergedHours), t.Range); err == nil {
			out.Written = []rewritten{{written.Added, written.Features}}
		}
	default:
		err = fault.Usage("this binary has no step %q", t.Step)
	}
	return out, err
}

// findRuns finds a task's files in the index, and notes their losers.
func (r *rewriter) findRuns(named [][]taskFile) ([][]*segment.File, error) {
	live := make(map[string]*segment.File)
	for _, file := range r.view.Files() {
		live[file.Path] = file
	}
	runs := make([][]*segment.File, len(named))
	for i, run := range named {
		for _, f := range run {
			file := live[string(f.Path)]
			if file == nil {
				return nil, fmt.Errorf("the task's part of the index lacks %s", f.Path)
			}
			if runs[i] = append(runs[i], file); len(f.Losers) > 0 {
				r.losers[file.Path] = losers{}.with(f.Losers)
			}
		}
	}
	return runs, nil
}

// stages returns the pipeline's job for a run that is divided.
func (r *rewriter) stages(id string, mergedHours []int64) *pipeline.Job {
	config := r.config(r.next)
	config.MergedHours = mergedHours
	return &pipeline.Job{ID: id, Key: sortplan.Key{Column: r.next.Key}, Config: config}
}

// sortPiece numbers the rows from arrival, so that ties end up as if one process had sorted the run.
func (r *rewriter) sortPiece(ctx context.Context, store storage.Store, id string, files []*segment.File, arrival int64) (name string, mergedHours []int64, err error) {
	if !r.rezones() {
		if mergedHours, err = r.mergedHours(ctx, files); err != nil {
			return "", nil, err
		}
	}
	feed := r.converting(files, noProgress)
	name, err = pipeline.MakeRuns(ctx, store, r.stages(id, nil), func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		return feed(ctx, func(worker int, chunk shape.Chunk) error {
			chunk.Arrival += arrival
			return emit(worker, chunk)
		})
	})
	return name, mergedHours, err
}
