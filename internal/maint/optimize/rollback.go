package optimize

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Undone is what a rollback did.
type Undone struct {
	// Latest is the newest snapshot afterwards. Committed is set if the rollback made it.
	Latest            *snapshot.Snapshot
	Committed         bool
	Restored, Removed int
	// LeftAlone counts the folders that stay optimized, or that another engine has rewritten.
	LeftAlone int
}

// Rollback brings back the files that optimize has replaced since a snapshot. What other
// engines have added, replaced or deleted since then stays as they left it.
func Rollback(ctx context.Context, store storage.Store, latest *snapshot.Snapshot, to int64, warn func(string)) (*Undone, error) {
	target, err := snapshot.At(ctx, store, latest, to)
	if err != nil {
		return nil, err
	}
	u := &undoing{store: store, target: target, warn: warn, Undone: Undone{Latest: latest}}
	swaps, err := u.plan(ctx)
	if err != nil {
		return nil, err
	}
	cost := func(s snapshot.Swap) (bytes int64) {
		for _, f := range s.In {
			bytes += f.Size + remote.FileCost
		}
		return bytes
	}
	var total int64
	for _, swap := range swaps {
		total += cost(swap)
	}
	for _, batch := range remote.Pack(swaps, max(leastBatchBytes, total/mostBatches), cost) {
		if err := u.runBatch(ctx, batch); err != nil {
			return nil, err
		}
	}
	// A restored file has a new version, so the index can take it only once it is in place.
	outcome, err := refreshIndex(ctx, store, indexOptions(budget.Budget{}.WithDefaults(), nil, warn))
	if err != nil {
		return nil, fmt.Errorf("the files are back, but the index is behind; run `%s`: %w", fault.Command("orcsmith", "index", store.Location()), err)
	}
	u.Latest = outcome.Snapshot
	return &u.Undone, nil
}

type undoing struct {
	Undone
	store  storage.Store
	target *snapshot.Snapshot
	warn   func(string)
}

