package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/storage"
)

// smallestPart is the least that S3 allows.
const smallestPart = 5 << 20

func TestMemory(t *testing.T) {
	conform(t, func(*testing.T) storage.Store { return storage.NewMemory() })
}

func TestLocal(t *testing.T) {
	conform(t, func(t *testing.T) storage.Store { return openFolder(t, t.TempDir()+"/new/table") })
}

func TestWrappers(t *testing.T) {
	conform(t, func(*testing.T) storage.Store {
		return storage.NewCounter(faultstore.At(storage.NewMemory(), 0, faultstore.None))
	})
}

func TestFakeS3(t *testing.T) { conform(t, onServer(s3test.Fake(t))) }

func onServer(server *s3test.Server) func(*testing.T) storage.Store {
	return func(t *testing.T) storage.Store {
		store := server.Store(t, t.Name())
		storage.SetPartSize(store, smallestPart)
		return store
	}
}

// conform holds a store to the contract of the interface.
func conform(t *testing.T, open func(*testing.T) storage.Store) {
	for name, check := range map[string]func(*testing.T, storage.Store){
		"ranges": checkRanges, "missing": checkMissing, "versions": checkVersions, "names": checkNames,
		"race": checkRace, "list": checkList, "upload": checkUpload, "abort": checkAbort,
		"move": checkMove, "cancel": checkCancel,
	} {
		t.Run(name, func(t *testing.T) { check(t, open(t)) })
	}
}

