package fact

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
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

// fresh returns Q(inserted, now).
func (d *delta) fresh(ctx context.Context) (exec.Operator, error) {
	inserted := d.driver().inserted
	now, _, err := d.narrow(ctx, inserted, false)
	if err != nil {
		return nil, err
	}
	return d.rowsOf(inserted, now)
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
		t := &table{Use: use, number: i, reads: reads, old: exec.Conform(old, schema), inserted: d.hold(schema, reads), deleted: d.hold(schema, reads)}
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

// rowsOf joins some rows of the driver with the other tables.
func (d *delta) rowsOf(driver exec.Held, others []exec.Operator) (exec.Operator, error) {
	inputs := slices.Clone(others)
	inputs[d.driver().number] = driver
	return d.Rows(inputs)
}

// compare adds to a balance what the driver's old rows give now, and takes away what they gave.
func (d *delta) compare(ctx context.Context, shape func(exec.Operator) exec.Operator, into *changes.Balance) error {
	affected, err := d.findAffected(ctx)
	if err != nil {
		return err
	}
	now, then, err := d.narrow(ctx, exec.Union{affected, d.driver().deleted}, affected.Rows() > 0)
	if err != nil {
		return err
	}
	for _, part := range []struct {
		driver exec.Held
		others []exec.Operator
		sign   changes.Sign
	}{{affected, now, changes.Inserted}, {affected, then, changes.Deleted}, {d.driver().deleted, now, changes.Deleted}} {
		if part.driver.Rows() == 0 {
			continue
		}
		rows, err := d.rowsOf(part.driver, part.others)
		if err == nil {
			err = d.readAll(ctx, shape(rows), into.Adding(part.sign))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
