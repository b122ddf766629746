package load

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/sortplan"
)

// Record is what a load adds to the ledger besides the files that it loads.
type Record struct {
	Entries    []ledger.Entry              `json:"entries,omitempty"`
	Watermarks map[string]ledger.Watermark `json:"watermarks,omitempty"`
	Notes      []ledger.Note               `json:"notes,omitempty"`
	// Folders is as in [ledger.Feed].
	Folders []string `json:"folders,omitempty"`
}

// Result says what a load did.
type Result struct {
	// Committed is nil if there was nothing to commit.
	Committed *snapshot.Snapshot
	// Repeated is the earlier snapshot that recorded the load's token, or 0.
	Repeated int64
	Plan     sortplan.Plan
	// Sources has an entry for each source that is a file.
	Sources []ledger.Entry

	// Rows and Quarantined add up to the records read, but for the balance.
	BytesRead, Rows, Quarantined, SkippedLines int64
	source.Balance
	// Outdated rows, of the input, lost to others with their record key.
	// Replaced rows, of the table, lost so or were overwritten.
	Outdated, Replaced int64
	// Deletes counts those of Rows that are change events which take rows out.
	Deletes int64
	// Held are the rows, of the table or the input, that stay only because they are held.
	Held guard.Kept
	// Written counts the new files, those rewritten to drop a row included.
	Written segment.Totals
}

// change is a load's effect on the table.
type change struct {
	definition *layout.Definition
	added      []segment.Added
	dropped    []string
	features   []string
	hours      ledger.Hours
	// carried has the held rows of the files that an overwrite drops.
	carried []segment.Added
	// inherited are the guards of the tables that a new one is a copy of.
	inherited snapshot.Guards
	// claimed are the partitions, by Values.Key, whose other rows the change depends on.
	claimed    map[string]bool
	quarantine []quarantine.Object
	Record
	findings
}

