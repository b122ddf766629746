package lifetest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func changesNoRow(*model) bool { return true }

func upkeep() table.UpkeepOptions { return table.UpkeepOptions{Resources: tabletest.Resources()} }

func (l *Life) loading(d dump, options table.RewriteOptions) step {
	source := l.Fixture
	source.Dir = l.TempDir()
	path := source.Write("dump.csv", d.csv())
	options.Input.OnDrift = l.onDrift()
	return step{name: fmt.Sprintf("load %v, by %q and %q, record key %v", d.fields, options.Key, options.PartitionBy, options.RecordKey), run: func(store storage.Store) error {
		_, err := table.Rewrite(l.Context(), store, []string{path}, options)
		return err
	}, apply: func(m *model) bool { return m.add(d) }}
}

func (l *Life) appending() step {
	return l.loading(l.newDump(l.model, true), table.RewriteOptions{Mode: table.Append, Resources: tabletest.Resources()})
}

// overwriting replaces the partitions that a dump has rows for, or the whole table.
func (l *Life) overwriting() step {
	now := l.model
	d, options := l.newDump(now, false), table.RewriteOptions{Mode: table.OverwritePartitions, Force: true, Resources: tabletest.Resources()}
	whole := slices.Equal(d.fields, now.fields) && (len(now.partitions) == 0 || l.oneIn(2))
	if whole {
		options.Mode, options.Key, options.RecordKey, options.Precombine = table.Overwrite, now.key, now.recordKey, now.precombine
	} else if len(now.partitions) == 0 {
		return l.appending()
	}
	s := l.loading(d, options)
	// The dump's amounts are whole, and then so is their column.
	s.refused = whole && slices.ContainsFunc(now.rows, func(r row) bool {
		return now.held(r) && slices.ContainsFunc(now.fields, func(f field) bool { return f.role == "amount" && strings.Contains(fmt.Sprint(r[f.name]), ".") })
	})
	s.name, s.apply = fmt.Sprintf("overwrite, in mode %d: %s", options.Mode, s.name), func(m *model) bool {
		old, places := m.rows, map[string]bool{}
		m.rows = nil
		m.add(d)
		for _, r := range m.rows {
			places[m.place(r)] = true
		}
		m.rows = append(m.rows, slices.DeleteFunc(old, func(r row) bool { return (whole || places[m.place(r)]) && !m.held(r) })...)
		return true
	}
	return s
}

// ingesting also loads again what a rollback has undone.
func (l *Life) ingesting() step {
	d := l.newDump(l.model, true)
	// A file that stays in the folder must fit whatever its columns become.
	d.fields = slices.DeleteFunc(d.fields, func(f field) bool { return f.role == "code" && f.kind == text })
	for _, r := range d.rows {
		maps.DeleteFunc(r, func(name string, _ any) bool {
			return !slices.ContainsFunc(d.fields, func(f field) bool { return f.name == name })
		})
	}
	l.Write(fmt.Sprintf("%03d.csv", len(l.deliveries)), d.csv())
	l.deliveries = append(l.deliveries, d)
	return step{name: fmt.Sprintf("ingest %v", d.fields), run: func(store storage.Store) error {
		_, err := table.Ingest(l.Context(), store, []string{l.Dir}, table.IngestOptions{RewriteOptions: table.RewriteOptions{Input: table.InputOptions{OnDrift: l.onDrift()}, Resources: tabletest.Resources()}})
		return err
	}, apply: func(m *model) bool {
		for ; m.ingested < len(l.deliveries); m.ingested++ {
			m.add(l.deliveries[m.ingested])
		}
		return true
	}}
}

func (l *Life) deleting() step {
	where, passes := l.newCondition(l.model)
	return step{name: "delete " + where, run: func(store storage.Store) error {
		_, err := table.Delete(l.Context(), store, tabletest.Where(l, where), upkeep())
		return err
	}, apply: func(m *model) bool {
		m.rows = slices.DeleteFunc(m.rows, func(r row) bool { return passes(r) && !m.held(r) })
		return true
	}}
}

func (l *Life) compacting() step {
	return step{name: "compact", run: func(store storage.Store) error {
		if _, err := table.Compact(l.Context(), store, predicate.Expr{}, upkeep()); err != nil {
			return err
		}
		if warnings := l.WantWhole().Warnings; len(warnings)+len(l.Latest().Index.Vectors) > 0 {
			l.Errorf("after a compaction: %v, and the vectors %v", warnings, l.Latest().Index.Vectors)
		}
		return nil
	}, apply: changesNoRow}
}

// exporting does as the command or the catalog does, and follows the advice of a refusal.
func (l *Life) exporting() step {
	name, export := "export", func(store storage.Store) error {
		_, err := table.ExportIceberg(l.Context(), store, table.ExportOptions{})
		return err
	}
	if len(l.log)%2 == 0 {
		name, export = "serve to Iceberg", func(store storage.Store) error {
			_, err := iceberg.Publish(l.Context(), store, nil)
			return err
		}
	}
	return step{name: name, run: func(store storage.Store) error {
		err := export(store)
		if errors.Is(err, table.ErrUsage) && strings.Contains(err.Error(), "orcsmith compact") {
			if err = l.compacting().run(store); err == nil {
				err = export(store)
			}
		}
		return err
	}, apply: changesNoRow}
}

