package edit

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
)

// rowAt is a row of a batch. The zero value is none.
type rowAt struct {
	batch *column.Batch
	row   int
}

// inheritance is a value that its row's own event left out.
type inheritance struct {
	column int
	// from is the position of the event that gave the value, which source has. It is empty if no event
	// has, and source is then set only for a value from before the table followed changes.
	from   string
	source rowAt
}

// record is what the versions of one key have come to so far.
type record struct {
	// key is any of the versions, and latest the live one.
	key, latest rowAt
	inherits    []inheritance
	// arrived is the origin of the first version at latest's position.
	arrived int64
	// differs is set if latest's own inherited values no longer hold.
	differs bool
	// deleted is the position of the last delete, and noted says that the ledger has it.
	deleted []byte
	noted   bool
	// tombstone is the origin of the last tombstone.
	tombstone int64
}

// folder takes the sorted versions, and leaves of each key one row or none.
type folder struct {
	*Changes
	record
	winners *chunker
	// pending has the winners that are not yet passed on. plain lists further ones, which are rows of batch.
	pending, batch *column.Batch
	plain          []int32
	// superseded has the versions that must be written too if they are held.
	superseded         *column.Batch
	spelled, previous  []byte
	truncated, scratch []byte
	origin             int
}

func (c *Changes) newFolder(winners *chunker) *folder {
	return &folder{
		Changes: c, winners: winners, pending: column.NewBatch(winners.Batch.Schema),
		origin: len(c.final.Forms), truncated: []byte(c.Truncated),
	}
}

func (f *folder) positionOf(r rowAt) []byte {
	if v := r.batch.Columns[f.position]; !v.IsNull(r.row) {
		return v.Bytes(r.row)
	}
	return nil // the row is from before the table followed changes
}

func (f *folder) add(ctx context.Context, b *column.Batch) error {
	f.batch = b
	keys := columnsOf(b, f.keys)
	for row := range b.Len {
		at := rowAt{b, row}
		// Truncates have no key, and so come first.
		if keys[0].IsNull(row) {
			f.Deletes++
			f.Truncated = max(f.Truncated, string(f.positionOf(at)))
			f.truncated = []byte(f.Truncated)
			continue
		}
		if f.spelled = appendKey(f.spelled[:0], keys, row); !bytes.Equal(f.spelled, f.previous) {
			if err := f.endRecord(ctx); err != nil {
				return err
			}
			f.record = record{key: at, deleted: f.deleted[:0], tombstone: math.MinInt64}
			f.spelled, f.previous = f.previous, f.spelled
		}
		if err := f.fold(at); err != nil {
			return err
		}
	}
	f.keepRecord()
	return f.passOn(ctx)
}

// keepRecord copies the rows that the unfinished record needs, as their batch is about to be reused.
func (f *folder) keepRecord() {
	needed := []*rowAt{&f.key, &f.latest}
	for i := range f.inherits {
		needed = append(needed, &f.inherits[i].source)
	}
	for _, r := range needed {
		if r.batch == f.batch {
			kept := column.NewBatch(f.batch.Schema)
			kept.AppendRange(r.batch, r.row, r.row+1)
			*r = rowAt{kept, 0}
		}
	}
}

func (f *folder) passOn(ctx context.Context) error {
	if err := f.keepSuperseded(ctx); err != nil {
		return err
	}
	if len(f.plain) > 0 {
		f.pending.AppendRows(&column.Batch{Columns: f.batch.Columns[:f.origin]}, f.plain)
	}
	defer f.pending.Reset()
	f.plain = f.plain[:0]
	return f.winners.add(f.pending, nil)
}

func (f *folder) end(ctx context.Context) error {
	if err := f.endRecord(ctx); err != nil {
		return err
	}
	return f.passOn(ctx)
}

// fold takes the record's next version.
func (f *folder) fold(at rowAt) error {
	position, origins := f.positionOf(at), at.batch.Columns[f.origin]
	origin, isNote := origins.Ints[at.row], origins.IsNull(at.row)
	if origin < 0 {
		path, row := f.found.locate(origin)
		f.losersOf(path).Add(row)
	} else if !isNote && debezium.Deletes(position) {
		f.Deletes++
	}
	switch {
	case isNote:
		f.delete(position, true)
	case string(position) == debezium.Tombstone:
		f.tombstone = origin
		if f.latest.batch != nil {
			f.wipe(f.positionOf(f.latest))
		}
	case debezium.Deletes(position):
		// Of a create and a delete at one place, the first arrivals give the order, so that a repeat changes nothing.
		isRepeat := bytes.Equal(position, f.deleted)
		if f.delete(position, false); f.latest.batch != nil && !isRepeat && origin > f.arrived {
			f.wipe(position)
		}
	case origin < f.tombstone:
		f.wipe(position)
	case !f.isEnded(position):
		if f.latest.batch == nil || !bytes.Equal(position, f.positionOf(f.latest)) {
			f.arrived = origin
			f.supersede()
		}
		return f.succeed(at)
	}
	return nil
}

