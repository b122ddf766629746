package inflate

import (
	"errors"
	"hash/crc32"
	"io"
)

var (
	errGzipHeader = errors.New("a header is invalid, or other data follows the last member")
	errChecksum   = errors.New("a checksum does not match")
)

// NewGzipReader returns the content of all members of a gzip file. It allows the zeros with which tapes pad them.
func NewGzipReader(source io.Reader) io.Reader {
	g := new(gzipFile)
	g.in.source = source
	return &reader{next: g.next}
}

type gzipFile struct {
	decoder
	inMember bool
	// The checksum and the length of the member so far.
	sum, length uint32
}

func (g *gzipFile) next() ([]byte, error) {
	if !g.inMember {
		if err := g.readHeader(); err != nil {
			return nil, err
		}
		g.restart()
		g.inMember, g.sum, g.length = true, 0, 0
	}
	data, err := g.decoder.next()
	g.sum, g.length = crc32.Update(g.sum, crc32.IEEETable, data), g.length+uint32(len(data))
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		g.inMember, err = false, g.readTrailer()
	}
	return data, err
}

func (g *gzipFile) readHeader() error {
	const hasSum, hasExtra, hasName, hasComment = 2, 4, 8, 16
	var sum uint32
	// take reads a little-endian number, and adds it to the header's own checksum.
	take := func(bytes uint) (value uint) {
		for i := range bytes {
			c := g.in.take(8)
			sum, value = crc32.Update(sum, crc32.IEEETable, []byte{byte(c)}), value|c<<(8*i)
		}
		return value
	}
	for _, magic := range []uint{0x1f, 0x8b, 8} {
		if take(1) != magic {
			return g.unlessCutShort(errGzipHeader)
		}
	}
	flags := take(1)
	take(6) // The time, the level and the system.
	if flags&hasExtra != 0 {
		take(take(2))
	}
	for _, text := range []uint{hasName, hasComment} {
		for more := flags&text != 0; more; {
			more = take(1) != 0
		}
	}
	if flags&hasSum != 0 && uint16(g.in.take(16)) != uint16(sum) {
		return g.unlessCutShort(errChecksum)
	}
	return g.in.overrun()
}

// readTrailer checks a member, and returns io.EOF if only zeros follow.
func (g *gzipFile) readTrailer() error {
	g.in.alignToByte()
	if sum, length := g.in.take(32), g.in.take(32); uint32(sum) != g.sum || uint32(length) != g.length {
		return g.unlessCutShort(errChecksum)
	}
	if err := g.in.overrun(); err != nil {
		return err
	}
	for byte(g.in.peek()) == 0 {
		if g.in.skip(8); g.in.overrun() != nil {
			return g.in.err
		}
	}
	return nil
}

func (g *gzipFile) unlessCutShort(err error) error {
	if cut := g.in.overrun(); cut != nil {
		return cut
	}
	return err
}
