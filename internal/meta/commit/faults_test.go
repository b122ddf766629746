package commit_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

// atEachOperation calls try with 1, 2 and so on, until it reports that the
// command had fewer operations.
func atEachOperation(t *testing.T, c tabletest.Command, try func(f tabletest.Fixture, n int) (reached bool)) {
	n := 1
	defer func() {
		if t.Failed() {
			t.Logf("that was at operation %d", n)
		}
	}()
	for c.Before.TB = t; try(c.Before.Clone(), n) && !t.Failed(); {
		n++
	}
	if n < 5 {
		t.Errorf("the command had only %d operations", n)
	}
}

func TestFaultAtEachOperation(t *testing.T) {
	for _, c := range tabletest.Commands(t) {
		for _, mode := range faultstore.Modes() {
			t.Run(fmt.Sprint(c.Title(), "/", mode), func(t *testing.T) {
				atEachOperation(t, c, func(f tabletest.Fixture, n int) bool { return survivesFault(f, c, n, mode) })
			})
		}
	}
}

func survivesFault(f tabletest.Fixture, c tabletest.Command, n int, mode faultstore.Mode) (struck bool) {
	faulty := faultstore.At(f.Store, n, mode)
	err := c.Run(f.Context(), faulty)
	if !faulty.Struck() {
		f.Must(err)
	} else if mode != faultstore.Fail && !faulty.Ops()[n-1].Writes() {
		// To the store, this is the same as a failed read or a crash at the next write.
		return true
	}
	switch rows := f.Rows(); {
	case err == nil:
		columntest.EqualRows(f, rows, c.End())
	case !c.Allows(rows):
		f.Fatalf("after %q the table holds %v", err, rows)
	case errors.Is(err, table.ErrData), errors.Is(err, table.ErrUsage):
		f.Fatalf("a failure of the store is blamed on the user: %v", err)
	}
	f.Must(c.Run(f.Context(), f.Store))
	c.WantDone(f)
	return faulty.Struck()
}

// The rival commits, and then vacuums with both ages at zero.
func TestWriterPausedAcrossAVacuum(t *testing.T) {
	extra := tabletest.Calls(1000, 2, 9)
	for _, c := range tabletest.Commands(t) {
		t.Run(c.Title(), func(t *testing.T) {
			atEachOperation(t, c, func(f tabletest.Fixture, n int) (paused bool) {
				err := c.Run(f.Context(), pausing(f, n, func() {
					options := tabletest.CallOptions(table.Append)
					if c.Name == "alter" {
						// The rival takes the table's settings, whether or not they have changed yet.
						options = table.RewriteOptions{Mode: table.Append, Resources: options.Resources}
					}
					f.Load(options, extra[:1])
					f.Load(options, extra[1:])
					f.Vacuum()
					paused = true
				}))
				if err != nil && !errors.Is(err, table.ErrConflict) && (c.Name != "rollback" || !errors.Is(err, table.ErrUsage)) {
					t.Fatalf("got %v, want success or a conflict", err)
				}
				f.WantWhole()
				rows := f.Rows()
				own := slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(tabletest.Rows(extra), row) })
				if err == nil && !slices.Equal(own, c.End()) || !c.Allows(own) {
					t.Fatalf("after %v the table holds %v", err, rows)
				}
				replacesAll := slices.Contains([]string{"create", "overwrite", "rollback"}, c.Name)
				if paused && len(rows) != len(own)+len(extra) && (err != nil || !replacesAll) {
					t.Fatalf("the rival's rows are lost: %v", rows)
				}
				return paused
			})
		})
	}
}

func pausing(f tabletest.Fixture, n int, rival func()) *faultstore.Store {
	return faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Number == n {
			rival()
		}
		return faultstore.None
	})
}

// A snapshot remembers only its latest ancestors, and a number that a vacuum
// freed can be created again. The writer then cannot tell whether it was first.
func TestWriterPausedForManyCommitsClaimsNothing(t *testing.T) {
	f := tabletest.NewFixture(t)
	calls := tabletest.Calls(0, 22, 2)
	f.Append(calls[1:2])
	paused := f.Interrupted(func() {
		f.Append(slices.Collect(slices.Chunk(calls[2:], 1))...)
		f.Vacuum()
	})
	_, err := table.Rewrite(t.Context(), paused.Store, f.Dump(calls[:1]), tabletest.CallOptions(table.Append))
	f.WantError(err, commit.ErrUnknown, "orcsmith history")
	f.Want(calls[1:])
	f.Vacuum()
	f.WantNoWaste()
}
