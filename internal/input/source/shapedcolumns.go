package source

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/orcparquet"
	"github.com/orcsmith/orcsmith/internal/input/reshape"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// typedRows are rows of ORC, Parquet or a table, on their way to a chunk.
type typedRows struct {
	forms   []shape.Form
	vectors []*column.Vector
	// fields has the file's column that each comes from.
	fields []int
	rows   int
	// records has the position of each row's record in its batch. It is set only for rows that are shaped.
	records []int32
}

func (t *typedRows) add(form shape.Form, v *column.Vector, field int) {
	t.forms, t.vectors, t.fields = append(t.forms, form), append(t.vectors, v), append(t.fields, field)
}

// named returns a column, or nil.
func (t *typedRows) named(name string) *column.Vector {
	if i := slices.IndexFunc(t.forms, func(f shape.Form) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return t.vectors[i]
	}
	return nil
}

// keep leaves the listed rows.
func (t *typedRows) keep(rows []int32) {
	for i, v := range t.vectors {
		t.vectors[i] = gather(v, rows)
	}
	t.rows, t.records = len(rows), pick(nil, t.records, rows)
}

// gather returns the listed rows of v, with a null for each -1.
func gather(v *column.Vector, rows []int32) *column.Vector {
	picked := column.NewVector(v.Type)
	for {
		at := slices.Index(rows, -1)
		if at < 0 {
			picked.AppendRows(v, rows)
			return picked
		}
		picked.AppendRows(v, rows[:at])
		picked.AppendNulls(1)
		rows = rows[at+1:]
	}
}

// shapesTyped reports whether a record of a typed file may be anything but one row of its own columns.
func (s *settings) shapesTyped() bool {
	return s.Flatten || s.unnest != nil || s.FanOut != "" || len(s.windows) > 0
}

// expandTyped flattens and unnests rows.
func (f *file) expandTyped(whole typedRows) (typedRows, error) {
	run, t := f.run, typedRows{rows: whole.rows, records: make([]int32, whole.rows)}
	for row := range t.records {
		t.records[row] = int32(row)
	}
	for i, form := range whole.forms {
		run.addFlattened(&t, form, whole.vectors[i], i, true)
	}
	if at := slices.IndexFunc(t.forms, func(form shape.Form) bool { return run.unnest.Names([]byte(form.Name)) }); at >= 0 {
		run.unnestTyped(&t, at)
	}
	// A file may tell its own columns apart by case.
	seen := make(map[string]bool, len(t.forms))
	isOwn := func(name string) bool {
		return slices.ContainsFunc(whole.forms, func(f shape.Form) bool { return f.Name == name })
	}
	for i, form := range t.forms {
		folded := strings.ToLower(form.Name)
		if seen[folded] && slices.ContainsFunc(t.forms[:i], func(other shape.Form) bool {
			return other.Name == form.Name || strings.EqualFold(other.Name, form.Name) && (!isOwn(other.Name) || !isOwn(form.Name))
		}) {
			return t, fault.Data("column %q comes twice once the rows are shaped, if case is ignored%s", form.Name, strings.Replace(run.clashAdvice(), "=string", "='struct<...>'", 1))
		}
		seen[folded] = true
	}
	return t, nil
}

// addFlattened adds a column or, if it is a struct to flatten, its members.
func (s *settings) addFlattened(t *typedRows, form shape.Form, v *column.Vector, field int, unnests bool) {
	if !s.Flatten || v.Type.Kind != column.Struct || unnests && s.unnest.Names([]byte(form.Name)) || s.staysWhole(form.Name) {
		t.add(form, v, field)
		return
	}
	s.addMembers(t, form.Name+reshape.Joint, v, field, unnests)
}

func (s *settings) addMembers(t *typedRows, prefix string, v *column.Vector, field int, unnests bool) {
	var rows []int32
	if len(v.Valid) > 0 {
		rows = make([]int32, v.Len)
		for row := range rows {
			if rows[row] = int32(row); v.IsNull(row) {
				rows[row] = -1
			}
		}
	}
	for i, member := range v.Type.Fields {
		child := v.Children[i]
		if rows != nil {
			child = gather(child, rows)
		}
		s.addFlattened(t, shape.Form{Name: prefix + member.Name, Type: child.Type}, child, field, unnests)
	}
}

// unnestTyped replaces a column by its elements. Like a null, a value that is no list gives one row.
func (s *settings) unnestTyped(t *typedRows, at int) {
	form, v, field := t.forms[at], t.vectors[at], t.fields[at]
	t.forms, t.vectors, t.fields = slices.Delete(t.forms, at, at+1), slices.Delete(t.vectors, at, at+1), slices.Delete(t.fields, at, at+1)
	if s.unnested.Store(true); v.Type.Kind == column.List {
		var parents, elements []int32
		for row := range v.Len {
			if v.IsNull(row) {
				parents, elements = append(parents, int32(row)), append(elements, -1)
			}
			for element := v.Offsets[row]; element < v.Offsets[row+1]; element++ {
				parents, elements = append(parents, int32(row)), append(elements, element)
			}
		}
		t.keep(parents)
		v = gather(v.Children[0], elements)
	}
	if form.Type = v.Type; v.Type.Kind == column.Struct {
		s.addMembers(t, s.unnest.Prefix, v, field, false)
	} else {
		t.add(form, v, field)
	}
}

