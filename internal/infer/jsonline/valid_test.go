package jsonline

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// checkValid returns whether the text is one value.
func checkValid(t *testing.T, text string) bool {
	t.Helper()
	text = strings.Trim(strings.ReplaceAll(text, "\n", ""), " \t\r")
	want := json.Valid([]byte(text))
	if got := valueEnd([]byte(text), 0, 10_000) == len(text); got != want {
		t.Fatalf("%q: got %v, want %v", text, got, want)
	}
	return want
}

var samples = []string{
	`{"a": [1, -0.5e+3, true], "b" :{"c":null,"":[ ]}, "d":{}}`, `["\"\\\/\b\f\n\r\t\u00e9\uD83D é, more than a word",false]`, `-10.25E-2`, `[[[0]],"x"]`,
}

func TestAcceptsWhatEncodingJSONDoes(t *testing.T) {
	const letters = "{}[]\",:\\ \t\r\x00\x1f\x7f\x80\xa2-+.01eEuftn_g"
	rng, valid := rand.New(rand.NewPCG(1, 1)), 0
	for range 50_000 {
		text := samples[rng.IntN(len(samples))]
		for range rng.IntN(3) {
			at, letter := rng.IntN(len(text)), rng.IntN(len(letters))
			text = text[:at] + letters[letter:letter+rng.IntN(2)] + text[at+rng.IntN(2):]
		}
		if checkValid(t, text[:len(text)-rng.IntN(8)/7*rng.IntN(len(text))]) {
			valid++
		}
	}
	if valid < 10_000 || valid > 40_000 {
		t.Errorf("%d texts were valid", valid)
	}
}

func FuzzValid(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) { checkValid(t, text) })
}
