package encode

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
	"github.com/orcsmith/orcsmith/internal/value/intern"
)

const (
	// chooseAfter is the number of values after which a stripe chooses between
	// dictionary and direct encoding.
	chooseAfter = 30_000
	// manyReturns is the number of runs for each entry from which a dictionary needs no trial.
	manyReturns = 3
	// minUniqueSample is the fewest values after which a dictionary is dropped because
	// nearly all of them are distinct.
	minUniqueSample      = 1000
	firstPause, maxPause = 2, 16
	// rewriteValues bounds the values that are rewritten at once.
	rewriteValues = 1 << 14
)

// dictionary holds a stripe's distinct values, in order of first appearance,
// and a code for each row. That order lets everything be compressed as it
// comes, and gives rising codes to values that follow the sort order.
type dictionary struct {
	table   *intern.Table
	codes   *intStream
	data    stream
	lengths *intStream

	// source is the dictionary that the last piece came with, or nil. bySource caches
	// our code for each of its entries; what was cached before piece number sourceSince
	// belongs to an earlier source.
	source             *column.Strings
	bySource           []sourceEntry
	piece, sourceSince uint32
	// lastSeen has, by code, the last piece of plain strings that held the value.
	lastSeen []uint32
	// distinct has the distinct codes of the current piece.
	distinct []int32

	// groupValues has the number of codes in each row group so far.
	groupValues []int
	// values counts the codes, and length the bytes that they stand for.
	values, length int
	// runs counts the stretches of equal codes, until the encoding is chosen.
	runs int
	// novelty is the share of the last piece's distinct values that were new.
	novelty float64
	chosen  bool
}

// sourceEntry caches our code and the length of one entry of the source dictionary.
type sourceEntry struct {
	piece        uint32 // the last piece that used the entry
	code, length int32
}

func newDictionary(config *Config) *dictionary {
	return &dictionary{
		table:   config.newTable(),
		codes:   newIntStream(config, meta.StreamData, runPositions, false),
		data:    newStream(config, meta.StreamDictionaryData, noPositions, content{text: true}),
		lengths: newIntStream(config, meta.StreamLength, noPositions, false),
	}
}

func (d *dictionary) streams() []*stream {
	return []*stream{&d.codes.stream, &d.data, &d.lengths.stream}
}

func (d *dictionary) reset() {
	for _, st := range d.streams() {
		st.reset()
	}
	d.table, d.source, d.lastSeen = d.data.config.newTable(), nil, nil
	d.groupValues, d.values, d.length, d.runs, d.chosen = d.groupValues[:0], 0, 0, 0, false
}

// recode returns the code of each value of v that is not null, and their total
// length. It hashes each entry of v's dictionary once, however many pieces use it.
func (d *dictionary) recode(s *Scratch, v *column.Vector) (codes []int64, length int64) {
	if d.source != v.Dict {
		d.source, d.sourceSince = v.Dict, d.piece
	}
	d.bySource = append(d.bySource, make([]sourceEntry, max(v.Dict.Len()-len(d.bySource), 0))...)
	theirs := dense(&s.codes, v.Codes[:v.Len], v.Valid)
	codes = resize(&s.ints, len(theirs))
	for done := 0; ; {
		n, sum := translate(codes[done:], theirs[done:], d.bySource, d.piece)
		if done, length = done+n, length+sum; done == len(codes) {
			return codes, length
		}
		entry := &d.bySource[theirs[done]]
		if entry.piece < d.sourceSince {
			value := v.Dict.At(int(theirs[done]))
			entry.code, entry.length = d.table.CodeAscending(value), int32(len(value))
		}
		entry.piece, d.distinct = d.piece, append(d.distinct, entry.code)
	}
}

// translate converts source codes to ours, and stops at the first entry that this
// piece has not used yet. It is a function of its own so that its loop has no calls
// nearby, and keeps everything in registers.
//
//go:noinline
func translate(dst []int64, src []int32, entries []sourceEntry, piece uint32) (done int, length int64) {
	dst = dst[:len(src)]
	for i, code := range src {
		entry := &entries[code]
		if entry.piece != piece {
			return i, length
		}
		dst[i] = int64(entry.code)
		length += int64(entry.length)
	}
	return len(src), length
}

// lookUp is like recode for plain strings. It hashes only where the value changes.
func (d *dictionary) lookUp(s *Scratch, v *column.Vector) (codes []int64, length int64) {
	codes = resize(&s.ints, v.Len)[:0]
	offsets, data := v.Strings.Offsets[:v.Len+1], v.Strings.Data
	var previous []byte
	code := int32(-1)
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		if value := data[offsets[i]:offsets[i+1]]; code < 0 || !same(value, previous) {
			code, previous = d.table.CodeAscending(value), value
			for int(code) >= len(d.lastSeen) {
				d.lastSeen = append(d.lastSeen, 0)
			}
			if d.lastSeen[code] != d.piece {
				d.lastSeen[code], d.distinct = d.piece, append(d.distinct, code)
			}
		}
		codes, length = append(codes, int64(code)), length+int64(len(previous))
	}
	return codes, length
}

