package stream

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/write/fanout"
	"github.com/orcsmith/orcsmith/internal/write/load"
)

// findHome turns to the table of the rest, if the folder is a fan-out's or is to become one.
func (k *sink) findHome(ctx context.Context) error {
	if k.home != nil {
		return nil
	}
	rest, settings, err := fanout.Rest(ctx, k.folder, k.Settings)
	if err != nil {
		return err
	}
	if k.home = k.folder; rest != nil {
		k.home, k.Settings, k.Events.OnKey = rest, settings, nil
	}
	return nil
}

// fanOut commits each value's rows to its table. The rest commits after them, so its positions are
// reached in all. Another table's may be lower, if the later messages had nothing for it, or higher after a failure.
func (k *sink) fanOut(ctx context.Context, rest *load.Load, batch []stretch, pieces []source.Piece, done *Commit) error {
	if k.home == k.folder || len(pieces) == 0 {
		return nil
	}
	tables, err := fanout.Tables(ctx, k.folder)
	if err != nil {
		return err
	}
	shares, census, err := fanout.Shares(ctx, k.folder, tables, rest, pieces)
	if err != nil {
		return err
	}
	if doubt := fanout.CheckColumn(rest, shares, census); doubt != nil {
		return &load.TooEarly{Doubt: doubt}
	}
	for _, share := range shares {
		if err := k.writeShare(ctx, share, batch, done); err != nil {
			return fmt.Errorf("table %s: %w", share.Name, err)
		}
	}
	return nil
}

func (k *sink) writeShare(ctx context.Context, share fanout.Share, batch []stretch, done *Commit) (err error) {
	if len(share.Pieces) == 0 {
		return nil
	}
	if err := share.Place(ctx, k.folder); err != nil {
		return err
	}
	events := load.Events{Warn: func(message string) { k.warnf("table %s: %s", share.Name, message) }}
	if warning := share.Warning(); warning != "" {
		events.Warn(warning)
	}
	l, err := load.Begin(ctx, share.Store, share.Settings, events)
	if err != nil {
		return err
	}
	defer func() { err = l.Txn.End(ctx, err) }()
	stored, err := positionsIn(l.Txn.Base, k.Address.Topic)
	if err != nil {
		return err
	}
	var pieces []source.Piece
	for _, piece := range share.Pieces {
		s := batch[piece.Number].after(stored[batch[piece.Number].partition])
		if len(s.records) == 0 {
			continue
		}
		if isOld := func(m source.Message) bool { return m.Number < s.records[0].Offset }; isOld(piece.Messages.List[0]) {
			piece = piece.Without(isOld)
		}
		pieces = append(pieces, piece)
	}
	if len(pieces) == 0 {
		return nil
	}
	return k.advance(ctx, l, share.Store, pieces, unwritten(batch, stored), nil, done)
}
