package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/maint/indexer"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Each commit reads the whole list of files, so a large lake gets no more than about mostBatches.
// A stopped run loses the work of one batch.
const leastBatchBytes, mostBatches = 1 << 30, 1000

func costOf(files []segment.Source) int64 { return sizeOf(files) + remote.FileCost*int64(len(files)) }

func (r *run) batches(todo []*partition) [][]*partition {
	width := r.Spreader.Width()
	size := max(leastBatchBytes*int64(width), r.lake.bytes/mostBatches)
	// No partition counts for more than one slot's share, so that each slot gets one.
	return remote.Pack(todo, size, func(p *partition) int64 { return min(costOf(p.inputs), size/int64(width)) })
}

// runBatch rewrites some partitions, and swaps them in one commit.
func (r *run) runBatch(ctx context.Context, batch []*partition) (err error) {
	txn, err := commit.Begin(ctx, r.store, snapshot.Optimize, r.Warn)
	if err != nil {
		return err
	}
	defer func() { err = txn.End(ctx, err) }()
	if err := checkWritable(ctx, txn); err != nil {
		return err
	}
	done, err := r.rewriteAnywhere(ctx, txn, batch)
	if err != nil {
		return err
	}
	var c change
	for i, p := range batch {
		if err := r.accept(ctx, txn, &c, p, done[i]); err != nil {
			return err
		}
	}
	if len(c.swaps) == 0 && (!isWhole(r.Plan) || !slices.ContainsFunc(batch, func(p *partition) bool { return p.Status == NoGain })) {
		return nil
	}
	def := *txn.Base.Definition
	if isWhole(r.Plan) {
		def.Optimized = &r.Plan // the index depends on the layout
	}
	added, err := indexer.Extract(ctx, txn, &def, c.entering, r.indexing())
	if errors.Is(err, fault.ErrConflict) {
		return errStagedGone
	} else if err != nil {
		return err
	}
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) error { return r.apply(ctx, a, txn.Base, &c, added) })
	if err != nil {
		return err
	}
	return r.record(txn, committed, batch)
}

// checkWritable finds a missing right to delete before a swap does, which could then be neither finished nor undone.
func checkWritable(ctx context.Context, txn *commit.Txn) error {
	if txn.Base == nil {
		return fmt.Errorf("%w at %s", snapshot.ErrNoTable, txn.Store().Location())
	}
	name := snapshot.ScratchFolder + snapshot.NewID() + snapshot.ProbeMark
	if err := cmp.Or(txn.Probe(ctx), txn.Store().Put(ctx, name, nil)); err != nil {
		return err
	}
	return txn.Store().Delete(ctx, name)
}

func (r *run) rewriteAnywhere(ctx context.Context, txn *commit.Txn, batch []*partition) ([]rewritten, error) {
	inputs, total := make([][]segment.Source, len(batch)), int64(0)
	for i, p := range batch {
		inputs[i], total = p.inputs, total+costOf(p.inputs)
	}
	before := r.progress.now
	var done []rewritten
	var err error
	if r.Spreader.Local() {
		w := rewriter{store: txn.Store(), plan: r.Plan, budget: r.Budget, writers: r.writers, progress: func(bytes int64) { r.progress.add(0, bytes) }}
		done, err = w.rewriteAll(ctx, inputs, func() { r.progress.add(1, 0) })
	} else {
		var ofTasks [][]rewritten
		ofTasks, err = taskKind.Spread(ctx, r.Spreader, txn, "optimize partitions", &r.Plan, remote.Pack(inputs, r.Spreader.Piece(total), costOf))
		done = slices.Concat(ofTasks...)
	}
	if err == nil {
		r.progress.endBatch(before, batch)
	}
	return done, err
}

// change is what a batch commits.
type change struct {
	swaps    []snapshot.Swap
	entering []segment.Source
	leaving  []string
}

// accept adds a partition's swap to the change, if its folder is still as it was listed.
func (r *run) accept(ctx context.Context, txn *commit.Txn, c *change, p *partition, done rewritten) error {
	p.Elapsed = done.Elapsed
	if done.Status != "" {
		r.leave(p, done.Status, done.Reason)
		return nil
	}
	now, err := commit.ListFolder(ctx, r.store, p.Folder)
	if err != nil {
		return err
	}
	if why := p.changeSince(now); why != "" {
		// The commit, or the transaction's end, removes the staged files.
		r.leave(p, Changed, why)
		return nil
	}
	// A store checks the right to delete even if there is no such object. Without it, new files could enter and never leave.
	if err := r.store.Delete(ctx, p.Folder+".orcsmith-probe"); err != nil {
		r.leave(p, Unwritable, err.Error())
		return ctx.Err()
	}
	swap := snapshot.Swap{Folder: p.Folder}
	for _, f := range done.Files {
		f.Partition = p.values
		swap.In, c.entering = append(swap.In, snapshot.SwapFile{Name: path.Base(f.Path), Size: f.Size}), append(c.entering, f)
	}
	for _, f := range done.Replaced {
		name := path.Base(f.Path)
		swap.Out, c.leaving = append(swap.Out, snapshot.SwapFile{Name: name, Size: f.Size, Version: f.Version}), append(c.leaving, f.Path)
		// Hadoop keeps a checksum beside each file on a disk. It would fail any later file of that name.
		if sum, has := now["."+name+".crc"]; has && !isLink(txn.Store(), sum.Name) {
			swap.Out = append(swap.Out, snapshot.SwapFile{Name: path.Base(sum.Name), Size: sum.Size, Version: sum.Version})
		}
	}
	c.swaps = append(c.swaps, swap)
	p.replace(Optimized, done.Replaced, done.Files, done.Digest.Rows)
	p.Digest = done.Digest.String()
	return nil
}

