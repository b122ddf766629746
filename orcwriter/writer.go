// Package orcwriter writes standard ORC files from column batches.
//
// It writes every ORC type, with row indexes, statistics and optional bloom
// filters, each sized for the distinct values of its own row group. Encodings are
// chosen by their size after compression, so sorted data comes out much smaller
// than from a stock writer. Rows are compressed as they arrive: a writer holds
// about one compressed stripe.
package orcwriter

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// writeBuffer gathers chunks into writes that are large enough for a file system to take cheaply.
const writeBuffer = 256 << 10

var errClosed = errors.New("the ORC writer is closed")

// Writer writes one ORC file. It is not safe for concurrent use. After an error
// the file is incomplete, and every later call returns the same error.
type Writer struct {
	options Options
	schema  *column.Schema
	out     *bufio.Writer
	stripe  *openStripe
	sizer   sizer

	size       int64
	stripes    []meta.StripeInfo
	statistics meta.Metadata
	tail       []byte
	err        error
}

// New returns a writer of rows of the schema to out. It writes nothing yet.
func New(out io.Writer, schema *column.Schema, options Options) (*Writer, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if err := checkSchema(schema); err != nil {
		return nil, err
	}
	bloom, err := bloomColumns(schema, options.Bloom)
	if err != nil {
		return nil, err
	}
	options = options.withDefaults()
	return &Writer{
		options: options,
		schema:  schema,
		out:     bufio.NewWriterSize(out, writeBuffer),
		stripe:  newOpenStripe(schema, options, bloom),
	}, nil
}

func bloomColumns(schema *column.Schema, names []string) ([]bool, error) {
	bloom := make([]bool, len(schema.Fields))
	for _, name := range names {
		i, err := fault.Column(schema, name)
		if err != nil {
			return nil, err
		}
		if f := schema.Fields[i]; !SupportsBloom(f.Type) {
			return nil, fault.Usage("column %q cannot have bloom filters: ORC readers ignore or misread those of %v", f.Name, f.Type)
		}
		bloom[i] = true
	}
	return bloom, nil
}

// Write adds the rows of a batch, which the caller may reuse afterwards. A value
// that does not fit its type, or that ORC cannot hold, is an error of this or a
// later call. Batches that end with row groups are encoded without a copy.
func (w *Writer) Write(batch *column.Batch) error {
	if w.err == nil {
		w.err = w.write(batch)
	}
	return w.err
}

func (w *Writer) write(batch *column.Batch) error {
	if err := checkBatch(w.schema, batch); err != nil {
		return err
	}
	for from := 0; from < batch.Len; {
		rows := w.stripe.next(batch, from)
		nearlyFull := false
		if !w.options.ManualStripes {
			rows, nearlyFull = w.sizer.fit(w.stripe, rows, w.options.StripeSize)
		}
		if err := w.stripe.add(rows); err != nil {
			return err
		}
		from += rows.Len
		if nearlyFull && w.sizer.full(w.stripe, w.options.StripeSize) ||
			!w.options.ManualStripes && w.stripe.rows >= maxAutomaticRows {
			if err := w.endStripe(); err != nil {
				return err
			}
		}
	}
	return nil
}

// EndStripe writes the open stripe, if it has rows.
func (w *Writer) EndStripe() error {
	if w.err == nil {
		w.err = w.endStripe()
	}
	return w.err
}

func (w *Writer) endStripe() error {
	rows, weight := w.stripe.rows, w.stripe.weight
	if rows == 0 {
		return nil
	}
	parts, err := w.stripe.finish()
	if err != nil {
		return err
	}
	var note []byte
	if w.options.StripeNote != nil {
		note = w.options.StripeNote()
	}
	stripe, err := assemble(parts, w.stripe.config, note...)
	if err != nil {
		return err
	}
	w.writeHeader()
	stripe.Offset, stripe.Rows = w.size, rows
	if err := writeStripe(w.out, stripe, parts); err != nil {
		return fmt.Errorf("write ORC stripe: %w", err)
	}
	info := meta.StripeInfo{
		Offset: stripe.Offset, IndexLength: stripe.IndexLength, DataLength: stripe.DataLength,
		FooterLength: stripe.FooterLength, Rows: rows,
	}
	w.size += info.Length()
	w.stripes = append(w.stripes, info)
	w.statistics.Stripes = append(w.statistics.Stripes, stripeStatistics(parts))
	w.sizer.ended(weight, info.Length())
	w.stripe.reset()
	if w.options.OnStripe != nil {
		return w.options.OnStripe(stripe)
	}
	return nil
}

func (w *Writer) writeHeader() {
	if w.size == 0 {
		w.out.WriteString(meta.Magic) // an error comes back from Flush
		w.size = int64(len(meta.Magic))
	}
}

// StripeSize estimates the compressed bytes of the open stripe, usually within
// a tenth. It is cheap enough to call after every batch.
func (w *Writer) StripeSize() int64 {
	if w.err != nil {
		return 0
	}
	return w.sizer.estimate(w.stripe)
}

// Size returns the bytes written to the output so far, without the open stripe.
func (w *Writer) Size() int64 { return w.size }

// Close ends the open stripe and writes the file's tail. It leaves the output
// open. A second call does nothing.
func (w *Writer) Close() error {
	if errors.Is(w.err, errClosed) {
		return nil
	}
	if err := w.EndStripe(); err != nil {
		return err
	}
	w.writeHeader()
	tail := w.marshalTail()
	w.out.Write(tail) // an error comes back from Flush
	if err := w.out.Flush(); err != nil {
		w.err = fmt.Errorf("write ORC footer: %w", err)
		return w.err
	}
	w.size += int64(len(tail))
	w.tail, w.err = tail, errClosed
	return nil
}

// Reset starts another file, of the same schema and options, after Close has succeeded. It keeps
// the encodings that the writer has chosen, so a small file of like rows is written much sooner.
func (w *Writer) Reset(out io.Writer) error {
	if !errors.Is(w.err, errClosed) {
		return fault.Usage("an ORC writer can start another file only after it has been closed")
	}
	w.out.Reset(out)
	w.stripe.root.NextFile()
	for _, f := range w.stripe.fields {
		f.encoder.NextFile()
	}
	w.size, w.stripes, w.statistics, w.tail, w.err = 0, nil, meta.Metadata{}, nil, nil
	return nil
}

// Tail returns, after Close, all bytes that follow the last stripe.
func (w *Writer) Tail() []byte { return slices.Clone(w.tail) }
