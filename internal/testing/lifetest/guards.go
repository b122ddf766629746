package lifetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// hold covers the rows whose value in a column passes. It knows the column by id.
type hold struct {
	name, sql string
	column    int
	passes    func(value any) bool
}

// erased is a value that loads drop from a column, under any name that it has had.
type erased struct {
	names []string
	value string
}

func (m *model) held(r row) bool {
	return slices.ContainsFunc(m.holds, func(h hold) bool { return h.passes(r[m.nameOf(h.column)]) })
}

func (e erased) in(r row) bool {
	return slices.ContainsFunc(e.names, func(name string) bool { return r[name] == e.value })
}

// drops reports whether a load leaves the row out.
func (m *model) drops(r row) bool {
	return !m.held(r) && slices.ContainsFunc(m.erased, func(e erased) bool { return e.in(r) })
}

// followNames makes the erased values follow the columns of an earlier model to their names in this one.
func (m *model) followNames(earlier *model) {
	m.erased = slices.Clone(earlier.erased)
	for i, e := range m.erased {
		if now := m.nameOf(earlier.ids[e.names[len(e.names)-1]]); now != "" {
			m.erased[i].names = append(slices.Clone(e.names), now)
		}
	}
}

// undoes reports whether a hold would cover other rows under the next model's columns.
func (m *model) undoes(next *model, h hold) bool {
	was, now := m.field(m.nameOf(h.column)), next.field(next.nameOf(h.column))
	return now == nil || (was.kind == text) != (now.kind == text) || was.kind >= date && m.zone.String() != next.zone.String()
}

// harms reports whether the next model's columns would undo a hold, or lose a held value.
func (m *model) harms(next *model) bool {
	losesValue := func(r row) bool {
		return m.held(r) && slices.ContainsFunc(m.fields, func(f field) bool { return r[f.name] != nil && next.nameOf(m.ids[f.name]) == "" })
	}
	return slices.ContainsFunc(m.holds, func(h hold) bool { return m.undoes(next, h) }) || slices.ContainsFunc(m.rows, losesValue)
}

// strands reports whether the next model lacks a held row.
func (m *model) strands(next *model) bool {
	return slices.ContainsFunc(m.rows, func(r row) bool {
		return m.held(r) && !slices.ContainsFunc(next.rows, func(other row) bool { return other["serial"] == r["serial"] })
	})
}

// onDrift makes a guarded table take a file that seems to rename a column, as the model does.
func (l *Life) onDrift() string {
	if l.model != nil && len(l.model.holds)+len(l.model.erased) > 0 {
		return "warn"
	}
	return ""
}

