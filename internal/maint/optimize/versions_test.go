package optimize_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
)

// byContent gives equal objects equal versions, as S3 does.
type byContent struct{ storage.Store }

func (s byContent) versioned(ctx context.Context, info storage.Info) storage.Info {
	data, _ := storage.ReadAll(ctx, s.Store, info.Name)
	info.Version = fmt.Sprint(xxh3.Hash(data))
	return info
}

func (s byContent) Stat(ctx context.Context, name string) (storage.Info, error) {
	info, err := s.Store.Stat(ctx, name)
	return s.versioned(ctx, info), err
}

func (s byContent) Get(ctx context.Context, name string, r storage.Range) (io.ReadCloser, storage.Info, error) {
	info, err := s.Stat(ctx, name)
	if err == nil && r.Version != "" && r.Version != info.Version {
		return nil, info, storage.ErrChanged
	}
	r.Version = ""
	body, _, err := s.Store.Get(ctx, name, r)
	return body, info, err
}

func (s byContent) List(ctx context.Context, prefix, after string, visit func(storage.Info) error) error {
	return s.Store.List(ctx, prefix, after, func(info storage.Info) error { return visit(s.versioned(ctx, info)) })
}

// rolledBack returns a lake whose files are also kept from an earlier swap, under the same versions.
func rolledBack(t *testing.T) tabletest.Fixture {
	f := newLake(t, 2)
	f = f.On(byContent{f.Store})
	f.Optimize(tabletest.Optimizing())
	f.Rollback(1)
	return f
}

func TestAnEarlierCopyDoesNotPassForAFileThatHasLeft(t *testing.T) {
	for _, name := range []string{"overwrites", "drops"} {
		f := rolledBack(t)
		var want []tabletest.Call
		report := f.On(oneAtATime(f.Store, func(op faultstore.Op) {
			if op.Method == "Put" && strings.HasSuffix(op.Name, snapshot.SwapMark) {
				want = otherEngine[name](f)
			}
		})).Optimize(tabletest.Optimizing())
		wantStatuses(t, report, "changed", "optimized")
		wantCalls(f, want)
	}
}

func TestASlowVacuumOfEarlierCopiesSparesTheNewOnes(t *testing.T) {
	f := rolledBack(t)
	files, queried, doomed := f.Files(), f.Rows(), f.Names(snapshot.ReplacedFolder)
	report := f.Optimize(tabletest.Optimizing())
	rows, _ := f.Query(report.RollbackTo, "")
	columntest.EqualRows(t, rows, queried)
	for _, name := range doomed {
		f.Must(f.Store.Delete(t.Context(), name))
	}
	f.Rollback(report.RollbackTo)
	f.WantFiles(files)
	f.Vacuum()
	columntest.EqualRows(t, f.Names(snapshot.ReplacedFolder), nil)
}
