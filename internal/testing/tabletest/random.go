package tabletest

import (
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

// RandomTable writes random rows in one or more commits, with a random key,
// filters, lookups, partitions, layout and codec.
func RandomTable(t testing.TB, rng *rand.Rand, store storage.Store) (*column.Batch, layout.Definition) {
	schema := columntest.RandomSchema(rng, 2+rng.IntN(4), rng.IntN(3) == 0)
	rows := columntest.RandomBatch(rng, schema, 1+rng.IntN(600))
	d := layout.Definition{Compression: []string{"zstd", "none", "snappy"}[rng.IntN(3)]}
	if rows.Len%3 == 0 {
		d.Layout = layout.Lookup
	}
	for _, f := range schema.Fields {
		switch {
		case f.Type.Kind == column.Boolean && d.Partitions == nil:
			d.Partitions = []layout.Partition{{Name: f.Name, Column: f.Name}}
			continue
		case !f.Type.Nested() && d.Key == "":
			d.Key = f.Name
		}
		if orcwriter.SupportsBloom(f.Type) && rng.IntN(2) == 0 {
			d.Bloom = append(d.Bloom, f.Name)
		}
		if orcwriter.SupportsBloom(f.Type) && rng.IntN(4) == 0 {
			d.Lookups = append(d.Lookups, f.Name)
		}
	}
	for from := 0; from < rows.Len; {
		to := min(rows.Len, from+1+rng.IntN(2*rows.Len))
		Append(t, store, d, rows.Slice(from, to), RandomSizes(rng, to-from))
		from = to
	}
	return rows, d
}
