package coded

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
)

func TestExpandGivesEachRowsText(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var reused column.Strings
	for range 500 {
		v := &column.Vector{Type: &column.Type{Kind: column.String}, Dict: new(column.Strings)}
		longest, nulls := rng.IntN(stride+4), rng.IntN(2) == 0
		for entry := range rng.IntN(12) {
			v.Dict.Append(bytes.Repeat([]byte{'a' + byte(entry)}, rng.IntN(longest+1)))
		}
		var want column.Strings
		for row := range rng.IntN(40) {
			if v.Dict.Len() == 0 || nulls && rng.IntN(3) == 0 {
				v.AppendNulls(1)
				want.Append(nil)
				continue
			}
			v.Codes = append(v.Codes, rng.Int32N(int32(v.Dict.Len())))
			v.Extend(1)
			want.Append(v.Bytes(row))
		}
		if !Expand(&reused, v) || reused.Len() != v.Len || !bytes.Equal(reused.Data, want.Data) {
			t.Fatalf("got %d rows of %q, want %d of %q", reused.Len(), reused.Data, v.Len, want.Data)
		}
		for row := range v.Len {
			if !bytes.Equal(reused.At(row), want.At(row)) {
				t.Fatalf("row %d: got %q, want %q", row, reused.At(row), want.At(row))
			}
		}
	}
}
