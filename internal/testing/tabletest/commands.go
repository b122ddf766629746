package tabletest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Command is one way to write to a table. Running it twice does no harm.
type Command struct {
	Name string
	// Merge is set if the table is in merge mode, and has deletion vectors.
	Merge  bool
	Before Fixture
	// Run does through the library what Args do when the table's location follows them.
	Run  func(context.Context, storage.Store) error
	Args []string
	// States are the rows that the table may hold on the way, and then at the end.
	States [][]string
}

// Title tells the command from all others.
func (c Command) Title() string {
	if c.Merge {
		return c.Name + " in merge mode"
	}
	return c.Name
}

// End returns the rows after the command.
func (c Command) End() []string { return c.States[len(c.States)-1] }

// Allows reports whether the rows are one of the command's states.
func (c Command) Allows(rows []string) bool {
	return slices.ContainsFunc(c.States, func(state []string) bool { return slices.Equal(state, rows) })
}

// WantDone checks that the command's work and audit entries are all there, and that a vacuum
// removes all else that its tries have left.
func (c Command) WantDone(f Fixture) {
	f.Helper()
	f.Vacuum()
	columntest.EqualRows(f, f.Rows(), c.End())
	f.WantSound()
	f.WantNoWaste()
	trail, err := table.Audit(f.Context(), f.Store, table.AuditOptions{})
	if f.Must(err); len(trail.Problems) > 0 || trail.Checked != f.Latest().Number {
		f.Fatalf("%d of %d commits have an audit entry, with problems %v", trail.Checked, f.Latest().Number, trail.Problems)
	}
}

// LoadArgs returns the command line that loads a source as [CallOptions] do, but for
// the table's location at its end.
func LoadArgs(command, source string, flags ...string) []string {
	return slices.Concat([]string{command, source}, flags, strings.Fields("--key caller --sort id --bloom id --partition-by day(at) --header --to"))
}

func rewriting(name string, before Fixture, calls []Call, options table.RewriteOptions, flags string, states ...[]string) Command {
	sources := before.Dump(calls)
	return Command{name, false, before, func(ctx context.Context, store storage.Store) error {
		_, err := table.Rewrite(ctx, store, sources, options)
		return err
	}, LoadArgs("rewrite", sources[0], strings.Fields(flags)...), states}
}

func erasing(before Fixture, old []Call) Command {
	before.Dir = before.TempDir()
	return Command{"erase", false, before, func(ctx context.Context, store storage.Store) error {
		options := table.EraseOptions{UpkeepOptions: table.UpkeepOptions{Resources: Resources()}, SkipOtherColumns: true}
		report, err := table.Erase(ctx, store, []predicate.List{{Columns: []string{"caller"}, Values: []string{"103"}}}, options)
		if err == nil && len(report.Failures) > 0 {
			err = errors.New(report.Failures[0])
		}
		return err
	}, []string{"erase", "--in", "caller=" + before.Write("list.txt", "103\n")}, [][]string{Rows(old), Rows(Without(old, func(c Call) bool { return c.Caller == 103 }))}}
}

// ingesting makes two commits, the first with a bad record.
func ingesting(name string, before Fixture, old, fresh []Call) Command {
	before.Dir = before.TempDir()
	before.Write("1.csv", CSV(fresh[:4])+"a bad record\n")
	before.Write("2.csv", CSV(fresh[4:]))
	options := table.IngestOptions{RewriteOptions: CallOptions(table.Append), CommitBytes: 1}
	options.Input.MaxBad = 1
	return Command{name, false, before, func(ctx context.Context, store storage.Store) error {
		_, err := table.Ingest(ctx, store, []string{before.Dir}, options)
		return err
	}, LoadArgs("ingest", before.Dir, "--commit-size=1", "--max-bad=1"), [][]string{Rows(old), Rows(old, fresh[:4]), Rows(old, fresh)}}
}

// Commands returns every command that writes, most on a table of two partitions. Those that take rows
// out of files, or might bring them back, come again in merge mode.
func Commands(t testing.TB) []Command {
	commands := commandsIn(t, table.CopyMode)
	for _, c := range commandsIn(t, table.MergeMode) {
		if slices.Contains([]string{"overwrite partitions", "correct", "delete", "compact", "alter", "rollback", "vacuum", "index"}, c.Name) {
			c.Merge = true
			commands = append(commands, c)
		}
	}
	return commands
}

