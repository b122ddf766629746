package load

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// TooEarly means that a stream's messages cannot start a table, although later ones may.
type TooEarly struct {
	// Doubt is the error if no more come. It is nil if nothing is wrong with these.
	Doubt error
}

func (*TooEarly) Error() string { return "the messages cannot start a table" }

func noGoodMessage(read *source.Report) error {
	if read.Rejected == 0 {
		return new(TooEarly)
	}
	return &TooEarly{fault.Data("no message gives a row, and no table is made without one:\n  %s\ncheck --input-format, --schema-registry and the flags that give types",
		strings.Join(read.FirstBad, "\n  "))}
}

// Advance commits a stream's messages, and the positions to which they take the table. It
// fails with a conflict if another writer has changed one of those since the load began.
func (l *Load) Advance(ctx context.Context, pieces []source.Piece, to map[string]string, notes []ledger.Note) (*Result, error) {
	if len(pieces) == 0 && l.Txn.Base == nil {
		return nil, new(TooEarly)
	}
	l.Settings.Positions = to
	all := &Intake{Pieces: pieces}
	result, err := l.Run(ctx, func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		if err := l.Read(all)(ctx, emit); err != nil || !l.isTainted(all) {
			return err
		}
		return errTainted
	}, all, Record{Notes: notes})
	if !errors.Is(err, errTainted) {
		return result, err
	}
	sound := new(Intake)
	if sound.Pieces, err = l.withoutBad(ctx, all); err != nil {
		return nil, err
	}
	return l.Run(ctx, func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		err := l.Read(sound)(ctx, emit)
		sound.Quarantine = append(all.Quarantine, sound.Quarantine...)
		sound.Report.Bytes, sound.Report.Rejected = all.Report.Bytes, all.Report.Rejected+sound.Report.Rejected
		return err
	}, sound, Record{Notes: notes})
}

var errTainted = errors.New("bad messages may have shaped the columns")

// isTainted reports whether a read has changed the columns and also met bad messages. A message is judged
// column by column, so a bad one may have added or widened some before it was refused.
func (l *Load) isTainted(read *Intake) bool {
	if read.Report.Rejected == 0 {
		return false
	}
	if !l.Config.Planned {
		return read.Report.Rows > 0
	}
	return slices.ContainsFunc(read.Contents, func(c Content) bool {
		return c.Columns != nil && slices.ContainsFunc(c.Columns.Fields, func(f column.Field) bool {
			was, known := l.Config.Table.Column(f.Name)
			return !known || !was.Type.Equal(f.Type)
		})
	})
}

// withoutBad returns the pieces without the messages that their reading has quarantined.
func (l *Load) withoutBad(ctx context.Context, read *Intake) ([]source.Piece, error) {
	type place struct {
		piece  string
		offset int64
	}
	bad := make(map[place]bool)
	for _, object := range read.Quarantine {
		err := quarantine.Read(ctx, l.Txn.Store(), object, func(r quarantine.Record) error {
			bad[place{r.File, r.Line}] = true
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var pieces []source.Piece
	for _, piece := range read.Pieces {
		pieces = append(pieces, piece.Without(func(m source.Message) bool { return bad[place{piece.Location, m.Number}] }))
	}
	return pieces, nil
}

// LimitsBad reports whether the user has asked a stream to stop at bad messages.
func (s *Settings) LimitsBad() bool {
	given := &s.UserFlags
	return given.MaxBad > 0 || given.MaxBadPercent > 0 || s.NoBad
}

// checkPositions makes sure that the stream's messages still follow on from the table's.
func (l *Load) checkPositions(newest *snapshot.Snapshot) error {
	var began map[string]string
	if l.Txn.Base != nil {
		began = l.Txn.Base.Positions
	}
	for name := range l.Settings.Positions {
		if newest.Positions[name] != began[name] {
			return commit.Overtaken("it has moved the position of %s", name)
		}
	}
	return nil
}
