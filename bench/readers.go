package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// The readers.
const (
	warmLabel    = "warm cache"
	coldLabel    = "cold cache"
	footersLabel = "footers, optimised table"
	plainLabel   = "footers, plain table"
	trinoLabel   = "Trino, optimised table"
)

// reader is one way to answer questions.
type reader struct {
	label string
	// warmUps is how often it answers every question before it is timed.
	warmUps int
	runs    int
	ask     func(context.Context, question) (digest, error)
}

// askOpen answers from a table that stays open.
func askOpen(t *table.Table) func(context.Context, question) (digest, error) {
	return func(ctx context.Context, q question) (answer digest, err error) {
		where, err := predicate.Parse(q.where)
		if err != nil {
			return answer, err
		}
		result, err := t.Scan(ctx, table.Query{Where: where, Select: q.columns})
		if err != nil {
			return answer, err
		}
		if q.columns == nil {
			answer.Rows, err = result.Count()
			return answer, err
		}
		for batch, err := range result.Batches() {
			if err != nil {
				return answer, err
			}
			answer.add(hashRows(batch))
		}
		return answer, nil
	}
}

// askAfresh opens a table for each question, through its index. Without options,
// it lists the table and reads footers instead.
func askAfresh(store storage.Store, indexed *table.Options) func(context.Context, question) (digest, error) {
	return func(ctx context.Context, q question) (answer digest, err error) {
		var t *table.Table
		if indexed != nil {
			t, err = table.Open(ctx, store, *indexed)
		} else {
			t, err = table.OpenFiles(ctx, store)
		}
		if err != nil {
			return answer, err
		}
		answer, err = askOpen(t)(ctx, q)
		return answer, errors.Join(err, t.Close())
	}
}

// askTrino declares the files at a location as a table, and answers from that.
func askTrino(ctx context.Context, server *peers.Trino, schema *column.Schema, location string) (func(context.Context, question) (digest, error), error) {
	var columns []string
	for _, field := range schema.Fields {
		name := field.Type.String()
		if other, ok := map[column.Kind]string{column.String: "varchar", column.Float: "real"}[field.Type.Kind]; ok {
			name = other
		}
		columns = append(columns, quoteName(field.Name)+" "+name)
	}
	_, err := server.Query(ctx, fmt.Sprintf("CREATE TABLE %s (%s) WITH (format = 'ORC', external_location = '%s')",
		peers.TrinoUnchanging, strings.Join(columns, ", "), location))

	return func(ctx context.Context, q question) (answer digest, err error) {
		selected, names := &column.Schema{}, []string{"count(*)"}
		for i, name := range q.columns {
			selected.Fields, names = append(selected.Fields, schema.Fields[schema.Index(name)]), append(names[:i], quoteName(name))
		}
		result, err := server.Query(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(names, ", "), peers.TrinoUnchanging, q.where))
		if err != nil {
			return answer, err
		}
		if q.columns == nil {
			answer.Rows, err = strconv.ParseInt(fmt.Sprint(result.Rows[0][0]), 10, 64)
			return answer, err
		}
		return digestOf(selected, result.Rows)
	}, err
}

func digestOf(schema *column.Schema, rows [][]any) (answer digest, err error) {
	batch, err := parseRows(schema, rows)
	if err == nil {
		answer.add(hashRows(batch))
	}
	return answer, err
}

// isoToPlain turns Spark's times into Trino's.
var isoToPlain = strings.NewReplacer("T", " ", "Z", "")

func parseRows(schema *column.Schema, rows [][]any) (*column.Batch, error) {
	batch := column.NewBatch(schema)
	batch.Len = len(rows)
	for _, row := range rows {
		for c, value := range row {
			text := fmt.Sprint(value)
			if schema.Fields[c].Type.Kind == column.Timestamp {
				text = isoToPlain.Replace(text)
			}
			if value == nil {
				batch.Columns[c].AppendNulls(1)
			} else if err := widen.ParseValue(batch.Columns[c], text); err != nil {
				return nil, err
			}
		}
	}
	return batch, nil
}
