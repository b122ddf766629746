// Package quarantine stores bad records beside a table's rows.
//
// An object is a checksummed ZSTD stream. It holds the magic "ORCSQ", a version
// byte, and then for each record its line as a varint and its file, reason,
// header and raw bytes, each preceded by its length as a varint.
package quarantine

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

// Folder holds the objects, under the table's root.
const Folder = "_orcsmith/quarantine/"

const (
	magic = "ORCSQ\x01"
	// maxPartBytes is above the longest record that any source gives.
	maxPartBytes = 64 << 20
	windowBytes  = 1 << 20
)

// Record is an input record that could not become a row.
type Record struct {
	File string
	// Line is where the record starts, from 1.
	Line   int64
	Reason string
	// Raw is the record without its line end.
	Raw []byte
	// Header is the file's header line, if it has one.
	Header []byte
}

// Object is a snapshot's entry for stored records.
type Object struct {
	// Name is relative to the table's root.
	Name    string `json:"name"`
	Records int64  `json:"records"`
}

// Writer streams records to one new object. It is not safe for concurrent use.
type Writer struct {
	ctx     context.Context
	store   storage.Store
	object  Object
	upload  storage.Upload
	encoder *zstd.Encoder
	buf     []byte
}

// NewWriter returns a writer that touches the store only once it has a record.
func NewWriter(ctx context.Context, store storage.Store) *Writer {
	return &Writer{ctx: ctx, store: store}
}

// Add stores a copy of the record.
func (w *Writer) Add(r Record) (err error) {
	w.buf = w.buf[:0]
	if w.upload == nil {
		w.object.Name = Folder + strings.ToLower(rand.Text()) + ".bad"
		if w.upload, err = w.store.Create(w.ctx, w.object.Name); err != nil {
			return err
		}
		if w.encoder, err = zstd.NewWriter(w.upload, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowBytes)); err != nil {
			return err
		}
		w.buf = append(w.buf, magic...)
	}
	w.buf = binary.AppendUvarint(w.buf, uint64(r.Line))
	for _, part := range [][]byte{[]byte(r.File), []byte(r.Reason), r.Header, r.Raw} {
		w.buf = append(binary.AppendUvarint(w.buf, uint64(len(part))), part...)
	}
	w.object.Records++
	_, err = w.encoder.Write(w.buf)
	return err
}

// Close finishes the object and returns the entries for a commit: none if there
// was no record.
func (w *Writer) Close() ([]Object, error) {
	if w.upload == nil {
		return nil, nil
	}
	if err := w.encoder.Close(); err != nil {
		return nil, errors.Join(err, w.upload.Abort())
	}
	if _, err := w.upload.Commit(); err != nil {
		return nil, err
	}
	return []Object{w.object}, nil
}

// Abort discards the object. After Close it does nothing, so it can be deferred.
func (w *Writer) Abort() error {
	if w.upload == nil {
		return nil
	}
	return w.upload.Abort()
}

// Read visits an object's records. Their bytes are valid only during the call.
func Read(ctx context.Context, store storage.Store, object Object, visit func(Record) error) error {
	body, _, err := store.Get(ctx, object.Name, storage.Range{})
	if err != nil {
		return err
	}
	defer body.Close()
	decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return err
	}
	defer decoder.Close()
	// The stream's one checksum comes last, so a first pass keeps damage from
	// reaching visit.
	if _, err := io.Copy(io.Discard, decoder); err != nil {
		return damaged(ctx, store, object, err)
	}
	again, _, err := store.Get(ctx, object.Name, storage.Range{})
	if err != nil {
		return err
	}
	defer again.Close()
	if err := decoder.Reset(again); err != nil {
		return err
	}
	r := recordReader{in: bufio.NewReader(decoder)}
	r.checkMagic()
	for range object.Records {
		record := r.next()
		if r.err != nil {
			return damaged(ctx, store, object, r.err)
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

func damaged(ctx context.Context, store storage.Store, object Object, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.Data("%s: cannot read the quarantine: %w", storage.Locate(store, object.Name), err)
}

// recordReader decodes records and remembers its first error.
type recordReader struct {
	in    *bufio.Reader
	parts [4][]byte
	err   error
}

func (r *recordReader) checkMagic() {
	if start := r.bytes(nil, uint64(len(magic))); r.err == nil && string(start) != magic {
		r.err = errors.New("unknown format or version")
	}
}

func (r *recordReader) next() Record {
	line := r.number()
	for i := range r.parts {
		r.parts[i] = r.bytes(r.parts[i], r.number())
	}
	return Record{Line: int64(line), File: string(r.parts[0]), Reason: string(r.parts[1]), Header: r.parts[2], Raw: r.parts[3]}
}

func (r *recordReader) number() (n uint64) {
	if r.err == nil {
		n, r.err = binary.ReadUvarint(r.in)
	}
	return n
}

func (r *recordReader) bytes(buf []byte, n uint64) []byte {
	if r.err == nil && n > maxPartBytes {
		r.err = errors.New("a record is too long")
	}
	if r.err != nil {
		return nil
	}
	buf = append(buf[:0], make([]byte, n)...)
	_, r.err = io.ReadFull(r.in, buf)
	return buf
}

// Copy stores as one object those records of some objects that keep passes. A nil keep passes all.
func Copy(ctx context.Context, from, to storage.Store, objects []Object, keep func(Record) bool) ([]Object, error) {
	copied := NewWriter(ctx, to)
	defer copied.Abort()
	for _, object := range objects {
		err := Read(ctx, from, object, func(record Record) error {
			if keep != nil && !keep(record) {
				return nil
			}
			return copied.Add(record)
		})
		if err != nil {
			return nil, err
		}
	}
	return copied.Close()
}
