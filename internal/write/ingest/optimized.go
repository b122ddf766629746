package ingest

import (
	"context"
	"path/filepath"
	"slices"
	"time"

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
func (g *Ingester) findRepeats(ctx context.Context, l *load.Load, src string, files []listed, recorded map[string]ledger.Entry) (map[string]string, error) {
	fresh := slices.DeleteFunc(slices.Clone(files), func(file listed) bool {
		_, known := recorded[file.Location]
		// Hive's files have no extension.
		return known || !slices.Contains([]string{".orc", ""}, filepath.Ext(file.Location))
	})
	if len(fresh) == 0 {
		return nil, nil
	}
	back, err := g.findRestored(ctx, src)
	fresh = slices.DeleteFunc(fresh, func(file listed) bool { return !isOptimized(file.Location) && !back.mayHave(file) })
	// The whole ledger is read, so other sources must not get further.
	if err != nil || len(fresh) == 0 {
		return nil, err
	}
	// These have, by folder, a loaded file that is no longer there.
	gone, goneOptimized := map[string]string{}, map[string]string{}
	err = l.Ledger.Each(ctx, ledgerOf(l), func(entry ledger.Entry) error {
		if _, isListed := recorded[entry.File]; !isListed && entry.Status == ledger.Loaded && entry.HadRecords() {
			if gone[filepath.Dir(entry.File)] = entry.File; isOptimized(entry.File) {
				goneOptimized[filepath.Dir(entry.File)] = entry.File
			}
		}
		return nil
	})
	repeats := map[string]string{}
	for _, file := range fresh {
		folder := filepath.Dir(file.Location)
		if repeats[file.Location] = goneOptimized[folder]; isOptimized(file.Location) {
			repeats[file.Location] = gone[folder]
		}
	}
	return repeats, err
}

// restored is what rollbacks have brought back into a lake.
type restored struct {
	// names are without their folders, which the source may spell in another way.
	names map[string]bool
	// A vacuum has expired the record of any rollback before forgotten.
	forgotten time.Time
}

func (r restored) mayHave(file listed) bool {
	return r.names[filepath.Base(file.Location)] || file.Modified.Before(r.forgotten)
}

// findRestored looks for a lake at or above a source. One may lack the right to look there, and
// that is no reason to refuse the source.
func (g *Ingester) findRestored(ctx context.Context, src string) (restored, error) {
	location := source.Root(ctx, src, g.Settings.Input)
	if root, err := storage.Open(ctx, location, g.Settings.Input.Storage); err == nil && location != "" {
		for folder := range source.Enclosing(ctx, root) {
			if _, err := folder.Stat(ctx, snapshot.HintObject); err != nil {
				continue
			}
			if latest, err := snapshot.Latest(ctx, folder); err == nil && latest.Definition.Adopted && latest.LastRollback > 0 {
				return readRestored(ctx, folder, latest)
			}
		}
	}
	return restored{}, nil
}

func readRestored(ctx context.Context, lake storage.Store, latest *snapshot.Snapshot) (restored, error) {
	r := restored{names: map[string]bool{}}
	err := snapshot.Each(ctx, lake, latest, latest.Oldest(), func(number int64, s *snapshot.Snapshot, err error) error {
		if err != nil {
			return err
		}
		if number == latest.Oldest() && number > 1 {
			r.forgotten = s.Time
		}
		for _, swap := range s.Swaps {
			for _, f := range swap.In {
				r.names[f.Name] = true
			}
		}
		return nil
	})
	return r, err
}
