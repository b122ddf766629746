// Package ingest loads each source file into a table exactly once, by recording
// it in the table's ledger in the same commit as its rows.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/wait"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// filesPerCommit bounds a commit of many tiny files.
const filesPerCommit = 100_000

// Changed is the status of a loaded file whose content is no longer the same. It
// is only reported: the file's entry keeps its status, and notes the change beside that.
const Changed ledger.Status = "changed"

// ChangedNote is the note of a changed file that [Options.ReplaceChanged] would try to replace.
const ChangedNote = "its content is not what was loaded"

// Options are those of table.IngestOptions, with the defaults filled in.
type Options struct {
	Settings             load.Settings
	Events               load.Events
	CommitBytes          int64
	LookBack, SweepEvery time.Duration
	Settle               time.Duration
	// Watching measures Settle from when a file was first seen as it is, and not
	// from its time stamp.
	Watching                bool
	SetAside, RetrySetAside bool
	ReplaceChanged          bool
	OldCopies               []string
	// OnCommit is told of each load, with its table's name if it is a fan-out's. OnSkip is told once of each file that is not loaded.
	OnCommit func(table string, store storage.Store, result *load.Result)
	OnSkip   func(ledger.Entry)
}

// Ingester runs rounds over the same sources. It is not safe for concurrent use.
type Ingester struct {
	Options
	// store is the table's. It differs from folder, which the user named, in a fan-out.
	store, folder storage.Store
	sources       []string
	// isShare is set for a value's table in a fan-out. Its files are given, and not listed.
	isShare bool
	given   []source.Piece
	// files is what earlier rounds learned of the files that the ledger does not yet account for.
	files map[fileVersion]*fileNotes
	// marks are watermarks that may not be committed yet. They are dropped if the table
	// has a later rollback than the one numbered here.
	marks    map[string]ledger.Watermark
	rollback int64
}

type fileVersion struct {
	location, version string
	size              int64
}

type fileNotes struct {
	firstSeen time.Time
	hash      string
	// flaw is why the file cannot be loaded, if that is known.
	flaw             string
	reported, listed bool
}

// New returns an ingester. It sends no request.
func New(store storage.Store, sources []string, options Options) *Ingester {
	return &Ingester{Options: options, store: store, folder: store, sources: sources, files: make(map[fileVersion]*fileNotes)}
}

func (g *Ingester) notes(p source.Piece) *fileNotes {
	key := fileVersion{p.Location, p.Version, p.Size}
	if g.files[key] == nil {
		g.files[key] = &fileNotes{firstSeen: time.Now()}
	}
	g.files[key].listed = true
	return g.files[key]
}

func (g *Ingester) hash(ctx context.Context, p source.Piece) (string, error) {
	notes := g.notes(p)
	if notes.hash == "" {
		hash, err := source.Hash(ctx, p, g.Settings.Input)
		if err != nil {
			return "", err
		}
		notes.hash = hash
	}
	return notes.hash, nil
}

// skipped returns the entry of a file that is not loaded.
func (g *Ingester) skipped(p source.Piece, status ledger.Status, note string) ledger.Entry {
	return ledger.Entry{File: p.Location, Size: p.Size, Version: p.Version, Hash: g.notes(p).hash, Status: status, Note: note}
}

func pieceOf(entry ledger.Entry) source.Piece {
	return source.Piece{Location: entry.File, Size: entry.Size, Version: entry.Version}
}

// report tells of each skipped file once.
func (g *Ingester) report(skipped ...ledger.Entry) {
	for _, entry := range skipped {
		if notes := g.notes(pieceOf(entry)); !notes.reported {
			notes.reported = true
			g.OnSkip(entry)
		}
	}
}

// Round loads every file that is new now.
func (g *Ingester) Round(ctx context.Context) error {
	err := commit.Restarting(ctx, func() error { return g.round(ctx) })
	for key, notes := range g.files {
		if !notes.listed && err == nil {
			delete(g.files, key)
		}
		notes.listed = false
	}
	return err
}

