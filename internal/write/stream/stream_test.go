package stream_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func TestALaterRunTakesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 3)
	if report := f.run(toEnd()); report.Commits != 0 {
		t.Fatalf("an empty topic gave %+v", report)
	}
	f.send(0, events(0, 100)...)
	f.send(2, events(100, 150)...)
	f.run(toEnd())
	f.send(1, events(150, 170)...)
	f.send(2, events(170, 200)...)
	options, lag := toEnd(), map[int32]int64(nil)
	var first map[int32]int64
	options.OnLag = func(now map[int32]int64) {
		if lag = now; first == nil {
			first = now
		}
	}
	if report := f.run(options); report.Messages != 50 || report.RowsWritten != 50 {
		t.Errorf("the second run gave %+v", report)
	}
	if !maps.Equal(first, map[int32]int64{0: 0, 1: 20, 2: 30}) || !maps.Equal(lag, map[int32]int64{0: 0, 1: 0, 2: 0}) {
		t.Errorf("the lag went from %v to %v", first, lag)
	}
	if report := f.run(toEnd()); report.Commits != 0 {
		t.Errorf("the third run gave %+v", report)
	}
	f.expect(0, 200)
}

func TestUntilEndLeavesLaterMessagesAndCommitsBySize(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 2)
	f.send(0, events(0, 300)...)
	f.send(1, events(300, 400)...)
	options := toEnd()
	more := sync.OnceFunc(func() { f.send(1, events(400, 500)...) })
	options.CommitBytes, options.OnLag = 16<<10, func(map[int32]int64) { more() }
	if report := f.run(options); report.Commits < 5 {
		t.Errorf("there were %d commits", report.Commits)
	}
	f.expect(0, 400)
	f.run(toEnd())
	f.expect(0, 500)
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	client := f.Client(kgo.TransactionalID("switch"))
	write := func(from, to int) {
		tabletest.Check(t, client.BeginTransaction())
		for _, value := range events(from, to) {
			tabletest.Check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
		}
	}
	for i, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		write(10*i, 10*i+10)
		tabletest.Check(t, client.EndTransaction(t.Context(), commit))
	}
	write(30, 40)
	if report := f.run(toEnd()); report.Messages != 10 {
		t.Errorf("got %+v", report)
	}
	f.expect(10, 20)
	tabletest.Check(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	f.run(toEnd())
	f.expect(10, 20, 30, 40)
}

func TestABacklogOfAbortedTransactionsStaysUnread(t *testing.T) {
	t.Parallel()
	const partitions, each, rounds = 4, 100, 60
	f := newFeed(t, partitions)
	client := f.Client(kgo.TransactionalID("switch"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for round := range 2 * rounds {
		tabletest.Check(t, client.BeginTransaction())
		var records []*kgo.Record
		for i, value := range events(round/2*each, round/2*each+each) {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: []byte(value)})
		}
		tabletest.Check(t, client.ProduceSync(t.Context(), records...).FirstErr())
		tabletest.Check(t, client.EndTransaction(t.Context(), round%2 == 1))
	}
	options := toEnd()
	options.CommitBytes = 256 << 10
	f.run(options)
	f.expect(0, rounds*each)
}

func TestAFaultAtAnyRequestNeitherLosesNorDoubles(t *testing.T) {
	t.Parallel()
	for _, mode := range faultstore.Modes() {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			f := newFeed(t, 2)
			f.send(0, append(events(0, 30), "bad")...)
			f.send(1, events(30, 60)...)
			for n, struck := 1, true; struck; n++ {
				f.store = storage.NewMemory()
				options, faulty := toEnd(), faultstore.At(f.store, n, mode)
				options.CommitBytes, options.NoUpkeep, options.Key = 12<<10, true, "id"
				ctx, cancel := context.WithCancel(t.Context())
				if mode == faultstore.Crash {
					options.OnFailure = cancel
				}
				if _, err := table.Stream(ctx, faulty, f.URL(topic), options); err != nil && mode != faultstore.Crash {
					t.Fatalf("request %d: %v", n, err)
				}
				if cancel(); mode == faultstore.Crash {
					f.run(toEnd())
				}
				f.expect(0, 60)
				if bad := badOf(t, f.store, "line"); !slices.Equal(bad, []string{"30"}) {
					t.Fatalf("request %d: the quarantine has %v", n, bad)
				}
				struck = faulty.Struck()
			}
		})
	}
}

func TestAConsumerThatWakesBeforeItsCommitDoublesNothing(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 2)
	f.send(0, events(0, 10)...)
	f.run(toEnd())
	f.send(0, events(10, 20)...)
	f.send(1, events(20, 30)...)
	rival := sync.OnceFunc(func() {
		f.send(0, events(30, 40)...)
		f.run(toEnd())
	})
	stale := faultstore.New(f.store, func(op faultstore.Op) faultstore.Mode {
		if op.Writes() && strings.Contains(op.Name, "snapshots/") {
			rival()
		}
		return faultstore.None
	})
	report, err := table.Stream(t.Context(), stale, f.URL(topic), toEnd())
	if err != nil || report.Messages != 0 {
		t.Errorf("the stale consumer gave %+v, %v", report, err)
	}
	f.expect(0, 40)
}

