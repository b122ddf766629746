// Package orcwriter writes standard ORC files from column batches.
package orcwriter

import (
	"errors"
	"io"

	"github.com/orcsmith/orcsmith/column"
)

// Writer writes one ORC file. It is not safe for concurrent use.
type Writer struct{}

// New returns a writer of rows of the schema to out.
func New(out io.Writer, schema *column.Schema, options Options) (*Writer, error) {
	return nil, errors.ErrUnsupported
}

// Write adds the rows of a batch, and keeps no reference to its vectors.
func (w *Writer) Write(batch *column.Batch) error { return errors.ErrUnsupported }

// EndStripe writes the open stripe, if it has rows.
func (w *Writer) EndStripe() error { return errors.ErrUnsupported }

// StripeSize estimates the compressed bytes of the open stripe.
func (w *Writer) StripeSize() int64 { return 0 }

// Size returns the bytes written to the output so far, without the open stripe.
func (w *Writer) Size() int64 { return 0 }

// Close ends the open stripe and writes the file's tail. It leaves the output open.
func (w *Writer) Close() error { return errors.ErrUnsupported }

// Tail returns, after Close, all bytes that follow the last stripe.
func (w *Writer) Tail() []byte { return nil }
