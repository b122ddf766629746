package fact

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Staleness says how a fact stands to one of the tables that it reads, directly or through other facts.
type Staleness struct {
	Location string
	// Reflected is the source's snapshot that its reader last saw.
	Reflected, Newest int64
	// Since is when the source first changed after that, or zero if it has not.
	Since time.Time
	// Expired means that a vacuum has taken the evidence, so Since is only a bound, and the refresh will be a full one.
	Expired bool
	// Erased is set if the source has erased values since, so that its reader may still have them.
	Erased bool
	// Missing is set if the source is no longer a table.
	Missing bool
}

// Stale compares a fact's snapshot with its sources. It reads only snapshots.
func Stale(ctx context.Context, open func(context.Context, string) (storage.Store, error), store storage.Store, fact *snapshot.Snapshot) (all []Staleness, _ error) {
	visited := map[string]bool{identity(store): true}
	var visit func(storage.Store, *snapshot.Snapshot) error
	visit = func(store storage.Store, fact *snapshot.Snapshot) error {
		sources := fact.Definition.Fact.Sources
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			source, err := open(ctx, resolve(store, sources[name]))
			if err != nil {
				return err
			}
			latest, err := snapshot.Latest(ctx, source)
			if errors.Is(err, snapshot.ErrNoTable) {
				all = append(all, Staleness{Location: source.Location(), Missing: true})
				continue
			}
			if err != nil {
				return err
			}
			number, id := reflected(fact, name)
			one, err := changedSince(ctx, source, latest, number, id)
			if all = append(all, one); err == nil && latest.Definition.Fact != nil && !visited[identity(source)] {
				visited[identity(source)] = true
				err = visit(source, latest)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := visit(store, fact)
	return all, err
}

func changedSince(ctx context.Context, store storage.Store, latest *snapshot.Snapshot, number int64, id string) (Staleness, error) {
	s := Staleness{Location: store.Location(), Reflected: number, Newest: latest.Number, Expired: number < latest.Oldest(), Erased: number < latest.Erasure}
	before, err := snapshot.At(ctx, store, latest, min(max(number, latest.Oldest()), latest.Number))
	if err != nil {
		return s, err
	}
	if before.ID != id {
		s.Since = before.Time
		return s, nil
	}
	for before.Number < latest.Number && s.Since.IsZero() {
		after, err := snapshot.At(ctx, store, latest, before.Number+1)
		if err != nil {
			return s, err
		}
		if changesRows(before, after) {
			s.Since = after.Time
		}
		before = after
	}
	return s, nil
}

func changesRows(before, after *snapshot.Snapshot) bool {
	switch after.Operation {
	case snapshot.Compact, snapshot.Optimize:
		return false
	case snapshot.Index:
		return after.Definition.Adopted && before.Fingerprint() != after.Fingerprint()
	}
	return !reflect.DeepEqual(before.Index, after.Index) || !reflect.DeepEqual(before.Definition.Columns, after.Definition.Columns)
}
