package orcwriter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/encode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// Limits that keep a writer's memory modest, whatever the width of its rows.
const (
	maxPieceValues = 1 << 20
	minPieceRows   = 256
	maxPieceWeight = 16 << 20
	bufferBudget   = 8 << 20 // shared among the columns
	minBuffer      = 8 << 10
)

// A lookup reads every dictionary whole, so those of a stripe share a budget.
const (
	minDictionaryBudget       = 384 << 10
	dictionaryBudgetPerColumn = 12 << 10
	stripeBytesPerDictionary  = 48
	// dictionaryMemoryFactor bounds the hash tables, as a multiple of that budget.
	dictionaryMemoryFactor = 32
	// Further columns than these add nothing to that bound.
	dictionaryMemoryColumns = 160
	// maxWideDictionaryMemory holds at any effort, as a wide table's buffers take much besides.
	maxWideDictionaryMemory = 64 << 20
	// steadyNovelty is the share of new values above which a dictionary is taken to
	// grow in proportion to the stripe.
	steadyNovelty = 0.97
)

var codecs = map[Compression]codec.Kind{Zstd: codec.Zstd, Snappy: codec.Snappy, Zlib: codec.Zlib, LZ4: codec.LZ4, None: codec.None}

// field is a top-level column.
type field struct {
	encoder *encode.Column
	// pending holds rows that are too few to encode yet.
	pending      *column.Vector
	dictionaries []encode.Dictionary
	parts        []encode.Part
}

// addPending adds rows to the pending ones. If the two have different but small
// dictionaries, it concatenates those, which is far quicker than copying each row's
// string.
func (f *field) addPending(src *column.Vector, from, to int) {
	const bytesPerRow = 256 // that may be copied to join them
	v := f.pending
	if v.Len == 0 || v.Dict == nil || src.Dict == nil || v.Dict == src.Dict ||
		len(v.Dict.Data)+len(src.Dict.Data) > bytesPerRow*(to-from) || v.Dict.Len()+src.Dict.Len() > v.Len+to-from {
		v.AppendRange(src, from, to)
		return
	}
	joined := new(column.Strings)
	for _, dict := range []*column.Strings{v.Dict, src.Dict} {
		for code := range dict.Len() {
			joined.Append(dict.At(code))
		}
	}
	before, shift, view := v.Len, int32(v.Dict.Len()), *src
	v.Dict, view.Dict = joined, joined
	v.AppendRange(&view, from, to)
	for i := range v.Codes[before:] {
		v.Codes[before+i] += shift
	}
}

// openStripe gathers rows into pieces, and has each column encode them. A piece
// is a row group, or part of one if rows are wide.
type openStripe struct {
	schema  *column.Schema
	options Options
	bloom   []bool
	config  *encode.Config
	root    *encode.Column
	fields  []field
	workers columnWorkers

	pieceRows                          int
	dictionaryBudget, dictionaryMemory int

	// These count pending rows too. Weight is the rows' size in memory.
	rows, weight               int64
	pendingRows, pendingWeight int64
}

func newOpenStripe(schema *column.Schema, options Options, bloom []bool) *openStripe {
	width := max(len(meta.Types(schema))-1, 1)
	s := &openStripe{
		schema: schema, options: options, bloom: bloom,
		config:           newConfig(options, width),
		fields:           make([]field, len(schema.Fields)),
		workers:          newColumnWorkers(len(schema.Fields), options.Concurrency),
		pieceRows:        max(maxPieceValues/width, minPieceRows),
		dictionaryBudget: dictionaryBudget(options, width),
		dictionaryMemory: dictionaryMemoryFactor * dictionaryBudget(options, min(width, dictionaryMemoryColumns)),
	}
	if s.config.Wide {
		s.dictionaryMemory = min(s.dictionaryMemory, maxWideDictionaryMemory)
	}
	// The root is encoded as a struct without members, so that the top-level columns
	// can be encoded in parallel.
	s.root = encode.NewColumn(s.config, &column.Type{Kind: column.Struct}, 0, false)
	id := 1
	for i, f := range schema.Fields {
		s.fields[i] = field{encoder: encode.NewColumn(s.config, f.Type, id, bloom[i]), pending: column.NewVector(f.Type)}
		id = s.fields[i].encoder.NextID()
	}
	return s
}

func dictionaryBudget(options Options, width int) int {
	size := max(minDictionaryBudget, dictionaryBudgetPerColumn*width, int(options.StripeSize/stripeBytesPerDictionary))
	if options.Effort == EffortMax {
		return 8 * size
	}
	return size
}

func newConfig(options Options, width int) *encode.Config {
	c := codec.Codec{Kind: codecs[options.Compression], BlockSize: options.BlockSize}
	config := &encode.Config{
		Format: encode.Format{
			Codec:           c,
			Buffer:          min(c.MaxChunk(), max(bufferBudget/width, minBuffer)),
			Levels:          []int{1, 3},
			RawBytesPerByte: 128,
		},
		SampleChanges: 4096,
		AsStored:      options.AsStored,
		Wide:          width > budget.WideColumns,
		Bloom:         encode.BloomConfig{FPP: options.FPP, Uniform: options.BloomSizing == SizePerStripe},
	}
	switch options.Effort {
	case EffortFast:
		config.Format.Levels, config.SampleChanges = []int{1}, 512
	case EffortMax:
		config.Format.RawBytesPerByte = 1 << 16
		config.SampleChanges, config.Format.Thorough = 1<<16, true
	}
	if options.BloomSizing == SizeStock {
		config.Bloom.Fixed = options.RowGroupRows
	}
	return config
}

