package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/write/fanout"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// feed is a landing folder of batches of events, beside a model of what each table should hold.
type feed struct {
	tabletest.Fixture
	options table.IngestOptions
	rng     *rand.Rand
	// holds has for each file a "TABLE ID" for each row, and a "TABLE bad LINE" for each bad record.
	holds map[string][]string
	next  int
}

func newFeed(t *testing.T, seed uint64) *feed {
	f := &feed{Fixture: tabletest.NewFixture(t), rng: rand.New(rand.NewPCG(seed, 0)), holds: map[string][]string{}}
	f.options.Resources = tabletest.Resources()
	f.options.Input = table.InputOptions{FanOut: "kind", Unnest: "events", Flatten: true, MaxBad: 100, Types: map[string]*column.Type{"id": {Kind: column.Int}}}
	return f
}

// land writes a file with events of these kinds. Each kind has its own type in the column v.
func (f *feed) land(name string, kinds ...string) {
	var lines, holds []string
	for line := range 8 {
		var events []string
		rows, spoiled := map[string][]string{}, map[string]bool{}
		for i := range 1 + f.rng.IntN(3) {
			kind := kinds[(line+i)%len(kinds)]
			id, table := fmt.Sprint(f.next), string(source.AppendTableName(nil, []byte(kind)))
			if f.next++; kind == "spoiled" || line == 7 && i == 0 {
				id, spoiled[table] = `"x"`, true
			}
			value := []string{"1", `"text"`, "true"}[len(kind)%3]
			events, rows[table] = append(events, fmt.Sprintf(`{"kind":%q,"id":%s,"v":%s}`, kind, id, value)), append(rows[table], table+" "+id)
		}
		for table := range rows {
			if spoiled[table] {
				rows[table] = []string{fmt.Sprint(table, " bad ", line+1)}
			}
			holds = append(holds, rows[table]...)
		}
		lines = append(lines, `{"from":{"host":"h"},"events":[`+strings.Join(events, ",")+"]}")
	}
	f.Write(name, strings.Join(lines, "\n")+"\n{\"events\":[]}\n{\"cut\n")
	f.holds[name] = append(holds, "_rest bad 10")
}

func (f *feed) try(store storage.Store) (*table.IngestReport, error) {
	return table.Ingest(f.Context(), store, []string{f.Dir}, f.options)
}

func (f *feed) ingest() *table.IngestReport {
	f.Helper()
	report, err := f.try(f.Store)
	f.Must(err)
	return report
}

func (f *feed) table(name string) tabletest.Fixture { return f.On(source.Subfolder(f.Store, name)) }

// check compares every table and its quarantine with the model.
func (f *feed) check() {
	f.Helper()
	tables, err := fanout.Tables(f.Context(), f.Store)
	f.Must(err)
	var got []string
	for _, one := range append(tables, fanout.Table{Name: source.RestTable, Store: f.table(source.RestTable).Store}) {
		opened := tabletest.Open(f, one.Store)
		if f.On(one.Store).Latest().Index.Totals().Rows > 0 {
			ids, _ := tabletest.Scan(f, opened, table.Query{Select: []string{"id"}, Resources: tabletest.Resources()})
			for _, id := range ids {
				got = append(got, one.Name+" "+id)
			}
		}
		lines, _, err := tabletest.Collect(opened.Quarantine(f.Context(), table.Query{Select: []string{"line"}, Resources: tabletest.Resources()}))
		f.Must(err)
		for _, line := range lines {
			got = append(got, one.Name+" bad "+line)
		}
	}
	if want := tabletest.Sorted(slices.Concat(slices.Collect(maps.Values(f.holds))...)); !slices.Equal(tabletest.Sorted(got), want) {
		f.Fatalf("got  %q\nwant %q", tabletest.Sorted(got), want)
	}
}

