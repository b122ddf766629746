package unsnappy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// reach is how far back Google's encoder and its ports point. The format allows more.
const reach = 64 << 10

// Reader expands one block in little memory. It takes a block that points back
// more than 64 KiB for a damaged one, so its caller must then try [Expand].
type Reader struct {
	source *bufio.Reader
	expander
	// next is the first unread byte of out. left counts the bytes that are not yet expanded.
	next int
	left int64
	err  error
}

// NewReader reads a block that is all of source.
func NewReader(source io.Reader) *Reader {
	r := &Reader{source: bufio.NewReaderSize(source, reach), expander: expander{out: make([]byte, 4*reach)}}
	size, err := binary.ReadUvarint(r.source)
	if r.left = int64(size); err != nil {
		r.err = errDamaged
	}
	return r
}

func (r *Reader) Read(dst []byte) (int, error) {
	for r.err == nil && r.next == r.at {
		r.err = r.expand()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(dst, r.out[r.next:r.at])
	r.next += n
	return n, nil
}

func (r *Reader) expand() error {
	if len(r.out)-r.at < reach {
		r.at = copy(r.out, r.out[r.at-reach:r.at])
		r.next = r.at
	}
	in, err := r.source.Peek(reach)
	spareIn := longestHead
	if errors.Is(err, io.EOF) {
		spareIn = 0
	} else if err != nil {
		return err
	}
	if len(in) == 0 && r.left == 0 && r.literal == 0 {
		return io.EOF
	}
	if r.in = in; len(in) == 0 || !r.run(spareIn, longestCopy) {
		return errDamaged
	}
	if r.left -= int64(r.at - r.next); r.left < 0 {
		return errDamaged
	}
	_, err = r.source.Discard(len(in) - len(r.in))
	return err
}
