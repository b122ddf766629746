package stream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/wait"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

const (
	// A killed member of a group holds its partitions for sessionTimeout.
	sessionTimeout = 10 * time.Second
	fetchWait      = 500 * time.Millisecond
	// Compressed messages grow, so a fetch is a small part of a commit.
	fetchShare, minFetch, maxFetch = 16, 64 << 10, 50 << 20
	// A partition may take its share of a fetch, but at least that of one in fairPartitions.
	fairPartitions, maxPartitionFetch = 8, 1 << 20
)

// errMoved means that the topic or the table is no longer where the consumer thinks.
// A new consumer finds out what that means.
var errMoved = errors.New("the offsets have moved")

// consumer fetches one life of a topic into a buffer.
type consumer struct {
	*stream
	*buffer
	topic  kafka.Topic
	client *kgo.Client
	stop   context.CancelCauseFunc
}

// connect starts at the table's positions. Kafka's own record of a group's offsets is never used.
func (c *consumer) connect(ctx context.Context) (err error) {
	options := append(slices.Concat(c.clientOptions, c.fetchLimits()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		// The marks of transactions take offsets too, and a partition may end with one.
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(fetchWait))
	if c.Group == "" {
		offsets, err := c.assign(ctx, slices.Collect(maps.Keys(c.topic.Partitions)))
		if err != nil {
			return err
		}
		options = append(options, kgo.ConsumePartitions(offsets))
	} else {
		options = append(options, c.groupOptions()...)
	}
	c.client, err = kgo.NewClient(options...)
	return err
}

// fetchLimits bound a fetch by its partitions' shares where that is enough. A limit on the whole starves the later
// partitions of each fetch, and kfake forgets the aborted transactions of the partition at which it reaches one.
func (c *consumer) fetchLimits() []kgo.Opt {
	whole, partitions := max(c.commitBytes/fetchShare, minFetch), int64(len(c.topic.Partitions))
	each := min(whole/min(max(partitions, 1), fairPartitions), maxPartitionFetch)
	limits := []kgo.Opt{kgo.FetchMaxPartitionBytes(int32(each))}
	if each*partitions > whole {
		limits = append(limits, kgo.FetchMaxBytes(int32(min(whole, maxFetch))))
	}
	return limits
}

func (c *consumer) groupOptions() []kgo.Opt {
	revoke := func(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
		for _, partition := range lost[c.Address.Topic] {
			c.close(partition)
		}
	}
	return []kgo.Opt{
		kgo.ConsumerGroup(c.Group), kgo.ConsumeTopics(c.Address.Topic), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(sessionTimeout / 10),
		// Otherwise a fetch from before a rebalance could be taken for one from the new position.
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsRevoked(revoke), kgo.OnPartitionsLost(revoke),
		kgo.AdjustFetchOffsetsFn(func(ctx context.Context, given map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			offsets, err := c.assign(ctx, slices.Collect(maps.Keys(given[c.Address.Topic])))
			if err != nil {
				c.stop(err)
			}
			return offsets, err
		}),
	}
}

// assign opens some partitions, and returns the offsets to fetch.
func (c *consumer) assign(ctx context.Context, partitions []int32) (map[string]map[int32]kgo.Offset, error) {
	base, err := snapshot.Latest(ctx, c.sink.home)
	if err != nil && !errors.Is(err, snapshot.ErrNoTable) {
		return nil, err
	}
	stored, err := positionsIn(base, c.Address.Topic)
	if err != nil {
		return nil, err
	}
	// The brokers are asked after the table, or a rival's commit could seem to be past their end.
	topic, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	if !sameTopic(topic, c.topic) {
		return nil, errMoved
	}
	offsets := make(map[int32]kgo.Offset)
	for _, partition := range slices.Sorted(slices.Values(partitions)) {
		next, gap := resume(stored[partition], topic.ID, c.uncut(partition, stored[partition], topic.Partitions[partition]))
		if gap != "" && !c.AcceptGap {
			return nil, fault.Data("%s, partition %d: %s. Nothing was changed. To go on from offset %d, give --accept-gap", c.Address, partition, gap, next.offset)
		} else if gap != "" {
			c.warnf("%s, partition %d: %s; going on from offset %d", c.Address, partition, gap, next.offset)
		}
		c.open(partition, stored[partition], next)
		offsets[partition] = kgo.NewOffset().At(next.offset).WithEpoch(next.epoch)
	}
	c.progress.noteStored(stored)
	c.signalIfFetched()
	return map[string]map[int32]kgo.Offset{c.Address.Topic: offsets}, nil
}

// uncut returns the part of a partition that is as it was when the table read it.
func (c *consumer) uncut(partition int32, stored position, held kafka.Extent) kafka.Extent {
	if cut, ok := c.cuts.Load(partition); ok && cut.(position).life == stored.life && cut.(position).epoch >= stored.epoch {
		held.End = min(held.End, cut.(position).offset)
	}
	return held
}

func sameTopic(a, b kafka.Topic) bool {
	return a.ID == b.ID && len(a.Partitions) == len(b.Partitions)
}

// fetch fills the buffer until something goes wrong.
func (c *consumer) fetch(ctx context.Context) (err error) {
	for err == nil {
		if err = c.awaitRoom(ctx); err != nil {
			break
		}
		err = c.takeAll(c.client.PollFetches(ctx))
		c.client.AllowRebalance()
	}
	return err
}

// takeAll looks at the errors first. The notice that a log was cut comes after the messages that now follow the cut.
func (c *consumer) takeAll(fetches kgo.Fetches) (err error) {
	fetches.EachError(func(_ string, partition int32, failure error) { err = cmp.Or(err, c.explain(partition, failure)) })
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for i := 0; i < len(topic.Partitions) && err == nil; i++ {
				err = c.take(kafka.TopicID(topic.TopicID), topic.Partitions[i])
			}
		}
	}
	return err
}

