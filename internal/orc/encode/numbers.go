package encode

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// firstGregorianDay is 15 October 1582, in days since 1970.
const firstGregorianDay = -141427

// observeInts returns the values of v that are not null, having checked them
// and added them to the statistics and the filter.
func (c *Column) observeInts(s *Scratch, v *column.Vector) ([]int64, error) {
	values := dense(&s.ints, v.Ints[:v.Len], v.Valid)
	low, high := c.group.observeInts(values)
	least, most := intRange(c.typ.Kind)
	if low < least {
		return nil, fault.Data("%d is outside the range of %v", low, c.typ)
	}
	if high > most {
		return nil, fault.Data("%d is outside the range of %v", high, c.typ)
	}
	if c.bloom != nil {
		addChanges(c.bloom, values, bloom.HashInt)
		// Java probes an early date by its Julian day number, whatever the file's calendar.
		if c.typ.Kind == column.Date && low < firstGregorianDay {
			c.bloom.open.saturated = true
		}
	}
	return values, nil
}

func intRange(kind column.Kind) (least, most int64) {
	switch kind {
	case column.Boolean:
		return 0, 1
	case column.TinyInt:
		return math.MinInt8, math.MaxInt8
	case column.SmallInt:
		return math.MinInt16, math.MaxInt16
	case column.Int, column.Date:
		return math.MinInt32, math.MaxInt32
	default:
		return math.MinInt64, math.MaxInt64
	}
}

// integers encodes smallint, int, bigint and date.
type integers struct {
	c    *Column
	data *intStream
}

func (e *integers) streams() []*stream { return []*stream{&e.data.stream} }

func (e *integers) write(s *Scratch, v *column.Vector) error {
	values, err := e.c.observeInts(s, v)
	if err == nil {
		e.data.write(s, values)
	}
	return err
}

type tinyInts struct {
	c    *Column
	data byteStream
}

func (e *tinyInts) streams() []*stream { return []*stream{&e.data.stream} }

func (e *tinyInts) write(s *Scratch, v *column.Vector) error {
	values, err := e.c.observeInts(s, v)
	if err != nil {
		return err
	}
	narrow := resize(&s.bytes, len(values))
	for i, value := range values {
		narrow[i] = byte(value)
	}
	e.data.write(s, narrow)
	return nil
}

type booleans struct {
	c    *Column
	data *bitStream
}

func (e *booleans) streams() []*stream { return []*stream{&e.data.stream} }

func (e *booleans) write(s *Scratch, v *column.Vector) error {
	values, err := e.c.observeInts(s, v)
	if err != nil {
		return err
	}
	bitmap := resize(&s.trial, (len(values)+7)/8)
	for i := range bitmap {
		var b byte
		for bit, value := range values[8*i : min(8*i+8, len(values))] {
			b |= byte(value) << (bit & 7)
		}
		bitmap[i] = b
	}
	e.data.writeBitmap(s, bitmap, len(values))
	return nil
}

type floats struct {
	c    *Column
	data stream
}

func (e *floats) streams() []*stream { return []*stream{&e.data} }

func (e *floats) write(s *Scratch, v *column.Vector) error {
	narrow := e.c.typ.Kind == column.Float
	low, high, sum := math.Inf(1), math.Inf(-1), 0.0
	previous := math.NaN()
	for i, f := range v.Floats[:v.Len] {
		if v.IsNull(i) {
			continue
		}
		if narrow {
			e.data.buf = binary.LittleEndian.AppendUint32(e.data.buf, math.Float32bits(float32(f)))
			f = float64(float32(f))
		} else {
			e.data.buf = binary.LittleEndian.AppendUint64(e.data.buf, math.Float64bits(f))
		}
		low, high, sum = min(low, f), max(high, f), sum+f
		if e.c.bloom != nil && f != previous {
			// Readers tell the zeros apart in a filter, though they are equal.
			if previous = f; f == 0 {
				e.c.bloom.add(bloom.HashFloat(-f))
			}
			e.c.bloom.add(bloom.HashFloat(f))
		}
	}
	e.data.compressFull(&s.compressor)
	group := &e.c.group
	group.widenFloat(low, high)
	group.floatSum += sum
	group.hasNaN = group.hasNaN || math.IsNaN(low) // min passes a NaN on
	return nil
}

type decimals struct {
	c      *Column
	data   stream
	scales *intStream
	limit  column.Int128 // the greatest unscaled value
	wide   []column.Int128
}

func newDecimals(c *Column) *decimals {
	hi, lo := uint64(0), uint64(0)
	for range c.typ.Precision {
		over, times10 := bits.Mul64(lo, 10)
		var carry uint64
		lo, carry = bits.Add64(times10, 9, 0)
		hi = hi*10 + over + carry
	}
	return &decimals{
		c:      c,
		data:   newStream(c.config, meta.StreamData, rawPositions, plainBytes),
		scales: newIntStream(c.config, meta.StreamSecondary, runPositions, true),
		limit:  column.Int128{Lo: lo, Hi: int64(hi)},
	}
}

func (e *decimals) streams() []*stream { return []*stream{&e.data, &e.scales.stream} }

func (e *decimals) write(s *Scratch, v *column.Vector) error {
	var count int
	if e.c.typ.Layout() == column.LayoutWide {
		count = e.writeWide(dense(&e.wide, v.Wide[:v.Len], v.Valid))
	} else {
		count = e.writeShort(dense(&s.ints, v.Ints[:v.Len], v.Valid))
	}
	for _, bound := range []column.Int128{e.c.group.low, e.c.group.high} {
		if !within(bound, e.limit) {
			return fault.Data("%s has too many digits for %v", bloom.AppendDecimal(nil, bound, e.c.typ.Scale), e.c.typ)
		}
	}
	e.data.compressFull(&s.compressor)
	e.scales.writeRepeat(s, int64(e.c.typ.Scale), count)
	return nil
}

func (e *decimals) writeShort(values []int64) int {
	e.c.group.observeInts(values)
	buf := e.data.buf
	for _, value := range values {
		buf = binary.AppendVarint(buf, value)
	}
	e.data.buf = buf
	if e.c.bloom != nil {
		addChanges(e.c.bloom, values, func(n int64) uint64 { return e.hash(column.Int128Of(n)) })
	}
	return len(values)
}

func (e *decimals) writeWide(values []column.Int128) int {
	buf := e.data.buf
	for _, n := range values {
		e.c.group.widen(n, n)
		e.c.group.add(n)
		sign := uint64(n.Hi >> 63)
		hi, lo := (uint64(n.Hi)<<1|n.Lo>>63)^sign, n.Lo<<1^sign
		for ; hi != 0; hi, lo = hi>>7, hi<<57|lo>>7 {
			buf = append(buf, byte(lo)|0x80)
		}
		buf = binary.AppendUvarint(buf, lo)
	}
	e.data.buf = buf
	if e.c.bloom != nil {
		addChanges(e.c.bloom, values, e.hash)
	}
	return len(values)
}

func (e *decimals) hash(n column.Int128) uint64 { return bloom.HashDecimal(n, e.c.typ.Scale) }
