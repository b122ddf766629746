package load

import (
	"context"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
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
	intake := &Intake{Pieces: pieces}
	return l.Run(ctx, l.Read(intake), intake, Record{Notes: notes})
}

// limitsBad reports whether the user has asked a stream to stop at bad messages.
func (s *Settings) limitsBad() bool {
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
