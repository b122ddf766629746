package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/internal/write/tasks"
	"github.com/orcsmith/orcsmith/table"
)

// stageProtocol is PROTOCOL in integrations/spark. Change both with the messages.
const stageProtocol = 1

func init() { register(newStageCommand) }

func newStageCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:    "stage",
		Hidden: true,
		Short:  "Do one step of a job for the Spark integration",
		Long: `Do one step of a job for the Spark integration. Requests and replies are lines of
JSON on standard input and output, and a step stops when its input closes. The
messages may change between releases, so scripts should not use them.`,
		Example: "  orcsmith stage version",
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Print the protocol and the version",
		Example: "  orcsmith stage version",
		Args:    positional(),
		RunE: func(*cobra.Command, []string) error {
			return a.sendLine(map[string]any{"protocol": stageProtocol, "version": buildVersion()})
		},
	})
	cmd.AddCommand(
		a.driven(newRewriteCommand(a)),
		a.driven(newIngestCommand(a)),
		step(a, "task", "Run one task of a rewrite", a.runTask),
		step(a, "describe", "Give a table's snapshot and columns", a.describeTable),
		step(a, "splits", "Give the stripes that may match", a.listSplits),
		step(a, "scan", "Write some stripes' matching rows as Arrow", a.scanSplits),
	)
	return cmd
}

func (a *app) sendLine(message any) error { return json.NewEncoder(a.stdout).Encode(message) }

// step makes a command that takes one request.
func step[Request any](a *app, name, short string, do func(context.Context, *Request) error) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: "  orcsmith stage " + name, Args: positional(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, requests := listen(cmd.Context(), a.stdin)
			var request Request
			if err := receive(ctx, requests, &request); err != nil {
				return err
			}
			return do(ctx, &request)
		},
	}
}

var errSchedulerLeft = errors.New("standard input was closed, so the scheduler has gone")

// listen passes on the messages of standard input. The context ends with the
// input: a process that has lost its parent must not go on writing.
func listen(ctx context.Context, input io.Reader) (context.Context, <-chan json.RawMessage) {
	ctx, cancel := context.WithCancelCause(ctx)
	messages := make(chan json.RawMessage)
	go func() {
		for decoder := json.NewDecoder(input); ctx.Err() == nil; {
			var message json.RawMessage
			if decoder.Decode(&message) != nil {
				break
			}
			select {
			case messages <- message:
			case <-ctx.Done():
			}
		}
		cancel(errSchedulerLeft)
	}()
	return ctx, messages
}

func receive(ctx context.Context, messages <-chan json.RawMessage, into any) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case message := <-messages:
		if err := json.Unmarshal(message, into); err != nil {
			return fault.Usage("the message does not match this binary's protocol: %v", err)
		}
		return nil
	}
}

// driven makes a loading command ask its parent process to run the tasks. It
// first reads the size of the cluster, then sends each stage and reads its outcomes.
func (a *app) driven(cmd *cobra.Command) *cobra.Command {
	driver := tasks.Driver{Warn: a.warn}
	sizeFlag(cmd, &driver.PieceSize, "piece-size", "give each task this much input (default: an equal share, from 16MiB to 4GiB)")
	cmd.GroupID = ""
	action := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, messages := listen(cmd.Context(), a.stdin)
		var cluster struct{ Slots, Threads int }
		if err := receive(ctx, messages, &cluster); err != nil {
			return err
		}
		wire := json.NewEncoder(a.stdout.to)
		a.stdout.to = outputMessages{wire}
		driver.Slots, driver.Threads = max(cluster.Slots, 1), cluster.Threads
		if size := cmd.Flag("commit-size"); size != nil && !size.Changed {
			// One machine's commit would leave most of a cluster idle.
			if err := size.Value.Set(fmt.Sprint(table.DefaultCommitBytes * int64(driver.Slots))); err != nil {
				return err
			}
		}
		driver.Spread = func(ctx context.Context, title string, job *tasks.Job, list []tasks.Task) ([]tasks.Outcome, error) {
			if err := wire.Encode(map[string]any{"title": title, "job": job, "tasks": list}); err != nil {
				return nil, err
			}
			return receiveOutcomes(ctx, messages, len(list))
		}
		cmd.SetContext(load.WithDelegate(ctx, driver.Load))
		return action(cmd, args)
	}
	return cmd
}

func receiveOutcomes(ctx context.Context, messages <-chan json.RawMessage, count int) ([]tasks.Outcome, error) {
	var reply struct {
		Outcomes []tasks.Outcome
		Failure  *tasks.Failure
	}
	switch err := receive(ctx, messages, &reply); {
	case err != nil:
		return nil, err
	case reply.Failure != nil:
		return nil, reply.Failure
	case len(reply.Outcomes) != count:
		return nil, fmt.Errorf("the scheduler gave %d outcomes for %d tasks", len(reply.Outcomes), count)
	default:
		return reply.Outcomes, nil
	}
}

type outputMessages struct{ wire *json.Encoder }

func (o outputMessages) Write(p []byte) (int, error) {
	return len(p), o.wire.Encode(map[string]string{"output": string(p)})
}

type taskRequest struct {
	Job  tasks.Job
	Task tasks.Task
}

func (a *app) runTask(ctx context.Context, request *taskRequest) error {
	job := &request.Job
	if job.Pipeline == nil {
		return fault.Usage("the request has no job")
	}
	defer limitMemory(table.Resources{Memory: job.Budget().Memory})()
	a.storage = job.Settings.Input.Storage
	var outcome tasks.Outcome
	store, err := a.openStore(ctx, job.Table)
	if err == nil {
		err = prepareSpillDir(job.Settings.SpillDir)
	}
	if err == nil {
		outcome, err = tasks.Run(ctx, store, job, request.Task)
	}
	if err != nil {
		return a.sendLine(map[string]any{"failure": tasks.NewFailure(err)})
	}
	return a.sendLine(map[string]any{"outcome": outcome})
}
