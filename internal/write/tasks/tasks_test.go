package tasks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

func openFolder(t *testing.T) storage.Store {
	store, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func objects(t *testing.T, store storage.Store) (names []string) {
	err := store.List(t.Context(), "", "", func(object storage.Info) error {
		names = append(names, object.Name)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// rewrite loads 1,000 rows into store, with run as the scheduler's way to do a task.
func rewrite(t *testing.T, store storage.Store, run func(*Job, Task) (Outcome, error)) error {
	dump, text := filepath.Join(t.TempDir(), "dump.csv"), []byte("id,note\n")
	for i := range 1000 {
		text = fmt.Appendf(text, "%d,note %d\n", i*7%1000, i)
	}
	if err := os.WriteFile(dump, text, 0o600); err != nil {
		t.Fatal(err)
	}
	driver := Driver{Slots: 2, Threads: 1, Warn: func(message string) { t.Error(message) }}
	driver.Spread = func(_ context.Context, _ string, job *Job, tasks []Task) (outcomes []Outcome, err error) {
		outcomes = make([]Outcome, len(tasks))
		for i := 0; i < len(tasks) && err == nil; i++ {
			outcomes[i], err = run(job, tasks[i])
		}
		return outcomes, err
	}
	settings := load.Settings{Operation: snapshot.Rewrite, Asked: layout.Definition{Key: "id"}, Engine: load.Delegating(driver.Load)}
	_, err := load.Files(t.Context(), store, []string{dump}, settings, load.Events{})
	return err
}

// stalled holds up an attempt as it starts a data file.
type stalled struct {
	storage.Store
	arrived, resume chan struct{}
}

func (s stalled) Create(ctx context.Context, name string) (storage.Upload, error) {
	if strings.HasSuffix(name, ".orc") {
		close(s.arrived)
		<-s.resume
	}
	return s.Store.Create(ctx, name)
}

func TestAttemptThatOutlivesTheJobLeavesNothing(t *testing.T) {
	store := openFolder(t)
	slow, late := stalled{store, make(chan struct{}), make(chan struct{})}, make(chan error, 1)
	err := rewrite(t, store, func(job *Job, task Task) (Outcome, error) {
		if task.Range != "" {
			go func() {
				_, err := Run(t.Context(), slow, job, task)
				late <- err
			}()
			<-slow.arrived
		}
		return Run(t.Context(), store, job, task)
	})
	if err != nil {
		t.Fatal(err)
	}
	committed := objects(t, store)
	close(slow.resume)
	if err := <-late; err == nil {
		t.Error("the late attempt succeeded")
	}
	if now := objects(t, store); !slices.Equal(now, committed) {
		t.Errorf("the table had %v, and now has %v", committed, now)
	}
}

func TestExecutorWithAnotherDiskIsRefused(t *testing.T) {
	drivers, executors := openFolder(t), openFolder(t)
	err := rewrite(t, drivers, func(job *Job, task Task) (Outcome, error) { return Run(t.Context(), executors, job, task) })
	if err == nil || !strings.Contains(err.Error(), "do not share") {
		t.Errorf("got %v", err)
	}
	if left := append(objects(t, drivers), objects(t, executors)...); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestFailureKeepsItsClassAndFile(t *testing.T) {
	failure := NewFailure(&source.FileError{Location: "a.csv", Err: fault.Data("line 3 is bad")})
	file, ok := errors.AsType[*source.FileError](error(failure))
	if !ok || file.Location != "a.csv" || !errors.Is(failure, fault.ErrData) || errors.Is(failure, fault.ErrUsage) {
		t.Errorf("got %#v", failure)
	}
}
