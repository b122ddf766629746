package lifetest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A change is a zone, and an instant at which its clocks go back.
type change struct {
	zone string
	at   time.Time
}

var changes = []change{
	{"Europe/London", time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC)},
	{"Atlantic/Azores", time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC)},
	{"Europe/Berlin", time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC)},
	{"America/New_York", time.Date(2026, 11, 1, 6, 0, 0, 0, time.UTC)},
	{"Australia/Lord_Howe", time.Date(2026, 4, 4, 15, 0, 0, 0, time.UTC)},
	{"UTC", time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC)},
}

// The columns of a first load. Every dump has serial and at, whose values never repeat.
var firstFields = []field{
	{"serial", "serial", number}, {"at", "at", timestamp}, {"id", "id", number}, {"caller", "caller", number}, {"slot", "slot", timestamp},
	{"region", "region", text}, {"amount", "amount", number}, {"since", "since", date}, {"code", "code", number}, {"who", "who", text},
}

// subscriber starts the values that are long enough to search every object for.
const subscriber = "sip:4477009001"

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (l *Life) oneIn(n int) bool { return l.rng.IntN(n) == 0 }

// nearChange returns an instant within two hours of the change or, at times, a day later.
func (l *Life) nearChange() time.Time {
	return l.change.Add(time.Duration(l.rng.IntN(240)-120+pick(l.rng, 0, 0, 0, 24*60)) * time.Minute)
}

// newDump returns rows for the model's columns. With drift, columns may be missing, new or wider.
func (l *Life) newDump(m *model, drift bool) dump {
	var d dump
	for _, f := range m.fields {
		switch {
		case drift && f.role != "serial" && f.role != "at" && l.oneIn(12):
			continue
		case f.role == "since":
			f.kind = date
			if drift && l.oneIn(3) {
				f.kind = timestamp
			}
		case f.role == "code":
			f.kind = number
			if drift && l.oneIn(6) {
				f.kind = text
			}
		}
		d.fields = append(d.fields, f)
	}
	if f := pick(l.rng, firstFields[2:]...); drift && l.oneIn(3) {
		// The name is new, or is that of a column that was dropped or renamed.
		if f.name = pick(l.rng, f.name, f.name+"_new"); m.field(f.name) == nil {
			d.fields = slices.Insert(d.fields, l.rng.IntN(len(d.fields)), f)
		}
	}
	fractions := []string{""}
	if drift {
		fractions = []string{"", ".5", ".25", ".125"}[:1+l.rng.IntN(4)]
	}
	for i := range 1 + l.rng.IntN(24) {
		l.serial++
		r := row{}
		for _, f := range d.fields {
			// The first row shows each column's type.
			if i == 0 || f.role == "serial" || f.role == "at" || !l.oneIn(8) {
				r[f.name] = l.newValue(f, i == 0, fractions)
			}
		}
		d.rows = append(d.rows, r)
	}
	return d
}

func (l *Life) newValue(f field, first bool, fractions []string) any {
	switch f.role {
	case "serial":
		return strconv.Itoa(l.serial)
	case "at":
		return l.nearChange().Add(time.Duration(l.serial) * time.Millisecond)
	case "slot":
		return l.change.Add(time.Duration(pick(l.rng, -45, -15, 15, 45, 90)) * time.Minute)
	case "region":
		if first {
			return "north"
		}
		return pick(l.rng, l.regions...)
	case "amount":
		return strconv.Itoa(1+l.rng.IntN(9)) + pick(l.rng, fractions...)
	case "since":
		day := time.Date(2026, 6, 1+l.rng.IntN(3), 0, 0, 0, 0, time.UTC)
		if f.kind == timestamp {
			day = day.Add(90 * time.Minute)
		}
		return naive{day}
	case "code":
		if f.kind == text && first {
			return "*100#"
		}
		return strconv.Itoa(8 + l.rng.IntN(4))
	case "who":
		return subscriber + strconv.Itoa(10+l.rng.IntN(8))
	case "caller":
		return strconv.Itoa(100 + l.rng.IntN(5))
	default:
		return strconv.Itoa(l.rng.IntN(40))
	}
}

func (d dump) csv() string {
	var lines []string
	for i := -1; i < len(d.rows); i++ {
		var values []string
		for _, f := range d.fields {
			if i < 0 {
				values = append(values, f.name)
			} else {
				values = append(values, spell(f, d.rows[i][f.name]))
			}
		}
		lines = append(lines, strings.Join(values, ",")+"\n")
	}
	return strings.Join(lines, "")
}

func spell(f field, value any) string {
	switch value := value.(type) {
	case naive:
		if f.kind == date {
			return value.Format(time.DateOnly)
		}
		return value.Format(time.DateTime)
	case time.Time:
		return value.Format(time.RFC3339Nano)
	case string:
		return cmp.Or(value, `""`)
	default:
		return ""
	}
}