// replace records that some files take the place of others, or would.
func (p *partition) replace(status Status, before, after []segment.Source, rows int64) {
	p.Status, p.Reason, p.Rows = status, "", rows
	p.FilesAfter, p.BytesAfter = p.FilesBefore-len(before)+len(after), p.BytesBefore-sizeOf(before)+sizeOf(after)
}

// changeSince says how a new listing of the folder differs from the first, or returns "".
func (p *partition) changeSince(now map[string]storage.Info) string {
	unseen := maps.Clone(now)
	for _, f := range p.files {
		name := path.Base(f.Path)
		if object, there := now[name]; !there || !f.Is(object) {
			return "another program replaced or deleted " + name
		}
		delete(unseen, name)
	}
	for _, name := range slices.Sorted(maps.Keys(unseen)) {
		if isData(unseen[name]) {
			return "another program added " + name
		}
	}
	return ""
}

// leave records that a folder stays as it is, and tells the user unless that is no news.
func (r *run) leave(p *partition, status Status, reason string) {
	p.pass(status, reason)
	if status != NoGain {
		r.Warn(fmt.Sprintf("%s is left as it is: %s", storage.Locate(r.store, strings.TrimSuffix(p.Folder, "/")), reason))
	}
}

func (r *run) apply(ctx context.Context, a *commit.Attempt, began *snapshot.Snapshot, c *change, added []segment.Added) (err error) {
	def := *a.Base.Definition
	if was := began.Definition; !reflect.DeepEqual([]any{def.Columns, def.Partitions}, []any{was.Columns, was.Partitions}) {
		return commit.Overtaken("the lake's columns changed meanwhile")
	}
	isNew := func(export snapshot.Pin) bool { return export.Snapshot >= began.Number }
	if slices.ContainsFunc(a.Base.Exports, isNew) && !r.ExpireExports {
		return fault.Conflict("the lake was exported to Iceberg meanwhile, and a swap would break that export: run the command again")
	}
	if isWhole(r.Plan) {
		def.Optimized, def.NoGain = &r.Plan, r.noGain(def.NoGain)
	}
	a.Next.Definition = &def
	if err := a.Apply(ctx, added, c.leaving); err != nil || len(c.swaps) == 0 {
		return err
	}
	a.Next.Dropped = nil // The swaps name them.
	return a.Swap(ctx, c.swaps)
}

// noGain returns the fingerprints to remember: those of this run, and the earlier ones that still fit a folder.
func (r *run) noGain(earlier []string) (all []string) {
	tag, known := tagOf(r.Plan), setOf(earlier)
	for _, p := range r.lake.partitions {
		if p.Status != NoGain && len(earlier) == 0 {
			continue
		}
		if fingerprint := p.fingerprint(tag); p.Status == NoGain || known[fingerprint] {
			all = append(all, fingerprint)
		}
	}
	return all
}

func setOf(texts []string) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		set[text] = true
	}
	return set
}

// record notes how a batch's swaps ended.
func (r *run) record(txn *commit.Txn, committed *snapshot.Snapshot, batch []*partition) error {
	warnOfExpired(txn, committed, r.Warn)
	r.base, r.Snapshot = committed, committed.Number
	if len(committed.Swaps) > 0 {
		r.Before = cmp.Or(r.Before, committed.Number-1)
	}
	undone, err := txn.Swapped()
	for _, p := range batch {
		if why, is := undone[p.Folder]; is {
			p.undone, p.Rows, p.Digest = true, 0, ""
			status := Unwritable
			if errors.Is(why, fault.ErrConflict) {
				status = Changed
			}
			r.leave(p, status, why.Error())
		} else if p.Status == Optimized {
			p.Snapshot = committed.Number
		}
	}
	return err
}

func warnOfExpired(txn *commit.Txn, committed *snapshot.Snapshot, warn func(string)) {
	wereServed, wereManual := txn.Base.SplitExports()
	served, manual := committed.SplitExports()
	if len(served) < len(wereServed) {
		warn("queries that are reading the replaced files through `serve --iceberg` will fail: run them again")
	}
	if len(manual) < len(wereManual) {
		warn(fmt.Sprintf("the Iceberg exports that named the replaced files have expired: run `%s`, and register its result anew", exportCommand(txn.Store())))
	}
}
