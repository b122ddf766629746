package locate

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// checkListable refuses a folder whose listing shows a file that a table above or below it has dropped, and warns
// if it loses that table's zone. It reports whether there is such a table.
func (o Opener) checkListable(ctx context.Context, store storage.Store) (ofTable bool, _ error) {
	writer, err := source.FindWriter(ctx, store)
	if err != nil || writer == nil || writer.Harm() == "" {
		return writer != nil, err
	}
	command := fault.Command("orcsmith", "query", writer.Table)
	if where := conditionOf(writer.Within); where != "" {
		command += " --where " + quoteCondition(where)
	}
	advice := fmt.Sprintf("%s: name the table, as in `%s`", writer.Harm(), command)
	if writer.Dropped != "" {
		return true, fault.Usage("%s. --no-index reads the files as they lie", advice)
	}
	if o.Warn != nil {
		o.Warn(advice)
	}
	return true, nil
}

// WarnOfDropped is for commands that describe a folder's files as they lie.
func (o Opener) WarnOfDropped(ctx context.Context, store storage.Store) {
	// Whatever fails here fails again in the command.
	if isTable, err := snapshot.HasMetadata(ctx, store); isTable || err != nil {
		return
	}
	if writer, _ := source.FindWriter(ctx, store); writer != nil && writer.Dropped != "" {
		o.Warn(writer.Harm() + ", but is counted here: name the table for its own figures")
	} else if writer != nil && writer.Marked != "" {
		o.Warn(fmt.Sprintf("%s holds rows that the table %s has deleted, but they are counted here: name the table for its own figures", writer.Marked, writer.Table))
	}
}

// checkNotStray is checkListable for an index that was made of a table's partition.
func (o Opener) checkNotStray(ctx context.Context, store storage.Store) error {
	// Other tables are spared the requests.
	if _, isPartition := hive.ParseFolder(filepath.Base(store.Location())); !isPartition {
		return nil
	}
	latest, err := snapshot.Latest(ctx, store)
	if err != nil || !source.IsStrayIndex(ctx, store, latest) {
		return err
	}
	_, err = o.checkListable(ctx, store)
	return err
}

// conditionOf returns the condition that the name=value folders of a path stand for.
func conditionOf(folders string) string {
	var tests []predicate.Expr
	for name := range strings.SplitSeq(folders, "/") {
		switch folder, ok := hive.ParseFolder(name); {
		case !ok:
		case folder.Value == nil:
			tests = append(tests, predicate.Column(folder.Name).IsNull())
		default:
			tests = append(tests, predicate.Column(folder.Name).Eq(*folder.Value))
		}
	}
	if len(tests) == 0 {
		return ""
	}
	return predicate.And(tests...).String()
}

// quoteCondition prefers double quotes, in which a shell leaves SQL's single ones legible.
func quoteCondition(where string) string {
	if strings.ContainsAny(where, "\"$`\\!") {
		return fault.Command(where)
	}
	return `"` + where + `"`
}
