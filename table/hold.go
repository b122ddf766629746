package table

import (
	"context"
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/maint/hold"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// Held counts the rows that a command would have taken out, but for a hold.
type Held struct {
	Rows int64 `json:"rows"`
	// ByHold is by the hold's name. A row counts for each hold that covers it.
	ByHold map[string]int64 `json:"by_hold"`
}

// String is such as `3 held rows (3 for hold "case-114")`.
func (h Held) String() string { return guard.Kept(h).String() }

// heldOf returns nil if no row was kept.
func heldOf(kept guard.Kept) *Held {
	if kept.Rows == 0 {
		return nil
	}
	return new(Held(kept))
}

// Hold describes one of a table's holds.
type Hold struct {
	Name   string    `json:"name"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	// Condition is SQL, with only the length of each list. Where has the values too.
	Condition string         `json:"condition"`
	Where     predicate.Expr `json:"-"`
}

// HoldOptions configure [AddHold] and [ReleaseHold].
type HoldOptions struct {
	Resources
	// Warn, if set, is told of what does not change the outcome.
	Warn func(message string)
}

// HoldReport says what [AddHold] or [ReleaseHold] did.
type HoldReport struct {
	// Snapshot is 0 if the table already had that hold.
	Snapshot int64  `json:"snapshot"`
	Name     string `json:"name"`
}

// AddHold keeps the rows for which where is true, now or when they arrive, until [ReleaseHold]. The zero
// condition is true of all. [WithReason] gives the hold its reason.
//
// A command that takes rows out passes over held ones, and says so. One that cannot, such as a
// rollback or the dropping of a column, fails with [ErrConflict].
func AddHold(ctx context.Context, store storage.Store, name string, where predicate.Expr, options HoldOptions) (*HoldReport, error) {
	ctx = audit.WithCondition(ctx, fmt.Sprintf("%s: %s", name, audit.Condition(syntax.Expr(where))))
	committed, err := inTxn(ctx, store, snapshot.AddHold, options.Warn, func(txn *commit.Txn) (*snapshot.Snapshot, error) {
		return hold.Add(ctx, txn, name, syntax.Expr(where))
	})
	if err != nil {
		return nil, err
	}
	report := &HoldReport{Name: name}
	if committed == nil {
		return report, nil
	}
	if report.Snapshot = committed.Number; options.Warn != nil {
		warnings, err := hold.Departed(ctx, store, committed, name, edit.Options{Budget: options.budget()})
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the hold stands, but earlier snapshots could not be searched for rows that left before it: %v", err))
		}
		for _, warning := range warnings {
			options.Warn(warning)
		}
	}
	return report, nil
}

// ReleaseHold ends a hold. It takes no row out. If values were erased from the table, it reads those columns,
// and [Status] then fails while a freed row has one: see [EraseOptions.Again].
func ReleaseHold(ctx context.Context, store storage.Store, name string, options HoldOptions) (*HoldReport, error) {
	ctx = audit.WithCondition(ctx, name)
	committed, err := inTxn(ctx, store, snapshot.ReleaseHold, options.Warn, func(txn *commit.Txn) (*snapshot.Snapshot, error) {
		return hold.Release(ctx, txn, name, edit.Options{Budget: options.budget()})
	})
	if err != nil {
		return nil, err
	}
	warn := orSilent(options.Warn)
	if again := fault.Command("orcsmith", "erase", store.Location(), "--again"); committed.Unpurged {
		warn(fmt.Sprintf("the table still stores erased values, and `status` fails until you run `%s`", again))
	} else if len(committed.Erased) > 0 {
		warn(fmt.Sprintf("if the hold named an erased value, or kept bad records that have one, run `%s`", again))
	}
	if def := committed.Definition; len(def.RecordKey) > 0 && def.CDC == nil {
		warn(fmt.Sprintf("if the hold kept earlier versions of records, they are still there: `%s` drops them",
			fault.Command("orcsmith", "alter", store.Location(), "--precombine", def.Precombine)))
	}
	return &HoldReport{Snapshot: committed.Number, Name: name}, nil
}

// Holds returns those of a table, oldest first.
func Holds(ctx context.Context, store storage.Store) ([]Hold, error) {
	latest, err := snapshot.Latest(ctx, store)
	if err != nil {
		return nil, err
	}
	holds := make([]Hold, len(latest.Holds))
	for i, h := range latest.Holds {
		where, err := guard.Condition(ctx, store, h)
		if err != nil {
			return nil, err
		}
		holds[i] = Hold{Name: h.Name, Reason: h.Reason, Since: h.Time, Condition: audit.Condition(where), Where: predicate.Expr(where)}
	}
	return holds, nil
}
