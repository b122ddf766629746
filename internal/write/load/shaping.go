package load

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// fanOutFlags make a table one of a fan-out's.
var fanOutFlags = []string{"fan-out", "fan-out-table", "max-tables"}

// Stamp gives the pieces that lack one their time of arrival, if the flags need it. A corrected
// file keeps that of its earlier version, so that its rows compare equal and face the same window.
func (l *Load) Stamp(ctx context.Context, pieces []source.Piece) (err error) {
	if in := &l.Settings.Input; in.ArrivalTime == "" && len(in.TimeWindows) == 0 {
		return nil
	}
	var earlier map[string]ledger.Entry
	if l.Settings.Correction != nil {
		var files []string
		for _, piece := range pieces {
			files = append(files, piece.Location)
		}
		earlier, err = l.Ledger.Files(ctx, l.Txn.Base.Ledger, files)
	}
	now := time.Now().UTC().Truncate(time.Millisecond)
	for i, piece := range pieces {
		pieces[i].Arrived = cmp.Or(earlier[piece.Location].Arrived, piece.Arrived, now)
	}
	return err
}

// fanOutFlags returns what a fan-out's table remembers, even before it has columns. It is nil for other tables.
func (s *Settings) fanOutFlags(base *snapshot.Snapshot) *layout.Input {
	if base == nil || s.Operation == snapshot.Overwrite || base.Definition.Input == nil || base.Definition.Input.FanOut == "" {
		return nil
	}
	return base.Definition.Input
}

// checkFanOut keeps a load from putting rows in the wrong table of a fan-out, or from marking files as done for all.
func (s *Settings) checkFanOut(base *snapshot.Snapshot) error {
	in, remembered := &s.Input, s.fanOutFlags(base)
	switch {
	case s.UserFlags.FanOutTable != "" && in.FanOut == "":
		return fault.Usage("--fan-out-table needs --fan-out")
	case in.FanOut != "" && in.FanOutTable == "":
		return fault.Usage("--fan-out makes a folder of tables, which only ingest and stream do; to load one table with one value's rows, add --fan-out-table NAME")
	case in.FanOut != "" && s.Engine.run != nil:
		return fault.Usage("--fan-out runs in one process: run orcsmith without Spark")
	case remembered == nil:
	case remembered.FanOutTable == source.RestTable && s.UserFlags.FanOutTable == "":
		return fault.Usage("%s records what all the tables of a fan-out have taken in: use ingest or stream, with the folder above it for --to", s.location)
	case in.FanOut != "" && remembered.FanOutTable != "" && in.FanOutTable != remembered.FanOutTable:
		return fault.Conflict("%s holds the rows of %s, and not those of %s", s.location, remembered.FanOutTable, in.FanOutTable)
	case in.FanOutTable == source.RestTable && !strings.EqualFold(in.FanOut, remembered.FanOut):
		return fault.Usage("the tables in %s are by column %q: leave --fan-out out or, if the input has renamed the column, first run: %s", filepath.Dir(s.location),
			remembered.FanOut, fault.Command("orcsmith", "alter", s.location, "--fan-out", in.FanOut))
	}
	return nil
}

// staysBlank reports whether a fan-out's table has no row to take its columns from, given what reading and planning
// gave. It is committed all the same, as its ledger and its bad records must be.
func (l *Load) staysBlank(read *source.Report, err error) bool {
	planningFailed := errors.Is(err, fault.ErrUsage) && len(read.Files) > 0
	return l.Settings.Input.FanOut != "" && !l.Config.Planned && read.Rows == 0 && (err == nil || planningFailed)
}

// rememberFanOut completes the definition of a fan-out's table, which keeps its flags while it has no columns.
func (l *Load) rememberFanOut(def *layout.Definition) {
	if remembered := l.Settings.fanOutFlags(l.Txn.Base); remembered != nil {
		def.Input, def.Template = remembered, cmp.Or(l.Txn.Base.Definition.Template, l.Settings.Template)
	} else if l.Settings.Input.FanOut != "" && !l.Config.Planned {
		def.Input, def.Template = l.toRemember(), l.Settings.Template
	}
}

// passesOver reports whether the remembered flags have left out records, which no fan-out is about to load.
func (l *Load) passesOver(result *Result) bool {
	return result.Elsewhere > 0 && l.Settings.UserFlags.FanOutTable == "" && !l.Settings.Stream
}

func (l *Load) warnOfOtherTables(result *Result) {
	if in := &l.Settings.Input; l.passesOver(result) {
		l.events.warnf("the table takes only its own rows of --fan-out %s, so records are left out (%d); to load all, give --ignore-flags fan-out", in.FanOut, result.Elsewhere)
	}
}
