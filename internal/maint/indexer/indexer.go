// Package indexer brings a table's index in line with files that are already
// written: it adopts another engine's folder, adds filters and lookups, and
// rebuilds what is damaged.
package indexer

import (
	"context"
	"reflect"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

// Options are those of table.IndexOptions, with a budget filled in and no nil function.
type Options struct {
	Bloom, Lookups               []string
	ReplaceBloom, ReplaceLookups bool
	FPP                          float64
	Rebuild                      bool
	Memory                       int64
	Threads                      int
	SpillDir                     string
	Spreader                     *remote.Spreader
	Progress                     func(done, total int64)
	Warn                         func(message string)
}

// Outcome is what a run did.
type Outcome struct {
	// Snapshot is the one committed, or the newest if there was nothing to do.
	Snapshot  *snapshot.Snapshot
	Committed bool
	// Indexed counts the files read. In an adopted table some of those are New or
	// Changed, and others have Gone.
	Indexed, New, Changed, Gone int
	// Repaired counts the damaged segments and lookup runs that were replaced.
	Repaired int
}

// job is one run.
type job struct {
	Options
	Outcome
	store storage.Store
	base  *snapshot.Snapshot
	def   *layout.Definition

	// sound is the base's index without the objects that cannot be opened.
	sound segment.State
	lost  []segment.Ref
	known []knownFile
	// covered has, by column, the ids of the files that sound lookup runs cover.
	covered map[string]map[uint64]bool

	dropped []string
	work    []task
}

// knownFile is a live file of the base.
type knownFile struct {
	*segment.File
	segment *segment.Segment
	damaged bool
}

// task is a file to index. Its tail may have been read already.
type task struct {
	segment.Source
	tail *meta.Tail
}

// Run does the work and commits it, if there is any.
func Run(ctx context.Context, txn *commit.Txn, options Options) (*Outcome, error) {
	j := &job{Options: options, store: txn.Store(), base: txn.Base, def: &layout.Definition{Adopted: true}}
	if err := j.plan(ctx); err != nil {
		return nil, err
	}
	j.Snapshot, j.Indexed = j.base, len(j.work)
	if j.base != nil && len(j.work)+j.Gone+j.Repaired == 0 && reflect.DeepEqual(j.def, j.base.Definition) {
		return &j.Outcome, nil
	}
	if err := txn.Probe(ctx); err != nil {
		return nil, err
	}
	added, err := j.extractAnywhere(ctx, txn)
	if err != nil {
		return nil, err
	}
	j.Snapshot, err = txn.Commit(ctx, func(a *commit.Attempt) error {
		state, err := j.rebase(a.Base)
		if err != nil {
			return err
		}
		a.Next.Definition = j.def
		// A file that is indexed again keeps its deleted rows.
		vectors := a.Next.Index.Vectors
		a.Next.Index, err = segment.Apply(ctx, j.store, state.WithoutVectors(), j.def, added, j.dropped)
		a.Next.Index.Vectors = vectors
		return err
	})
	j.Committed = true
	return &j.Outcome, err
}

// Extract indexes files for a commit that the caller makes.
func Extract(ctx context.Context, txn *commit.Txn, def *layout.Definition, files []segment.Source, options Options) ([]segment.Added, error) {
	j := &job{Options: options, store: txn.Store(), def: def}
	for _, f := range files {
		j.work = append(j.work, task{Source: f})
	}
	return j.extractAnywhere(ctx, txn)
}

func (j *job) plan(ctx context.Context) error {
	if j.base != nil {
		j.def = new(*j.base.Definition)
		if err := j.readIndex(ctx); err != nil {
			return err
		}
	}
	find := j.recoverLost
	if j.def.Adopted {
		find = j.adopt
	}
	if err := find(ctx); err != nil {
		return err
	}
	if err := j.chooseColumns(); err != nil {
		return err
	}
	newRate := j.FPP != 0 && j.FPP != j.def.IndexFPP
	if newRate {
		j.def.IndexFPP = j.FPP
	}
	current := map[*segment.Segment]bool{}
	for _, f := range j.known {
		if _, seen := current[f.segment]; !seen {
			current[f.segment] = j.hasFilters(f.segment)
		}
		uncovered := slices.ContainsFunc(j.def.Lookups, func(name string) bool { return !j.covered[name][f.ID] })
		if j.Rebuild || newRate || f.damaged || uncovered || !current[f.segment] {
			j.dropped, j.work = append(j.dropped, f.Path), append(j.work, task{Source: f.Source})
		}
	}
	return nil
}

// hasFilters reports whether a segment has the filters that the table wants, and no others.
func (j *job) hasFilters(s *segment.Segment) bool {
	for _, name := range j.def.Bloom {
		want, _ := j.def.Column(name)
		if c := s.Column(name); len(s.Stripes) > 0 && (c == nil || !c.Filtered || !c.FiltersServe(want.Type)) {
			return false
		}
	}
	return !slices.ContainsFunc(s.Columns, func(c segment.Column) bool { return len(c.Pages) > 0 && !slices.Contains(j.def.Bloom, c.Name) })
}

// rebase returns the index to apply the changes to. Appends committed meanwhile stay
// as they are, with the filters and lookups that their writers knew of.
func (j *job) rebase(newest *snapshot.Snapshot) (segment.State, error) {
	switch {
	case newest == j.base || j.base != nil && reflect.DeepEqual(newest.Content, j.base.Content):
		return j.sound, nil
	case j.base == nil || j.def.Adopted || j.Repaired > 0 || !reflect.DeepEqual(newest.Definition, j.base.Definition):
		return segment.State{}, commit.Overtaken("the table changed while it was being indexed")
	default:
		return newest.Index, nil
	}
}

func (j *job) chooseColumns() (err error) {
	if j.def.Bloom, err = j.merged("--bloom", j.def.Bloom, j.Bloom, j.ReplaceBloom); err != nil {
		return err
	}
	for _, name := range j.def.Bloom {
		// The files that later commits write get the same filters as the index.
		if c, _ := j.def.Column(name); !j.def.Adopted && !orcwriter.SupportsBloom(c.Type) {
			return fault.Usage("--bloom: column %q is %s, whose filters ORC readers disagree on; use --lookup", name, c.Type)
		}
	}
	j.def.Lookups, err = j.merged("--lookup", j.def.Lookups, j.Lookups, j.ReplaceLookups)
	return err
}

// merged returns the columns that remain of old, and then the new ones.
func (j *job) merged(flag string, old, added []string, replace bool) ([]string, error) {
	var names []string
	for _, name := range old {
		if c, ok := j.def.Column(name); ok && !replace && !c.Type.Nested() && j.def.PartitionIndex(name) < 0 {
			names = append(names, name)
		}
	}
	schema := j.def.QuerySchema()
	for _, name := range added {
		at, err := fault.Column(schema, name)
		if err != nil {
			return nil, fault.Usage("%s: %w", flag, err)
		}
		switch f := schema.Fields[at]; {
		case f.Type.Nested():
			return nil, fault.Usage("%s: column %q is %s, and only flat columns can be indexed", flag, f.Name, f.Type)
		case j.def.PartitionIndex(f.Name) >= 0:
			j.Warn(flag + ": " + f.Name + " is a partition, which already prunes exactly")
		case !slices.Contains(names, f.Name):
			names = append(names, f.Name)
		}
	}
	return names, nil
}