// room returns how many more rows the open piece can take.
func (s *openStripe) room() int {
	group := int64(s.options.RowGroupRows)
	return int(min(group-s.rows%group, int64(s.pieceRows)-s.pendingRows))
}

// span is some rows of a batch, and their weight.
type span struct {
	batch     *column.Batch
	from, Len int
	weight    int64
}

func newSpan(batch *column.Batch, from, rows int) span {
	weight := int64(rows) // so that rows without columns count too
	for _, v := range batch.Columns {
		weight += weigh(v, from, from+rows)
	}
	return span{batch, from, rows, weight}
}

// next returns the rows, from row from of the batch, that fit in the open piece.
func (s *openStripe) next(batch *column.Batch, from int) span {
	rows := newSpan(batch, from, min(batch.Len-from, s.room()))
	for rows.weight > maxPieceWeight && rows.Len > 1 {
		rows = newSpan(batch, from, rows.Len/2)
	}
	return rows
}

// add takes rows that fit in the open piece, and encodes it if it is complete.
func (s *openStripe) add(rows span) error {
	complete := rows.Len == s.room() || s.pendingWeight+rows.weight > maxPieceWeight/2
	if s.rows += int64(rows.Len); s.rows > meta.MaxStripeRows {
		return fault.Usage("a stripe has over %d rows, which readers refuse: end stripes sooner", meta.MaxStripeRows)
	}
	s.weight += rows.weight
	s.pendingRows += int64(rows.Len)
	s.pendingWeight += rows.weight
	if complete {
		return s.encodePiece(rows)
	}
	for i := range s.fields {
		s.fields[i].addPending(rows.batch.Columns[i], rows.from, rows.from+rows.Len)
	}
	return nil
}

// encodePiece encodes the pending rows, and after them the given ones, if any.
func (s *openStripe) encodePiece(last span) error {
	endsGroup := s.rows%int64(s.options.RowGroupRows) == 0
	err := s.workers.run(func(scratch *encode.Scratch, i int) error {
		f := &s.fields[i]
		piece := f.pending
		defer f.pending.Reset()
		if last.Len > 0 && piece.Len == 0 {
			piece = last.batch.Columns[i].Slice(last.from, last.from+last.Len)
		} else if last.Len > 0 {
			f.addPending(last.batch.Columns[i], last.from, last.from+last.Len)
		}
		if err := f.encoder.Write(scratch, piece); err != nil {
			return fmt.Errorf("column %q: %w", s.schema.Fields[i].Name, err)
		}
		if endsGroup {
			f.encoder.EndGroup()
		}
		f.dictionaries = f.encoder.AppendDictionaries(f.dictionaries[:0], scratch)
		return nil
	})
	if err != nil {
		return err
	}
	scratch := getScratch()
	defer scratchPool.Put(scratch)
	err = s.root.Write(scratch, &column.Vector{Len: int(s.pendingRows)})
	if endsGroup {
		s.root.EndGroup()
	}
	s.pendingRows, s.pendingWeight = 0, 0
	return cmp.Or(err, s.boundDictionaries(scratch))
}

// boundDictionaries abandons dictionaries until the rest are within budget,
// starting with those that are large and seldom used twice.
func (s *openStripe) boundDictionaries(scratch *encode.Scratch) error {
	var all []encode.Dictionary
	var size, memory int
	growth := s.growth()
	for _, f := range s.fields {
		for _, d := range f.dictionaries {
			if d.Novelty > steadyNovelty {
				d.Size = int(float64(d.Size) * growth) // no use waiting until it overflows
			}
			all, size, memory = append(all, d), size+d.Size, memory+d.Memory
		}
	}
	over := func() bool { return size > s.dictionaryBudget || memory > s.dictionaryMemory }
	if !over() {
		return nil
	}
	burden := func(d encode.Dictionary) float64 {
		return float64(max(d.Size, d.Memory/dictionaryMemoryFactor)) * (d.Novelty + 0.25)
	}
	slices.SortStableFunc(all, func(a, b encode.Dictionary) int { return cmp.Compare(burden(b), burden(a)) })
	for ; over(); all = all[1:] {
		size, memory = size-all[0].Size, memory-all[0].Memory
		if err := all[0].Abandon(scratch); err != nil {
			return err
		}
	}
	return nil
}

// growth returns how many times larger the stripe will be when full, or 1 while
// it is too early to say.
func (s *openStripe) growth() float64 {
	var compressed int64
	for _, f := range s.fields {
		compressed += f.encoder.Compressed()
	}
	if compressed < s.options.StripeSize/16 || compressed >= s.options.StripeSize {
		return 1
	}
	return float64(s.options.StripeSize) / float64(compressed)
}

// finish encodes the rest of the stripe, and returns its parts by column id.
func (s *openStripe) finish() ([]encode.Part, error) {
	if s.pendingRows > 0 {
		if err := s.encodePiece(span{}); err != nil {
			return nil, err
		}
	}
	err := s.workers.run(func(scratch *encode.Scratch, i int) (err error) {
		f := &s.fields[i]
		f.parts, err = f.encoder.Finish(f.parts[:0], scratch)
		return err
	})
	if err != nil {
		return nil, err
	}
	scratch := getScratch()
	defer scratchPool.Put(scratch)
	parts, err := s.root.Finish(nil, scratch)
	for _, f := range s.fields {
		parts = append(parts, f.parts...)
	}
	return parts, err
}

// reset drops the finished stripe.
func (s *openStripe) reset() {
	s.root.NextStripe()
	for _, f := range s.fields {
		f.encoder.NextStripe()
	}
	s.rows, s.weight = 0, 0
}
