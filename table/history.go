package table

import (
	"context"
	"errors"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Commit describes one snapshot. Its counts are of the whole table at that point.
type Commit struct {
	Snapshot  int64     `json:"snapshot"`
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	Rows      int64     `json:"rows"`
	Files     int       `json:"files"`
	// Bytes is the size of the data files.
	Bytes       int64 `json:"bytes"`
	Quarantined int64 `json:"quarantined"`
	// DeletedRows are still in the data files, behind deletion vectors. Rows does not count them.
	DeletedRows int64 `json:"deleted_rows,omitempty"`
	// Positions are the latest of [RewriteOptions.Positions] for each stream.
	Positions map[string]string `json:"positions,omitempty"`
}

func describeCommit(s *snapshot.Snapshot) Commit {
	totals := s.Index.Totals()
	deleted, _ := s.Index.Deleted()
	return Commit{
		Snapshot: s.Number, ID: s.ID, Time: s.Time, Operation: s.Operation,
		Rows: totals.Rows, Files: totals.Files, Bytes: totals.Bytes,
		Quarantined: s.Quarantined(), DeletedRows: deleted, Positions: s.Positions,
	}
}

// HistoryOptions configure [History].
type HistoryOptions struct {
	// Last, if positive, asks for only that many of the newest snapshots.
	Last int
}

// History describes the snapshots that are kept, oldest first.
func History(ctx context.Context, store storage.Store, options HistoryOptions) ([]Commit, error) {
	latest, err := snapshot.Latest(ctx, store)
	if err != nil {
		return nil, err
	}
	first := latest.Oldest()
	if options.Last > 0 {
		first = max(first, latest.Number-int64(options.Last)+1)
	}
	commits := make([]Commit, latest.Number-first+1)
	err = snapshot.Each(ctx, store, latest, first, func(number int64, s *snapshot.Snapshot, err error) error {
		if errors.Is(err, storage.ErrNotFound) {
			s, err = snapshot.At(ctx, store, latest, number)
		}
		if err == nil {
			commits[number-first] = describeCommit(s)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return commits, nil
}

// SourceFile is what the ledger records of one source file.
type SourceFile struct {
	// File is an absolute path or URL.
	File string `json:"file"`
	// Status is "loaded", "duplicate" or "set aside". After an overwrite it may be "replaced",
	// "partly replaced" or "maybe replaced". [IngestReport] also has "changed".
	Status string `json:"status"`
	// Note is the file that a duplicate repeats, why a file was not loaded, or what replaced it.
	Note string `json:"note,omitempty"`
	Size int64  `json:"size"`
	Hash string `json:"hash,omitempty"`
	// Read is Written plus Rejected.
	Read     int64 `json:"rows_read"`
	Written  int64 `json:"rows_written"`
	Rejected int64 `json:"rows_rejected"`
	// Snapshot is the commit that recorded the file, or 0.
	Snapshot int64 `json:"snapshot"`
	// Time is when [Ledger] says that the file was taken in. It is zero if an earlier
	// release recorded the file, in a snapshot that has since expired.
	Time time.Time `json:"time,omitzero"`
	// Changed is when an ingest found another version of the file, which is not loaded.
	Changed time.Time `json:"changed,omitzero"`
}

func describeSource(e ledger.Entry) SourceFile {
	file := SourceFile{
		File: e.File, Status: string(e.Status), Note: e.Note, Size: e.Size, Hash: e.Hash,
		Read: e.Read(), Written: e.Written, Rejected: e.Rejected, Snapshot: e.Snapshot, Time: e.Time,
	}
	if e.Changed != nil {
		file.Changed = e.Changed.Time
	}
	return file
}

// LedgerOptions configure [Ledger].
type LedgerOptions struct {
	// Snapshot is the number of a kept snapshot, or 0 for the newest.
	Snapshot int64
}

// Ledger visits the source files that a snapshot records, in order of name.
func Ledger(ctx context.Context, store storage.Store, options LedgerOptions, visit func(SourceFile) error) error {
	latest, err := snapshot.Latest(ctx, store)
	s := latest
	if err == nil && options.Snapshot != 0 {
		s, err = snapshot.At(ctx, store, latest, options.Snapshot)
	}
	if err != nil {
		return err
	}
	times := make(map[int64]time.Time)
	return ledger.NewReader(store).Each(ctx, s.Ledger, func(e ledger.Entry) error {
		// Earlier releases left the time to the snapshot.
		if _, read := times[e.Snapshot]; e.Time.IsZero() && !read && e.Snapshot >= latest.Oldest() {
			times[e.Snapshot] = time.Time{}
			if then, err := snapshot.Read(ctx, store, e.Snapshot); err == nil {
				times[e.Snapshot] = then.Time
			} else if !errors.Is(err, storage.ErrNotFound) && !errors.Is(err, ErrData) {
				return err
			}
		}
		if e.Time.IsZero() {
			e.Time = times[e.Snapshot]
		}
		return visit(describeSource(e))
	})
}
