package enginetest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

func TestARouteChangesWhichRowsMatch(t *testing.T) {
	const micro = "2026-03-02 10:00:00.000001"
	rows := columntest.Batch(t, "struct<f:double,ts:timestamp>",
		"1|2026-03-02 10:00:00.000000999", "Infinity|"+micro, "NaN|"+micro+"999", "NULL|NULL")
	for _, c := range []struct{ column, op, value, want, negated string }{
		{"f", ">", "1", "[1]", "[0 2]"},
		{"f", "!=", "1", "[1 2]", "[0]"},
		{"f", "<=", "NaN", "[]", "[0 1 2]"},
		{"f", "!=", "NaN", "[0 1 2]", "[]"},
		{"ts", "in", micro, "[1 2]", "[0]"},
		{"ts", "!=", micro, "[0]", "[1 2]"},
		{"ts", ">", micro, "[]", "[0 1 2]"},
		{"ts", "<", micro, "[0]", "[1 2]"},
	} {
		f := Filter{Op: c.op, Column: c.column, Type: rows.Schema.Fields[rows.Schema.Index(c.column)].Type, Values: []string{c.value}}
		for want, f := range map[string]Filter{c.want: f, c.negated: {Op: "not", Args: []Filter{f}}} {
			matcher, err := tabletest.Where(t, Route{Micros: true, IEEE: true}.asOurs(f).String()).Bind(rows.Schema)
			tabletest.Check(t, err)
			if got := fmt.Sprint(matcher.Select(rows)); got != want {
				t.Errorf("%s: got rows %s, want %s", f, got, want)
			}
		}
	}
}

func TestOnlyEqualValuesAreSpelledAlike(t *testing.T) {
	for _, c := range []struct{ orcType, value, same, other string }{
		{"double", `-0.0`, `"-0"`, `0`},
		{"float", `0.10000000149011612`, `"1.0E-1"`, `0.1000001`},
		{"decimal(9,2)", `"1.50"`, `"15E-1"`, `"1.501"`},
		{"string", `"null"`, `"null"`, `null`},
		{"timestamp", `"2026-03-02 10:00:00.500"`, `"2026-03-02T10:00:00.5+01:00"`, `"2026-03-02 10:00:00.500000001"`},
		{"timestamp with local time zone", `"2026-03-02 10:00:00 UTC"`, `"2026-03-02T11:00:00+01:00"`, `"2026-03-02T10:00:00+01:00"`},
		{"map<string,int>", `{"a": 1, "b": null}`, `[["b", null], ["a", "1"]]`, `{"a": 1}`},
		{"struct<x:int,y:array<int>>", `{"x": 1, "y": []}`, `[1, []]`, `[1, null]`},
	} {
		orcType, err := column.ParseType(c.orcType)
		tabletest.Check(t, err)
		spell := func(text string) string {
			var value any
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			tabletest.Check(t, decoder.Decode(&value))
			return canonical(orcType, value)
		}
		if value := spell(c.value); value != spell(c.same) || value == spell(c.other) {
			t.Errorf("%s: got %s, %s and %s", c.orcType, value, spell(c.same), spell(c.other))
		}
	}
}