// someValues returns a column, and up to two of its values.
func (l *Life) someValues(roles ...string) (name string, values []string) {
	if name = l.withRole(l.model, roles...); name == "" {
		name = "serial"
	}
	for i := 0; i < 2 && len(l.model.rows) > 0; i++ {
		if value, is := pick(l.rng, l.model.rows...)[name].(string); is && value != "" {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		values = []string{"7"}
	}
	return name, values
}

func (l *Life) holding() step {
	name, values := l.someValues("who", "caller", "region", "code")
	where := predicate.List{Columns: []string{name}, Values: values}.Expr()
	h := hold{name: fmt.Sprint("case ", len(l.log)), passes: func(value any) bool { return value != nil && slices.Contains(values, value.(string)) }}
	if l.oneIn(3) {
		from := l.nearChange()
		name, where = "at", predicate.Column("at").Ge(from)
		h.passes = func(value any) bool { return !value.(time.Time).Before(from) }
	}
	h.column, h.sql = l.model.ids[name], where.String()
	return step{name: "hold " + h.sql, run: func(store storage.Store) error {
		_, err := table.AddHold(l.Context(), store, h.name, where, table.HoldOptions{Resources: tabletest.Resources(), Warn: func(string) {}})
		return err
	}, apply: func(m *model) bool {
		m.holds = append(m.holds, h)
		return true
	}}
}

func (l *Life) releasing() step {
	if len(l.model.holds) == 0 {
		return l.holding()
	}
	name := pick(l.rng, l.model.holds...).name
	return step{name: "release " + name, run: func(store storage.Store) error {
		_, err := table.ReleaseHold(l.Context(), store, name, table.HoldOptions{})
		return err
	}, apply: func(m *model) bool {
		m.holds = slices.DeleteFunc(m.holds, func(h hold) bool { return h.name == name })
		return true
	}}
}

// dropReleased does as a release advises, if rows that are no longer held lose to others with their record key.
func (l *Life) dropReleased() {
	after := l.model.clone()
	if after.dropDuplicates(); len(after.rows) == len(l.model.rows) {
		return
	}
	l.take(step{name: "drop duplicates", run: func(store storage.Store) error {
		_, err := table.Alter(l.Context(), store, table.AlterOptions{Precombine: after.precombine, UpkeepOptions: upkeep()})
		return err
	}, apply: func(m *model) bool {
		*m = *after
		return true
	}})
}

// erase may be killed, as it makes several commits. It is then mostly run again.
func (l *Life) erase() {
	name, values := l.someValues("who", "who", "caller")
	e, before := erased{[]string{name}, values[0]}, l.Latest().Number
	run := func(store storage.Store) (*table.EraseReport, error) {
		ctx := table.WithReason(l.Context(), "as "+e.value+" asked")
		return table.Erase(ctx, store, []predicate.List{{Columns: e.names, Values: values[:1]}}, table.EraseOptions{UpkeepOptions: upkeep()})
	}
	after := l.model.clone()
	// All of a column's values go by the names that it has had.
	if at := slices.IndexFunc(after.erased, func(other erased) bool { return other.names[len(other.names)-1] == name }); at >= 0 {
		after.erased = append(after.erased, erased{after.erased[at].names, e.value})
	} else {
		after.erased = append(after.erased, e)
	}
	// One that finds another unfinished takes out the rows of every erased value.
	takeOut := func() {
		values := []erased{e}
		if l.Latest().Unpurged {
			values = after.erased
		}
		after.rows = slices.DeleteFunc(slices.Clone(after.rows), func(r row) bool {
			return !after.held(r) && slices.ContainsFunc(values, func(e erased) bool { return r[e.names[len(e.names)-1]] == e.value })
		})
	}
	takeOut()
	if l.oneIn(2) {
		at := 1 + l.rng.IntN(pick(l.rng, 80, 400))
		l.log = append(l.log, fmt.Sprintf("erase %v, killed at request %d", e, at))
		dying := faultstore.At(l.Store, at, faultstore.Crash)
		if _, err := run(dying); !dying.Struck() {
			l.Must(err)
		}
		if latest := l.Latest(); latest.Number > before {
			if l.model.erased = after.erased; latest.Index.Totals().Rows == int64(len(after.rows)) {
				l.model = after.clone()
			}
		}
		if l.check(); l.oneIn(4) {
			return
		}
		takeOut()
	}
	l.log = append(l.log, fmt.Sprint("erase ", e))
	report, err := run(l.Store)
	if l.Must(err); len(report.Failures) > 0 {
		l.Fatal(report.Failures)
	}
	l.model = after
	l.check()
	l.checkGone(e.value)
}

// checkGone searches every object for a subscriber, unless a hold or another column has a right to it.
func (l *Life) checkGone(value string) {
	m := l.model
	has := func(r row) bool {
		return slices.ContainsFunc(m.fields, func(f field) bool { return r[f.name] == value })
	}
	if !strings.HasPrefix(value, subscriber) || slices.ContainsFunc(m.rows, has) || slices.ContainsFunc(m.holds, func(h hold) bool { return strings.Contains(h.sql, value) }) {
		return
	}
	// In merge mode, a deleted row may have it in a column that was not erased.
	if slices.ContainsFunc(l.Traces(value), func(name string) bool { return strings.HasSuffix(name, ".orc") }) && len(l.Latest().Index.Vectors) > 0 && m.count("who") > 1 {
		return
	}
	l.WantNoTrace(value)
}

func (m *model) count(role string) int {
	return len(slices.DeleteFunc(slices.Clone(m.fields), func(f field) bool { return f.role != role }))
}