func TestEachValueHasItsOwnTable(t *testing.T) {
	f := newFeed(t, 1)
	f.options.Key, f.options.PartitionBy = "id", "from_host"
	f.land("a", "abc", "text", "../up", "", "spoiled")
	report := f.ingest()
	if f.check(); len(report.Tables) != 5 || len(report.Loaded) != 1 || report.Loaded[0].Written != report.RowsWritten || report.Rowless != 1 ||
		report.RecordsRead+report.ExtraRows != report.RowsWritten+report.Quarantined+report.Rowless {
		t.Errorf("the report is %+v", report)
	}
	// The folder remembers every flag, for the tables yet to come too.
	f.options = table.IngestOptions{}
	f.land("b", "abc", "later")
	f.Must(os.Link(filepath.Join(f.Dir, "b"), filepath.Join(f.Dir, "copy")))
	if report := f.ingest(); len(report.Skipped) != 1 || f.ingest().Commits != 0 {
		t.Errorf("the report is %+v", report)
	}
	f.check()
	for name, v := range map[string]string{"abc": "bigint", "text": "string", "later": "boolean"} {
		def := f.table(name).Latest().Definition
		if def.Schema().String() != "struct<from_host:string,kind:string,id:int,v:"+v+">" || def.Key != "id" || len(def.Partitions) != 1 {
			t.Errorf("%s is %s, by %s", name, def.Schema(), def.Key)
		}
		f.table(name).Compact()
		f.table(name).Vacuum()
		f.table(name).WantSound()
	}
	f.table("spoiled").Vacuum()
	f.check()
}

func TestEveryFaultLeavesEachRowOnce(t *testing.T) {
	for _, corrects := range []bool{false, true} {
		start := newFeed(t, 2)
		if start.land("a", "x", "spoiled"); corrects {
			start.ingest()
			start.land("a", "yy", "spoiled")
			start.options.ReplaceChanged = true
		}
		recorder := faultstore.At(start.Clone().Store, 0, faultstore.None)
		_, err := start.try(recorder)
		start.Must(err)
		for _, op := range recorder.Ops() {
			// A commit goes wrong in every way, any other write in one, and so does every third read.
			for i, mode := range faultstore.Modes() {
				if isCommit := op.Method == "PutIfAbsent" && strings.Contains(op.Name, "snapshots"); !isCommit && (i != op.Number%3 || !op.Writes() && op.Number%9 > 2) {
					continue
				}
				f := *start
				f.Fixture = start.Clone()
				if _, err := f.try(faultstore.At(f.Store, op.Number, mode)); err != nil {
					f.ingest()
				}
				f.check()
			}
		}
	}
}

func TestRivalsDoubleNoRow(t *testing.T) {
	for seed := range uint64(4) {
		f := newFeed(t, seed)
		for i := range 3 {
			f.land(fmt.Sprint(i), "a", "bb", fmt.Sprint("new", i), "", "spoiled")
		}
		var rivals sync.WaitGroup
		for i := range int64(3) {
			rival := *f
			rival.options.CommitBytes = i * 2000
			rivals.Go(func() {
				if _, err := rival.try(f.Store); err != nil {
					t.Error(err)
				}
			})
		}
		rivals.Wait()
		f.check()
	}
}

func TestAFileThatIsMendedAfterSomeTablesTookIt(t *testing.T) {
	for _, setAside := range []bool{false, true} {
		f := newFeed(t, 3)
		f.options.Input.MaxBad, f.options.SetAside = 3, setAside
		f.land("good", "a", "z")
		f.ingest()
		f.land("flawed", "a", "b", "spoiled")
		f.land("later", "z")
		if report, err := f.try(f.Store); !setAside {
			f.WantError(err, table.ErrData, "table spoiled")
		} else if f.Must(err); len(report.Skipped) != 1 || !strings.Contains(report.Skipped[0].Note, "table spoiled") || f.ingest().Commits != 0 {
			t.Fatalf("the report is %+v", report)
		}
		f.land("flawed", "b", "c")
		f.ingest()
		f.check()
	}
}

func TestMendedRecordsDoubleNoRow(t *testing.T) {
	f := newFeed(t, 4)
	f.Write("a", `{"events":[{"kind":"a","id":1},{"kind":"b","id":"2x"}]}`+"\n"+`{"kind":"a","id":3x}`)
	f.ingest()
	f.Write("mended", `{"events":[{"kind":"a","id":1},{"kind":"b","id":2}]}`)
	_, err := table.Rewrite(t.Context(), f.table("b").Store, []string{filepath.Join(f.Dir, "mended")}, table.RewriteOptions{Mode: table.Append})
	f.Must(err)
	f.holds["a"] = []string{"a 1", "b 2", "b bad 1", "_rest bad 2"}
	f.check()
}

