package parquetflat

import (
	"encoding/binary"
	"errors"
	"io"
)

// snappyReach is how far back Google's encoder and its ports point. The format allows more.
const snappyReach = 64 << 10

var errSnappy = errors.New("a Snappy block is damaged, or points far back")

// snappyStream expands a Snappy block piece by piece, which the libraries cannot.
type snappyStream struct {
	in  window
	err error
	// out has the last bytes that were expanded, of which those from next on are unread.
	out  []byte
	next int
	// literal is what remains of a run of plain bytes.
	literal int
}

func newSnappyStream(stored io.Reader, storedSize, size int) *snappyStream {
	s := &snappyStream{out: make([]byte, 0, snappyReach+streamStep)}
	s.in.stream(stored, int64(storedSize), snappyReach)
	if declared, ok := s.in.uvarint(); !ok || declared != uint64(size) {
		s.err = errSnappy
	}
	return s
}

func (s *snappyStream) Read(dst []byte) (int, error) {
	for s.err == nil && s.next == len(s.out) {
		s.err = s.expand()
	}
	if s.err != nil {
		return 0, s.err
	}
	n := copy(dst, s.out[s.next:])
	s.next += n
	return n, nil
}

// An element with a short head stands for at most shortElement bytes.
const longestHead, shortElement = 5, 64

func (s *snappyStream) expand() error {
	if s.in.remaining() == 0 && s.literal == 0 {
		return io.EOF
	}
	if cap(s.out)-len(s.out) < snappyReach/2 {
		s.out = s.out[:copy(s.out, s.out[len(s.out)-snappyReach:])]
		s.next = len(s.out)
	}
	if s.in.remaining() == 0 || !s.in.peek(longestHead) {
		return errSnappy
	}
	if s.literal > 0 {
		n := min(s.literal, len(s.in.data), cap(s.out)-len(s.out))
		s.out, s.literal = append(s.out, s.in.take(n)...), s.literal-n
		return nil
	}
	return s.expandElements()
}

// expandElements goes on until the input or the room runs short, or a long literal begins.
func (s *snappyStream) expandElements() error {
	in, end, out := s.in.padded(), len(s.in.data), s.out[:cap(s.out)]
	from, at, last := 0, len(s.out), end-1
	if s.in.left > 0 {
		last = end - longestHead
	}
	for from <= last && at+shortElement <= len(out) {
		head := binary.LittleEndian.Uint64(in[from : from+8])
		length, offset := int(head>>2&63)+1, 0
		switch head & 3 {
		case 0:
			if from++; length <= 16 && from+length <= end {
				*(*[16]byte)(out[at : at+16]) = *(*[16]byte)(in[from : from+16])
				from, at = from+length, at+length
				continue
			}
			if extra := length - 60; extra > 0 {
				from, length = from+extra, int(head>>8&(1<<(8*extra)-1))+1
			}
			s.literal, last = length, -1
			continue
		case 1:
			from, length, offset = from+2, int(head>>2&7)+4, int(head>>5&7<<8|head>>8&0xff)
		case 2:
			from, offset = from+3, int(uint16(head>>8))
		default:
			from, offset = from+5, int(uint32(head>>8))
		}
		switch {
		case offset <= 0 || offset > at:
			return errSnappy
		case offset >= length && length <= 16:
			*(*[16]byte)(out[at : at+16]) = *(*[16]byte)(out[at-offset : at-offset+16])
		case offset >= length:
			copy(out[at:at+length], out[at-offset:])
		default:
			for i := at; i < at+length; i++ {
				out[i] = out[i-offset]
			}
		}
		at += length
	}
	if from > end || s.literal < 0 {
		return errSnappy
	}
	s.in.data, s.out = s.in.data[from:], out[:at]
	return nil
}