func openFolder(t *testing.T, path string) storage.Store {
	t.Helper()
	store, err := storage.Open(t.Context(), path, storage.Options{})
	must(t, err)
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantMessage(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func wantContent(t *testing.T, s storage.Store, name string, want []byte) {
	t.Helper()
	got, err := storage.ReadAll(t.Context(), s, name)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s holds %d bytes %.20q, want %d bytes %.20q", name, len(got), got, len(want), want)
	}
}

func wantListing(t *testing.T, s storage.Store, prefix, after string, want ...string) {
	t.Helper()
	var got []string
	must(t, s.List(t.Context(), prefix, after, func(info storage.Info) error {
		got = append(got, info.Name)
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Fatalf("List(%q, %q) gave %q, want %q", prefix, after, got, want)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func startUpload(ctx context.Context, t *testing.T, s storage.Store, name string, data []byte) storage.Upload {
	t.Helper()
	upload, err := s.Create(ctx, name)
	must(t, err)
	for piece := range slices.Chunk(data, 1<<20+1) {
		_, err := upload.Write(piece)
		must(t, err)
	}
	return upload
}

func checkRanges(t *testing.T, s storage.Store) {
	must(t, s.Put(t.Context(), "digits", []byte("0123456789")))
	for r, want := range map[storage.Range]string{
		{}: "0123456789", {Length: 1}: "0", {Offset: 3, Length: 4}: "3456", {Offset: 7}: "789",
		{Offset: 9, Length: 1}: "9", {Offset: 10}: "", {Offset: -2}: "89", {Offset: -50}: "0123456789",
	} {
		body, info, err := s.Get(t.Context(), "digits", r)
		must(t, err)
		got, err := io.ReadAll(body)
		must(t, errors.Join(err, body.Close()))
		if string(got) != want || info.Size != 10 || info.Name != "digits" {
			t.Errorf("%+v gave %q of %+v, want %q", r, got, info, want)
		}
	}
	for _, r := range []storage.Range{{Offset: 8, Length: 3}, {Offset: 10, Length: 1}, {Offset: 11}, {Offset: 1, Length: 1 << 60}, {Length: -1}} {
		_, _, err := storage.Read(t.Context(), s, "digits", r)
		wantError(t, err, storage.ErrRange)
	}
	must(t, s.Put(t.Context(), "empty", nil))
	wantContent(t, s, "empty", nil)
	if info, err := s.Stat(t.Context(), "empty"); err != nil || info.Size != 0 {
		t.Errorf("an empty object is %+v, %v", info, err)
	}
}

func checkMissing(t *testing.T, s storage.Store) {
	wantListing(t, s, "", "")
	must(t, s.Put(t.Context(), "folder/file", []byte("x")))
	for _, name := range []string{"nothing", "folder", "folder/file/below"} {
		_, err := storage.ReadAll(t.Context(), s, name)
		wantError(t, err, storage.ErrNotFound)
		wantMessage(t, err, storage.Locate(s, name))
		_, err = s.Stat(t.Context(), name)
		wantError(t, err, storage.ErrNotFound)
	}
	must(t, s.Delete(t.Context(), "nothing"))
	must(t, s.Delete(t.Context(), "folder/file"))
	wantListing(t, s, "", "")
}

func checkVersions(t *testing.T, s storage.Store) {
	var seen []string
	for i := range 20 {
		must(t, s.Put(t.Context(), "same-size", fmt.Appendf(nil, "%02d", i)))
		info, err := s.Stat(t.Context(), "same-size")
		must(t, err)
		must(t, s.List(t.Context(), "", "", func(listed storage.Info) error {
			if listed.Version != info.Version || listed.Size != 2 || listed.Modified.IsZero() {
				t.Errorf("List gave %+v and Stat %+v", listed, info)
			}
			return nil
		}))
		_, err = storage.NewReaderAt(t.Context(), s, info).ReadAt(make([]byte, 1), 1)
		must(t, err)
		for _, stale := range seen {
			wantError(t, storage.ReadAt(t.Context(), s, "same-size", stale, make([]byte, 1), 1), storage.ErrChanged)
		}
		seen = append(seen[max(0, len(seen)-2):], info.Version)
	}
}

func checkNames(t *testing.T, s storage.Store) {
	names := []string{"a b+c[1].csv", "day=2026-03-02 10%3A00/x", "é&#;=.orc"}
	for _, name := range names {
		must(t, s.Put(t.Context(), name, []byte(name)))
		wantContent(t, s, name, []byte(name))
		must(t, s.Move(t.Context(), name, "moved"))
		must(t, s.Move(t.Context(), "moved", name))
	}
	wantListing(t, s, "", "", names...)
	for _, name := range []string{"", "../outside", "/absolute", "a//b", "a/./b", "folder/"} {
		wantMessage(t, s.Put(t.Context(), name, nil), "not a valid object name")
		wantMessage(t, s.Delete(t.Context(), name), "not a valid object name")
		wantMessage(t, s.Move(t.Context(), names[0], name), "not a valid object name")
	}
}

func checkRace(t *testing.T, s storage.Store) {
	for round := range 3 {
		name := fmt.Sprint("commits/", round)
		results := make([]error, 16)
		var racers sync.WaitGroup
		for i := range results {
			racers.Go(func() { results[i] = s.PutIfAbsent(t.Context(), name, []byte{byte(i)}) })
		}
		racers.Wait()
		winner := slices.Index(results, nil)
		wantContent(t, s, name, []byte{byte(winner)})
		for _, err := range slices.Delete(results, winner, winner+1) {
			wantError(t, err, storage.ErrExists)
		}
	}
	wantListing(t, s, "", "", "commits/0", "commits/1", "commits/2")
}

func checkList(t *testing.T, s storage.Store) {
	names := []string{"a-b", "a.b", "a/b", "a/c/d", "a0", "b"}
	for _, name := range slices.Backward(names) {
		must(t, s.Put(t.Context(), name, []byte("x")))
	}
	wantListing(t, s, "", "", names...)
	wantListing(t, s, "a/", "", "a/b", "a/c/d")
	wantListing(t, s, "a", "a.b", "a/b", "a/c/d", "a0")
	wantListing(t, s, "", "a/bz", "a/c/d", "a0", "b")
	wantListing(t, s, "a/c/d", "", "a/c/d")
	wantListing(t, s, "c", "")
	wantError(t, s.List(t.Context(), "", "", func(storage.Info) error { return io.ErrClosedPipe }), io.ErrClosedPipe)
}

func checkUpload(t *testing.T, s storage.Store) {
	for _, size := range []int{0, 10, smallestPart, 2*smallestPart + 1} {
		name, data := fmt.Sprint("folder/", size), noise(size)
		upload := startUpload(t.Context(), t, s, name, data)
		wantListing(t, s, "", "")
		info, err := upload.Commit()
		must(t, err)
		must(t, upload.Abort())
		if info.Name != name || info.Size != int64(size) || info.Version == "" {
			t.Errorf("Commit gave %+v", info)
		}
		wantContent(t, s, name, data)
		must(t, s.Delete(t.Context(), name))
	}
}

func countUnfinished(t *testing.T, s storage.Store, discard bool) (count int) {
	t.Helper()
	must(t, s.Sweep(t.Context(), func(upload storage.Info) bool {
		if count++; upload.Name != "day=1/part" {
			t.Errorf("an upload is named %s", upload.Name)
		}
		return discard
	}))
	return count
}

func checkAbort(t *testing.T, s storage.Store) {
	must(t, s.Put(t.Context(), "kept", []byte("old")))
	upload := startUpload(t.Context(), t, s, "kept", noise(smallestPart+1))
	must(t, upload.Abort())
	if _, err := upload.Commit(); err == nil {
		t.Error("an aborted upload was committed")
	}
	ctx, cancel := context.WithCancel(t.Context())
	upload = startUpload(ctx, t, s, "kept", noise(smallestPart+1))
	cancel()
	_, err := upload.Commit()
	wantError(t, err, context.Canceled)
	wantContent(t, s, "kept", []byte("old"))
	if n := countUnfinished(t, s, false); n != 0 {
		t.Errorf("%d uploads are left", n)
	}
}

func checkMove(t *testing.T, s storage.Store) {
	must(t, s.Put(t.Context(), "day=1/part", []byte("new")))
	must(t, s.Put(t.Context(), "old/day=1/part", []byte("stale")))
	must(t, s.Move(t.Context(), "day=1/part", "old/day=1/part"))
	wantError(t, s.Move(t.Context(), "day=1/part", "old/day=1/part"), storage.ErrNotFound)
	must(t, s.Move(t.Context(), "old/day=1/part", "old/day=1/part"))
	wantListing(t, s, "", "", "old/day=1/part")
	wantContent(t, s, "old/day=1/part", []byte("new"))
}

func checkCancel(t *testing.T, s storage.Store) {
	must(t, s.Put(t.Context(), "a", nil))
	must(t, s.Put(t.Context(), "b", nil))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wantError(t, s.List(ctx, "", "", func(storage.Info) error {
		cancel()
		return nil
	}), context.Canceled)
	wantError(t, s.Put(ctx, "c", nil), context.Canceled)
	wantError(t, s.Delete(ctx, "a"), context.Canceled)
	wantListing(t, s, "", "", "a", "b")
}
