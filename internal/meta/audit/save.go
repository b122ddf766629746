package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// Archives are merged until they have fanIn entries, then fanIn times as many, up to
	// fullArchive. So an entry is written at most five times, and a listing stays short.
	fanIn       = 8
	fullArchive = 4096
	// mergeRounds bounds how long rivals may go on merging each other's work.
	mergeRounds = 8
)

// Save archives the entries of expired snapshots, which may be deleted once it has succeeded.
// entries has those that could be read. They must have been read before the call: a number
// that a rival has freed, and a late writer has taken again, is then archived already.
func Save(ctx context.Context, store storage.Store, newest *snapshot.Snapshot, expired Span, entries map[int64]Entry) error {
	link, err := new(Linker).After(ctx, store, newest)
	if err != nil {
		return err
	}
	archives, err := listArchives(ctx, store)
	if err != nil {
		return err
	}
	for _, rest := range expired.without(link.Lost, spansOf(archives)) {
		for ; rest.length() > 0; rest.First += fullArchive {
			span := Span{rest.First, min(rest.Last, rest.First+fullArchive-1)}
			lines := make([]line, span.length())
			for i := range lines {
				number := span.First + int64(i)
				e, read := entries[number]
				if !read {
					e = Entry{Snapshot: number, Damaged: true}
				}
				lines[i].Entry = e
			}
			if err := writeArchive(ctx, store, span, lines); err != nil {
				return err
			}
		}
	}
	return nil
}

// Tidy merges archives that are small or overlap. One that has been tampered with stays
// as it is, for a check to find, and is named in an error of class [fault.ErrData].
func Tidy(ctx context.Context, store storage.Store) error {
	var flaws []error
	leftOut := make(map[string]bool)
	for range mergeRounds {
		archives, err := listArchives(ctx, store)
		if err != nil {
			return err
		}
		groups := toMerge(slices.DeleteFunc(archives, func(a archive) bool { return leftOut[a.name] }))
		if len(groups) == 0 {
			break
		}
		for _, group := range groups {
			flawed, err := merge(ctx, store, group)
			if flawed != "" {
				leftOut[flawed] = true
				flaws = append(flaws, fault.Data("%s is not as it was written: see `%s`", storage.Locate(store, flawed), fault.Command("orcsmith", "audit", store.Location())))
			}
			// An archive that is missing has been merged by a rival.
			if err != nil && !errors.Is(err, storage.ErrNotFound) {
				return err
			}
		}
	}
	return errors.Join(flaws...)
}

// toMerge returns the groups that overlap, or else the newest archives if they fill a tier.
func toMerge(archives []archive) (groups [][]archive) {
	for start, end := 0, 0; start < len(archives); start = end {
		last := archives[start].Last
		for end = start + 1; end < len(archives) && archives[end].First <= last; end++ {
			last = max(last, archives[end].Last)
		}
		if end-start > 1 {
			groups = append(groups, archives[start:end])
		}
	}
	for tier := int64(fullArchive); tier > 1 && len(groups) == 0; tier /= fanIn {
		start, total := len(archives), int64(0)
		for start > 0 && archives[start-1].length() < tier && (total == 0 || archives[start-1].Last+1 == archives[start].First) {
			start--
			total += archives[start].length()
		}
		if total >= tier {
			groups = append(groups, archives[start:])
		}
	}
	return groups
}

// merge replaces archives that leave no gap with one, unless it finds a flawed one.
func merge(ctx context.Context, store storage.Store, group []archive) (flawed string, _ error) {
	var merged []line
	first := group[0].First
	for _, a := range group {
		lines, err := a.read(ctx, store)
		if err != nil {
			return "", err
		}
		if int64(len(lines)) != a.length() {
			return a.name, nil
		}
		for i, l := range lines {
			at, fits := l.Snapshot-first, l.Snapshot == a.First+int64(i)
			if fits && at < int64(len(merged)) {
				merged[at].Entry, fits = reconcile(merged[at].Entry, l.Entry)
			} else {
				merged = append(merged, l)
			}
			if !fits {
				return a.name, nil
			}
		}
	}
	if err := writeArchive(ctx, store, Span{first, first + int64(len(merged)) - 1}, merged); err != nil {
		return "", err
	}
	for _, a := range group {
		if err := store.Delete(ctx, a.name); err != nil {
			return "", err
		}
	}
	return "", nil
}
