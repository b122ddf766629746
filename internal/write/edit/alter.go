package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// Altered says what an alteration did, or would do.
type Altered struct {
	// Committed is nil if nothing was.
	Committed *snapshot.Snapshot
	Changes   []string
	// Rewritten counts the old files that are written again, and Written those that they became.
	Rewritten, Written segment.Totals
	Kept               int
	Duplicates         int64
	// Held are the duplicates that stay.
	Held guard.Kept
	// Reshaped is set if other engines' definitions of the table no longer fit.
	Reshaped bool
	// Rezoned is set if the table has timestamps, and another zone.
	Rezoned bool
}

// alterer brings the files of one snapshot to a new definition.
type alterer struct {
	rewriter
	// runs are the sets of files that are sorted and written together.
	runs    [][]*segment.File
	written rewritten
	held    guard.Kept
}

// PlanAlter checks an alteration against base, values included, and changes nothing.
func PlanAlter(ctx context.Context, store storage.Store, base *snapshot.Snapshot, asked *Alteration, options Options) (*Altered, error) {
	a, err := newAlterer(ctx, store, base, asked, options)
	if err != nil {
		return nil, err
	}
	defer a.close()
	return a.summary(), nil
}

// Alter changes a table's definition and the files that it affects, in one commit.
func Alter(ctx context.Context, txn *commit.Txn, asked *Alteration, options Options) (*Altered, error) {
	a, err := newAlterer(ctx, txn.Store(), txn.Base, asked, options)
	if err != nil {
		return nil, err
	}
	defer a.close()
	altered := a.summary()
	if len(a.changes) == 0 && len(a.runs) == 0 {
		return altered, nil
	}
	if err := txn.Probe(ctx); err != nil {
		return nil, err
	}
	if err := a.write(ctx, txn); err != nil {
		return nil, err
	}
	altered.Committed, err = txn.Commit(ctx, func(attempt *commit.Attempt) error {
		late, err := a.catchUp(ctx, txn, attempt)
		if err != nil {
			return err
		}
		attempt.Describe(strings.Join(a.changes, "; "))
		attempt.Count("rows_deleted", altered.Duplicates)
		return apply(ctx, txn.Store(), attempt, a, late)
	})
	altered.Written = a.written.totals()
	return altered, err
}

// newAlterer does all the reading that comes before the first write.
func newAlterer(ctx context.Context, store storage.Store, base *snapshot.Snapshot, asked *Alteration, options Options) (_ *alterer, err error) {
	a := new(alterer)
	if a.redefinition, err = redefine(base.Definition, asked); err != nil {
		return nil, err
	}
	if _, err = base.Follow(a.old, a.next); err != nil {
		return nil, err
	}
	a.warnOfErasedNames(base.Erased, options.Warn)
	options.Holds = guard.OpenHolds(store, base.Holds)
	if a.editor, err = newEditor(ctx, store, a.old, base.Index, options); err != nil {
		return nil, err
	}
	if err = a.checkHeldValues(ctx, a.view.Files(), a.next); err == nil {
		if err = a.checkValues(ctx); a.Holds != nil && errors.Is(err, fault.ErrData) {
			err = fmt.Errorf("%w. A held row can be neither deleted nor made null until its hold is released", err)
		}
	}
	if err == nil && a.mayHaveDuplicates() {
		if a.losers, err = a.findDuplicates(ctx); err == nil {
			a.held, err = a.spareLosers(ctx)
		}
	}
	if err == nil && a.rezones() {
		err = a.warnOfMergedHours(ctx)
	}
	if err == nil && a.needsPlan() {
		err = a.planOrder(ctx)
	}
	if err != nil {
		a.close()
		return nil, err
	}
	a.noteList("sort order", a.old.Sort, a.next.Sort)
	a.planRuns(a.partitions())
	return a, nil
}

func (a *alterer) warnOfMergedHours(ctx context.Context) error {
	hours, err := a.mergedHours(ctx, a.view.Files())
	if len(hours) > 0 && a.Warn != nil {
		a.Warn(scan.MergedHoursConverted)
	}
	return err
}

// planOrder chooses the order for a new key, from the largest partition.
func (a *alterer) planOrder(ctx context.Context) (err error) {
	const mostFiles = 8
	partitions := a.partitions()
	if len(partitions) == 0 {
		return nil
	}
	files := slices.MaxFunc(partitions, func(x, y []*segment.File) int { return cmp.Compare(rowsOf(x), rowsOf(y)) })
	plan := a.orderAsTask
	if a.Spreader.Local() {
		plan = a.orderFor
	}
	a.next.Sort, err = plan(ctx, files[:min(len(files), mostFiles)])
	return err
}