func commandsIn(t testing.TB, mode table.WriteMode) []Command {
	empty, filled := NewFixture(t), NewFixture(t)
	first, second, fresh := Calls(0, 20, 2, 3), Calls(20, 10, 2, 3), Calls(30, 10, 3)
	creating := CallOptions(table.Append)
	creating.WriteMode = mode
	if filled.Load(creating, first); mode == table.CopyMode {
		filled.Append(second)
	} else {
		filled.Append(slices.Concat(second, Calls(500, 4, 2, 3)))
		filled.Delete("id >= 500")
	}
	compacted := filled.Clone()
	compacted.Compact()

	old, corrected := slices.Concat(first, second), Revised(first[:1], 2)
	was, once, forced := Rows(old), CallOptions(table.Append), CallOptions(table.Overwrite)
	once.Token, forced.Force = "once", true
	const doomed = "day = '2026-03-02' OR id = 1"
	where, editing := Where(t, doomed), table.UpkeepOptions{Resources: Resources()}
	batch := columntest.Batch(t, CallSchema, Rows(fresh)...)

	return []Command{
		rewriting("create", empty, fresh, CallOptions(table.Overwrite), "--overwrite", nil, Rows(fresh)),
		rewriting("append", filled, fresh, once, "--append --token once", was, Rows(old, fresh)),
		rewriting("overwrite", filled, fresh, forced, "--overwrite --force", was, Rows(fresh)),
		rewriting("overwrite partitions", filled, fresh, CallOptions(table.OverwritePartitions), "--overwrite-partitions",
			was, Rows(fresh, Without(old, func(c Call) bool { return c.Day == 3 }))),
		rewriting("correct", filled, corrected, Correcting(), "--append --record-key id --precombine version", was, Rows(corrected, old[1:])),
		ingesting("first ingest", empty, nil, fresh),
		ingesting("ingest", filled, old, fresh),
		{"write", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.Write(ctx, store, table.Batches(batch), once)
			return err
		}, nil, [][]string{was, Rows(old, fresh)}},
		{"delete", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.Delete(ctx, store, where, editing)
			return err
		}, []string{"delete", "--where", doomed}, [][]string{was, Rows(Without(old, func(c Call) bool { return c.Day == 2 || c.ID == 1 }))}},
		{"compact", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.Compact(ctx, store, predicate.Expr{}, editing)
			return err
		}, []string{"compact"}, [][]string{was}},
		{"alter", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.Alter(ctx, store, table.AlterOptions{Key: "id", Sort: []string{}, PartitionBy: "month(at)", WriteMode: table.CopyMode, UpkeepOptions: editing})
			return err
		}, []string{"alter", "--key=id", "--sort=none", "--partition-by=month(at)", "--write-mode=copy"}, [][]string{was}},
		{"rollback", false, compacted, func(ctx context.Context, store storage.Store) error {
			_, err := table.Rollback(ctx, store, 1, table.RollbackOptions{})
			return err
		}, []string{"rollback", "--to=1"}, [][]string{was, Rows(first)}},
		{"vacuum", false, compacted, func(ctx context.Context, store storage.Store) error {
			_, err := table.Vacuum(ctx, store, VacuumAll())
			return err
		}, []string{"vacuum", "--older-than=0s", "--orphan-age=0s"}, [][]string{was}},
		{"index", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.Index(ctx, store, table.IndexOptions{Bloom: []string{"version"}, Lookups: []string{"id"}, Resources: table.Resources{Memory: 64 << 20, Threads: 1}})
			return err
		}, []string{"index", "--bloom=version", "--lookup=id"}, [][]string{was}},
		{"hold", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.AddHold(ctx, store, "case", Where(t, "caller = 101"), table.HoldOptions{})
			return err
		}, nil, [][]string{was}},
		erasing(filled, old),
		{"accept", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.AcceptFindings(ctx, store, table.AcceptOptions{Accept: []string{"gap:2026-03-02T03"}})
			return err
		}, []string{"status", "--accept=gap:2026-03-02T03"}, [][]string{was}},
		{"export", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := table.ExportIceberg(ctx, store, table.ExportOptions{})
			return err
		}, []string{"export", "iceberg"}, [][]string{was}},
		{"serve iceberg", false, filled, func(ctx context.Context, store storage.Store) error {
			_, err := iceberg.Publish(ctx, store, nil)
			return err
		}, nil, [][]string{was}},
	}
}
