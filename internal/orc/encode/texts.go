package encode

import (
	"bytes"
	"encoding/binary"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// expandedBytes is about the most text that codes are turned into at once.
const expandedBytes = 1 << 20

// texts encodes strings and binary. A stripe of strings starts with a
// dictionary, and is written again directly if that turns out worse or too large.
type texts struct {
	c      *Column
	direct *directTexts
	dict   *dictionary
	// useDict says whether the open stripe is in dict or in direct.
	useDict bool
	// keptDict is what useDict was when the last stripe ended.
	keptDict bool
	// directStripes is how many more stripes to write without trying a dictionary. It
	// starts from pause, which about doubles each time a dictionary is dropped.
	directStripes, pause int
	padded               *column.Vector
}

func newTexts(c *Column) *texts {
	e := &texts{c: c, direct: newDirectTexts(c.config), useDict: c.typ.Kind != column.Binary}
	if e.useDict {
		e.dict = newDictionary(c.config)
	}
	return e
}

func (e *texts) streams() []*stream {
	if e.useDict {
		return e.dict.streams()
	}
	return []*stream{&e.direct.data, &e.direct.lengths.stream}
}

func (e *texts) write(s *Scratch, v *column.Vector) error {
	if e.c.typ.Kind == column.Char && e.c.config.AsStored == nil {
		v = e.pad(v)
	}
	if e.useDict {
		return e.writeCoded(s, v)
	}
	return e.writeDirect(s, v)
}

// observe checks a value, and adds it to the bounds and the filter. Repeats may
// be left out.
func (e *texts) observe(value []byte) error {
	t := e.c.typ
	if t.Length > 0 && len(value) > t.Length && characters(value) > t.Length {
		return fault.Data("a value of %d characters is too long for %v", characters(value), t)
	}
	if t.Kind != column.Binary {
		e.c.group.widenText(value)
	}
	if e.c.bloom != nil {
		e.c.bloom.add(bloom.HashBytes(value))
	}
	return nil
}

// same is [bytes.Equal] without a call for the usual lengths of ids and phone numbers.
func same(a, b []byte) bool {
	if n := len(a); n == len(b) && n >= 8 && n <= 16 {
		return binary.LittleEndian.Uint64(a[n-8:]) == binary.LittleEndian.Uint64(b[n-8:]) &&
			binary.LittleEndian.Uint64(a) == binary.LittleEndian.Uint64(b)
	}
	return bytes.Equal(a, b)
}

// characters counts as ORC does: every byte that is not a UTF-8 continuation.
func characters(text []byte) int {
	n := 0
	for _, b := range text {
		if b&0xc0 != 0x80 {
			n++
		}
	}
	return n
}

// pad returns v with spaces added up to the type's length, as ORC stores char.
func (e *texts) pad(v *column.Vector) *column.Vector {
	if e.padded == nil {
		e.padded = column.NewVector(e.c.typ)
	}
	e.padded.Reset()
	var value []byte
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		value = append(value[:0], v.Bytes(i)...)
		for range e.c.typ.Length - characters(value) {
			value = append(value, ' ')
		}
		e.padded.AppendBytes(value)
	}
	return e.padded
}

// directTexts holds values end to end, and their lengths.
type directTexts struct {
	data    stream
	lengths *intStream
}

func newDirectTexts(config *Config) *directTexts {
	return &directTexts{
		data:    newStream(config, meta.StreamData, rawPositions, content{text: true}),
		lengths: newIntStream(config, meta.StreamLength, runPositions, false),
	}
}

// write appends one value or more.
func (d *directTexts) write(s *Scratch, values *column.Strings) {
	lengths := lengthsOf(&s.moreInts, values.Offsets)
	if d.data.holds.width = 0; rle.Constant(lengths) {
		d.data.holds.width = int(lengths[0])
	}
	d.lengths.write(s, lengths)
	d.data.writeRaw(s, values.Data[values.Offsets[0]:values.Offsets[len(lengths)]])
}

// expand calls write with the entries that the codes stand for, some at a time.
func (e *texts) expand(s *Scratch, entries *column.Strings, codes []int32, write func(*column.Vector) error) error {
	source := column.Vector{Type: e.c.typ, Len: entries.Len(), Strings: *entries}
	for len(codes) > 0 {
		n := 0
		for size := 0; n < len(codes) && size < expandedBytes; n++ {
			size += int(entries.Offsets[codes[n]+1] - entries.Offsets[codes[n]])
		}
		s.expanded.Type = e.c.typ
		s.expanded.Reset()
		s.expanded.AppendRows(&source, codes[:n])
		if err := write(&s.expanded); err != nil {
			return err
		}
		codes = codes[n:]
	}
	return nil
}

func lengthsOf(buf *[]int64, offsets []int32) []int64 {
	lengths := resize(buf, len(offsets)-1)
	for i := range lengths {
		lengths[i] = int64(offsets[i+1] - offsets[i])
	}
	return lengths
}

func (e *texts) writeDirect(s *Scratch, v *column.Vector) error {
	write := func(plain *column.Vector) error { return e.writeDirect(s, plain) }
	if v.Dict != nil {
		return e.expand(s, v.Dict, dense(&s.codes, v.Codes[:v.Len], v.Valid), write)
	}
	values := &column.Strings{Offsets: v.Strings.Offsets[:v.Len+1], Data: v.Strings.Data}
	if len(v.Valid) > 0 { // Arrow allows bytes under a null
		rows := resize(&s.codes, v.Len)
		for i := range rows {
			rows[i] = int32(i)
		}
		return e.expand(s, values, dense(&s.codes, rows, v.Valid), write)
	}
	if err := e.observeAll(values); err != nil {
		return err
	}
	e.c.group.add(column.Int128Of(int64(values.Offsets[v.Len] - values.Offsets[0])))
	e.direct.write(s, values)
	return nil
}

func (e *texts) observeAll(values *column.Strings) error {
	onlyBounds := e.c.bloom == nil && e.c.typ.Length == 0
	if onlyBounds && e.c.typ.Kind == column.Binary {
		return nil
	}
	for i := 0; i < values.Len(); i++ {
		if onlyBounds {
			if i += e.c.group.countInside(values.Offsets[i:], values.Data); i == values.Len() {
				break
			}
		}
		if i > 0 && same(values.At(i), values.At(i-1)) {
			continue
		}
		if err := e.observe(values.At(i)); err != nil {
			return err
		}
	}
	return nil
}

// finish chooses the stripe's encoding if that is still open, and returns it.
func (e *texts) finish(s *Scratch) (meta.Encoding, error) {
	if e.useDict && !e.dict.chosen {
		if err := e.chooseEncoding(s, 1); err != nil {
			return meta.Encoding{}, err
		}
	}
	if e.useDict {
		return meta.Encoding{Kind: meta.DictionaryV2, DictionarySize: e.dict.table.Len()}, nil
	}
	return meta.Encoding{Kind: meta.DirectV2}, nil
}

func (e *texts) nextStripe() {
	if e.dict == nil {
		return
	}
	if e.keptDict = e.useDict; e.useDict {
		e.dict.reset()
	}
	e.useDict = e.directStripes == 0
	e.directStripes = max(e.directStripes-1, 0)
}

// nextFile tries a dictionary again unless it has lost repeatedly, as one loss may be chance.
func (e *texts) nextFile() {
	if e.keptDict {
		e.pause = 0
	}
	if e.dict != nil && e.pause <= firstPause {
		e.useDict, e.directStripes = true, 0
	}
}
