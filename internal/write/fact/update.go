package fact

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/internal/write/load"
)

const (
	// Up to fewRows, no way to refresh is worth avoiding.
	fewRows = 1_000_000
	// In copy mode, writing wastefulCopy rows again for each that goes earns a warning.
	wastefulCopy = 100
)

// update is an incremental refresh.
type update struct {
	*refresh
	runner
	query *query
	// then has each source as the fact reflects it, and feeds what has changed since.
	then  map[string]*prune.View
	feeds map[string]*changes.Feed

	// difference takes rows that may cancel each other. fresh gives those that are new for sure.
	difference *changes.Balance
	fresh      []exec.Operator
	held       []exec.Held
}

// update commits what has changed, or returns [needsFull].
func (r *refresh) update(ctx context.Context) error {
	// A quarter each goes to the operators, to a balance of rows, to the held rows, and to the fact's own.
	u := &update{refresh: r, runner: r.runner(4), then: map[string]*prune.View{}, feeds: map[string]*changes.Feed{}}
	defer u.close()
	err := u.findChanges(ctx)
	if err == nil {
		err = u.compute(ctx)
	}
	if err == nil {
		err = u.commit(ctx)
	}
	if lost, ok := errors.AsType[*changes.Lost](err); ok {
		return needsFull(lost.Reason)
	}
	switch {
	case errors.Is(err, edit.ErrRowMissing):
		return needsFull("it lacks a row that its query gave before")
	case errors.Is(err, calc.ErrOverflow):
		// Old rows are joined with new ones on the way, as they never are in the result.
		return needsFull("a value on the way overflowed")
	}
	return err
}

func (u *update) close() {
	for _, h := range u.held {
		h.Close()
	}
	if u.difference != nil {
		u.difference.Close()
	}
}

// hold returns room for some columns of an operator's rows, until the update ends.
func (u *update) hold(schema *column.Schema, columns []int) exec.Held {
	const heldForEachTable = 4
	h := exec.NewHeld(schema, columns, u.memory/int64(heldForEachTable*len(u.query.Scans())), u.spillDir)
	u.held = append(u.held, h)
	return h
}

func (u *update) findChanges(ctx context.Context) error {
	var toRead, inAll int64
	for _, name := range u.sources.names() {
		table := u.sources[name]
		then, err := table.then(ctx, u.txn.Base, name)
		if err != nil {
			return err
		}
		feed, err := changes.Between(ctx, table.index, table.store, then.Snapshot.Number, table.index.View())
		if misfit, ok := errors.AsType[*changes.Incomparable](err); ok {
			return fullBecause("'%s' was altered: snapshot %d %s", name, misfit.Snapshot, misfit.Reason)
		}
		switch {
		case err != nil:
			return err
		case feed.RolledBack > 0:
			return fullBecause("'%s' was rolled back in snapshot %d", name, feed.RolledBack)
		case feed.Altered > 0:
			return fullBecause("'%s' was altered in snapshot %d", name, feed.Altered)
		case feed.Repartitioned:
			return fullBecause("'%s' has other partitions now", name)
		}
		u.then[name], u.feeds[name] = then, feed
		toRead, inAll = toRead+feed.Rows(), inAll+table.index.View().Totals.Rows
	}
	if toRead > max(inAll, fewRows) {
		return fullBecause("that is cheaper: the sources' changed files have %s rows, and the sources %s", humanize.Comma(toRead), humanize.Comma(inAll))
	}
	return nil
}

func (u *update) compute(ctx context.Context) (err error) {
	def := u.txn.Base.Definition
	if u.query, err = u.compileNewest(ctx, def.Timezone); err != nil {
		return err
	}
	if !u.query.schema().Equal(def.Schema()) {
		return needsFull("its sources now give the query other columns or types")
	}
	u.difference = changes.NewBalance(u.query.all.Schema(), u.memory, u.spillDir)
	for _, b := range u.query.Branches {
		if err := (&delta{update: u, Branch: b}).run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (u *update) commit(ctx context.Context) error {
	schema := u.query.all.Schema()
	rows := map[changes.Sign]exec.Held{}
	for _, sign := range []changes.Sign{changes.Deleted, changes.Inserted} {
		rows[sign] = u.hold(schema, positions(len(schema.Fields)))
	}
	err := u.difference.Emit(ctx, func(b *column.Batch, sign changes.Sign) error { return rows[sign].Add(b) })
	if err != nil {
		return err
	}
	reading := func(op exec.Operator) func(context.Context, exec.Emit) error {
		return func(ctx context.Context, emit exec.Emit) error { return u.readAll(ctx, op, emit) }
	}
	settings := load.Settings{Operation: snapshot.Append, Budget: u.Budget, Positions: u.sources.positions()}
	settings.Budget.Memory /= 2
	gone := rows[changes.Deleted]
	next := load.Refresh{Schema: u.query.schema(), Rows: reading(exec.Union(append(u.fresh, rows[changes.Inserted])))}
	if gone.Rows() > 0 {
		options := edit.Options{Budget: settings.Budget, Warn: u.Events.Warn}
		if next.Removed, err = edit.RemoveRows(ctx, u.txn.Store(), u.txn.Base, reading(gone), gone.Rows(), options); err != nil {
			return err
		}
	}
	result, err := next.Commit(ctx, u.txn, settings, u.Events)
	if err != nil {
		return err
	}
	if copied := next.Removed.Rewritten; copied > max(fewRows, wastefulCopy*gone.Rows()) {
		u.warnf("to take out %s rows, %s others were written again. In merge mode none would be: make the fact again with `%s`",
			humanize.Comma(gone.Rows()), humanize.Comma(copied), fault.Command("orcsmith", "fact", "create", u.txn.Store().Location(), "--overwrite", "--write-mode", "merge"))
	}
	u.report(Incremental, "", result, gone.Rows())
	return nil
}
