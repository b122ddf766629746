package lifetest

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Life is a table, and the model that it must equal.
type Life struct {
	tabletest.Fixture
	rng    *rand.Rand
	change time.Time
	// regions are the values of a text column that may name folders.
	regions []string
	model   *model
	// past has the model of each snapshot that ended a step.
	past       map[int64]*model
	deliveries []dump
	serial     int
	// log has the steps so far.
	log []string
}

// step is a command, and what it does to the model.
type step struct {
	name string
	run  func(store storage.Store) error
	// apply reports false if the command must fail on bad data.
	apply func(m *model) bool
	// refused is set if a hold or an erasure must stop it.
	refused bool
}

// New makes a table's first load. Other engines read an empty partition value as null,
// so forOtherEngines leaves that value out.
func New(t testing.TB, seed uint64, forOtherEngines bool) *Life {
	l := &Life{Fixture: tabletest.NewFixture(t), rng: rand.New(rand.NewPCG(seed, 15)), past: map[int64]*model{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d:\n%s", seed, strings.Join(l.log, "\n"))
		}
	})
	if l.regions = []string{"north", "a/b c", "Süd"}; !forOtherEngines {
		l.regions = append(l.regions, "")
	}
	c := pick(l.rng, changes...)
	l.change, l.model = c.at, &model{fields: slices.Clone(firstFields), zone: l.load(c.zone), ids: map[string]int{}}
	options := table.RewriteOptions{Timezone: c.zone, Resources: tabletest.Resources()}
	l.model.partitions, options.PartitionBy = l.newPartitions(l.model)
	options.Key = l.newKey(l.model)
	if l.model.key = options.Key; l.oneIn(3) {
		options.RecordKey, options.Precombine = l.newRecordKey(l.model)
		l.model.recordKey, l.model.precombine = options.RecordKey, options.Precombine
	}
	if l.oneIn(2) {
		options.Sort, options.Bloom = []string{"at"}, []string{"since", "amount"}
	}
	options.WriteMode = pick(l.rng, table.CopyMode, table.MergeMode, table.MergeMode)
	l.take(l.loading(l.newDump(l.model, false), options))
	return l
}

func (l *Life) load(zone string) *time.Location {
	location, err := time.LoadLocation(zone)
	l.Must(err)
	return location
}

// Live takes so many random steps, and checks the table after each.
func (l *Life) Live(steps int) {
	for range steps {
		next := pick(l.rng, l.appending, l.appending, l.appending, l.ingesting, l.ingesting, l.deleting, l.altering, l.altering, l.altering,
			l.compacting, l.exporting, l.rollingBack, l.vacuuming, l.indexing, l.overwriting, l.holding, l.holding, l.releasing, nil, nil, nil)
		switch {
		case next == nil:
			pick(l.rng, l.copy, l.erase, l.erase)()
		case l.oneIn(5):
			l.kill(next())
		default:
			l.take(next())
		}
		l.dropReleased()
	}
}

// take runs a step to its end.
func (l *Life) take(s step) {
	l.log = append(l.log, s.name)
	after := l.model.clone()
	if err := s.run(l.Store); s.refused {
		l.WantError(err, table.ErrConflict, "nothing was changed")
	} else if s.apply(after) {
		l.Must(err)
		l.model = after
	} else {
		l.WantError(err, table.ErrData, "")
	}
	l.check()
}

// kill stops a step at a random request. It must then have done all or nothing.
func (l *Life) kill(s step) {
	at, before, after := 1+l.rng.IntN(pick(l.rng, 20, 60)), l.Latest().Number, l.model.clone()
	l.log = append(l.log, fmt.Sprintf("%s, killed at request %d", s.name, at))
	dying := faultstore.At(l.Store, at, faultstore.Crash)
	err := s.run(dying)
	if valid := s.apply(after); valid && !dying.Struck() && !s.refused {
		l.Must(err)
	}
	if l.Latest().Number > before && !s.refused {
		l.model = after
	}
	l.check()
}

