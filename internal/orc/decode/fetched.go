package decode

import (
	"fmt"
	"slices"
	"sort"
)

// Fetched holds parts of a file in memory. A [Decoder] reads them without a
// copy. The zero value is empty. It is safe for concurrent reads, but not during Add.
type Fetched struct{ parts []part }

type part struct {
	offset int64
	data   []byte
}

// Add keeps data as the file's bytes from offset. Parts may come in any order,
// and may touch but not overlap.
func (f *Fetched) Add(offset int64, data []byte) {
	if len(data) > 0 {
		f.parts = slices.Insert(f.parts, f.after(offset), part{offset, data})
	}
}

// Reset drops all parts.
func (f *Fetched) Reset() {
	clear(f.parts)
	f.parts = f.parts[:0]
}

func (f *Fetched) after(offset int64) int {
	return sort.Search(len(f.parts), func(i int) bool { return f.parts[i].offset > offset })
}

// from returns the rest of the part that holds offset, or nothing.
func (f *Fetched) from(offset int64) []byte {
	i := f.after(offset)
	if i == 0 {
		return nil
	}
	p := f.parts[i-1]
	return p.data[min(offset-p.offset, int64(len(p.data))):]
}

// ReadAt implements io.ReaderAt. It fails on bytes that were not added.
func (f *Fetched) ReadAt(dst []byte, offset int64) (int, error) {
	n := 0
	for n < len(dst) {
		data := f.from(offset + int64(n))
		if len(data) == 0 {
			return n, fmt.Errorf("byte %d of the file was not fetched", offset+int64(n))
		}
		n += copy(dst[n:], data)
	}
	return n, nil
}
