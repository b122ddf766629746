package valuecode

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// Stored filters and lookups hold these codes, so none may ever change.
func TestStoredCodes(t *testing.T) {
	for _, c := range []struct {
		typ, value, coding string
		code               uint64
	}{
		{"boolean", "true", "integer", 1<<63 + 1},
		{"tinyint", "-1", "integer", 1<<63 - 1},
		{"decimal(38,0)", "-1", "integer", 1<<63 - 1},
		{"decimal(5,2)", "1.5", "scale2", 1<<63 + 150},
		{"date", "1970-01-03", "date", 1<<63 + 2},
		{"timestamp", "1970-01-01 00:00:01.5", "time", 1<<63 + 1_500_000_000},
		{"float", "1", "float", 0x3ff << 52},
		{"double", "-0.0", "float", 0},
		{"double", "NaN", "float", 0x7ff8 << 48},
		{"string", "a", "bytes", 0xe6c632b61e964e1f},
	} {
		v := columntest.Batch(t, "struct<c:"+c.typ+">", c.value).Columns[0]
		if coding, code := Coding(v.Type), Of(v, 0); coding != c.coding || code != c.code {
			t.Errorf("%s %s: got %s %#x, want %s %#x", c.typ, c.value, coding, code, c.coding, c.code)
		}
	}
}

func TestCoderReportsEveryValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	var coder Coder
	for range 40 {
		for _, v := range columntest.RandomBatch(rng, columntest.RandomSchema(rng, 5, false), 200).Columns {
			for _, from := range []int{0, 100} {
				got, want := map[uint64]bool{}, map[uint64]bool{}
				coder.Forget()
				for _, code := range coder.Append(coder.Append(nil, v, from, from+30), v, from+30, from+100) {
					got[code] = true
				}
				for row := from; row < from+100; row++ {
					if !v.IsNull(row) {
						want[Of(v, row)] = true
					}
				}
				if !maps.Equal(got, want) {
					t.Fatalf("%s: got %d codes, want %d", v.Type, len(got), len(want))
				}
			}
		}
	}
}
