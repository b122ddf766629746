package voicegen

import (
	"encoding/csv"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

const testRows = 6000

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// generate returns each column's values.
func generate(t *testing.T, seed uint64, date time.Time) map[string][]string {
	t.Helper()
	var text strings.Builder
	if err := Write(t.Context(), &text, Options{Rows: testRows, Seed: seed, Date: date}); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil || len(records) != testRows+1 {
		t.Fatalf("got %d lines: %v", len(records), err)
	}
	columns := map[string][]string{}
	for _, record := range records[1:] {
		for c, name := range records[0] {
			columns[name] = append(columns[name], record[c])
		}
	}
	return columns
}

func TestTheSeedDecidesTheRecords(t *testing.T) {
	first := generate(t, 1, monday)
	if !reflect.DeepEqual(first, generate(t, 1, monday)) || slices.Equal(first["caller"], generate(t, 2, monday)["caller"]) {
		t.Error("one seed should give the same records, and another should not")
	}
	if times := first["start_time"]; slices.IsSorted(times) || slices.Min(times) < "2026-03-02" || slices.Max(times) > "2026-03-03" {
		t.Errorf("start times run from %s to %s; want them within the day, and out of order", slices.Min(times), slices.Max(times))
	}
}

func TestDaysShareSubscribersAndNoCallID(t *testing.T) {
	first, second := generate(t, 1, monday), generate(t, 1, monday.AddDate(0, 0, 1))
	if ids := slices.Compact(slices.Sorted(slices.Values(slices.Concat(first["call_id"], second["call_id"])))); len(ids) != 2*testRows {
		t.Errorf("%d records have %d ids", 2*testRows, len(ids))
	}
	served := func(day map[string][]string, row int) string {
		if kind := day["record_type"][row]; kind == OutgoingCall || kind == OutgoingSMS {
			return day["caller"][row]
		}
		return day["callee"][row]
	}
	sims, known := map[string]string{}, 0
	for row := range testRows {
		sims[served(first, row)] = first["imsi"][row]
	}
	for row := range testRows {
		if sims[served(second, row)] == second["imsi"][row] {
			known++
		}
	}
	if known < testRows*9/10 {
		t.Errorf("only %d of %d records are of a number and SIM of the day before", known, testRows)
	}
}
