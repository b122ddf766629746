package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func onDisk(f tabletest.Fixture) tabletest.Fixture {
	store, err := storage.Open(f.Context(), f.TempDir(), storage.Options{})
	f.Must(err)
	return f.On(store)
}

// killer runs a process, and kills it at its nth step. It returns what Wait does.
type killer func(f tabletest.Fixture, process *exec.Cmd, n int) error

// killAtEachStep kills each writing command ever later, until it gets to its end.
func killAtEachStep(t *testing.T, place func(tabletest.Fixture) tabletest.Fixture, kill killer) {
	for _, c := range tabletest.Commands(t) {
		if c.Args == nil {
			continue
		}
		t.Run(c.Title(), func(t *testing.T) {
			c.Before.TB = t
			for n, killed := 1, true; killed; n++ {
				f := place(c.Before)
				c.Before.CopyTo(f.Store)
				args := append(slices.Clone(c.Args), f.Store.Location())
				process := cliProcess(t, args...)
				var messages strings.Builder
				process.Stderr = &messages
				if killed = kill(f, process, n) != nil; !killed {
					t.Logf("killed at %d steps", n-1)
				}
				if rows := f.Rows(); !c.Allows(rows) || !killed && !slices.Equal(rows, c.End()) {
					t.Fatalf("step %d: the table holds %v", n, rows)
				}
				if strings.Contains(messages.String(), "orcsmith:") {
					t.Fatalf("step %d: the command failed by itself: %s", n, &messages)
				}
				mustRun(t, args...)
				c.WantDone(f)
			}
		})
	}
	killSwapsAtEachStep(t, place, kill)
}

// killSwapsAtEachStep does the same to optimize, and to its rollback.
func killSwapsAtEachStep(t *testing.T, place func(tabletest.Fixture) tabletest.Fixture, kill killer) {
	lake := tabletest.NewFixture(t)
	lake.FillLake(2)
	listed, originals, optimized := lake.ListedRows(), lake.Files(), lake.Clone()
	optimized.Optimize(tabletest.Optimizing())
	queried := optimized.Rows()
	for command, before := range map[string]tabletest.Fixture{"optimize --key=caller": lake, "rollback --to=1": optimized} {
		t.Run(command, func(t *testing.T) {
			before.TB = t
			for n, killed := 1, true; killed; n++ {
				f := place(before)
				before.CopyTo(f.Store)
				args := append(strings.Fields(command), f.Store.Location())
				if killed = kill(f, cliProcess(t, args...), n) != nil; !killed {
					t.Logf("killed at %d steps", n-1)
				}
				f.WantNoRowLost(listed, queried)
				mustRun(t, args...)
				columntest.EqualRows(t, f.ListedRows(), listed)
				f.Rollback(1)
				f.WantFiles(originals)
				f.Vacuum()
				f.WantSound()
				f.WantNoWaste()
			}
		})
	}
}

// On disk a step is a change that is seen in the folder.
func TestKillOnDisk(t *testing.T) {
	killAtEachStep(t, onDisk, func(f tabletest.Fixture, process *exec.Cmd, n int) error {
		seen, ended := f.Names(""), make(chan error, 1)
		f.Must(process.Start())
		go func() { ended <- process.Wait() }()
		for ; n > 0 && len(ended) == 0; time.Sleep(100 * time.Microsecond) {
			if now := f.Names(""); !slices.Equal(now, seen) {
				seen, n = now, n-1
			}
		}
		// It fails only if the process has ended.
		_ = process.Process.Kill()
		return <-ended
	})
}

// appendBesideACompactor runs eight appending processes at a time, and one that compacts.
func appendBesideACompactor(f tabletest.Fixture, rounds int) {
	const writers, rowsEach = 8, 50
	calls := tabletest.Calls(0, writers*rounds*rowsEach, 2, 3)
	runProcess := func(args ...string) {
		if output, err := cliProcess(f, append(args, f.Store.Location())...).CombinedOutput(); err != nil {
			f.Errorf("%s: %v\n%s", args[0], err, output)
		}
	}
	runProcess(tabletest.LoadArgs("rewrite", f.Dump(calls[:1])[0])...)
	var appenders, compactor sync.WaitGroup
	for share := range slices.Chunk(calls[1:], rounds*rowsEach) {
		var dumps []string
		for part := range slices.Chunk(share, rowsEach) {
			dumps = append(dumps, f.Dump(part)...)
		}
		appenders.Go(func() {
			for _, dump := range dumps {
				runProcess("rewrite", dump, "--append", "--to")
			}
		})
	}
	appended := make(chan bool, 1)
	compactor.Go(func() {
		for len(appended) == 0 {
			runProcess("compact")
		}
	})
	appenders.Wait()
	appended <- true
	compactor.Wait()
	f.Want(calls)

	history, err := table.History(f.Context(), f.Store, table.HistoryOptions{})
	f.Must(err)
	var operations strings.Builder
	for _, commit := range history {
		fmt.Fprint(&operations, commit.Operation[:1])
	}
	if f.Logf("commits: %s", &operations); strings.Count(operations.String(), "a") != writers*rounds {
		f.Errorf("want %d appends", writers*rounds)
	}
}

func TestAppendersBesideACompactorOnDisk(t *testing.T) {
	appendBesideACompactor(onDisk(tabletest.NewFixture(t)), 2)
}