func TestRivalsAndMembersOutlastFaults(t *testing.T) {
	t.Parallel()
	const partitions, rounds, each = 4, 40, 25
	f := newFeed(t, partitions, kfake.NumBrokers(3))
	var mu sync.Mutex
	rng := rand.New(rand.NewPCG(1, 2))
	shaky := faultstore.New(f.store, func(faultstore.Op) faultstore.Mode {
		mu.Lock()
		defer mu.Unlock()
		return append(make([]faultstore.Mode, 200), faultstore.Fail, faultstore.LoseReply)[rng.IntN(202)]
	})
	start := func(group string) func() error {
		options := toEnd()
		options.Group, options.Key = group, "id"
		stop, _ := f.follow(shaky, options)
		return stop
	}
	stops := []func() error{start("g"), start("g"), start("")}
	for round := range rounds {
		f.send(int32(round%partitions), events(round*each, (round+1)*each)...)
		switch round % 10 {
		case 3:
			f.ShufflePartitionLeaders()
		case 5:
			f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch, kmsg.ListOffsets}, Err: kerr.UnknownServerError, Count: 2})
		case 9:
			f.awaitRows(int64(round * each))
			at := round / 10 % len(stops)
			tabletest.Check(t, stops[at]())
			stops[at] = start("g")
		}
	}
	f.awaitRows(rounds * each)
	for _, stop := range stops {
		tabletest.Check(t, stop())
	}
	f.expect(0, rounds*each)
}

func TestMembersOfAGroupShareThePartitions(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 4)
	f.send(0, event(0))
	f.run(toEnd())
	var taken [2]atomic.Int64
	for i := range taken {
		options := toEnd()
		options.Group, options.OnCommit = "g", func(r *table.StreamReport) { taken[i].Add(r.Messages) }
		f.follow(f.store, options)
	}
	for next := 1; taken[0].Load() == 0 || taken[1].Load() == 0; next += 4 {
		for partition := range 4 {
			f.send(int32(partition), event(next+partition))
		}
		f.awaitRows(int64(next + 4))
		f.expect(0, next+4)
	}
	// A member that is given no partition ends too.
	options := toEnd()
	options.Group = "g"
	f.run(options)
}

func TestARunningStreamFollowsARollbackAndNewPartitions(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, events(0, 10)...)
	first := f.run(toEnd()).Snapshot
	stop, _ := f.follow(f.store, toEnd())
	f.send(0, events(10, 20)...)
	f.awaitRows(20)
	eventually(t, func() bool {
		_, err := table.Rollback(t.Context(), f.store, first, table.RollbackOptions{})
		return err == nil
	})
	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: 2}}
	_, err := grow.RequestWith(t.Context(), f.Client())
	tabletest.Check(t, err)
	f.send(1, events(20, 30)...)
	f.awaitRows(30)
	tabletest.Check(t, stop())
	f.expect(0, 30)
}

func TestEventsThatWereSentTwiceAreTakenOnce(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	rng, sent := rand.New(rand.NewPCG(3, 4)), map[string]bool{}
	for range 6 {
		var records []*kgo.Record
		for range 8 {
			sender, from := rng.IntN(2), rng.IntN(90)
			for sequence := from; sequence < from+1+rng.IntN(6); sequence++ {
				sent[fmt.Sprint(100*sender+sequence)] = true
				records = append(records, &kgo.Record{Topic: topic, Value: []byte(event(100*sender + sequence)), Headers: []kgo.RecordHeader{
					{Key: kafka.SenderHeader, Value: fmt.Append(nil, "team/", sender)}, {Key: kafka.SequenceHeader, Value: fmt.Append(nil, sequence)},
				}})
			}
		}
		f.Produce(records...)
		report := f.run(toEnd())
		if got := rowsOf(t, f.store, "id"); !slices.Equal(got, slices.Sorted(maps.Keys(sent))) || report.RowsWritten+report.Repeats != int64(len(records)) {
			t.Fatalf("got %d of %d rows, and %+v", len(got), len(sent), report)
		}
	}
}

func TestUpkeepKeepsFilesAndSnapshotsFew(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, events(0, 600)...)
	options := toEnd()
	options.CommitBytes, options.Keep = 3<<10, time.Nanosecond
	report := f.run(options)
	history, err := table.History(t.Context(), f.store, table.HistoryOptions{})
	tabletest.Check(t, err)
	if last := history[len(history)-1]; report.Commits < 50 || len(history) > 3 || last.Files >= 8 {
		t.Errorf("%d commits left %d snapshots and %d files", report.Commits, len(history), last.Files)
	}
	f.expect(0, 600)
}
