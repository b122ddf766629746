package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// ErrNoTopic means that the brokers do not know the topic.
var ErrNoTopic = errors.New("there is no such topic")

// Topic is what the brokers said of a topic at one moment.
type Topic struct {
	// ID changes when the topic is made again. Brokers before 2.8 have none.
	ID         string
	Partitions map[int32]Extent
}

// Extent is the offsets that a partition holds.
type Extent struct {
	// Start is the first offset, and End is past the last. Stable is past the last
	// that is in no open transaction.
	Start, Stable, End int64
}

// TopicID spells a topic's id, which is empty if the broker gave none.
func TopicID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return hex.EncodeToString(id[:])
}

// Describe asks the brokers about the address's topic.
func Describe(ctx context.Context, client *kgo.Client, a Address) (Topic, error) {
	admin := kadm.NewClient(client)
	details, err := admin.ListTopics(ctx, a.Topic)
	detail, known := details[a.Topic]
	if err = cmp.Or(err, detail.Err); errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && !known {
		err = ErrNoTopic
	}
	if err != nil {
		return Topic{}, Explain(a, err)
	}
	var lists [3]kadm.ListedOffsets
	for i, list := range []func(context.Context, ...string) (kadm.ListedOffsets, error){admin.ListStartOffsets, admin.ListCommittedOffsets, admin.ListEndOffsets} {
		if lists[i], err = list(ctx, a.Topic); err == nil {
			err = lists[i].Error()
		}
		if err != nil {
			return Topic{}, Explain(a, err)
		}
	}
	topic := Topic{ID: TopicID(detail.ID), Partitions: make(map[int32]Extent)}
	for partition := range detail.Partitions {
		var offsets [3]int64
		for i, list := range lists {
			listed, found := list.Lookup(a.Topic, partition)
			if offsets[i] = listed.Offset; !found || listed.Offset < 0 {
				return Topic{}, fmt.Errorf("%s: partition %d has no leader at the moment", a, partition)
			}
		}
		topic.Partitions[partition] = Extent{offsets[0], offsets[1], offsets[2]}
	}
	return topic, nil
}

// Explain names the cluster in a client's error. One that waiting cannot mend becomes a usage error.
func Explain(a Address, err error) error {
	is := func(targets ...error) bool {
		for _, target := range targets {
			if errors.Is(err, target) {
				return true
			}
		}
		return false
	}
	switch {
	case is(kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return fault.Usage("%s refused the login: check --kafka-user, --kafka-sasl and ORCSMITH_KAFKA_PASSWORD: %w", a, err)
	case is(kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		return fault.Usage("%s: the user needs the rights Describe and Read on the topic, and Read on any --group: %w", a, err)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fault.Usage("%s: the broker's certificate is not trusted: give its authority's with --kafka-ca-file: %w", a, err)
	case errors.As(err, new(*kgo.ErrFirstReadEOF)):
		return fmt.Errorf("%s: %w; the broker may need --kafka-tls or --kafka-user", a, err)
	default:
		return fmt.Errorf("%s: %w", a, err)
	}
}
