package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/app/collect"
	"github.com/orcsmith/orcsmith/internal/app/forward"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/spool"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const (
	demoEvents     = 20_000
	demoPartitions = 4
	// The producer appends its events in this many rounds.
	demoRounds, demoRound = 300, 10 * time.Millisecond
)

// streamDemo is the whole path from a producer to a table, in one process.
type streamDemo struct {
	*app
	events       int64
	spool, topic string
	store        storage.Store
	forwarding   forward.Options
	streaming    table.StreamOptions
}

func (a *app) demoStream(ctx context.Context, dir string, events int64, kept bool) (err error) {
	d := &streamDemo{app: a, events: events, spool: filepath.Join(dir, "demo-spool")}
	location := filepath.Join(dir, "demo-stream-table")
	// An earlier demo's offsets belong to a broker that has gone.
	if err := errors.Join(os.RemoveAll(d.spool), os.RemoveAll(location)); err != nil {
		return err
	}
	if d.store, err = a.openStore(ctx, location); err != nil {
		return err
	}
	stop, err := d.startServers(ctx)
	if err != nil {
		return err
	}
	defer stop()
	// One file holds all the events, so that they can be sent again.
	writer, err := spool.Open(d.spool, demoTopic, spool.Options{FileBytes: 1 << 30, MaxBytes: 1 << 40})
	if err != nil {
		return err
	}
	defer writer.Close()
	d.forwarding.Log = a.log()
	d.streaming = table.StreamOptions{RewriteOptions: table.RewriteOptions{Key: "msisdn", Warn: a.warn}, CommitEvery: time.Second}
	fmt.Fprintf(a.stdout, "1. Start the path, with a stand-in for Kafka\n\n"+
		"  orcsmith forward %s --to %s\n  orcsmith collect --to %s\n  orcsmith stream %s --to %s --key msisdn --commit-every 1s\n",
		d.spool, d.forwarding.URL, strings.TrimSuffix(d.topic, "/"+demoTopic), d.topic, location)

	fmt.Fprintf(a.stdout, "\n2. Append %s to the spool, and query the table until all are there\n\n", countOf(events, "event"))
	if err := d.follow(ctx, writer); err != nil {
		return err
	}
	fmt.Fprint(a.stdout, "\n3. Make forward forget its offsets, so that it sends them again\n\n")
	if err := errors.Join(writer.Close(), d.sendAgain(ctx)); err != nil {
		return err
	}
	fmt.Fprint(a.stdout, "\n4. Query the table\n\n")
	if err := d.query(ctx); err != nil {
		return err
	}
	if kept {
		fmt.Fprintf(a.stdout, "\nTry: orcsmith query %q --where \"msisdn = %d\"\n", location, demoFirstNumber)
	} else {
		fmt.Fprint(a.stdout, "\nTo keep the table, name a folder: orcsmith demo DIR --stream\n")
	}
	return nil
}

// startServers starts the broker and the collector, on free ports of loopback.
func (d *streamDemo) startServers(ctx context.Context) (stop func(), err error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(demoPartitions, demoTopic))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			broker.Close()
		}
	}()
	address := kafka.Address{Brokers: broker.ListenAddrs(), Topic: demoTopic}
	options, err := kafka.ClientOptions(address, kafka.Security{})
	if err != nil {
		return nil, err
	}
	collector, err := collect.New(collect.Options{Kafka: options})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		collector.Close()
		return nil, err
	}
	d.topic, d.forwarding.URL = address.String(), "http://"+listener.Addr().String()
	ctx, cancel := context.WithCancel(ctx)
	var serving errgroup.Group
	serving.Go(func() error { return collector.Serve(ctx, listener) })
	return func() {
		cancel()
		_ = serving.Wait() // A failure shows in forward's log.
		collector.Close()
		broker.Close()
	}, nil
}

// follow runs the producer, forward and stream side by side, until a query has seen every event.
func (d *streamDemo) follow(ctx context.Context, writer *spool.Writer) error {
	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	defer stop()
	group.Go(func() error { return d.produce(ctx, writer) })
	group.Go(func() error {
		_, err := forward.Run(running, d.spool, d.forwarding)
		return err
	})
	group.Go(func() error {
		_, err := table.Stream(running, d.store, d.topic, d.streaming)
		return err
	})
	watcher := &arrivals{store: d.store}
	defer watcher.close()
	group.Go(func() error {
		defer stop()
		var seen int64
		return watcher.await(ctx, func() bool {
			if now := int64(len(watcher.delays)); now > seen {
				seen = now
				fmt.Fprintf(d.stdout, "  snapshot %d: %s\n", watcher.snapshot, countOf(seen, "row"))
			}
			return seen >= d.events
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	slices.Sort(watcher.delays)
	fmt.Fprintf(d.stdout, "  From append to query, half took under %s, and 99%% under %s\n", formatDuration(percentile(watcher.delays, 50)), formatDuration(percentile(watcher.delays, 99)))
	return nil
}

func (d *streamDemo) produce(ctx context.Context, writer *spool.Writer) error {
	rounds, perRound := time.Tick(demoRound), d.events/demoRounds+1
	for id := range d.events {
		if id%perRound == 0 {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-rounds:
			}
		}
		if err := writer.Append(demoEvent(id, time.Now())); err != nil {
			return err
		}
	}
	return nil
}

func (d *streamDemo) sendAgain(ctx context.Context) error {
	if err := os.RemoveAll(filepath.Join(d.spool, forward.OffsetsName)); err != nil {
		return err
	}
	d.forwarding.UntilEnd, d.streaming.UntilEnd = true, true
	shipped, err := forward.Run(ctx, d.spool, d.forwarding)
	if err != nil {
		return err
	}
	loaded, err := table.Stream(ctx, d.store, d.topic, d.streaming)
	if err == nil {
		fmt.Fprintf(d.stdout, "  forward sent %s, and stream dropped %s\n", countOf(shipped.Events, "event"), countOf(loaded.Repeats, "repeat"))
	}
	return err
}

func (d *streamDemo) query(ctx context.Context) error {
	t, err := table.Open(ctx, d.store, table.Options{Warn: d.warn})
	if err != nil {
		return err
	}
	defer t.Close()
	var lines [][]string
	for _, where := range []predicate.Expr{predicate.Column("id").Ge(0), predicate.Column("msisdn").Eq(demoFirstNumber)} {
		line, err := demoLookup(ctx, t, where)
		if err != nil {
			return err
		}
		lines = append(lines, line)
	}
	printTable(d.stdout, demoLookupHeader, lines)
	return nil
}
