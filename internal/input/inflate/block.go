package inflate

import (
	"bytes"
	"errors"
	"slices"
)

var (
	errBlockHeader = errors.New("a block's header is invalid")

	fixedLiteralWidths = slices.Concat(
		bytes.Repeat([]byte{8}, 144), bytes.Repeat([]byte{9}, 112), bytes.Repeat([]byte{7}, 24), bytes.Repeat([]byte{8}, 8))
	fixedDistanceWidths = bytes.Repeat([]byte{5}, fixedDistanceSymbols)

	// widthOrder is the order in which a block header lists the widths of the code-length code (RFC 1951, 3.2.7).
	widthOrder = [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
)

// block is what is left of the block being read.
type block struct {
	last        bool
	coded       bool
	storedBytes uint
}

func (d *decoder) readBlockHeader() error {
	const stored, fixed, dynamic = 0, 1, 2
	d.block = block{last: d.in.take(1) == 1}
	valid := false
	switch d.in.take(2) {
	case stored:
		d.in.alignToByte()
		d.block.storedBytes = d.in.take(16)
		valid = d.block.storedBytes^d.in.take(16) == 0xffff
	case fixed:
		valid = d.startCodedBlock(fixedLiteralWidths, fixedDistanceWidths)
	case dynamic:
		valid = d.readCodes()
	}
	if err := d.in.overrun(); err != nil || valid {
		return err
	}
	return errBlockHeader
}

func (d *decoder) startCodedBlock(literalWidths, distanceWidths []uint8) bool {
	d.block.coded = true
	return d.literals.build(literalWidths, literalMeanings[:]) && d.distances.build(distanceWidths, distanceMeanings[:])
}

// readCodes reads a dynamic block's literal and distance codes. Their widths are run-length encoded,
// in a third Huffman code.
func (d *decoder) readCodes() bool {
	literals, distances, given := endOfBlock+1+d.in.take(5), 1+d.in.take(5), 4+d.in.take(4)
	var ofWidths [len(widthOrder)]uint8
	for _, symbol := range widthOrder[:given] {
		ofWidths[symbol] = uint8(d.in.take(3))
	}
	widthCode := &d.distances // Free until the widths are read.
	if literals > literalSymbols || distances > distanceSymbols || !widthCode.build(ofWidths[:], literalMeanings[:]) {
		return false
	}
	widths := make([]uint8, 0, literalSymbols+distanceSymbols)
	for uint(len(widths)) < literals+distances {
		const repeatLast, fewZeros, manyZeros = 16, 17, 18
		e := widthCode.table[d.in.peek()&tableMask]
		d.in.skip(e.width())
		width, times := uint8(e>>16), uint(1)
		switch {
		case e == 0, width == repeatLast && len(widths) == 0:
			return false
		case width == repeatLast:
			width, times = widths[len(widths)-1], 3+d.in.take(2)
		case width == fewZeros:
			width, times = 0, 3+d.in.take(3)
		case width == manyZeros:
			width, times = 0, 11+d.in.take(7)
		}
		for range times {
			widths = append(widths, width)
		}
	}
	return uint(len(widths)) == literals+distances && d.startCodedBlock(widths[:literals], widths[literals:])
}
