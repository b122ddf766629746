package lookup

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

// written is a run in memory.
type written struct {
	object []byte
	root   *Root
}

func write(t *testing.T, files []File, sources []*Source) written {
	t.Helper()
	var object bytes.Buffer
	e, _, err := Write(t.Context(), &wire.Writer{Out: &object}, files, sources)
	if err != nil {
		t.Fatal(err)
	}
	root, err := ParseRoot(object.Bytes()[e.Offset:e.End()-wire.SumSize], e.Offset)
	if err != nil {
		t.Fatal(err)
	}
	return written{object.Bytes(), root}
}

func (w written) page(f Fence) ([]byte, error) {
	return wire.Unseal(w.object[f.Extent.Offset:f.Extent.End()], "", f.Extent.Offset)
}

func (w written) entries(t *testing.T, fences ...Fence) (entries []Entry) {
	t.Helper()
	for _, f := range fences {
		page, err := w.page(f)
		if err == nil {
			entries, err = Decode(entries, page, f, w.root.Groups())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return entries
}

// build sorts, in the least memory, two files whose groups hold the codes that next gives.
func build(t *testing.T, groups, codesPerGroup int, next func() uint64) (written, []Entry) {
	t.Helper()
	spool := &wire.Spool{Dir: t.TempDir()}
	defer spool.Close()
	sorter, codes := NewSorter(spool, 0), make([]uint64, codesPerGroup)
	var all []Entry
	for group := range uint32(groups) {
		for i := range codes {
			codes[i] = next()
			all = append(all, Entry{codes[i], group})
		}
		if err := sorter.Add(codes, group); err != nil {
			t.Fatal(err)
		}
	}
	slices.SortFunc(all, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Group, b.Group)) })
	return write(t, []File{{1, []uint32{2, 0, 1}}, {2, []uint32{uint32(groups) - 3}}}, sorter.Sources()), slices.Compact(all)
}

func TestRunsHoldWhatWasAdded(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, next := range map[string]func() uint64{
		"random":            rng.Uint64,
		"dense":             func() uint64 { return rng.Uint64N(20_000) },
		"one code in pages": func() uint64 { return 7 },
		"extremes":          func() uint64 { return []uint64{0, 1, 1 << 63, math.MaxUint64}[rng.IntN(4)] },
		"every size of gap": func() uint64 { return rng.Uint64() >> rng.IntN(64) },
	} {
		t.Run(name, func(t *testing.T) {
			run, want := build(t, 5000, 9, next)
			if got := run.entries(t, run.root.Fences...); !slices.Equal(got, want) {
				t.Fatalf("got %d entries, want %d", len(got), len(want))
			}
			for range 20 {
				code := want[rng.IntN(len(want))].Code
				other := func(e Entry) bool { return e.Code != code }
				var got []Entry
				for _, page := range run.root.Pages([]uint64{code}) {
					got = append(got, slices.DeleteFunc(run.entries(t, run.root.Fences[page]), other)...)
				}
				if !slices.Equal(got, slices.DeleteFunc(slices.Clone(want), other)) {
					t.Fatalf("the pages of code %d lack some of its groups", code)
				}
			}
		})
	}
}

func TestRandomCodesCostLittleMoreThanTheirEntropy(t *testing.T) {
	run, entries := build(t, 16, 4096, rand.New(rand.NewPCG(1, 2)).Uint64)
	least := 64 - math.Log2(float64(len(entries))) + math.Log2E + 4
	if bits := 8 * float64(len(run.object)) / float64(len(entries)); bits > least+1.5 {
		t.Errorf("an entry takes %.2f bits, and its entropy is %.2f", bits, least)
	}
}

func TestMergeLeavesOutFilesThatHaveGone(t *testing.T) {
	run, all := build(t, 10, 1000, rand.New(rand.NewPCG(1, 3)).Uint64)
	if file, stripe, within := run.root.Locate(2); file != 0 || stripe != 2 || within != 0 {
		t.Errorf("group 2 is at file %d, stripe %d, group %d", file, stripe, within)
	}
	source := &Source{Read: run.page}
	files, _ := source.Keep(run.root, 0, func(id uint64) bool { return id == 2 })
	merged := write(t, files, []*Source{source})
	var want []Entry
	for _, e := range all {
		if e.Group >= 3 {
			want = append(want, Entry{e.Code, e.Group - 3})
		}
	}
	if got := merged.entries(t, merged.root.Fences...); !slices.Equal(got, want) || len(merged.root.Files) != 1 {
		t.Errorf("got %d entries of %d files, want %d of one", len(got), len(merged.root.Files), len(want))
	}
}

func TestStoredPage(t *testing.T) {
	entries := []Entry{{10, 1}, {10, 3}, {15, 0}}
	page, fence := appendPage(nil, entries), Fence{First: 10, Last: 15}
	if want := []byte{3, 2, 2, 0x4a, 0x12}; !bytes.Equal(page, want) {
		t.Errorf("got % x, want % x", page, want)
	}
	_, cut := Decode(nil, page[:len(page)-1], fence, 4)
	_, fewGroups := Decode(nil, page, fence, 3)
	_, otherFence := Decode(nil, page, Fence{First: 10, Last: 16}, 4)
	for _, err := range []error{cut, fewGroups, otherFence} {
		if !errors.Is(err, wire.ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
}
