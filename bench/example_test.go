package bench_test

import (
	"context"
	"log"

	"github.com/orcsmith/orcsmith/bench"
)

// This measures the rewrite of one dump, three times, beside one run of DuckDB.
func ExampleRun() {
	config := bench.Full()
	config.Suites, config.Formats = []string{"rewrite"}, []string{"plain"}
	config.Input, config.Key = "calls.csv", "caller"
	config.Peers = map[string]int{"duckdb": 1}
	if err := bench.Run(context.Background(), config); err != nil {
		log.Fatal(err)
	}
}
