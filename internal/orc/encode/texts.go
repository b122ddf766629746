package encode

import (
	"bytes"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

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

func (d *directTexts) writeLengths(s *Scratch, lengths []int64) {
	if d.data.holds.width = 0; len(lengths) > 0 && rle.Constant(lengths) {
		d.data.holds.width = int(lengths[0])
	}
	d.lengths.write(s, lengths)
}

// writeCodes appends the dictionary's entry for each code, and returns their
// total length.
func writeCodes[T int32 | int64](d *directTexts, s *Scratch, entries *column.Strings, codes []T) (total int64) {
	lengths, limit := resize(&s.moreInts, len(codes)), d.data.config.Format.Buffer
	for i, code := range codes {
		value := entries.At(int(code))
		lengths[i] = int64(len(value))
		total += lengths[i]
		if d.data.buf = append(d.data.buf, value...); len(d.data.buf) >= limit {
			d.data.compressFull(&s.compressor)
		}
	}
	d.writeLengths(s, lengths)
	return total
}

func (e *texts) writeDirect(s *Scratch, v *column.Vector) error {
	if v.Dict != nil {
		codes := dense(&s.codes, v.Codes[:v.Len], v.Valid)
		for i, code := range codes {
			if i > 0 && code == codes[i-1] {
				continue
			}
			if err := e.observe(v.Dict.At(int(code))); err != nil {
				return err
			}
		}
		e.c.group.add(column.Int128Of(writeCodes(e.direct, s, v.Dict, codes)))
		return nil
	}

	lengths, offsets, data := resize(&s.ints, v.Len)[:0], v.Strings.Offsets[:v.Len+1], v.Strings.Data
	var previous []byte
	unwritten, total := offsets[0], int64(0)
	for i := range v.Len {
		value := data[offsets[i]:offsets[i+1]]
		if v.IsNull(i) {
			if len(value) > 0 { // Arrow allows bytes under a null
				e.direct.data.writeRaw(s, data[unwritten:offsets[i]])
				unwritten = offsets[i+1]
			}
			continue
		}
		if len(lengths) == 0 || !bytes.Equal(value, previous) {
			if err := e.observe(value); err != nil {
				return err
			}
			previous = value
		}
		lengths, total = append(lengths, int64(len(value))), total+int64(len(value))
	}
	e.direct.data.writeRaw(s, data[unwritten:offsets[v.Len]])
	e.direct.writeLengths(s, lengths)
	e.c.group.add(column.Int128Of(total))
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
