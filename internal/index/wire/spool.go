package wire

import (
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/spool"
)

const spoolMemory = 1 << 20

// Spool keeps byte strings until an object is assembled from them: the latest
// in memory, the rest in a temporary file in Dir. It is not safe for concurrent
// use, and remembers its first error.
type Spool struct {
	Dir string
	Err error

	file    *spool.File
	flushed int64
	pending []byte
}

// Add keeps a copy of b and returns its place.
func (s *Spool) Add(b []byte) Extent {
	e := Extent{Offset: s.flushed + int64(len(s.pending)), Length: int64(len(b))}
	if len(s.pending)+len(b) <= spoolMemory {
		s.pending = append(s.pending, b...)
		return e
	}
	s.write(s.pending)
	s.write(b)
	s.pending = s.pending[:0]
	return e
}

func (s *Spool) write(b []byte) {
	if s.file == nil && s.Err == nil {
		s.file, s.Err = spool.Create(s.Dir, "index")
	}
	if s.Err == nil {
		if _, err := s.file.WriteAt(b, s.flushed); err != nil {
			s.Err = fmt.Errorf("spill the index: %w", err)
		}
	}
	s.flushed += int64(len(b))
}

// Append appends the bytes at e to dst.
func (s *Spool) Append(dst []byte, e Extent) ([]byte, error) {
	if s.Err != nil || e.Length == 0 {
		return dst, s.Err
	}
	if e.Offset >= s.flushed {
		return append(dst, s.pending[e.Offset-s.flushed:][:e.Length]...), nil
	}
	n := len(dst)
	dst = slices.Grow(dst, int(e.Length))[:n+int(e.Length)]
	if _, err := s.file.ReadAt(dst[n:], e.Offset); err != nil {
		s.Err = fmt.Errorf("read the spilled index: %w", err)
	}
	return dst, s.Err
}

// Close releases the file, and leaves the spool empty.
func (s *Spool) Close() error {
	var err error
	if s.file != nil {
		err = s.file.Close()
	}
	*s = Spool{Dir: s.Dir}
	return err
}
