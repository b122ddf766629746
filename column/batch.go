package column

// Batch holds consecutive rows, one vector for each column of its schema.
// Whoever fills the vectors sets Len.
type Batch struct {
	Schema  *Schema
	Len     int
	Columns []*Vector
}

// NewBatch returns an empty batch.
func NewBatch(schema *Schema) *Batch {
	b := &Batch{Schema: schema, Columns: make([]*Vector, len(schema.Fields))}
	for i, f := range schema.Fields {
		b.Columns[i] = NewVector(f.Type)
	}
	return b
}

// Reset empties the batch and keeps its buffers.
func (b *Batch) Reset() {
	b.Len = 0
	for _, v := range b.Columns {
		v.Reset()
	}
}

// Slice returns a read-only view of rows from to to, which shares b's values.
func (b *Batch) Slice(from, to int) *Batch {
	return &Batch{Schema: b.Schema, Len: to - from, Columns: sliceAll(b.Columns, from, to)}
}

// AppendRange adds copies of rows from to to of src, which has equal types.
func (b *Batch) AppendRange(src *Batch, from, to int) {
	for i, v := range b.Columns {
		v.AppendRange(src.Columns[i], from, to)
	}
	b.Len += to - from
}

// AppendRows adds copies of the listed rows of src, which has equal types.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	for i, v := range b.Columns {
		v.AppendRows(src.Columns[i], rows)
	}
	b.Len += len(rows)
}
