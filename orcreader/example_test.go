package orcreader_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// callsFile returns an ORC file of six calls, in row groups of two.
func callsFile() []byte {
	schema, err := column.ParseSchema("struct<caller:string,seconds:int>")
	if err != nil {
		log.Fatal(err)
	}
	batch := column.NewBatch(schema)
	for ; batch.Len < 6; batch.Len++ {
		batch.Columns[0].AppendBytes(fmt.Appendf(nil, "015550%d", batch.Len))
		batch.Columns[1].AppendInt(int64(60 * batch.Len))
	}
	var file bytes.Buffer
	w, err := orcwriter.New(&file, schema, orcwriter.Options{RowGroupRows: 2})
	if err == nil {
		err = w.Write(batch)
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		log.Fatal(err)
	}
	return file.Bytes()
}

func Example() {
	file := callsFile()
	r, err := orcreader.New("calls.orc", bytes.NewReader(file), int64(len(file))) // or orcreader.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	var total int64
	for batch, err := range r.Scan(orcreader.Selection{Columns: []string{"seconds"}}) {
		if err != nil {
			log.Fatal(err)
		}
		for _, seconds := range batch.Columns[0].Ints {
			total += seconds
		}
	}
	fmt.Println(r.Schema(), r.Rows(), total)
	// Output: struct<caller:string,seconds:int> 6 900
}

func ExampleReader_Scan_rowGroups() {
	file := callsFile()
	r, err := orcreader.New("calls.orc", bytes.NewReader(file), int64(len(file)))
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range r.Scan(orcreader.Selection{Parts: []orcreader.Part{{Stripe: 0, RowGroups: []int{2}}}}) {
		if err != nil {
			log.Fatal(err)
		}
		for i := range batch.Len {
			fmt.Printf("%s %d\n", batch.Columns[0].Bytes(i), batch.Columns[1].Ints[i])
		}
	}
	// Output:
	// 0155504 240
	// 0155505 300
}
