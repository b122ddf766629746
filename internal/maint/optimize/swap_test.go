package optimize_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/remotetest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/write/tasks"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// copying moves as object stores do, in two requests that can each fail.
type copying struct{ storage.Store }

func (s copying) Move(ctx context.Context, from, to string) error {
	data, err := storage.ReadAll(ctx, s.Store, from)
	if err == nil {
		err = s.Put(ctx, to, data)
	}
	if err == nil {
		err = s.Delete(ctx, from)
	}
	return err
}

// faultAtEachOperation runs a command on fresh lakes, until no fault strikes it. After each fault it checks
// that no row is lost, has settle finish the work, and checks that nothing else is left.
func faultAtEachOperation(t *testing.T, fresh func() tabletest.Fixture, command func(storage.Store) error, settle func(tabletest.Fixture)) {
	whole := fresh()
	whole.Index()
	listed, queried := whole.ListedRows(), whole.Rows()
	for _, mode := range faultstore.Modes() {
		for n, struck := 1, true; struck; n++ {
			f := fresh()
			faulty := faultstore.At(f.Store, n, mode)
			err := command(copying{faulty})
			if struck = faulty.Struck(); !struck {
				f.Must(err)
				t.Logf("%v at %d operations", mode, n-1)
			}
			f.WantNoRowLost(listed, queried)
			if mode != faultstore.Crash && !errors.Is(err, table.ErrOutcomeUnknown) {
				// A process that lives does not leave a swap half done.
				columntest.EqualRows(t, f.ListedRows(), listed)
			}
			settle(f)
			columntest.EqualRows(t, f.ListedRows(), listed)
			columntest.EqualRows(t, f.Rows(), queried)
			f.Vacuum()
			f.WantSound()
			f.WantNoWaste()
		}
	}
}

func optimizing(t *testing.T) func(storage.Store) error {
	return func(store storage.Store) error {
		_, err := table.Optimize(t.Context(), store, tabletest.Optimizing())
		return err
	}
}

func TestAFaultInOptimizeLosesNoRow(t *testing.T) {
	lake := newLake(t, 2)
	faultAtEachOperation(t, lake.Clone, optimizing(t), func(f tabletest.Fixture) {
		f.Optimize(tabletest.Optimizing())
		if files := f.Files(); len(files) != 2 {
			t.Fatalf("there are %d files", len(files))
		}
		back := f.Clone()
		back.Rollback(1)
		back.WantFiles(lake.Files())
	})
}

func TestAVacuumAfterAFaultLosesNoRow(t *testing.T) {
	faultAtEachOperation(t, func() tabletest.Fixture {
		f := newLake(t, 2)
		f.Index()
		return f
	}, optimizing(t), func(f tabletest.Fixture) { f.Vacuum() })
}

func TestAFaultInRollbackLosesNoRow(t *testing.T) {
	lake := newLake(t, 2)
	files := lake.Files()
	lake.Optimize(tabletest.Optimizing())
	faultAtEachOperation(t, lake.Clone, func(store storage.Store) error {
		_, err := table.Rollback(t.Context(), store, 1, table.RollbackOptions{})
		return err
	}, func(f tabletest.Fixture) {
		f.Rollback(1)
		f.WantFiles(files)
	})
}

// otherEngine is what another program may do to day=2. It returns the rows that it meant the folder to have.
var otherEngine = map[string]func(f tabletest.Fixture) []tabletest.Call{
	"appends": func(f tabletest.Fixture) []tabletest.Call {
		f.PutCalls("day=2/new.orc", tabletest.Calls(9000, 10, 2))
		return slices.Concat(tabletest.Calls(2000, 200, 2), tabletest.Calls(9000, 10, 2))
	},
	"overwrites": func(f tabletest.Fixture) []tabletest.Call {
		dropFolder(f)
		f.PutCalls("day=2/part-0.orc", tabletest.Calls(9000, 10, 2))
		return tabletest.Calls(9000, 10, 2)
	},
	"drops": func(f tabletest.Fixture) []tabletest.Call {
		dropFolder(f)
		return []tabletest.Call{}
	},
	"corrects a file": func(f tabletest.Fixture) []tabletest.Call {
		if len(f.Names("day=2/part-1.orc")) == 0 {
			return tabletest.Calls(2000, 200, 2)
		}
		f.PutCalls("day=2/part-1.orc", tabletest.Calls(9000, 10, 2))
		return slices.Concat(tabletest.Calls(2000, 100, 2), tabletest.Calls(9000, 10, 2))
	},
}

func dropFolder(f tabletest.Fixture) {
	for _, name := range f.Names("day=2/") {
		f.Must(f.Store.Delete(f.Context(), name))
	}
}

