package encode_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// words returns strings that are drawn at random from so many distinct ones.
func words(t *testing.T, typ string, rows, distinct int) *column.Vector {
	rng := newRand(distinct)
	return generate(t, typ, rows, func(v *column.Vector, _ int) {
		v.AppendBytes(fmt.Appendf(nil, "%x", uint64(1+rng.IntN(distinct))*0x9e3779b97f4a7c15))
	})
}

func TestADictionaryIsUsedWhereItPays(t *testing.T) {
	lateUnique := words(t, "string", 100, 1<<40)
	lateUnique.AppendNulls(2500)
	lateUnique.AppendRange(words(t, "string", 3000, 1<<41), 0, 3000)
	for name, c := range map[string]struct {
		v    *column.Vector
		want meta.Encoding
	}{
		"few values":                  {words(t, "string", 5000, 20), meta.Encoding{Kind: meta.DictionaryV2, DictionarySize: 20}},
		"many values in many rows":    {words(t, "string", 40_000, 1000), meta.Encoding{Kind: meta.DictionaryV2, DictionarySize: 1000}},
		"distinct values":             {words(t, "string", 5000, 1<<40), meta.Encoding{Kind: meta.DirectV2}},
		"distinct values, with a gap": {lateUnique, meta.Encoding{Kind: meta.DirectV2}},
		"one row":                     {words(t, "string", 1, 1), meta.Encoding{Kind: meta.DirectV2}},
		"binary":                      {words(t, "binary", 5000, 20), meta.Encoding{Kind: meta.DirectV2}},
	} {
		t.Run(name, func(t *testing.T) {
			s := encodeStripe(t, c.v, 1000)
			s.wantRows(rowsOf(c.v))
			if s.part.Encoding != c.want {
				t.Errorf("got %+v, want %+v", s.part.Encoding, c.want)
			}
		})
	}
}

func TestADroppedDictionaryIsTriedAgainAfterAPause(t *testing.T) {
	w, few := newWriter(t, usualConfig(), typeOf(t, "string"), 1000, false), words(t, "string", 2000, 5)
	var got []bool
	for _, v := range []*column.Vector{few, words(t, "string", 2000, 1<<40), few, few, few} {
		s := w.stripe(v)
		s.wantRows(rowsOf(v))
		got = append(got, s.part.Encoding.Kind.HasDictionary())
	}
	if want := []bool{true, false, false, false, true}; !slices.Equal(got, want) {
		t.Errorf("stripes with a dictionary: got %v, want %v", got, want)
	}
}

func TestAbandoningADictionaryAtAnyPointKeepsTheRows(t *testing.T) {
	for seed := range 30 {
		rng := newRand(seed)
		typ := typeOf(t, pick(rng, "string", "array<string>", "struct<a:string>"))
		v, w := randomVector(rng, typ, 900), newWriter(t, randomConfig(rng), typ, 100, false)
		pieces, abandoned := 1+rng.IntN(9), 0
		w.rng, w.afterPiece = rng, func() {
			if pieces--; pieces == 0 {
				for _, d := range w.AppendDictionaries(nil, &w.scratch) {
					check(t, d.Abandon(&w.scratch))
					abandoned++
				}
			}
		}
		s := w.stripe(v)
		s.wantRows(rowsOf(v))
		if last := s.Footer.Encodings[len(s.Footer.Encodings)-1]; abandoned != 1 || last.Kind != meta.DirectV2 {
			t.Errorf("seed %d: abandoned %d dictionaries, and wrote %v", seed, abandoned, last.Kind)
		}
	}
}

func TestTheInputsDictionaryMayChangeOrGrow(t *testing.T) {
	typ := typeOf(t, "string")
	w := newWriter(t, usualConfig(), typ, 200, false)
	v := &column.Vector{Type: typ, Len: 1000, Dict: &vectorOf(t, "string", "a", "b").Strings, Codes: make([]int32, 1000)}
	other := &vectorOf(t, "string", "b", "a", "unused", "c").Strings
	var want []string
	for group, entries := range []string{"ab", "abd", "ba?c", "abd", "ba?c"} {
		for row := range 200 {
			code := row % len(entries)
			if entries[code] == '?' {
				code = 0
			}
			v.Codes[group*200+row], want = int32(code), append(want, entries[code:code+1])
		}
	}
	group := 0
	w.afterPiece = func() {
		if group++; group == 1 {
			v.Dict.Append([]byte("d"))
		} else {
			v.Dict, other = other, v.Dict
		}
	}
	s := w.stripe(v)
	s.wantRows(want)
	if s.part.Encoding.DictionarySize != 4 || s.part.Statistics.String.Max.Value != "d" {
		t.Errorf("got %+v and %+v, want only the entries in use", s.part.Encoding, s.part.Statistics.String)
	}
}
