package vacuum

import (
	"context"
	"errors"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// redactRounds bounds how often other commands may bring in, or move, a text to be redacted.
const redactRounds = 10

// Redact puts each reason and condition of the audit trail through scrub, which must leave
// its own results as they are. It returns how many entries it changed. If a snapshot has such
// a text, all the snapshots so far expire. After a failure or a kill, run it again.
func Redact(ctx context.Context, store storage.Store, scrub func(text string) string) (entries int, _ error) {
	ctx = audit.Scrubbed(ctx, scrub)
	changed := make(map[int64]bool)
	// Only a reading that finds nothing ends the work.
	for range redactRounds {
		edits, err := audit.FindEdits(ctx, store, scrub)
		if err == nil && edits.None() {
			// A write that was killed may have left part of an archive.
			return len(changed), store.Sweep(ctx, func(upload storage.Info) bool { return strings.HasPrefix(upload.Name, snapshot.AuditFolder) })
		}
		if err == nil {
			for _, r := range edits.Redactions() {
				changed[r.Snapshot] = true
			}
			err = redact(ctx, store, edits)
		}
		if err != nil && !errors.Is(err, storage.ErrNotFound) && !errors.Is(err, commit.ErrOvertaken) {
			return 0, err
		}
	}
	return 0, fault.Conflict("%s: the audit trail keeps gaining text that must be erased: stop the command whose --reason has it, and run this one again", store.Location())
}

func redact(ctx context.Context, store storage.Store, edits *audit.Edits) error {
	txn, err := commit.Begin(ctx, store, snapshot.Redact, nil)
	if err != nil {
		return err
	}
	redactions := edits.Redactions()
	voucher, err := txn.Commit(ctx, func(a *commit.Attempt) error {
		a.Vouch(redactions)
		a.Count("texts_redacted", int64(len(redactions)))
		return nil
	})
	if err := txn.End(ctx, err); err != nil {
		return err
	}
	if edits.InSnapshots {
		if _, err := Run(ctx, store, Cutoffs{Snapshots: voucher.Time}, func(string) {}); err != nil {
			return err
		}
	}
	return edits.Apply(ctx, store, voucher.Number)
}
