package vacuum

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// listing holds what is in the store under names that orcsmith writes.
type listing struct{ objects, uploads []storage.Info }

func list(ctx context.Context, store storage.Store) (listing, error) {
	var found listing
	var nested []string
	err := store.List(ctx, "", "", func(object storage.Info) error {
		if folder, _, ok := strings.Cut(object.Name, "/"+snapshot.Root); ok && !slices.Contains(nested, folder+"/") {
			nested = append(nested, folder+"/")
		}
		if snapshot.IsOurs(object.Name) {
			found.objects = append(found.objects, object)
		}
		return nil
	})
	if err != nil {
		return found, err
	}
	err = store.Sweep(ctx, func(upload storage.Info) bool {
		if snapshot.IsOurs(upload.Name) || upload.Name == snapshot.HintObject {
			found.uploads = append(found.uploads, upload)
		}
		return false
	})
	inAnotherTable := func(object storage.Info) bool {
		return slices.ContainsFunc(nested, func(folder string) bool { return strings.HasPrefix(object.Name, folder) })
	}
	return listing{slices.DeleteFunc(found.objects, inAnotherTable), slices.DeleteFunc(found.uploads, inAnotherTable)}, err
}

// usage is what the stored snapshots say of their objects.
type usage struct {
	// lastUse is the last snapshot that needs an object. It is 0 for an export's
	// objects, since only the newest snapshot decides whether those are needed.
	lastUse map[string]int64
	// oldest is the first snapshot to keep.
	oldest int64
}

func readUsage(ctx context.Context, store storage.Store, base *snapshot.Snapshot, first int64, cutoff time.Time) (usage, error) {
	u := usage{lastUse: make(map[string]int64)}
	note := func(names []string, number int64) {
		for _, name := range names {
			u.lastUse[name] = max(u.lastUse[name], number)
		}
	}
	var lastOld, lastChange, lastBroken int64
	var broken error
	err := snapshot.Each(ctx, store, base, first, func(number int64, s *snapshot.Snapshot, err error) error {
		if errors.Is(err, fault.ErrData) || errors.Is(err, storage.ErrNotFound) {
			if number > lastBroken {
				lastBroken, broken = number, err
			}
			return nil
		}
		if err != nil {
			return err
		}
		note(commit.Needs(s), 0)
		note(s.Objects(), number)
		note(s.Dropped, number-1)
		note(s.Released, 0)
		if !s.Time.After(cutoff) {
			lastOld = max(lastOld, number)
		}
		if s.Operation != snapshot.Vacuum {
			lastChange = max(lastChange, number)
		}
		return nil
	})
	// Vacuums do not count as the newest snapshot, or each would leave work for the next.
	u.oldest = max(base.Oldest(), min(lastOld+1, lastChange))
	if err == nil && lastBroken >= u.oldest {
		err = fault.Data("cannot tell what snapshot %d needs, so nothing is deleted until it is old enough to expire: %w", lastBroken, broken)
	}
	return u, err
}

// planner decides what becomes of each listed object.
type planner struct {
	*Plan
	usage
	base     *snapshot.Snapshot
	cutoffs  Cutoffs
	inPlace  map[string]bool // live or pinned data files
	exported map[string]bool // the objects of the exports that stay
}

func makePlan(ctx context.Context, store storage.Store, base *snapshot.Snapshot, found listing, cutoffs Cutoffs) (*Plan, error) {
	first := base.Oldest()
	for _, object := range found.objects {
		if number, ok := snapshot.NumberOf(object.Name); ok {
			first = min(first, number)
		}
	}
	u, err := readUsage(ctx, store, base, first, cutoffs.Snapshots)
	if err != nil {
		return nil, err
	}
	p := planner{Plan: &Plan{Oldest: u.oldest, ExpiredSnapshots: u.oldest - base.Oldest()}, usage: u, base: base, cutoffs: cutoffs}
	files, err := segment.Files(ctx, store, base.Index, base.Definition)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files are live, so nothing is deleted: %w", err)
	}
	if err := p.expireExports(ctx, store, files); err != nil {
		return nil, err
	}
	listed := make(map[string]bool, len(found.objects))
	for _, object := range found.objects {
		listed[object.Name] = true
		p.sort(object)
	}
	for _, file := range files {
		if !listed[file.Path] && listed[snapshot.Replaced(file.Path)] {
			p.missing = append(p.missing, file.Path)
		}
	}
	for _, upload := range found.uploads {
		if !upload.Modified.After(cutoffs.Orphans) {
			p.Uploads = append(p.Uploads, upload)
		}
	}
	return p.Plan, nil
}

// expireExports keeps the newest export and those within the retention period.
func (p *planner) expireExports(ctx context.Context, store storage.Store, live []segment.File) (err error) {
	all := p.base.Exports
	for p.ExpiredExports < len(all)-1 && !all[p.ExpiredExports].Time.After(p.cutoffs.Snapshots) {
		p.ExpiredExports++
	}
	p.exports, p.exported = all[p.ExpiredExports:], make(map[string]bool)
	for _, export := range p.exports {
		for _, name := range export.Needs() {
			p.exported[name] = true
		}
	}
	if p.inPlace, err = snapshot.Pinned(ctx, store, p.exports); err != nil {
		return err
	}
	for _, file := range live {
		p.inPlace[file.Path] = true
	}
	released, err := snapshot.Pinned(ctx, store, all[:p.ExpiredExports])
	maps.DeleteFunc(released, func(path string, _ bool) bool { return p.inPlace[path] })
	if !p.base.Definition.Adopted {
		p.released = slices.Sorted(maps.Keys(released))
	}
	return err
}

func (p *planner) sort(object storage.Info) {
	if number, ok := snapshot.NumberOf(object.Name); ok {
		if number < p.Oldest {
			p.snapshots = append(p.snapshots, object)
		}
		return
	}
	name, replaced := strings.CutPrefix(object.Name, snapshot.ReplacedFolder)
	inFolder := !strings.HasPrefix(object.Name, snapshot.Root)
	lastUse, committed := p.lastUse[name]
	_, released := slices.BinarySearch(p.released, name)
	switch {
	case p.inPlace[name], p.exported[name], inFolder && p.base.Definition.Adopted:
	case lastUse >= p.Oldest:
		if inFolder {
			p.misplaced = append(p.misplaced, name)
		}
	case released:
		// The vacuum's commit moves the file there.
		object.Name = snapshot.Replaced(name)
		p.Unneeded = append(p.Unneeded, object)
	case replaced, committed:
		p.Unneeded = append(p.Unneeded, object)
	case !object.Modified.After(p.cutoffs.Orphans):
		p.Orphans = append(p.Orphans, object)
	}
}
