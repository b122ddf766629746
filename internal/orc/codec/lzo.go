package codec

import "errors"

var (
	errLZOCut      = errors.New("it ends before its end marker")
	errLZODistance = errors.New("a match starts before the block")
)

// lzoDecoder expands a bare LZO1X block. The Go libraries for it are under the
// GPL or lack an output bound.
type lzoDecoder struct {
	src, dst []byte
	limit    int
	err      error
}

// lzoLongLiteral is the state after a run of four or more literals.
const lzoLongLiteral = 4

func decodeLZO(dst, src []byte, limit int) ([]byte, error) {
	d := lzoDecoder{src: src, dst: dst, limit: limit}
	for len(d.src) > 0 && d.err == nil {
		d.block()
	}
	return d.dst, d.err
}

// block runs instructions up to an end marker. An opcode under 16 means one of
// three things, by the number of literals that came just before it.
func (d *lzoDecoder) block() {
	literals := 0
	if first := int(d.src[0]); first > 17 {
		d.src = d.src[1:]
		d.literals(first - 17)
		literals = min(first-17, lzoLongLiteral)
	}
	for d.err == nil {
		op := d.byte()
		var length, distance int
		switch {
		case op >= 64:
			length, distance = op>>5+1, d.byte()<<3+op>>2&7+1
		case op >= 32:
			length = d.length(op, 31) + 2
			op = d.byte() | d.byte()<<8
			distance = op>>2 + 1
		case op >= 16:
			length, distance = d.length(op, 7)+2, op&8<<11
			op = d.byte() | d.byte()<<8
			if distance += op >> 2; distance == 0 {
				return
			}
			distance += 1 << 14
		case literals == 0:
			d.literals(d.length(op, 15) + 3)
			literals = lzoLongLiteral
			continue
		case literals == lzoLongLiteral:
			length, distance = 3, d.byte()<<2+op>>2+2049
		default:
			length, distance = 2, d.byte()<<2+op>>2+1
		}
		d.match(length, distance)
		literals = op & 3
		d.literals(literals)
	}
}

func (d *lzoDecoder) byte() int {
	if len(d.src) == 0 {
		d.err = errLZOCut
		return 0
	}
	b := d.src[0]
	d.src = d.src[1:]
	return int(b)
}

// length returns the opcode's masked bits or, if they are zero, a longer
// length in which each zero byte counts 255.
func (d *lzoDecoder) length(op, mask int) int {
	if op&mask != 0 {
		return op & mask
	}
	n := mask
	for d.err == nil {
		if b := d.byte(); b != 0 {
			return n + b
		}
		n += 255
	}
	return 0
}

func (d *lzoDecoder) literals(n int) {
	switch {
	case d.err != nil:
	case n > len(d.src):
		d.err = errLZOCut
	case n > d.limit-len(d.dst):
		d.err = errOverBlockSize
	default:
		d.dst, d.src = append(d.dst, d.src[:n]...), d.src[n:]
	}
}

func (d *lzoDecoder) match(length, distance int) {
	switch {
	case d.err != nil:
	case distance > len(d.dst):
		d.err = errLZODistance
	case length > d.limit-len(d.dst):
		d.err = errOverBlockSize
	default:
		// A match may overlap its own output, so the copied span doubles.
		for from := len(d.dst) - distance; length > 0; {
			n := min(length, len(d.dst)-from)
			d.dst = append(d.dst, d.dst[from:from+n]...)
			length -= n
		}
	}
}