func (f *folder) isEnded(position []byte) bool {
	return debezium.Ends(f.deleted, position) || debezium.Ends(f.truncated, position)
}

func (f *folder) wipe(position []byte) {
	f.scratch = debezium.AppendWipe(f.scratch[:0], position)
	f.delete(f.scratch, false)
}

func (f *folder) delete(position []byte, noted bool) {
	if bytes.Compare(position, f.deleted) > 0 {
		f.deleted, f.noted = append(f.deleted[:0], position...), noted
	}
	if f.latest.batch != nil && f.isEnded(f.positionOf(f.latest)) {
		f.supersede()
		f.latest, f.inherits = rowAt{}, nil
	}
}

// succeed makes a version the latest. Each value that it lacks comes from the newest event known to have it.
func (f *folder) succeed(at rowAt) error {
	positions, err := parseInherited(at.batch.Columns[f.inherited], at.row)
	if err != nil {
		return err
	}
	var inherited []inheritance
	f.differs = false
	for name, from := range positions {
		own := inheritance{f.final.Index(name), from, at}
		if own.column < 0 {
			continue // the column has been dropped or renamed
		}
		if from != "" && f.isEnded([]byte(from)) {
			own, f.differs = inheritance{column: own.column}, true
		}
		if earlier := f.valueOf(own.column); earlier.from > own.from || own.from == "" && earlier.source.batch != nil {
			own, f.differs = earlier, true
		} else if own.from == "" && at.batch.Columns[own.column].IsNull(at.row) {
			own.source = rowAt{}
		}
		inherited = append(inherited, own)
	}
	f.latest, f.inherits = at, inherited
	return nil
}

func (r *record) inheritanceOf(col int) *inheritance {
	if i := slices.IndexFunc(r.inherits, func(in inheritance) bool { return in.column == col }); i >= 0 {
		return &r.inherits[i]
	}
	return nil
}

// valueOf returns what the next version would inherit of a column.
func (f *folder) valueOf(col int) inheritance {
	if in := f.inheritanceOf(col); in != nil {
		return *in
	}
	if f.latest.batch == nil {
		return inheritance{column: col}
	}
	return inheritance{col, string(f.positionOf(f.latest)), f.latest}
}

func (f *folder) endRecord(ctx context.Context) error {
	if !f.noted && bytes.Compare(f.deleted, f.truncated) > 0 {
		if err := f.notes.add(ctx, columnsOf(f.key.batch, f.keys), f.key.row, f.deleted); err != nil {
			return err
		}
	}
	latest := f.latest
	if latest.batch == nil {
		return nil
	}
	if origin := latest.batch.Columns[f.origin].Ints[latest.row]; origin < 0 && !f.differs {
		path, row := f.found.locate(origin)
		f.losers[path].Remove(row)
		return nil
	} else if origin >= 0 || f.suppliedByEvent() {
		f.Written++
	}
	if latest.batch == f.batch && len(f.inherits) == 0 {
		f.plain = append(f.plain, int32(latest.row))
		return nil
	}
	if f.assemble(f.pending) {
		f.Unfilled++
	}
	return nil
}

// suppliedByEvent reports whether a stored row has a value from one of this commit's events.
func (f *folder) suppliedByEvent() bool {
	return slices.ContainsFunc(f.inherits, func(in inheritance) bool {
		return in.source.batch != nil && in.source.batch.Columns[f.origin].Ints[in.source.row] >= 0
	})
}

// assemble appends the latest version with the values that it inherits, and reports whether one is missing.
func (f *folder) assemble(to *column.Batch) (unfilled bool) {
	positions := make(map[string]string)
	for _, in := range f.inherits {
		positions[f.final.Forms[in.column].Name], unfilled = in.from, unfilled || in.source.batch == nil
	}
	for col, v := range to.Columns {
		source := f.latest
		if in := f.inheritanceOf(col); in != nil {
			source = in.source
		}
		switch {
		case col == f.inherited && len(positions) > 0:
			text, _ := json.Marshal(positions) // A map of strings cannot fail.
			v.AppendBytes(text)
		case col == f.inherited, source.batch == nil:
			v.AppendNulls(1)
		default:
			v.AppendRange(source.batch.Columns[col], source.row, source.row+1)
		}
	}
	to.Len++
	return unfilled
}
