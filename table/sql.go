package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/sql"
)

// SQLOptions configure [SQL].
type SQLOptions struct {
	// Table returns the table that the statement means by a name. It is called once for each
	// name, and so decides what a statement may read. The caller closes the tables.
	Table func(ctx context.Context, name string) (*Table, error)
	// Limit, UTC and NoPrune are as in [Query].
	Limit        int64
	UTC, NoPrune bool
	Resources
}

// SQL checks one SELECT against its tables. The result reads rows when asked for them, under ctx.
// A table that is named twice is read at one snapshot. docs/sql.md gives the language; any other is [ErrUsage].
func SQL(ctx context.Context, statement string, options SQLOptions) (*Result, error) {
	if options.Table == nil {
		return nil, fault.Usage("SQLOptions.Table is nil: give a function that finds the statement's tables")
	}
	parsed, err := syntax.ParseSelect(statement)
	if err != nil {
		return nil, err
	}
	tables, views := map[string]*Table{}, map[*Table]*prune.View{}
	compiled, err := sql.Compile(parsed, func(name string) (_ *exec.Scan, err error) {
		if tables[name] == nil {
			if tables[name], err = options.Table(ctx, name); err != nil {
				return nil, err
			}
		}
		switch t := tables[name]; {
		case t == nil:
			return nil, fault.Usage("there is no table %q", name)
		case t.index == nil:
			return exec.ScanFiles(t.store, t.definition, t.footers, options.NoPrune), nil
		case views[t] == nil:
			views[t] = t.index.View()
		}
		return exec.ScanSnapshot(ctx, tables[name].store, views[tables[name]], options.NoPrune)
	}, options.SpillDir)
	if err != nil {
		return nil, err
	}
	op, err := compiled.Operator()
	if err != nil {
		return nil, err
	}
	q := Query{Limit: options.Limit, UTC: options.UTC, Resources: options.Resources}
	result, err := newResult(ctx, q, exec.Named(op, len(compiled.Names)), compiled.Scans()...)
	if err == nil {
		result.statement, result.warnings = compiled, compiled.MissedFolders(ctx)
	}
	return result, err
}

// Explain describes the steps of a result of [SQL], and what its conditions prune. It reads only
// metadata. The text is for people, and may change.
func (r *Result) Explain() (string, error) {
	if r.statement == nil {
		return "", fault.Usage("only the result of SQL can be explained")
	}
	return r.statement.Explain(r.ctx)
}
