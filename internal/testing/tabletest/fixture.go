package tabletest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Fixture is a table's store and a folder for its sources. Its methods end the
// test if they fail.
type Fixture struct {
	testing.TB
	Store storage.Store
	Dir   string
}

// NewFixture returns an empty store in memory and an empty folder.
func NewFixture(t testing.TB) Fixture { return Fixture{t, storage.NewMemory(), t.TempDir()} }

// On returns the fixture with another store, such as a wrapper of its own.
func (f Fixture) On(store storage.Store) Fixture { return Fixture{f.TB, store, f.Dir} }

// Clone returns the fixture with a copy of its store, in memory.
func (f Fixture) Clone() Fixture {
	clone := storage.NewMemory()
	f.CopyTo(clone)
	return f.On(clone)
}

// CopyTo copies every object to another store.
func (f Fixture) CopyTo(other storage.Store) {
	for _, name := range f.Names("") {
		data, err := storage.ReadAll(f.Context(), f.Store, name)
		f.Must(err)
		f.Must(other.Put(f.Context(), name, data))
	}
}

// Interrupted returns the fixture with a store that runs rival, to its end,
// just before the first snapshot is written through it.
func (f Fixture) Interrupted(rival func()) Fixture {
	done := false
	return f.On(faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Method == "PutIfAbsent" && strings.HasPrefix(op.Name, snapshot.Folder) && !done {
			done = true
			rival()
		}
		return faultstore.None
	}))
}

// Must ends the test if err is not nil.
func (f Fixture) Must(err error) {
	f.Helper()
	Check(f.TB, err)
}

// WantError checks an error's class, and that it holds the words.
func (f Fixture) WantError(err, class error, words string) {
	f.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), words) {
		f.Fatalf("got %v, want %v with %q", err, class, words)
	}
}

// Write creates a source file and returns its path.
func (f Fixture) Write(name, content string) string {
	path := filepath.Join(f.Dir, name)
	f.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Dump creates a source file outside the fixture's folder, and returns it as a list of sources.
func (f Fixture) Dump(calls []Call) []string {
	f.Dir = f.TempDir()
	return []string{f.Write("calls.csv", CSV(calls))}
}

// Load rewrites a dump of the calls.
func (f Fixture) Load(options table.RewriteOptions, calls []Call) *table.RewriteReport {
	f.Helper()
	report, err := table.Rewrite(f.Context(), f.Store, f.Dump(calls), options)
	f.Must(err)
	return report
}

// Append appends each list of calls in a commit of its own.
func (f Fixture) Append(lists ...[]Call) {
	f.Helper()
	for _, calls := range lists {
		f.Load(CallOptions(table.Append), calls)
	}
}

// Delete deletes the rows that match.
func (f Fixture) Delete(where string) *table.DeleteReport {
	f.Helper()
	report, err := table.Delete(f.Context(), f.Store, Where(f, where), table.UpkeepOptions{Resources: Resources()})
	f.Must(err)
	return report
}

// Compact compacts every partition.
func (f Fixture) Compact() *table.CompactReport {
	f.Helper()
	report, err := table.Compact(f.Context(), f.Store, predicate.Expr{}, table.UpkeepOptions{Resources: Resources()})
	f.Must(err)
	return report
}

// VacuumAll returns the options of a vacuum that waits for nothing.
func VacuumAll() table.VacuumOptions {
	return table.VacuumOptions{OlderThan: time.Nanosecond, OrphanAge: time.Nanosecond}
}

// Vacuum vacuums with both ages at zero.
func (f Fixture) Vacuum() *table.VacuumReport {
	f.Helper()
	report, err := table.Vacuum(f.Context(), f.Store, VacuumAll())
	f.Must(err)
	return report
}

// Names lists the objects whose names start with prefix.
func (f Fixture) Names(prefix string) (names []string) {
	f.Must(f.Store.List(f.Context(), prefix, "", func(object storage.Info) error {
		names = append(names, object.Name)
		return nil
	}))
	return names
}

// Latest returns the newest snapshot.
func (f Fixture) Latest() *snapshot.Snapshot {
	f.Helper()
	latest, err := snapshot.Latest(f.Context(), f.Store)
	f.Must(err)
	return latest
}

// Query returns the sorted rows of a snapshot, or of the newest for 0, in the
// form of [Rows]. There are none if there is no table.
func (f Fixture) Query(number int64, where string) ([]string, table.ReadStats) {
	f.Helper()
	opened, err := table.Open(f.Context(), f.Store, table.Options{Snapshot: number, CacheBytes: 1 << 20, Warn: func(message string) { f.Error(message) }})
	if errors.Is(err, table.ErrNoTable) {
		return nil, table.ReadStats{}
	}
	f.Must(err)
	defer opened.Close()
	rows, stats := Scan(f, opened, table.Query{Where: Where(f, where), Resources: Resources()})
	for i := range rows {
		rows[i] = strings.TrimSuffix(rows[i], "|NULL")
	}
	return Sorted(rows), stats
}

// Rows returns the rows of the newest snapshot.
func (f Fixture) Rows() []string {
	f.Helper()
	rows, _ := f.Query(0, "")
	return rows
}

// Want checks that the table holds exactly the calls, and that it is sound.
func (f Fixture) Want(calls ...[]Call) {
	f.Helper()
	columntest.EqualRows(f, f.Rows(), Rows(calls...))
	f.WantSound()
}

// WantSound checks that no object is damaged, and that an engine which lists
// the folder finds the table's rows and no others.
func (f Fixture) WantSound() {
	f.Helper()
	if report := f.WantWhole(); len(report.Stray) > 0 {
		f.Fatalf("stray files: %v", report.Stray)
	}
}

// WantWhole checks that nothing the table needs is missing or damaged.
func (f Fixture) WantWhole() *table.VerifyReport {
	f.Helper()
	report, err := table.Verify(f.Context(), f.Store, table.VerifyOptions{Threads: 1})
	f.Must(err)
	if len(report.Damaged) > 0 {
		f.Fatalf("damage: %v", report.Damaged)
	}
	return report
}

// WantNoWaste checks that the store holds only the audit trail and what the newest snapshot needs,
// as it should after [Fixture.Vacuum] when no export pins older files.
func (f Fixture) WantNoWaste() {
	f.Helper()
	latest := f.Latest()
	files, err := commit.Files(f.Context(), f.Store, latest)
	f.Must(err)
	needed := slices.Concat(commit.Needs(latest), commit.Paths(files), []string{snapshot.HintObject})
	for _, name := range f.Names("") {
		number, _ := snapshot.NumberOf(name)
		if number < latest.Oldest() && !strings.HasPrefix(name, snapshot.AuditFolder) && !slices.Contains(needed, strings.TrimPrefix(name, snapshot.ReplacedFolder)) {
			f.Fatalf("%s is left", name)
		}
	}
	f.Must(f.Store.Sweep(f.Context(), func(upload storage.Info) bool {
		f.Errorf("the upload of %s is left", upload.Name)
		return false
	}))
}
