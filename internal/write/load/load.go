// Package load brings rows into a table: it is what rewrite, append and ingest
// do around the pipeline. [Begin] makes every check that needs no input,
// [Load.Read] feeds the pipeline, and [Load.Commit] publishes its output. The
// steps exchange JSON values, so they may run in different processes.
package load

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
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

// Load is one commit's worth of input on its way into a table. To go on in
// another process, pass Settings and Txn.Base to [Resume].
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
}

// Begin checks the settings against the table, if there is one.
func Begin(ctx context.Context, store storage.Store, settings Settings, events Events) (*Load, error) {
	txn, err := commit.Begin(ctx, store, settings.Operation, events.Warn)
	if err != nil {
		return nil, err
	}
	switch {
	case txn.Base == nil:
		err = checkVacant(ctx, store)
	case settings.Operation == snapshot.Rewrite:
		err = errExists(store)
	}
	if err != nil {
		return nil, err
	}
	return newLoad(txn, settings, events)
}

// Resume continues a load that began at base, which is nil for a new table. It sends no request.
func Resume(store storage.Store, base *snapshot.Snapshot, settings Settings, events Events) (*Load, error) {
	txn, err := commit.Resume(store, base, settings.Operation, events.Warn)
	if err != nil {
		return nil, err
	}
	return newLoad(txn, settings, events)
}

func newLoad(txn *commit.Txn, settings Settings, events Events) (*Load, error) {
	config, err := settings.config(txn.Base)
	if err != nil {
		return nil, err
	}
	config.OnKey, config.Warn = events.OnKey, events.Warn
	if events.Progress != nil {
		config.Progress = func(done, total int64) { events.Progress(StageWriting, done, total) }
	}
	return &Load{Settings: settings, Txn: txn, Config: config, Ledger: ledger.NewReader(txn.Store()), events: events}, nil
}

func errExists(store storage.Store) error {
	return fault.Conflict("%s already holds a table: add to it with --append, or replace it with --overwrite", store.Location())
}

// checkVacant refuses to start a table among another writer's ORC files, which
// engines that list the folder would count as its rows.
func checkVacant(ctx context.Context, store storage.Store) error {
	return store.List(ctx, "", "", func(object storage.Info) error {
		hidden := strings.Contains("/"+object.Name, "/_") || strings.Contains("/"+object.Name, "/.")
		if hidden || path.Ext(object.Name) != ".orc" || snapshot.IsOurs(object.Name) {
			return nil
		}
		return fault.Conflict("%s already holds ORC files that are no orcsmith table, such as %s: write to another folder, or adopt them with `orcsmith index`",
			store.Location(), object.Name)
	})
}

// Intake is some pieces of input, and all that reading them gave except their rows.
type Intake struct {
	Pieces []source.Piece `json:"pieces"`
	// Report has one file for each piece.
	Report     source.Report       `json:"report"`
	Quarantine []quarantine.Object `json:"quarantine,omitempty"`
}

// Reading returns the options with which the load reads its sources.
func (l *Load) Reading() (source.Options, error) {
	budget := l.Config.Budget
	options := source.Options{Input: l.Settings.Input, Threads: budget.Threads, ChunkBytes: budget.ChunkBytes(), SpillDir: budget.SpillDir, Hash: true}
	if l.Config.Planned {
		options.Table = l.Config.Table.Schema()
	}
	var err error
	options.Zone, err = l.Config.Table.Zone()
	return options, err
}

// Read returns a feed of intake's pieces. When that has run, the rest of intake
// is filled in, and the bad records are stored.
func (l *Load) Read(intake *Intake) pipeline.Feed {
	return func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		options, err := l.Reading()
		if err != nil {
			return err
		}
		bad := quarantine.NewWriter(ctx, l.Txn.Store())
		defer bad.Abort()
		options.Reject, options.Progress = bad.Add, l.events.readingProgress(intake.Pieces)
		report, err := source.Read(ctx, intake.Pieces, options, l.Related(emit))
		if err != nil {
			return err
		}
		intake.Report = *report
		intake.Quarantine, err = bad.Close()
		return err
	}
}

// readingProgress turns concurrent reports of further bytes into running totals.
// It returns nil if nobody listens.
func (e Events) readingProgress(pieces []source.Piece) func(int64) {
	if e.Progress == nil {
		return nil
	}
	var mu sync.Mutex
	var done, total int64
	for _, piece := range pieces {
		if piece.Size < 0 {
			total = 0
			break
		}
		total += piece.Size
	}
	return func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		done += bytes
		e.Progress(StageReading, done, total)
	}
}

// Run takes a feed through the pipeline and commits it, in this process.
func (l *Load) Run(ctx context.Context, feed pipeline.Feed, intake *Intake, record Record) (*Result, error) {
	if number, err := l.tokenSnapshot(ctx, l.Txn.Base); err != nil || number > 0 {
		return &Result{Repeated: number}, err
	}
	if err := l.Txn.Probe(ctx); err != nil {
		return nil, err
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
		l.events.warnf("no file has a good row yet, so none is recorded (%d bad records)", read.Rejected)
		return new(Result), ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return l.Commit(ctx, out, []Intake{*intake}, record)
}

// tokenSnapshot returns the snapshot that recorded the load's token, or 0.
func (l *Load) tokenSnapshot(ctx context.Context, base *snapshot.Snapshot) (int64, error) {
	if base == nil || l.Settings.Token == "" {
		return 0, nil
	}
	return l.Ledger.Token(ctx, base.Ledger, l.Settings.Token)
}

// Files loads the sources in one commit. An append that another writer
// overtakes starts again, if its sources can be read twice.
func Files(ctx context.Context, store storage.Store, sources []string, settings Settings, events Events) (result *Result, err error) {
	if len(sources) == 0 {
		return nil, fault.Usage("there is no source to read")
	}
	var final error
	err = commit.Restarting(ctx, func() error {
		l, err := Begin(ctx, store, settings, events)
		if err != nil {
			return err
		}
		var intake Intake
		if intake.Pieces, err = source.Resolve(ctx, sources, settings.Input); err == nil {
			result, err = l.Run(ctx, l.Read(&intake), &intake, Record{})
		}
		if err = l.Txn.End(ctx, err); settings.Operation == snapshot.Append && !hasPipe(intake.Pieces) {
			return err
		}
		final = err
		return nil
	})
	if err == nil {
		err = final
	}
	return result, err
}

func hasPipe(pieces []source.Piece) bool {
	for _, piece := range pieces {
		if piece.Size < 0 {
			return true
		}
	}
	return false
}
