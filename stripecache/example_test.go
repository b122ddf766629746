package stripecache_test

import (
	"context"
	"fmt"
	"log"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

// appendDay stands for whatever writes the table, usually another process. It
// adds a partition of 1,000 calls, whose cells are the even numbers from 2000*day.
func appendDay(ctx context.Context, store storage.Store, day int64) {
	schema, err := column.ParseSchema("struct<day:int,caller:bigint,cell:bigint>")
	if err != nil {
		log.Fatal(err)
	}
	calls := column.NewBatch(schema)
	for ; calls.Len < 1000; calls.Len++ {
		calls.Columns[0].AppendInt(day)
		calls.Columns[1].AppendInt(447700900000 + int64(calls.Len))
		calls.Columns[2].AppendInt(2000*day + 2*int64(calls.Len))
	}
	options := table.RewriteOptions{Mode: table.Append, Key: "caller", PartitionBy: "day", Bloom: []string{"cell"}}
	if _, err := table.Write(ctx, store, table.Batches(calls), options); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx, store := context.Background(), storage.NewMemory()
	appendDay(ctx, store, 1)
	appendDay(ctx, store, 2)

	cache, err := stripecache.Open(ctx, store, stripecache.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	where, err := predicate.Parse("caller = 447700900123 AND cell > 4000")
	if err != nil {
		log.Fatal(err)
	}
	result, err := cache.Prune(ctx, where)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(result.Splits), "of", result.StripesTotal, "stripes")
	for _, split := range result.Splits {
		// An ORC reader takes split.File, split.Offset and split.Length.
		fmt.Println("day", *split.Partition["day"], "offset", split.Offset, "rows", split.Rows)
	}
	// Output:
	// 1 of 2 stripes
	// day 2 offset 3 rows 1000
}

func ExampleCache_Refresh() {
	ctx, store := context.Background(), storage.NewMemory()
	appendDay(ctx, store, 1)
	cache, err := stripecache.Open(ctx, store, stripecache.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	appendDay(ctx, store, 2)
	fmt.Println("snapshot", cache.Snapshot())
	// A service calls this on a timer, while other goroutines prune.
	if err := cache.Refresh(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("snapshot", cache.Snapshot())
	// Output:
	// snapshot 1
	// snapshot 2
}

func ExampleCache_Warm() {
	ctx, store := context.Background(), storage.NewCounter(storage.NewMemory())
	appendDay(ctx, store, 1)
	cache, err := stripecache.Open(ctx, store, stripecache.Options{CacheBytes: 64 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	if err := cache.Warm(ctx, "cell"); err != nil {
		log.Fatal(err)
	}

	before := store.Counts().Requests()
	// The value is within the stripe's bounds, so it takes the filter to rule it out.
	result, err := cache.Prune(ctx, predicate.Column("cell").Eq(2501))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(result.Splits), "stripes,", store.Counts().Requests()-before, "requests")
	// Output: 0 stripes, 0 requests
}
