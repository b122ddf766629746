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
// files, as an external table of an engine.
func DDL(ctx context.Context, store storage.Store, options DDLOptions) ([]string, error) {
	target, err := ddl.ParseEngine(options.Engine)
	if err != nil {
		return nil, err
	}
	definition, err := findDefinition(ctx, store)
	if err != nil {
		return nil, err
	}
	return ddl.Statements(target, store.Location(), definition)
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