func (g *Ingester) round(ctx context.Context) error {
	l, err := g.beginRound(ctx)
	if err != nil {
		return err
	}
	if g.ReplaceChanged && l.Config.Table.CDC != nil {
		return l.Txn.End(ctx, fault.Usage("--replace-changed cannot take back change events: load the changed file with `orcsmith rewrite --append`, where repeated events do no harm"))
	}
	found, err := g.findNew(ctx, l)
	if err != nil {
		return l.Txn.End(ctx, err)
	}
	// postponed counts the files that could not start a new table.
	postponed := 0
	for limit := filesPerCommit; len(found.pieces) > 0; l = nil {
		batch := found.pieces[:g.batchSize(found.pieces, limit)]
		if l == nil {
			if l, err = load.Begin(ctx, g.store, g.Settings, g.Events); err != nil {
				return err
			}
		}
		err := l.Txn.End(ctx, g.loadBatch(ctx, l, found, batch))
		switch {
		case err == nil:
			found.pieces, limit = found.pieces[len(batch):], filesPerCommit
		case errors.Is(err, errAgain):
		case !isFlaw(ctx, err):
			return err
		case !g.SetAside:
			return hintAtSetAside(err)
		case g.findUnreadable(ctx, l, batch):
		case len(batch) > 1:
			// Each file is sound, but not all together, as when their bad records add up.
			limit = len(batch) / 2
		case !l.Config.Planned && !g.isFanOut() && postponed < len(found.pieces)-1:
			// Once another file has given the table its types, this one's misfits are bad records.
			found.pieces, postponed = append(found.pieces[1:], batch[0]), postponed+1
		case l.Config.Planned && g.isUnwritable(ctx, batch[0]):
		default:
			return err
		}
	}
	g.marks, g.RetrySetAside = found.marks, false
	if err = g.replaceChanged(ctx, found.changed); err != nil {
		return err
	}
	return g.recordSightings(ctx, found.seen)
}

func hintAtSetAside(err error) error {
	if file := new(source.FileError); errors.As(err, &file) {
		return fmt.Errorf("%w\nWith --set-aside such a file is recorded as unreadable, and the others are loaded", err)
	}
	return err
}

// batchSize returns how many of the pieces the next commit takes: at least one.
func (g *Ingester) batchSize(pieces []source.Piece, limit int) int {
	count, bytes := 1, pieces[0].Size
	for count < min(len(pieces), limit) && bytes+pieces[count].Size <= g.CommitBytes {
		bytes += pieces[count].Size
		count++
	}
	return count
}

func (g *Ingester) loadBatch(ctx context.Context, l *load.Load, found *listing, batch []source.Piece) error {
	record := load.Record{Folders: found.folders}
	isLast := len(batch) == len(found.pieces)
	batch, err := found.stillNew(ctx, l, batch)
	if err != nil {
		return err
	}
	batch = slices.DeleteFunc(batch, func(p source.Piece) bool {
		flaw := g.notes(p).flaw
		if flaw != "" {
			record.Entries = append(record.Entries, g.skipped(p, ledger.SetAside, flaw))
		}
		return flaw != ""
	})
	batch, copies, err := g.withoutCopies(ctx, l, batch)
	if err != nil {
		return err
	}
	// Recording copies only saves a later run some work, so it waits for the next commit.
	if len(batch) == 0 && len(record.Entries) == 0 {
		found.shortcuts = append(found.shortcuts, copies...)
		g.report(copies...)
		return nil
	}
	skipped := slices.Concat(record.Entries, copies)
	if record.Entries = slices.Concat(skipped, found.shortcuts); isLast {
		record.Watermarks = found.marks
	}
	for i := range batch {
		batch[i].Number = i
	}
	intake := load.Intake{Pieces: batch}
	l.CheckSources = func(read []ledger.Entry) error { return g.checkForCopies(ctx, l, batch, read) }
	if err := g.fanOut(ctx, l, batch); err != nil {
		return err
	}
	result, err := l.Run(ctx, l.Read(&intake), &intake, record)
	if err != nil {
		return err
	}
	if g.report(skipped...); result.Committed == nil {
		// No watermark may pass files that were not recorded.
		clear(found.marks)
		return nil
	}
	found.shortcuts = nil
	g.OnCommit(g.tableName(), g.store, result)
	return nil
}

func ledgerOf(l *load.Load) ledger.State {
	if l.Txn.Base == nil {
		return ledger.State{}
	}
	return l.Txn.Base.Ledger
}

// Watch runs rounds until ctx ends, or until one fails in a way that waiting will
// not mend. It calls after when a round has ended well.
func (g *Ingester) Watch(ctx context.Context, interval time.Duration, after func()) error {
	for first := true; ; first = false {
		switch err := g.Round(ctx); {
		case err == nil:
			after()
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, storage.ErrChanged), errors.Is(err, commit.ErrOvertaken):
			// The file is growing again, or others are busy. The next round will see.
		case first, errors.Is(err, fault.ErrUsage), errors.Is(err, fault.ErrData):
			return err
		case g.Events.Warn != nil:
			g.Events.Warn(fmt.Sprintf("%v; trying again", err))
		}
		if err := wait.For(ctx, interval); err != nil {
			return err
		}
	}
}
