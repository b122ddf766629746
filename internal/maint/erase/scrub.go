package erase

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Traces are where a snapshot has erased values outside its rows.
type Traces struct {
	// BadRecords are to go. HeldBadRecords stay, as they also have a value that a hold names.
	BadRecords, HeldBadRecords int64
	// LedgerEntries have one in a note, or in the name of a partition.
	LedgerEntries int
	// Names of source files, and tokens, have one that the ledger needs.
	Names int

	// objects are the quarantine's that have some of BadRecords.
	objects []quarantine.Object
}

// Scrubber finds traces, and takes them out.
type Scrubber struct {
	Erased guard.Erased
	// AllBadRecords takes each bad record for one that has an erased value.
	AllBadRecords bool

	named *guard.Values
}

// Find reads a snapshot's quarantine and ledger.
func (s *Scrubber) Find(ctx context.Context, store storage.Store, base *snapshot.Snapshot) (t Traces, err error) {
	if len(base.Quarantine) > 0 {
		if s.named, err = guard.OpenHolds(store, base.Holds).Named(ctx); err != nil {
			return t, err
		}
	}
	for _, object := range base.Quarantine {
		before := t.BadRecords
		err := quarantine.Read(ctx, store, object, func(record quarantine.Record) error {
			if goes, held := s.judge(record); goes {
				t.BadRecords++
			} else if held {
				t.HeldBadRecords++
			}
			return nil
		})
		if err != nil {
			return t, err
		}
		if t.BadRecords > before {
			t.objects = append(t.objects, object)
		}
	}
	reader := ledger.NewReader(store)
	tokens, err := reader.AllNotes(ctx, base.Ledger, ledger.Token)
	if err != nil {
		return t, err
	}
	for token := range tokens {
		if s.Erased.ScrubDistinctive(token) != token {
			t.Names++
		}
	}
	err = reader.EachStored(ctx, base.Ledger, func(entry ledger.Entry) error {
		if s.revise(&entry) {
			t.LedgerEntries++
		}
		if s.Erased.ScrubDistinctive(entry.File) != entry.File {
			t.Names++
		}
		return nil
	})
	return t, err
}

func (s *Scrubber) judge(record quarantine.Record) (goes, held bool) {
	// A file without a header line gives its first record as that.
	if !s.AllBadRecords && !s.Erased.In(record.Raw) && !s.Erased.In(record.Header) && s.Erased.ScrubDistinctive(record.Reason) == record.Reason {
		return false, false
	}
	held = s.named.In(record.Raw)
	return !held, held
}

// revise takes the values out of an entry, and reports whether it had any.
func (s *Scrubber) revise(entry *ledger.Entry) bool {
	was := *entry
	if entry.Status == ledger.SetAside {
		entry.Note = s.Erased.Scrub(entry.Note)
	}
	// Without its partitions, an entry only makes later commands assume less.
	if names, _ := url.PathUnescape(string(entry.Partitions)); s.Erased.In([]byte(names)) {
		entry.Partitions, entry.Scheme = "", ""
	}
	return entry.Note != was.Note || entry.Partitions != was.Partitions
}

// Scrub commits the transaction's table without the traces that can go, and returns them all.
func (s *Scrubber) Scrub(ctx context.Context, txn *commit.Txn) (Traces, error) {
	store := txn.Store()
	t, err := s.Find(ctx, store, txn.Base)
	if err != nil {
		return t, err
	}
	rest, err := s.otherRecords(ctx, store, t.objects)
	if err != nil {
		return t, err
	}
	_, err = txn.Commit(ctx, func(a *commit.Attempt) (err error) {
		next, reasons := a.Next, 0
		next.Holds = slices.Clone(next.Holds)
		for i, hold := range next.Holds {
			if next.Holds[i].Reason = s.Erased.Scrub(hold.Reason); next.Holds[i].Reason != hold.Reason {
				reasons++
			}
		}
		if len(t.objects)+t.LedgerEntries+reasons == 0 {
			return commit.ErrNothing
		}
		next.Quarantine = slices.DeleteFunc(next.Quarantine, func(o quarantine.Object) bool { return slices.Contains(t.objects, o) })
		if len(next.Quarantine) != len(a.Base.Quarantine)-len(t.objects) {
			return commit.Overtaken("it changed the quarantine")
		}
		next.Quarantine = append(rest, next.Quarantine...)
		next.MarkErasure()
		a.Count("bad_records_removed", t.BadRecords)
		if t.LedgerEntries > 0 {
			next.Ledger, err = ledger.NewReader(store).Revise(ctx, next.Ledger, snapshot.NewID(), func(entry *ledger.Entry) { s.revise(entry) })
		}
		return err
	})
	if errors.Is(err, commit.ErrNothing) {
		err = nil
	}
	return t, err
}

// otherRecords stores, as one object, the records of some that stay.
func (s *Scrubber) otherRecords(ctx context.Context, store storage.Store, objects []quarantine.Object) ([]quarantine.Object, error) {
	return quarantine.Copy(ctx, store, store, objects, func(record quarantine.Record) bool {
		goes, _ := s.judge(record)
		return !goes
	})
}
