// Package wire holds what the index formats share: checksummed blocks, a
// decoder that remembers its first error, and a spool for blocks being built.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// ErrDamaged is wrapped by every error about bytes that cannot be an index.
var ErrDamaged = fault.Data("damaged index")

// Damaged formats an error that wraps ErrDamaged.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

const (
	// SumSize is the size of the checksum that ends a block.
	SumSize = 8
	// MaxBlock is the most bytes in a block, stored or decompressed.
	MaxBlock = 1 << 30
)

// Extent is where a block lies in its object, checksum included.
type Extent struct{ Offset, Length int64 }

// End returns the offset that follows the block.
func (e Extent) End() int64 { return e.Offset + e.Length }

// Within reports whether the extent can be a block of an object of that size.
func (e Extent) Within(size int64) bool {
	return e.Offset >= 0 && e.Length >= SumSize && e.Length <= MaxBlock && e.Offset <= size-e.Length
}

// The seed ties a block to its place, so a whole block from elsewhere fails too.
func sum(payload []byte, id string, offset int64) uint64 {
	return xxh3.HashSeed(payload, xxh3.HashString(id)+uint64(offset))
}

// Seal appends the checksum for a block at the given offset of the object id.
func Seal(payload []byte, id string, offset int64) []byte {
	return binary.LittleEndian.AppendUint64(payload, sum(payload, id, offset))
}

// Unseal checks a block and returns its payload.
func Unseal(block []byte, id string, offset int64) ([]byte, error) {
	n := len(block) - SumSize
	if n < 0 || binary.LittleEndian.Uint64(block[n:]) != sum(block[:n], id, offset) {
		return nil, Damaged("the block of %d bytes at offset %d fails its checksum", len(block), offset)
	}
	return block[:n:n], nil
}

// Writer writes the blocks of one object, and remembers its first error.
type Writer struct {
	Out    io.Writer
	ID     string
	Offset int64
	Err    error
}

// Raw writes bytes that belong to no block.
func (w *Writer) Raw(b []byte) {
	if w.Err == nil {
		_, w.Err = w.Out.Write(b)
	}
	w.Offset += int64(len(b))
}

// Block writes a payload and its checksum.
func (w *Writer) Block(payload []byte) Extent {
	e := Extent{Offset: w.Offset, Length: int64(len(payload)) + SumSize}
	if e.Length > MaxBlock && w.Err == nil {
		w.Err = fmt.Errorf("an index block of %d bytes exceeds the limit of %d", e.Length, MaxBlock)
	}
	w.Raw(payload)
	w.Raw(binary.LittleEndian.AppendUint64(nil, sum(payload, w.ID, e.Offset)))
	return e
}

// The options are constants that zstd accepts, so neither constructor fails.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10),
			zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(8<<20))
		return d
	})
)

// maxRatio bounds what a small damaged block can make a reader allocate.
const maxRatio = 256

// Pack appends raw to dst as its length and a ZSTD frame, padded if it would
// otherwise expand more than a reader allows.
func Pack(dst, raw []byte) []byte {
	frame := encoder().EncodeAll(raw, nil)
	dst = AppendBytes(binary.AppendUvarint(dst, uint64(len(raw))), frame)
	return append(dst, make([]byte, max(0, len(raw)/maxRatio-len(frame)))...)
}

// Unpack reverses Pack.
func Unpack(packed []byte) ([]byte, error) {
	d := Decoder{Data: packed}
	size := d.Int(min(MaxBlock, maxRatio*int64(len(packed))))
	frame := d.Bytes()
	if d.Err != nil {
		return nil, d.Err
	}
	raw, err := decoder().DecodeAll(frame, make([]byte, 0, size))
	if err == nil && int64(len(raw)) != size {
		err = errors.New("wrong length")
	}
	if err != nil {
		return nil, Damaged("a block does not decompress: %v", err)
	}
	return raw, nil
}