func TestRefusals(t *testing.T) {
	f := newFeed(t, 5)
	f.land("a", "a", "b")
	refused := func(store storage.Store, change func(*table.InputOptions), class error, words string) {
		t.Helper()
		other := *f
		change(&other.options.Input)
		_, err := other.try(store)
		f.WantError(err, class, words)
	}
	same := func(*table.InputOptions) {}
	refused(f.Store, func(in *table.InputOptions) { in.FanOut = "knid" }, table.ErrUsage, "no row has a value")
	refused(f.Store, func(in *table.InputOptions) { in.MaxTables = 1 }, table.ErrData, "--max-tables 1")
	if names := f.Names(""); len(names) > 0 {
		t.Fatalf("refused runs have left %q", names)
	}
	f.ingest()
	refused(f.Store, func(in *table.InputOptions) { in.FanOut = "v" }, table.ErrUsage, `by column "kind"`)
	refused(f.table("a").Store, same, table.ErrUsage, "is a table")
	refused(f.table("_rest").Store, func(in *table.InputOptions) { in.FanOut = "" }, table.ErrUsage, "the folder above")
	_, err := table.Rewrite(t.Context(), storage.NewMemory(), []string{f.Dir}, f.options.RewriteOptions)
	f.WantError(err, table.ErrUsage, "only ingest and stream")

	f.table("calls").Append(tabletest.Calls(0, 5, 2))
	f.land("b", "calls")
	refused(f.Store, same, table.ErrConflict, "not this fan-out's")
	f.land("b", "c")
	refused(f.Store, func(in *table.InputOptions) { in.MaxTables = 2 }, table.ErrData, "--max-tables 2")
	f.ingest()
	f.check()
}

func TestWatch(t *testing.T) {
	f := newFeed(t, 6)
	f.options.Settle, f.options.Interval = 50*time.Millisecond, time.Millisecond
	f.land("a", "a")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	err := table.Watch(ctx, f.Store, []string{f.Dir}, f.options, func(*table.IngestReport) {
		if len(f.holds) == 2 {
			stop()
		} else {
			f.land("b", "a", "b")
		}
	})
	if f.check(); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

// caseless is a disk that ignores the case of the folders at its top.
type caseless struct{ storage.Store }

func fold(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return strings.ToLower(top) + name[len(top):]
}

func (c caseless) Get(ctx context.Context, name string, r storage.Range) (io.ReadCloser, storage.Info, error) {
	return c.Store.Get(ctx, fold(name), r)
}

func (c caseless) Stat(ctx context.Context, name string) (storage.Info, error) {
	return c.Store.Stat(ctx, fold(name))
}

func (c caseless) List(ctx context.Context, prefix, after string, visit func(storage.Info) error) error {
	top, _, _ := strings.Cut(prefix, "/")
	return c.Store.List(ctx, fold(prefix), fold(after), func(info storage.Info) error {
		info.Name = top + info.Name[len(top):]
		return visit(info)
	})
}

func (c caseless) Create(ctx context.Context, name string) (storage.Upload, error) {
	return c.Store.Create(ctx, fold(name))
}

func (c caseless) Put(ctx context.Context, name string, data []byte) error {
	return c.Store.Put(ctx, fold(name), data)
}

func (c caseless) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return c.Store.PutIfAbsent(ctx, fold(name), data)
}

func (c caseless) Delete(ctx context.Context, name string) error {
	return c.Store.Delete(ctx, fold(name))
}

func TestValuesThatDifferOnlyInCase(t *testing.T) {
	for _, store := range []storage.Store{storage.NewMemory(), caseless{storage.NewMemory()}} {
		f := newFeed(t, 7)
		f.Store = store
		for _, name := range []string{"a", "b"} {
			f.land(name, "sms", "SMS", "Sms")
			f.ingest()
			f.check()
		}
	}
}