func (l *Life) rollingBack() step {
	oldest := l.Latest().Oldest()
	to := pick(l.rng, slices.DeleteFunc(slices.Sorted(maps.Keys(l.past)), func(number int64) bool { return number < oldest })...)
	now, then := l.model, l.past[to].clone()
	then.holds = now.holds
	then.followNames(now)
	refused := to < l.Latest().Erasure || now.harms(then) || now.strands(then)
	return step{name: fmt.Sprint("roll back to ", to), refused: refused, run: func(store storage.Store) error {
		_, err := table.Rollback(l.Context(), store, to, table.RollbackOptions{})
		return err
	}, apply: func(m *model) bool {
		*m = *then
		return true
	}}
}

func (l *Life) vacuuming() step {
	return step{name: "vacuum", run: func(store storage.Store) error {
		_, err := table.Vacuum(l.Context(), store, tabletest.VacuumAll())
		return err
	}, apply: changesNoRow}
}

func (l *Life) indexing() step {
	name := pick(l.rng, l.model.fields...).name
	return step{name: "look up " + name, run: func(store storage.Store) error {
		_, err := table.Index(l.Context(), store, table.IndexOptions{Lookups: []string{name}, Resources: tabletest.Resources()})
		return err
	}, apply: changesNoRow}
}

// withRole returns the name of a column in one of the roles, or "".
func (l *Life) withRole(m *model, roles ...string) string {
	fields := slices.DeleteFunc(slices.Clone(m.fields), func(f field) bool { return !slices.Contains(roles, f.role) })
	if len(fields) == 0 {
		return ""
	}
	return pick(l.rng, fields...).name
}

func (l *Life) newKey(m *model) string {
	return l.withRole(m, "serial", "at", "id", "caller", "slot", "amount", "since", "code")
}

func (l *Life) newPartitions(m *model) (partitions []partition, spec string) {
	var specs []string
	if name := l.withRole(m, "region"); name != "" && l.oneIn(3) {
		partitions, specs = append(partitions, partition{column: name}), append(specs, name)
	}
	if unit := pick(l.rng, "", "day", "day", "hour"); unit != "" {
		partitions, specs = append(partitions, partition{unit, "at"}), append(specs, unit+"(at)")
	}
	return partitions, cmp.Or(strings.Join(specs, ","), "none")
}

func (l *Life) newRecordKey(m *model) (key []string, precombine string) {
	key = pick(l.rng, []string{l.withRole(m, "id")}, []string{l.withRole(m, "caller"), l.withRole(m, "slot", "since", "code")})
	if key = slices.DeleteFunc(key, func(name string) bool { return name == "" }); len(key) == 0 {
		return []string{}, ""
	}
	return key, pick(l.rng, "serial", "at")
}

// altering makes up to three changes in one command.
func (l *Life) altering() step {
	m, valid := l.model.clone(), true
	options := table.AlterOptions{Types: map[string]*column.Type{}, Rename: map[string]string{}, UpkeepOptions: upkeep()}
	// The changes to columns come first, as the others take the new names.
	for _, change := range slices.Sorted(slices.Values(l.rng.Perm(9)[:1+l.rng.IntN(3)])) {
		f := pick(l.rng, m.fields...)
		loose := f.role != "serial" && f.role != "at"
		switch {
		case change == 0 && loose && !m.planned(f.name):
			options.Drop = []string{f.name}
			m.drop(f.name)
		case change == 1 && loose && m.field(f.name+"_2") == nil:
			options.Rename[f.name] = f.name + "_2"
			m.rename(f.name, f.name+"_2")
		case change == 2:
			valid = l.retype(m, options.Types)
		case change == 3:
			options.Key = l.newKey(m)
			m.key = options.Key
		case change == 4:
			options.Sort = []string{f.name, "at"}
		case change == 5:
			options.Bloom = []string{l.withRole(m, "serial", "id", "caller", "amount", "code")}
		case change == 6:
			m.partitions, options.PartitionBy = l.newPartitions(m)
		case change == 7:
			options.RecordKey, options.Precombine = l.newRecordKey(m)
			m.recordKey, m.precombine = options.RecordKey, options.Precombine
		case change == 8:
			options.Timezone = pick(l.rng, changes...).zone
			m.zone = l.load(options.Timezone)
		}
	}
	if name := l.withRole(m, "since"); len(options.Types) == 0 && name != "" && l.oneIn(6) {
		options.Types[name] = &column.Type{Kind: column.Timestamp}
		m.retype(name, timestamp)
	}
	options.Layout = pick(l.rng, "", sortplan.LookupLayout, sortplan.LookupLayout, sortplan.ScanLayout)
	options.WriteMode = pick(l.rng, "", "", "", table.CopyMode, table.MergeMode, table.MergeMode)
	m.followNames(l.model)
	m.dropDuplicates()
	return step{name: fmt.Sprintf("alter %v", options), run: func(store storage.Store) error {
		_, err := table.Alter(l.Context(), store, options)
		return err
	}, refused: l.model.harms(m), apply: func(after *model) bool {
		*after = *m
		return valid
	}}
}

// retype gives a column of numbers another type, and reports whether its values fit.
func (l *Life) retype(m *model, types map[string]*column.Type) bool {
	name := l.withRole(m, "code", "amount")
	if name == "" {
		return true
	}
	to := pick(l.rng, "string", "bigint", "smallint")
	if m.field(name).role == "amount" {
		to = pick(l.rng, "decimal(9,3)", "double", "float", "tinyint")
	}
	var err error
	types[name], err = column.ParseType(to)
	l.Must(err)
	if m.retype(name, number); to == "string" {
		m.retype(name, text)
	}
	return !strings.HasSuffix(to, "int") || !slices.ContainsFunc(m.rows, func(r row) bool { return strings.ContainsAny(fmt.Sprint(r[name]), ".*") })
}
