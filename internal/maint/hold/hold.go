// Package hold adds holds to a table, and releases them. Package edit is what obeys them.
package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/storage"
)

const maxName = 100

func find(s *snapshot.Snapshot, name string) int {
	return slices.IndexFunc(s.Holds, func(h snapshot.Hold) bool { return h.Name == name })
}

// Add commits a hold, with the context's reason. The same hold again commits nothing, so a killed command can be repeated.
func Add(ctx context.Context, txn *commit.Txn, name string, where syntax.Expr) (*snapshot.Snapshot, error) {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if name == "" || name != strings.TrimSpace(name) || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable) {
		return nil, fault.Usage("%q cannot name a hold: use up to %d bytes of plain text, such as case-2026-114", name, maxName)
	}
	store, base := txn.Store(), txn.Base
	hold, err := guard.WriteHold(ctx, store, base.Definition.QuerySchema(), where)
	if err != nil {
		return nil, err
	}
	if at := find(base, name); at >= 0 {
		return nil, checkRepeat(ctx, store, base.Holds[at], hold)
	}
	erased, err := guard.ReadErased(ctx, store, base.Erased)
	if err != nil {
		return nil, err
	}
	hold.Name, hold.Reason = name, erased.Scrub(audit.Reason(ctx))
	return txn.Commit(ctx, func(a *commit.Attempt) error {
		if err := a.Define(base, base.Definition); err != nil {
			return err
		}
		hold.Time = a.Next.Time
		a.Next.Holds = append(slices.Clip(a.Next.Holds), hold)
		return nil
	})
}

func checkRepeat(ctx context.Context, store storage.Store, had, asked snapshot.Hold) error {
	first, err := guard.Condition(ctx, store, had)
	second, errSecond := guard.Condition(ctx, store, asked)
	if err = errors.Join(err, errSecond); err != nil || first.String() == second.String() {
		return err
	}
	return fault.Conflict("hold %q exists, with another condition: add this one under a new name, and only then release the old one", had.Name)
}

// Release commits the end of a hold. If that frees rows with an erased value, their erasure is unfinished again.
func Release(ctx context.Context, txn *commit.Txn, name string, options edit.Options) (*snapshot.Snapshot, error) {
	at := find(txn.Base, name)
	if at < 0 {
		location := txn.Store().Location()
		return nil, fault.Usage("%s has no hold %q: `%s` names those that it has", location, name, fault.Command("orcsmith", "hold", "list", location))
	}
	released := *txn.Base
	released.Holds = slices.Delete(slices.Clone(released.Holds), at, at+1)
	freed, err := hasErasedRows(ctx, txn.Store(), &released, options)
	if err != nil {
		return nil, err
	}
	// The commit starts again if the holds have changed.
	return txn.Commit(ctx, func(a *commit.Attempt) error {
		a.Next.Holds = slices.Delete(slices.Clone(a.Next.Holds), at, at+1)
		a.Next.Unpurged = a.Next.Unpurged || freed
		return nil
	})
}

// hasErasedRows reports whether a snapshot has a row with an erased value that no hold keeps.
func hasErasedRows(ctx context.Context, store storage.Store, s *snapshot.Snapshot, options edit.Options) (bool, error) {
	if len(s.Erased) == 0 {
		return false, nil
	}
	where, err := edit.ErasedRows(ctx, store, s, options)
	if err != nil {
		return false, err
	}
	deletion, err := edit.PlanDelete(ctx, store, s, where, options)
	return err == nil && deletion.Rows > 0, err
}

// Departed describes the kept commits that took out rows which a hold would have covered. It looks only at
// commands whose job that is, as a stream's corrections are too many to search.
func Departed(ctx context.Context, store storage.Store, newest *snapshot.Snapshot, name string, options edit.Options) (warnings []string, err error) {
	removing := []string{snapshot.Delete, snapshot.Overwrite, snapshot.OverwritePartitions, snapshot.Rollback}
	var removals []int64
	err = snapshot.Each(ctx, store, newest, newest.Oldest()+1, func(number int64, s *snapshot.Snapshot, err error) error {
		if err == nil && slices.Contains(removing, s.Operation) {
			removals = append(removals, number)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	holds := guard.OpenHolds(store, []snapshot.Hold{newest.Holds[find(newest, name)]})
	for _, number := range slices.Sorted(slices.Values(removals)) {
		before, err := snapshot.At(ctx, store, newest, number-1)
		after, errAfter := snapshot.At(ctx, store, newest, number)
		if err = errors.Join(err, errAfter); err != nil {
			return warnings, err
		}
		var gone guard.Kept
		if options.Holds, err = holds.Follow(newest.Definition, before.Definition); err == nil {
			gone, err = edit.Stranded(ctx, store, before, after, options)
		}
		// A conflict means that the columns differ too much to tell.
		if err != nil && !errors.Is(err, fault.ErrConflict) {
			return warnings, err
		}
		if gone.Rows > 0 {
			warnings = append(warnings, fmt.Sprintf("the %s of snapshot %d took out rows that match (%d), before the hold. It does not cover them, and a vacuum will delete them: to keep them, save what `%s` prints for the same condition",
				after.Operation, number, gone.Rows, fault.Command("orcsmith", "query", store.Location(), "--as-of", fmt.Sprint(number-1), "--format", "csv")))
		}
	}
	return warnings, nil
}
