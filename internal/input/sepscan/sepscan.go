// Package sepscan finds the separators of delimited text, 64 bytes at a time.
//
// Each kind of byte becomes a bit mask. The prefix XOR of the quote mask marks
// what is inside quotes, which is right as long as quotes follow RFC 4180; the
// same masks tell whether they do.
package sepscan

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const groupBytes = 64

// Chars are the bytes that structure the text. Text without quoting sets Quote
// to a byte that it is unlikely to hold, and distrusts a [Result] with Quotes.
type Chars struct{ Delimiter, LineEnd, Quote byte }

// Result describes scanned text.
type Result struct {
	// Records is the number of line ends outside quotes.
	Records int
	// Irregular means a quote in mid-field, or a CR outside quotes that no line
	// end follows. The positions then mean nothing.
	Irregular bool
	// Quotes, DoubledQuotes and QuotedLineEnds say whether any occur.
	Quotes, DoubledQuotes, QuotedLineEnds bool
	NonASCII                              bool
}

// state is carried from group to group. The assembly knows its layout.
type state struct {
	inside uint64 // all ones inside quotes
	// Each of these is 1 if the last byte was such.
	afterSeparator, afterClose, afterCR uint64

	records uint64
	// Each of these is not zero once its fact is true.
	irregular, quotes, doubled, quotedLineEnds, nonASCII uint64
}

// Scan appends to positions those of the delimiters and line ends outside quotes.
// The data starts with a record and ends with a line end.
func Scan(positions []int32, data []byte, c Chars) ([]int32, Result) {
	return scan(positions, data, c, scanGroups)
}

type kernel func(out []int32, data []byte, base int, c Chars, s *state) int

func scan(positions []int32, data []byte, c Chars, groups kernel) ([]int32, Result) {
	// Going a stretch at a time keeps the room for the worst case small.
	const stretch = 16 << 10
	s := state{afterSeparator: 1}
	var padded [groupBytes]byte
	for at := 0; at < len(data); {
		part := data[at:min(at+stretch, len(data))]
		if len(part) >= groupBytes {
			part = part[:len(part)&^(groupBytes-1)]
		} else {
			for i := copy(padded[:], part); i < groupBytes; i++ {
				padded[i] = 'x'
			}
			part = padded[:]
		}
		n := len(positions)
		positions = slices.Grow(positions, len(part)+groupBytes)
		positions = positions[:n+groups(positions[n:cap(positions)], part, at, c, &s)]
		at += len(part)
	}
	return positions, Result{
		Records: int(s.records), Irregular: s.irregular != 0, NonASCII: s.nonASCII != 0,
		Quotes: s.quotes != 0, DoubledQuotes: s.doubled != 0, QuotedLineEnds: s.quotedLineEnds != 0,
	}
}

// scanPortable scans whole groups that start at position base, and returns how
// many positions it wrote.
func scanPortable(out []int32, data []byte, base int, c Chars, s *state) int {
	n := 0
	for at := 0; at < len(data); at += groupBytes {
		var delimiters, lineEnds, quotes, crs uint64
		for i := 0; i < groupBytes; i += 8 {
			word := binary.LittleEndian.Uint64(data[at+i:])
			delimiters |= matches(word, c.Delimiter) << i
			lineEnds |= matches(word, c.LineEnd) << i
			quotes |= matches(word, c.Quote) << i
			crs |= matches(word, '\r') << i
			s.nonASCII |= word & 0x8080808080808080
		}
		for found := s.separators(delimiters, lineEnds, quotes, crs); found != 0; found &= found - 1 {
			out[n] = int32(base + at + bits.TrailingZeros64(found))
			n++
		}
	}
	return n
}

// matches returns a bit for each byte of the word that equals c.
func matches(word uint64, c byte) uint64 {
	const low7 = 0x7f7f7f7f7f7f7f7f
	word ^= uint64(c) * 0x0101010101010101
	equal := ^(word&low7 + low7 | word | low7)
	return equal * 0x0002040810204081 >> 56
}

func (s *state) separators(delimiters, lineEnds, quotes, crs uint64) uint64 {
	inside := quotes
	for shift := 1; shift < groupBytes; shift *= 2 {
		inside ^= inside << shift
	}
	inside ^= s.inside
	opens, closes := quotes&inside, quotes&^inside
	separators := (delimiters | lineEnds) &^ inside
	crs &^= inside | lineEnds
	afterClose := closes<<1 | s.afterClose

	s.irregular |= opens &^ (separators<<1 | s.afterSeparator | afterClose)
	s.irregular |= afterClose &^ (separators | quotes | crs)
	s.irregular |= (crs<<1 | s.afterCR) &^ lineEnds
	s.quotes |= quotes
	s.doubled |= opens & afterClose
	s.quotedLineEnds |= lineEnds & inside
	s.records += uint64(bits.OnesCount64(lineEnds &^ inside))
	s.inside, s.afterSeparator, s.afterClose, s.afterCR = uint64(int64(inside)>>63), separators>>63, closes>>63, crs>>63
	return separators
}