// plan returns one swap for each folder that is to change.
func (u *undoing) plan(ctx context.Context) (swaps []snapshot.Swap, _ error) {
	later := make([]*snapshot.Snapshot, u.Latest.Number-u.target.Number)
	if len(later) == 0 {
		return nil, nil
	}
	err := snapshot.Each(ctx, u.store, u.Latest, u.target.Number+1, func(number int64, s *snapshot.Snapshot, err error) error {
		later[u.Latest.Number-number] = s
		return err
	})
	if err != nil {
		return nil, err
	}
	// rolledBack has the files that an earlier rollback took out. history has each folder's swaps, the newest first.
	rolledBack, history := map[string]bool{}, map[string][]snapshot.Swap{}
	for _, s := range later {
		for _, swap := range s.Swaps {
			if s.Operation == snapshot.Optimize {
				history[swap.Folder] = append(history[swap.Folder], swap)
				continue
			}
			for _, f := range swap.Out {
				rolledBack[swap.Folder+f.Name] = true
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(history)) {
		now, err := commit.ListFolder(ctx, u.store, folder)
		if err != nil {
			return nil, err
		}
		swap, obstacle := reverse(folder, now, history[folder], rolledBack)
		if obstacle != "" {
			u.leave(folder, obstacle)
		}
		if len(swap.Out) > 0 {
			swaps = append(swaps, swap)
		}
	}
	return swaps, u.warnOfRolledBack(ctx, rolledBack)
}

func (u *undoing) warnOfRolledBack(ctx context.Context, rolledBack map[string]bool) error {
	if len(rolledBack) == 0 || u.target.Operation == snapshot.Rollback {
		return nil
	}
	files, err := commit.Files(ctx, u.store, u.target)
	if slices.ContainsFunc(commit.Paths(files), func(path string) bool { return rolledBack[path] && snapshot.PlanOf(path) != "" }) {
		u.warn(fmt.Sprintf("snapshot %d has optimized files that a later rollback took out, and a rollback never brings those back: run `%s` again",
			u.target.Number, fault.Command("orcsmith", "optimize", u.store.Location())))
	}
	return err
}

// reverse returns the one swap that undoes a folder's history, and why some of that cannot be undone.
// It leaves in rolledBack the files that stay out because of an earlier rollback.
func reverse(folder string, now map[string]storage.Info, history []snapshot.Swap, rolledBack map[string]bool) (net snapshot.Swap, obstacle string) {
	wanted := map[string]snapshot.SwapFile{}
	for name, object := range now {
		wanted[name] = snapshot.SwapFile{Name: name, Size: object.Size}
	}
	isThere := func(f snapshot.SwapFile) bool { _, there := wanted[f.Name]; return there }
	isWhole := func(f snapshot.SwapFile) bool { return isThere(f) && wanted[f.Name].Size == f.Size }
	for _, swap := range history {
		lost := slices.IndexFunc(swap.In, func(f snapshot.SwapFile) bool { return !isWhole(f) })
		taken := slices.IndexFunc(swap.Out, isThere)
		switch {
		case lost >= 0 && rolledBack[folder+swap.In[lost].Name]:
			// That rollback may have gone past the swap before this one too.
			for _, f := range swap.Out {
				rolledBack[folder+f.Name] = true
			}
		case lost >= 0 && !slices.ContainsFunc(swap.Out, func(f snapshot.SwapFile) bool { return !isWhole(f) }):
			// The swap was undone at the time.
		case lost >= 0:
			obstacle = "another program has replaced or deleted its files since they were optimized"
		case taken >= 0:
			obstacle = fmt.Sprintf("another program has written a new %s; rename that file, and roll back again", swap.Out[taken].Name)
		default:
			for _, f := range swap.In {
				delete(wanted, f.Name)
			}
			for _, f := range swap.Out {
				wanted[f.Name] = f
			}
		}
	}
	net.Folder = folder
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		delete(rolledBack, folder+name)
		if _, there := now[name]; !there {
			net.In = append(net.In, wanted[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if _, stays := wanted[name]; !stays {
			net.Out = append(net.Out, snapshot.SwapFile{Name: name, Size: now[name].Size})
		}
	}
	return net, obstacle
}

func (u *undoing) leave(folder, why string) {
	u.LeftAlone++
	u.warn(fmt.Sprintf("%s is not rolled back: %s", storage.Locate(u.store, strings.TrimSuffix(folder, "/")), why))
}

// runBatch commits swaps, and leaves the index as it is. That still gives the same rows, from the files that leave.
func (u *undoing) runBatch(ctx context.Context, swaps []snapshot.Swap) (err error) {
	txn, err := commit.Begin(ctx, u.store, snapshot.Rollback, u.warn)
	if err != nil {
		return err
	}
	defer func() { err = txn.End(ctx, err) }()
	if err := checkWritable(ctx, txn); err != nil {
		return err
	}
	if err := u.stage(ctx, txn.Store(), swaps); err != nil {
		return err
	}
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) error {
		if !reflect.DeepEqual(a.Base.Content, u.Latest.Content) || u.target.Number < a.Base.Oldest() {
			return fault.Conflict("the lake's index changed during the rollback: run it again")
		}
		// With no earlier plan the present one stays, as its codec and buckets may be what the lake's readers need.
		if then := u.target.Definition; then.Optimized != nil {
			def := *a.Base.Definition
			def.Optimized, def.NoGain = then.Optimized, then.NoGain
			a.Next.Definition = &def
		}
		return a.Swap(ctx, swaps)
	})
	if err != nil {
		return err
	}
	u.Latest, u.Committed = committed, true
	warnOfExpired(txn, committed, u.warn)
	undone, err := txn.Swapped()
	for _, swap := range swaps {
		if why, is := undone[swap.Folder]; is {
			u.leave(swap.Folder, why.Error())
			continue
		}
		for _, f := range swap.In {
			if !hive.Hidden(f.Name) {
				u.Restored++
			}
		}
		u.Removed += len(swap.Out)
	}
	return err
}

// stage copies the originals, so that the kept ones still serve the snapshots that name them.
func (u *undoing) stage(ctx context.Context, store storage.Store, swaps []snapshot.Swap) error {
	scratch, copies := snapshot.ScratchFolder+snapshot.NewID()+"/", map[string]string{}
	var kept []string
	for _, swap := range swaps {
		for i, f := range swap.In {
			if kept = append(kept, swap.Kept(f)); f.Version != "" {
				swap.In[i].Copy = fmt.Sprintf("%s%d", scratch, len(kept))
				copies[swap.Kept(f)] = swap.In[i].Copy
			}
		}
	}
	err := commit.ForEach(ctx, kept, func(ctx context.Context, name string) error {
		if copies[name] != "" {
			return commit.Copy(ctx, store, name, copies[name])
		}
		_, err := store.Stat(ctx, name)
		return err
	})
	if errors.Is(err, storage.ErrNotFound) {
		return fault.Data("snapshot %d is no longer whole: %w", u.target.Number, err)
	}
	return err
}
