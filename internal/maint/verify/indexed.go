package verify

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/internal/value/valuecode"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// tableCheck checks a stripe's rows against what its table says of them.
type tableCheck struct {
	*fileCheck
	stripe decode.Stripe
	// columns are those of the definition's FileSchema.
	columns []tableColumn
	// lastKey is the key of the latest row, once there is one.
	lastKey *column.Vector
	codes   []uint64
}

type tableColumn struct {
	column.Field
	// field is the position in the file's schema, or -1 if it reads as null.
	field int
	// If the file's type is narrower than the table's, widened receives the converted
	// rows and seen summarises them.
	widened *column.Vector
	seen    observed

	coder valuecode.Coder
	// inFilter is nil if the stripe has no filter, or it is known to be wrong.
	inFilter func(code uint64) bool
	// groupCodes and sum serve a column with a lookup index.
	hasLookup  bool
	groupCodes []uint64
	sum        uint64
}

func newTableCheck(ctx context.Context, f *fileCheck, stripe decode.Stripe, indexes map[int]*meta.RowIndex) (*tableCheck, error) {
	t := &tableCheck{fileCheck: f, stripe: stripe}
	table, stored := f.definition.Schema(), stripe.Layout.Schema
	for i, field := range f.definition.FileSchema().Fields {
		c := tableColumn{Field: field, field: i}
		if i >= len(stored.Fields) || stored.Fields[i].Name != field.Name {
			c.field = segment.Field(stored, table, field.Name)
		}
		if c.field >= 0 && !stored.Fields[c.field].Type.Equal(field.Type) {
			c.widened = column.NewVector(field.Type)
		}
		c.hasLookup = slices.ContainsFunc(f.runs, func(run *lookupRun) bool { return run.Column == field.Name })
		t.columns = append(t.columns, c)
	}
	if f.segment == nil {
		return t, nil
	}
	return t, f.note(f.segment.Object(), t.loadIndex(ctx, indexes))
}

// loadIndex fetches the stripe's filters, and compares the copies of its footer and row indexes.
func (t *tableCheck) loadIndex(ctx context.Context, indexes map[int]*meta.RowIndex) error {
	for i := range t.columns {
		inFilter, err := t.segment.filter(ctx, t.store, t.columns[i].Field, t.position())
		if err != nil {
			return err
		}
		t.columns[i].inFilter = inFilter
	}
	stripe := &t.indexed.Stripes[t.stripe.Number]
	if stripe.Whole() {
		return nil
	}
	payload, err := t.segment.read(ctx, t.store, stripe.Block)
	if err != nil {
		return err
	}
	indexed, err := segment.ParseStripeMeta(payload, t.stripe.Layout, t.stripe.Info)
	if err != nil {
		return err
	}
	same := bytes.Equal(indexed.Footer.Marshal(nil), t.stripe.Footer.Marshal(nil))
	for id, index := range indexes {
		kept := indexed.RowIndex(id)
		same = same && (kept == nil || bytes.Equal(kept.Marshal(nil), index.Marshal(nil)))
	}
	if !same {
		t.blame(t.segment.Object(), "stripe %d: the footer or a row index differs", t.stripe.Number)
	}
	return nil
}

// position returns the stripe's place in its segment.
func (t *tableCheck) position() int { return t.indexed.First + t.stripe.Number }

func (t *tableCheck) observe(batch *column.Batch) error {
	for i := range t.columns {
		c := &t.columns[i]
		if c.field < 0 {
			continue
		}
		v := batch.Columns[c.field]
		if c.widened != nil {
			c.widened.Reset()
			if err := widen.Append(c.widened, v); err != nil {
				return fault.Data("column %s: %w", c.Name, err)
			}
			v = c.widened
			seen := observe(v)
			c.seen.merge(&seen)
		}
		if c.Name == t.definition.Key && !t.adopted() && !t.inOrder(v) {
			return fault.Data("column %s: the rows are not in order of this key", c.Name)
		}
		if c.inFilter != nil || c.hasLookup {
			t.observeCodes(c, clock.Unmarked(valuecode.Coded(batch.Columns[c.field], v)))
		}
	}
	return nil
}

