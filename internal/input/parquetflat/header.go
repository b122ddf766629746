package parquetflat

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/thrift/lib/go/thrift"
)

// header is what precedes a page. The library parses these too, but only along with the whole page.
type header struct {
	kind             file.PageType
	size, storedSize int
	// count includes nulls.
	count    int
	encoding parquet.Encoding
	// levelEncoding is of a version 1 page. levelBytes, of a version 2 page, are never compressed.
	levelEncoding parquet.Encoding
	levelBytes    int
	compressed    bool
}

// members are the numbers of a Thrift struct, by their ids.
type members struct {
	values [9]int
	// seen has a bit for each id.
	seen uint
	// uncompressed is the opposite of the only truth value that matters, the one at compressedID.
	uncompressed bool
}

const compressedID = 7

func (m *members) hasFirst(n int) bool { return ^m.seen&(1<<(n+1)-2) == 0 }

// details gives, for each kind of page, the member of its header that describes it, and how many
// numbers that must have.
var details = map[file.PageType]struct{ id, numbers int }{
	file.PageTypeDataPage: {5, 4}, file.PageTypeDictionaryPage: {7, 2}, file.PageTypeDataPageV2: {8, 6},
}

type headerParser struct {
	input    thrift.TMemoryBuffer
	protocol *thrift.TCompactProtocol
}

// mostHeaderBytes leaves room for long strings in a page's statistics.
const usualHeaderBytes, mostHeaderBytes = 1 << 10, 4 << 20

func (p *headerParser) next(chunk *window) (h header, ok bool) {
	for size := usualHeaderBytes; !ok && size <= mostHeaderBytes && chunk.peek(size); size *= 16 {
		if p.protocol == nil {
			p.protocol = thrift.NewTCompactProtocolConf(&p.input, &thrift.TConfiguration{MaxMessageSize: mostHeaderBytes})
		}
		p.input.Buffer = bytes.NewBuffer(chunk.data)
		if h, ok = p.parse(); ok {
			chunk.data = p.input.Bytes()
		} else {
			p.protocol = nil
		}
	}
	return h, ok
}

func (p *headerParser) parse() (header, bool) {
	var outer members
	var inner [len(outer.values)]members
	if !p.parseStruct(&outer, inner[:]) || !outer.hasFirst(3) {
		return header{}, false
	}
	h := header{kind: file.PageType(outer.values[1]), size: outer.values[2], storedSize: outer.values[3], compressed: true}
	detail, known := details[h.kind]
	m := &inner[detail.id]
	h.count, h.encoding, h.levelEncoding = m.values[1], parquet.Encoding(m.values[2]), parquet.Encoding(m.values[3])
	if h.kind == file.PageTypeDataPageV2 {
		h.encoding, h.levelBytes, h.compressed = parquet.Encoding(m.values[4]), m.values[5], !m.uncompressed
		// In a flat column each value is a row, and there are no repetition levels.
		known = m.values[3] == h.count && m.values[6] == 0
	}
	return h, known && m.hasFirst(detail.numbers) && h.count >= 0 && h.levelBytes >= 0 && h.levelBytes <= min(h.size, h.storedSize)
}

// parseStruct skips structs within the struct, unless inner has a place for them.
func (p *headerParser) parseStruct(m *members, inner []members) bool {
	ctx := context.Background()
	_, err := p.protocol.ReadStructBegin(ctx)
	for err == nil {
		_, kind, id, fieldErr := p.protocol.ReadFieldBegin(ctx)
		switch kept := id > 0 && int(id) < len(m.values); {
		case fieldErr != nil:
			return false
		case kind == thrift.STOP:
			return p.protocol.ReadStructEnd(ctx) == nil
		case kept && kind == thrift.I32:
			var n int32
			n, err = p.protocol.ReadI32(ctx)
			m.values[id], m.seen = int(n), m.seen|1<<id
		case id == compressedID && kind == thrift.BOOL:
			var compressed bool
			compressed, err = p.protocol.ReadBool(ctx)
			m.uncompressed = !compressed
		case kept && kind == thrift.STRUCT && inner != nil:
			if !p.parseStruct(&inner[id], nil) {
				return false
			}
		default:
			err = p.protocol.Skip(ctx, kind)
		}
	}
	return false
}