func (e *texts) writeCoded(s *Scratch, v *column.Vector) error {
	d := e.dict
	known, find := d.table.Len(), d.lookUp
	if v.Dict != nil {
		find = d.recode
	}
	d.piece, d.distinct = d.piece+1, d.distinct[:0]
	codes, length := find(s, v)
	entries := d.table.Dict()
	if total := d.values + len(codes); total >= minUniqueSample && entries.Len() > total-total/32 {
		if err := e.abandonDictionary(s); err != nil {
			return err
		}
		return e.writeDirect(s, v)
	}
	for _, code := range d.distinct {
		if err := e.observe(entries.At(int(code))); err != nil {
			return err
		}
	}
	e.c.group.add(column.Int128Of(length))
	d.length += int(length)
	d.novelty = float64(entries.Len()-known) / float64(len(d.distinct))
	d.writeCodes(s, codes, len(e.c.index.Entries))
	d.writeEntries(s, known)
	if !d.chosen && d.values >= chooseAfter {
		// If later rows reuse the entries, their cost per row falls, so discount them.
		return e.chooseEncoding(s, d.novelty)
	}
	return nil
}

func (d *dictionary) writeCodes(s *Scratch, codes []int64, group int) {
	if !d.chosen {
		d.runs += rle.Stretches(codes)
	}
	d.codes.write(s, codes)
	d.groupValues = append(d.groupValues, make([]int, group+1-len(d.groupValues))...)
	d.groupValues[group] += len(codes)
	d.values += len(codes)
}

// writeEntries writes the entries from code from on.
func (d *dictionary) writeEntries(s *Scratch, from int) {
	entries := d.table.Dict()
	offsets := entries.Offsets[from:]
	d.data.writeRaw(s, entries.Data[offsets[0]:])
	d.lengths.write(s, lengthsOf(&s.ints, offsets))
}

// chooseEncoding also writes the stripe so far without a dictionary, and keeps the
// smaller encoding. The size of the dictionary's entries is multiplied by weight.
func (e *texts) chooseEncoding(s *Scratch, weight float64) error {
	d, compressor := e.dict, &s.compressor
	d.chosen = true
	// A few short values, or none, always do better as codes, and so do values that keep coming back.
	entries, thorough := d.table.Dict(), e.c.config.Format.Thorough
	if entries.Len()*128 <= d.values && len(entries.Data)*8 <= d.values || d.runs >= manyReturns*entries.Len() && !thorough {
		return nil
	}
	coded := d.codes.measure(compressor) + int(weight*float64(d.data.measure(compressor)+d.lengths.measure(compressor)))
	// Long values that repeat lose by their length alone, and would fill the memory if written out.
	if charge := d.length / e.c.config.Format.RawBytesPerByte; charge < coded {
		if err := e.rewriteDirect(s); err != nil {
			return err
		}
		if charge+e.direct.data.measure(compressor)+e.direct.lengths.measure(compressor) < coded {
			e.dropDictionary()
			return nil
		}
	}
	e.direct = newDirectTexts(e.c.config)
	return nil
}

func (e *texts) abandonDictionary(s *Scratch) error {
	err := e.rewriteDirect(s)
	e.dropDictionary()
	return err
}

func (e *texts) dropDictionary() {
	e.useDict = false
	e.pause = min(2*e.pause+firstPause, maxPause)
	e.directStripes = e.pause
	e.dict = newDictionary(e.c.config)
}

// rewriteDirect writes the open stripe's rows again in direct encoding. It reads the
// codes back from their stream, so that they need not be kept.
func (e *texts) rewriteDirect(s *Scratch) error {
	d := e.dict
	encoded, err := d.codes.uncompressed()
	if err != nil {
		return err
	}
	groups := len(e.c.index.Entries)
	if e.c.inGroup {
		groups++
	}
	for group := range groups {
		e.direct.data.markGroup(&s.compressor)
		e.direct.lengths.markGroup(&s.compressor)
		if group >= len(d.groupValues) {
			continue
		}
		for left := d.groupValues[group]; left > 0; left -= len(s.ints) {
			for s.ints = s.ints[:0]; len(s.ints) < min(left, rewriteValues); {
				s.ints, encoded = rle.DecodeRun(s.ints, encoded)
			}
			codes := resize(&s.codes, len(s.ints))
			for i, code := range s.ints {
				codes[i] = int32(code)
			}
			err := e.expand(s, d.table.Dict(), codes, func(plain *column.Vector) error {
				e.direct.write(s, &plain.Strings)
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Dictionary is the dictionary of one column in the open stripe.
type Dictionary struct {
	// Size estimates its compressed bytes, and Memory is what its table holds.
	Size, Memory int
	// Novelty is the share of recent distinct values that were new to it. Near 1,
	// the dictionary saves little.
	Novelty float64
	owner   *texts
}

// Abandon writes the column's open stripe again, without a dictionary.
func (d Dictionary) Abandon(s *Scratch) error { return d.owner.abandonDictionary(s) }

// AppendDictionaries appends the dictionaries of the column and its descendants.
func (c *Column) AppendDictionaries(dst []Dictionary, s *Scratch) []Dictionary {
	if e, ok := c.values.(*texts); ok && e.useDict {
		d := e.dict
		size := d.data.estimate(&s.compressor) + d.lengths.estimate(&s.compressor)
		dst = append(dst, Dictionary{Size: size, Memory: d.table.Memory(), Novelty: d.novelty, owner: e})
	}
	for _, child := range c.children {
		dst = child.AppendDictionaries(dst, s)
	}
	return dst
}
