package stream_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func TestEachTableOfAFanOutTakesItsRowsOnce(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 2)
	for i := range 6 {
		f.send(int32(i%2), fmt.Sprintf(`{"app":{"name":"x"},"events":[{"kind":"sms","id":%d},{"kind":"voice","id":%d,"seconds":3}]}`, i, 10+i))
	}
	f.send(0, "bad", "", `{"events":[{"id":20}]}`)
	// The second run cuts its commits elsewhere, so some tables are in the middle of one.
	for n, struck := 1, true; struck; n += 5 {
		f.store = storage.NewMemory()
		options, faulty := toEnd(), faultstore.At(f.store, n, faultstore.Crash)
		options.Input.FanOut, options.Input.Unnest, options.Input.Flatten, options.Input.ArrivalTime = "kind", "events", true, "arrived"
		options.Key, options.NoUpkeep = "id", true
		first := options
		ctx, cancel := context.WithCancel(t.Context())
		first.CommitBytes, first.OnFailure = 1500, cancel
		_, err := table.Stream(ctx, faulty, f.URL(topic), first)
		if cancel(); err != nil && !faulty.Struck() {
			t.Fatal(err)
		}
		f.run(options)
		for name, want := range map[string][]string{"sms": ids(0, 6), "voice": ids(10, 16), source.RestTable: ids(20, 21)} {
			if got := rowsOf(t, source.Subfolder(f.store, name), "id"); !slices.Equal(got, want) {
				t.Fatalf("after a crash at request %d, %s has %v", n, name, got)
			}
		}
		if bad := badOf(t, source.Subfolder(f.store, source.RestTable), "line"); !slices.Equal(bad, ids(3, 5)) {
			t.Fatalf("after a crash at request %d, the quarantine has %v", n, bad)
		}
		struck = faulty.Struck()
	}
	f.send(1, `{"events":[{"kind":"sms","id":6}]}`)
	if report := f.run(toEnd()); len(report.Tables) != 2 || report.Tables[1].RowsWritten != 1 {
		t.Errorf("with the remembered flags: %+v", report)
	}
	misspelled := toEnd()
	f.store, misspelled.Input.FanOut = storage.NewMemory(), "knid"
	if _, err := f.try(misspelled); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("with a wrong column: %v", err)
	}
}
