// Package load brings rows into a table: it is what rewrite, append and ingest
// do around the pipeline. [Begin] makes every check that needs no input,
// [Load.Read] feeds the pipeline, and [Load.Commit] publishes its output. The
// steps exchange JSON values, so they may run in different processes.
package load

import (
	"context"
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// The stages that Events.Progress names. Reading counts bytes, and writing rows.
const (
	StageReading = "reading"
	StageWriting = "writing"
)

// Events tell the user how a load is going. Each may be nil.
type Events struct {
	// Progress is called one call at a time. A total of 0 is unknown.
	Progress func(stage string, done, total int64)
	// OnKey is told the key of a new table as soon as it is chosen.
	OnKey func(sortplan.Key)
	Warn  func(message string)
}

func (e Events) warnf(format string, args ...any) {
	if e.Warn != nil {
		e.Warn(fmt.Sprintf(format, args...))
	}
}

// Load is one commit's worth of input on its way into a table.
type Load struct {
	Settings Settings
	// Txn's store is the one for the pipeline. The caller must end it.
	Txn    *commit.Txn
	Config pipeline.Config
	// Ledger reads the table's ledger.
	Ledger *ledger.Reader
	// CheckSources, if set, may refuse the files once they are read and their hashes are known.
	CheckSources func(sources []ledger.Entry) error
	events       Events
	// origins are the tables among the sources.
	origins origins
	// changes is set while change events are applied.
	changes *edit.Changes
	// refresh is set while a fact is refreshed.
	refresh *Refresh
	// opened are the holds, once they are asked for.
	opened *guard.Holds
}

// Begin checks the settings against the table, if there is one.
func Begin(ctx context.Context, store storage.Store, settings Settings, events Events) (*Load, error) {
	txn, err := begin(ctx, store, settings.Operation, events)
	if err != nil {
		return nil, err
	}
	return newLoad(txn, settings, nil, events)
}

// begin starts a transaction, if the operation may write to the folder.
func begin(ctx context.Context, store storage.Store, operation string, events Events) (*commit.Txn, error) {
	txn, err := commit.Begin(ctx, store, operation, events.Warn)
	switch {
	case err != nil:
	case txn.Base == nil:
		err = checkVacant(ctx, store)
	case operation == snapshot.Rewrite:
		err = errExists(store)
	}
	return txn, err
}

func newLoad(txn *commit.Txn, settings Settings, tables origins, events Events) (*Load, error) {
	settings = tables.settings(settings, txn.Base)
	settings.Guarded = guardsOf(txn.Base)
	settings.recall(txn)
	settings.recallAwaited(txn.Base)
	if err := settings.checkFanOut(txn.Base); err != nil {
		return nil, err
	}
	config, err := settings.config(txn.Base)
	if err != nil {
		return nil, err
	}
	if !config.Planned {
		tables.addLookups(&config.Table)
	}
	config.OnKey, config.Warn = events.OnKey, events.Warn
	if events.Progress != nil {
		config.Progress = func(done, total int64) { events.Progress(StageWriting, done, total) }
	}
	return &Load{Settings: settings, Txn: txn, Config: config, Ledger: ledger.NewReader(txn.Store()), events: events, origins: tables}, nil
}

// Run takes a feed through the pipeline and commits it, in this process.
func (l *Load) Run(ctx context.Context, feed pipeline.Feed, intake *Intake, record Record) (*Result, error) {
	if number, err := l.tokenSnapshot(ctx, l.Txn.Base); err != nil || number > 0 {
		return &Result{Repeated: number}, err
	}
	if err := l.checkChangeSources(intake.Pieces); err != nil {
		return nil, err
	}
	if err := l.reviewZones(ctx); err != nil {
		return nil, err
	}
	if err := l.Txn.Probe(ctx); err != nil {
		return nil, err
	}
	if err := l.allowForMended(ctx, intake.Pieces); err != nil {
		return nil, err
	}
	if err := l.Stamp(ctx, intake.Pieces); err != nil {
		return nil, err
	}
	if l.readsEvents() {
		return l.runChanges(ctx, feed, intake, record)
	}
	if delegate := l.Settings.Engine.run; delegate != nil {
		out, intakes, err := delegate(ctx, l, intake.Pieces)
		if err != nil {
			return nil, err
		}
		return l.Commit(ctx, out, intakes, record)
	}
	out, err := pipeline.Run(ctx, l.Txn.Store(), feed, l.Config)
	// Without a value no column is a time, so planning may have failed.
	if read := intake.Report; l.awaitsRows() && len(read.Files) > 0 && read.Rows == 0 {
		if l.Settings.Stream {
			return nil, noGoodMessage(&read)
		}
		l.warnOfNoGoodRow(&read)
		return new(Result), ctx.Err()
	}
	if l.staysBlank(&intake.Report, err) {
		out, err = &pipeline.Output{Table: layout.Definition{Timezone: l.Config.Table.Timezone, WriteMode: l.Config.Table.WriteMode}}, nil
	}
	if err != nil {
		return nil, Explain(err, &intake.Report)
	}
	return l.Commit(ctx, out, []Intake{*intake}, record)
}

func (l *Load) warnOfNoGoodRow(read *source.Report) {
	summary := fmt.Sprintf("no file has a good row yet, so none is recorded (%d bad records)", read.Rejected)
	l.events.warnf("%s", strings.Join(append([]string{summary}, read.FirstBad...), "\n  "))
}

// tokenSnapshot returns the snapshot that recorded the load's token, or 0.
func (l *Load) tokenSnapshot(ctx context.Context, base *snapshot.Snapshot) (int64, error) {
	if base == nil || l.Settings.Token == "" {
		return 0, nil
	}
	return l.Ledger.Token(ctx, base.Ledger, l.Settings.Token)
}