func (t *tableCheck) inOrder(key *column.Vector) bool {
	if zone := t.keyZone(); zone != nil {
		ranks := column.NewVector(key.Type)
		zone.AppendRanks(ranks, key, 0, key.Len)
		key = ranks
	}
	if t.lastKey == nil {
		t.lastKey = column.NewVector(key.Type)
	} else if sortkey.Compare(t.lastKey, 0, key, 0) > 0 {
		return false
	}
	for i := 1; i < key.Len; i++ {
		if sortkey.Compare(key, i-1, key, i) > 0 {
			return false
		}
	}
	t.lastKey.Reset()
	t.lastKey.AppendRange(key, key.Len-1, key.Len)
	return true
}

func (t *tableCheck) observeCodes(c *tableColumn, v *column.Vector) {
	t.codes = c.coder.Append(t.codes[:0], v, 0, v.Len)
	if c.hasLookup {
		c.groupCodes = append(c.groupCodes, t.codes...)
	}
	if c.inFilter != nil && slices.ContainsFunc(t.codes, func(code uint64) bool { return !c.inFilter(code) }) {
		t.blame(t.segment.Object(), "stripe %d: column %s: the filter lacks one of its values", t.stripe.Number, c.Name)
		c.inFilter = nil
	}
}

func (t *tableCheck) endGroup(group int) {
	for i := range t.columns {
		if c := &t.columns[i]; c.hasLookup {
			slices.Sort(c.groupCodes)
			for _, code := range slices.Compact(c.groupCodes) {
				c.sum += entryHash(code, group)
			}
			c.groupCodes = c.groupCodes[:0]
			c.coder.Forget()
		}
	}
}

// end checks the stripe's bounds, lookups and partition, given the summaries of the
// file's own columns.
func (t *tableCheck) end(stored []columnCheck) error {
	for i := range t.columns {
		c := &t.columns[i]
		if c.field < 0 {
			c.seen = observed{rows: t.stripe.Info.Rows}
		} else if c.widened == nil {
			c.seen = stored[c.field].stripe
		}
		if c.Name == t.definition.Key {
			t.keys[t.stripe.Number] = c.seen
		}
		if t.segment != nil {
			if err := c.seen.within(t.segment.bounds[i][t.position()]); err != nil {
				t.blame(t.segment.Object(), "stripe %d: column %s: the bounds %v", t.stripe.Number, c.Name, err)
			}
		}
		t.checkLookups(c)
		if err := t.checkPartitions(c); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return nil
}

func (t *tableCheck) checkLookups(c *tableColumn) {
	for _, run := range t.runs {
		sums, covered := run.sums[t.indexed.ID]
		if covered && run.Column == c.Name && (len(sums) != len(t.keys) || sums[t.stripe.Number] != c.sum) {
			t.blame(run.Object(), "stripe %d: column %s: the lookup index has other values than the rows", t.stripe.Number, c.Name)
		}
	}
}

// checkPartitions checks the folders that are derived from a time column.
// They follow its order, so the least and the greatest time are enough.
func (t *tableCheck) checkPartitions(c *tableColumn) error {
	for level, p := range t.definition.Partitions {
		if !p.Derived() || p.Column != c.Name || level >= len(t.Partition) {
			continue
		}
		extremes := column.NewVector(c.Type)
		if c.seen.ordered {
			c.seen.least.AppendTo(extremes)
			c.seen.greatest.AppendTo(extremes)
		}
		if c.seen.values < c.seen.rows {
			extremes.AppendNulls(1)
		}
		for i := range extremes.Len {
			if (layout.Values{p.Value(extremes, i)}).Key() != t.Partition[level:level+1].Key() {
				return fault.Data("%s does not belong in this file's partition", extremes.Format(nil, i))
			}
		}
	}
	return nil
}
