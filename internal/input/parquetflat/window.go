package parquetflat

import (
	"encoding/binary"
	"io"
	"slices"
)

// padding is how many bytes of any value follow a window's data, so that loops may read in wide moves.
const padding = 32

// mostHeld is the most that a window holds, which is the library's limit for a page.
const mostHeld = 256 << 20

// window shows the next bytes of a column chunk or of a page.
type window struct {
	data []byte
	// source has left more bytes, which are read into buffer at least step at a time.
	source io.Reader
	left   int64
	step   int
	buffer []byte
}

// hold shows bytes that are all in memory, and are followed by padding.
func (w *window) hold(data []byte) { w.data, w.source, w.left = data, nil, 0 }

func (w *window) stream(source io.Reader, size int64, step int) {
	w.data, w.source, w.left, w.step = w.room(0), source, size, step
}

// room returns the buffer at a length of n. It loses its bytes if it must grow.
func (w *window) room(n int) []byte {
	if n+padding > cap(w.buffer) {
		w.buffer = make([]byte, n+n/8+padding)
	}
	return w.buffer[:n]
}

func (w *window) remaining() int64 { return int64(len(w.data)) + w.left }

func (w *window) padded() []byte { return w.data[:len(w.data)+padding] }

// need makes data at least n bytes long, and reports whether it could. It may move them.
func (w *window) need(n int) bool { return uint(n) <= uint(len(w.data)) || w.refill(n) }

func (w *window) refill(n int) bool {
	if n < 0 || n > mostHeld || int64(n) > w.remaining() {
		return false
	}
	data := w.room(int(min(int64(max(n, w.step)), w.remaining())))
	read, err := io.ReadFull(w.source, data[copy(data, w.data):])
	w.data, w.left = data[:len(w.data)+read], w.left-int64(read)
	return err == nil
}

// take returns the next n bytes, with padding after them, or nil. They last until the next call.
func (w *window) take(n int) []byte {
	if !w.need(n) {
		return nil
	}
	taken := w.data[:n]
	w.data = w.data[n:]
	return taken
}

// takeSized is take of as many bytes as the next four count.
func (w *window) takeSized() []byte {
	size := w.take(4)
	if size == nil {
		return nil
	}
	return w.take(int(binary.LittleEndian.Uint32(size)))
}

// peek is need of n bytes, or of all if there are fewer.
func (w *window) peek(n int) bool { return w.need(int(min(int64(n), w.remaining()))) }

func (w *window) uvarint() (uint64, bool) {
	if len(w.data) < binary.MaxVarintLen64 && !w.peek(binary.MaxVarintLen64) {
		return 0, false
	}
	n, size := binary.Uvarint(w.data)
	w.data = w.data[max(size, 0):]
	return n, size > 0
}

func (w *window) varint() (int64, bool) {
	n, ok := w.uvarint()
	return int64(n>>1) ^ -int64(n&1), ok
}

// Read lets a codec take a page from its chunk.
func (w *window) Read(dst []byte) (int, error) {
	if !w.need(1) {
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(dst, w.data)
	w.data = w.data[n:]
	return n, nil
}

// extend lengthens *s by n slots of unknown content, and returns them.
func extend[T any](s *[]T, n int) []T {
	start := len(*s)
	*s = slices.Grow(*s, n)[:start+n]
	return (*s)[start:]
}

// resize makes *s n slots of unknown content, and returns them.
func resize[T any](s *[]T, n int) []T {
	*s = (*s)[:0]
	return extend(s, n)
}
