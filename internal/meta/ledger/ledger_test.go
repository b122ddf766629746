package ledger

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

func all(t *testing.T, store storage.Store, s State) ([]Entry, error) {
	t.Helper()
	var entries []Entry
	err := NewReader(store).Each(t.Context(), s, func(e Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

func TestAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	store, want := storage.NewMemory(), map[string]Entry{}
	var state State
	name := func() string { return fmt.Sprintf("/in/\xff%d.csv", rng.IntN(30_000)) }
	for number := int64(1); number <= 40; number++ {
		count := 1 + rng.IntN(100)
		if number == 3 {
			count = 12_000
		}
		batch := map[string]Entry{}
		for range count {
			e := Entry{File: name(), Status: Loaded, Hash: fmt.Sprintf("%032x", rng.Uint64()), Written: 1 + rng.Int64N(99), Snapshot: number}
			batch[e.File] = e
		}
		maps.Copy(want, batch)
		var err error
		state, err = NewReader(store).Add(t.Context(), state, fmt.Sprint(number), number, slices.Collect(maps.Values(batch)), fmt.Sprint("token", number))
		if err != nil || len(state.Runs) > 3 {
			t.Fatalf("commit %d: %d runs, error %v", number, len(state.Runs), err)
		}
	}
	var names []string
	for range 3000 {
		names = append(names, name())
	}
	reader := NewReader(store)
	got, err := reader.Files(t.Context(), state, names)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if got[name] != want[name] {
			t.Fatalf("%q: got %+v, want %+v", name, got[name], want[name])
		}
	}
	entries, err := all(t, store, state)
	if err != nil || len(entries) != len(want) {
		t.Fatalf("listed %d entries of %d, error %v", len(entries), len(want), err)
	}
	some := entries[len(entries)/2]
	if files, err := reader.Hashes(t.Context(), state, []string{some.Hash, "absent"}); err != nil || len(files) != 1 || files[some.Hash] != some.File {
		t.Errorf("Hashes = %v, %v", files, err)
	}
	for token, number := range map[string]int64{"token1": 1, "token40": 40, "token41": 0} {
		if got, err := reader.Token(t.Context(), state, token); got != number || err != nil {
			t.Errorf("%s is of snapshot %d, want %d; error %v", token, got, number, err)
		}
	}
}

func TestDamageIsNeverAWrongEntry(t *testing.T) {
	store := storage.NewMemory()
	entries := []Entry{{File: "/a", Hash: "1", Status: Loaded, Snapshot: 1}, {File: "/b", Status: SetAside, Note: "cut", Snapshot: 1}}
	state, err := NewReader(store).Add(t.Context(), State{}, "run", 1, entries, "")
	if err != nil {
		t.Fatal(err)
	}
	whole, err := storage.ReadAll(t.Context(), store, state.Runs[0].Object())
	if err != nil {
		t.Fatal(err)
	}
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 0x04
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			if err := store.Put(t.Context(), state.Runs[0].Object(), damaged); err != nil {
				t.Fatal(err)
			}
			if got, err := all(t, store, state); !errors.Is(err, fault.ErrData) && !slices.Equal(got, entries) {
				t.Fatalf("damage at byte %d: got %v, error %v", i, got, err)
			}
		}
	}
}
