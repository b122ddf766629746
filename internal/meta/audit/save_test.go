package audit_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/storage"
)

// dueToMerge returns a table whose next vacuum archives entries, and merges archives.
func dueToMerge(t *testing.T, reason string) kit {
	k := newKit(t, reason, "b")
	for range 3 {
		k.vacuum()
		k.commit(reason)
	}
	k.commit("c", "d")
	return k
}

// atEachRequest runs work on a copy of the table once for each of its requests, with rival just before that request.
func atEachRequest(whole kit, work, rival func(kit), check func(kit)) {
	for n, met := 1, true; met; n++ {
		k := whole.clone()
		met = false
		work(k.on(faultstore.New(k.Store, func(op faultstore.Op) faultstore.Mode {
			if op.Number == n {
				met = true
				rival(k)
			}
			return faultstore.None
		})))
		if met {
			check(k)
		}
	}
}

func TestFaultsOfAVacuumLoseNoEntry(t *testing.T) {
	whole := dueToMerge(t, "a")
	before := whole.sound().Entries
	for _, mode := range faultstore.Modes() {
		for n, struck := 1, true; struck; n++ {
			k := whole.clone()
			faulty := faultstore.At(k.Store, n, mode)
			_ = k.on(faulty).tryVacuum()
			struck = faulty.Struck()
			k.sound(before...)
			k.vacuum()
			if k.sound(before...); len(k.Names(snapshot.AuditFolder)) != 1 || len(k.Names(snapshot.Folder)) > 3 {
				t.Fatalf("%v at %d leaves %v", mode, n, k.Names(""))
			}
		}
	}
}

func TestRivalVacuumsLoseNoEntry(t *testing.T) {
	whole := dueToMerge(t, "a")
	before := whole.sound().Entries
	for _, rival := range []func(kit){kit.vacuum, func(k kit) { k.commit("rival"); k.vacuum() }} {
		atEachRequest(whole, func(k kit) { _ = k.tryVacuum() }, rival, func(k kit) { k.sound(before...) })
	}
}

func TestAReaderBesideAVacuumSeesNoTampering(t *testing.T) {
	whole := dueToMerge(t, "secret")
	read := func(k kit) {
		if trail := k.read(); len(trail.Problems) > 0 || int64(len(trail.Entries)) != trail.HeadSnapshot {
			t.Fatalf("%d entries up to %d: %v", len(trail.Entries), trail.HeadSnapshot, trail.Problems)
		}
	}
	for _, rival := range []func(kit){kit.vacuum, func(k kit) { k.commit("x", "y"); k.vacuum() }, func(k kit) { k.redact("secret") }} {
		atEachRequest(whole, read, rival, func(kit) {})
	}
}

// watched is a store that passes each archive to put before it is written.
type watched struct {
	storage.Store
	put func(data []byte) error
}

func (w watched) Put(ctx context.Context, name string, data []byte) error {
	if strings.HasPrefix(name, snapshot.AuditFolder) {
		if err := w.put(data); err != nil {
			return err
		}
	}
	return w.Store.Put(ctx, name, data)
}

func TestSnapshotsStayIfThereIsNoRoomForTheirEntries(t *testing.T) {
	k := dueToMerge(t, "a")
	before, stored := k.sound().Entries, k.Names(snapshot.Folder)
	err := k.on(watched{k.Store, func([]byte) error { return syscall.ENOSPC }}).tryVacuum()
	if !errors.Is(err, syscall.ENOSPC) || !slices.Equal(k.Names(snapshot.Folder)[:len(stored)], stored) {
		t.Fatalf("%v, with %v", err, k.Names(snapshot.Folder))
	}
	k.sound(before...)
	k.vacuum()
	k.sound(before...)
}

func TestANearlyFullDiskIsFreedInSteps(t *testing.T) {
	k := newKit(t, slices.Repeat([]string{"a"}, 50)...)
	before := k.sound().Entries
	k.on(watched{k.Store, func(data []byte) error {
		// There is room for one entry, and one more for each snapshot that has gone.
		if strings.Count(string(data), "\n") > 52-len(k.Names(snapshot.Folder)) {
			return syscall.ENOSPC
		}
		return nil
	}}).vacuum()
	if k.sound(before...); len(k.Names(snapshot.Folder)) != 2 {
		t.Errorf("%v are left", k.Names(snapshot.Folder))
	}
}

func TestFrequentVacuumsStayCheap(t *testing.T) {
	k, written, most := newKit(t, "first"), 0, 0
	counting := k.on(watched{k.Store, func(data []byte) error { written += strings.Count(string(data), "\n"); return nil }})
	for range 600 {
		k.commit("more")
		counting.vacuum()
		most = max(most, len(k.Names(snapshot.AuditFolder)))
	}
	entries := len(k.sound().Entries)
	if written > 4*entries || most > 20 {
		t.Errorf("%d entries were written %d times, in up to %d archives", entries, written, most)
	}
	t.Logf("%d entries were written %d times, in up to %d archives", entries, written, most)
}

func TestALongHistoryIsSavedInParts(t *testing.T) {
	k := newKit(t)
	k.oldCommit(4200)
	k.vacuum()
	if trail := k.sound(); len(k.Names(snapshot.AuditFolder)) != 2 || trail.Unrecorded != 4200 {
		t.Errorf("%d commits in %v", trail.Unrecorded, k.Names(snapshot.AuditFolder))
	}
}

func TestALateWritersSnapshotIsNoEntry(t *testing.T) {
	k := newKit(t, "a", "b", "c")
	before, late := k.sound().Entries, k.snapshot(1).Next(snapshot.Append, k.Latest().Time)
	k.Must(audit.Draft{}.Seal(t.Context(), nil, late, audit.Link{Follows: 1, Previous: before[0].Hash}))
	k.vacuum()
	k.putSnapshot(late)
	k.sound(before...)
	k.vacuum()
	k.sound(before...)
}
