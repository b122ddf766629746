package fact

import (
	"context"
	"errors"
	"maps"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/column"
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

	deltas []*delta
	// room has the rows that are held until the update ends.
	room *holder
}

// updateOnly commits what has changed, or returns [needsFull].
func updateOnly(ctx context.Context, r *refresh) error {
	if maps.Equal(r.txn.Base.Positions, r.sources.positions()) {
		r.report(Current, "", nil)
		return nil
	}
	// The parts go to two sets of operators, two balances of rows, and the held rows.
	u := &update{refresh: r, runner: r.runner(6), then: map[string]*prune.View{}, feeds: map[string]*changes.Feed{}}
	u.room = u.newHolder()
	defer u.room.close()
	err := u.findChanges(ctx)
	if err == nil {
		err = u.prepare(ctx)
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

// holder keeps rows until it is closed. It is not safe for concurrent use.
type holder struct {
	of   *update
	held []exec.Held
}

func (u *update) newHolder() *holder { return &holder{of: u} }

// hold returns room for some columns of an operator's rows.
func (h *holder) hold(schema *column.Schema, columns []int) exec.Held {
	const heldForEachTable = 5
	h.held = append(h.held, exec.NewHeld(schema, columns, h.of.memory/int64(heldForEachTable*len(h.of.query.Scans())), h.of.spillDir))
	return h.held[len(h.held)-1]
}

func (h *holder) close() {
	for _, held := range h.held {
		held.Close()
	}
	h.held = nil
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
		return fullBecause("it is cheaper with %s rows in changed files, against %s in the sources", humanize.Comma(toRead), humanize.Comma(inAll))
	}
	return nil
}

func (u *update) prepare(ctx context.Context) (err error) {
	def := u.txn.Base.Definition
	if u.query, err = u.compileNewest(ctx, def.Timezone); err != nil {
		return err
	}
	if !u.query.schema().Equal(def.Schema()) {
		return needsFull("its sources now give the query other columns or types")
	}
	for _, b := range u.query.Branches {
		d := &delta{update: u, Branch: b}
		changed, err := d.prepare(ctx)
		if err != nil {
			return err
		}
		if changed {
			u.deltas = append(u.deltas, d)
		}
	}
	return nil
}

func (u *update) commit(ctx context.Context) error {
	settings := load.Settings{Operation: snapshot.Append, Budget: u.Budget, Positions: u.sources.positions()}
	settings.Budget.Memory /= 3
	next := load.Refresh{Schema: u.query.schema(), Erases: u.erases(), Rows: u.freshRows}
	var copied int64
	next.Exchange = func(ctx context.Context) (*edit.Exchanged, error) {
		gone, come, err := u.difference(ctx)
		if err != nil {
			return nil, err
		}
		exchanged, err := edit.Exchange(ctx, u.txn.Store(), u.txn.Base, gone, come, edit.Options{Budget: settings.Budget, Warn: u.Events.Warn})
		if err == nil {
			copied = exchanged.Copied
		}
		return exchanged, err
	}
	result, err := next.Commit(ctx, u.txn, settings, u.Events)
	if err != nil {
		return err
	}
	if copied > max(fewRows, wastefulCopy*result.Replaced) {
		u.warnf("to take out %s rows, %s others were written again. In merge mode none would be: `%s` switches to it",
			humanize.Comma(result.Replaced), humanize.Comma(copied), overwriting(u.txn.Store(), "--write-mode", "merge"))
	}
	u.report(Incremental, "", result)
	return nil
}

// freshRows emits the rows that are new for sure, and so need not be compared with any.
func (u *update) freshRows(ctx context.Context, emit exec.Emit) error {
	for _, d := range u.deltas {
		if _, grouped := d.Groups(); grouped {
			continue
		}
		if err := d.readNow(ctx, d.driver().inserted, u.query.stored, emit); err != nil {
			return err
		}
	}
	return nil
}

// difference returns the other rows that the fact loses and gains.
func (u *update) difference(ctx context.Context) (gone, come edit.Rows, err error) {
	schema := u.query.all.Schema()
	balance := changes.NewBalance(schema, u.memory, u.spillDir)
	defer balance.Close()
	for i := 0; i < len(u.deltas) && err == nil; i++ {
		err = u.deltas[i].addTo(ctx, balance)
	}
	held := map[changes.Sign]exec.Held{}
	for _, sign := range []changes.Sign{changes.Deleted, changes.Inserted} {
		held[sign] = u.room.hold(schema, exec.FirstPositions(len(schema.Fields)))
	}
	if err == nil {
		err = balance.Emit(ctx, func(b *column.Batch, sign changes.Sign) error { return held[sign].Add(b) })
	}
	rowsOf := func(h exec.Held) edit.Rows {
		return edit.Rows{Count: h.Rows(), Read: func(ctx context.Context, emit exec.Emit) error { return u.readAll(ctx, h, emit) }}
	}
	return rowsOf(held[changes.Deleted]), rowsOf(held[changes.Inserted]), err
}
