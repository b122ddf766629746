package faultstore_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/storage"
)

func TestModes(t *testing.T) {
	for mode, want := range map[faultstore.Mode][]string{
		faultstore.Fail: {"a", "c"}, faultstore.LoseReply: {"a", "b", "c"}, faultstore.Crash: {"a"},
	} {
		store := storage.NewMemory()
		faulty := faultstore.At(store, 2, mode)
		for i, name := range []string{"a", "b", "c"} {
			err := faulty.Put(t.Context(), name, nil)
			if fails := i == 1 || i == 2 && mode == faultstore.Crash; errors.Is(err, faultstore.ErrInjected) != fails || faulty.Struck() != (i > 0) {
				t.Errorf("%v: writing %s gave %v", mode, name, err)
			}
		}
		var got []string
		err := store.List(t.Context(), "", "", func(info storage.Info) error {
			got = append(got, info.Name)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: stored %v, want %v (%v)", mode, got, want, err)
		}
	}
}
