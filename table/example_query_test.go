package table_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const exampleCalls = `caller,called,seconds
447700900002,447700900001,30
447700900001,447700900003,95
447700900003,447700900002,12
447700900001,447700900002,61
`

// openExample writes CSV to a table in memory, and opens it. For a table that
// exists, get the store from storage.Open.
func openExample(ctx context.Context, csv, key string) *table.Table {
	store := storage.NewMemory()
	options := table.RewriteOptions{Key: key, Input: table.InputOptions{Stdin: strings.NewReader(csv)}}
	if _, err := table.Rewrite(ctx, store, []string{"-"}, options); err != nil {
		panic(err)
	}
	opened, err := table.Open(ctx, store, table.Options{})
	if err != nil {
		panic(err)
	}
	return opened
}

func ExampleTable_Scan() {
	ctx := context.Background()
	calls := openExample(ctx, exampleCalls, "caller")
	defer calls.Close()

	result, err := calls.Scan(ctx, table.Query{
		Where:   predicate.Column("caller").Eq(447700900001),
		Select:  []string{"called", "seconds"},
		OrderBy: []table.Order{{Column: "seconds", Descending: true}},
	})
	if err != nil {
		panic(err)
	}
	for batch, err := range result.Batches() {
		if err != nil {
			panic(err)
		}
		for row := range batch.Len {
			fmt.Println(batch.Columns[0].Ints[row], batch.Columns[1].Ints[row])
		}
	}
	// Output:
	// 447700900003 95
	// 447700900002 61
}

// A bulk request looks for many values in several columns, and can say which of
// them have no record.
func ExampleTable_Scan_list() {
	ctx := context.Background()
	calls := openExample(ctx, exampleCalls, "caller")
	defer calls.Close()

	numbers := predicate.List{Columns: []string{"caller", "called"}, Values: []string{"447700900003", "447700900999"}}
	result, err := calls.Scan(ctx, table.Query{In: []predicate.List{numbers}, FindMissing: true})
	if err != nil {
		panic(err)
	}
	count, err := result.Count()
	if err != nil {
		panic(err)
	}
	fmt.Println(count, "calls; not found:", result.Stats().NotFound)
	// Output: 2 calls; not found: [447700900999]
}

func ExampleTable_Join() {
	ctx := context.Background()
	calls := openExample(ctx, exampleCalls, "caller")
	defer calls.Close()
	people := openExample(ctx, "number,name\n447700900002,Ada\n447700900003,Grace\n", "number")
	defer people.Close()

	where, err := predicate.Parse("name LIKE 'G%' AND seconds < 60")
	if err != nil {
		panic(err)
	}
	result, err := calls.Join(ctx, people, table.JoinOn{Left: "caller", Right: "number"}, table.Query{Where: where, Select: []string{"name", "called"}})
	if err != nil {
		panic(err)
	}
	for batch, err := range result.Batches() {
		if err != nil {
			panic(err)
		}
		for row := range batch.Len {
			fmt.Printf("%s called %d\n", batch.Columns[0].Bytes(row), batch.Columns[1].Ints[row])
		}
	}
	fmt.Println(result.Stats().Strategy)
	// Output:
	// Grace called 447700900002
	// merge
}

// An engine plans once, and hands each split to a worker. A worker in another
// process opens the table with Options.Snapshot set to the plan's.
func ExampleTable_Prune() {
	ctx := context.Background()
	calls := openExample(ctx, exampleCalls, "caller")
	defer calls.Close()

	where := predicate.Column("seconds").Gt(60)
	plan, err := calls.Prune(ctx, where)
	if err != nil {
		panic(err)
	}
	for i, split := range plan.Splits {
		result, err := calls.Scan(ctx, table.Query{Where: where, Splits: plan.Splits[i : i+1]})
		if err != nil {
			panic(err)
		}
		count, err := result.Count()
		if err != nil {
			panic(err)
		}
		fmt.Println(count, "of", split.Rows, "rows match")
	}
	// Output: 2 of 4 rows match
}
