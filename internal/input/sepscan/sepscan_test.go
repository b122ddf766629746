package sepscan

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var csv = Chars{Delimiter: ',', LineEnd: '\n', Quote: '"'}

func byteByByte(data []byte) (positions []int32, r Result) {
	inside, closed := false, false
	for i, c := range data {
		isSeparator := !inside && (c == ',' || c == '\n')
		r.Irregular = r.Irregular || closed && !isSeparator && c != '"' && c != '\r' || !inside && c == '\r' && data[i+1] != '\n'
		switch {
		case isSeparator:
			positions = append(positions, int32(i))
			r.Records += bytes.Count(data[i:i+1], []byte("\n"))
		case c == '"' && !inside:
			r.Quotes, r.DoubledQuotes = true, r.DoubledQuotes || closed
			r.Irregular = r.Irregular || !closed && i > 0 && data[i-1] != ',' && data[i-1] != '\n'
		}
		r.QuotedLineEnds, r.NonASCII = r.QuotedLineEnds || inside && c == '\n', r.NonASCII || c >= 0x80
		closed, inside = inside && c == '"', inside != (c == '"')
	}
	return positions, r
}

func TestKernelsAgreeWithAByteLoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	fields := []string{",", ",", "abc,", "\n", "x\r\n", `"a,b",`, strings.Repeat("y", 70) + ",", `"",`, `"q""q"` + "\r\n", "\"a\nb\",", "é,", `"`, "\r", `"a"b`}
	regular := 0
	for range 20000 {
		var data []byte
		choices := fields[:1+rng.IntN(len(fields))]
		for range rng.IntN(90) {
			data = append(data, choices[rng.IntN(len(choices))]...)
		}
		data = append(data, '\n')
		wantPositions, want := byteByByte(data)
		if !want.Irregular {
			regular++
		}
		for name, k := range map[string]kernel{"portable": scanPortable, "chosen": scanGroups} {
			if positions, got := scan(nil, data, csv, k); got != want || !slices.Equal(positions, wantPositions) {
				t.Fatalf("%s kernel on %q:\ngot  %+v %v\nwant %+v %v", name, data, got, positions, want, wantPositions)
			}
		}
	}
	if regular < 10000 || regular > 19000 {
		t.Errorf("%d of the inputs were regular: both kinds should be common", regular)
	}
}
