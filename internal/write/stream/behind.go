package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// Topics names those that a snapshot has positions in, in order.
func Topics(s *snapshot.Snapshot) (topics []string) {
	for key := range s.Positions {
		parts := strings.Split(key, "/")
		if len(parts) != 3 || parts[0] != "kafka" || slices.Contains(topics, parts[1]) {
			continue
		}
		// A program may have stored positions of its own under such names.
		if stored, err := positionsIn(s, parts[1]); err == nil && len(stored) > 0 {
			topics = append(topics, parts[1])
		}
	}
	slices.Sort(topics)
	return topics
}

// SamePositions reports whether two snapshots have read a topic equally far.
func SamePositions(a, b *snapshot.Snapshot, topic string) bool {
	first, _ := positionsIn(a, topic)
	second, _ := positionsIn(b, topic)
	return maps.Equal(first, second)
}

// Behind asks the brokers how many offsets of the address's topic a snapshot lacks. gap, if set, says why a stream cannot go on from it.
func Behind(ctx context.Context, s *snapshot.Snapshot, address kafka.Address, security kafka.Security) (lag int64, gap string, _ error) {
	stored, err := positionsIn(s, address.Topic)
	if err != nil {
		return 0, "", err
	}
	options, err := kafka.ClientOptions(address, security)
	if err != nil {
		return 0, "", err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return 0, "", err
	}
	defer client.Close()
	topic, err := describe(ctx, client, address)
	for _, partition := range slices.Sorted(maps.Keys(topic.Partitions)) {
		next, lost := resume(stored[partition], topic.ID, topic.Partitions[partition])
		if lag += max(topic.Partitions[partition].Stable-next.offset, 0); lost != "" && gap == "" {
			gap = fmt.Sprintf("in partition %d, %s", partition, lost)
		}
	}
	return lag, gap, err
}
