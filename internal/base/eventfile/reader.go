package eventfile

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/disk"
)

const readAhead = 256 << 10

// Position is a place between two records. The zero value is the start of a file.
type Position struct {
	Offset int64 `json:"offset"`
	// Index is that of the next event.
	Index uint32 `json:"index"`
}

// Batch is what lies between two positions: events with consecutive indexes, or else damage.
type Batch struct {
	From, To Position
	// Events are valid until the buffer is used again.
	Events [][]byte
	// Damaged says that the bytes hold no sound record. To.Index then shows how many events
	// they were, unless they end the file.
	Damaged bool
	// Torn says that the damage is only a last record that was not written to its end.
	Torn bool
}

// Empty reports that there was nothing more to read.
func (b *Batch) Empty() bool { return b.From == b.To }

// Buffer is the memory for batches. Readers may take turns with one.
type Buffer struct {
	bytes  []byte
	start  int64
	events [][]byte
}

// Reader sees a file as it was when it was opened.
type Reader struct {
	*os.File
	// Header has no topic if the file is too short for a header.
	Header
	Size int64
	// Finished says that the producer has closed the file, or died.
	Finished bool
}

// Open reads a file's header. The error may be [ErrNewerFormat] or [ErrBadHeader].
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{File: file}
	if err := r.look(); err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) look() (err error) {
	// The lock comes first, as only then is the size final.
	if r.Finished, err = disk.TryShare(r.File); err != nil {
		return err
	}
	info, err := r.Stat()
	if err != nil {
		return err
	}
	if r.Size = info.Size(); r.Size == 0 || r.Size < HeaderBytes && !r.Finished {
		return nil
	}
	start := make([]byte, min(r.Size, HeaderBytes))
	if _, err := r.ReadAt(start, 0); err != nil {
		return err
	}
	r.Header, err = parseHeader(start)
	return err
}

// Remove deletes a finished file, and closes it.
func (r *Reader) Remove() error {
	// The lock keeps a producer from starting on an empty file, but Windows deletes no open one.
	err := os.Remove(r.Name())
	if r.Close(); err != nil {
		return os.Remove(r.Name())
	}
	return nil
}

// Next returns the batch at a position. Its records take at most limit bytes, unless there is only one.
func (r *Reader) Next(from Position, limit int, buffer *Buffer) (Batch, error) {
	if from.Offset == 0 {
		from = Position{HeaderBytes, r.First}
	}
	batch := Batch{From: from, To: from}
	if from.Offset >= r.Size {
		return batch, nil
	}
	buffer.bytes, buffer.events = buffer.bytes[:0], buffer.events[:0]
	first, err := r.record(from.Offset, limit, buffer)
	switch {
	case err != nil:
		return batch, err
	case first.cut && !r.Finished:
		return batch, nil
	case first.event == nil || first.index != from.Index:
		return r.skipDamage(from, first.cut, buffer)
	}
	for next := first; next.event != nil && next.index == batch.To.Index; {
		end := batch.To.Offset + int64(FrameBytes+len(next.event))
		if len(buffer.events) > 0 && end-from.Offset > int64(limit) {
			break
		}
		buffer.events, batch.To = append(buffer.events, next.event), Position{end, next.index + 1}
		next = r.parse(buffer.bytes[end-buffer.start:])
	}
	batch.Events = buffer.events
	return batch, nil
}

// skipDamage looks for the next sound record. If there is none, the rest is given up only
// once the file is finished.
func (r *Reader) skipDamage(from Position, cut bool, buffer *Buffer) (Batch, error) {
	for offset := from.Offset; offset < r.Size; offset++ {
		next, err := r.record(offset, readAhead, buffer)
		if err != nil {
			return Batch{}, err
		}
		if next.event != nil && next.index >= from.Index {
			return Batch{From: from, To: Position{offset, next.index}, Damaged: true}, nil
		}
	}
	if !r.Finished {
		return Batch{From: from, To: from}, nil
	}
	return Batch{From: from, To: Position{r.Size, from.Index}, Damaged: true, Torn: cut}, nil
}

type record struct {
	index uint32
	// event is nil unless the record is sound.
	event []byte
	// cut says that the bytes end within the record, which needs at least size of them.
	cut  bool
	size int
}

func (r *Reader) parse(bytes []byte) record {
	if len(bytes) < FrameBytes {
		return record{cut: true, size: FrameBytes}
	}
	length := le.Uint32(bytes)
	if length == 0 || length > MaxEventBytes || le.Uint32(bytes[12:]) != r.frameSum(bytes) {
		return record{}
	}
	size := FrameBytes + int(length)
	if size > len(bytes) {
		return record{cut: true, size: size}
	}
	if event := bytes[FrameBytes:size:size]; le.Uint32(bytes[8:]) == crc32.Checksum(event, castagnoli) {
		return record{index: le.Uint32(bytes[4:]), event: event}
	}
	return record{}
}

// record parses the record at an offset. If the buffer lacks a part, it reads at least ahead bytes.
func (r *Reader) record(offset int64, ahead int, buffer *Buffer) (record, error) {
	var held []byte
	if at := offset - buffer.start; at >= 0 && at <= int64(len(buffer.bytes)) {
		held = buffer.bytes[at:]
	}
	found := r.parse(held)
	for found.cut && offset+int64(found.size) <= r.Size {
		size := int(min(int64(max(found.size, ahead)), r.Size-offset))
		buffer.bytes, buffer.start = slices.Grow(buffer.bytes[:0], size)[:size], offset
		n, err := r.ReadAt(buffer.bytes, offset)
		if errors.Is(err, io.EOF) {
			// The producer has taken back a write that failed.
			r.Size, buffer.bytes = offset+int64(n), buffer.bytes[:n]
		} else if err != nil {
			return record{}, err
		}
		found = r.parse(buffer.bytes)
	}
	return found, nil
}
