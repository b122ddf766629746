package edit

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// This file is the driver's side of the tasks that only read, and what all tasks need.

func fileCost(file *segment.File) int64 { return file.Size + remote.FileCost }

func runCost(files []*segment.File) (cost int64) {
	for _, file := range files {
		cost += fileCost(file)
	}
	return cost
}

// tooLarge reports whether a run would keep one task busy long after the others.
func tooLarge(files []*segment.File, piece int64) bool { return runCost(files) > piece+piece/2 }

func (r *rewriter) newJob() *job {
	j := &job{Old: r.old, Segments: r.view.Snapshot.Index.Segments, Vectors: r.view.Snapshot.Index.Vectors, ID: snapshot.NewID()}
	if r.next != r.old {
		j.Next, j.From = r.next, r.from
	}
	return j
}

// newTask names only the segments that list the files, so that a task of a large table opens few.
func (r *rewriter) newTask(s step, runs ...[]*segment.File) task {
	if r.segmentOf == nil {
		r.segmentOf = r.view.SegmentsByPath()
	}
	t := task{Step: s, Runs: make([][]taskFile, len(runs))}
	for i, files := range runs {
		for _, file := range files {
			t.Runs[i] = append(t.Runs[i], taskFile{remote.Name(file.Path), r.losers[file.Path].encode()})
			t.Segments = append(t.Segments, r.segmentOf[file.Path])
		}
	}
	slices.Sort(t.Segments)
	t.Segments = slices.Compact(t.Segments)
	return t
}

func (r *rewriter) ask(ctx context.Context, title string, tasks []task) ([]outcome, error) {
	outcomes, err := taskKind.Ask(ctx, r.Spreader, r.table.Store, title, r.newJob(), tasks)
	r.passOnWarnings(outcomes)
	return outcomes, err
}

func (r *rewriter) passOnWarnings(outcomes []outcome) {
	warn := onceEach(r.Warn)
	for _, out := range outcomes {
		for _, message := range out.Warnings {
			warn(message)
		}
	}
}

func (r *rewriter) checkAsTasks(ctx context.Context, files []*segment.File) error {
	var tasks []task
	for _, piece := range remote.Pack(files, r.Spreader.Piece(runCost(files)), fileCost) {
		tasks = append(tasks, r.newTask(checkStep, piece))
	}
	_, err := r.ask(ctx, "check the values", tasks)
	return err
}

func (r *rewriter) orderAsTask(ctx context.Context, files []*segment.File) ([]string, error) {
	outcomes, err := r.ask(ctx, "plan the order", []task{r.newTask(orderStep, files)})
	if err != nil {
		return nil, err
	}
	return outcomes[0].Order, nil
}

// duplicatesAsTasks divides a large group by its record keys. Each of those tasks
// reads the keys of the whole group, but sorts only its own.
func (r *rewriter) duplicatesAsTasks(ctx context.Context, groups [][]*segment.File) (map[string]losers, error) {
	piece := r.Spreader.Piece(runCost(slices.Concat(groups...)))
	var tasks []task
	var small [][]*segment.File
	for _, files := range groups {
		if !tooLarge(files, piece) {
			small = append(small, files)
			continue
		}
		t := r.newTask(duplicatesStep, files)
		t.Shard.Of = uint64(min(int64(r.Spreader.Width()), 1+runCost(files)/piece))
		for ; t.Shard.Number < t.Shard.Of; t.Shard.Number++ {
			tasks = append(tasks, t)
		}
	}
	for _, some := range remote.Pack(small, piece, runCost) {
		tasks = append(tasks, r.newTask(duplicatesStep, some...))
	}
	outcomes, err := r.ask(ctx, "find the duplicates", tasks)
	found := map[string]losers{}
	for _, out := range outcomes {
		for _, f := range out.Duplicates {
			found[string(f.Path)] = found[string(f.Path)].with(f.Losers)
		}
	}
	return found, err
}
