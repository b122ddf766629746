package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/sparkrpc"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newStageCommand) }

func newStageCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:    "stage",
		Hidden: true,
		Short:  "Do one step of a job for the Spark or Python package",
		Long: `Do one step of a job for the Spark or Python package. Requests and replies go
through standard input and output, and a step stops when its input closes. The
messages may change between releases, so scripts should not use them.`,
		Example: "  orcsmith stage version",
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Print the protocol and the version",
		Example: "  orcsmith stage version",
		Args:    positional(),
		RunE: func(*cobra.Command, []string) error {
			return sparkrpc.SendVersion(a.stdout, buildVersion())
		},
	})
	cmd.AddCommand(
		a.driven(newRewriteCommand(a)),
		a.driven(newIngestCommand(a)),
		a.driven(newCompactCommand(a)),
		a.driven(newAlterCommand(a)),
		a.driven(newIndexCommand(a)),
		a.driven(newOptimizeCommand(a)),
		a.step("task", "Run one task of a command", sparkrpc.Session.RunTask),
		a.step("describe", "Give a table's snapshot and columns", sparkrpc.Session.Describe),
		a.step("splits", "Give the stripes that may match", sparkrpc.Session.ListSplits),
		a.step("scan", "Write some stripes' matching rows as Arrow", sparkrpc.Session.Scan),
		a.step("dataset", "Keep a table open, and scan it for Python", func(s sparkrpc.Session, ctx context.Context) error {
			return s.ServeDataset(ctx, func(err error) int { return exitCode(ctx, err) })
		}),
	)
	return cmd
}

// step makes a command that answers one request.
func (a *app) step(name, short string, answer func(sparkrpc.Session, context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: "  orcsmith stage " + name, Args: positional(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, session := sparkrpc.Listen(cmd.Context(), a.stdin, a.stdout, a.opener())
			return answer(session, ctx)
		},
	}
}

// driven makes a command ask its parent process to run the tasks. The command must pass on a.engine.
func (a *app) driven(cmd *cobra.Command) *cobra.Command {
	var pieceSize int64
	sizeFlag(cmd, &pieceSize, "piece-size", "give each task this much input (default: an equal share, from 16MiB to 4GiB)")
	cmd.GroupID = ""
	action := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, session := sparkrpc.Listen(cmd.Context(), a.stdin, a.stdout.to, a.opener())
		engine, slots, err := session.Engine(ctx, pieceSize)
		if err != nil {
			return err
		}
		if size := cmd.Flag("commit-size"); size != nil && !size.Changed {
			// One machine's commit would leave most of a cluster idle.
			if err := size.Value.Set(fmt.Sprint(table.DefaultCommitBytes * int64(slots))); err != nil {
				return err
			}
		}
		a.engine, a.stdout.to = engine, session.Output()
		cmd.SetContext(ctx)
		return action(cmd, args)
	}
	return cmd
}
