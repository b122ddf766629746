package source

import (
	"compress/gzip"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestHashDependsOnlyOnTheBytes(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(24) {
		rng := rand.New(rand.NewPCG(seed/2, 4))
		text := strings.Repeat("# note\n", rng.IntN(900)) + "a,b\n"
		records := []string{"1,2\n", "3,\"" + strings.Repeat("x\n", rng.IntN(3000)) + "\"\n", "4," + strings.Repeat("y", rng.IntN(9000)) + "\n"}
		for len(text) < 2*headBytes {
			text += strings.Repeat(records[rng.IntN(3)], 1+rng.IntN(9))
		}
		if seed%2 == 1 {
			text = strings.Replace(text, "1,2", "2,1", 1)
		}
		pieces := writeFiles(t, text)
		want, err := Hash(t.Context(), pieces[0], Input{})
		r, readErr := readPieces(pieces, Options{Hash: true, Threads: 3, ChunkBytes: 1 + rng.IntN(20_000)})
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		if got := r.report.Files[0].Hash; got != want || seen[got] {
			t.Fatalf("seed %d: read by ranges the hash is %s, and read whole %s; seen before: %t", seed, got, want, seen[got])
		}
		seen[want] = true
	}
}

func TestHashIgnoresCompression(t *testing.T) {
	text := "a,b\n" + strings.Repeat("1,2\n", 100_000)
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(text)); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot pack the text")
	}
	pieces := writeFiles(t, text, packed.String(), packed.String()[:packed.Len()/2])
	r, err := readPieces(pieces[:2], Options{Hash: true})
	if err != nil {
		t.Fatal(err)
	}
	want := r.report.Files[0].Hash
	whole, err := Hash(t.Context(), pieces[1], Input{})
	cut, cutErr := Hash(t.Context(), pieces[2], Input{})
	if got := r.report.Files[1].Hash; got != want || whole != want || cut == want || errors.Join(err, cutErr) != nil {
		t.Errorf("plain %s, packed %s and %s (%v), cut short %s (%v)", want, got, whole, err, cut, cutErr)
	}
}
