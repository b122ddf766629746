package commit_test

import (
	"context"
	"errors"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// losesUploads fails as a store does whose unfinished upload somebody has swept away.
type losesUploads struct{ storage.Store }

func (losesUploads) Create(context.Context, string) (storage.Upload, error) {
	return nil, storage.ErrNotFound
}

func TestRestorePassesOverALostFileButNotALostCopy(t *testing.T) {
	store := losesUploads{storage.NewMemory()}
	if err := commit.Restore(t.Context(), store, []string{"a.orc"}); err != nil {
		t.Fatalf("with no file to restore: %v", err)
	}
	if err := store.Put(t.Context(), snapshot.Replaced("a.orc"), []byte("rows")); err != nil {
		t.Fatal(err)
	}
	if err := commit.Restore(t.Context(), store, []string{"a.orc"}); !errors.Is(err, storage.ErrNotFound) {
		t.Fatalf("a copy that failed gives %v", err)
	}
}
