package verify

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Table checks snapshot s in full. If s is the latest, it also checks that the
// other kept snapshots have their objects and the audit chain holds, and compares the folder with s.
func Table(ctx context.Context, store storage.Store, s, latest *snapshot.Snapshot, options Options) (*Report, error) {
	v := newVerifier(snapshot.FindingReplaced(store), options)
	v.definition = s.Definition
	if _, err := s.Definition.Zone(); err != nil {
		return nil, err
	}
	index, err := v.checkIndex(ctx, s.Index)
	if err == nil {
		err = v.checkRecords(ctx, s)
	}
	if err == nil {
		err = v.checkGuards(ctx, s)
	}
	if err == nil && len(v.report.Damaged) == 0 {
		err = v.findWarnings(ctx, s)
	}
	if err == nil && s.Number == latest.Number {
		err = cmp.Or(v.checkFolder(ctx, s, index), v.checkHint(ctx, latest), v.checkTrail(ctx))
	}
	if err != nil {
		return nil, err
	}
	return v.finish(), nil
}

// checkHint detects the loss of the newest snapshot.
func (v *verifier) checkHint(ctx context.Context, latest *snapshot.Snapshot) error {
	gone, err := snapshot.Vanished(ctx, v.store, latest)
	if gone > 0 {
		v.damaged(snapshot.Object(gone), "it is missing, though %s says that it was committed", snapshot.HintObject)
	}
	return err
}

// checkRecords reads the quarantine and the ledger.
func (v *verifier) checkRecords(ctx context.Context, s *snapshot.Snapshot) error {
	for _, object := range s.Quarantine {
		err := quarantine.Read(ctx, v.store, object, func(quarantine.Record) error { return nil })
		if err := v.note(object.Name, err); err != nil {
			return err
		}
	}
	for _, run := range s.Ledger.Runs {
		err := ledger.NewReader(v.store).Each(ctx, ledger.State{Runs: []ledger.Run{run}}, func(ledger.Entry) error { return nil })
		if err := v.note(run.Object(), err); err != nil {
			return err
		}
	}
	return nil
}

