// Package verify decodes ORC files in full, and checks against their rows
// everything that a reader would otherwise take on trust: statistics, filters,
// positions, and a table's index.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/storage"
)

// Options configure a check.
type Options struct {
	// Partitions, if set, chooses the files of a table that are checked.
	Partitions func(layout.Values) bool
	// Threads is GOMAXPROCS by default.
	Threads int
	// Progress, if set, is told the data bytes checked so far and in all, one call at a time.
	Progress func(done, total int64)
}

// Finding says what is the matter with one object, named relative to the store.
type Finding struct{ Object, Detail string }

// Report is the outcome of a check. Its lists are in order of object.
type Report struct {
	// Totals count the data that was checked.
	Totals segment.Totals
	// Damaged objects can make a query fail or give a wrong answer, or break the audit chain.
	Damaged []Finding
	// Stray files are those on which the table and a listing of its folder disagree.
	Stray []Finding
	// Warnings are about files that are sound, but not all that the user would expect.
	Warnings []Finding
}

// verifier is one run. Its methods are safe for concurrent use.
type verifier struct {
	Options
	store storage.Store
	// definition is nil for files outside a table.
	definition *layout.Definition
	// checkers has one entry for each stripe that may be in memory.
	checkers chan *stripeChecker

	mu          sync.Mutex
	report      Report
	done, total int64
}

func newVerifier(store storage.Store, options Options) *verifier {
	if options.Threads <= 0 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	v := &verifier{Options: options, store: store, checkers: make(chan *stripeChecker, options.Threads)}
	for range options.Threads {
		v.checkers <- new(stripeChecker)
	}
	return v
}

// Files checks ORC files that belong to no table.
func Files(ctx context.Context, store storage.Store, objects []storage.Info, options Options) (*Report, error) {
	v := newVerifier(store, options)
	files := make([]*dataFile, len(objects))
	for i, info := range objects {
		files[i] = &dataFile{Source: segment.Source{Path: info.Name, Size: info.Size}}
		v.total += info.Size
	}
	if err := v.checkFiles(ctx, files); err != nil {
		return nil, err
	}
	return v.finish(), nil
}

func (v *verifier) checkFiles(ctx context.Context, files []*dataFile) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(v.Threads)
	for _, f := range files {
		if ctx.Err() != nil {
			group.Go(ctx.Err)
			break
		}
		group.Go(func() error { return v.checkFile(ctx, f) })
	}
	return group.Wait()
}

// isDamage tells a wrong or missing object from a store that failed to answer.
func isDamage(err error) bool {
	return errors.Is(err, fault.ErrData) || errors.Is(err, storage.ErrNotFound)
}

// note records err against an object if it is damage, and otherwise returns it.
func (v *verifier) note(object string, err error) error {
	switch {
	case !isDamage(err):
		return err
	case errors.Is(err, storage.ErrNotFound):
		v.damaged(object, "it is missing")
	default:
		v.damaged(object, "%s", strings.TrimPrefix(err.Error(), storage.Locate(v.store, object)+": "))
	}
	return nil
}

func (v *verifier) damaged(object, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.report.Damaged = append(v.report.Damaged, Finding{object, fmt.Sprintf(format, args...)})
}

func (v *verifier) advance(bytes int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.done += bytes; v.Progress != nil {
		v.Progress(v.done, v.total)
	}
}

func (v *verifier) finish() *Report {
	for _, list := range []*[]Finding{&v.report.Damaged, &v.report.Stray, &v.report.Warnings} {
		slices.SortFunc(*list, func(x, y Finding) int {
			return cmp.Or(cmp.Compare(x.Object, y.Object), cmp.Compare(x.Detail, y.Detail))
		})
		*list = slices.Compact(*list)
	}
	return &v.report
}
