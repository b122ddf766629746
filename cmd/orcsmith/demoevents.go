package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/wait"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const (
	demoTopic                        = "calls"
	demoFirstNumber, demoSubscribers = int64(447_700_900_000), 997
)

// demoEvent is a call record that says when it was made.
func demoEvent(id int64, now time.Time) []byte {
	return fmt.Appendf(nil, `{"id":%d,"msisdn":%d,"callee":%d,"cell":"cell-%d","seconds":%d,"roaming":%t,"sent_us":%d}`,
		id, demoFirstNumber+id%demoSubscribers, demoFirstNumber+id*31%991, id*7%120, id*13%600, id%17 == 0, now.UnixMicro())
}

// arrivals queries a table for the demo's events, and notes how long each took to get there.
type arrivals struct {
	store  storage.Store
	table  *table.Table
	delays []time.Duration

	snapshot int64
	// All events below missing have arrived. Early has those above it.
	missing int64
	early   map[int64]bool
}

func (w *arrivals) await(ctx context.Context, done func() bool) error {
	for {
		if err := w.look(ctx); err != nil && !errors.Is(err, table.ErrNoTable) {
			return err
		}
		if done() {
			return nil
		}
		if err := wait.For(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

func (w *arrivals) look(ctx context.Context) (err error) {
	if w.table == nil {
		w.early = map[int64]bool{}
		w.table, err = table.Open(ctx, w.store, table.Options{})
	} else {
		err = w.table.Refresh(ctx)
	}
	if err != nil || w.table.Snapshot() == w.snapshot || w.table.Schema().Index("id") < 0 {
		return err
	}
	w.snapshot = w.table.Snapshot()
	result, err := w.table.Scan(ctx, table.Query{Select: []string{"id", "sent_us"}, Where: predicate.Column("id").Ge(w.missing)})
	if err != nil {
		return err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			return err
		}
		now := time.Now()
		for i, id := range batch.Columns[0].Ints {
			if !w.early[id] {
				w.early[id], w.delays = true, append(w.delays, now.Sub(time.UnixMicro(batch.Columns[1].Ints[i])))
			}
		}
	}
	for ; w.early[w.missing]; w.missing++ {
		delete(w.early, w.missing)
	}
	return nil
}

func (w *arrivals) close() {
	if w.table != nil {
		w.table.Close()
	}
}

func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)*percent-1)/100]
}
