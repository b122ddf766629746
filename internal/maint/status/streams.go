package status

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/write/stream"
)

// A stream that keeps running has stalled after the longer of these: a time, and so many of its commits.
const (
	stallTime    = 15 * time.Minute
	stallCommits = 3
)

// StreamState is table.StreamStatus.
type StreamState struct {
	Topic             string
	LastCommit        time.Time
	LastCommitIsBound bool
	Lag               *int64
	LagIsCurrent      bool
}

func (c *checker) checkStreams(ctx context.Context) error {
	// A value's table in a fan-out moves on only with rows of its own.
	if name := c.fanOutTable(); c.skips(Stream) || name != "" && name != source.RestTable {
		return nil
	}
	for _, topic := range stream.Topics(c.latest) {
		if err := c.checkStream(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkStream(ctx context.Context, topic string) (err error) {
	mark, marked := c.latest.Ledger.Feed.Streams[topic]
	state := StreamState{Topic: topic, LastCommit: mark.Time}
	if marked {
		state.Lag = &mark.Lag
	} else if err := c.findLastCommit(ctx, &state); err != nil {
		return err
	}
	// Accepting a finding holds until the stream moves on.
	id := topic + ":" + digest(c.positionsOf(topic))
	gap := ""
	if address := c.addressOf(topic); len(address.Brokers) > 0 {
		var lag int64
		if lag, gap, err = stream.Behind(ctx, c.latest, address, c.Security); err == nil {
			state.Lag, state.LagIsCurrent = &lag, true
		} else if ctx.Err() != nil {
			return ctx.Err()
		} else {
			c.add(Finding{Check: Stream, ID: id + ":unreachable", Message: fmt.Sprintf("the lag of topic %s is not known: %v", topic, err), Fix: c.command("status")})
		}
	}
	c.Streams = append(c.Streams, state)

	limit, idle := c.MaxStreamAge, c.Now.Sub(state.LastCommit)
	if limit == 0 {
		if limit = c.MaxAge; mark.Every > 0 {
			limit = min(limit, max(stallTime, stallCommits*mark.Every))
		}
	}
	f := Finding{Check: Stream, ID: id, Fix: c.restart(topic)}
	stalled := fmt.Sprintf("the stream of topic %s has stalled: it has committed nothing for %s, since %s%s (--max-stream-age %s)",
		topic, Span(idle), stamp(state.LastCommit), orEarlier(state.LastCommitIsBound), Span(limit))
	switch {
	case gap != "":
		f.Message, f.Fix = fmt.Sprintf("the stream of topic %s cannot go on: %s", topic, gap), c.restart(topic, "--accept-gap")
	case idle > limit && !state.LagIsCurrent:
		f.Message = stalled + ". If the topic may only be quiet, give --brokers"
	case idle > limit && *state.Lag > 0:
		f.Message = fmt.Sprintf("%s, and is %s behind", stalled, countOf(*state.Lag, "message"))
	case state.Lag != nil && *state.Lag > c.MaxLag:
		f.Message = fmt.Sprintf("the stream of topic %s is %s behind (--max-lag %d): if it runs, give it more cores, or more processes with --group", topic, countOf(*state.Lag, "message"), c.MaxLag)
	default:
		return nil
	}
	c.add(f)
	return nil
}

func (c *checker) positionsOf(topic string) map[string]string {
	positions := map[string]string{}
	for key, value := range c.latest.Positions {
		if strings.HasPrefix(key, "kafka/"+topic+"/") {
			positions[key] = value
		}
	}
	return positions
}

// addressOf has no brokers unless the user has named some for the topic.
func (c *checker) addressOf(topic string) kafka.Address {
	if c.Brokers.Topic != "" && c.Brokers.Topic != topic {
		return kafka.Address{}
	}
	return kafka.Address{Brokers: c.Brokers.Brokers, Topic: topic}
}

// restart returns the command that starts a topic's stream as it last ran, or "" if its brokers are not known.
func (c *checker) restart(topic string, flags ...string) string {
	args, address := slices.Clone(c.latest.Ledger.Feed.Streams[topic].Args), c.addressOf(topic)
	switch {
	case len(args) > 0 && len(address.Brokers) > 0:
		args[0] = address.String()
	case len(address.Brokers) > 0:
		// Its --keep is not known, and the default could expire snapshots that are wanted.
		args = []string{address.String(), "--until-end", "--no-upkeep"}
	case len(args) == 0:
		return ""
	}
	return c.loading("stream", args[:1], append(args[1:], flags...)...)
}

// findLastCommit searches the history for when an earlier release, or a copy, last moved the topic's positions.
func (c *checker) findLastCommit(ctx context.Context, state *StreamState) error {
	first := c.latest
	for low := c.latest.Oldest(); low < first.Number; {
		s, err := c.snapshotAt(ctx, low+(first.Number-low)/2)
		if err != nil {
			return err
		}
		if stream.SamePositions(s, c.latest, state.Topic) {
			first = s
		} else {
			low = s.Number + 1
		}
	}
	state.LastCommit, state.LastCommitIsBound = first.Time, first.Number > 1 && first.Number == c.latest.Oldest()
	return nil
}
