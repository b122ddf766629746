package extsort

import (
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/spool"
)

// spill is where all of a sorter's pages go: one file, whatever the number of runs.
type spill struct {
	dir string

	mu   sync.Mutex
	name string
	out  io.Writer // nil until the first page, unless exporting
	file *spool.File
	size int64
}

// write stores a page and adds it to the run.
func (s *spill) write(run *Run, data []byte, rows int, key []byte) error {
	ref := PageRef{Size: len(data), Rows: rows, Checksum: crc32.Checksum(data, castagnoli), Fence: fence(key)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out == nil {
		if err := s.create(); err != nil {
			return err
		}
	}
	if _, err := s.out.Write(data); err != nil {
		if s.file == nil {
			return fmt.Errorf("write sorted rows to %s: %w", s.name, err)
		}
		return s.explain(err)
	}
	ref.Offset = s.size
	s.size += int64(len(data))
	run.Object, run.source, run.Pages = s.name, s.file, append(run.Pages, ref)
	return nil
}

func (s *spill) create() error {
	file, err := spool.Create(s.dir, "spill")
	if err != nil {
		return s.explain(err)
	}
	s.file, s.out, s.name = file, file, file.Name()
	return nil
}

func (s *spill) explain(err error) error {
	return fmt.Errorf("spill sorted rows to %s: %w; free some space there, or choose another folder with --spill-dir", spool.Dir(s.dir), err)
}

func (s *spill) close() error {
	if s.file == nil {
		return nil
	}
	file := s.file
	s.file = nil
	return file.Close()
}
