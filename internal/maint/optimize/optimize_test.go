package optimize_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/maint/optimize"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func newLake(t *testing.T, folders int) tabletest.Fixture {
	f := tabletest.NewFixture(t)
	f.FillLake(folders)
	return f
}

func onDisk(t *testing.T) tabletest.Fixture {
	store, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	tabletest.Check(t, err)
	return tabletest.NewFixture(t).On(store)
}

func wantStatuses(t testing.TB, report *table.OptimizeReport, want ...string) {
	t.Helper()
	var got []string
	for _, p := range report.Partitions {
		got = append(got, p.Status)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v, want %q", report.Partitions, want)
	}
}

// warned optimizes, and returns the warnings too.
func warned(f tabletest.Fixture, options table.OptimizeOptions) (report *table.OptimizeReport, warnings string) {
	f.Helper()
	options.Warn = func(message string) { warnings += message + "\n" }
	report = f.Optimize(options)
	return report, warnings
}

func wantWords(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func TestALakeShrinksAndKeepsItsRows(t *testing.T) {
	f := newLake(t, 3)
	f.Must(f.Store.Put(t.Context(), "_SUCCESS", []byte("done")))
	listed := f.ListedRows()
	options := table.OptimizeOptions{Resources: tabletest.Resources()}
	var last [4]int64
	options.Progress = func(done, total int, bytes, totalBytes int64) {
		last = [4]int64{int64(done), int64(total), bytes, totalBytes}
	}
	report, warnings := warned(f, options)
	wantStatuses(t, report, "optimized", "optimized", "optimized")
	wantWords(t, warnings, "Hive 3", "--compression zlib")
	if p := report.Partitions[0]; p.Rows != 200 || p.FilesBefore != 2 || p.FilesAfter != 1 || p.BytesAfter >= p.BytesBefore || p.Digest == "" || report.RollbackTo != 1 {
		t.Errorf("got %+v", report)
	}
	if last != [4]int64{3, 3, report.BytesBefore, report.BytesBefore} {
		t.Errorf("progress ended at %v", last)
	}
	columntest.EqualRows(t, f.ListedRows(), listed)
	before, _ := f.Query(1, "")
	columntest.EqualRows(t, f.Rows(), before)
	f.WantSound()
	if index := f.Index(); index.Snapshot != 0 || index.DataBytes != report.BytesAfter {
		t.Errorf("the index was not current: %+v", index)
	}

	reads := faultstore.At(f.Store, 0, faultstore.None)
	wantStatuses(t, f.On(reads).Optimize(table.OptimizeOptions{}), "done", "done", "done")
	for _, op := range reads.Ops() {
		if op.Writes() || strings.HasSuffix(op.Name, ".orc") {
			t.Errorf("a run with nothing to do sent %+v", op)
		}
	}
}

func TestRandomSchemasKeepTheirRowsAndTypes(t *testing.T) {
	for seed := range uint64(60) {
		rng, f := rand.New(rand.NewPCG(seed, 1)), tabletest.NewFixture(t)
		schema := columntest.RandomSchema(rng, 1+rng.IntN(6), true)
		for file := range 4 {
			data := orctest.Write(t, orcwriter.Options{Compression: orcwriter.None}, columntest.RandomBatch(rng, schema, 200), columntest.RandomBatch(rng, schema, 30))
			f.Must(f.Store.Put(t.Context(), fmt.Sprintf("p=%d/%d.orc", file%2, file), data))
		}
		listed, files := f.ListedRows(), f.Files()
		wantStatuses(t, f.Optimize(table.OptimizeOptions{}), "optimized", "optimized")
		columntest.EqualRows(t, f.ListedRows(), listed)
		f.WantSound()
		f.Rollback(1)
		f.WantFiles(files)
	}
}

func TestAFaultyWriterIsCaughtBeforeTheSwap(t *testing.T) {
	for name, spoil := range map[string]func(*column.Batch, *pipeline.Config){
		"one value": func(b *column.Batch, _ *pipeline.Config) {
			if b.Columns[0].Ints[7] == 3107 {
				b.Columns[2].Ints[7]++
			}
		},
		"one nanosecond": func(b *column.Batch, _ *pipeline.Config) { b.Columns[3].Nanos[0]++ },
		"two rows trade values": func(b *column.Batch, _ *pipeline.Config) {
			b.Columns[0].Ints[0], b.Columns[0].Ints[1] = b.Columns[0].Ints[1], b.Columns[0].Ints[0]
		},
		"a null":       func(b *column.Batch, _ *pipeline.Config) { b.Columns[2].SetNull(0); b.Columns[2].Ints[0] = 0 },
		"a lost row":   func(b *column.Batch, _ *pipeline.Config) { *b = *b.Slice(0, b.Len-1) },
		"another zone": func(_ *column.Batch, config *pipeline.Config) { config.Lake.Timekeeping.Zone = "Asia/Tokyo" },
	} {
		t.Run(name, func(t *testing.T) {
			f := newLake(t, 2)
			files, options := f.Files(), tabletest.Optimizing()
			options.Threads = 1
			optimize.SpoilWriter(t, spoil)
			_, err := table.Optimize(t.Context(), f.Store, options)
			f.WantError(err, table.ErrData, "the proof failed")
			f.WantFiles(files)
			if left := f.Names(snapshot.ReplacedFolder); len(left) > 0 {
				t.Errorf("%q are left", left)
			}
		})
	}
}

func TestRunsTakeWhatIsChosenAndGoOn(t *testing.T) {
	f := newLake(t, 5)
	options := tabletest.Optimizing()
	options.Where = tabletest.Where(t, "day >= 5")
	wantStatuses(t, f.Optimize(options), "optimized", "optimized")
	// The plan is remembered.
	first := f.Optimize(table.OptimizeOptions{MaxBytes: 1})
	wantStatuses(t, first, "optimized", "deferred", "deferred", "done", "done")
	columntest.EqualRows(t, first.Sort, []string{"caller", "id"})
	wantStatuses(t, f.Optimize(table.OptimizeOptions{MaxBytes: first.Partitions[1].BytesBefore + first.Partitions[2].BytesBefore}), "done", "optimized", "optimized", "done", "done")
	wantStatuses(t, f.Optimize(tabletest.Optimizing()), "done", "done", "done", "done", "done")

	options.Where = tabletest.Where(t, "caller = 101")
	_, err := table.Optimize(t.Context(), f.Store, options)
	f.WantError(err, table.ErrUsage, "--where chooses partitions, by day")
}

func TestWrongColumnsChangeNothing(t *testing.T) {
	f := newLake(t, 2)
	for words, options := range map[string]table.OptimizeOptions{
		`did you mean "caller"`: {Key: "caler"},
		"is a partition":        {Key: "day"},
		`"nothing"`:             {Key: "caller", Sort: []string{"nothing"}, Bloom: []string{}},
		"at":                    {Bloom: []string{"at"}},
		"unknown compression":   {Compression: "rar"},
	} {
		_, err := table.Optimize(t.Context(), f.Store, options)
		f.WantError(err, table.ErrUsage, words)
	}
	columntest.EqualRows(t, f.Names(snapshot.Root), nil)
}

func TestAnotherPlanRewritesWhatIsDone(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.PutCalls("a.orc", tabletest.Calls(0, 50_000, 2, 3))
	listed := f.ListedRows()
	wantStatuses(t, f.Optimize(table.OptimizeOptions{Key: "caller", Sort: []string{"at", "id"}}), "optimized")
	// These files are larger, but the user has asked for them.
	report, warnings := warned(f, table.OptimizeOptions{Compression: orcwriter.None})
	if wantStatuses(t, report, "optimized"); report.BytesAfter <= report.BytesBefore || warnings != "" {
		t.Errorf("got %+v, %s", report, warnings)
	}
	wantStatuses(t, f.Optimize(table.OptimizeOptions{}), "done")
	wantStatuses(t, f.Optimize(table.OptimizeOptions{Key: "ID"}), "optimized")
	wantStatuses(t, f.Optimize(table.OptimizeOptions{Key: "ID"}), "done")
	columntest.EqualRows(t, f.ListedRows(), listed)
}

func TestLateFilesAreMergedOnlyWhenThatPays(t *testing.T) {
	f := tabletest.NewFixture(t)
	rng := rand.New(rand.NewPCG(1, 2))
	calls := tabletest.Calls(0, 20_000, 2)
	for i := range calls {
		calls[i].Version = rng.IntN(1 << 30)
	}
	f.PutCalls("first.orc", calls[:19_000])
	f.Optimize(tabletest.Optimizing())
	large := slices.Collect(maps.Keys(f.Files()))[0]
	f.PutCalls("late.orc", calls[19_000:])
	if p := f.Optimize(table.OptimizeOptions{}).Partitions[0]; p.Rows != 1000 || p.FilesAfter != 2 || f.Files()[large] == "" {
		t.Errorf("got %+v", p)
	}
	f.PutCalls("again.orc", calls)
	if p := f.Optimize(table.OptimizeOptions{}).Partitions[0]; p.Rows != 40_000 || p.FilesAfter != 1 {
		t.Errorf("got %+v", p)
	}
}

func TestWhatDoesNotGainIsTriedOnce(t *testing.T) {
	f := newLake(t, 1)
	f.Optimize(tabletest.Optimizing())
	for _, content := range f.Files() {
		f.Must(f.Store.Put(t.Context(), "day=3/tight.orc", []byte(content)))
	}
	files := f.Files()
	wantStatuses(t, f.Optimize(table.OptimizeOptions{}), "done", "no gain")
	f.WantFiles(files)
	reads := faultstore.At(f.Store, 0, faultstore.None)
	wantStatuses(t, f.On(reads).Optimize(table.OptimizeOptions{}), "done", "no gain")
	if slices.ContainsFunc(reads.Ops(), func(op faultstore.Op) bool { return strings.HasSuffix(op.Name, ".orc") }) {
		t.Error("the partition was read again")
	}
	f.PutCalls("day=3/more.orc", tabletest.Calls(0, 100, 3))
	wantStatuses(t, f.Optimize(table.OptimizeOptions{}), "done", "optimized")
}

func TestTablesOfOtherFormatsAreRefusedByName(t *testing.T) {
	for object, name := range map[string]string{
		"_delta_log/00000000000000000000.json": "Delta Lake",
		".hoodie/hoodie.properties":            "Hudi",
		"metadata/00001-a.metadata.json":       "Iceberg",
		"_spark_metadata/0":                    "Structured Streaming",
		"_orc_acid_version":                    "Hive ACID",
		"day=2/delta_0000001_0000001/bucket_0": "Hive ACID",
	} {
		lake, err := storage.Open(t.Context(), filepath.Join(t.TempDir(), "lake"), storage.Options{})
		tabletest.Check(t, err)
		f := tabletest.NewFixture(t).On(lake)
		f.FillLake(1)
		f.Must(f.Store.Put(t.Context(), object, []byte("x")))
		files := f.Names("")
		// The lake itself, a folder inside it, and a folder around it.
		for _, folder := range []string{"", "day=2", ".."} {
			store, err := storage.Open(t.Context(), filepath.Join(f.Store.Location(), folder), storage.Options{})
			f.Must(err)
			_, err = table.Optimize(t.Context(), store, table.OptimizeOptions{})
			f.WantError(err, table.ErrData, name)
		}
		columntest.EqualRows(t, f.Names(""), files)
	}
}

func TestOurOwnTablesAndNestedFoldersAreRefused(t *testing.T) {
	ours, lake := onDisk(t), onDisk(t)
	ours.Append(tabletest.Calls(0, 10, 2))
	lake.FillLake(1)
	lake.Index()
	for location, words := range map[string]string{
		ours.Store.Location(): "orcsmith compact",
		filepath.Join(ours.Store.Location(), "day=2026-03-02"): "orcsmith compact",
		filepath.Join(lake.Store.Location(), "day=2"):          "--where",
		filepath.Dir(lake.Store.Location()):                    "optimize each table by itself",
	} {
		store, err := storage.Open(t.Context(), location, storage.Options{})
		lake.Must(err)
		_, err = table.Optimize(t.Context(), store, table.OptimizeOptions{})
		lake.WantError(err, table.ErrUsage, words)
	}
}

func TestBucketsAreKeptApart(t *testing.T) {
	fill := func(names ...string) tabletest.Fixture {
		f := tabletest.NewFixture(t)
		for i, name := range names {
			f.PutCalls(name, tabletest.Calls(100*i, 100, 2))
		}
		return f
	}
	wantNames := func(f tabletest.Fixture, patterns ...string) {
		t.Helper()
		names := slices.Sorted(maps.Keys(f.Files()))
		if !slices.EqualFunc(names, patterns, func(name, pattern string) bool { matches, _ := filepath.Match(pattern, name); return matches }) {
			t.Errorf("the files are %q, want %q", names, patterns)
		}
	}
	spark := fill("part-00000-a_00000.c000.orc", "part-00000-a_00001.c000.orc", "part-00001-a_00000.c000.orc")
	_, warnings := warned(spark, tabletest.Optimizing())
	wantWords(t, warnings, "SORTED BY")
	spark.Optimize(table.OptimizeOptions{Key: "id"})
	wantNames(spark, "optimized-*_00000.orc", "optimized-*_00001.orc")

	hive := fill("000000_0", "000000_0_copy_1", "000001_0")
	kept, options := hive.Clone(), tabletest.Optimizing()
	_, warnings = warned(hive, options)
	wantWords(t, warnings, "000000_0", "--keep-buckets")
	wantNames(hive, "optimized-*.orc")
	options.KeepBuckets, options.FileSize = true, 1<<10
	kept.Optimize(options)
	wantNames(kept, "000000_0_optimized-*.orc", "000001_0_optimized-*.orc")
	kept.Rollback(1)
	kept.Optimize(table.OptimizeOptions{})
	wantNames(kept, "000000_0_optimized-*.orc", "000001_0_optimized-*.orc")
	_, warnings = warned(hive, table.OptimizeOptions{KeepBuckets: true})
	wantWords(t, warnings, "only a rollback parts")
}

func TestOnDiskChecksumsMoveAndLinksStay(t *testing.T) {
	f := onDisk(t)
	f.FillLake(4)
	f.Must(f.Store.Put(t.Context(), "day=2/.part-0.orc.crc", []byte("crc")))
	f.Must(os.Symlink("../day=4/part-0.orc", storage.Locate(f.Store, "day=3/link.orc")))
	files := f.Files()
	report, warnings := warned(f, tabletest.Optimizing())
	wantStatuses(t, report, "optimized", "left alone", "left alone", "optimized")
	wantWords(t, warnings, "link.orc is a symbolic link", "leads to one of its files")
	if names := f.Names("day=2/"); len(names) != 1 {
		t.Errorf("the folder holds %q", names)
	}
	if restored := f.Rollback(1).FilesRestored; restored != 4 {
		t.Errorf("%d files were restored", restored)
	}
	f.WantFiles(files)
}

func TestADamagedFileSparesTheOtherPartitions(t *testing.T) {
	f := newLake(t, 3)
	f.Must(f.Store.Put(t.Context(), "day=3/part-0.orc", orctest.Edit{Stripe: func(_ *meta.StripeFooter, streams [][]byte) {
		streams[len(streams)-1] = streams[len(streams)-1][:1]
	}}.Apply(t, []byte(f.Files()["day=3/part-0.orc"]))))
	for _, options := range []table.OptimizeOptions{{}, tabletest.Optimizing()} {
		report, warnings := warned(f.Clone(), options)
		wantStatuses(t, report, "optimized", "unreadable", "optimized")
		wantWords(t, warnings, "day=3/part-0.orc")
	}
}

func TestAnExportStopsASwapUnlessItMayExpire(t *testing.T) {
	f := onDisk(t)
	f.FillLake(1)
	f.Index()
	export := func() {
		_, err := table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{})
		f.Must(err)
	}
	export()
	files, options := f.Files(), tabletest.Optimizing()
	_, err := table.Optimize(t.Context(), f.Store, options)
	f.WantError(err, table.ErrConflict, "--expire-exports")
	f.WantFiles(files)
	options.ExpireExports = true
	_, warnings := warned(f, options)
	wantWords(t, warnings, "orcsmith export iceberg")
	export()
	f.WantSound()
	f.Rollback(1)
	f.Vacuum()
	f.WantFiles(files)
	f.WantSound()
	f.WantNoWaste()
}

