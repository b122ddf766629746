package iceberg_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/maint/vacuum"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func twoLoads(t *testing.T) fixture {
	f := fixture{tabletest.NewFixture(t)}
	f.Append(tabletest.Calls(0, 20, 2, 3), tabletest.Calls(20, 10, 2, 3))
	return f
}

// publish returns the served export, and checks that it names the live files.
func (f fixture) publish() snapshot.Pin {
	f.Helper()
	s, err := iceberg.Publish(f.Context(), f.Store, func(message string) { f.Error(message) })
	f.Must(err)
	pin, ok := iceberg.Served(f.Store, s)
	if !ok {
		f.Fatalf("snapshot %d has no export", s.Number)
	}
	live, err := commit.Files(f.Context(), f.Store, f.Latest())
	f.Must(err)
	columntest.EqualRows(f, f.wantReadable(pin), tabletest.Sorted(commit.Paths(live)))
	return pin
}

// wantReadable reads all of an export as a client would, and returns its data files.
func (f fixture) wantReadable(pin snapshot.Pin) (paths []string) {
	f.Helper()
	var m metadata
	f.Must(json.Unmarshal(f.read(pin.Metadata), &m))
	for _, file := range f.files(m) {
		f.read(file.Path)
		paths = append(paths, f.name(file.Path))
	}
	return tabletest.Sorted(paths)
}

func (f fixture) vacuumUpTo(cutoff time.Time) {
	_, err := vacuum.Run(f.Context(), f.Store, vacuum.Cutoffs{Snapshots: cutoff, Orphans: time.Now()}, func(message string) { f.Error(message) })
	f.Must(err)
}

// writesOf returns the names that work puts through a fixture.
func (f fixture) writesOf(work func(fixture)) (names []string) {
	recorder := faultstore.At(f.Store, 0, faultstore.None)
	work(fixture{f.On(recorder)})
	for _, op := range recorder.Ops() {
		if op.Writes() && op.Method != "Delete" {
			names = append(names, op.Name)
		}
	}
	return names
}

func countManifests(names []string) (n int) {
	for _, name := range names {
		if strings.HasSuffix(name, "-m0.avro") {
			n++
		}
	}
	return n
}

func TestOnlyAChangeOfFilesOrSchemaIsPublished(t *testing.T) {
	f := twoLoads(t)
	first := f.publish()
	tabletest.Index(t, f.Store, table.IndexOptions{Bloom: []string{"version"}, Lookups: []string{"id"}})
	f.Vacuum()
	if written := f.writesOf(func(f fixture) { f.publish() }); len(written) > 0 {
		t.Errorf("an unchanged table got %v", written)
	}
	f.Delete("id = 3")
	if second := f.publish(); second.Metadata == first.Metadata {
		t.Error("a delete got no export")
	}
	_, err := table.Rollback(t.Context(), f.Store, f.Latest().Oldest(), table.RollbackOptions{})
	f.Must(err)
	f.publish()
}

func TestAnAppendAddsOneManifestAndNoPin(t *testing.T) {
	f := twoLoads(t)
	first := f.publish()
	f.Append(tabletest.Calls(30, 10, 4))
	written := f.writesOf(func(f fixture) { f.publish() })
	if countManifests(written) != 1 || countManifests(f.Latest().Exports[0].Objects) != 3 || len(f.Latest().Exports) != 1 {
		t.Errorf("wrote %v, and the exports are %v", written, f.Latest().Exports)
	}
	f.vacuumUpTo(first.Time)
	f.wantReadable(first)
	f.Vacuum()
	f.WantNoWaste()
	f.publish()
}

func TestARivalsCommitIsPublishedWithoutWritingAllAgain(t *testing.T) {
	f := twoLoads(t)
	written := f.writesOf(func(recorded fixture) {
		fixture{recorded.Interrupted(func() { f.Append(tabletest.Calls(30, 10, 4)) })}.publish()
	})
	if countManifests(written) != 3 {
		t.Errorf("wrote %v", written)
	}
	f.Delete("id = 3")
	var rivals snapshot.Pin
	if own := (fixture{f.Interrupted(func() { rivals = f.publish() })}).publish(); own.Metadata != rivals.Metadata {
		t.Errorf("two servers made %s and %s", own.Metadata, rivals.Metadata)
	}
	f.Append(tabletest.Calls(40, 10, 5))
	fixture{f.Interrupted(func() { f.Vacuum() })}.publish()
}

func TestRetentionRunsFromTheChangeAndNeedsNoClient(t *testing.T) {
	f := twoLoads(t)
	pin := f.publish()
	var warnings string
	_, err := table.Compact(t.Context(), f.Store, predicate.Expr{}, table.UpkeepOptions{Warn: func(message string) { warnings += message }})
	f.Must(err)
	if !strings.Contains(warnings, "serve --iceberg") || !strings.Contains(warnings, "--older-than 0s") || strings.Contains(warnings, "export again") || strings.Contains(warnings, "refresh()") {
		t.Errorf("the compaction said %q", warnings)
	}
	compacted := f.Latest().Time
	for range 2 { // The second no longer finds the exported snapshot.
		f.vacuumUpTo(compacted.Add(-time.Nanosecond))
		f.wantReadable(pin)
	}
	f.vacuumUpTo(compacted)
	if left := slices.Concat(f.Names(snapshot.ExportFolder), f.Names(snapshot.PinFolder)); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	f.WantSound()
	f.WantNoWaste()
	f.publish()
}

func TestAUsersExportIsApartFromTheCatalogs(t *testing.T) {
	f := twoLoads(t)
	export := func() {
		_, err := table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{Warn: func(message string) { t.Error(message) }})
		f.Must(err)
	}
	f.publish()
	export()
	manual := f.Latest().Exports[1]
	f.Compact()
	served := f.publish()
	f.Vacuum()
	f.wantReadable(manual)
	f.wantReadable(served)
	export()
	if f.publish().Metadata != served.Metadata {
		t.Error("a user's export made the catalog export again")
	}
}

func TestAnAlteredTableKeepsItsUUIDAndWarnsOfOldClients(t *testing.T) {
	f := twoLoads(t)
	uuid := func() string {
		var m metadata
		f.Must(json.Unmarshal(f.read(f.publish().Metadata), &m))
		return m.UUID
	}
	before, warnings := uuid(), ""
	upkeep := table.UpkeepOptions{Warn: func(message string) { warnings += message }}
	_, err := table.Alter(t.Context(), f.Store, table.AlterOptions{PartitionBy: "month(at)", UpkeepOptions: upkeep})
	f.Must(err)
	if after := uuid(); after != before || !strings.Contains(warnings, "refresh()") {
		t.Errorf("the UUID was %s and is %s, and alter said %q", before, after, warnings)
	}
}

func TestACopyOfTheTableGetsItsOwnPaths(t *testing.T) {
	f := twoLoads(t)
	f.publish()
	disk, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	f.Must(err)
	f.CopyTo(disk)
	copied := fixture{f.On(disk)}
	if text := copied.read(copied.publish().Metadata); !strings.Contains(string(text), disk.Location()) {
		t.Errorf("the copy's metadata is %s", text)
	}
}
