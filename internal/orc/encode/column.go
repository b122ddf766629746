package encode

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// footerBytesPerStream is about what a stream adds to a stripe's footer.
const footerBytesPerStream = 5

// encoder writes the values of one type.
type encoder interface {
	// write takes the rows of v that are not null, of which there is at least one.
	write(s *Scratch, v *column.Vector) error
	// streams returns the streams, in the order of their positions.
	streams() []*stream
}

// Column encodes one node of the type tree, and through it the nodes below. It
// is not safe for concurrent use.
type Column struct {
	config   *Config
	id       int
	typ      *column.Type
	children []*Column

	present *bitStream
	values  encoder
	bloom   *bloomBuilder // nil without filters

	inGroup             bool
	group, stripe, file stats
	index               meta.RowIndex
	indexEstimate       struct{ groups, size int }
}

// NewColumn returns the encoder of the column with the given id. Its
// descendants take the ids that follow.
func NewColumn(config *Config, t *column.Type, id int, bloom bool) *Column {
	c := &Column{config: config, id: id, typ: t, present: newBitStream(config, meta.StreamPresent)}
	if bloom {
		c.bloom = &bloomBuilder{config: &config.Bloom}
	}
	for _, f := range t.Fields {
		c.children = append(c.children, NewColumn(config, f.Type, c.NextID(), false))
	}
	c.values = newEncoder(c)
	return c
}

func newEncoder(c *Column) encoder {
	switch c.typ.Kind {
	case column.Boolean:
		return &booleans{c, newBitStream(c.config, meta.StreamData)}
	case column.TinyInt:
		return &tinyInts{c, byteStream{stream: newStream(c.config, meta.StreamData, runPositions, plainBytes)}}
	case column.Float:
		return &floats{c: c, data: newStream(c.config, meta.StreamData, rawPositions, content{width: 4})}
	case column.Double:
		return &floats{c: c, data: newStream(c.config, meta.StreamData, rawPositions, content{width: 8})}
	case column.Decimal:
		return newDecimals(c)
	case column.String, column.Char, column.Varchar, column.Binary:
		return newTexts(c)
	case column.Timestamp, column.Instant:
		return newTimes(c)
	case column.Struct:
		return &structs{children: newSubsets(c)}
	case column.List, column.Map:
		return &lists{c, newIntStream(c.config, meta.StreamLength, runPositions, false)}
	case column.Union:
		return &unions{newSubsets(c), byteStream{stream: newStream(c.config, meta.StreamData, runPositions, plainBytes)}}
	default:
		return &integers{c, newIntStream(c.config, meta.StreamData, runPositions, true)}
	}
}

// NextID returns the id after those of the column and its descendants.
func (c *Column) NextID() int {
	if len(c.children) == 0 {
		return c.id + 1
	}
	return c.children[len(c.children)-1].NextID()
}

// Write encodes v as the next rows of the open row group. Its errors are of
// class fault.ErrData, and name a value but not the column.
func (c *Column) Write(s *Scratch, v *column.Vector) error {
	c.startGroup(s)
	if v.Len == 0 {
		return nil
	}
	values := c.present.writeBitmap(s, v.Valid, v.Len)
	c.group.values += uint64(values)
	c.group.hasNull = c.group.hasNull || values < v.Len
	if values == 0 {
		return nil
	}
	if values == v.Len && len(v.Valid) > 0 {
		view := *v
		view.Valid, v = nil, &view
	}
	err := c.values.write(s, v)
	if c.bloom != nil {
		c.bloom.dropDuplicates(s)
	}
	return err
}

func (c *Column) startGroup(s *Scratch) {
	if c.inGroup {
		return
	}
	c.inGroup = true
	c.present.markGroup(&s.compressor)
	c.present.markBit()
	for _, st := range c.values.streams() {
		if st.positions != noPositions {
			st.markGroup(&s.compressor)
		}
	}
	if b, ok := c.values.(*booleans); ok {
		b.data.markBit()
	}
	for _, child := range c.children {
		child.startGroup(s)
	}
}

// EndGroup ends the open row group, if there is one.
func (c *Column) EndGroup() {
	if !c.inGroup {
		return
	}
	c.inGroup = false
	c.index.Entries = append(c.index.Entries, meta.RowIndexEntry{Statistics: c.group.message(c.typ)})
	c.stripe.merge(&c.group, c.typ)
	c.group.reset()
	if c.bloom != nil {
		c.bloom.endGroup()
	}
	for _, child := range c.children {
		child.EndGroup()
	}
}

