package changes

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/group"
)

const batchRows = 8192

// Sign says whether rows come or go.
type Sign int64

// The signs.
const (
	Deleted  Sign = -1
	Inserted Sign = 1
)

// Emit takes rows that all come, or all go. The batch is never empty, and lasts until Emit returns.
type Emit = func(*column.Batch, Sign) error

// Balance cancels each deleted row against an equal inserted one, within a budget of memory.
type Balance struct {
	schema  *column.Schema
	grouper *group.Grouper
	signed  *column.Batch
}

// NewBalance returns an empty balance, which must be closed.
func NewBalance(schema *column.Schema, memory int64, spillDir string) *Balance {
	keys := len(schema.Fields)
	signed := &column.Schema{Fields: append(slices.Clone(schema.Fields), column.Field{Type: &column.Type{Kind: column.Int}})}
	sum := group.Aggregate{Function: group.Sum, Column: keys, Type: &column.Type{Kind: column.BigInt}}
	spec := group.Spec{Input: signed, Keys: keys, Aggregates: []group.Aggregate{sum}, SignedZeros: true, Memory: memory, SpillDir: spillDir}
	return &Balance{schema, group.New(spec), column.NewBatch(signed)}
}

// Add counts some rows.
func (b *Balance) Add(rows *column.Batch, sign Sign) error {
	signs := b.signed.Columns[copy(b.signed.Columns, rows.Columns)]
	for signs.Reset(); len(signs.Ints) < rows.Len; {
		signs.Ints = append(signs.Ints, int64(sign))
	}
	signs.Len, b.signed.Len = rows.Len, rows.Len
	return b.grouper.Add(b.signed)
}

// Adding returns a function that adds batches with one sign.
func (b *Balance) Adding(sign Sign) func(*column.Batch) error {
	return func(rows *column.Batch) error { return b.Add(rows, sign) }
}

// Emit gives the rows that did not cancel, each as often as it is left. It may be called once.
func (b *Balance) Emit(ctx context.Context, emit Emit) error {
	out := column.NewBatch(b.schema)
	var picks []int32
	return b.grouper.Emit(ctx, func(groups *column.Batch) (err error) {
		for _, sign := range []Sign{Deleted, Inserted} {
			flush := func() {
				out.Reset()
				if out.AppendRows(groups, picks); out.Len > 0 && err == nil {
					err = emit(out, sign)
				}
				picks = picks[:0]
			}
			for row, sum := range groups.Columns[len(out.Columns)].Ints {
				for left := sum * int64(sign); left > 0 && err == nil; left-- {
					if picks = append(picks, int32(row)); len(picks) == batchRows {
						flush()
					}
				}
			}
			flush()
		}
		return err
	})
}

// Close frees what was spilled.
func (b *Balance) Close() { b.grouper.Close() }