func wantCalls(f tabletest.Fixture, ofDay2 []tabletest.Call) {
	f.Helper()
	var want []string
	for folder, calls := range map[string][]tabletest.Call{"day=2/": ofDay2, "day=3/": tabletest.Calls(3000, 200, 3)} {
		for _, row := range tabletest.Rows(calls) {
			want = append(want, folder+row)
		}
	}
	columntest.EqualRows(f, f.ListedRows(), tabletest.Sorted(want))
	f.Index()
	if rows := f.Rows(); len(rows) != len(want) {
		f.Fatalf("a query gives %d rows, want %d", len(rows), len(want))
	}
}

// oneAtATime calls before ahead of each operation, and lets no two overlap with it.
func oneAtATime(store storage.Store, before func(faultstore.Op)) storage.Store {
	var mu sync.Mutex
	return faultstore.New(store, func(op faultstore.Op) faultstore.Mode {
		mu.Lock()
		defer mu.Unlock()
		before(op)
		return faultstore.None
	})
}

func TestAPartitionThatChangesIsLeftAloneAndReported(t *testing.T) {
	for name, change := range otherEngine {
		t.Run(name, func(t *testing.T) {
			f := newLake(t, 2)
			var want []tabletest.Call
			var files []string
			changed := false
			report, warnings := warned(f.On(oneAtATime(f.Store, func(op faultstore.Op) {
				if op.Method == "Create" && strings.Contains(op.Name, "day=2/") && !changed {
					want, changed = change(f), true
					files = f.Names("day=2/")
				}
			})), tabletest.Optimizing())
			wantStatuses(t, report, "changed", "optimized")
			wantWords(t, warnings, "day=2 is left as it is", "another program")
			columntest.EqualRows(t, f.Names("day=2/"), files)
			columntest.EqualRows(t, f.Names(snapshot.Replaced("day=2/")), nil)
			f.WantSound()
			wantCalls(f, want)
		})
	}
}

func TestAnotherEngineMayWriteAtAnyMoment(t *testing.T) {
	for name, change := range otherEngine {
		t.Run(name, func(t *testing.T) {
			for n, changed := 1, true; changed; n++ {
				f := newLake(t, 2)
				want := tabletest.Calls(2000, 200, 2)
				changed = false
				_, err := table.Optimize(t.Context(), oneAtATime(f.Store, func(op faultstore.Op) {
					// Moves run side by side, so one may come between the other engine's own steps.
					if op.Number == n && op.Method != "Move" {
						want = change(f)
					}
					changed = changed || op.Number == n
				}), tabletest.Optimizing())
				if !errors.Is(err, table.ErrConflict) {
					f.Must(err)
				}
				wantCalls(f, want)
			}
		})
	}
}

func TestAnotherEngineMayWriteAfterAKill(t *testing.T) {
	for name, change := range otherEngine {
		t.Run(name, func(t *testing.T) {
			for n, struck := 1, true; struck; n++ {
				f := newLake(t, 2)
				faulty := faultstore.At(f.Store, n, faultstore.Crash)
				_ = optimizing(t)(faulty)
				struck = faulty.Struck()
				want := change(f)
				f.Optimize(tabletest.Optimizing())
				wantCalls(f, want)
			}
		})
	}
}

func TestAFileThatIsReplacedAsItLeavesGoesBack(t *testing.T) {
	f := newLake(t, 2)
	var want []tabletest.Call
	report := f.On(oneAtATime(f.Store, func(op faultstore.Op) {
		if op.Method == "Move" && op.Name == "day=2/part-1.orc" {
			want = otherEngine["corrects a file"](f)
		}
	})).Optimize(tabletest.Optimizing())
	wantStatuses(t, report, "changed", "optimized")
	wantCalls(f, want)
}

func TestAFolderThatRefusesMovesIsLeftAsItWas(t *testing.T) {
	for _, refused := range []string{"Move day=2/part-", "Move day=2/part-1", "Delete day=2/"} {
		f := newLake(t, 2)
		files := f.Files()
		report, warnings := warned(f.On(faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
			if strings.HasPrefix(op.Method+" "+op.Name, refused) {
				return faultstore.Fail
			}
			return faultstore.None
		})), tabletest.Optimizing())
		wantStatuses(t, report, "unwritable", "optimized")
		wantWords(t, warnings, "injected fault")
		f.WantSound()
		if report, warnings := rollBack(f, 1); report.FilesRestored != 2 || warnings != "" {
			t.Errorf("got %+v, %s", report, warnings)
		}
		f.WantFiles(files)
	}
}

