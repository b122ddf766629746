package commit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/storage"
)

// sign writes an object, and commits a snapshot that counts the writer once more.
func sign(ctx context.Context, store storage.Store, writer string) error {
	txn, err := Begin(ctx, store, snapshot.Append, nil)
	if err != nil {
		return err
	}
	if err := txn.Store().Put(ctx, writer, nil); err != nil {
		return txn.End(ctx, err)
	}
	_, err = txn.Commit(ctx, func(a *Attempt) error {
		if a.Base == nil {
			a.Next.Definition, a.Next.Positions = &layout.Definition{}, map[string]string{}
		}
		a.Next.Positions[writer] += "x"
		return nil
	})
	return txn.End(ctx, err)
}

// signed says how often a writer is in the table, and whether its object exists.
func signed(t *testing.T, store storage.Store, writer string) (times int, stored bool) {
	t.Helper()
	latest, err := snapshot.Latest(t.Context(), store)
	if err == nil {
		times = len(latest.Positions[writer])
	} else if !errors.Is(err, snapshot.ErrNoTable) {
		t.Fatal(err)
	}
	_, err = store.Stat(t.Context(), writer)
	return times, err == nil
}

func TestRacersEachLandOnce(t *testing.T) {
	store := storage.NewMemory()
	var racers sync.WaitGroup
	for i := range 24 {
		racers.Go(func() {
			if err := sign(t.Context(), store, fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	for i := range 24 {
		if times, stored := signed(t, store, fmt.Sprint(i)); times != 1 || !stored {
			t.Errorf("writer %d is in the table %d times; stored: %v", i, times, stored)
		}
	}
}

func TestReportedOutcomeIsTrue(t *testing.T) {
	for _, mode := range faultstore.Modes() {
		for earlier := range 2 {
			for n, struck := 1, true; struck; n++ {
				store := storage.NewMemory()
				for range earlier {
					if err := sign(t.Context(), store, "first"); err != nil {
						t.Fatal(err)
					}
				}
				faulty := faultstore.At(store, n, mode)
				err := sign(t.Context(), faulty, "writer")
				times, stored := signed(t, store, "writer")
				switch struck = faulty.Struck(); {
				case times > 1, times == 1 && !stored, err == nil && times == 0, err != nil && times == 1 && !errors.Is(err, ErrUnknown):
					t.Errorf("%v at %d: error %v, in the table %d times, stored: %v", mode, n, err, times, stored)
				case mode != faultstore.Crash && (errors.Is(err, ErrUnknown) || times == 0 && stored):
					t.Errorf("%v at %d: one fault left an object or a doubt: %v", mode, n, err)
				}
			}
		}
	}
}

// oddStore replaces PutIfAbsent.
type oddStore struct {
	storage.Store
	putIfAbsent func(ctx context.Context, name string, data []byte) error
}

func (s oddStore) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return s.putIfAbsent(ctx, name, data)
}

func TestOwnWriteRefusedOnResendCounts(t *testing.T) {
	store := storage.NewMemory()
	resending := oddStore{store, func(ctx context.Context, name string, data []byte) error {
		return errors.Join(store.PutIfAbsent(ctx, name, data), store.PutIfAbsent(ctx, name, data))
	}}
	for want := 1; want <= 2; want++ {
		err := sign(t.Context(), resending, "writer")
		if times, _ := signed(t, store, "writer"); err != nil || times != want {
			t.Fatalf("in the table %d times, want %d; error %v", times, want, err)
		}
	}
}

func TestStoreThatIgnoresConditionsIsRefused(t *testing.T) {
	store := storage.NewMemory()
	err := sign(t.Context(), oddStore{store, store.Put}, "writer")
	if times, stored := signed(t, store, "writer"); err == nil || !strings.Contains(err.Error(), "conditional writes") || times != 0 || stored {
		t.Errorf("error %v, in the table %d times, stored: %v", err, times, stored)
	}
}

func TestObjectsStayOnlyIfTheWriteMayYetLand(t *testing.T) {
	for cause, mayLand := range map[error]bool{syscall.ENOSPC: false, errors.New("timed out"): true} {
		store := storage.NewMemory()
		err := sign(t.Context(), oddStore{store, func(ctx context.Context, name string, data []byte) error {
			if strings.HasPrefix(name, snapshot.Folder) {
				return cause
			}
			return store.PutIfAbsent(ctx, name, data)
		}}, "writer")
		if _, stored := signed(t, store, "writer"); err == nil || stored != mayLand || errors.Is(err, ErrUnknown) != mayLand {
			t.Errorf("%v: error %v, stored: %v", cause, err, stored)
		}
	}
}

func TestAdoptedTableTakesOnlyMetadata(t *testing.T) {
	adopted := &snapshot.Snapshot{Content: snapshot.Content{Definition: &layout.Definition{Adopted: true}}}
	for operation, allowed := range map[string]bool{
		snapshot.Index: true, snapshot.Export: true, snapshot.Vacuum: true,
		snapshot.Overwrite: false, snapshot.Ingest: false, snapshot.Delete: false, snapshot.Compact: false, snapshot.Rollback: false,
	} {
		if _, err := Resume(storage.NewMemory(), adopted, operation, nil); errors.Is(err, fault.ErrUsage) == allowed {
			t.Errorf("%s: error %v", operation, err)
		}
	}
}
