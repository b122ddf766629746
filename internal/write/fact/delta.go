package fact

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/join"
	"github.com/orcsmith/orcsmith/internal/query/sql"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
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
	outward  []*table
	affected exec.Held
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

func (d *delta) run(ctx context.Context) error {
	if err := d.readChanges(ctx); err != nil || !slices.ContainsFunc(d.tables, (*table).changed) {
		return err
	}
	switch {
	case d.query.Limit >= 0:
		return needsFull("with LIMIT, any row may push out another")
	case d.Regroups():
		return needsFull("with both DISTINCT and GROUP BY, any group may hide another")
	}
	d.arrange()
	if err := d.findAffected(ctx); err != nil {
		return err
	}
	now, then, err := d.narrow(ctx)
	if err != nil {
		return err
	}
	if keys, grouped := d.Groups(); grouped {
		return d.regroup(ctx, keys, now, then)
	}
	fresh, err := d.rowsOf(d.driver().inserted, now)
	if err != nil {
		return err
	}
	d.fresh = append(d.fresh, d.query.stored(fresh))
	return d.compare(ctx, now, then, d.query.stored, d.difference)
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
func (d *delta) compare(ctx context.Context, now, then []exec.Operator, shape func(exec.Operator) exec.Operator, into *changes.Balance) error {
	for _, part := range []struct {
		driver exec.Held
		others []exec.Operator
		sign   changes.Sign
	}{{d.affected, now, changes.Inserted}, {d.affected, then, changes.Deleted}, {d.driver().deleted, now, changes.Deleted}} {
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

// regroup finds the groups that gain or lose a row, and computes those from the sources as they were and are.
func (d *delta) regroup(ctx context.Context, keys int, now, then []exec.Operator) error {
	fresh, err := d.rowsOf(d.driver().inserted, now)
	if err != nil {
		return err
	}
	touched := d.newGroupSet(fresh.Schema().Fields[:keys])
	rows := changes.NewBalance(fresh.Schema(), d.memory, d.spillDir)
	defer rows.Close()
	err = d.compare(ctx, now, then, func(op exec.Operator) exec.Operator { return op }, rows)
	if err == nil {
		err = rows.Emit(ctx, func(b *column.Batch, _ changes.Sign) error { return touched.add(b) })
	}
	if err == nil {
		err = d.read(ctx, fresh, filter.All, positions(keys), touched.add)
	}
	if err != nil || touched.groups.Len() == 0 {
		return err
	}
	// Each such group is computed twice. HAVING hides how many there are in all.
	if count, all := int64(touched.groups.Len()), d.txn.Base.Index.Totals().Rows; keys == 0 || 2*count > all && !d.HasHaving() {
		return fullBecause("that is cheaper: the changes touch %s groups, and the fact has %s rows", humanize.Comma(count), humanize.Comma(all))
	}
	old := make([]exec.Operator, len(d.tables))
	for i, t := range d.tables {
		old[i] = t.old
	}
	for sign, inputs := range map[changes.Sign][]exec.Operator{changes.Inserted: d.Inputs(), changes.Deleted: old} {
		result, err := d.Result(inputs, touched.filter())
		if err == nil {
			err = d.readAll(ctx, d.query.stored(result), d.difference.Adding(sign))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// groupSet collects the keys of some groups, column by column.
type groupSet struct {
	fields []column.Field
	values []*join.Keys
	groups rowcode.Table
	limit  int
}

func (d *delta) newGroupSet(fields []column.Field) *groupSet {
	s := &groupSet{fields: fields, limit: d.keyLimit() / max(1, len(fields))}
	for _, f := range fields {
		s.values = append(s.values, join.NewKeys(f.Type, s.limit))
	}
	return s
}

func (s *groupSet) add(b *column.Batch) error {
	keys := b.Columns[:len(s.fields)]
	if len(keys) == 0 {
		b = &column.Batch{Len: 1}
	}
	s.groups.Add(keys, b.Len)
	for i, v := range keys {
		if !v.Type.Nested() && errors.Is(s.values[i].Add(v), join.ErrManyKeys) || s.groups.Len() > s.limit {
			return errManyChanges
		}
	}
	return nil
}

// filter passes the groups, and any other that has one of their values in each column.
func (s *groupSet) filter() *filter.Node {
	var tests []*filter.Node
	for col, f := range s.fields {
		if !f.Type.Nested() {
			tests = append(tests, filter.AnyOf(s.values[col].Filter(col, f.Type), filter.Within(col, f.Type, nil, s.values[col].HasNull())))
		}
	}
	return filter.AllOf(tests...)
}
