package decode

import (
	"github.com/orcsmith/orcsmith/column"
)

func (c *columnReader) readStrings(v *column.Vector, r rows) {
	if encoding := c.stripe.Footer.Encodings[c.id]; encoding.Kind.HasDictionary() {
		if c.dictionary == nil {
			c.readDictionary(encoding.DictionarySize)
		}
		if c.check() == nil {
			c.readCodes(v, r)
		}
		return
	}
	total := c.readOffsets(&v.Strings.Offsets, c.values[1], r, c.scratch.room)
	c.scratch.room -= total
	v.Strings.Data = c.values[0].appendTo(v.Strings.Data, int(total))
}

// readOffsets continues offsets by one entry a row, and returns the sum of the
// lengths, which may not exceed limit.
func (c *columnReader) readOffsets(offsets *[]int32, from *stream, r rows, limit int64) int64 {
	c.scratch.ints = resize(c.scratch.ints, r.n)
	lengths := c.scratch.ints
	from.readInts(lengths[:r.values])
	spread(lengths, r)
	if len(*offsets) == 0 {
		*offsets = append(*offsets, 0)
	}
	start := int64((*offsets)[len(*offsets)-1])
	ends, end := extend(offsets, r.n)[:len(lengths)], start
	var all int64
	for i, length := range lengths {
		all |= length
		end += length
		ends[i] = int32(end)
	}
	if all>>31 != 0 || end-start > limit {
		from.fail("lengths add up to more than the limit of 1 GiB")
	}
	if from.err != nil {
		return 0
	}
	return end - start
}

// readDictionary grows the dictionary as entries arrive, since its declared size may be false.
func (c *columnReader) readDictionary(size int) {
	const step, offsetSize = 16 << 10, 4
	data, lengths := c.values[1], c.values[2]
	d := new(column.Strings)
	c.dictionary = d
	for d.Len() < size && data.err == nil && lengths.err == nil {
		room := MaxDictionaryBytes - int64(len(d.Data)) - offsetSize*int64(d.Len())
		total := c.readOffsets(&d.Offsets, lengths, allRows(min(step, size-d.Len())), room)
		d.Data = data.appendTo(d.Data, int(total))
		if d.Len() > len(d.Data)+step {
			lengths.fail("the dictionary's %d entries cannot all differ", size)
		}
	}
}

func (c *columnReader) readCodes(v *column.Vector, r rows) {
	v.Dict = c.dictionary
	slots, size := extend(&v.Codes, r.n), int64(c.dictionary.Len())
	codes := c.scratch.readInts(c.values[0], r.values)
	values := slots[:len(codes)]
	var outside int64
	for i, code := range codes {
		outside |= code | (size - 1 - code)
		values[i] = int32(code)
	}
	if outside < 0 {
		c.values[0].fail("a code lies outside the dictionary of %d entries", size)
	}
	spread(slots, r)
}
