package jsonscan

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

var keys = []string{"a", "ab", strings.Repeat("k", 40), strings.Repeat("k", 70)}

// scan returns a row for each line, with its values joined by bars and strings in brackets, or "left".
func scan(text string, portable bool) (rows []string) {
	var s Scanner
	syntax, buf := &dialect.Syntax{}, []byte(text)
	s.Reset(syntax, func(key []byte) (int, bool) {
		column := slices.Index(keys, string(key))
		return column, column >= 0
	})
	s.portable = s.portable || portable
	s.Begin(buf, len(keys), bytes.Count(buf, []byte("\n")), 1<<20)
	for at := 0; at < len(text); _, at = syntax.Line(buf, at) {
		first := s.Rows()
		at, buf = s.Scan(buf, at, len(text))
		for row := first; row < s.Rows(); row++ {
			rows = append(rows, format(&s, buf, row))
		}
		if at == len(text) {
			break
		}
		rows = append(rows, "left")
	}
	return rows
}

func format(s *Scanner, buf []byte, row int) string {
	texts := make([]string, len(keys))
	for column := range keys {
		switch v := s.Values(column, buf, nil); {
		case v.HasNulls && v.Spans[row].Len == spelling.Null:
		case len(v.Strings) > 0 && v.Strings[row]:
			texts[column] = fmt.Sprintf("<%s>", v.Spans[row].Of(buf))
		default:
			texts[column] = string(v.Spans[row].Of(buf))
		}
	}
	return strings.Join(texts, "|")
}

func TestTakesSoundLinesAndLeavesOthers(t *testing.T) {
	var text string
	var want []string
	for _, c := range [][2]string{
		{`{"a":12,"ab":"12"}`, "12|<12>||"},
		{`{"ab": "x,y", "a": -1.5e3}` + "\r", "-1.5e3|<x,y>||"},
		{`{ "a" : null , "a\u0062":"\u00e9\"" } `, `|<é">||`},
		{`{"ab":{"a":[1,2]},"a":false}`, `false|{"a":[1,2]}||`},
		{`{"` + keys[3] + `":true,"` + keys[2] + `":""}`, "||<>|true"},
		{`{"ab":"x","a":1,"a":1}`, "left"},
		{`{"a":null,"a":1}`, "left"},
		{`{"a":1,"new":1}`, "left"},
		{`{"a":01}`, "left"},
		{`{"a":"x}`, "left"},
		{`{"a":1,}`, "left"},
		{`{"a":1}x`, "left"},
		{`{"a":1}`, "1|||"},
	} {
		text, want = text+c[0]+"\n", append(want, c[1])
	}
	for _, portable := range []bool{false, true} {
		if got := scan(text+text, portable); !slices.Equal(got, slices.Repeat(want, 2)) {
			t.Errorf("portable %v:\ngot  %q\nwant %q, twice", portable, got, want)
		}
	}
}

func TestAssemblyAgreesWithGo(t *testing.T) {
	const letters = "{}\",:\\ \r\n\x00\x80\xb0-+./019eEft"
	values := []string{"0", "-12", "10.25", "1e-5", "2E+10", strings.Repeat("7", 32), "null", "true", "false", `""`, `"a,b"`, `"` + strings.Repeat("x", 32) + `"`, "[1,2]"}
	for seed := range uint64(1000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var text string
		for range 40 {
			var members []string
			for range 1 + rng.IntN(3) {
				members = append(members, fmt.Sprintf("%q:%s", keys[rng.IntN(len(keys))], values[rng.IntN(len(values))]))
			}
			line := "{" + strings.Join(members, ",") + "}"
			// Most damage is near the end, where the last value is.
			at, letter := len(line)-1-rng.IntN(1+rng.IntN(len(line)))/(1+rng.IntN(8)), rng.IntN(len(letters))
			text += line[:at] + letters[letter:letter+rng.IntN(2)] + line[at+rng.IntN(2):] + "\n"
		}
		if got, want := scan(text, false), scan(text, true); !slices.Equal(got, want) {
			t.Fatalf("seed %d on %q:\ngot  %q\nwant %q", seed, text, got, want)
		}
	}
}
