package stream_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const topic = "calls"

// feed is a topic, and a table for it.
type feed struct {
	*kafkatest.Cluster
	t     testing.TB
	store storage.Store
}

func newFeed(t testing.TB, partitions int32, options ...kfake.Opt) *feed {
	return &feed{kafkatest.Start(t, append(options, kfake.SeedTopics(partitions, topic))...), t, storage.NewMemory()}
}

func (f *feed) send(partition int32, values ...string) {
	f.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	f.Produce(records...)
}

func event(id int) string { return fmt.Sprintf(`{"id":%d,"caller":"c%d"}`, id, id%7) }

func events(from, to int) (values []string) {
	for id := from; id < to; id++ {
		values = append(values, event(id))
	}
	return values
}

func toEnd() table.StreamOptions {
	return table.StreamOptions{UntilEnd: true, RewriteOptions: table.RewriteOptions{Resources: table.Resources{Memory: 256 << 20}}}
}

func (f *feed) try(options table.StreamOptions) (*table.StreamReport, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*time.Minute)
	defer cancel()
	return table.Stream(ctx, f.store, f.URL(topic), options)
}

func (f *feed) run(options table.StreamOptions) *table.StreamReport {
	f.t.Helper()
	report, err := f.try(options)
	tabletest.Check(f.t, err)
	return report
}

// follow streams until the returned function is called, which gives the stream's error.
func (f *feed) follow(store storage.Store, options table.StreamOptions) (stop func() error, ended <-chan struct{}) {
	ctx, cancel := context.WithCancel(f.t.Context())
	done := make(chan struct{})
	var err error
	options.UntilEnd, options.CommitEvery = false, 10*time.Millisecond
	go func() {
		defer close(done)
		_, err = table.Stream(ctx, store, f.URL(topic), options)
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		<-done
		return err
	})
	f.t.Cleanup(func() { _ = stop() })
	return stop, done
}

func rowsOf(t testing.TB, store storage.Store, columns ...string) []string {
	t.Helper()
	rows, _ := tabletest.Scan(t, tabletest.Open(t, store), table.Query{Select: columns})
	return tabletest.Sorted(rows)
}

func badOf(t testing.TB, store storage.Store, columns ...string) []string {
	t.Helper()
	rows, _, err := tabletest.Collect(tabletest.Open(t, store).Quarantine(t.Context(), table.Query{Select: columns}))
	tabletest.Check(t, err)
	return tabletest.Sorted(rows)
}

// ids lists those in each range from a bound to the next, as a scan prints them.
func ids(bounds ...int) (all []string) {
	for pair := range slices.Chunk(bounds, 2) {
		for id := pair[0]; id < pair[1]; id++ {
			all = append(all, fmt.Sprint(id))
		}
	}
	return tabletest.Sorted(all)
}

func (f *feed) expect(bounds ...int) {
	f.t.Helper()
	if got, want := rowsOf(f.t, f.store, "id"), ids(bounds...); !slices.Equal(got, want) {
		f.t.Fatalf("the table has %d rows, and not the %d of %v: %v", len(got), len(want), bounds, got[:min(len(got), 40)])
	}
}

func (f *feed) awaitRows(n int64) {
	f.t.Helper()
	eventually(f.t, func() bool {
		history, err := table.History(f.t.Context(), f.store, table.HistoryOptions{Last: 1})
		return err == nil && history[0].Rows >= n
	})
}

func eventually(t testing.TB, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}
