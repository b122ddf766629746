package orcwriter_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcerr"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func TestAResetWriterForgetsItsRows(t *testing.T) {
	for seed := range uint64(30) {
		rng, f := rand.New(rand.NewPCG(seed, 2)), tabletest.NewFixture(t)
		schema := columntest.RandomSchema(rng, 1+rng.IntN(5), true)
		var file bytes.Buffer
		w, err := orcwriter.New(&file, schema, orcwriter.Options{RowGroupRows: 100})
		f.Must(err)
		if err := w.Reset(&file); !errors.Is(err, orcerr.ErrUsage) {
			t.Fatalf("an open writer was reset: %v", err)
		}
		var want []string
		for i := range 4 {
			rows := columntest.RandomBatch(rng, schema, rng.IntN(400))
			want = append(want, columntest.Rows(rows)...)
			f.Must(errors.Join(w.Write(rows), w.Close(), f.Store.Put(t.Context(), fmt.Sprint(i), file.Bytes())))
			file.Reset()
			f.Must(w.Reset(&file))
		}
		columntest.EqualRows(t, f.ListedRows(), tabletest.Sorted(want))
		// This compares each file's statistics with its rows.
		f.WantWhole()
	}
}
