package fact

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/sql"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// query is a fact's SELECT, over one snapshot of each source.
type query struct {
	*sql.Query
	// zone is the fact's.
	zone string
	// all gives every row, as the fact stores it.
	all exec.Operator
}

// compile reads each source at the view that is given for it, or else at its newest.
func (s *Session) compile(ctx context.Context, text string, all sources, views map[string]*prune.View, zone string) (*query, error) {
	statement, err := syntax.ParseSelect(text)
	if err != nil {
		return nil, err
	}
	q := &query{zone: zone}
	q.Query, err = sql.Compile(statement, func(name string) (*exec.Scan, error) {
		table := all[name]
		if table == nil {
			return nil, fault.Data("the fact has no location for its source '%s'", name)
		}
		return exec.ScanSnapshot(ctx, table.store, cmp.Or(views[name], table.index.View()), false)
	}, s.Budget.SpillDir)
	if err != nil {
		return nil, err
	}
	if err := checkNames(q.Query); err != nil {
		return nil, err
	}
	q.Unordered()
	op, err := q.Operator()
	if err != nil {
		return nil, err
	}
	q.all = q.stored(op)
	return q, nil
}

func checkNames(q *sql.Query) error {
	if len(q.Names) == 0 {
		return fault.Usage("the query gives no column, as its table has none yet: load that first")
	}
	if unnamed := q.Branches[0].Unnamed(); unnamed != "" {
		return fault.Usage("a fact's columns need names: write %s AS NAME", unnamed)
	}
	seen := map[string]bool{}
	for _, name := range q.Names {
		if seen[strings.ToLower(name)] {
			return fault.Usage("the query gives two columns the name %q: select only one, or give one another name with AS", name)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

// stored returns a result with the values that a file gives back: times in the fact's zone, and text without padding.
func (q *query) stored(op exec.Operator) exec.Operator {
	values := calc.Columns(op.Schema())[:len(q.Names)]
	for i, value := range values {
		values[i] = calc.Unpadded(calc.Convert(value, clock.Zoned(clock.Plain(value.Type), q.zone)))
	}
	return exec.NewCompute(op, values, q.Names)
}

// schema returns the fact's columns. What a source has noted on a type is not the fact's.
func (q *query) schema() *column.Schema {
	schema := &column.Schema{Fields: slices.Clone(q.all.Schema().Fields)}
	for i, f := range schema.Fields {
		bare := *f.Type
		bare.Attributes, schema.Fields[i].Type = nil, &bare
	}
	return schema
}

// runner runs operators within a part of the budget.
type runner struct {
	memory   int64
	threads  int
	spillDir string
}

// runner leaves half of the budget for garbage between collections, and divides the rest.
func (s *Session) runner(parts int64) runner {
	return runner{max(1, s.Budget.Memory/2/parts), s.Budget.Threads, s.Budget.SpillDir}
}

func (r runner) read(ctx context.Context, op exec.Operator, test *filter.Node, columns []int, emit exec.Emit) error {
	return op.Run(ctx, exec.Request{Filter: test, Columns: columns, Memory: r.memory, Threads: r.threads}, emit)
}

func (r runner) readAll(ctx context.Context, op exec.Operator, emit exec.Emit) error {
	return r.read(ctx, op, filter.All, exec.FirstPositions(len(op.Schema().Fields)), emit)
}