// copy goes on with a copy of the table, or writes the table over itself.
func (l *Life) copy() {
	folder := l.TempDir()
	disk, err := storage.Open(l.Context(), folder, storage.Options{})
	l.Must(err)
	l.CopyTo(disk)
	target, options := storage.NewMemory(), table.RewriteOptions{Resources: tabletest.Resources(), Key: l.model.key}
	was := l.model.clone()
	if l.oneIn(3) {
		options.Timezone = pick(l.rng, changes...).zone
		l.model.zone = l.load(options.Timezone)
	}
	// A new table does without the holds that no longer fit it.
	l.model.holds = slices.DeleteFunc(l.model.holds, func(h hold) bool { return was.undoes(l.model, h) })
	if len(l.Latest().Exports) == 0 && len(l.model.holds) == len(was.holds) && l.oneIn(3) {
		target, options.Mode, options.Force = disk, table.Overwrite, true
		l.model.rows = slices.DeleteFunc(l.model.rows, l.model.drops)
	} else {
		clear(l.past)
	}
	l.model.dropDuplicates()
	l.log = append(l.log, fmt.Sprintf("copy, in mode %d and zone %q", options.Mode, options.Timezone))
	_, err = table.Rewrite(l.Context(), target, []string{folder}, options)
	l.Must(err)
	l.Fixture = l.On(target).Clone()
	l.check()
}

// Rows returns the rows that the table must print, sorted. Numbers have no trailing zeros.
func (l *Life) Rows() []string { return tabletest.Sorted(l.model.print(l.model.rows, l.model.zone)) }

// check compares the table with the model: as it is printed, by instant, and pruned.
func (l *Life) check() {
	l.Helper()
	m := l.model
	l.past[l.Latest().Number] = m.clone()
	opened, err := table.Open(l.Context(), l.Store, table.Options{CacheBytes: 1 << 20, Warn: func(message string) { l.Error(message) }})
	l.Must(err)
	defer opened.Close()
	var names []string
	for _, f := range m.fields {
		names = append(names, f.name)
	}
	columntest.EqualRows(l, opened.Schema().Names(), names)
	columntest.EqualRows(l, tabletest.Sorted(l.scan(opened, table.Query{})), l.Rows())

	where, passes := l.newCondition(m)
	l.log = append(l.log, "  query "+where)
	want := slices.DeleteFunc(slices.Clone(m.rows), func(r row) bool { return !passes(r) })
	slices.SortFunc(want, func(a, b row) int { return instant(a, "at").Compare(instant(b, "at")) })
	got := l.scan(opened, table.Query{Where: tabletest.Where(l, where), OrderBy: []table.Order{{Column: "at"}}, UTC: true})
	columntest.EqualRows(l, got, m.print(want, time.UTC))
	if counted := l.WantWhole().Rows; counted != int64(len(m.rows)) || l.Latest().Index.Totals().Rows != counted {
		l.Fatalf("verify counts %d rows and the snapshot %d, want %d", counted, l.Latest().Index.Totals().Rows, len(m.rows))
	}
}

func instant(r row, name string) time.Time {
	t, _ := r[name].(time.Time)
	return t
}

func (l *Life) scan(from *table.Table, q table.Query) []string {
	q.Resources = tabletest.Resources()
	rows, _ := tabletest.Scan(l, from, q)
	for i := range rows {
		rows[i] = Canonical(rows[i])
	}
	return rows
}

var trailingZeros = regexp.MustCompile(`(\.\d*[1-9])0+\b|\.0+\b`)

// Canonical drops the zeros that end a fraction, as their number depends on a column's type.
func Canonical(row string) string { return trailingZeros.ReplaceAllString(row, "$1") }

// newCondition returns a test of one column, as SQL and as a function.
func (l *Life) newCondition(m *model) (string, func(row) bool) {
	f := pick(l.rng, m.fields...)
	literal := func(t time.Time) string { return "'" + t.Format(time.RFC3339Nano) + "'" }
	var value any
	if len(m.rows) > 0 {
		value = pick(l.rng, m.rows...)[f.name]
	}
	switch t, isTime := value.(time.Time); {
	case l.oneIn(2):
		from := l.nearChange()
		to := from.Add(time.Duration(l.rng.IntN(90)) * time.Minute)
		return fmt.Sprintf("at >= %s AND at < %s", literal(from), literal(to)), func(r row) bool { return !instant(r, "at").Before(from) && instant(r, "at").Before(to) }
	case value == nil:
		return f.name + " IS NULL", func(r row) bool { return r[f.name] == nil }
	case isTime:
		return f.name + " = " + literal(t), func(r row) bool { return instant(r, f.name).Equal(t) }
	default:
		return fmt.Sprintf("%s = '%s'", f.name, value), func(r row) bool { return r[f.name] == value }
	}
}
