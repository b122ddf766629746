package source

import (
	"fmt"
	"sort"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// This file finds the values that fit their type, but that the writer would refuse.
// Only here is it still known which file and line they came from.

// The seconds since 1970 of the years 0 to 9999, which a partition's date can spell.
const (
	firstFolderSecond = -62167219200
	lastFolderSecond  = 253402300799
	secondsPerDay     = 24 * 60 * 60
)

// refuser is told of a row that cannot be stored, and why.
type refuser func(row int, why string)

// findUnstorable looks at the rows of a column from one on.
func (t *Target) findUnstorable(name string, v *column.Vector, from int, refuse refuser) {
	findLateSeconds(v, from, v.Len, refuse)
	for i, p := range t.Partitions {
		switch {
		case !strings.EqualFold(p.Column, name):
		case !p.Derived() && v.Type.Layout() == column.LayoutBytes:
			t.findLongFolders(t.Partitions[i:i+1], v, from, refuse)
		case layout.IsTime(v.Type) && (!p.Derived() || p.Unit == layout.Day):
			findFarYears(v, from, refuse)
		}
	}
}

// findLateSeconds finds the times, at any depth, that ORC has no way to write.
func findLateSeconds(v *column.Vector, from, to int, refuse refuser) {
	switch v.Type.Layout() {
	case column.LayoutTime:
		for i, second := range v.Ints[from:to] {
			if second == -1 && v.Nanos[from+i]&^clock.SecondPass >= 1e6 {
				refuse(from+i, "is within the last second of 1969, which ORC readers would return a second late")
			}
		}
	case column.LayoutList:
		if from == to {
			return
		}
		for _, child := range v.Children {
			findLateSeconds(child, int(v.Offsets[from]), int(v.Offsets[to]), func(element int, why string) {
				refuse(sort.Search(to, func(row int) bool { return int(v.Offsets[row+1]) > element }), why)
			})
		}
	case column.LayoutStruct, column.LayoutUnion:
		for _, child := range v.Children {
			findLateSeconds(child, from, to, refuse)
		}
	}
}

func (t *Target) findLongFolders(level []layout.Partition, v *column.Vector, from int, refuse refuser) {
	// A name may have 255 bytes, and escaping makes at most three of one.
	surelyFits := 255/3 - 1 - len(level[0].Name)
	for row := from; row < v.Len; row++ {
		if !v.IsNull(row) && len(v.Bytes(row)) > surelyFits && layout.CheckFolder(level, layout.Values{level[0].Value(v, row)}, t.TrinoFolders) != nil {
			refuse(row, "is too long to name a partition's folder, which may have 255 bytes")
		}
	}
}

func findFarYears(v *column.Vector, from int, refuse refuser) {
	first, last := int64(firstFolderSecond), int64(lastFolderSecond)
	if v.Type.Kind == column.Date {
		first, last = first/secondsPerDay, last/secondsPerDay
	}
	for i, value := range v.Ints[from:v.Len] {
		if value < first || value > last {
			refuse(from+i, "is outside the years 0 to 9999 in the table's time zone, so it cannot name a partition's folder: partition by another column, or use the zone UTC")
		}
	}
}

// dropUnstorable rejects those of the rows just added that cannot be stored, and returns their number.
func (p *parser) dropUnstorable(r records, rows int) int {
	var reasons []string
	run, first := p.worker.run, int(p.rows)
	for c, b := range p.columns {
		refuse := func(row int, why string) {
			if reasons == nil {
				reasons = make([]string, rows)
			}
			if reasons[row-first] == "" {
				reasons[row-first] = fmt.Sprintf("%s: %s %s", p.columnLabel(c), dialect.Excerpt(b.Vector().Format(nil, row)), why)
			}
		}
		run.Target.findUnstorable(b.Name(), b.Vector(), first, refuse)
		b.EdgeTimes(first, func(row int, time *column.Vector) {
			run.Target.findUnstorable(b.Name(), time, 0, func(_ int, why string) { refuse(row, why) })
		})
	}
	if reasons == nil {
		return 0
	}
	sound := p.refuse(r, reasons, nil)
	for i := range sound {
		sound[i] += int32(first)
	}
	for _, b := range p.columns {
		b.Keep(first, sound)
	}
	return rows - len(sound)
}

// checkStorable fails at values that cannot be quarantined, as they come from no text record.
func (s *settings) checkStorable(forms []shape.Form, vectors []*column.Vector) (err error) {
	for i := 0; i < len(vectors) && err == nil; i++ {
		err = s.Target.checkColumn(forms[i].Name, vectors[i])
	}
	return err
}

// CheckStorable fails at a value of a column that a table with these partitions cannot hold.
// It takes the shorter spelling of folders, and leaves the other to the writer.
func CheckStorable(partitions []layout.Partition, name string, v *column.Vector) error {
	return (&Target{Partitions: partitions, TrinoFolders: true}).checkColumn(name, v)
}

func (t *Target) checkColumn(name string, v *column.Vector) (err error) {
	t.findUnstorable(name, v, 0, func(row int, why string) {
		err = fault.Data("column %q: %s %s", name, dialect.Excerpt(clock.Unmarked(v).Format(nil, row)), why)
	})
	return err
}
