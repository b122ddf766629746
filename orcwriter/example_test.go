package orcwriter_test

import (
	"bytes"
	"fmt"
	"io"
	"log"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func Example() {
	schema, err := column.ParseSchema("struct<caller:bigint,cell:string>")
	if err != nil {
		log.Fatal(err)
	}
	batch := column.NewBatch(schema)
	for ; batch.Len < 1000; batch.Len++ {
		batch.Columns[0].AppendInt(int64(447700900000 + batch.Len/10))
		batch.Columns[1].AppendBytes([]byte("Leeds 7"))
	}

	var file bytes.Buffer
	w, err := orcwriter.New(&file, schema, orcwriter.Options{Bloom: []string{"caller"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Write(batch); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	r, err := orcreader.New("calls.orc", bytes.NewReader(file.Bytes()), w.Size())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Rows(), r.Schema())
	// Output: 1000 struct<caller:bigint,cell:string>
}

// With manual stripes, no key is split between two of them.
func ExampleWriter_EndStripe() {
	schema, err := column.ParseSchema("struct<caller:bigint>")
	if err != nil {
		log.Fatal(err)
	}
	w, err := orcwriter.New(io.Discard, schema, orcwriter.Options{
		ManualStripes: true,
		OnStripe: func(s orcwriter.Stripe) error {
			fmt.Println("a stripe of", s.Rows, "rows")
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	batch := column.NewBatch(schema)
	for caller, calls := range []int{30, 12} {
		for batch.Reset(); batch.Len < calls; batch.Len++ {
			batch.Columns[0].AppendInt(int64(caller))
		}
		if err := w.Write(batch); err != nil {
			log.Fatal(err)
		}
		// A real caller would wait until w.StripeSize() is large enough.
		if err := w.EndStripe(); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// a stripe of 30 rows
	// a stripe of 12 rows
}
