package commit_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

// Whichever command is overtaken by whichever, the table ends as if they had
// run one after the other, or the loser reports a conflict and changes nothing.
func TestEveryPairOfRivals(t *testing.T) {
	commands := tabletest.Commands(t)
	commands = slices.DeleteFunc(commands, func(c tabletest.Command) bool { return c.Name == "create" || c.Name == "first ingest" })
	for _, slow := range commands {
		t.Run(slow.Title(), func(t *testing.T) {
			rivals := slices.DeleteFunc(slices.Clone(commands), func(c tabletest.Command) bool { return c.Merge != slow.Merge })
			before := rivals[0].Before
			before.TB = t
			for _, rival := range rivals {
				f := before.Clone()
				var serial tabletest.Fixture
				err := slow.Run(t.Context(), f.Interrupted(func() {
					f.Must(rival.Run(t.Context(), f.Store))
					serial = f.Clone()
				}).Store)
				t.Logf("overtaken by %s: %v", rival.Name, err)
				if err == nil {
					f.Must(slow.Run(t.Context(), serial.Store))
				} else if errors.Is(err, table.ErrUsage) {
					// The rival has altered what the command names.
					f.WantError(slow.Run(t.Context(), serial.Store), table.ErrUsage, err.Error()[:16])
				} else if f.WantError(err, table.ErrConflict, ""); !slices.Contains([]string{"overwrite", "overwrite partitions", "rollback", "index", "write"}, slow.Name) {
					t.Fatal("the command should have started again")
				}
				columntest.EqualRows(t, f.Rows(), serial.Rows())
				f.WantWhole()
			}
		})
	}
}

func TestRacingCorrectionsCreateOneTable(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 20, 2, 3)
	var writers sync.WaitGroup
	for version := 1; version <= 8; version++ {
		dump := f.Dump(tabletest.Revised(calls, version))
		writers.Go(func() {
			if _, err := table.Rewrite(t.Context(), f.Store, dump, tabletest.Correcting()); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	f.Want(tabletest.Revised(calls, 8))
}
