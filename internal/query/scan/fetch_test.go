package scan

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/storage"
)

func TestFetchTradesBytesForRequests(t *testing.T) {
	const kib = 1 << 10
	data, memory := make([]byte, 8<<20), storage.NewMemory()
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	if err := memory.Put(t.Context(), "file", data); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name             string
		requestCost      int64
		held             decode.Range
		requests, wasted int64
	}{
		{"local", localRequestCost, decode.Range{}, 7, 0},
		{"remote", remoteRequestCost, decode.Range{}, 5, 70 * kib},
		{"queued", queuedRequestCost, decode.Range{}, 3, 290 * kib},
		{"the first range is held", remoteRequestCost, decode.Range{Length: 10 * kib}, 5, 30 * kib},
		{"held bytes do not split a request", remoteRequestCost, decode.Range{Offset: 20 * kib, Length: kib}, 5, 70 * kib},
	} {
		var ranges []decode.Range
		var at int64
		for _, gap := range []int64{0, 30, 2000, 100, 40, 200, 120} {
			ranges = append(ranges, decode.Range{Offset: at + gap*kib, Length: 10 * kib})
			at += gap*kib + 10*kib
		}
		store := storage.NewCounter(memory)
		f := fetcher{store: store, file: &File{Path: "file", Size: int64(len(data))}, requests: make(chan struct{}, 4), requestCost: c.requestCost}
		f.hold(c.held.Offset, data[c.held.Offset:c.held.End()])
		for range 2 { // the second finds it all held
			if err := f.fetch(t.Context(), append([]decode.Range(nil), ranges...)); err != nil {
				t.Fatal(err)
			}
		}
		if counts := store.Counts(); counts.Gets != c.requests || counts.BytesRead != 70*kib+c.wasted {
			t.Errorf("%s: %+v", c.name, counts)
		}
		for _, r := range ranges {
			got := make([]byte, r.Length)
			if _, err := f.ReadAt(got, r.Offset); err != nil || !bytes.Equal(got, data[r.Offset:r.End()]) {
				t.Errorf("%s: wrong bytes at %d (%v)", c.name, r.Offset, err)
			}
		}
	}
}
