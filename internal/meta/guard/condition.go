package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// A condition is stored as SQL, which spells a list's values as it does text. So a line before
// it has a mark for each value of each IN.
var marks = map[syntax.Kind]byte{syntax.Listed: 'L', syntax.ListedText: 'T'}

const noMark = '-'

// WriteHold checks a condition against what a query can name, and stores it.
func WriteHold(ctx context.Context, store storage.Store, schema *column.Schema, where syntax.Expr) (hold snapshot.Hold, _ error) {
	if _, err := (filter.Binder{Schema: schema}).Bind(where); err != nil {
		return hold, err
	}
	var line []byte
	eachListed(where, func(value *syntax.Literal) { line = append(line, cmp.Or(marks[value.Kind], noMark)) })
	body := string(line) + "\n" + where.String()
	// What cannot be read back would stop every later delete.
	stored, err := parseCondition(body)
	if err != nil {
		return hold, fault.Usage("the condition cannot be stored as SQL: %w", err)
	}
	names := columnsOf(stored)
	for _, name := range names {
		hold.Columns = append(hold.Columns, schema.Fields[schema.Index(name)].Name)
	}
	eachTest(stored.Root(), func(n *syntax.Node) {
		if at := slices.Index(names, n.Column); n.Op == syntax.Like && !slices.Contains(hold.Printed, at) {
			hold.Printed = append(hold.Printed, at)
		}
	})
	hold.Object, err = holdKind.write(ctx, store, []byte(body))
	return hold, err
}

// Condition returns that of a hold, with the names that its columns now have.
func Condition(ctx context.Context, store storage.Store, hold snapshot.Hold) (syntax.Expr, error) {
	body, err := holdKind.read(ctx, store, hold.Object)
	if err != nil {
		return syntax.Expr{}, err
	}
	where, err := parseCondition(string(body))
	written := columnsOf(where)
	if err == nil && len(written) != len(hold.Columns) {
		err = errors.New("it tests other columns than the snapshot says")
	}
	if err != nil {
		return syntax.Expr{}, damaged(store, hold.Object, err)
	}
	eachName(where, func(name *string) { *name = hold.Columns[slices.Index(written, *name)] })
	return where, nil
}

func parseCondition(body string) (syntax.Expr, error) {
	line, sql, _ := strings.Cut(body, "\n")
	where, err := syntax.Parse(sql)
	kinds, values := map[byte]syntax.Kind{}, 0
	for kind, mark := range marks {
		kinds[mark] = kind
	}
	eachListed(where, func(value *syntax.Literal) {
		if values++; values <= len(line) {
			value.Kind = cmp.Or(kinds[line[values-1]], value.Kind)
		}
	})
	if err == nil && values != len(line) {
		err = errors.New("its values are not those that it marks")
	}
	return where, err
}

func eachListed(where syntax.Expr, visit func(*syntax.Literal)) {
	eachTest(where.Root(), func(n *syntax.Node) {
		for i := 0; n.Op == syntax.In && i < len(n.Values); i++ {
			visit(&n.Values[i])
		}
	})
}

// eachTest visits the tests of columns, from left to right.
func eachTest(n *syntax.Node, visit func(*syntax.Node)) {
	if n.Column != "" {
		visit(n)
	}
	for _, child := range n.Children {
		eachTest(child, visit)
	}
}

func eachName(where syntax.Expr, visit func(name *string)) {
	eachTest(where.Root(), func(n *syntax.Node) {
		visit(&n.Column)
		if len(n.Values) > 0 && n.Values[0].Kind == syntax.Name {
			visit(&n.Values[0].Text)
		}
	})
}

// columnsOf returns the names in a condition, in order of first mention.
func columnsOf(where syntax.Expr) (names []string) {
	eachName(where, func(name *string) {
		if !slices.Contains(names, *name) {
			names = append(names, *name)
		}
	})
	return names
}
