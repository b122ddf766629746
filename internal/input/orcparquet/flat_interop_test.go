//go:build interop

package orcparquet

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func TestFlatColumnsOfThreeWritersNeedNoLibrary(t *testing.T) {
	in, err := peers.Find(peers.Main)
	check(t, err)
	dir := t.TempDir()
	if out, err := in.Command(t.Context(), "python", "testdata/flat_files.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	read := func(t *testing.T, pattern string) []byte {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(paths) != 1 {
			t.Fatalf("found %v", paths)
		}
		data, err := os.ReadFile(paths[0])
		check(t, err)
		return data
	}
	for _, pattern := range []string{
		"duckdb-v1", "duckdb-lz4", "duckdb-long", "pyarrow-v1", "pyarrow-v2", "pyarrow-int96", "pyarrow-delta", "spark-v1/*.parquet",
	} {
		t.Run(pattern, func(t *testing.T) {
			if got := sameAsLibrary(t, read(t, pattern), 1<<20); len(got.rows) != 30000 {
				t.Errorf("got %d rows", len(got.rows))
			}
		})
	}
	// The library cannot read DuckDB's differences of 33 bits, nor Spark's decimals with shared prefixes.
	for pattern, twin := range map[string]string{"duckdb-v2": "duckdb-v1", "spark-v2/*.parquet": "spark-v1/*.parquet"} {
		t.Run(pattern, func(t *testing.T) {
			got := readParquet(t, read(t, pattern), 1<<20, false)
			check(t, got.err)
			if columntest.EqualRows(t, got.rows, readParquet(t, read(t, twin), 1<<20, true).rows); got.declined > 0 {
				t.Errorf("%d chunks were left to the library", got.declined)
			}
		})
	}
}
