// Package columntest builds and compares batches in tests.
package columntest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// Schema parses a schema such as struct<id:bigint>.
func Schema(t testing.TB, text string) *column.Schema {
	t.Helper()
	schema, err := column.ParseSchema(text)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// Batch builds a flat batch from rows such as "7|NULL|2026-03-02".
func Batch(t testing.TB, schema string, rows ...string) *column.Batch {
	t.Helper()
	b := column.NewBatch(Schema(t, schema))
	for _, row := range rows {
		fields := strings.Split(row, "|")
		if len(fields) != len(b.Columns) {
			t.Fatalf("row %q does not fit %s", row, schema)
		}
		for i, field := range fields {
			if field == "NULL" {
				b.Columns[i].AppendNulls(1)
			} else if err := widen.ParseValue(b.Columns[i], field); err != nil {
				t.Fatal(err)
			}
		}
		b.Len++
	}
	return b
}

// Rows returns each row in the form that Batch takes.
func Rows(b *column.Batch) []string {
	rows := make([]string, b.Len)
	var text []byte
	for i := range rows {
		text = text[:0]
		for c, v := range b.Columns {
			if c > 0 {
				text = append(text, '|')
			}
			switch {
			case v.IsNull(i):
				text = append(text, "NULL"...)
			case v.Type.Kind == column.Union:
				text = v.Format(append(strconv.AppendInt(text, int64(v.Tags[i]), 10), ':'), i)
			default:
				text = v.Format(text, i)
			}
		}
		rows[i] = string(text)
	}
	return rows
}

// EqualRows fails the test at the first row that differs.
func EqualRows(t testing.TB, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d:\n got %.500q\nwant %.500q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}