func TestTheCatalogsExportStopsASwapUnlessItMayExpire(t *testing.T) {
	f := onDisk(t)
	f.FillLake(1)
	f.Index()
	_, err := iceberg.Publish(t.Context(), f.Store, nil)
	f.Must(err)
	options := tabletest.Optimizing()
	_, err = table.Optimize(t.Context(), f.Store, options)
	f.WantError(err, table.ErrConflict, "give --expire-exports when no query is reading")
	options.ExpireExports = true
	_, warnings := warned(f, options)
	wantWords(t, warnings, "through `serve --iceberg` will fail")
	if _, stale := iceberg.Served(f.Store, f.Latest()); stale {
		t.Error("the export of the replaced files is still served")
	}
}

func TestIngestDoesNotLoadAPartitionTwice(t *testing.T) {
	lake, early, late := onDisk(t), tabletest.NewFixture(t), tabletest.NewFixture(t)
	ingest := func(f tabletest.Fixture, rows, changed int) {
		t.Helper()
		report, err := table.Ingest(t.Context(), f.Store, []string{lake.Store.Location()}, table.IngestOptions{})
		f.Must(err)
		if got := len(f.Rows()); got != rows || len(report.Skipped) != changed {
			t.Errorf("the table has %d rows, want %d: %+v", got, rows, report)
		}
	}
	lake.FillLake(1)
	ingest(early, 200, 0)
	lake.FillLake(2)
	lake.Optimize(tabletest.Optimizing())
	ingest(early, 400, 1)
	ingest(late, 400, 0)
	copied := tabletest.NewFixture(t)
	_, err := table.Rewrite(t.Context(), copied.Store, []string{lake.Store.Location()}, table.RewriteOptions{})
	copied.Must(err)
	ingest(copied, 400, 0)
	lake.Rollback(1)
	ingest(late, 400, 4)
	ingest(early, 400, 2)
	lake.PutCalls("day=2/new.orc", tabletest.Calls(9000, 10, 2))
	ingest(late, 410, 4)
	lake.Vacuum()
	lake.PutCalls("day=2/newer.orc", tabletest.Calls(9010, 10, 2))
	ingest(late, 420, 4)
}
