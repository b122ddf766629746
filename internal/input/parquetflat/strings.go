package parquetflat

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/orcsmith/orcsmith/column"
)

// readStrings appends the next n strings of a page that has no codes.
func (r *Reader) readStrings(dst *column.Strings, n int) (ok bool) {
	if len(dst.Offsets) == 0 {
		dst.Offsets = append(dst.Offsets, 0)
	}
	switch ends := extend(&dst.Offsets, n); {
	case n == 0:
		return true
	case r.encoding == parquet.Encodings.DeltaLengthByteArray:
		ok = r.readJoined(&dst.Data, ends)
	case r.encoding == parquet.Encodings.DeltaByteArray:
		ok = r.readPrefixed(&dst.Data, ends)
	case r.width > 0:
		src := r.takeFixed(n)
		for i := range ends {
			ends[i] = int32(len(dst.Data) + (i+1)*r.width)
		}
		dst.Data, ok = append(dst.Data, src...), src != nil
	default:
		ok = r.readPlain(&dst.Data, ends)
	}
	return ok && len(dst.Data) <= math.MaxInt32
}

// readPlain reads strings that each follow their length.
func (r *Reader) readPlain(data *[]byte, ends []int32) bool {
	for {
		if ends = ends[copyShort(data, ends, &r.body):]; len(ends) == 0 {
			return true
		}
		value := r.body.takeSized()
		if value == nil || len(*data) > math.MaxInt32 {
			return false
		}
		*data = slices.Grow(append(*data, value...), padding)
		ends[0], ends = int32(len(*data)), ends[1:]
	}
}

// copyShort appends strings in fixed moves, for as long as they are short, the window holds them and
// data has room. It returns their number. It calls nothing, so that its loop stays in registers.
func copyShort(data *[]byte, ends []int32, in *window) (n int) {
	const lengthBytes = 4
	src, out, at := in.padded(), (*data)[:cap(*data)], len(*data)
	from, size := 0, len(in.data)
	for ; n < len(ends) && from+lengthBytes <= size && at+padding <= len(out); n++ {
		value := (*[lengthBytes + padding]byte)(src[from : from+lengthBytes+padding])
		length := uint(binary.LittleEndian.Uint32(value[:]))
		if length > padding || from+lengthBytes+int(length) > size {
			break
		}
		to := (*[padding]byte)(out[at : at+padding])
		*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = *(*[16]byte)(value[lengthBytes:]), *(*[16]byte)(value[lengthBytes+16:])
		from, at = from+lengthBytes+int(length), at+int(length)
		ends[n] = int32(at)
	}
	*data, in.data = out[:at], in.data[from:]
	return n
}

// readJoined reads DELTA_LENGTH_BYTE_ARRAY, whose strings lie side by side.
func (r *Reader) readJoined(data *[]byte, ends []int32) bool {
	end := len(*data)
	for i, length := range r.lengths[r.taken:][:len(ends)] {
		end += int(length)
		ends[i] = int32(end)
	}
	src := r.body.take(end - len(*data))
	*data, r.taken = append(*data, src...), r.taken+len(ends)
	return src != nil
}

// readPrefixed reads DELTA_BYTE_ARRAY, whose strings each start with a part of the one before.
func (r *Reader) readPrefixed(data *[]byte, ends []int32) bool {
	out, previous := *data, r.previous
	for i := range ends {
		start, shared, rest := len(out), int(r.prefixes[r.taken+i]), r.body.take(int(r.lengths[r.taken+i]))
		if rest == nil || shared > len(previous) || r.width > 0 && shared+len(rest) != r.width || start > math.MaxInt32 {
			return false
		}
		out = append(append(out, previous[:shared]...), rest...)
		previous, ends[i] = out[start:], int32(len(out))
	}
	*data, r.previous, r.taken = out, append(r.previous[:0], previous...), r.taken+len(ends)
	return true
}

// textBytes returns about the length of the strings that some codes stand for.
func (r *Reader) textBytes(codes []int32) (total int) {
	// With only short entries, the mean cannot be far off.
	const short = 64
	entries := r.entries
	if r.longestEntry <= short {
		return len(codes) * (len(entries.Data) / max(1, entries.Len()))
	}
	for _, code := range codes {
		total += int(entries.Offsets[code+1] - entries.Offsets[code])
	}
	return total
}
