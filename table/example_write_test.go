package table_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const mondayAndTuesday = `caller,call,started,seconds
447700900001,1,2026-03-02 10:00:00,61
447700900002,2,2026-03-02 11:30:00,5
447700900001,3,2026-03-03 09:15:00,240
`

// appendCalls adds CSV to a table that is partitioned by day.
func appendCalls(ctx context.Context, store storage.Store, csv string) {
	_, err := table.Rewrite(ctx, store, []string{"-"}, table.RewriteOptions{
		Mode: table.Append, Key: "caller", PartitionBy: "day(started)", Input: table.InputOptions{Stdin: strings.NewReader(csv)},
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleRewrite() {
	// storage.Open gives a folder or an S3 prefix. A source may also be a file,
	// a folder, a glob or an s3:// URL.
	report, err := table.Rewrite(context.Background(), storage.NewMemory(), []string{"-"}, table.RewriteOptions{
		Key:         "caller",
		PartitionBy: "day(started)",
		Input:       table.InputOptions{Stdin: strings.NewReader(mondayAndTuesday)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("snapshot %d has %d rows in %d files\n", report.Snapshot, report.RowsWritten, report.Files)
	// Output: snapshot 1 has 3 rows in 2 files
}

func ExampleRewrite_corrections() {
	ctx, store := context.Background(), storage.NewMemory()
	appendCalls(ctx, store, mondayAndTuesday)

	const longer = "caller,call,started,seconds\n447700900002,2,2026-03-02 11:30:00,95\n"
	report, err := table.Rewrite(ctx, store, []string{"-"}, table.RewriteOptions{
		Mode: table.Append, RecordKey: []string{"call"}, Precombine: "seconds",
		Input: table.InputOptions{Stdin: strings.NewReader(longer)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("replaced %d of %d rows\n", report.Replaced, report.TableRows)
	// Output: replaced 1 of 3 rows
}

func ExampleWrite() {
	ctx, store := context.Background(), storage.NewMemory()
	schema, err := column.ParseSchema("struct<caller:bigint,seconds:int>")
	if err != nil {
		log.Fatal(err)
	}
	batch := column.NewBatch(schema)
	batch.Columns[0].AppendInt(447700900001)
	batch.Columns[1].AppendInt(61)
	batch.Len = 1

	options := table.RewriteOptions{Mode: table.Append, Key: "caller", Token: "calls/0@41", Positions: map[string]string{"calls/0": "42"}}
	for range 2 {
		report, err := table.Write(ctx, store, table.Batches(batch), options)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("snapshot", report.Snapshot, "repeated", report.Repeated)
	}
	newest, err := table.History(ctx, store, table.HistoryOptions{Last: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("resume at", newest[0].Positions["calls/0"])
	// Output:
	// snapshot 1 repeated false
	// snapshot 1 repeated true
	// resume at 42
}

func ExampleIngest() {
	ctx, store := context.Background(), storage.NewMemory()
	landing, err := os.MkdirTemp("", "landing")
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"calls.csv", "sent-again.csv"} {
		if err := os.WriteFile(filepath.Join(landing, name), []byte(mondayAndTuesday), 0o600); err != nil {
			log.Fatal(err)
		}
		report, err := table.Ingest(ctx, store, []string{landing}, table.IngestOptions{RewriteOptions: table.RewriteOptions{Key: "caller"}})
		if err != nil {
			log.Fatal(err)
		}
		for _, file := range append(report.Loaded, report.Skipped...) {
			fmt.Println(filepath.Base(file.File), file.Status, file.Written)
		}
	}
	os.RemoveAll(landing)
	// Output:
	// calls.csv loaded 3
	// sent-again.csv duplicate 0
}

func ExampleCompact() {
	ctx, store := context.Background(), storage.NewMemory()
	appendCalls(ctx, store, mondayAndTuesday)
	appendCalls(ctx, store, "caller,call,started,seconds\n447700900001,4,2026-03-02 23:59:00,7\n")

	report, err := table.Compact(ctx, store, predicate.Expr{}, table.UpkeepOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range report.Partitions {
		fmt.Printf("%s: %d files became %d\n", p.Partition, p.FilesBefore, p.FilesAfter)
	}
	// Output: day=2026-03-02: 2 files became 1
}

// A delete can be undone until a vacuum expires the snapshot before it.
func ExampleDelete() {
	ctx, store := context.Background(), storage.NewMemory()
	appendCalls(ctx, store, mondayAndTuesday)

	where, err := predicate.Parse("caller = 447700900001")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := table.Delete(ctx, store, where, table.UpkeepOptions{}); err != nil {
		log.Fatal(err)
	}
	if _, err := table.Rollback(ctx, store, 1, table.RollbackOptions{}); err != nil {
		log.Fatal(err)
	}
	history, err := table.History(ctx, store, table.HistoryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, commit := range history {
		fmt.Println(commit.Snapshot, commit.Operation, commit.Rows)
	}
	// Output:
	// 1 append 3
	// 2 delete 1
	// 3 rollback 3
}

func ExampleVacuum() {
	ctx, store := context.Background(), storage.NewMemory()
	appendCalls(ctx, store, mondayAndTuesday)
	appendCalls(ctx, store, mondayAndTuesday)

	report, err := table.Vacuum(ctx, store, table.VacuumOptions{OlderThan: 30 * 24 * time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the oldest snapshot kept is", report.Oldest)
	// Output: the oldest snapshot kept is 1
}