// explain says what a partition's failure means for the stream, and remembers where a log was cut.
func (c *consumer) explain(partition int32, failure error) error {
	var lost *kgo.ErrDataLoss
	switch {
	case errors.As(failure, &lost):
		cut, _ := c.next(partition)
		cut.offset, cut.epoch = lost.ResetTo, lost.ConsumedToEpoch
		c.cuts.Store(partition, cut)
		return errMoved
	case errors.Is(failure, kerr.OffsetOutOfRange):
		return errMoved
	}
	return brokerError{kafka.Explain(c.Address, failure)}
}

func (c *consumer) take(topicID string, p kgo.FetchPartition) error {
	next, open := c.next(p.Partition)
	switch records := p.Records; {
	case !open || len(records) == 0:
		return nil
	case topicID != "" && c.topic.ID != "" && topicID != c.topic.ID, records[0].Offset > next.offset && p.LogStartOffset > next.offset:
		return errMoved
	}
	to, end := next.past(p.Records[len(p.Records)-1]), c.endOf(p.Partition)
	if to.offset >= end {
		p.Records = slices.DeleteFunc(p.Records, func(r *kgo.Record) bool { return r.Offset >= end })
		if to = next; len(p.Records) > 0 {
			to = next.past(p.Records[len(p.Records)-1])
		}
		to.offset = end
		c.client.PauseFetchPartitions(map[string][]int32{c.Address.Topic: {p.Partition}})
	}
	c.add(p.Partition, p.Records, to)
	c.signalIfFetched()
	return nil
}

// signalIfFetched spares the last commit of --until-end its wait.
func (c *consumer) signalIfFetched() {
	if c.hasFetchedAll() {
		signal(c.ready)
	}
}

// hasFetchedAll reports whether the run has an end, and its own partitions have reached that.
func (c *consumer) hasFetchedAll() bool {
	if !c.UntilEnd {
		return false
	}
	for partition := range c.topic.Partitions {
		if next, open := c.next(partition); open && next.offset < c.endOf(partition) {
			return false
		}
	}
	return true
}

// watch follows the topic's end, for the lag, until the topic changes.
func (c *consumer) watch(ctx context.Context) error {
	for wait.For(ctx, watchEvery) == nil {
		switch topic, err := c.describe(ctx); {
		case err == nil && !sameTopic(topic, c.topic):
			return errMoved
		case err != nil && ctx.Err() == nil:
			if err = c.outlast(err); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
