package stream

import (
	"context"
	"errors"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// findRecordKey takes the primary key from the keys of change events, if neither the flags nor the
// table give it. It reports whether the load can begin.
func (k *sink) findRecordKey(ctx context.Context, batch []stretch) (bool, error) {
	asked := &k.Settings.Asked
	if k.keyKnown || asked.CDC == nil || asked.RecordKey != nil {
		return true, nil
	}
	base, err := snapshot.Latest(ctx, k.home)
	if k.keyKnown = err == nil && base.Definition.CDC != nil; k.keyKnown {
		return true, nil
	} else if err != nil && !errors.Is(err, snapshot.ErrNoTable) {
		return false, err
	}
	keyless := 0
	for _, s := range batch {
		for _, r := range s.records {
			if r.Attrs.IsControl() {
				continue
			}
			key, err := k.keyAsJSON(ctx, r.Key)
			if asked.RecordKey = debezium.KeyColumns(key); err != nil || asked.RecordKey != nil {
				return true, err
			}
			keyless++
		}
	}
	if keyless > 0 {
		return false, fault.Usage("%s: no message's key names the primary key of the source table: give --record-key COL,...", k.Address)
	}
	return false, nil
}

func (k *sink) keyAsJSON(ctx context.Context, key []byte) ([]byte, error) {
	if k.registry == nil {
		return key, nil
	}
	keys := source.Messages{List: []source.Message{{Value: key}}}
	err := k.registry.Decode(ctx, &keys)
	return keys.List[0].Value, err
}

// spellTombstones gives a value to the change events that have none. A tombstone has no position in the
// source's log, so it changes nothing after its delete, which has one. But where the message before it
// has left the topic, that may have been the delete, and then the tombstone must do its work.
func (k *sink) spellTombstones(ctx context.Context, s stretch, messages []source.Message) error {
	at := 0
	for i := range messages {
		m := &messages[i]
		if len(m.Value) > 0 {
			continue
		}
		for s.records[at].Offset < m.Number {
			at++
		}
		expected := s.from.offset
		if at > 0 {
			expected = s.records[at-1].Offset + 1
		}
		if m.Value = []byte("null"); m.Number > expected && len(s.records[at].Key) > 0 {
			key, err := k.keyAsJSON(ctx, s.records[at].Key)
			if err != nil {
				return err
			}
			m.Value = debezium.TombstoneEvent(key)
		}
	}
	return nil
}
