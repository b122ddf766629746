package extsort

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// narrow holds integers in as few whole bytes as their range needs. With width
// 0 they are base, base+step, and so on. Otherwise they are in blocks.
//
// Rows of one key agree in the columns that depend on it. So a block may be
// collapsed: a bit for each value that ends a run, and then each run's value once.
type narrow struct {
	base, step int64
	width      int
	// places, stride bytes apart, say where in data each block starts.
	places []byte
	stride int
	data   []byte
	// blockBytes is the mean size of a block.
	blockBytes int
}

const (
	blockRows = 256
	endsBytes = blockRows / 8
	// placeBytes is the size of an entry of places: a block's offset, shifted above a
	// bit that says whether it is collapsed.
	placeBytes = 5
)

func blocksOf(count int) int { return (count + blockRows - 1) / blockRows }

func putPlace(dst []byte, offset int, collapsed bool) {
	place := uint64(offset) << 1
	if collapsed {
		place |= 1
	}
	dst[0] = byte(place)
	binary.LittleEndian.PutUint32(dst[1:], uint32(place>>8))
}

func (n *narrow) place(block int) (offset int, collapsed bool) {
	src := n.places[block*n.stride:]
	place := uint64(src[0]) | uint64(binary.LittleEndian.Uint32(src[1:]))<<8
	return int(place >> 1), place&1 != 0
}

func appendNarrow[T simd.Integer](dst []byte, values []T) []byte {
	if base, step, steady := progression(values); steady {
		return binary.AppendVarint(binary.AppendVarint(append(dst, 0), base), step)
	}
	return appendPermuted(dst, values, nil)
}

// appendPermuted is appendNarrow of all values, in the order of rows unless that
// is nil. Finding their range brings them into the cache for the gather.
func appendPermuted[T simd.Integer](dst []byte, values []T, rows []int32) []byte {
	base, high, _ := simd.Bounds(values)
	width := (bits.Len64(uint64(int64(high)-int64(base))) + 7) / 8
	if width == 0 {
		return appendNarrow(dst, values[:1])
	}
	dst = binary.AppendVarint(append(dst, byte(width)), int64(base))
	// One more place than blocks says where the last one ends.
	blocks := blocksOf(len(values))
	header, room := len(dst)+(blocks+1)*placeBytes, len(values)*width+simd.Padding
	all := slices.Grow(dst, header+room-len(dst))[:header+room]
	places, data, size := all[len(dst):header], all[header:], 0
	var gathered, runs [blockRows]T
	for b := range blocks {
		from, to := b*blockRows, min((b+1)*blockRows, len(values))
		block := values[from:to]
		if rows != nil {
			block = gather(&gathered, values, rows[from:to])
		}
		var ends [endsBytes]byte
		count := simd.Collapse(runs[:], ends[:], block)
		collapsed := endsBytes+count*width < len(block)*width*7/8
		putPlace(places[b*placeBytes:], size, collapsed)
		if collapsed {
			block, size = runs[:count], size+copy(data[size:], ends[:])
		}
		simd.Narrow(data[size:], block, base, width)
		size += len(block) * width
	}
	putPlace(places[blocks*placeBytes:], size, false)
	clear(data[size:][:simd.Padding])
	return all[:header+size+simd.Padding]
}

//go:noinline
func gather[T simd.Integer](dst *[blockRows]T, values []T, rows []int32) []T {
	out := dst[:len(rows)]
	for i, row := range rows {
		out[i] = values[row]
	}
	return out
}

func progression[T simd.Integer](values []T) (base, step int64, steady bool) {
	if len(values) == 0 {
		return 0, 0, true
	}
	base = int64(values[0])
	if len(values) > 1 {
		step = int64(values[1]) - base
	}
	for i, v := range values {
		if int64(v) != base+int64(i)*step {
			return 0, 0, false
		}
	}
	return base, step, true
}

func (r *pageReader) narrow(count int) narrow {
	n := narrow{width: int(r.bytes(1)[0]), base: r.varint()}
	if n.width == 0 {
		n.step = r.varint()
		return n
	}
	blocks := blocksOf(count)
	n.places, n.stride = r.bytes((blocks+1)*placeBytes), placeBytes
	size, _ := n.place(blocks)
	n.data, n.blockBytes = r.bytes(size+simd.Padding), size/blocks
	return n
}

// locate returns the block of value i, and the value's row in it.
func (n *narrow) locate(i int) (block []byte, row int, collapsed bool) {
	offset, collapsed := n.place(int(uint(i) / blockRows))
	return n.data[offset:], int(uint(i) % blockRows), collapsed
}

// runOf counts the runs of a collapsed block that end before a row.
func runOf(block []byte, row int) (run int) {
	for ; row >= 64; block, row = block[8:], row-64 {
		run += bits.OnesCount64(binary.LittleEndian.Uint64(block))
	}
	return run + bits.OnesCount64(binary.LittleEndian.Uint64(block)&(1<<(row&63)-1))
}

func (n *narrow) at(i int) int64 {
	if n.width == 0 {
		return n.base + int64(i)*n.step
	}
	block, row, collapsed := n.locate(i)
	if collapsed {
		block, row = block[endsBytes:], runOf(block, row)
	}
	return n.base + int64(binary.LittleEndian.Uint64(block[row*n.width:])&(1<<(8*n.width)-1))
}

// appendWide appends values from to to of n, each plus shift.
func appendWide[T simd.Integer](dst []T, n *narrow, from, to int, shift int64) []T {
	start := len(dst)
	dst = slices.Grow(dst, to-from+simd.Slack)[:start+to-from]
	out, base := dst[start:], n.base+shift
	if n.width == 0 {
		base += int64(from) * n.step
		for i := range out {
			out[i] = T(base + int64(i)*n.step)
		}
		return dst
	}
	for from < to {
		block, row, collapsed := n.locate(from)
		count := min(to-from, blockRows-row)
		if collapsed {
			expand(out[:count], block, row, T(base), n.width)
		} else {
			simd.Widen(out[:count], block[row*n.width:], T(base), n.width)
		}
		out, from = out[count:], from+count
	}
	return dst
}

// expand fills values from a row of a collapsed block on.
func expand[T simd.Integer](values []T, block []byte, row int, base T, width int) {
	var room [blockRows + simd.Slack]T
	first := runOf(block, row)
	runs := room[:runOf(block, row+len(values)-1)+1-first]
	simd.Widen(runs, block[endsBytes+first*width:], base, width)
	simd.Expand(values, runs, block, row)
}

func (n *narrow) prefetch(from, to int) {
	for n.width > 0 && from < to {
		block, row, collapsed := n.locate(from)
		count := min(to-from, blockRows-row)
		if collapsed {
			simd.Prefetch(block[:min(n.blockBytes, len(block))])
		} else {
			simd.Prefetch(block[row*n.width:][:count*n.width])
		}
		from += count
	}
}