// moveAside does one move of the newest snapshot's first swap, unless that is done.
func moveAside(f tabletest.Fixture, name string) error {
	swap := f.Latest().Swaps[0]
	for _, file := range swap.Out {
		if swap.Folder+file.Name == name && len(f.Names(name)) > 0 {
			return f.Store.Move(f.Context(), name, swap.Kept(file))
		}
	}
	return nil
}

func TestAChecksumFileDoesNotReviveAnOverwrittenPartition(t *testing.T) {
	f := newLake(t, 2)
	f.Must(f.Store.Put(t.Context(), "day=2/.part-1.orc.crc", []byte("crc")))
	_ = optimizing(t)(faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Method == "Move" && strings.HasPrefix(op.Name, "day=2/") {
			return faultstore.Crash
		}
		return faultstore.None
	}))
	f.Must(moveAside(f, "day=2/part-0.orc"))
	for _, name := range f.Names("day=2/") {
		if !strings.HasSuffix(name, ".crc") {
			f.Must(f.Store.Delete(t.Context(), name))
		}
	}
	f.Index()
	wantCalls(f, nil)
}

func TestOurOwnCommandsMayRunAtAnyMoment(t *testing.T) {
	for name, rival := range map[string]func(tabletest.Fixture){
		"optimize": func(f tabletest.Fixture) { f.Optimize(tabletest.Optimizing()) },
		"vacuum":   func(f tabletest.Fixture) { f.Vacuum() },
		"rollback": func(f tabletest.Fixture) {
			if len(f.Latest().Swaps) > 0 {
				f.Rollback(1)
			}
		},
		"index": func(f tabletest.Fixture) {
			_, err := table.Index(t.Context(), f.Store, table.IndexOptions{Lookups: []string{"id"}, Bloom: []string{"version"}, Resources: tabletest.Resources()})
			f.Must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			for n, met := 1, true; met; n++ {
				f := newLake(t, 2)
				f.Index()
				listed, queried := f.ListedRows(), f.Rows()
				met = false
				err := optimizing(t)(oneAtATime(f.Store, func(op faultstore.Op) {
					// A move that is already on its way cannot be called back.
					if met = met || op.Number == n; op.Number == n && (name != "rollback" || op.Method != "Move") {
						f.WantNoRowLost(listed, queried)
						rival(f)
					}
				}))
				if err != nil {
					t.Fatalf("at operation %d: %v", n, err)
				}
				columntest.EqualRows(t, f.ListedRows(), listed)
				columntest.EqualRows(t, f.Rows(), queried)
				if found, _ := f.Query(0, "id = 3007 AND version = 1"); len(found) != 1 {
					t.Fatalf("at operation %d: found %q", n, found)
				}
				f.WantSound()
			}
		})
	}
}

func TestAVacuumOnAFullDiskSparesAnUnsettledSwap(t *testing.T) {
	f := newLake(t, 1)
	listed := f.ListedRows()
	_ = optimizing(t)(faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Method == "Move" && op.Name == "day=2/part-1.orc" {
			return faultstore.Crash
		}
		return faultstore.None
	}))
	f.Must(moveAside(f, "day=2/part-0.orc"))
	if strays := f.WantWhole().Stray; len(strays) != 2 || !strings.Contains(strays[1].Detail, "twice") {
		t.Errorf("verify finds %v", strays)
	}
	before := f.Names(snapshot.ReplacedFolder)
	// Whether it fails depends on what else it finds to delete.
	_, _ = table.Vacuum(t.Context(), full{f.Store}, tabletest.VacuumAll())
	columntest.EqualRows(t, f.Names(snapshot.ReplacedFolder), before)
	f.Vacuum()
	columntest.EqualRows(t, f.ListedRows(), listed)
}

type full struct{ storage.Store }

func (full) Move(context.Context, string, string) error { return syscall.ENOSPC }

func TestTasksGiveTheRowsOfOneProcess(t *testing.T) {
	f := newLake(t, 3)
	alone := f.Clone()
	want, options := alone.Optimize(tabletest.Optimizing()), tabletest.Optimizing()
	spreader := remotetest.Twice(t, f.Store)
	spreader.PieceSize = 1
	options.Engine = table.Engine(tasks.Engine(spreader))
	for i, p := range f.Optimize(options).Partitions {
		if other := want.Partitions[i]; p.Status != "optimized" || p.Digest != other.Digest || p.FilesAfter != other.FilesAfter {
			t.Errorf("got %+v, want %+v", p, other)
		}
	}
	columntest.EqualRows(t, f.ListedRows(), alone.ListedRows())
	f.WantSound()
	remotetest.WantNoOrphans(t, f.Store)
}