// streams returns the streams that the open stripe needs, in the order of their positions.
func (c *Column) streams() []*stream {
	if c.stripe.hasNull || c.group.hasNull {
		return append([]*stream{&c.present.stream}, c.values.streams()...)
	}
	return c.values.streams()
}

// Estimate returns about the bytes that the column and its descendants would
// take if the stripe ended now. It does not affect what is written.
func (c *Column) Estimate(s *Scratch) int64 {
	total := int64(c.estimateIndex(s) + footerBytesPerStream)
	for _, st := range c.streams() {
		total += int64(st.estimate(&s.compressor) + footerBytesPerStream)
	}
	if c.bloom != nil {
		total += int64(c.bloom.estimate())
	}
	for _, child := range c.children {
		total += child.Estimate(s)
	}
	return total
}

// Compressed returns the bytes of the open stripe that the column and its
// descendants have compressed so far.
func (c *Column) Compressed() int64 {
	var total int64
	for _, st := range c.streams() {
		total += int64(st.Size())
	}
	for _, child := range c.children {
		total += child.Compressed()
	}
	return total
}

// estimateIndex compresses the row index whenever it has doubled.
func (c *Column) estimateIndex(s *Scratch) int {
	groups, last := len(c.index.Entries), &c.indexEstimate
	if groups == 0 {
		const positionBytes = 24 // with the chunk's own overhead
		first := c.group.message(c.typ)
		return len(first.Marshal(s.trial[:0])) + positionBytes
	}
	if groups >= 2*last.groups {
		last.groups, last.size = groups, len(c.rowIndex(s))
	}
	return int(int64(last.size) * int64(groups) / int64(last.groups))
}

// rowIndex returns the stored index of the ended row groups.
func (c *Column) rowIndex(s *Scratch) []byte {
	streams := c.streams()
	for group := range c.index.Entries {
		entry := &c.index.Entries[group]
		entry.Positions = entry.Positions[:0]
		for _, st := range streams {
			entry.Positions = st.appendPositions(entry.Positions, group)
		}
	}
	s.trial = c.index.Marshal(s.trial[:0])
	return c.config.Format.Codec.Compress(nil, s.trial)
}

// Part is one column's share of a finished stripe.
type Part struct {
	ID         int
	Encoding   meta.Encoding
	Statistics meta.Statistics
	// RowIndex and Bloom are as stored. Bloom is nil without filters.
	RowIndex, Bloom []byte
	Streams         []Stream
}

// Stream is a finished data stream, valid until [Column.NextStripe].
type Stream struct {
	*chunkedStream
	Kind meta.StreamKind
}

// Finish ends the stripe, and appends the parts of the column and its descendants.
func (c *Column) Finish(dst []Part, s *Scratch) ([]Part, error) {
	c.EndGroup()
	part := Part{ID: c.id, Statistics: c.stripe.message(c.typ)}
	c.present.pad(s)
	switch values := c.values.(type) {
	case *booleans:
		values.data.pad(s)
	case *texts:
		var err error
		if part.Encoding, err = values.finish(s); err != nil {
			return nil, err
		}
	case *integers, *decimals, *times, *lists:
		part.Encoding.Kind = meta.DirectV2
	}
	for _, st := range c.streams() {
		st.finish(&s.compressor)
		part.Streams = append(part.Streams, Stream{st.chunkedStream, st.kind})
	}
	part.RowIndex = c.rowIndex(s)
	if c.bloom != nil {
		part.Bloom, part.Encoding.BloomEncoding = c.config.Format.Codec.Compress(nil, c.bloom.finish()), 1
	}
	dst = append(dst, part)
	for _, child := range c.children {
		var err error
		if dst, err = child.Finish(dst, s); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// NextStripe drops the finished stripe.
func (c *Column) NextStripe() {
	for _, st := range append(c.values.streams(), &c.present.stream) {
		st.reset()
		st.bitsUsed = st.bitsUsed[:0]
	}
	if values, ok := c.values.(*texts); ok {
		values.nextStripe()
	}
	c.file.merge(&c.stripe, c.typ)
	c.stripe.reset()
	c.index.Entries, c.indexEstimate.groups = nil, 0
	for _, child := range c.children {
		child.NextStripe()
	}
}

// NextFile drops the statistics of the finished file.
func (c *Column) NextFile() {
	c.file.reset()
	if values, ok := c.values.(*texts); ok {
		values.nextFile()
	}
	for _, child := range c.children {
		child.NextFile()
	}
}

// AppendStatistics appends the file statistics of the column and its descendants.
func (c *Column) AppendStatistics(dst []meta.Statistics) []meta.Statistics {
	dst = append(dst, c.file.message(c.typ))
	for _, child := range c.children {
		dst = child.AppendStatistics(dst)
	}
	return dst
}
