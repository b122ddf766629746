package fact

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/sql"
)

// affectedCost is how many rows of a full refresh one affected row costs: it is joined twice, and then sought in the fact.
const affectedCost = 3

// delta works out what has changed in one SELECT's result.
//
// Let Q(R, t) be the joined rows that some of the driver's rows R give with the other tables as of t. A are the driver's
// old rows that a change of another table may affect. The result then gains Q(inserted, now) + Q(A, now), and loses
// Q(A, then) + Q(deleted, now).
type delta struct {
	*update
	*sql.Branch
	tables []*table
	// outward has the driver first, and each other table after the one that joins it to the driver.
	outward []*table
}

// table is one of a SELECT's tables.
type table struct {
	*sql.Use
	number int
	// reads are the columns that matter, and those that its held rows have.
	reads             []int
	old               exec.Operator
	inserted, deleted exec.Held
	// toward is the next table on the way to the driver. Each of links is a column here, and one there.
	toward *table
	links  [][2]int
}

func (t *table) changed() bool { return t.inserted.Rows()+t.deleted.Rows() > 0 }

func (d *delta) driver() *table { return d.outward[0] }

// prepare reads the changes, and reports whether there are any.
func (d *delta) prepare(ctx context.Context) (changed bool, _ error) {
	if err := d.readChanges(ctx); err != nil || !slices.ContainsFunc(d.tables, (*table).changed) {
		return false, err
	}
	switch {
	case d.query.Limit >= 0:
		return false, needsFull("with LIMIT, any row may push out another")
	case d.Regroups():
		return false, needsFull("with both DISTINCT and GROUP BY, any group may hide another")
	}
	d.arrange()
	return true, nil
}

// readNow emits Q(rows, now).
func (d *delta) readNow(ctx context.Context, rows exec.Held, shape shaper, emit exec.Emit) error {
	return d.inSlices(ctx, rows, func(slice exec.Held, room *holder) error {
		now, _, err := d.narrow(ctx, room, slice, false)
		if err != nil {
			return err
		}
		return d.readJoined(ctx, slice, now, shape, emit)
	})
}

// shaper makes of the joined rows what is to be read of them.
type shaper = func(exec.Operator) exec.Operator

// inSlices divides some of the driver's rows so that the keys of each slice fit in memory. What is held for one is freed before the next.
func (d *delta) inSlices(ctx context.Context, rows exec.Held, visit func(slice exec.Held, room *holder) error) error {
	room, driver := d.newHolder(), d.driver()
	defer room.close()
	if rows.Rows() == 0 {
		return nil
	}
	// The other keys are for tables that match a row more than once.
	most := int64(d.keyLimit() / 4)
	if rows.Rows() <= most {
		return visit(rows, room)
	}
	slice := room.hold(rows.Schema(), driver.reads)
	err := d.read(ctx, rows, filter.All, driver.reads, func(b *column.Batch) error {
		if slice.Rows() > 0 && slice.Rows()+int64(b.Len) > most {
			if err := visit(slice, room); err != nil {
				return err
			}
			room.close()
			slice = room.hold(rows.Schema(), driver.reads)
		}
		return slice.Add(b)
	})
	if err != nil {
		return err
	}
	return visit(slice, room)
}

// addTo adds the change of the result to a balance, but for the fresh rows of a SELECT that does not group.
func (d *delta) addTo(ctx context.Context, result *changes.Balance) error {
	if keys, grouped := d.Groups(); grouped {
		return d.regroup(ctx, keys, result)
	}
	return d.compare(ctx, d.query.stored, result)
}

func (d *delta) readChanges(ctx context.Context) error {
	for i, reads := range d.Reads() {
		use := d.Uses[i]
		schema := use.Scan.Schema()
		if len(reads) == 0 && len(schema.Fields) > 0 {
			reads = []int{0}
		}
		old, err := exec.ScanSnapshot(ctx, d.sources[use.Table].store, d.then[use.Table], false)
		if err != nil {
			return err
		}
		for _, col := range reads {
			if f, at := schema.Fields[col], old.Schema().Index(schema.Fields[col].Name); at < 0 || !old.Schema().Fields[at].Type.Equal(f.Type) {
				return fullBecause("the column %q of '%s' is new or has widened", f.Name, use.Table)
			}
		}
		t := &table{Use: use, number: i, reads: reads, old: exec.Conform(old, schema), inserted: d.room.hold(schema, reads), deleted: d.room.hold(schema, reads)}
		d.tables = append(d.tables, t)
		reading := changes.Reading{Columns: reads, Memory: d.memory, Threads: d.threads, SpillDir: d.spillDir}
		err = d.feeds[use.Table].Read(ctx, reading, func(b *column.Batch, sign changes.Sign) error {
			if sign == changes.Inserted {
				return t.inserted.Add(b)
			}
			return t.deleted.Add(b)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readJoined joins some rows of the driver with the other tables.
func (d *delta) readJoined(ctx context.Context, driver exec.Held, others []exec.Operator, shape shaper, emit exec.Emit) error {
	inputs := slices.Clone(others)
	inputs[d.driver().number] = driver
	rows, err := d.Rows(inputs)
	if err != nil {
		return err
	}
	return d.readAll(ctx, shape(rows), emit)
}

// compare adds to a balance what the driver's old rows give now, and takes away what they gave.
func (d *delta) compare(ctx context.Context, shape shaper, into *changes.Balance) error {
	affected, err := d.findAffected(ctx)
	if err != nil {
		return err
	}
	err = d.inSlices(ctx, affected, func(slice exec.Held, room *holder) error {
		now, then, err := d.narrow(ctx, room, slice, true)
		if err == nil {
			err = d.readJoined(ctx, slice, now, shape, into.Adding(changes.Inserted))
		}
		if err == nil {
			err = d.readJoined(ctx, slice, then, shape, into.Adding(changes.Deleted))
		}
		return err
	})
	if err != nil {
		return err
	}
	return d.readNow(ctx, d.driver().deleted, shape, into.Adding(changes.Deleted))
}
