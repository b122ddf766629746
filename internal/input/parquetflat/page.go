package parquetflat

import (
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
)

// These keep a damaged count of rows, or size of a dictionary, from taking memory.
const mostPageRows, mostReserved = 1 << 26, 8 << 20

// page is the state of decoding a data page.
type page struct {
	// row is the next of its rows. pageValid says which have a value.
	row, rows int
	pageValid []byte

	encoding parquet.Encoding
	runs     runs
	deltas   deltas
	// taken counts the values that have been read, for the encodings that must know.
	taken int
	// lengths, prefixes and previous serve the delta encodings of strings.
	lengths, prefixes []int32
	previous          []byte
}

// nextPage takes in a dictionary, or starts on a data page.
func (r *Reader) nextPage() bool {
	h, ok := r.headers.next(&r.chunk)
	if !ok || r.unread <= 0 || h.count > mostPageRows {
		return false
	}
	if h.kind == file.PageTypeDictionaryPage {
		defer r.shrink()
		return r.dictionary.Type == nil && r.open(h) && r.readDictionary(h) && r.finish()
	}
	r.row, r.rows, r.unread, r.pageValid = 0, h.count, r.unread-int64(h.count), r.pageValid[:0]
	if h.kind == file.PageTypeDataPageV2 {
		ok = r.readLevels(r.chunk.take(h.levelBytes)) && r.open(h)
	} else {
		ok = r.open(h) && (!r.optional || h.levelEncoding == parquet.Encodings.RLE && r.readLevels(r.body.takeSized()))
	}
	return ok && r.startValues(h.encoding, bitmap.Count(r.pageValid, r.rows)) && (r.rows > 0 || r.finish())
}

func (r *Reader) readLevels(levels []byte) (ok bool) {
	if levels == nil || !r.optional {
		return levels != nil
	}
	r.pageValid, ok = readValidity(r.pageValid, &window{data: levels}, r.rows)
	return ok
}

func (r *Reader) readDictionary(h header) (ok bool) {
	if h.encoding != parquet.Encodings.Plain && h.encoding != parquet.Encodings.PlainDict || h.count > h.size/max(1, r.width) {
		return false
	}
	d := &r.dictionary
	d.Type, d.Len, r.encoding = r.stored.Type, h.count, parquet.Encodings.Plain
	switch d.Type {
	case intType:
		return r.readInts(extend(&d.Ints, h.count))
	case floatType:
		return r.readFloats(extend(&d.Floats, h.count))
	}
	// Consumers know a dictionary by its address, so each is new.
	r.entries = &column.Strings{Data: make([]byte, 0, min(h.size, mostReserved)+padding)}
	if !r.readStrings(r.entries, h.count) {
		return false
	}
	for i, end := range r.entries.Offsets[1:] {
		r.longestEntry = max(r.longestEntry, int(end-r.entries.Offsets[i]))
	}
	return true
}

// startValues reads what precedes a page's values, and reports whether their encoding suits the column.
func (r *Reader) startValues(encoding parquet.Encoding, values int) bool {
	encodings, in := &parquet.Encodings, &r.body
	if r.encoding, r.taken = encoding, 0; r.physical == parquet.Types.Boolean {
		return r.startBooleans(values)
	}
	// A page of nulls need not store anything.
	empty := values == 0 && in.remaining() == 0
	switch encoding {
	case encodings.Plain:
		return true
	case encodings.PlainDict, encodings.RLEDict:
		r.encoding = encodings.RLEDict
		width := in.take(1)
		if width != nil {
			r.runs = runs{in: in, width: int(width[0])}
		}
		return r.dictionary.Type != nil && (empty || width != nil && width[0] <= 32)
	case encodings.DeltaBinaryPacked:
		return r.stored.Type == intType && !r.bigEndian && (empty || r.deltas.start(in, values, 8*r.width))
	case encodings.DeltaLengthByteArray:
		return r.width == 0 && (empty || r.deltas.readLengths(&r.lengths, in, values))
	case encodings.DeltaByteArray:
		r.previous = r.previous[:0]
		return r.stored.Type == bytesType &&
			(empty || r.deltas.readLengths(&r.prefixes, in, values) && r.deltas.readLengths(&r.lengths, in, values))
	case encodings.ByteStreamSplit:
		return r.width > 0 && in.remaining() == int64(values)*int64(r.width) && in.need(values*r.width)
	}
	return false
}

func (r *Reader) startBooleans(values int) bool {
	encoding := r.encoding
	r.encoding, r.runs = parquet.Encodings.RLEDict, runs{in: &r.body, width: 1}
	if encoding == parquet.Encodings.Plain {
		r.runs.groups = (values + 7) / 8
		return true
	}
	packed := r.body.takeSized()
	r.runs.in = &window{data: packed}
	return encoding == parquet.Encodings.RLE && packed != nil
}
