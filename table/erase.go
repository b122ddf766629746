package table

import (
	"context"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/maint/erase"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// EraseOptions configure [Erase]. Engine is not used.
type EraseOptions struct {
	UpkeepOptions
	// CacheDir, if set, is this machine's disk cache, which is emptied for all tables.
	CacheDir string
	// ClearQuarantine drops all bad records, and not only those in which a value can be found.
	ClearQuarantine bool
	// SkipOtherColumns leaves out the search of the columns that no list names.
	SkipOtherColumns bool
	// Again also takes out the rows of every value that was erased before, such as those that a hold has
	// released since. It needs no list, and reads the erased columns whole. An unfinished erasure implies it.
	Again bool
}

// EraseReport is the receipt of an erasure. It holds none of the values. Its counts are of this run alone.
type EraseReport struct {
	Table string    `json:"table"`
	Time  time.Time `json:"time"`
	// Snapshot is the one that ended the erasure, or 0 in a dry run. A dry run counts only up to OtherBadRecords, and OtherColumns.
	Snapshot int64    `json:"snapshot"`
	Columns  []string `json:"columns"`
	// Values counts those that were listed, and Unmatched those of them that no row had.
	Values    int `json:"values"`
	Unmatched int `json:"unmatched"`
	// Again is set if the counts of rows and files include those of values that were erased before.
	Again bool `json:"again,omitempty"`

	Rows           int64 `json:"rows_erased"`
	FilesDropped   int   `json:"files_dropped"`
	FilesRewritten int   `json:"files_rewritten"`
	// Held are the rows that have a value, and stay.
	Held *Held `json:"held,omitempty"`
	// BadRecords left the quarantine. HeldBadRecords stay, as they also have a value that a hold names. In OtherBadRecords no value was found.
	BadRecords      int64 `json:"bad_records_removed"`
	HeldBadRecords  int64 `json:"bad_records_held"`
	OtherBadRecords int64 `json:"bad_records_left"`
	LedgerEntries   int   `json:"ledger_entries_scrubbed"`
	AuditEntries    int   `json:"audit_entries_scrubbed"`

	ExpiredSnapshots int64 `json:"expired_snapshots"`
	ExpiredExports   int   `json:"expired_exports"`
	ObjectsDeleted   int   `json:"objects_deleted"`
	// Export is the metadata of the Iceberg export that replaces the earlier ones, if there were any.
	Export string `json:"export,omitempty"`
	// Cache is the folder that was emptied.
	Cache string `json:"cache,omitempty"`

	// OtherColumns counts, by column, the rows that have a value where no list looked.
	OtherColumns map[string]int64 `json:"other_columns,omitempty"`
	// Failures are what the last check found that should have gone. There are none if the erasure is complete.
	Failures []string `json:"failures"`
	// NotReached says where else the values may be.
	NotReached []string `json:"not_reached"`
}

// Erase removes for good the rows in which any list matches, but for held ones. It takes the values out of the
// index, the quarantine, the ledger and the audit trail, replaces Iceberg exports, and expires all earlier snapshots,
// so nothing can be rolled back. Later loads drop such rows, and facts lose them at their next refresh. It then
// checks the result: see [EraseReport.Failures].
//
// After an error or a kill, run it again with the same lists, or see [EraseOptions.Again].
func Erase(ctx context.Context, store storage.Store, lists []predicate.List, options EraseOptions) (*EraseReport, error) {
	base, err := preview(ctx, store, snapshot.Erase)
	if err != nil {
		return nil, err
	}
	options.Warn = orSilent(options.Warn)
	e := &erasure{store: store, options: options, lists: lists, EraseReport: EraseReport{Table: store.Location(), Failures: []string{}}}
	if err := e.prepare(ctx, base); err != nil {
		return nil, err
	}
	if options.DryRun {
		err = e.rehearse(ctx, base)
	} else {
		err = e.run(audit.WithCondition(ctx, e.asked()))
	}
	if err == nil && !options.SkipOtherColumns {
		err = onNewest(ctx, store, func(*snapshot.Snapshot) error { return e.searchOtherColumns(ctx) })
	}
	if err != nil {
		return nil, err
	}
	e.Time, e.NotReached = time.Now().UTC(), e.notReached()
	return &e.EraseReport, nil
}

// erasure is one run of [Erase].
type erasure struct {
	EraseReport
	store   storage.Store
	options EraseOptions
	lists   []predicate.List

	where    syntax.Expr
	byColumn []erase.List
	scrubber erase.Scrubber
	// ledgerNames counts the tokens and names of files that have a value, and namingHolds are the holds whose conditions do.
	ledgerNames int
	namingHolds []string
	// goneColumns had values erased, and are no longer in the table.
	goneColumns []string
}

// prepare checks the lists against the table, and counts the values that it lacks.
func (e *erasure) prepare(ctx context.Context, base *snapshot.Snapshot) error {
	var matches []predicate.Expr
	for _, list := range e.lists {
		if len(list.Columns) == 0 || len(list.Values) == 0 || slices.Contains(list.Values, "") {
			return fault.Usage("a list to erase needs a column, and values of which none is empty")
		}
		asText, err := textOnly(list)
		if err != nil {
			return err
		}
		for _, name := range list.Columns {
			field, err := erase.Column(base, name)
			if err != nil {
				return err
			}
			spellings, err := list.Spellings(field.Type)
			if err != nil {
				return err
			}
			e.Columns, e.byColumn = append(e.Columns, field.Name), append(e.byColumn, erase.List{Column: field.Name, Spellings: spellings, AsText: slices.Concat(list.Values, asText)})
		}
		matches = append(matches, list.Expr())
	}
	if e.options.Again {
		for _, erased := range base.Erased {
			e.Columns = append(e.Columns, erased.Column())
		}
	}
	switch {
	case len(e.Columns) > 0:
	case e.options.Again:
		return fault.Usage("no value has been erased from %s yet: give a list", e.store.Location())
	default:
		return fault.Usage("there is no list of values to erase")
	}
	e.where, e.Columns = syntax.Expr(predicate.Or(matches...)), slices.Compact(slices.Sorted(slices.Values(e.Columns)))
	t, err := Open(ctx, e.store, Options{})
	if err != nil {
		return err
	}
	defer t.Close()
	for i := range e.lists {
		reports, err := t.Unmatched(ctx, Query{In: e.lists[i : i+1], Resources: e.options.Resources})
		if err != nil {
			return err
		}
		e.Values, e.Unmatched = e.Values+reports[0].Listed, e.Unmatched+reports[0].Unmatched
	}
	return nil
}

// asked is what the audit trail says of the erasure.
func (e *erasure) asked() string {
	if len(e.lists) == 0 {
		return "every value that was erased before"
	}
	return audit.Condition(e.where)
}

// textOnly returns the spellings that no number has. A column of numbers may later become text, and get them.
func textOnly(list predicate.List) ([]string, error) {
	spellings, err := list.Spellings(&column.Type{Kind: column.String})
	return slices.DeleteFunc(spellings, func(text string) bool { return text[0] != '0' && text[0] != '+' }), err
}

// addEarlier makes the erasure match the values of earlier ones too, if it is to take out their rows.
func (e *erasure) addEarlier(ctx context.Context, base *snapshot.Snapshot, sets erase.Sets) error {
	if e.Again = e.options.Again || sets.Unfinished; !e.Again {
		return nil
	}
	e.goneColumns = nil
	for _, erased := range base.Erased {
		if _, has := base.Definition.Column(erased.Column()); !has {
			e.goneColumns = append(e.goneColumns, erased.Column())
		}
	}
	earlier, err := edit.ErasedRows(ctx, e.store, base, e.editing())
	if err == nil {
		e.where = syntax.Expr(predicate.Or(predicate.Expr(e.where), predicate.Expr(earlier)))
	}
	return err
}

func (e *erasure) editing() edit.Options {
	options := e.options.internal()
	options.Erasing = true
	return options
}

func (e *erasure) note(d *edit.Deletion, t erase.Traces, base *snapshot.Snapshot) {
	e.Rows, e.FilesDropped, e.FilesRewritten, e.Held = d.Rows, d.Dropped, d.Rewritten, heldOf(d.Held)
	e.BadRecords, e.HeldBadRecords, e.OtherBadRecords = t.BadRecords, t.HeldBadRecords, base.Quarantined()-t.BadRecords-t.HeldBadRecords
	e.LedgerEntries, e.ledgerNames = t.LedgerEntries, t.Names
}

func (e *erasure) rehearse(ctx context.Context, base *snapshot.Snapshot) error {
	sets, err := erase.Grow(ctx, e.store, base, e.byColumn)
	if err == nil {
		err = e.addEarlier(ctx, base, sets)
	}
	if err != nil {
		return err
	}
	e.scrubber = erase.Scrubber{Erased: sets.Erased, AllBadRecords: e.options.ClearQuarantine}
	deletion, traces, err := e.find(ctx, base)
	if err == nil {
		e.note(deletion, traces, base)
	}
	return err
}

// find returns what of the values a snapshot has.
func (e *erasure) find(ctx context.Context, s *snapshot.Snapshot) (*edit.Deletion, erase.Traces, error) {
	deletion, err := edit.PlanDelete(ctx, e.store, s, e.where, e.editing())
	if err != nil {
		return nil, erase.Traces{}, err
	}
	traces, err := e.scrubber.Find(ctx, e.store, s)
	return deletion, traces, err
}

// run shuts the door first. A table that is being fed would otherwise gain rows as fast as it loses them.
func (e *erasure) run(ctx context.Context) error {
	warn := e.options.Warn
	sets, err := inTxn(ctx, e.store, snapshot.Erase, warn, func(txn *commit.Txn) (erase.Sets, error) { return erase.Record(ctx, txn, e.byColumn, e.Values) })
	if err == nil {
		err = unfinishedErasure(onNewest(ctx, e.store, func(newest *snapshot.Snapshot) error { return e.addEarlier(ctx, newest, sets) }))
	}
	if err != nil {
		return err
	}
	e.scrubber = erase.Scrubber{Erased: sets.Erased, AllBadRecords: e.options.ClearQuarantine}
	// The advice that a commit gives on exports is about to be followed.
	deletion, err := inTxn(ctx, e.store, snapshot.Erase, nil, func(txn *commit.Txn) (*edit.Deletion, error) { return edit.Delete(ctx, txn, e.where, e.editing()) })
	if err == nil {
		_, err = inTxn(ctx, e.store, snapshot.Erase, warn, func(txn *commit.Txn) (erase.Traces, error) {
			traces, err := e.scrubber.Scrub(ctx, txn)
			e.note(deletion, traces, txn.Base)
			return traces, err
		})
	}
	if err == nil {
		err = (&purge{store: e.store, options: e.options, scrub: sets.Scrub, recorded: sets.Columns, report: &e.EraseReport}).run(ctx)
	}
	if err == nil {
		err = onNewest(ctx, e.store, func(newest *snapshot.Snapshot) error { return e.check(ctx, newest) })
	}
	if err == nil && len(e.Failures) > 0 {
		_, err = inTxn(ctx, e.store, snapshot.Erase, warn, func(txn *commit.Txn) (*snapshot.Snapshot, error) { return erase.Reopen(ctx, txn, len(e.Failures)) })
	}
	return unfinishedErasure(err)
}
