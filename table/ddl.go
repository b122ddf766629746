package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

// DDLOptions configure [DDL].
type DDLOptions struct {
	// Engine is "hive", "spark" or "trino".
	Engine string
}

// DDL returns the statements that register a table, or a plain folder of ORC
// files, as an external table of an engine. For a table in [MergeMode], which such an
// engine cannot honour, the first starts with a comment that says so.
func DDL(ctx context.Context, store storage.Store, options DDLOptions) ([]string, error) {
	target, err := ddl.ParseEngine(options.Engine)
	if err != nil {
		return nil, err
	}
	definition, err := findDefinition(ctx, store)
	if err != nil {
		return nil, err
	}
	statements, err := ddl.Statements(target, store.Location(), definition)
	if err == nil && definition.WriteMode == layout.Merge {
		statements[0] = ddl.MergeNote + statements[0]
	}
	return statements, err
}

func findDefinition(ctx context.Context, store storage.Store) (*layout.Definition, error) {
	latest, err := latestUnlessFiles(ctx, store, nil)
	if err != nil {
		return nil, err
	}
	if latest != nil {
		return latest.Definition, nil
	}
	files, err := describeFiles(ctx, store, nil)
	if err != nil {
		return nil, err
	}
	definition, _, err := scan.Discover(ctx, store, files)
	return definition, err
}
