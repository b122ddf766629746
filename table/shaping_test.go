package table_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/remotetest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/write/tasks"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// shapedDir holds the tables of a fan-out that has every shaping flag. It must never be written again.
const shapedDir = "testdata/shaped"

var createShaped = flag.Bool("create-shaped", false, "create "+shapedDir+", which must not exist")

// eventBatch returns a record with an event of one kind for each id.
func eventBatch(kind, day string, ids ...int) string {
	var events []string
	for _, id := range ids {
		events = append(events, fmt.Sprintf(`{"kind":%q,"id":%d,"at":%q}`, kind, id, day))
	}
	return `{"user":{"name":"ann"},"events":[` + strings.Join(events, ",") + "]}\n"
}

func shapingOptions() (options table.IngestOptions) {
	options.Key, options.Resources = "id", tabletest.Resources()
	options.Input = table.InputOptions{Flatten: true, Unnest: "events", ArrivalTime: "seen", TimeWindows: map[string]string{"at": "2026-01-01,1d"}, MaxBad: 5}
	return options
}

func selected(f tabletest.Fixture, columns ...string) []string {
	f.Helper()
	rows, _ := tabletest.Scan(f, tabletest.Open(f, f.Store), table.Query{Select: columns})
	return tabletest.Sorted(rows)
}

func TestTheStoredFanOutIsReadAndWrittenTo(t *testing.T) {
	f := tabletest.NewFixture(t)
	store, err := storage.Open(t.Context(), shapedDir, storage.Options{})
	f.Must(err)
	if *createShaped {
		// The ledger has this path, which is the same on any machine.
		const landing = "/tmp/events.jsonl"
		f.Must(os.Mkdir(shapedDir, 0o750))
		f.Must(os.WriteFile(landing, []byte(eventBatch("click", "2026-03-02", 1, 2)+eventBatch("click", "1999-01-01", 3)+eventBatch("", "")), 0o600))
		defer os.Remove(landing)
		options := shapingOptions()
		options.Input.FanOut, options.Input.MaxTables = "kind", 2
		_, err = table.Ingest(t.Context(), store, []string{landing}, options)
		f.Must(err)
	}
	f = f.On(store).Clone()
	f.Write("later", eventBatch("click", "2026-03-03", 4)+eventBatch("view", "2026-03-03", 5)+eventBatch("view", "2025-12-31", 6))
	_, err = table.Ingest(t.Context(), f.Store, []string{f.Dir}, table.IngestOptions{})
	f.Must(err)
	for name, want := range map[string][]string{"click": {"ann|1", "ann|2", "ann|4"}, "view": {"ann|5"}} {
		one := f.On(source.Subfolder(f.Store, name))
		columntest.EqualRows(t, selected(one, "user_name", "id"), want)
		if s := one.Latest(); s.Definition.Key != "id" || len(s.Quarantine) != 1 || !slices.Contains(s.Features, snapshot.FeatureShaping) || slices.Contains(selected(one, "seen"), "NULL") {
			t.Errorf("%s is %+v", name, s)
		}
		one.WantSound()
	}
}

func TestACorrectedFileKeepsItsArrival(t *testing.T) {
	for _, expired := range []bool{false, true} {
		f, options := tabletest.NewFixture(t), shapingOptions()
		options.ReplaceChanged = true
		ingest := func() {
			t.Helper()
			_, err := table.Ingest(t.Context(), f.Store, []string{f.Dir}, options)
			f.Must(err)
		}
		first := eventBatch("a", "2026-03-02", 1, 2, 3) + eventBatch("a", "")
		f.Write("a", first)
		f.Write("b", eventBatch("a", "2026-03-02", 9)+eventBatch("a", "1999-01-01", 8))
		ingest()
		seen := selected(f, "seen")[0]
		if f.Delete("id = 2"); expired {
			f.Vacuum()
			options.OldCopies, options.Force = []string{tabletest.NewFixture(t).Write("old", first)}, true
		}
		time.Sleep(2 * time.Millisecond)
		f.Write("a", eventBatch("a", "2026-03-02", 1, 2, 4))
		ingest()
		columntest.EqualRows(t, selected(f, "id", "seen"), []string{"1|" + seen, "4|" + seen, "9|" + seen})
	}
}

func TestShapingFlagsFollowTheirColumns(t *testing.T) {
	f := tabletest.NewFixture(t)
	_, err := table.Rewrite(t.Context(), f.Store, []string{f.Write("a", eventBatch("a", "2026-03-02", 1))}, shapingOptions().RewriteOptions)
	f.Must(err)
	_, err = table.Alter(t.Context(), f.Store, table.AlterOptions{Rename: map[string]string{"seen": "loaded"}, Drop: []string{"at"}})
	f.Must(err)
	if got := strings.Join(f.Latest().Definition.Input.Flags(), " "); got != "--flatten --unnest events --arrival-time loaded --max-bad 5" {
		t.Errorf("the table remembers %s", got)
	}
	options := table.RewriteOptions{Mode: table.Append, Input: table.InputOptions{Ignore: []string{"arrival-time", "flatten"}}}
	_, err = table.Rewrite(t.Context(), f.Store, []string{f.Write("b", `{"id":2,"user":{"a":1},"loaded":"2020-01-01 00:00:00"}`)}, options)
	if f.Must(err); !slices.Contains(selected(f, "user", "loaded"), `{"a":1}|2020-01-01 00:00:00`) {
		t.Errorf("got %q", f.Rows())
	}
}

func TestTasksShapeAsOneProcessDoes(t *testing.T) {
	single, options := tabletest.NewFixture(t), shapingOptions()
	var lines strings.Builder
	for id := 0; id < 6000; id += 3 {
		lines.WriteString(eventBatch("a", "2026-03-02", id, id+1, id+2))
	}
	single.Write("a", lines.String()+eventBatch("a", "1999-01-01", 1, 2)+eventBatch("a", ""))
	spread := single.Clone()
	want, err := table.Ingest(t.Context(), single.Store, []string{single.Dir}, options)
	single.Must(err)
	spreader := remotetest.Twice(t, spread.Store)
	spreader.PieceSize, options.Engine = 64<<10, table.Engine(tasks.Engine(spreader))
	got, err := table.Ingest(t.Context(), spread.Store, []string{single.Dir}, options)
	if spread.Must(err); !slices.Equal(got.Loaded, want.Loaded) || got.Rowless != 1 || got.ExtraRows != 4000 || len(slices.Compact(selected(spread, "seen"))) != 1 {
		t.Errorf("got %+v, want %+v", got, want)
	}
	columntest.EqualRows(t, selected(spread, "user_name", "id"), selected(single, "user_name", "id"))
	options.Input.FanOut = "kind"
	_, err = table.Ingest(t.Context(), storage.NewMemory(), []string{single.Dir}, options)
	spread.WantError(err, table.ErrUsage, "one process")
}
