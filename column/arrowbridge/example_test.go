package arrowbridge_test

import (
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/column/arrowbridge"
)

func Example() {
	schema, err := column.ParseSchema("struct<seconds:bigint>")
	if err != nil {
		log.Fatal(err)
	}
	batch := column.NewBatch(schema)
	batch.Columns[0].AppendInt(42)
	batch.Columns[0].AppendNulls(1)
	batch.Len = 2

	record, err := arrowbridge.ToRecord(batch, arrowbridge.ToSchema(schema, arrow.Nanosecond))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(record.Column(0))

	back := column.NewBatch(schema)
	if err := arrowbridge.AppendRecord(back, record); err != nil {
		log.Fatal(err)
	}
	fmt.Println(back.Columns[0].Ints[0], back.Columns[0].IsNull(1))
	// Output:
	// [42 (null)]
	// 42 true
}
