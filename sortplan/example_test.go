package sortplan_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/sortplan"
)

// purchases returns rows in which a customer fixes a card, and a product fixes a price.
func purchases(seed uint64) *column.Batch {
	const rows = 10_000
	schema, err := column.ParseSchema("struct<customer:bigint,card:bigint,product:int,price:int>")
	if err != nil {
		log.Fatal(err)
	}
	batch, rng := column.NewBatch(schema), rand.New(rand.NewPCG(seed, 0))
	for ; batch.Len < rows; batch.Len++ {
		customer, product := 1_000_000+rng.Int64N(150), rng.Int64N(12)
		for c, value := range []int64{customer, customer * 7_777_777 % 999_999_937, product, 100 + product%5*250} {
			batch.Columns[c].AppendInt(value)
		}
	}
	return batch
}

// An input that fits in memory is its own sample.
func ExampleNew() {
	plan, err := sortplan.New(context.Background(), sortplan.Sample{Rows: purchases(1)}, sortplan.Options{Explain: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("key:", plan.Key)
	for _, d := range plan.Dependencies {
		fmt.Println(d.From, "fixes", d.To)
	}
	fmt.Println("under half the size:", plan.PredictedBytes < plan.ArrivalBytes/2)
	// Output:
	// key: customer
	// [customer] fixes card
	// [product] fixes price
	// under half the size: true
}

// A larger input is sampled as it streams past.
func ExampleSampler() {
	first := purchases(0)
	key, err := sortplan.ChooseKey(first, sortplan.Options{})
	if err != nil {
		log.Fatal(err)
	}
	sampler := sortplan.NewSampler(first.Schema, key, sortplan.DefaultSampleMemory)
	sampler.Add(first)
	for seed := range uint64(9) {
		sampler.Add(purchases(1 + seed))
	}
	plan, err := sortplan.New(context.Background(), sampler.Sample(), sortplan.Options{Key: key.Column})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Rows, "rows, with the key", plan.Key)
	fmt.Println("sorted by product:", slices.Contains(plan.Sort, "product"))
	// Output:
	// 100000 rows, with the key customer
	// sorted by product: true
}

func ExampleParseWorkload() {
	workload, err := sortplan.ParseWorkload(`
		SELECT sum(price) FROM purchases WHERE card = ?;
		SELECT * FROM purchases p JOIN cards c ON p.card = c.number WHERE product IN (1, 2);`)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := sortplan.New(context.Background(), sortplan.Sample{Rows: purchases(1)}, sortplan.Options{Workload: workload})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Key, "is", plan.SortReasons[plan.Key])
	fmt.Println("filters:", plan.Bloom)
	// Output:
	// card is the column most used in filters and joins: by 2 of 2 queries
	// filters: [card product]
}

func ExampleParse() {
	plan, err := sortplan.Parse([]byte(`{"sort": ["customer", "product"], "bloom": ["card"]}`))
	fmt.Println(plan.Key, plan.Sort, plan.Bloom, err)
	// Output: customer [customer product] [card] <nil>
}