// checkGuards reads the conditions of the holds, and the hashes of the erased values.
func (v *verifier) checkGuards(ctx context.Context, s *snapshot.Snapshot) error {
	for _, hold := range s.Holds {
		_, err := guard.Condition(ctx, v.store, hold)
		if err := v.note(hold.Object, err); err != nil {
			return err
		}
	}
	for _, erased := range s.Erased {
		_, err := guard.ReadValues(ctx, v.store, erased.Object)
		if err := v.note(erased.Object, err); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) checkFolder(ctx context.Context, s *snapshot.Snapshot, index *liveFiles) error {
	// The listing has each object's size.
	listing := make(map[string]int64)
	err := v.store.List(ctx, "", "", func(info storage.Info) error {
		listing[info.Name] = info.Size
		return nil
	})
	if err == nil {
		respell(listing, index.paths)
		err = v.checkHistory(ctx, s, listing)
	}
	if err != nil || index.incomplete {
		return err
	}
	pinned, err := snapshot.Pinned(ctx, v.store, s.Exports)
	if err != nil {
		return v.note(snapshot.PinFolder, err)
	}
	for path := range pinned {
		if _, listed := listing[path]; !listed {
			v.damaged(path, "it is missing, and an Iceberg export names it")
		}
	}
	v.findStrays(s, index.paths, pinned, listing)
	return nil
}

// respell gives live files the names that the table has for them. A disk that ignores case
// or Unicode forms lists a folder as it was first spelled.
func respell(listing map[string]int64, live map[string]bool) {
	unlisted := make(map[string]string)
	for name := range live {
		if _, listed := listing[name]; !listed && snapshot.IsDataFile(name) {
			unlisted[path.Base(name)] = name
		}
	}
	for name, size := range listing {
		if known, ok := unlisted[path.Base(name)]; ok && !live[name] && snapshot.IsDataFile(name) {
			delete(listing, name)
			listing[known] = size
		}
	}
}

func (v *verifier) findStrays(s *snapshot.Snapshot, live, pinned map[string]bool, listing map[string]int64) {
	stray := func(path, detail string) { v.report.Stray = append(v.report.Stray, Finding{path, detail}) }
	swapping := v.noteSwaps(s, listing)
	for path, size := range listing {
		switch {
		case live[path] || hive.Hidden(path) || size == 0 || swapping[path]:
		case s.Definition.Adopted:
			stray(path, "it is not in the index, so queries leave it out; `orcsmith index` adds it")
		case pinned[path]:
			stray(path, "it has left the table, and stays until the Iceberg exports that name it expire")
		case slices.Contains(s.Dropped, path):
			stray(path, "it has left the table; the next command that writes will move it aside")
		case snapshot.IsOurs(path):
			stray(path, "it is in no commit: a run is writing it, or was killed; `orcsmith vacuum` removes the latter's files")
		default:
			stray(path, "orcsmith did not write it")
		}
	}
	for path := range live {
		_, inPlace := listing[path]
		_, aside := listing[snapshot.Replaced(path)]
		switch {
		case inPlace || !aside || swapping[path]:
		case s.Definition.Adopted:
			stray(path, "it is in the index, but not in the folder; `orcsmith index` brings the two together")
		default:
			stray(path, "it is in the table, but lies in "+snapshot.ReplacedFolder+", where other engines miss it")
		}
	}
}

// noteSwaps reports the folders that are half swapped, and returns the files of all unsettled swaps.
func (v *verifier) noteSwaps(s *snapshot.Snapshot, listing map[string]int64) map[string]bool {
	if _, pending := listing[s.SwapMarkObject()]; !pending {
		return nil
	}
	files := make(map[string]bool)
	for _, swap := range s.Swaps {
		isListed := func(f snapshot.SwapFile) bool { _, is := listing[swap.Folder+f.Name]; return is }
		if slices.ContainsFunc(swap.In, isListed) && slices.ContainsFunc(swap.Out, isListed) {
			v.report.Stray = append(v.report.Stray, Finding{path.Clean(swap.Folder), "it is half swapped, so engines that list it count rows twice"})
		}
		for _, f := range slices.Concat(swap.In, swap.Out) {
			files[swap.Folder+f.Name] = true
		}
	}
	v.report.Stray = append(v.report.Stray, Finding{s.SwapMarkObject(), "a swap is under way, or was killed; `orcsmith index` finishes it"})
	return files
}

// checkHistory reads each kept snapshot, and looks for what it needs.
func (v *verifier) checkHistory(ctx context.Context, latest *snapshot.Snapshot, listing map[string]int64) error {
	// neededBy has, for each object that is not listed, the last snapshot that needs it.
	neededBy := make(map[string]int64)
	need := func(number int64, object, otherPlace string) {
		_, here := listing[object]
		if _, there := listing[otherPlace]; !here && !there {
			neededBy[object] = max(neededBy[object], number)
		}
	}
	err := snapshot.Each(ctx, v.store, latest, latest.Oldest(), func(number int64, s *snapshot.Snapshot, err error) error {
		if err != nil {
			return v.note(snapshot.Object(number), err)
		}
		objects := s.Objects()
		if number == latest.Number { // Earlier exports may have expired.
			objects = commit.Needs(s)
		}
		for _, object := range objects {
			need(number, object, "")
		}
		if number > latest.Oldest() && !s.Definition.Adopted {
			for _, path := range s.Dropped {
				need(number-1, path, snapshot.Replaced(path))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for object, number := range neededBy {
		// A listing is not atomic, and can miss a file that is being moved.
		switch _, err := v.store.Stat(ctx, object); {
		case err == nil:
		case !errors.Is(err, storage.ErrNotFound):
			return err
		case number == latest.Number:
			v.damaged(object, "it is missing")
		default:
			v.damaged(object, "it is missing, and snapshot %d needs it", number)
		}
	}
	return nil
}

// liveFiles names a snapshot's data files.
type liveFiles struct {
	paths map[string]bool
	// incomplete is set if a segment could not be opened.
	incomplete bool
}

// checkIndex checks the index, and the files a segment at a time.
func (v *verifier) checkIndex(ctx context.Context, state segment.State) (*liveFiles, error) {
	runs, err := v.readLookups(ctx, state.Lookups)
	if err != nil {
		return nil, err
	}
	live := &liveFiles{paths: make(map[string]bool)}
	files := make(map[string]*segment.File)
	segments := make([]*indexedSegment, len(state.Segments))
	for i, ref := range state.Segments {
		if segments[i], err = v.openSegment(ctx, ref); err != nil {
			return nil, err
		}
		if segments[i] == nil {
			live.incomplete = true
			continue
		}
		for _, f := range segments[i].Live(ref) {
			if live.paths[f.Path] {
				v.damaged(ref.Object(), "it lists %s, which is in the table already", f.Path)
			}
			if live.paths[f.Path], files[f.Path] = true, f; v.chosen(f) {
				v.total += f.Size
			}
		}
	}
	for _, s := range segments {
		if s != nil {
			if err := v.checkSegment(ctx, *s, runs); err != nil {
				return nil, err
			}
		}
	}
	if live.incomplete {
		files = nil
	}
	return live, v.checkVectors(ctx, state.Vectors, files)
}

func (v *verifier) chosen(f *segment.File) bool {
	return v.Partitions == nil || v.Partitions(f.Partition)
}
