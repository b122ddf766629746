package cdrgen_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// generate returns each column's values by name, and the size of the text.
func generate(t *testing.T, options cdrgen.Options) (map[string][]string, int) {
	t.Helper()
	var text bytes.Buffer
	if err := cdrgen.Write(t.Context(), &text, options); err != nil {
		t.Fatal(err)
	}
	size := text.Len()
	records, err := csv.NewReader(&text).ReadAll()
	if err != nil || int64(len(records)) != options.Rows+1 || !slices.Equal(records[0], cdrgen.Columns()) {
		t.Fatalf("%+v gave %d lines, %v", options, len(records), err)
	}
	columns := map[string][]string{}
	for _, record := range records[1:] {
		for c, name := range records[0] {
			columns[name] = append(columns[name], record[c])
		}
	}
	return columns, size
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func TestStructure(t *testing.T) {
	const rows = 30_000
	columns, size := generate(t, cdrgen.Options{Rows: rows, Seed: 7})
	for what, ratio := range map[string]float64{
		"260 bytes a row":      float64(size) / rows / 260,
		"60 rows a subscriber": rows / float64(len(distinct(columns["msisdn"]))) / 60,
		"12 rows a session":    rows / float64(len(distinct(columns["session_id"]))) / 12,
	} {
		if ratio < 0.88 || ratio > 1.12 {
			t.Errorf("want about %s, got %.2f of that", what, ratio)
		}
	}
	for from, fixed := range map[string]string{
		"msisdn": "imsi iccid imei handset plan", "imsi": "msisdn", "session_id": "msisdn ip_address gateway", "cell_id": "area_code region",
	} {
		for to := range strings.FieldsSeq(fixed) {
			seen := map[string]string{}
			for row, value := range columns[from] {
				if earlier, ok := seen[value]; ok && earlier != columns[to][row] {
					t.Fatalf("%s %s has the %s %s and %s", from, value, to, earlier, columns[to][row])
				}
				seen[value] = columns[to][row]
			}
		}
	}
	if !slices.IsSorted(columns["event_time"]) {
		t.Error("the rows are not in order of time")
	}
}

func TestSeedAndDay(t *testing.T) {
	first, _ := generate(t, cdrgen.Options{Rows: 3000, Seed: 1})
	if again, _ := generate(t, cdrgen.Options{Rows: 3000, Seed: 1}); !reflect.DeepEqual(first, again) {
		t.Error("equal options gave different rows")
	}
	shared := func(other map[string][]string, name string) int {
		return len(distinct(first[name])) + len(distinct(other[name])) - len(distinct(slices.Concat(first[name], other[name])))
	}
	if other, _ := generate(t, cdrgen.Options{Rows: 3000, Seed: 2}); shared(other, "msisdn") > 0 {
		t.Error("another seed gave the same subscribers")
	}
	options := cdrgen.Options{Rows: 3000, Seed: 1, Day: 40}
	later, _ := generate(t, options)
	if shared(later, "msisdn") < 30 || shared(later, "session_id") > 0 {
		t.Error("another day should have new sessions of the same subscribers")
	}
	for _, at := range later["event_time"] {
		if !strings.HasPrefix(at, options.Date().Format(time.DateOnly)) {
			t.Fatalf("%s is not on day 40", at)
		}
	}
}

func TestEdgesOfTheOptions(t *testing.T) {
	for _, rows := range []int64{0, 1, 59, 61} {
		generate(t, cdrgen.Options{Rows: rows, Day: cdrgen.MaxDay})
	}
	for _, options := range []cdrgen.Options{{Rows: -1}, {Day: -1}, {Day: cdrgen.MaxDay + 1}} {
		if err := cdrgen.Write(t.Context(), new(bytes.Buffer), options); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}
