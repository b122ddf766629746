package vacuum

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// identity returns what tells an object from all others. For a data file that is its name without
// the folders: a disk that ignores case or Unicode forms lists them as they were first spelled.
func identity(name string) string {
	if snapshot.IsDataFile(name) {
		return path.Base(name)
	}
	return name
}

// planner decides what becomes of each listed object.
type planner struct {
	*Plan
	usage
	base     *snapshot.Snapshot
	cutoffs  Cutoffs
	inPlace  map[string]bool // live or pinned data files, by identity
	leaving  map[string]bool // the released ones, by identity
	exported map[string]bool // the objects of the exports that stay
}

func makePlan(ctx context.Context, store storage.Store, base *snapshot.Snapshot, found snapshot.Listing, cutoffs Cutoffs, h *history) (*Plan, error) {
	first := base.Oldest()
	for _, object := range found.Objects {
		if number, ok := snapshot.NumberOf(object.Name); ok {
			first = min(first, number)
		}
	}
	u, err := h.upTo(ctx, store, base, first)
	if err != nil {
		return nil, err
	}
	p := planner{Plan: &Plan{Oldest: u.oldest, ExpiredSnapshots: u.oldest - base.Oldest()}, usage: u, base: base, cutoffs: cutoffs}
	p.expired, p.trail = audit.Span{First: first, Last: u.oldest - 1}, u.entries
	files, err := segment.Files(ctx, store, base.Index.WithoutVectors(), base.Definition)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files are live, so nothing is deleted: %w", err)
	}
	if err := p.expireExports(ctx, store, files); err != nil {
		return nil, err
	}
	if err := p.spareSwaps(ctx, store); err != nil {
		return nil, err
	}
	listed := make(map[string]bool, len(found.Objects))
	for _, object := range found.Objects {
		if name, replaced := strings.CutPrefix(object.Name, snapshot.ReplacedFolder); replaced {
			listed[snapshot.Replaced(identity(name))] = true
		} else {
			listed[identity(name)] = true
		}
		p.sort(object)
	}
	for _, file := range files {
		if id := identity(file.Path); !listed[id] && listed[snapshot.Replaced(id)] && !base.Definition.Adopted {
			p.missing = append(p.missing, file.Path)
		}
	}
	for _, upload := range found.Uploads {
		if !upload.Modified.After(cutoffs.Orphans) {
			p.Uploads = append(p.Uploads, upload)
		}
	}
	return p.Plan, nil
}

// spareSwaps keeps all that unsettled swaps need. Only a dry run, or one on a full disk, meets any.
func (p *planner) spareSwaps(ctx context.Context, store storage.Store) error {
	pending, err := commit.SwapsPending(ctx, store, p.base)
	if !pending {
		return err
	}
	p.inPlace[p.base.SwapMarkObject()] = true
	for _, swap := range p.base.Swaps {
		for _, f := range slices.Concat(swap.In, swap.Out) {
			for _, name := range []string{swap.Staged(f), swap.Kept(f)} {
				p.inPlace[strings.TrimPrefix(name, snapshot.ReplacedFolder)] = true
			}
		}
	}
	return nil
}

// expireExports keeps the exports that are within the retention period, and the newest that a user made.
func (p *planner) expireExports(ctx context.Context, store storage.Store, live []segment.File) error {
	var expired []snapshot.Pin
	for i, export := range p.base.Exports {
		_, kept := p.served[export.Metadata]
		if kept || !export.Served() && (i == len(p.base.Exports)-1 || export.Time.After(p.cutoffs.Snapshots)) {
			p.exports = append(p.exports, export)
		} else {
			expired = append(expired, export)
		}
	}
	p.ExpiredExports, p.exported = len(expired), make(map[string]bool)
	for _, export := range slices.AppendSeq(slices.Clone(p.exports), maps.Values(p.served)) {
		for _, name := range export.Needs() {
			p.exported[name] = true
		}
	}
	pinned, err := snapshot.Pinned(ctx, store, p.exports)
	if err != nil {
		return err
	}
	p.inPlace, p.leaving = make(map[string]bool), make(map[string]bool)
	for _, name := range slices.AppendSeq(commit.Paths(live), maps.Keys(pinned)) {
		p.inPlace[identity(name)] = true
	}
	released, err := snapshot.Pinned(ctx, store, expired)
	maps.DeleteFunc(released, func(name string, _ bool) bool { return p.inPlace[identity(name)] })
	if !p.base.Definition.Adopted {
		p.released = slices.Sorted(maps.Keys(released))
	}
	for _, name := range p.released {
		p.leaving[identity(name)] = true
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
	id := identity(name)
	lastUse, committed := p.lastUse[id]
	switch {
	case p.inPlace[id], p.exported[name], inFolder && p.base.Definition.Adopted:
	case lastUse >= p.Oldest:
		if inFolder {
			p.misplaced = append(p.misplaced, name)
		} else if replaced && p.base.Definition.Adopted {
			p.KeptForRollback += object.Size
		}
	case p.leaving[id]:
		// The vacuum's commit moves the file there, unless it is archived.
		p.unmoved = append(p.unmoved, name)
		object.Name = snapshot.Replaced(name)
		p.Unneeded = append(p.Unneeded, object)
	// Optimize writes its files among the replaced ones, so an uncommitted one may be a running writer's.
	case replaced && snapshot.PlanOf(name) == "", committed:
		if p.Unneeded = append(p.Unneeded, object); replaced || lastUse > 0 {
			p.expendable = append(p.expendable, object)
		}
	case !object.Modified.After(p.cutoffs.Orphans):
		p.Orphans = append(p.Orphans, object)
	}
}
