package predicate_test

import (
	"fmt"
	"log"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/predicate"
)

func durations(seconds ...int64) *column.Batch {
	schema, err := column.ParseSchema("struct<seconds:int>")
	if err != nil {
		log.Fatal(err)
	}
	batch := column.NewBatch(schema)
	for _, n := range seconds {
		batch.Columns[0].AppendInt(n)
	}
	batch.Len = len(seconds)
	return batch
}

func ExampleParse() {
	where, err := predicate.Parse("seconds BETWEEN 10 AND 60 AND seconds != 30")
	if err != nil {
		log.Fatal(err)
	}
	batch := durations(5, 12, 30, 59)
	matcher, err := where.Bind(batch.Schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(matcher.Select(batch))
	// Output: [1 3]
}

func ExampleColumn() {
	fmt.Println(predicate.And(
		predicate.Column("caller").In(447700900123, "*97"),
		predicate.Or(predicate.Column("seconds").Gt(1.5), predicate.Column("cell id").IsNull()),
	))
	// Output: caller IN (447700900123, '*97') AND (seconds > 1.5 OR "cell id" IS NULL)
}

func ExampleList() {
	batch := durations(5, 12, 30)
	list := predicate.List{Columns: []string{"seconds"}, Values: []string{"30", "not a number"}}
	matcher, err := list.Expr().Bind(batch.Schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(matcher.Select(batch))
	// Output: [2]
}

func ExampleMatcher_MayMatch() {
	short, long := durations(0, 59), durations(60, 7200) // each a minimum and a maximum
	matcher, err := predicate.Column("seconds").Ge(3600).Bind(short.Schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(matcher.MayMatch(short), matcher.MayMatch(long))
	// Output: false true
}
