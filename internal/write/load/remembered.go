package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// framingFlags describe what surrounds a delivery's records, and an export of the quarantine lacks.
var framingFlags = []string{"skip-head", "skip-tail", "check-trailer", "types-row"}

// recall completes the input with the flags that the table remembers.
func (s *Settings) recall(txn *commit.Txn) {
	s.location, s.UserFlags = txn.Store().Location(), s.Input
	s.UserFlags.Storage = storage.Options{}
	if s.extendsTable(txn.Base) {
		s.ignore(txn.Base.Definition.Input, s.outdatedFlags(txn.Base)...)
	} else if remembered := s.fanOutFlags(txn.Base); remembered != nil {
		s.ignore(remembered)
		s.Input = s.Input.Declaring(remembered)
	}
}

// ignore sets the input to the given flags and the remembered ones, apart from those named.
func (s *Settings) ignore(remembered *layout.Input, flags ...string) {
	if s.Operation != snapshot.Ingest {
		// Somebody is there to see an append fail.
		flags = append(slices.Clip(flags), "max-bad")
	}
	given := s.UserFlags
	given.Storage, given.Ignore = s.Input.Storage, slices.Concat(given.Ignore, flags)
	s.Input = given.Filled(remembered)
}

// recalled returns the table's flags, less those that this load ignores.
func (l *Load) recalled() *layout.Input {
	if !l.Config.Planned {
		return nil
	}
	return l.Config.Table.Input.Without(l.Settings.Input.Ignore...)
}

// toRemember returns the flags that the table has after this load.
func (l *Load) toRemember() *layout.Input {
	if l.Config.Planned && (l.Config.Table.Input != nil || l.Settings.Operation != snapshot.Ingest) {
		if l.readsEvents() {
			return l.withDeclarations()
		}
		return l.Config.Table.Input
	}
	inherited := l.origins.input()
	if !l.origins.hasSelf() {
		// A copy is no part of its original's fan-out.
		inherited = inherited.Without(fanOutFlags...)
	}
	return l.Settings.Input.Over(inherited)
}

// warnOfNewFlags says so if a commit has changed the flags of a table that existed.
func (l *Load) warnOfNewFlags(committed *snapshot.Snapshot) {
	if l.Txn.Base == nil {
		return
	}
	before, now := l.Txn.Base.Definition.Input, committed.Definition.Input
	switch {
	case before == nil && now != nil && l.Config.Planned:
		l.events.warnf("from now on the table remembers %s; `orcsmith alter` changes its flags", fault.Command(now.Flags()...))
	case l.Config.Planned && l.readsEvents() && !slices.Equal(before.Flags(), now.Flags()):
		l.events.warnf("for change events, the table now remembers %s, in place of %s", cmp.Or(fault.Command(now.Flags()...), "no input flag"), fault.Command(before.Flags()...))
	case before != nil && !l.Config.Planned && !slices.Equal(before.Flags(), now.Flags()):
		l.events.warnf("--overwrite replaces the flags that the table remembers, which were %s", fault.Command(before.Flags()...))
	}
}

// hintAtFlags tells whoever meets bad input of the flags that they did not give.
func (l *Load) hintAtFlags(err error) error {
	flags := l.recalled().Without("max-bad", "on-drift").Flags()
	if file := new(source.FileError); len(flags) == 0 || !errors.As(err, &file) || !isBadInput(err) {
		return err
	}
	return fmt.Errorf("%w\nThe table remembers %s; to read a file without them, give --ignore-flags all", err, fault.Command(flags...))
}

func isBadInput(err error) bool {
	return errors.Is(err, fault.ErrData) || errors.Is(err, fault.ErrUsage)
}

// allowForMended ignores the remembered flags that do not suit the pieces, if all of them
// are exports of this table's quarantine. --skip-head would take a mended record for a title.
func (l *Load) allowForMended(ctx context.Context, pieces []source.Piece) error {
	recalled, unsuited := l.recalled(), framingFlags
	if recalled == nil || l.Settings.Operation != snapshot.Append {
		return nil
	}
	if quarantine.IsExportedAsUTF8(recalled.Encoding) {
		unsuited = append(slices.Clone(unsuited), "encoding")
	}
	if slices.Equal(recalled.Flags(), recalled.Without(unsuited...).Flags()) {
		return nil
	}
	var stems []string
	for _, piece := range pieces {
		stem, numbered := quarantine.ExportStem(piece.Location)
		if !numbered {
			return nil
		}
		stems = append(stems, stem)
	}
	strike := func(file string) {
		stems = slices.DeleteFunc(stems, func(stem string) bool { return quarantine.IsStemOf(stem, file) })
	}
	strike("standard input")
	err := l.Ledger.Each(ctx, l.Txn.Base.Ledger, func(entry ledger.Entry) error {
		if entry.Rejected > 0 {
			strike(entry.File)
		}
		return nil
	})
	if err == nil && len(stems) == 0 && len(pieces) > 0 {
		l.Settings.ignore(l.Config.Table.Input, unsuited...)
		l.events.warnf("%s is named as mended records are, so the table's --%s do not apply", pieces[0].Location, strings.Join(unsuited, ", --"))
	}
	return err
}
