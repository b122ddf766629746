package sparkrpc

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/spool"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/internal/write/tasks"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Engine reads the size of the cluster. It returns an engine that has the parent
// run a load's tasks, and how many of them can run at once.
func (s Session) Engine(ctx context.Context, pieceSize int64) (engine table.Engine, slots int, err error) {
	var cluster struct{ Slots, Threads int }
	if err := s.receive(ctx, &cluster); err != nil {
		return engine, 0, err
	}
	driver := tasks.Driver{Slots: max(cluster.Slots, 1), Threads: cluster.Threads, PieceSize: pieceSize, Spread: s.spread, Warn: s.opener.Warn}
	return table.Engine(load.Delegating(driver.Load)), driver.Slots, nil
}

// spread sends some tasks, and waits for their outcomes.
func (s Session) spread(ctx context.Context, title string, job *tasks.Job, list []tasks.Task) ([]tasks.Outcome, error) {
	if err := s.send(map[string]any{"title": title, "job": job, "tasks": list}); err != nil {
		return nil, err
	}
	var reply struct {
		Outcomes []tasks.Outcome
		Failure  *tasks.Failure
	}
	switch err := s.receive(ctx, &reply); {
	case err != nil:
		return nil, err
	case reply.Failure != nil:
		return nil, reply.Failure
	case len(reply.Outcomes) != len(list):
		return nil, fmt.Errorf("the scheduler gave %d outcomes for %d tasks", len(reply.Outcomes), len(list))
	default:
		return reply.Outcomes, nil
	}
}

// RunTask reads one task, does it, and sends its outcome or its failure.
func (s Session) RunTask(ctx context.Context) error {
	var request struct {
		Job  tasks.Job
		Task tasks.Task
	}
	if err := s.receive(ctx, &request); err != nil {
		return err
	}
	job := &request.Job
	if job.Pipeline == nil {
		return fault.Usage("the request has no job")
	}
	defer heap.Limit(table.Resources(job.Budget()))()
	var outcome tasks.Outcome
	store, err := storage.Open(ctx, job.Table, job.Settings.Input.Storage)
	if err == nil {
		err = spool.Try(job.Settings.Budget.SpillDir)
	}
	if err == nil {
		outcome, err = tasks.Run(ctx, store, job, request.Task)
	}
	if err != nil {
		return s.send(map[string]any{"failure": tasks.NewFailure(err)})
	}
	return s.send(map[string]any{"outcome": outcome})
}
