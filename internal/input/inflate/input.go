package inflate

import (
	"encoding/binary"
	"io"
)

const (
	inputBytes = 128 << 10
	// wordBytes is read at once, and gives at least 57 bits.
	wordBytes = 8
	// stepBytes is more input than any decoder here reads in one step.
	stepBytes = 2 * wordBytes
)

// input reads bits, the lowest of each byte first. Past the end of the source it gives zeros, so a
// decoder can take a step first and check for overrun afterwards.
type input struct {
	source io.Reader
	err    error // Why the source ended.
	at     uint  // In bits.
	size   uint  // In bytes.
	data   [inputBytes + 2*stepBytes]byte
}

// fill makes the next stepBytes ready, as far as the source has them.
func (in *input) fill() {
	if in.err != nil || in.at/8+stepBytes <= in.size {
		return
	}
	in.size = uint(copy(in.data[:], in.data[in.at/8:in.size]))
	in.at %= 8
	for in.err == nil && in.size < stepBytes {
		var n int
		n, in.err = in.source.Read(in.data[in.size:inputBytes])
		in.size += uint(n)
	}
	clear(in.data[in.size:][:2*stepBytes])
}

func (in *input) wordAt(bit uint) uint64 {
	i := bit / 8
	return binary.LittleEndian.Uint64(in.data[i:i+wordBytes]) >> (bit % 8)
}

// peek returns the next 57 bits or more.
func (in *input) peek() uint64 {
	in.fill()
	return in.wordAt(in.at)
}

// skip passes over bits that peek gave. It stops just past the end, which overrun then reports.
func (in *input) skip(width uint) { in.at = min(in.at+width, 8*in.size+1) }

func (in *input) take(width uint) uint {
	value := in.peek() & (1<<width - 1)
	in.skip(width)
	return uint(value)
}

func (in *input) alignToByte() { in.skip(-in.at % 8) }

// bytes returns up to limit bytes from a byte's boundary, and none at the end of the source.
func (in *input) bytes(limit uint) []byte {
	in.fill()
	start := in.at / 8
	end := min(start+limit, in.size)
	in.skip(8 * (end - start))
	return in.data[start:end]
}

// overrun returns an error if more was taken than the source gave.
func (in *input) overrun() error {
	if in.at <= 8*in.size {
		return nil
	}
	return in.cutShort()
}

func (in *input) cutShort() error {
	if in.err == io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		return io.ErrUnexpectedEOF
	}
	return in.err
}
