package load

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
)

// Intake is some pieces of input, and all that reading them gave except their rows.
type Intake struct {
	Pieces []source.Piece `json:"pieces"`
	// Report has one file for each piece.
	Report     source.Report       `json:"report"`
	Quarantine []quarantine.Object `json:"quarantine,omitempty"`
	// Contents has one for each piece.
	Contents []Content `json:"contents,omitempty"`
	// HeldErased are the rows that have an erased value, but are held.
	HeldErased guard.Kept `json:"held_erased,omitzero"`
}

// Reading returns the options with which the load reads its sources.
func (l *Load) Reading() (source.Options, error) {
	budget := l.Config.Budget
	options := source.Options{Input: l.Settings.Input, Threads: budget.Threads, ChunkBytes: budget.ChunkBytes(), SpillDir: budget.SpillDir, Hash: !l.Settings.Stream}
	options.Target.Partitions, options.Target.TrinoFolders = l.Config.Table.Partitions, l.Config.Table.TrinoFolders
	if l.readsEvents() {
		options.Target.CDC, options.Target.RecordKey = l.Config.Table.CDC, l.Config.Table.RecordKey
	}
	if l.Config.Planned {
		options.Target.Location, options.Target.Remembered = l.Txn.Store().Location(), l.recalled()
		options.Table = l.Config.Table.Schema()
		if l.Settings.Operation != snapshot.Ingest {
			options.Target.Given = &l.Settings.UserFlags
		}
	}
	if options.Stream = l.Settings.Stream; options.Stream && !l.Settings.LimitsBad() {
		options.MaxBadPercent = 100
	}
	options.OpenTableFile, options.DecodeBytes = openTableFile, budget.DecodeBytes()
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
		if err := l.readInto(ctx, intake, options, l.newSurvey(), emit); err != nil {
			return err
		}
		intake.Quarantine, err = bad.Close()
		return err
	}
}

// readInto emits the rows of intake's pieces, and fills in its report and contents.
func (l *Load) readInto(ctx context.Context, intake *Intake, options source.Options, survey *survey, emit source.Emit) error {
	sieve, err := l.newSieve(ctx)
	if err != nil {
		return err
	}
	// An event must still replace the row before it, so only what events come to is sifted.
	if options.Reject = sieve.scrubbing(options.Reject); l.readsEvents() {
		sieve = nil
	}
	report, err := source.Read(ctx, intake.Pieces, options, l.relatedOnly(sieve.before(ctx, survey.watch(emit))))
	if err != nil {
		return l.hintAtFlags(err)
	}
	intake.Report = *report
	sieve.settle(intake, intake.Pieces)
	intake.Contents, err = survey.contents(intake.Pieces)
	return err
}

// Explain adds the input's warnings to an error which says that the flags do not suit what was read.
// They tell why, as with the value that has kept a column of times as text.
func Explain(err error, read *source.Report) error {
	if errors.Is(err, fault.ErrUsage) {
		for _, warning := range read.Warnings {
			err = fmt.Errorf("%w\n  %s", err, warning)
		}
	}
	return err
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
