package parquetflat

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// readCodes fills dst with places in the dictionary.
func (r *Reader) readCodes(dst []int32) bool {
	if len(dst) == 0 {
		return true
	}
	if !r.runs.read(dst) {
		return false
	}
	low, high, _ := simd.Bounds(dst)
	return low >= 0 && int(high) < r.dictionary.Len
}

// lookUp fills dst with the entries that the next codes stand for.
func lookUp[T int64 | float64](r *Reader, dst, entries []T) bool {
	codes := resize(&r.codes, len(dst))
	if !r.readCodes(codes) {
		return false
	}
	gather(dst, entries, codes)
	return true
}

//go:noinline
func gather[T int64 | float64](dst, entries []T, codes []int32) {
	for ; len(codes) >= 4 && len(dst) >= 4; dst, codes = dst[4:], codes[4:] {
		dst[0], dst[1], dst[2], dst[3] = entries[codes[0]], entries[codes[1]], entries[codes[2]], entries[codes[3]]
	}
	for i, code := range codes {
		dst[i] = entries[code]
	}
}

func (r *Reader) readInts(dst []int64) bool {
	switch r.encoding {
	case parquet.Encodings.RLEDict:
		return lookUp(r, dst, r.dictionary.Ints)
	case parquet.Encodings.DeltaBinaryPacked:
		ok := r.deltas.read(dst)
		if r.width == 4 {
			wrapTo[int32](dst)
		}
		return ok
	}
	src := r.takeFixed(len(dst))
	switch {
	case src == nil:
		return false
	case r.bigEndian:
		src, width, shift := src[:len(src)+padding], r.width, uint(64-8*r.width)&63
		for i := range dst {
			dst[i] = int64(binary.BigEndian.Uint64(src[i*width:i*width+8])) >> shift
		}
	case r.width == 4:
		for i := range dst {
			dst[i] = int64(int32(binary.LittleEndian.Uint32(src[4*i : 4*i+4])))
		}
	default:
		simd.Widen(dst, src[:len(src)+padding], 0, 8)
	}
	return true
}

func (r *Reader) readFloats(dst []float64) bool {
	if r.encoding == parquet.Encodings.RLEDict {
		return lookUp(r, dst, r.dictionary.Floats)
	}
	src := r.takeFixed(len(dst))
	switch {
	case src == nil:
		return false
	case r.width == 4:
		for i := range dst {
			dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(src[4*i : 4*i+4])))
		}
	default:
		for i := range dst {
			dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(src[8*i : 8*i+8]))
		}
	}
	return true
}

// takeFixed returns the next n values of a fixed width as PLAIN has them, or nil.
func (r *Reader) takeFixed(n int) []byte {
	if int64(n)*int64(r.width) > mostHeld {
		return nil
	}
	if r.encoding == parquet.Encodings.Plain {
		return r.body.take(n * r.width)
	}
	// BYTE_STREAM_SPLIT has the first bytes of all values, then the second ones, and so on.
	width, stride := r.width, len(r.body.data)/r.width
	joined := resize(&r.joined, n*width+padding)
	for place := range width {
		for i, b := range r.body.data[place*stride+r.taken:][:n] {
			joined[i*width+place] = b
		}
	}
	r.taken += n
	return joined[:n*width]
}