// Commit publishes what the pipeline wrote for the intakes. Objects that other
// processes wrote must be given to Txn.Own first.
func (l *Load) Commit(ctx context.Context, out *pipeline.Output, intakes []Intake, record Record) (*Result, error) {
	result := &Result{Plan: out.Plan, Rows: out.Rows, Sources: SourceEntries(intakes)}
	if l.CheckSources != nil {
		if err := l.CheckSources(result.Sources); err != nil {
			return nil, err
		}
	}
	c := &change{added: out.Added, features: out.Features, hours: out.Hours, Record: record}
	c.Entries = slices.Concat(result.Sources, record.Entries)
	var heldErased guard.Kept
	for _, intake := range intakes {
		heldErased.Add(intake.HeldErased)
		result.BytesRead += intake.Report.Bytes
		result.Quarantined += intake.Report.Rejected
		result.SkippedLines += intake.Report.SkippedLines
		result.Add(intake.Report.Balance)
		c.quarantine = append(c.quarantine, intake.Quarantine...)
		for _, warning := range intake.Report.Warnings {
			l.events.warnf("%s", warning)
		}
	}
	l.warnOfOtherTables(result)
	if err := l.checkNotEmpty(out, intakes, result); err != nil {
		return nil, err
	}
	inherited, err := l.copyQuarantines(ctx)
	if err != nil {
		return nil, err
	}
	c.quarantine = append(inherited, c.quarantine...)
	if c.definition, err = l.definition(out.Table); err != nil {
		return nil, err
	}
	if l.isIdle(c, result) {
		return result, nil
	}
	if out.Rows == 0 && !l.Config.Planned && l.Settings.Input.Schema == nil && len(l.origins) == 0 && l.refresh == nil && len(c.definition.Columns) > 0 {
		l.events.warnf("the input has no rows to take types from, and appends keep a string column as it is: declare types with --schema, or load the first rows with --overwrite")
	}
	if err = l.review(c, intakes, result); err == nil {
		err = l.inheritGuards(ctx, c)
	}
	if err == nil {
		err = l.findReplaced(ctx, c, result)
	}
	if err == nil {
		err = l.scrubNotes(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	// A row that outlasts its file's entry is one that the ledger does not account for.
	c.added, c.unlisted = append(c.added, c.carried...), c.unlisted || result.Held.Rows > 0
	for _, added := range c.added {
		totals := added.Totals()
		result.Written.Files += totals.Files
		result.Written.Bytes += totals.Bytes
	}
	result.Committed, err = l.Txn.Commit(ctx, func(a *commit.Attempt) (err error) {
		if result.Repeated, err = l.tokenSnapshot(ctx, a.Base); err != nil {
			return err
		}
		if result.Repeated > 0 {
			return commit.ErrNothing
		}
		a.Next.Require(c.features...)
		result.count(a)
		if err := l.apply(ctx, a, c); err != nil {
			return err
		}
		return l.record(ctx, a, c, result)
	})
	if errors.Is(err, commit.ErrNothing) {
		return &Result{Repeated: result.Repeated}, nil
	}
	if err == nil {
		c.warnings = append(c.warnings, guardWarnings(result, heldErased)...)
		l.announce(c, result.Committed)
		l.warnOfLostGuards(c.definition)
		l.hintAtChanges(c.definition)
		l.warnOfPaddedFolders(c.definition, intakes)
		l.warnOfReaders(ctx, result.Committed)
	}
	return result, err
}

// checkNotEmpty stops an overwrite whose files hold nothing, not even a header. Most likely
// the program that was to fill them has failed.
func (l *Load) checkNotEmpty(out *pipeline.Output, intakes []Intake, result *Result) error {
	s := &l.Settings
	if s.Operation != snapshot.Overwrite || s.Force || l.Txn.Base == nil || len(l.origins) > 0 || len(intakes) == 0 || len(intakes[0].Pieces) == 0 {
		return nil
	}
	if result.Rows+result.Quarantined > 0 || result.BytesRead > 0 && len(out.Table.Columns) > 0 {
		return nil
	}
	return fault.Data("%s is empty, and --overwrite would leave no row in %s: nothing was changed; add --force if that is meant", nameOf(intakes[0].Pieces[0]), l.Txn.Store().Location())
}

// awaitsRows reports whether files without rows are to be left for later. They would
// otherwise decide a new table's types and plan.
func (l *Load) awaitsRows() bool {
	s := &l.Settings
	return (s.Operation == snapshot.Ingest || s.Stream && !l.readsEvents()) && !l.Config.Planned && s.Input.FanOut == ""
}

// isIdle reports whether a commit would add nothing worth a snapshot.
func (l *Load) isIdle(c *change, result *Result) bool {
	s := &l.Settings
	switch {
	case result.Rows+result.Erased > 0, s.Operation == snapshot.Overwrite:
		return false
	case l.passesOver(result) && result.Quarantined == 0:
		// The flags may be out of date, and the fan-out must not find the files recorded.
		return true
	case s.Operation == snapshot.Ingest:
		return l.awaitsRows() || len(c.Entries) == 0
	default:
		return l.Txn.Base != nil && len(c.quarantine) == 0 && s.Token == "" && len(s.Positions) == 0
	}
}

// SourceEntries sums the reports of each file's pieces.
func SourceEntries(intakes []Intake) []ledger.Entry {
	var entries []ledger.Entry
	at := make(map[string]int)
	for _, intake := range intakes {
		for i, piece := range intake.Pieces {
			if piece.Size < 0 || piece.Table != nil && !piece.Table.Adopted {
				continue
			}
			if _, seen := at[piece.Location]; !seen {
				at[piece.Location] = len(entries)
				entries = append(entries, ledger.Entry{File: piece.Location, Size: piece.Size, Version: piece.Version, Status: ledger.Loaded, Arrived: piece.Arrived})
			}
			entry, file := &entries[at[piece.Location]], intake.Report.Files[i]
			entry.Records = entry.Read() + file.Records(file.Rows, file.Rejected)
			entry.Written, entry.Erased = entry.Written+file.Rows, entry.Erased+file.Erased
			if entry.Rejected += file.Rejected; entry.Records == entry.Written+entry.Rejected {
				entry.Records = 0
			}
			if file.Hash != "" {
				entry.Hash = file.Hash
			}
		}
	}
	return entries
}

func (l *Load) apply(ctx context.Context, a *commit.Attempt, c *change) (err error) {
	if a.Base != l.Txn.Base {
		err = l.checkRivals(ctx, a, c)
	}
	if err == nil {
		err = l.settleEarlier(ctx, a, c)
	}
	if err != nil {
		return err
	}
	if l.Settings.Operation == snapshot.Overwrite {
		a.Next.Definition, a.Next.Index, a.Next.Dropped = c.definition, segment.State{}, c.dropped
		if !l.origins.hasSelf() {
			a.Next.Quarantine = nil
		}
		err = a.Apply(ctx, c.added, nil)
	} else if err = a.Define(l.Txn.Base, c.definition); err == nil {
		err = a.Apply(ctx, c.added, c.dropped)
	}
	if err != nil {
		return err
	}
	if err := l.carryRecords(ctx, a); err != nil {
		return err
	}
	next := a.Next
	if l.Txn.Base == nil {
		next.Holds, next.Erased = slices.Concat(next.Holds, c.inherited.Holds), slices.Concat(next.Erased, c.inherited.Erased)
		next.Unpurged = next.Unpurged || c.inherited.Unpurged
	}
	if l.refresh != nil && l.refresh.Erases {
		next.MarkErasure()
	}
	if l.changes != nil {
		if next.Ledger, err = l.changes.NoteDeletes(ctx, next.Ledger); err != nil {
			return err
		}
	}
	if next.Quarantine = append(next.Quarantine, c.quarantine...); len(c.quarantine) > 0 {
		next.Quarantine = l.mergeQuarantine(ctx, next.Quarantine)
	}
	if l.refresh != nil {
		next.Positions = nil // The query may have lost a source.
	}
	next.Positions = overlay(next.Positions, l.Settings.Positions)
	next.Ledger.Watermarks = overlay(next.Ledger.Watermarks, c.Watermarks)
	return nil
}

func overlay[V any](dst, src map[string]V) map[string]V {
	if dst == nil {
		return maps.Clone(src)
	}
	maps.Copy(dst, src)
	return dst
}
