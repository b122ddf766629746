package edit

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// noteSchema names its first column as no key is named.
var noteSchema = &column.Schema{Fields: []column.Field{
	{Name: "\x00name", Type: &column.Type{Kind: column.Binary}}, {Name: "position", Type: &column.Type{Kind: column.Binary}},
}}

// deletedKeys collects the ledger's notes of where keys were deleted, which keep a late event from
// reviving their rows. The note that has the series alone for a name has the greatest position of all.
type deletedKeys struct {
	series string
	sorter *extsort.Sorter
	// pending has the notes that the sorter lacks, up to limit bytes of them.
	pending      shape.Chunk
	limit        int
	count        int64
	greatest     []byte
	text, hashed []byte
}

func newDeletedKeys(series string, sorter *extsort.Sorter, limit int) *deletedKeys {
	return &deletedKeys{series: series, sorter: sorter, limit: limit, pending: shape.Chunk{Shape: shape.Of(noteSchema), Batch: column.NewBatch(noteSchema)}}
}

// name returns that of a key's note. It is valid until the next call.
func (d *deletedKeys) name(keys []*column.Vector, row int) []byte {
	d.hashed = d.hashed[:0]
	for _, v := range keys {
		d.text = widen.AppendText(d.text[:0], v, row)
		d.hashed = append(binary.AppendUvarint(d.hashed, uint64(len(d.text))), d.text...)
	}
	sum := xxh3.Hash128(d.hashed).Bytes()
	d.text = append(append(d.text[:0], d.series...), sum[:]...)
	return d.text
}

func (d *deletedKeys) add(ctx context.Context, keys []*column.Vector, row int, position []byte) error {
	if d.count++; bytes.Compare(position, d.greatest) > 0 {
		d.greatest = append(d.greatest[:0], position...)
	}
	b := d.pending.Batch
	b.Columns[0].AppendBytes(d.name(keys, row))
	b.Columns[1].AppendBytes(position)
	if b.Len++; len(b.Columns[0].Strings.Data)+len(b.Columns[1].Strings.Data) < d.limit {
		return nil
	}
	return d.flush(ctx)
}

func (d *deletedKeys) flush(ctx context.Context) error {
	if d.pending.Batch.Len == 0 {
		return nil
	}
	defer d.pending.Batch.Reset()
	d.pending.Arrival = d.count - int64(d.pending.Batch.Len)
	return d.sorter.Add(ctx, 0, d.pending)
}

// last returns the greatest position that a ledger has noted, or "".
func (d *deletedKeys) last(ctx context.Context, r *ledger.Reader, state ledger.State) (string, error) {
	notes, err := r.Notes(ctx, state, ledger.DeletedKey, []string{d.series})
	return notes[d.series], err
}

// NoteDeletes returns a ledger with the keys that the changes have deleted.
func (c *Changes) NoteDeletes(ctx context.Context, state ledger.State) (ledger.State, error) {
	d := c.notes
	if err := d.flush(ctx); err != nil || d.count == 0 {
		return state, err
	}
	last, err := d.last(ctx, c.ledger, state)
	if err != nil {
		return state, err
	}
	return c.ledger.AddSorted(ctx, state, snapshot.NewID(), d.count, func(add func(ledger.Note) error) error {
		if err := add(ledger.Note{Kind: ledger.DeletedKey, Name: d.series, Value: max(last, string(d.greatest))}); err != nil {
			return err
		}
		return d.sorter.Emit(ctx, d.pending.Shape, func(b *column.Batch) (err error) {
			for row := 0; row < b.Len && err == nil; row++ {
				err = add(ledger.Note{Kind: ledger.DeletedKey, Name: string(b.Columns[0].Bytes(row)), Value: string(b.Columns[1].Bytes(row))})
			}
			return err
		})
	})
}
