package ingest

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// SwappedNote starts the note of a file that optimize or its rollback has put in the place of loaded ones.
const SwappedNote = "optimize or its rollback put it in the place of loaded files, such as "

func isOptimized(location string) bool { return snapshot.PlanOf(filepath.ToSlash(location)) != "" }

// findRepeats returns the new files of a source that a swap has put in the place of loaded ones, each with one of those.
func (g *Ingester) findRepeats(ctx context.Context, l *load.Load, src string, locations []string, recorded map[string]ledger.Entry) (map[string]string, error) {
	fresh := slices.DeleteFunc(slices.Clone(locations), func(location string) bool {
		_, known := recorded[location]
		// Hive's files have no extension.
		return known || !slices.Contains([]string{".orc", ""}, filepath.Ext(location))
	})
	// The whole ledger is read, so other sources must not get further.
	if len(fresh) == 0 || !slices.ContainsFunc(fresh, isOptimized) && !g.wasRolledBack(ctx, src) {
		return nil, nil
	}
	// These have, by folder, a loaded file that is no longer there.
	gone, goneOptimized := map[string]string{}, map[string]string{}
	err := l.Ledger.Each(ctx, ledgerOf(l), func(entry ledger.Entry) error {
		if _, isListed := recorded[entry.File]; !isListed && entry.Status == ledger.Loaded && entry.HadRecords() {
			if gone[filepath.Dir(entry.File)] = entry.File; isOptimized(entry.File) {
				goneOptimized[filepath.Dir(entry.File)] = entry.File
			}
		}
		return nil
	})
	repeats := map[string]string{}
	for _, location := range fresh {
		if repeats[location] = goneOptimized[filepath.Dir(location)]; isOptimized(location) {
			repeats[location] = gone[filepath.Dir(location)]
		}
	}
	return repeats, err
}

// wasRolledBack reports whether a source lies in a lake that has been optimized and rolled back. One may lack
// the right to look above the source, and that is no reason to refuse it.
func (g *Ingester) wasRolledBack(ctx context.Context, src string) bool {
	location := source.Root(ctx, src, g.Settings.Input)
	root, err := storage.Open(ctx, location, g.Settings.Input.Storage)
	if err != nil || location == "" {
		return false
	}
	for folder := range source.Enclosing(ctx, root) {
		if _, err := folder.Stat(ctx, snapshot.HintObject); err == nil {
			latest, err := snapshot.Latest(ctx, folder)
			return err == nil && latest.Definition.Adopted && latest.LastRollback > 0
		}
	}
	return false
}
