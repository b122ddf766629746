// Package inflate decompresses DEFLATE (RFC 1951) and gzip (RFC 1952) streams.
//
// One stream can use only one core, so its speed bounds the rewrite of a gzip dump. The usual
// libraries take a byte at a time, to leave their source at the stream's end. This one reads
// ahead, and moves whole words. Use it only where a checksum guards the result.
package inflate

import (
	"errors"
	"io"
)

const (
	windowBytes = 32 << 10
	maxMatch    = 258
	outputBytes = 256 << 10
	// A step may start just under outputBytes, and copies in words past its end.
	outputSlack = maxMatch + 8*wordBytes
)

var (
	errSymbol   = errors.New("a code has no meaning")
	errDistance = errors.New("a match starts before the data")
)

// decoder inflates one stream, a buffer at a time.
type decoder struct {
	in    input
	block block

	literals, distances code

	size uint // Of the output, which starts with the window.
	out  [outputBytes + outputSlack]byte
}

// restart begins a stream at the input's position.
func (d *decoder) restart() { d.block, d.size = block{}, 0 }

// next returns more output, valid until the next call. The error is io.EOF at the end of the stream.
func (d *decoder) next() ([]byte, error) {
	if d.size >= outputBytes {
		d.size = uint(copy(d.out[:], d.out[d.size-windowBytes:d.size]))
	}
	start := d.size
	var err error
	for err == nil && d.size < outputBytes {
		switch {
		case d.block.coded:
			err = d.decode()
		case d.block.storedBytes > 0:
			err = d.copyStored()
		case d.block.last:
			err = io.EOF
		default:
			err = d.readBlockHeader()
		}
	}
	return d.out[start:d.size], err
}

func (d *decoder) copyStored() error {
	n := uint(copy(d.out[d.size:], d.in.bytes(min(d.block.storedBytes, outputBytes-d.size))))
	if n == 0 {
		return d.in.cutShort()
	}
	d.size, d.block.storedBytes = d.size+n, d.block.storedBytes-n
	return nil
}

// decode continues a Huffman-coded block. Near the end of the source it takes a single step, and drops
// its output if it read past the end.
func (d *decoder) decode() error {
	d.in.fill()
	before := d.size
	err := d.decodeUpTo(max(d.in.at, 8*(max(d.in.size, stepBytes)-stepBytes)))
	if cut := d.in.overrun(); cut != nil {
		d.size = before
		return cut
	}
	return err
}

// decodeUpTo takes steps that start at or before the given bit, until the block ends or the output is full.
func (d *decoder) decodeUpTo(lastBit uint) (err error) {
	at, size := d.in.at, d.size
	// Each step looks up the next code in the bits that it has left over, so as not to wait for the next load.
	e := d.literals.table[d.in.wordAt(at)&tableMask]
	for at <= lastBit && size < outputBytes {
		next := d.in.wordAt(at)
		if e&isLiteral != 0 {
			d.out[size] = byte(e >> 16)
			at, size = at+e.width(), size+1
			e = d.literals.table[next>>e.width()&tableMask]
			continue
		}
		if e&isNumber == 0 {
			if e = d.literals.search(next); e&(isLiteral|isNumber) != 0 {
				continue
			}
			if at, d.block.coded = at+e.width(), false; e&isEnd == 0 {
				err = errSymbol
			}
			break
		}
		length := e.number(next)
		at, next = at+e.width(), next>>e.width()
		if e = d.distances.table[next&tableMask]; e&isNumber == 0 {
			next = d.in.wordAt(at)
			if e = d.distances.search(next); e&isNumber == 0 {
				err = errSymbol
				break
			}
		}
		distance := e.number(next)
		at += e.width()
		e = d.literals.table[next>>e.width()&tableMask]
		if distance > size {
			err = errDistance
			break
		}
		to, from := size, size-distance
		size += length
		if distance < 16 {
			for ; to < size; to, from = to+1, from+1 {
				d.out[to] = d.out[from]
			}
			continue
		}
		for {
			target, source := (*[32]byte)(d.out[to:to+32]), (*[32]byte)(d.out[from:from+32])
			*(*[16]byte)(target[:]) = *(*[16]byte)(source[:])
			*(*[16]byte)(target[16:]) = *(*[16]byte)(source[16:])
			if to, from = to+32, from+32; to >= size {
				break
			}
		}
	}
	d.in.at, d.size = at, size
	return err
}
