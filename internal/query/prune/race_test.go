package prune_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/filtertest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var check = tabletest.Check

// history holds the rows that each snapshot added.
type history struct {
	sync.Mutex
	added []*column.Batch
}

func (h *history) through(snapshot int64) []*column.Batch {
	h.Lock()
	defer h.Unlock()
	return h.added[:snapshot]
}

// compare checks one query against a naive pass over the rows of the snapshot that it read.
func (h *history) compare(t *testing.T, opened *table.Table, condition filtertest.Condition) error {
	where, err := predicate.Parse(condition.SQL)
	if err != nil {
		return err
	}
	got, stats, err := tabletest.Collect(opened.Scan(t.Context(), table.Query{Where: where}))
	if err != nil {
		return err
	}
	var want []string
	for _, rows := range h.through(stats.Tables[0].Snapshot) {
		want = append(want, columntest.Rows(condition.Filter(rows))...)
	}
	if !slices.Equal(tabletest.Sorted(got), tabletest.Sorted(want)) {
		return fmt.Errorf("%s: got %d rows, want %d", condition.SQL, len(got), len(want))
	}
	return nil
}

// TestReadersRefreshesAndEvictions is meant for the race detector.
func TestReadersRefreshesAndEvictions(t *testing.T) {
	const commits, readers, queriesPerCommit = 10, 4, 24
	rng, store, h := rand.New(rand.NewPCG(5, 1)), storage.NewMemory(), new(history)
	def := layout.Definition{Key: "caller", Bloom: []string{"caller", "cell"}, Lookups: []string{"session"}}
	commit := func() {
		rows := tabletest.Ints("caller,cell,session", 200, func(int64) []int64 { return []int64{rng.Int64N(5000), rng.Int64N(900), rng.Int64N(3000)} })
		h.Lock()
		h.added = append(h.added, rows)
		h.Unlock()
		tabletest.Append(t, store, def, rows, tabletest.Sizes{File: 100, Stripe: 50, Group: 25})
	}
	commit()
	// The memory holds only a few blocks.
	opened, err := table.Open(t.Context(), store, table.Options{CacheBytes: 6 << 10, CacheDir: t.TempDir(), Warn: func(m string) { t.Error(m) }})
	check(t, err)
	defer opened.Close()

	var refreshes atomic.Int64
	turns := make(chan struct{}, queriesPerCommit)
	group, ctx := errgroup.WithContext(t.Context())
	for reader := range uint64(readers) {
		group.Go(func() error {
			rng := rand.New(rand.NewPCG(5, reader))
			for range turns {
				if rng.IntN(4) == 0 {
					refreshes.Add(1)
					if err := opened.Refresh(ctx); err != nil {
						return err
					}
				}
				if err := h.compare(t, opened, filtertest.Random(rng, h.through(1)[0])); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for n := 0; n < commits*queriesPerCommit && ctx.Err() == nil; n++ {
		if n%queriesPerCommit == 0 {
			commit()
		}
		select {
		case turns <- struct{}{}:
		case <-ctx.Done():
		}
	}
	close(turns)
	check(t, group.Wait())
	if got := opened.Snapshot(); got != commits+1 {
		t.Errorf("%d refreshes ended on snapshot %d", refreshes.Load(), got)
	}
}
