package orcreader_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/orcreader"
)

func open(t testing.TB, path string) *orcreader.Reader {
	r, err := orcreader.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func TestExamplesReadToTheirExpectedRows(t *testing.T) {
	for _, path := range orctest.Examples(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			name := strings.TrimSuffix(filepath.Base(path), ".orc") + ".jsn.gz"
			packed, err := os.Open(filepath.Join(filepath.Dir(path), "expected", name))
			if errors.Is(err, os.ErrNotExist) {
				countRows(t, open(t, path)) // The interop test compares these with ORC C++.
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			defer packed.Close()
			lines, err := gzip.NewReader(packed)
			if err != nil {
				t.Fatal(err)
			}
			compareWithJSON(t, path, lines)
		})
	}
}

func countRows(t *testing.T, r *orcreader.Reader) {
	var rows int64
	for batch, err := range r.Scan(orcreader.Selection{}) {
		if err != nil {
			t.Fatal(err)
		}
		rows += int64(batch.Len)
	}
	if rows != r.Rows() {
		t.Errorf("read %d rows of %d", rows, r.Rows())
	}
}

func TestExampleFromTheFutureIsRefused(t *testing.T) {
	_, err := orcreader.Open(filepath.Join(orctest.ExamplesFolder(t), "version1999.orc"))
	if !errors.Is(err, orcreader.ErrInvalid) || !strings.Contains(err.Error(), "version1999.orc: ORC format version 19.99") {
		t.Errorf("got %v", err)
	}
}

func TestExampleOfHive11KeepsEveryDecimalDigit(t *testing.T) {
	r := open(t, filepath.Join(orctest.ExamplesFolder(t), "orc-file-11-format.orc"))
	rows := readRows(t, r, orcreader.Selection{Columns: []string{"decimal1"}})
	if want := "12345678.654745600000000000"; rows[0] != want {
		t.Errorf("got %s, want %s", rows[0], want)
	}
}

func TestExamplesSeekToTheSameRows(t *testing.T) {
	const mostRows = 100_000
	for _, path := range orctest.Examples(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := open(t, path)
			rng := rand.New(rand.NewPCG(1, 2))
			for i, stripe := range r.Stripes() {
				if stripe.FirstRow < mostRows {
					checkSeeks(t, rng, r, i)
				}
			}
		})
	}
}

// compareWithJSON checks a file against rows as ORC C++ prints them.
func compareWithJSON(t *testing.T, path string, lines io.Reader) {
	r, expected, row := open(t, path), json.NewDecoder(lines), 0
	expected.UseNumber()
	for batch, err := range r.Scan(orcreader.Selection{}) {
		if err != nil {
			t.Fatal(err)
		}
		root := &column.Vector{Type: &column.Type{Kind: column.Struct, Fields: batch.Schema.Fields}, Children: batch.Columns}
		for i := range batch.Len {
			var want any
			if err := expected.Decode(&want); err != nil {
				t.Fatalf("row %d: %v", row, err)
			}
			v := root
			if _, isStruct := want.(map[string]any); !isStruct {
				v = batch.Columns[0]
			}
			if !sameValue(v, i, want) {
				t.Fatalf("row %d:\n got %s\nwant %v", row, v.Format(nil, i), want)
			}
			row++
		}
	}
	if expected.More() {
		t.Errorf("the file ends early, after %d rows", row)
	}
}

func sameValue(v *column.Vector, i int, want any) bool {
	if v.IsNull(i) || want == nil {
		return v.IsNull(i) && want == nil
	}
	object, _ := want.(map[string]any)
	list, _ := want.([]any)
	switch v.Type.Kind {
	case column.Struct:
		for c, f := range v.Type.Fields {
			if !sameValue(v.Children[c], i, object[f.Name]) {
				return false
			}
		}
		return len(object) == len(v.Children)
	case column.List, column.Map:
		return sameElements(v, int(v.Offsets[i]), int(v.Offsets[i+1]), list)
	case column.Union:
		return fmt.Sprint(v.Tags[i]) == fmt.Sprint(object["tag"]) && sameValue(v.Children[v.Tags[i]], i, object["value"])
	case column.Binary:
		return fmt.Sprintf("%d", v.Bytes(i)) == fmt.Sprint(list)
	case column.Float, column.Double:
		return sameFloat(v, i, fmt.Sprint(want))
	case column.Decimal:
		return sameDecimal(string(v.Format(nil, i)), fmt.Sprint(want))
	case column.Timestamp, column.Instant:
		return string(v.Format(nil, i)) == strings.TrimSuffix(fmt.Sprint(want), ".0")
	default:
		return string(v.Format(nil, i)) == fmt.Sprint(want)
	}
}

func sameElements(v *column.Vector, from, to int, want []any) bool {
	if len(want) != to-from {
		return false
	}
	for j, element := range want {
		if entry, _ := element.(map[string]any); v.Type.Kind == column.Map {
			if !sameValue(v.Children[0], from+j, entry["key"]) || !sameValue(v.Children[1], from+j, entry["value"]) {
				return false
			}
		} else if !sameValue(v.Children[0], from+j, element) {
			return false
		}
	}
	return true
}

// sameFloat allows for the 7 or 14 digits that ORC C++ prints.
func sameFloat(v *column.Vector, i int, text string) bool {
	tolerance := 1e-13
	if v.Type.Kind == column.Float {
		tolerance = 1e-6
	}
	want, err := strconv.ParseFloat(text, 64)
	return err == nil && math.Abs(v.Floats[i]-want) <= tolerance*math.Abs(want)
}

// sameDecimal cuts a Hive 0.11 decimal to six places, as ORC C++ does.
func sameDecimal(got, want string) bool {
	const hiveScale = 6
	if _, places, _ := strings.Cut(want, "."); len(places) == hiveScale {
		got = got[:min(len(got), strings.Index(got, ".")+1+hiveScale)]
	}
	a, okA := new(big.Rat).SetString(got)
	b, okB := new(big.Rat).SetString(want)
	return okA && okB && a.Cmp(b) == 0
}
