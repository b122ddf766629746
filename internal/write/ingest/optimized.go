package ingest

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/load"
)

// findRepeats returns the new files that optimize has put in the place of loaded ones, each with one of those.
func findRepeats(ctx context.Context, l *load.Load, locations []string, recorded map[string]ledger.Entry) (map[string]string, error) {
	optimized := slices.DeleteFunc(slices.Clone(locations), func(location string) bool {
		_, known := recorded[location]
		return known || snapshot.PlanOf(filepath.ToSlash(location)) == ""
	})
	// The whole ledger is read, so other sources must not get further.
	if len(optimized) == 0 {
		return nil, nil
	}
	goneFrom := map[string]string{}
	err := l.Ledger.Each(ctx, ledgerOf(l), func(entry ledger.Entry) error {
		if _, isListed := recorded[entry.File]; !isListed && entry.Status == ledger.Loaded && entry.HadRecords() {
			goneFrom[filepath.Dir(entry.File)] = entry.File
		}
		return nil
	})
	repeats := map[string]string{}
	for _, location := range optimized {
		repeats[location] = goneFrom[filepath.Dir(location)]
	}
	return repeats, err
}
