package parquetflat

import "math"

// deltas decodes DELTA_BINARY_PACKED: blocks of differences, each cut into miniblocks of one width.
type deltas struct {
	in *window
	// bits is the size of the column's numbers, and left counts those that are not yet decoded.
	bits, left int
	last       int64
	// widths are those of the block's miniblocks, of which next is the first unread. least is added to each difference.
	widths []byte
	next   int
	least  int64
	// ready is the end of miniblock that has not been handed out.
	miniblock, ready []int64
}

// start begins a sequence, which must have count numbers.
func (d *deltas) start(in *window, count, bits int) bool {
	const blockUnit, miniblockUnit, largestBlock = 128, 32, 1 << 16
	block, _ := in.uvarint()
	miniblocks, _ := in.uvarint()
	total, _ := in.uvarint()
	first, ok := in.varint()
	if !ok || !fits(first, bits) || total != uint64(count) || block > largestBlock || block%blockUnit != 0 ||
		miniblocks == 0 || miniblocks > block || block%(miniblocks*miniblockUnit) != 0 {
		return false
	}
	d.in, d.bits, d.left, d.last = in, bits, max(0, count-1), first
	d.next = len(resize(&d.widths, int(miniblocks)))
	d.ready = resize(&d.miniblock, int(block/miniblocks))[:min(1, count)]
	d.miniblock[0] = first
	return true
}

// fits reports whether n can be a number of so many bits, signed or not, or the difference of two.
func fits(n int64, bits int) bool { return bits == 64 || -1<<bits < n && n < 1<<bits }

// read may give 32-bit numbers with any upper half, as their differences wrap around.
func (d *deltas) read(dst []int64) bool {
	for len(dst) > 0 {
		if len(d.ready) == 0 && !d.nextMiniblock() {
			return false
		}
		n := copy(dst, d.ready)
		dst, d.ready = dst[n:], d.ready[n:]
	}
	return true
}

func (d *deltas) nextMiniblock() bool {
	if d.next == len(d.widths) {
		var ok bool
		if d.least, ok = d.in.varint(); !ok || copy(d.widths, d.in.take(len(d.widths))) == 0 {
			return false
		}
		d.next = 0
	}
	width := int(d.widths[d.next])
	packed := d.in.take(len(d.miniblock) / 8 * width)
	// DuckDB does not let the differences of 32-bit numbers wrap around, and so may need a bit more.
	if packed == nil || width > d.bits+1 || width > 64 || !fits(d.least, d.bits) || d.left == 0 {
		return false
	}
	unpack(d.miniblock, packed, width)
	ready, last, least := d.miniblock[:min(d.left, len(d.miniblock))], d.last, d.least
	for i, delta := range ready {
		last += least + delta
		ready[i] = last
	}
	d.ready, d.last, d.left, d.next = ready, last, d.left-len(ready), d.next+1
	return true
}

// readLengths decodes a whole sequence of count lengths, since the strings only begin after it.
func (d *deltas) readLengths(lengths *[]int32, in *window, count int) bool {
	var all int64
	*lengths = (*lengths)[:0]
	for ok := d.start(in, count, 32); ok; ok = d.nextMiniblock() {
		added := extend(lengths, len(d.ready))
		for i, length := range d.ready {
			added[i], all = int32(length), all|length
		}
		if d.left == 0 {
			return all >= 0 && all <= math.MaxInt32
		}
	}
	return false
}
