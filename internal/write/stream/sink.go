package stream

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/input/avro"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// sink commits stretches of messages.
type sink struct {
	*stream
	// home is the table whose positions say what is done. It differs from folder, which the user named, in a fan-out.
	home, folder storage.Store
	upkeep       *upkeep
	// keyKnown is set once the table turns out to have the key of its change events.
	keyKnown bool
	// registry is nil unless the messages are Avro.
	registry *avro.Registry
}

func newSink(s *stream, store storage.Store, upkeep *upkeep) (*sink, error) {
	k := &sink{stream: s, folder: store, upkeep: upkeep}
	if s.Registry == "" {
		return k, nil
	}
	trust, err := s.Security.TLSConfig()
	if err == nil {
		k.registry, err = avro.NewRegistry(s.Registry, trust)
	}
	return k, err
}

// write commits what the table lacks of the batch, and returns the positions that it then has.
// A flaw, if given, is the reason to quarantine all its messages.
func (k *sink) write(ctx context.Context, batch []stretch, flaw string) (stored positions, err error) {
	began := time.Now()
	if ready, err := k.findRecordKey(ctx, batch); !ready || err != nil {
		return nil, err
	}
	k.upkeep.writing.Lock()
	defer k.upkeep.writing.Unlock()
	l, err := load.Begin(ctx, k.home, k.Settings, k.Events)
	if err != nil {
		return nil, err
	}
	defer func() { err = l.Txn.End(ctx, err) }()
	if stored, err = positionsIn(l.Txn.Base, k.Address.Topic); err != nil {
		return nil, err
	}
	for _, s := range batch {
		if stored[s.partition].compare(s.from) < 0 {
			k.warnf("%s is back at offset %d of partition %d, as after a rollback, so the later messages are read again",
				k.home.Location(), stored[s.partition].offset, s.partition)
			return nil, errMoved
		}
	}
	if batch = unwritten(batch, stored); len(batch) == 0 {
		return stored, nil
	}
	var state ledger.State
	if l.Txn.Base != nil {
		state = l.Txn.Base.Ledger
	}
	repeats, notes, err := findRepeats(ctx, l.Ledger, state, k.Address.Topic, batch)
	if err != nil {
		return nil, err
	}
	l.Settings.Streams = k.mark(stored, batch)
	done := Commit{Repeats: int64(len(repeats)), Messages: int64(len(repeats))}
	pieces, err := k.pieces(ctx, batch, repeats, l.Config.Table.CDC != nil)
	if err != nil {
		return nil, err
	}
	for _, piece := range pieces {
		done.Messages += int64(len(piece.Messages.List))
		for i := 0; flaw != "" && i < len(piece.Messages.List); i++ {
			piece.Messages.List[i].Fault = flaw
		}
	}
	if err = k.fanOut(ctx, l, batch, pieces, &done); err == nil {
		err = k.advance(ctx, l, k.home, pieces, batch, notes, &done)
	}
	if err != nil {
		// These messages will come again, but the rows that some tables took will not.
		done.Messages, done.Repeats = 0, 0
	}
	if done.Took = time.Since(began); len(done.Loads) > 0 {
		k.OnCommit(done)
	}
	// Before the first commit the flags are more likely at fault. And halves would pass a limit on bad messages.
	if err != nil && l.Txn.Base != nil && len(pieces) > 0 && flaw == "" && !l.Settings.LimitsBad() {
		err = blame(err)
	}
	if err != nil {
		return stored, err
	}
	return positionsIn(done.Loads[len(done.Loads)-1].Committed, k.Address.Topic)
}

// advance commits the pieces to one table, and takes it to the ends of the stretches.
func (k *sink) advance(ctx context.Context, l *load.Load, store storage.Store, pieces []source.Piece, batch []stretch, notes []ledger.Note, done *Commit) error {
	targets := make(map[string]string, len(batch))
	for _, s := range batch {
		targets[positionKey(k.Address.Topic, s.partition)] = s.to.String()
	}
	result, err := l.Advance(ctx, pieces, targets, notes)
	if err != nil {
		return err
	}
	loaded := Load{Store: store, Result: result}
	if k.home != k.folder {
		loaded.Name = l.Settings.Input.FanOutTable
	}
	done.Loads = append(done.Loads, loaded)
	k.upkeep.note(store)
	return nil
}

// unwritten returns those parts of the stretches that would move a table on.
func unwritten(batch []stretch, stored positions) (rest []stretch) {
	for _, s := range batch {
		if s = s.after(stored[s.partition]); s.from.compare(s.to) < 0 {
			rest = append(rest, s)
		}
	}
	return rest
}

// pieces returns one for each stretch that has messages. A piece's number is its stretch's place in the batch.
func (k *sink) pieces(ctx context.Context, batch []stretch, repeats map[*kgo.Record]bool, areChanges bool) (pieces []source.Piece, _ error) {
	for i, s := range batch {
		messages := &source.Messages{List: make([]source.Message, 0, len(s.records))}
		for _, r := range s.records {
			if !r.Attrs.IsControl() && !repeats[r] {
				messages.List = append(messages.List, source.Message{Number: r.Offset, Value: r.Value})
			}
		}
		if k.registry != nil {
			if err := k.registry.Decode(ctx, messages); err != nil {
				return nil, err
			}
		}
		if areChanges {
			if err := k.spellTombstones(ctx, s, messages.List); err != nil {
				return nil, err
			}
		}
		if len(messages.List) > 0 {
			pieces = append(pieces, source.Piece{Location: quarantine.TopicSource(k.Address.Topic, s.partition), Number: i, Size: -1, Messages: messages})
		}
	}
	return pieces, nil
}
