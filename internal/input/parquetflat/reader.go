// Package parquetflat decodes the Parquet columns that are not nested, straight into vectors.
//
// It is a fast path, and reports no errors. It declines whatever is damaged or unusual, and its caller
// then has Arrow's reader read the column or say what is wrong with it.
package parquetflat

import (
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
)

// Reader reads one column chunk after another, and keeps its buffers between them.
// The zero value is ready for Reset.
type Reader struct {
	pager
	physical parquet.Type
	// width is the size of a value in bytes, or 0 if it has none.
	width    int
	optional bool
	conversion
	// unread counts the rows of the pages after the current one.
	unread int64

	// dictionary has no type until it has been read. If it has strings, they are in entries.
	dictionary   column.Vector
	entries      *column.Strings
	longestEntry int

	page
	// stored holds values before their conversion, and piece those that cannot go straight to their vector.
	stored, piece column.Vector
	valid, joined []byte
	codes         []int32
}

// The types in which values are decoded.
var (
	intType   = &column.Type{Kind: column.BigInt}
	floatType = &column.Type{Kind: column.Double}
	bytesType = &column.Type{Kind: column.Binary}
)

// Takes reports whether a top-level column is flat and, going by its type in Arrow, one that a Reader knows.
func Takes(leaf *schema.Column, t arrow.DataType) bool {
	_, known := conversionTo(t, leaf)
	return known && leaf.MaxRepetitionLevel() == 0
}

// Reset starts on a chunk of a column that [Takes] accepts, and reports whether it could.
func (r *Reader) Reset(source io.ReaderAt, chunk *metadata.ColumnChunkMetaData, leaf *schema.Column, t arrow.DataType, buffers Buffers) bool {
	r.physical, r.optional, r.unread = leaf.PhysicalType(), leaf.MaxDefinitionLevel() > 0, chunk.NumValues()
	r.conversion, _ = conversionTo(t, leaf)
	r.row, r.rows, r.entries, r.longestEntry = 0, 0, nil, 0
	r.dictionary = column.Vector{Ints: r.dictionary.Ints[:0], Floats: r.dictionary.Floats[:0]}
	r.stored.Type, r.width = intType, r.physical.ByteSize()
	switch r.physical {
	case parquet.Types.Boolean:
		// Booleans are packed as codes are.
		r.dictionary.Type, r.dictionary.Len, r.dictionary.Ints = intType, 2, append(r.dictionary.Ints, 0, 1)
	case parquet.Types.Float, parquet.Types.Double:
		r.stored.Type = floatType
	case parquet.Types.ByteArray:
		r.stored.Type, r.width = bytesType, 0
	case parquet.Types.FixedLenByteArray:
		if r.width = leaf.TypeLength(); !r.bigEndian {
			r.stored.Type = bytesType
		}
	}
	return r.reset(source, chunk, buffers) && chunk.CryptoMetadata() == nil
}

// Close lets go of the chunk and its dictionary.
func (r *Reader) Close() {
	r.release()
	r.chunk.source, r.entries, r.stored.Dict, r.piece.Dict = nil, nil, nil, nil
}

// Append adds the next n rows to dst, whose type is the one that package arrowbridge gives the column.
// Strings stay codes of the chunk's dictionary, which never changes. It returns about how many bytes
// of text it added, counting those that codes stand for. If it declines, dst must be reset.
func (r *Reader) Append(dst *column.Vector, n int) (text int, ok bool) {
	for n > 0 {
		for r.row == r.rows {
			if !r.nextPage() {
				return 0, false
			}
		}
		step, before := min(n, r.rows-r.row), len(dst.Strings.Data)
		if !r.appendConverted(dst, step) {
			return 0, false
		}
		if text += len(dst.Strings.Data) - before; dst.Dict != nil {
			text += r.textBytes(dst.Codes[dst.Len-step:])
		}
		if n, r.row = n-step, r.row+step; r.row == r.rows && !r.finish() {
			return 0, false
		}
	}
	// Bytes that are left over show that a damaged header has shifted the pages.
	return text, r.unread > 0 || r.row < r.rows || r.chunk.remaining() == 0
}

// appendConverted adds n rows of the current page.
func (r *Reader) appendConverted(dst *column.Vector, n int) bool {
	if r.across == nil {
		return r.appendStored(dst, n) && (r.inPlace == nil || r.inPlace(dst, n))
	}
	r.stored.Reset()
	if !r.appendStored(&r.stored, n) || !r.across(dst, &r.stored) {
		return false
	}
	addRows(dst, n, r.valid)
	return len(dst.Strings.Data) <= math.MaxInt32
}

// appendStored adds n rows of the current page, in the layout of their physical type.
func (r *Reader) appendStored(dst *column.Vector, n int) (ok bool) {
	r.valid = bitmap.CopyNulls(r.valid[:0], n, r.pageValid, r.row, r.row+n)
	values := bitmap.Count(r.valid, n)
	switch r.stored.Type {
	case intType:
		slots := extend(&dst.Ints, n)
		ok = values == 0 || r.readInts(slots[:values])
		bitmap.Spread(slots, r.valid, values)
	case floatType:
		slots := extend(&dst.Floats, n)
		ok = values == 0 || r.readFloats(slots[:values])
		bitmap.Spread(slots, r.valid, values)
	default:
		coded := r.encoding == parquet.Encodings.RLEDict
		if dst.Len > 0 && coded != (dst.Dict != nil) {
			return r.appendUnlike(dst, n)
		}
		if coded {
			dst.Dict = r.entries
			slots := extend(&dst.Codes, n)
			ok = r.readCodes(slots[:values])
			bitmap.Spread(slots, r.valid, values)
		} else if ok = r.readStrings(&dst.Strings, values); values < n {
			extend(&dst.Strings.Offsets, n-values)
			bitmap.SpreadEnds(dst.Strings.Offsets[dst.Len:], r.valid, values)
		}
	}
	addRows(dst, n, r.valid)
	return ok
}

// appendUnlike adds plain strings to codes, or the reverse. A writer gives up its dictionary once that is large.
func (r *Reader) appendUnlike(dst *column.Vector, n int) bool {
	r.piece.Reset()
	if r.piece.Type = dst.Type; !r.appendStored(&r.piece, n) {
		return false
	}
	dst.AppendRange(&r.piece, 0, n)
	return len(dst.Strings.Data) <= math.MaxInt32
}

func addRows(v *column.Vector, n int, valid []byte) {
	v.Extend(n)
	v.Valid = bitmap.CopyNulls(v.Valid, v.Len, valid, 0, n)
}
