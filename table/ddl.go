package table

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/behind"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

// DDLOptions configure [DDL].
type DDLOptions struct {
	// Engine is "hive", "spark" or "trino".
	Engine string
	// Warn, if set, is told of deleted rows that the engine would show.
	Warn func(message string)
}

// DDL returns the statements that register a table, or a plain folder of ORC
// files, as an external table of an engine. For a table in [MergeMode], which such an
// engine cannot honour, the first starts with a comment that says so.
func DDL(ctx context.Context, store storage.Store, options DDLOptions) ([]string, error) {
	target, err := ddl.ParseEngine(options.Engine)
	if err != nil {
		return nil, err
	}
	definition, deleted, err := findDefinition(ctx, store)
	if err != nil {
		return nil, err
	}
	statements, err := ddl.Statements(target, store.Location(), definition)
	if err != nil {
		return nil, err
	}
	if definition.WriteMode == layout.Merge {
		statements[0] = ddl.MergeNote + statements[0]
	}
	if deleted > 0 && options.Warn != nil {
		options.Warn(fmt.Sprintf("engines that list the folder cannot honour merge mode, and would now show rows that are deleted (%d in all): run `%s`",
			deleted, behind.CompactCommand(store.Location())))
	}
	return statements, nil
}

// findDefinition also counts the deleted rows that the files still hold.
func findDefinition(ctx context.Context, store storage.Store) (_ *layout.Definition, deleted int64, _ error) {
	latest, err := latestUnlessFiles(ctx, store, nil)
	if err != nil {
		return nil, 0, err
	}
	if latest != nil {
		deleted, _ = latest.Index.Deleted()
		return latest.Definition, deleted, nil
	}
	files, err := describeFiles(ctx, store, nil)
	if err != nil {
		return nil, 0, err
	}
	definition, _, err := scan.Discover(ctx, store, files)
	return definition, 0, err
}
