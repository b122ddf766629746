// Command orcsmith rewrites dumps of event records into small, sorted ORC files,
// and queries them through an index of their stripes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitData        = 3
	exitConflict    = 4
	exitUnhealthy   = 5
	exitInterrupted = 130
)

func main() {
	os.Exit(run(interruptible(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// interruptible returns a context that the first interrupt ends, so that the
// command can clean up. A second one ends the process at once.
func interruptible() context.Context {
	// A closed pipe then fails the write, and the command still cleans up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(exitInterrupted)
	}()
	return ctx
}

// run executes a command line and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := newApp(stdin, stdout, stderr)
	root := newRootCommand(a)
	started := false
	noteStart(root, &started)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	cmd, err := root.ExecuteContextC(ctx)
	a.stopProgress()
	if err != nil && !started {
		err = fault.Usage("%w\nUsage: %s\nRun '%s --help' for flags and examples.", err, usageLine(cmd), cmd.CommandPath())
	}
	if err == nil {
		err = a.stdout.err
	}
	code := exitCode(ctx, err)
	switch code {
	case exitDone:
	case exitInterrupted:
		fmt.Fprintln(a.stderr, "orcsmith: interrupted")
	default:
		fmt.Fprintln(a.stderr, "orcsmith:", err)
	}
	return code
}

// noteStart sets started when a command's own code begins. Any error before that
// comes from parsing the command line.
func noteStart(cmd *cobra.Command, started *bool) {
	if action := cmd.RunE; action != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return action(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteStart(child, started)
	}
}

func usageLine(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.UseLine()
}

func exitCode(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, fault.ErrUsage):
		return exitUsage
	case errors.Is(err, fault.ErrData):
		return exitData
	case errors.Is(err, fault.ErrConflict):
		return exitConflict
	case errors.Is(err, errUnhealthy):
		return exitUnhealthy
	case errors.Is(err, errClosedPipe):
		return exitDone
	default:
		return exitFailed
	}
}