// siftTyped leaves the rows that are this run's and within the windows, and accounts for the batch's other records.
func (f *file) siftTyped(t *typedRows, whole typedRows, source *orcparquet.File, arrival int64) error {
	var balance Balance
	withRows := countRecords(t.records)
	if balance.Rowless = int64(whole.rows) - withRows; !f.run.takesRest() {
		balance.Rowless, balance.Elsewhere = 0, balance.Rowless
	}
	if f.run.FanOut != "" {
		if err := f.keepOwnTyped(t); err != nil {
			return err
		}
		balance.Elsewhere += withRows - countRecords(t.records)
	}
	bad := f.keepWithinWindows(t)
	if len(bad) > 0 {
		write := f.recordWriter(whole, source)
		for i, record := range bad {
			bad[i].Raw, bad[i].Line = write(int(record.Line)), arrival&(1<<shape.FileShift-1)+record.Line+1
		}
	}
	balance.Extra = int64(t.rows) - countRecords(t.records)
	f.rows.Add(int64(t.rows - whole.rows))
	f.mu.Lock()
	f.report.Add(balance)
	f.report.Rejected += int64(len(bad))
	f.mu.Unlock()
	if len(bad) == 0 {
		return nil
	}
	return f.run.rejects.add(f.run.settings, f.Location, bad, "")
}

func countRecords(records []int32) (n int64) {
	for i, record := range records {
		if i == 0 || record != records[i-1] {
			n++
		}
	}
	return n
}

func (f *file) keepOwnTyped(t *typedRows) error {
	run, zone := f.run, clock.In(f.run.Zone)
	var wanted []*column.Vector
	if run.census != nil {
		for _, name := range run.census.wanted {
			wanted = append(wanted, t.named(name))
		}
	}
	var r routing
	var own []int32
	v, value := t.named(run.FanOut), f.folderValue(run.FanOut)
	for row := range t.rows {
		if v != nil {
			if value = value[:0]; !v.IsNull(row) {
				value = zone.Format(value, v, row)
			}
		}
		if f.route(&r, value, func(i int) bool { return wanted[i] != nil && !wanted[i].IsNull(row) }) {
			own = append(own, int32(row))
		}
	}
	if len(own) < t.rows {
		t.keep(own)
	}
	return f.settle(&r)
}

// keepWithinWindows returns the records that it takes out, each with its position in the batch for a line.
func (f *file) keepWithinWindows(t *typedRows) (bad []quarantine.Record) {
	reasons := map[int32]string{}
	for _, w := range f.run.windows {
		if v := t.named(w.column); v != nil {
			j := f.newJudge(w, typedDialect)
			j.judgeTimes(v, func(row int, why string) {
				reasons[t.records[row]] = cmp.Or(reasons[t.records[row]], "column "+strconv.Quote(w.column)+": "+why)
			})
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	var kept []int32
	for row, record := range t.records {
		if reasons[record] == "" {
			kept = append(kept, int32(row))
		} else if row == 0 || record != t.records[row-1] {
			bad = append(bad, quarantine.Record{File: f.name(), Line: int64(record), Reason: reasons[record]})
		}
	}
	t.keep(kept)
	return bad
}

// recordWriter returns a function that writes a record as a line of JSON, with its times in the table's zone.
func (f *file) recordWriter(whole typedRows, source *orcparquet.File) func(row int) []byte {
	zone, vectors, fields := clock.In(f.run.Zone), slices.Clone(whole.vectors), make([]column.Field, len(whole.forms))
	for i, v := range vectors {
		from := zone
		if source != nil && source.TimestampsAreUTC(i) {
			from = nil
		}
		vectors[i] = clock.Convert(v, from, clock.AsTimestamps(v.Type), zone)
		fields[i] = column.Field{Name: whole.forms[i].Name, Type: vectors[i].Type}
	}
	keys, cells := celltext.Members(fields)
	return func(row int) []byte {
		line := []byte("{")
		for i, v := range vectors {
			switch line = append(line, keys[i]...); {
			case v.IsNull(row):
				line = append(line, "null"...)
			case v.Type.Kind == column.Timestamp:
				line = append(zone.Format(append(line, '"'), v, row), '"')
			default:
				line = cells[i](line, v, row)
			}
		}
		return append(line, '}')
	}
}

// unnestedArrival spreads out the places of a file's records, to leave room for the rows of each.
func (f *file) unnestedArrival(arrival int64, source *orcparquet.File) int64 {
	room := int64(1 << 10)
	if source != nil {
		room = 1 << shape.FileShift / (source.Rows() + 1)
	}
	first := int64(f.Number) << shape.FileShift
	return first + (arrival-first)*room
}
