package stream

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// position says how far a partition has been read. The zero value is before every other.
type position struct {
	// life counts from 1, and grows when an accepted gap takes the offsets backwards.
	life int64
	// offset is that of the next message.
	offset int64
	// epoch is the leader's at the last message, or -1. It lets a broker tell that its log was cut.
	epoch   int32
	topicID string
}

const positionFormat = "offset=%d epoch=%d life=%d topic=%s"

func (p position) String() string {
	return fmt.Sprintf(positionFormat, p.offset, p.epoch, p.life, cmp.Or(p.topicID, "-"))
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.life, other.life), cmp.Compare(p.offset, other.offset))
}

// positionKey leaves the brokers out, as their addresses change.
func positionKey(topic string, partition int32) string {
	return fmt.Sprintf("kafka/%s/%d", topic, partition)
}

// positions are those of a topic's partitions.
type positions map[int32]position

// positionsIn returns those that a snapshot, which may be nil, holds for a topic.
func positionsIn(s *snapshot.Snapshot, topic string) (positions, error) {
	all := make(positions)
	if s == nil {
		return all, nil
	}
	for key, value := range s.Positions {
		var partition int32
		var p position
		if _, err := fmt.Sscanf(key, "kafka/"+topic+"/%d", &partition); err != nil {
			continue
		}
		if _, err := fmt.Sscanf(value, positionFormat, &p.offset, &p.epoch, &p.life, &p.topicID); err != nil {
			return nil, fault.Data("the table's position %s is %q, which stream did not write: stream into another table", key, value)
		}
		p.topicID = strings.TrimPrefix(p.topicID, "-")
		all[partition] = p
	}
	return all, nil
}

// resume returns where reading goes on after stored. gap, if set, says what is lost that way.
func resume(stored position, topicID string, held kafka.Extent) (next position, gap string) {
	first := position{life: max(stored.life, 1), offset: held.Start, epoch: -1, topicID: topicID}
	switch {
	case stored.life == 0:
		return first, ""
	case stored.topicID != "" && topicID != "" && stored.topicID != topicID:
		first.life++
		return first, "the topic was made again since the table read it, or is another cluster's"
	case stored.offset < held.Start:
		return first, fmt.Sprintf("offsets %d to %d fell out of retention before the table read them", stored.offset, held.Start-1)
	case stored.offset > held.End && topicID == "":
		first.life++
		return first, fmt.Sprintf("it ends at offset %d, and the table has read up to %d, so the topic was made again", held.End, stored.offset)
	case stored.offset > held.End:
		first.life, first.offset = first.life+1, held.End
		return first, fmt.Sprintf("the brokers have lost offsets %d to %d, which the table has read, and will use them again", held.End, stored.offset-1)
	}
	stored.topicID = cmp.Or(topicID, stored.topicID)
	return stored, ""
}
