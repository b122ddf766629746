package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
)

// seen is a set of sequence numbers, as sorted ranges that exclude their ends. A sender's
// events mostly come in order, and so make one range. A highest number would lose any that are late.
type seen [][2]int64

// add reports whether n is new.
func (s *seen) add(n int64) bool {
	ranges := *s
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i][1] >= n })
	switch {
	case i == len(ranges) || ranges[i][0] > n+1:
		ranges = slices.Insert(ranges, i, [2]int64{n, n + 1})
	case ranges[i][0] == n+1:
		ranges[i][0] = n
	case ranges[i][1] > n:
		return false
	case i+1 < len(ranges) && ranges[i+1][0] == n+1:
		ranges[i][1] = ranges[i+1][1]
		ranges = slices.Delete(ranges, i+1, i+2)
	default:
		ranges[i][1]++
	}
	*s = ranges
	return true
}

// identity returns the sender and sequence of a message. The sender is nil unless it has both.
func identity(r *kgo.Record) (sender []byte, sequence int64) {
	sequence = -1
	for _, h := range r.Headers {
		switch h.Key {
		case kafka.SenderHeader:
			sender = h.Value
		case kafka.SequenceHeader:
			if n, err := strconv.ParseInt(string(h.Value), 10, 64); err == nil && n < math.MaxInt64 {
				sequence = n
			}
		}
	}
	if sequence < 0 || len(sender) == 0 {
		return nil, 0
	}
	return sender, sequence
}

// findRepeats returns the records that were sent before, and the notes that remember the others. A
// note is for one partition, so that it changes only with that partition's position.
func findRepeats(ctx context.Context, reader *ledger.Reader, state ledger.State, topic string, batch []stretch) (map[*kgo.Record]bool, []ledger.Note, error) {
	bySender := make(map[string][]*kgo.Record)
	for _, s := range batch {
		var last, name string
		for _, r := range s.records {
			sender, _ := identity(r)
			if sender == nil {
				continue
			}
			if string(sender) != last {
				last, name = string(sender), fmt.Sprintf("%s/%d/%s", topic, s.partition, sender)
			}
			bySender[name] = append(bySender[name], r)
		}
	}
	stored, err := reader.Notes(ctx, state, ledger.Sender, slices.Collect(maps.Keys(bySender)))
	if err != nil {
		return nil, nil, err
	}
	repeats := make(map[*kgo.Record]bool)
	var notes []ledger.Note
	for name, records := range bySender {
		var known seen
		if text, ok := stored[name]; ok && json.Unmarshal([]byte(text), &known) != nil {
			return nil, nil, fault.Data("damaged ledger record of the sender %q", name)
		}
		for _, r := range records {
			if _, sequence := identity(r); !known.add(sequence) {
				repeats[r] = true
			}
		}
		text, err := json.Marshal(known)
		if err != nil {
			return nil, nil, err
		}
		notes = append(notes, ledger.Note{Kind: ledger.Sender, Name: name, Value: string(text)})
	}
	return repeats, notes, nil
}
