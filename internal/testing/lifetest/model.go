// Package lifetest takes a table through a random life, beside a plain model of it.
package lifetest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// kind is as much of a column's type as the model needs.
type kind int

const (
	number kind = iota
	text
	date
	timestamp
)

// field is a column. Its role says how its values are made, and outlives a new name.
type field struct {
	name, role string
	kind       kind
}

// A row's values are by column: strings, or times. A number has no trailing zeros,
// a date is its midnight in UTC, and a null is absent.
type row map[string]any

// dump is a source file.
type dump struct {
	fields []field
	// In these rows a naive time is read on the table's clock.
	rows []row
}

// naive is a time that is written without an offset.
type naive struct{ time.Time }

// model is what a table should hold.
type model struct {
	fields []field
	rows   []row
	zone   *time.Location
	key    string
	// partitions have the unit "day" or "hour", or none.
	partitions []partition
	recordKey  []string
	precombine string
	// ingested counts the deliveries that the ledger has.
	ingested int
	// ids tell a column from a later one of its name.
	ids    map[string]int
	holds  []hold
	erased []erased
}

type partition struct{ unit, column string }

func (m *model) clone() *model {
	c := *m
	c.fields, c.partitions, c.recordKey, c.rows = slices.Clone(m.fields), slices.Clone(m.partitions), slices.Clone(m.recordKey), nil
	c.ids, c.holds, c.erased = maps.Clone(m.ids), slices.Clone(m.holds), slices.Clone(m.erased)
	for _, r := range m.rows {
		c.rows = append(c.rows, maps.Clone(r))
	}
	return &c
}

func (m *model) field(name string) *field {
	if at := slices.IndexFunc(m.fields, func(f field) bool { return f.name == name }); at >= 0 {
		return &m.fields[at]
	}
	return nil
}

// nameOf returns "" if the model has no such column.
func (m *model) nameOf(id int) string {
	for name, its := range m.ids {
		if its == id {
			return name
		}
	}
	return ""
}

var lastID atomic.Int64

// add loads a dump. It reports false, with the model spoiled, if a value fits no type of its column.
func (m *model) add(d dump) bool {
	for _, f := range d.fields {
		if m.ids[f.name] == 0 {
			m.ids[f.name] = int(lastID.Add(1))
		}
		switch has := m.field(f.name); {
		case has == nil:
			m.fields = append(m.fields, f)
		case has.kind == date && f.kind == timestamp:
			m.retype(f.name, timestamp)
		case has.kind == number && f.kind == text:
			return false
		}
	}
	for _, r := range d.rows {
		r = maps.Clone(r)
		for name, value := range r {
			if t, is := value.(naive); is {
				if r[name] = t.Time; m.field(name).kind == timestamp {
					r[name] = m.onClock(t.Time)
				}
			}
		}
		if !m.drops(r) {
			m.rows = append(m.rows, r)
		}
	}
	m.dropDuplicates()
	return true
}

func (m *model) onClock(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, m.zone).UTC()
}

func (m *model) retype(name string, to kind) {
	f := m.field(name)
	for _, r := range m.rows {
		if day, is := r[name].(time.Time); is && f.kind == date {
			r[name] = m.onClock(day)
		}
	}
	f.kind = to
}

func (m *model) rename(from, to string) {
	m.field(from).name, m.ids[to] = to, m.ids[from]
	delete(m.ids, from)
	for _, r := range m.rows {
		if value, has := r[from]; has {
			r[to] = value
			delete(r, from)
		}
	}
	names := []*string{&m.key, &m.precombine}
	for i := range m.partitions {
		names = append(names, &m.partitions[i].column)
	}
	for i := range m.recordKey {
		names = append(names, &m.recordKey[i])
	}
	for _, name := range names {
		if *name == from {
			*name = to
		}
	}
}

func (m *model) drop(name string) {
	delete(m.ids, name)
	m.fields = slices.DeleteFunc(m.fields, func(f field) bool { return f.name == name })
	for _, r := range m.rows {
		delete(r, name)
	}
}

// planned reports whether the table needs a column.
func (m *model) planned(name string) bool {
	return name == m.key || name == m.precombine || slices.Contains(m.recordKey, name) || m.partitionedBy(name)
}

func (m *model) partitionedBy(name string) bool {
	return slices.ContainsFunc(m.partitions, func(p partition) bool { return p.column == name })
}

// identity returns what is equal for the rows that compete, or "" for a row that never does.
func (m *model) identity(r row) string {
	var id string
	for _, name := range m.recordKey {
		if r[name] == nil {
			return ""
		}
		id += fmt.Sprintf("%v|", r[name])
	}
	return id + m.place(r)
}

// place is equal for the rows of one partition.
func (m *model) place(r row) (id string) {
	for _, p := range m.partitions {
		value := r[p.column]
		if t, is := value.(time.Time); is && p.unit != "" {
			value = t.In(m.zone).Format(map[string]string{"day": time.DateOnly, "hour": "2006-01-02 15"}[p.unit])
		}
		id += fmt.Sprintf("%T %[1]v|", value)
	}
	return id
}

// dropDuplicates relies on precombine values that are never null or equal.
func (m *model) dropDuplicates() {
	if len(m.recordKey) == 0 {
		return
	}
	rank := func(r row) int64 {
		if t, is := r[m.precombine].(time.Time); is {
			return t.UnixNano()
		}
		n, _ := strconv.ParseInt(fmt.Sprint(r[m.precombine]), 10, 64)
		return n
	}
	best := map[string]int64{}
	for _, r := range m.rows {
		best[m.identity(r)] = max(best[m.identity(r)], rank(r))
	}
	m.rows = slices.DeleteFunc(m.rows, func(r row) bool { return m.identity(r) != "" && rank(r) < best[m.identity(r)] && !m.held(r) })
}

// print returns rows as columntest does, with their timestamps in a zone.
func (m *model) print(rows []row, zone *time.Location) []string {
	printed := make([]string, len(rows))
	for i, r := range rows {
		var values []string
		for _, f := range m.fields {
			switch value := r[f.name].(type) {
			case nil:
				values = append(values, "NULL")
			case time.Time:
				if f.kind == date {
					values = append(values, value.Format(time.DateOnly))
				} else {
					values = append(values, value.In(zone).Format("2006-01-02 15:04:05.999"))
				}
			default:
				values = append(values, fmt.Sprint(value))
			}
		}
		printed[i] = strings.Join(values, "|")
	}
	return printed
}
