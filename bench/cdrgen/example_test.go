package cdrgen_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"log"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
)

func ExampleWrite() {
	var dump bytes.Buffer
	if err := cdrgen.Write(context.Background(), &dump, cdrgen.Options{Rows: 100, Seed: 1}); err != nil {
		log.Fatal(err)
	}
	lines, err := csv.NewReader(&dump).ReadAll()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(lines)-1, "records of", len(lines[0]), "columns, starting with", lines[0][:3])
	// Output: 100 records of 28 columns, starting with [record_type event_time seq_no]
}
