package enginetest

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
)

// EqualRows fails the test unless got has, in any order, our rows for the filter, with the values of [Table.Columns].
//
// A value is nil or what a JSON decoder gives, with UseNumber, as the peers' Spark and Trino do. Any scalar may be
// text. Binary is base64, and a time is ISO 8601 or has a space for the T. A timestamp's offset is ignored. A struct
// is a list or an object, and a map is an object or a list of pairs. In Python, str() of a scalar will do but for bytes.
func (b *Table) EqualRows(t testing.TB, route Route, f Filter, got [][]any) {
	t.Helper()
	schema := column.Schema{Fields: b.Columns(route)}
	want := rowsByID{}
	b.scan(t, route.asOurs(f), schema.Names(), func(batch *column.Batch) { want.add(route, batch) })
	want.equal(t, fmt.Sprintf("%s where %.300s", b.Name, f), &schema, got)
}

// rowsByID has rows in their canonical spelling.
type rowsByID map[string][]string

func (want rowsByID) add(route Route, batch *column.Batch) {
	for i := range batch.Len {
		var row []string
		for _, v := range batch.Columns {
			row = append(row, route.canonical(v, i))
		}
		want[row[0]] = row
	}
}

// equal uses up the wanted rows.
func (want rowsByID) equal(t testing.TB, name string, schema *column.Schema, got [][]any) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d rows, want %d", name, len(got), len(want))
	}
	reported := map[string]bool{}
	for _, row := range got {
		id := fmt.Sprint(row[0])
		if len(row) != len(want[id]) {
			t.Fatalf("%s: the row %.300s is not wanted, comes twice, or lacks the columns %s", name, fmt.Sprint(row), schema.Names())
		}
		for c, field := range schema.Fields {
			if text := canonical(field.Type, row[c]); text != want[id][c] && !reported[field.Name] {
				reported[field.Name] = true
				t.Errorf("%s: id %s, column %s (%s): got %.200s, want %.200s", name, id, field.Name, field.Type, text, want[id][c])
			}
		}
		delete(want, id)
	}
}

// spell is [column.Vector.Format] for a scalar as the route sees it.
func (r Route) spell(v *column.Vector, row int) string {
	if r.Micros && v.Type.Layout() == column.LayoutTime {
		return time.Unix(v.Ints[row], int64(v.Nanos[row]/1000*1000)).UTC().Format(timeLayout)
	}
	return string(v.Format(nil, row))
}

// canonical spells one of our values as the function of that name spells an engine's.
func (r Route) canonical(v *column.Vector, row int) string {
	var members []string
	switch {
	case v.IsNull(row):
		return "null"
	case isText(v.Type):
		return strconv.Quote(r.spell(v, row))
	case !v.Type.Nested():
		return r.spell(v, row)
	case v.Type.Kind == column.Struct:
		for _, child := range v.Children {
			members = append(members, r.canonical(child, row))
		}
	default:
		for i := int(v.Offsets[row]); i < int(v.Offsets[row+1]); i++ {
			member := r.canonical(v.Children[0], i)
			if v.Type.Kind == column.Map {
				member += ": " + r.canonical(v.Children[1], i)
			}
			members = append(members, member)
		}
	}
	return bracketed(v.Type, members)
}

func bracketed(t *column.Type, members []string) string {
	if t.Kind == column.Map {
		slices.Sort(members)
	}
	return "[" + strings.Join(members, ", ") + "]"
}

// canonical spells an engine's value. One that does not suit the type comes out as no value of ours does.
func canonical(t *column.Type, value any) string {
	if value == nil {
		return "null"
	}
	spelled, ok := "", false
	if t.Nested() {
		spelled, ok = canonicalNested(t, value)
	} else {
		spelled, ok = canonicalScalar(t, fmt.Sprint(value))
	}
	if !ok {
		return fmt.Sprintf("the unfit %#v", value)
	}
	return spelled
}

func canonicalNested(t *column.Type, value any) (string, bool) {
	list, ok := value.([]any)
	if object, isObject := value.(map[string]any); isObject && t.Kind == column.Struct {
		ok = len(object) == len(t.Fields)
		for _, f := range t.Fields {
			member, has := object[f.Name]
			list, ok = append(list, member), ok && has
		}
	} else if isObject && t.Kind == column.Map {
		ok = true
		for key, member := range object {
			list = append(list, []any{key, member})
		}
	}
	if !ok || t.Kind == column.Struct && len(list) != len(t.Fields) {
		return "", false
	}
	members := make([]string, len(list))
	for i, member := range list {
		switch t.Kind {
		case column.Struct:
			members[i] = canonical(t.Fields[i].Type, member)
		case column.List:
			members[i] = canonical(t.Fields[0].Type, member)
		default:
			pair, _ := member.([]any)
			if len(pair) != 2 {
				return "", false
			}
			members[i] = canonical(t.Fields[0].Type, pair[0]) + ": " + canonical(t.Fields[1].Type, pair[1])
		}
	}
	return bracketed(t, members), true
}

func canonicalScalar(t *column.Type, text string) (string, bool) {
	switch t.Kind {
	case column.String, column.Char, column.Varchar:
		return strconv.Quote(text), true
	case column.Boolean:
		return strings.ToLower(text), true
	case column.Binary:
		data, err := base64.StdEncoding.DecodeString(text)
		return fmt.Sprintf("%x", data), err == nil
	case column.Float, column.Double:
		f, err := strconv.ParseFloat(text, 64)
		if t.Kind == column.Float {
			f, err = strconv.ParseFloat(text, 32)
		}
		v := column.NewVector(t)
		v.AppendFloat(f)
		return string(v.Format(nil, 0)), err == nil
	case column.Decimal:
		number, ok := new(big.Rat).SetString(text)
		if !ok {
			return "", false
		}
		digits, _ := number.FloatPrec()
		return number.FloatString(t.Scale), digits <= t.Scale
	case column.Timestamp, column.Instant:
		return canonicalTime(t, text)
	default:
		return text, true
	}
}

func canonicalTime(t *column.Type, text string) (string, bool) {
	text = strings.Replace(strings.Replace(text, " UTC", "Z", 1), "T", " ", 1)
	for _, offset := range []string{"", "Z07:00", "Z07:00:00", "Z07"} {
		if parsed, err := time.Parse(timeLayout+offset, text); err == nil {
			if t.Kind == column.Instant {
				parsed = parsed.UTC()
			}
			return parsed.Format(timeLayout), true
		}
	}
	return "", false
}
