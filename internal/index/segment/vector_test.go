package segment

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

// readVectors checks each run, and returns the deleted rows by path.
func readVectors(t *testing.T, store storage.Store, refs []VectorRef) (map[string]*roaring64.Bitmap, error) {
	var runs []VectorRun
	for _, ref := range refs {
		run, err := CheckVectorRun(t.Context(), store, ref)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	all := make(map[string]*roaring64.Bitmap)
	for path, v := range JoinVectors(runs) {
		var err error
		if all[path], err = v.Read(t.Context(), store, Direct(store)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func TestRunsStayFewOverThousandsOfCommits(t *testing.T) {
	const commits, perCommit = 2000, 100
	rng, store := rand.New(rand.NewPCG(1, 2)), storage.NewCounter(storage.NewMemory())
	model := make(map[string]*roaring64.Bitmap)
	var state State
	for commit := range commits {
		path, rows := fmt.Sprint("file", rng.IntN(20)), roaring64.New()
		for range perCommit {
			// A few positions need more than 32 bits.
			rows.Add(rng.Uint64N(1<<20) + uint64(rng.IntN(100)/99)<<33)
		}
		if model[path] == nil {
			model[path] = roaring64.New()
		}
		rows.AndNot(model[path])
		model[path].Or(rows)
		var dropped []string
		if commit%400 == 100 {
			dropped = []string{path}
			delete(model, path)
		}
		var err error
		if state.Vectors, err = EditVectors(t.Context(), store, state.Vectors, []Mark{{path, rows}}, dropped); err != nil || len(state.Vectors) > 5 {
			t.Fatalf("commit %d left %d runs: %v", commit, len(state.Vectors), err)
		}
	}
	if !slices.ContainsFunc(state.Vectors, func(r VectorRef) bool { return r.Size > wholeVectorRun }) {
		t.Errorf("no run is large enough to be read by range: %v", state.Vectors)
	}
	if written := store.Counts().BytesWritten / commits; written > 12<<10 {
		t.Errorf("a commit wrote %d bytes on average", written)
	}
	got, err := readVectors(t, store, state.Vectors)
	rows, digest := state.Deleted()
	for path, want := range model {
		if rows, digest = rows-int64(want.GetCardinality()), digest-digestRows(path, want); err != nil || !want.Equals(got[path]) {
			t.Fatalf("%s has other rows: %v", path, err)
		}
	}
	if len(got) != len(model) || rows != 0 || digest != 0 {
		t.Errorf("%d files for %d, and %d rows too many", len(got), len(model), rows)
	}
}

func TestAnyDamageToVectorsIsAnError(t *testing.T) {
	store := storage.NewMemory()
	refs, err := EditVectors(t.Context(), store, nil, []Mark{{"a", roaring64.BitmapOf(1, 2, 3, 70000)}, {"b", roaring64.BitmapOf(0)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := EditVectors(t.Context(), store, refs, []Mark{{"a", roaring64.BitmapOf(3, 4)}}, nil); err == nil {
		t.Error("a row was deleted twice")
	}
	object := refs[0].Object()
	sound, err := storage.ReadAll(t.Context(), store, object)
	if err != nil {
		t.Fatal(err)
	}
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		for _, data := range [][]byte{flipped, sound[:at]} {
			err := store.Put(t.Context(), object, data)
			if err == nil {
				_, err = readVectors(t, store, refs)
			}
			if !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), object) || !strings.Contains(err.Error(), "orcsmith rollback") {
				t.Fatalf("at byte %d of %d: %v", at, len(data), err)
			}
		}
	}
}
