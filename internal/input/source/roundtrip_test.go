package source

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func checkRoundTrip(t *testing.T, batch *column.Batch, in Input) {
	t.Helper()
	final := shape.Of(batch.Schema)
	want, _ := appendRows(nil, shape.Chunk{Shape: final, Batch: batch}, final)
	for _, format := range []render.Format{render.CSV, render.JSON} {
		var text strings.Builder
		w, err := render.New(&text, batch.Schema, render.Options{Format: format})
		if err != nil || errors.Join(w.Write(batch), w.Close()) != nil {
			t.Fatal("cannot write the batch", err)
		}
		r, err := readPieces(writeFiles(t, text.String()), Options{Input: in})
		if err != nil {
			t.Fatalf("%s as %s: %v", batch.Schema, format, err)
		}
		if !slices.Equal(r.rows, want) {
			columntest.EqualRows(t, r.rows, want)
			t.Fatalf("%s as %s: %s", batch.Schema, format, r.warnings())
		}
	}
}

func TestOutputLoadsAgainUnderItsSchema(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 3))
		batch := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 6, seed%2 == 0), 20)
		checkRoundTrip(t, batch, Input{Schema: batch.Schema, EmptyRows: "keep"})
	}
}

func TestAwkwardTextLoadsAgainWithoutFlags(t *testing.T) {
	batch := column.NewBatch(mustSchema("struct<n:bigint,s:string>"))
	for i, s := range []string{"", "NULL", `\N`, "-", " pad ", "#31#", `a,"b"`, "'q'", "x\r\ny\r", "\x1b[2J\t", "é📞", "é\xff", `C:\new\`, "007", "=1+1", nullText} {
		if batch.Columns[0].AppendInt(int64(i)); s == nullText {
			batch.Columns[1].AppendNulls(1)
		} else {
			batch.Columns[1].AppendBytes([]byte(s))
		}
		batch.Len++
	}
	checkRoundTrip(t, batch, Input{})
}
