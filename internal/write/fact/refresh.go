package fact

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// Refresh brings a fact up to date. Unless alone is set, it first does so for the facts that this one reads.
// full makes it compute all of this fact's rows again.
func (s *Session) Refresh(ctx context.Context, store storage.Store, full, alone bool) error {
	def, err := storedIn(ctx, store)
	if err != nil {
		return err
	}
	earlier, err := s.upstream(ctx, store, def)
	for i := 0; i < len(earlier) && err == nil && !alone; i++ {
		if err = s.refreshOne(ctx, earlier[i].store, false); err == nil {
			err = earlier[i].index.Refresh(ctx)
		}
	}
	if err != nil {
		return err
	}
	return s.refreshOne(ctx, store, full)
}

func (s *Session) refreshOne(ctx context.Context, store storage.Store, full bool) error {
	again := false
	return commit.Restarting(ctx, func() error {
		defer func() { again = true }()
		reason := needsFull("it was asked for")
		if !full {
			if err := s.try(ctx, store, again, updateOnly); !errors.As(err, &reason) {
				return err
			}
		}
		return s.try(ctx, store, again, func(ctx context.Context, r *refresh) error { return r.rebuild(ctx, string(reason)) })
	})
}

// try does some work in a transaction of its own, so that a failure leaves no file behind. newest moves the sources on first.
func (s *Session) try(ctx context.Context, store storage.Store, newest bool, work func(context.Context, *refresh) error) error {
	txn, err := load.BeginRefresh(ctx, store, s.Events)
	if err != nil {
		return err
	}
	r := &refresh{Session: s, store: store, txn: txn, lookups: map[string][]string{}}
	if r.def, err = definitionOf(store, txn.Base); err == nil {
		r.sources, err = s.sourcesOf(ctx, store, r.def)
	}
	for name, table := range r.sources {
		// Another process may have refreshed the fact since this one opened the source.
		if number, _ := reflected(txn.Base, name); err == nil && (newest || number > table.newest().Number) {
			err = table.index.Refresh(ctx)
		}
	}
	if err == nil {
		err = r.explainVacuums(ctx, work(ctx, r))
	}
	return txn.End(ctx, err)
}

// refresh is one try at a commit of a fact.
type refresh struct {
	*Session
	store   storage.Store
	txn     *commit.Txn
	def     *layout.Fact
	sources sources
	// lookups are those that were added to each source.
	lookups map[string][]string
}

// explainVacuums has a refresh start again if a vacuum may have taken a source's files from under it.
func (r *refresh) explainVacuums(ctx context.Context, err error) error {
	for _, table := range r.sources {
		if errors.Is(err, storage.ErrNotFound) {
			err = commit.Explain(ctx, table.store, table.newest(), err)
		}
	}
	return err
}

func (r *refresh) rebuild(ctx context.Context, reason string) error {
	q, err := r.compileNewest(ctx, "")
	if err != nil {
		return err
	}
	return r.build(ctx, q, load.Settings{Operation: snapshot.Overwrite}, reason)
}

func (r *refresh) compileNewest(ctx context.Context, zone string) (*query, error) {
	q, err := r.compile(ctx, r.def.SQL, r.sources, nil, zone)
	if errors.Is(err, fault.ErrUsage) && r.txn.Base != nil {
		return nil, fmt.Errorf("the query of %s no longer suits its sources: %w\n`orcsmith inspect` shows it, and `%s` replaces it",
			r.txn.Store().Location(), err, overwriting(r.txn.Store(), "--sql", "FILE"))
	}
	return q, err
}

// build writes all of the fact's rows. It compiles the query again, once the zone is known and the sources have their lookups.
func (r *refresh) build(ctx context.Context, q *query, settings load.Settings, reason string) error {
	err := r.completeLayout(q, &settings)
	if err == nil {
		err = r.addLookups(ctx, q.Query)
	}
	if err == nil {
		q, err = r.compileNewest(ctx, settings.Asked.Timezone)
	}
	if err != nil {
		return err
	}
	// The query runs while its rows are sorted, so they share the budget.
	settings.Asked.Fact, settings.Budget = r.def, r.Budget
	settings.Budget.Memory = r.Budget.Memory * 2 / 3
	all := load.Refresh{Schema: q.schema(), Erases: r.erases(), Rows: func(ctx context.Context, emit exec.Emit) error { return r.runner(2).readAll(ctx, q.all, emit) }}
	settings.Positions = r.sources.positions()
	result, err := all.Commit(ctx, r.txn, settings, r.Events)
	if err == nil {
		r.report(Full, reason, result)
	}
	return err
}

// erases reports whether a source has erased values that the fact may have.
func (r *refresh) erases() bool {
	return r.txn.Base != nil && slices.ContainsFunc(r.sources.names(), func(name string) bool {
		number, _ := reflected(r.txn.Base, name)
		return r.sources[name].newest().Erasure > number
	})
}

// report takes a nil result if nothing was committed.
func (r *refresh) report(mode, reason string, result *load.Result) {
	report := &Report{Store: r.store, Location: r.store.Location(), Mode: mode, Reason: reason}
	now := r.txn.Base
	if result != nil {
		now = result.Committed
		report.Snapshot, report.Inserted, report.Deleted = now.Number, result.Rows, result.Replaced
	}
	report.Rows, report.Unpurged = now.Index.Totals().Rows, now.Unpurged
	for _, name := range r.sources.names() {
		source := SourceReport{Table: name, Location: r.sources[name].store.Location(), Lookups: r.lookups[name]}
		if source.To, _ = reflected(now, name); r.txn.Base != nil {
			source.From, _ = reflected(r.txn.Base, name)
		}
		report.Sources = append(report.Sources, source)
	}
	r.Reports = append(r.Reports, report)
}
