package table_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func ExampleSQL() {
	ctx := context.Background()
	calls := openExample(ctx, exampleCalls, "caller")
	defer calls.Close()
	tables := map[string]*table.Table{"calls": calls}

	result, err := table.SQL(ctx, "SELECT caller, count(*) AS calls FROM calls GROUP BY caller ORDER BY calls DESC LIMIT 1", table.SQLOptions{
		Table: func(_ context.Context, name string) (*table.Table, error) { return tables[name], nil },
	})
	if err != nil {
		panic(err)
	}
	for batch, err := range result.Batches() {
		if err != nil {
			panic(err)
		}
		fmt.Println(batch.Columns[0].Ints, batch.Columns[1].Ints)
	}
	// Output: [447700900001] [2]
}

func ExampleRefreshFact() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	lake, err := os.MkdirTemp("", "lake")
	check(err)
	defer os.RemoveAll(lake)
	open := func(ctx context.Context, name string) (storage.Store, error) {
		return storage.Open(ctx, filepath.Join(lake, filepath.Base(name)), storage.Options{})
	}
	calls, err := open(ctx, "calls")
	check(err)
	long, err := open(ctx, "long")
	check(err)
	load := func(csv string) {
		_, err := table.Rewrite(ctx, calls, []string{"-"}, table.RewriteOptions{Mode: table.Append, Key: "caller", Input: table.InputOptions{Stdin: strings.NewReader(csv)}})
		check(err)
	}

	load(exampleCalls)
	sources := table.FactSources{Open: open}
	_, err = table.CreateFact(ctx, long, "SELECT caller, seconds / 60 AS minutes FROM calls WHERE seconds > 60", sources, table.RewriteOptions{Key: "caller"})
	check(err)
	load("caller,called,seconds\n447700900003,447700900001,300\n")
	reports, err := table.RefreshFact(ctx, long, table.RefreshOptions{FactSources: sources})
	check(err)
	fmt.Println(reports[0].Mode, reports[0].Inserted, "of", reports[0].Rows)

	opened, err := table.Open(ctx, long, table.Options{})
	check(err)
	defer opened.Close()
	changes, err := opened.Changes(ctx, 1, table.Query{Select: []string{"_change", "minutes"}})
	check(err)
	for batch, err := range changes.Batches() {
		check(err)
		fmt.Println(string(batch.Columns[0].Bytes(0)), batch.Columns[1].Floats)
	}
	// Output:
	// incremental 1 of 3
	// insert [5]
}
