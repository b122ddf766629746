package tasks_test

import (
	"testing"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/testing/remotetest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/write/tasks"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func TestTasksReadTheSnapshotThatTheDriverFound(t *testing.T) {
	store, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	tabletest.Check(t, err)
	from, to, calls := tabletest.NewFixture(t).On(store), tabletest.NewFixture(t), tabletest.Calls(0, 30, 2, 3)
	calls[29].Note = "new"
	from.Append(calls[:20], calls[20:])
	_, err = table.ExportIceberg(t.Context(), store, table.ExportOptions{})
	from.Must(err)
	from.Delete("id = 0")

	spreader := remotetest.Spreader(t, func(_, _ string, attempt remotetest.Attempt) (remote.Reply, error) {
		from.Delete("id < 10")
		return attempt(to.Store)
	})
	spreader.PieceSize = 1
	options := table.RewriteOptions{Engine: table.Engine(tasks.Engine(spreader)), Resources: tabletest.Resources()}
	_, err = table.Rewrite(t.Context(), to.Store, []string{store.Location()}, options)
	to.Must(err)
	to.Want(calls[1:])
	if got := to.Latest(); len(got.Definition.Partitions) != 1 || got.Ledger.Runs[0].Records != from.Latest().Ledger.Runs[0].Records {
		t.Errorf("the copy has %+v and %+v", got.Definition, got.Ledger)
	}
}

func TestTasksWriteTheLayout(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 60, 2, 3)
	spreader := remotetest.Spreader(t, func(_, _ string, attempt remotetest.Attempt) (remote.Reply, error) { return attempt(f.Store) })
	spreader.PieceSize = 1
	options := tabletest.CallOptions(table.Append)
	options.Engine, options.Layout = table.Engine(tasks.Engine(spreader)), layout.Lookup
	f.Load(options, calls[:30])
	options.Layout = ""
	f.Load(options, calls[30:])
	f.Want(calls)
	report, err := table.Inspect(t.Context(), f.Store, table.InspectOptions{})
	f.Must(err)
	for _, file := range report.Files {
		if file.RowGroupRows != layout.LookupRowGroupRows {
			t.Errorf("%s has row groups of %d rows", file.Path, file.RowGroupRows)
		}
	}
}
