// Package orcreader reads ORC files as column batches.
//
// It reads formats 0.11, 0.12 and UNSTABLE-PRE-2.0, with every type, encoding
// and codec. Timestamps come back as the wall-clock time that the writer meant,
// and dates in the proleptic Gregorian calendar, whatever the zone of this
// machine. A file whose root is not a struct has one column, _col0.
package orcreader

import (
	"fmt"
	"io"
	"os"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
)

// ErrInvalid is matched by the errors of a file that is damaged, cut short,
// over a limit, encrypted, or not ORC. A failed read does not match it.
var ErrInvalid = fault.ErrData

// Reader is an open file. It is safe for concurrent use.
type Reader struct {
	file   *decode.File
	closer io.Closer
}

// New reads the tail of a file of the given size. The name is used only in
// errors, and may be empty. source must allow concurrent reads if scans are concurrent.
func New(name string, source io.ReaderAt, size int64) (*Reader, error) {
	file, err := decode.Open(name, source, size)
	if err != nil {
		return nil, err
	}
	return &Reader{file: file}, nil
}

// Open opens a local file, which the caller must Close.
func Open(path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := readTail(f)
	if err != nil {
		f.Close()
		return nil, err
	}
	r.closer = f
	return r, nil
}

func readTail(f *os.File) (*Reader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", f.Name())
	}
	return New(f.Name(), f, info.Size())
}

// Close closes the file that [Open] opened. After [New] it does nothing.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// Schema returns the file's columns, with their type attributes.
func (r *Reader) Schema() *column.Schema { return r.file.Layout.Schema }

// Rows returns the number of rows in the file.
func (r *Reader) Rows() int64 { return r.file.Footer.Rows }

// RowGroupRows returns the rows in each row group but a stripe's last. It is 0
// in a file without row indexes, where each stripe is one group.
func (r *Reader) RowGroupRows() int { return r.file.Layout.Stride }

// Metadata returns the file's user metadata. The values must not be changed.
func (r *Reader) Metadata() map[string][]byte { return r.file.UserMetadata() }

// Stripe describes one of a file's stripes.
type Stripe struct {
	// Offset and Length are its bytes in the file.
	Offset, Length int64
	// FirstRow is the number of rows in the stripes before it.
	FirstRow, Rows int64
	RowGroups      int
}

// Stripes returns the file's stripes in order.
func (r *Reader) Stripes() []Stripe {
	stripes := make([]Stripe, len(r.file.Footer.Stripes))
	var row int64
	for i, s := range r.file.Footer.Stripes {
		stripes[i] = Stripe{Offset: s.Offset, Length: s.Length(), FirstRow: row, Rows: s.Rows, RowGroups: r.file.Layout.Groups(s.Rows)}
		row += s.Rows
	}
	return stripes
}