func (r *rewriter) orderFor(ctx context.Context, files []*segment.File) ([]string, error) {
	config := r.config(r.next)
	config.Planned, config.Table.Sort, config.Table.Bloom = false, nil, []string{}
	_, plan, err := pipeline.Plan(ctx, r.converting(files, noProgress), config)
	return plan.Sort, err
}

// planRuns chooses the files to write again. Rows can change files only within a run.
func (a *alterer) planRuns(partitions [][]*segment.File) {
	outdated, movesRows := a.outdated(), a.movesRows()
	var small []*segment.File
	var smallBytes int64
	for _, files := range partitions {
		chosen := slices.DeleteFunc(slices.Clone(files), func(f *segment.File) bool {
			keepsVector := f.Deleted.Rows == 0 || a.next.WriteMode == layout.Merge
			return keepsVector && a.losers[f.Path].count == 0 && !outdated(f.Layout.Schema)
		})
		bytes := totalsOf(files).Bytes
		whole := movesRows || a.reordersKeys() || len(chosen) == len(files) && bytes <= a.old.FileSize
		if !whole {
			// One at a time, they keep their ranges of keys, and need little room to spill.
			a.runs = slices.AppendSeq(a.runs, slices.Chunk(chosen, 1))
			continue
		}
		if small, smallBytes = append(small, files...), smallBytes+bytes; smallBytes >= a.old.FileSize && !movesRows {
			a.runs, small, smallBytes = append(a.runs, small), nil, 0
		}
	}
	if len(small) > 0 {
		a.runs = append(a.runs, small)
	}
}

func (a *alterer) summary() *Altered {
	altered := &Altered{Changes: a.changes, Held: a.held, Rewritten: totalsOf(slices.Concat(a.runs...))}
	altered.Kept = a.view.Totals.Files - altered.Rewritten.Files
	altered.Reshaped = !a.sameFolders() || !a.old.Schema().Equal(a.next.Schema())
	altered.Rezoned = a.rezones() && slices.ContainsFunc(a.next.Columns, func(c layout.Column) bool { return clock.Holds(c.Type, column.Timestamp) })
	for _, l := range a.losers {
		altered.Duplicates += l.count
	}
	return altered
}

func (a *alterer) write(ctx context.Context, txn *commit.Txn) error {
	done, total := int64(0), rowsOf(slices.Concat(a.runs...))
	all, err := a.writeRuns(ctx, txn, a.runs, func(rows int64) {
		done += rows
		a.progress(done, total)
	})
	for _, written := range all {
		a.written.add(written)
	}
	return err
}

// catchUp alters the files that other writers have added meanwhile. Without it, a long
// run could never end on a table that is being fed.
func (a *alterer) catchUp(ctx context.Context, txn *commit.Txn, attempt *commit.Attempt) (*alterer, error) {
	late := &alterer{rewriter: rewriter{redefinition: a.redefinition}}
	added, dropped, err := attempt.Since(ctx, txn.Base)
	switch {
	case err != nil:
		return nil, err
	case !reflect.DeepEqual(attempt.Base.Definition, a.old), len(dropped) > 0, len(added) > 0 && a.mayHaveDuplicates():
		return nil, commit.Overtaken("it changed the table while that was being altered")
	case len(added) == 0:
		return late, nil
	}
	if late.editor, err = newEditor(ctx, txn.Store(), a.old, attempt.Base.Index, Options{Budget: a.Budget, Holds: a.Holds, Warn: a.Warn}); err != nil {
		return nil, err
	}
	defer late.close()
	isNew, partitions := make(map[string]bool), late.partitions()
	for _, file := range added {
		isNew[file.Path] = true
	}
	for i := range partitions {
		partitions[i] = slices.DeleteFunc(partitions[i], func(f *segment.File) bool { return !isNew[f.Path] })
	}
	if err := late.checkHeldValues(ctx, slices.Concat(partitions...), a.next); err != nil {
		return nil, err
	}
	late.planRuns(partitions)
	// Tasks take seconds to start, in which the next append would win the race again.
	if totalsOf(slices.Concat(late.runs...)).Bytes >= remote.MinPiece {
		late.Spreader = a.Spreader
	}
	return late, late.write(ctx, txn)
}

// apply takes the old files out of the index under the old definition, as the
// new one may not be able to describe them.
func apply(ctx context.Context, store storage.Store, attempt *commit.Attempt, first, late *alterer) error {
	if err := attempt.Apply(ctx, nil, pathsOf(slices.Concat(slices.Concat(first.runs, late.runs)...))); err != nil {
		return err
	}
	if err := forgetDropped(ctx, store, attempt.Next); err != nil {
		return err
	}
	attempt.Next.Definition = first.next
	attempt.Next.Require(slices.Concat(first.written.Features, late.written.Features)...)
	return attempt.Apply(ctx, slices.Concat(first.written.Added, late.written.Added), nil)
}
