package orcwriter_test

import (
	"cmp"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %v that mentions %s", err, class, text)
	}
}

func TestWrongOptionsAreRefused(t *testing.T) {
	schema := columntest.Schema(t, "struct<caller:bigint,at:timestamp>")
	for text, options := range map[string]orcwriter.Options{
		"zstd, snappy":   {Compression: "gzip"},
		"fast, default":  {Effort: "best"},
		"group, stripe":  {BloomSizing: "file"},
		"false-positive": {FPP: math.NaN()},
		"stripe size":    {StripeSize: 2 << 30},
		"block size":     {BlockSize: 8 << 20},
		"row group":      {RowGroupRows: -1},
		`"caller"`:       {Bloom: []string{"calller"}},
		`"at" cannot`:    {Bloom: []string{"at"}},
	} {
		_, err := orcwriter.New(io.Discard, schema, options)
		wantError(t, err, fault.ErrUsage, text)
	}
}

func TestValuesThatORCCannotHoldAreRefusedByColumn(t *testing.T) {
	for kind, add := range map[string]func(*column.Vector){
		"tinyint":       func(v *column.Vector) { v.AppendInt(128) },
		"int":           func(v *column.Vector) { v.AppendInt(math.MinInt32 - 1) },
		"decimal(3,1)":  func(v *column.Vector) { v.AppendInt(-1000) },
		"decimal(38,0)": func(v *column.Vector) { v.AppendUnscaled(column.Int128{Hi: math.MaxInt64}) },
		"varchar(2)":    func(v *column.Vector) { v.AppendBytes([]byte("abc")) },
		"timestamp":     func(v *column.Vector) { v.AppendTime(-1, 500e6) },
	} {
		batch := build(t, "struct<odd:"+kind+">", 1, func(c []*column.Vector, _ int) { add(c[0]) })
		w, err := orcwriter.New(io.Discard, batch.Schema, orcwriter.Options{})
		check(t, err)
		wantError(t, cmp.Or(w.Write(batch), w.Close()), fault.ErrData, `column "odd"`)
	}
}

func TestBatchesThatDoNotFitAreRefused(t *testing.T) {
	short := columntest.Batch(t, "struct<c:int>", "1")
	short.Len = 2
	for text, batch := range map[string]*column.Batch{
		"2 columns":         columntest.Batch(t, "struct<c:int,d:int>", "1|2"),
		"string in a batch": columntest.Batch(t, "struct<c:string>", "1"),
		"Len is 2":          short,
	} {
		w, err := orcwriter.New(io.Discard, short.Schema, orcwriter.Options{})
		check(t, err)
		wantError(t, w.Write(batch), fault.ErrUsage, text)
	}
}

var errDiskFull = errors.New("disk full")

// smallDisk takes so many bytes.
type smallDisk int

func (d *smallDisk) Write(p []byte) (int, error) {
	if *d -= smallDisk(len(p)); *d < 0 {
		return 0, errDiskFull
	}
	return len(p), nil
}

func TestAFailedOutputFailsClose(t *testing.T) {
	batch, options := records(t, 8000), orcwriter.Options{StripeSize: 40 << 10}
	size := len(write(t, options, batch))
	for _, room := range []int{0, 3, size / 2, size - 1} {
		w, err := orcwriter.New(new(smallDisk(room)), batch.Schema, options)
		check(t, err)
		_ = w.Write(batch) // Close must report the failure by itself
		wantError(t, w.Close(), errDiskFull, "write ORC")
	}
}
