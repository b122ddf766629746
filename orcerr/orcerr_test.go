package orcerr_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcerr"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

func Example() {
	_, err := stripecache.Open(context.Background(), storage.NewMemory(), stripecache.Options{})
	switch {
	case errors.Is(err, orcerr.ErrNoTable):
		fmt.Println("nothing is loaded yet")
	case errors.Is(err, orcerr.ErrNewerFormat):
		fmt.Println("upgrade orcsmith")
	}
	// Output: nothing is loaded yet
}

func TestEachFailureIsExactlyOneError(t *testing.T) {
	ctx, calls := t.Context(), tabletest.Calls(1, 10, 2)
	f := tabletest.NewFixture(t)
	f.Append(calls)
	load := func(store storage.Store, mode table.Mode) error {
		_, err := table.Rewrite(ctx, store, f.Dump(calls), tabletest.CallOptions(mode))
		return err
	}
	errorOf := func(_ any, err error) error { return err }

	newer := f.Clone()
	stored, err := storage.ReadAll(ctx, newer.Store, snapshot.Object(1))
	f.Must(err)
	f.Must(newer.Store.Put(ctx, snapshot.Object(1), bytes.Replace(stored, []byte(`"format":`), []byte(`"format":9`), 1)))

	var silent atomic.Bool
	silentFromTheCommit := faultstore.New(f.Clone().Store, func(op faultstore.Op) faultstore.Mode {
		if op.Writes() && strings.HasPrefix(op.Name, snapshot.Folder) || silent.Load() {
			silent.Store(true)
			return faultstore.LoseReply
		}
		return faultstore.None
	})

	failures := map[error][]error{
		orcerr.ErrUsage:    {errorOf(predicate.Parse("a = ")), load(f.Store, 99)},
		orcerr.ErrData:     {errorOf(orcreader.New("calls.orc", strings.NewReader("not ORC"), 7))},
		orcerr.ErrConflict: {load(f.Store, table.Create)},
		orcerr.ErrNoTable:  {errorOf(table.Open(ctx, storage.NewMemory(), table.Options{}))},
		orcerr.ErrNewerFormat: {
			errorOf(table.Open(ctx, newer.Store, table.Options{})), errorOf(stripecache.Open(ctx, newer.Store, stripecache.Options{})),
			errorOf(table.Verify(ctx, newer.Store, table.VerifyOptions{})), errorOf(table.Vacuum(ctx, newer.Store, table.VacuumOptions{})),
			load(newer.Store, table.Append), load(newer.Store, table.Overwrite),
		},
		orcerr.ErrOutcomeUnknown: {load(silentFromTheCommit, table.Append)},
	}
	for want, errs := range failures {
		for _, err := range errs {
			for other := range failures {
				if is := errors.Is(err, other); is != errors.Is(want, other) {
					t.Errorf("errors.Is(%q, %q) is %v", err, other, is)
				}
			}
		}
	}
}
