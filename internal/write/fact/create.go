package fact

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	input "github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/sql"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// Create stores a query with its result. settings are those of a rewrite or, to replace a fact, of an overwrite.
func (s *Session) Create(ctx context.Context, store storage.Store, text string, settings load.Settings) error {
	def, err := s.define(ctx, store, text)
	if err != nil {
		return err
	}
	if _, err := s.upstream(ctx, store, def); err != nil {
		return err
	}
	all, err := s.sourcesOf(ctx, store, def)
	if err != nil {
		return err
	}
	added := map[string][]string{}
	return commit.Restarting(ctx, func() error {
		txn, err := load.BeginRefresh(ctx, store, s.Events)
		if err != nil {
			return err
		}
		r := &refresh{Session: s, store: store, txn: txn, def: def, sources: all, lookups: added}
		return txn.End(ctx, r.create(ctx, settings))
	})
}

// define finds the tables that a query names. No text stands for the fact's own query.
func (s *Session) define(ctx context.Context, store storage.Store, text string) (*layout.Fact, error) {
	if text == "" {
		return storedIn(ctx, store)
	}
	statement, err := syntax.ParseSelect(text)
	if err != nil {
		return nil, err
	}
	def := &layout.Fact{SQL: text, Sources: map[string]string{}}
	for _, part := range statement.Selects {
		for _, from := range part.From {
			table, err := s.table(ctx, from.Table)
			if errors.Is(err, snapshot.ErrNoTable) {
				return nil, s.explainNoTable(ctx, from.Table, err)
			}
			if err != nil {
				return nil, err
			}
			if strings.HasPrefix(filepath.ToSlash(identity(store)), filepath.ToSlash(identity(table.store))+"/") {
				return nil, fault.Conflict("%s lies inside its own source %s, where other engines would take its rows for that table's: choose a folder outside it", store.Location(), table.store.Location())
			}
			def.Sources[from.Table] = remember(store, from.Table, table.store)
		}
	}
	return def, nil
}

func (s *Session) explainNoTable(ctx context.Context, location string, cause error) error {
	if store, err := s.Open(ctx, location); err == nil {
		if writer, _ := input.FindWriter(ctx, store); writer != nil {
			return fault.Usage("%s holds files of the table %s: name that table, and choose its rows with WHERE", location, writer.Table)
		}
	}
	return fmt.Errorf("%w; a fact reads only tables, and `%s` makes one of a folder of ORC files", cause, fault.Command("orcsmith", "index", location))
}

func (r *refresh) create(ctx context.Context, settings load.Settings) error {
	location := r.txn.Store().Location()
	switch base := r.txn.Base; {
	case base == nil:
	case base.Definition.Fact == nil:
		return fault.Conflict("%s is a table with rows of its own: make the fact in a new folder", location)
	case settings.Operation == snapshot.Rewrite:
		return fault.Conflict("%s is a fact already: run `%s`, or give --overwrite to replace its query and layout", location, fault.Command("orcsmith", "fact", "refresh", location))
	}
	q, err := r.compile(ctx, r.def.SQL, r.sources, nil, "")
	if err != nil {
		return err
	}
	return r.build(ctx, q, settings, "the fact is new")
}

// addLookups lets a refresh find the rows that have some values of a joined column. A key or a partition needs none.
func (r *refresh) addLookups(ctx context.Context, q *sql.Query) error {
	wanted := map[string][]string{}
	want := func(use *sql.Use, col int) {
		def, name := use.Scan.Definition(), use.Scan.Schema().Fields[col].Name
		if name != def.Key && def.PartitionIndex(name) < 0 && !slices.Contains(def.Lookups, name) && !slices.Contains(wanted[use.Table], name) {
			wanted[use.Table] = append(wanted[use.Table], name)
		}
	}
	for _, b := range q.Branches {
		for _, use := range b.Uses {
			for _, pair := range use.On {
				want(use, pair.Column)
				want(b.Uses[pair.Use], pair.UseColumn)
			}
		}
	}
	for _, name := range r.sources.names() {
		table, columns := r.sources[name], wanted[name]
		if len(columns) == 0 {
			continue
		}
		if err := r.AddLookups(ctx, table.store, columns); err == nil {
			r.lookups[name] = columns
		} else if ctx.Err() == nil {
			r.warnf("'%s' did not get its lookups, so refreshes may read more of it: %v. To add them, run `%s`",
				name, err, fault.Command("orcsmith", "index", table.store.Location(), "--lookup", strings.Join(columns, ",")))
		}
		if err := table.index.Refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}
