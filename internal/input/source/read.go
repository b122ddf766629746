package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/storage"
)

// run is one call of [Read].
type run struct {
	*settings
	emit     Emit
	pieces   []Piece
	report   Report
	warnings warnings
	rejects  rejects
	// census is set if the run is to find the tables of a fan-out.
	census *census

	// mu guards the rest.
	mu sync.Mutex
	// started counts the pieces that a worker has taken. active lists those that are not finished.
	started int
	active  []*file
	stores  map[string]storage.Store
	// columns has the names seen so far, keyed by their lower case.
	columns map[string]string
}

// Read parses the pieces and emits their rows, in no set order.
func Read(ctx context.Context, pieces []Piece, options Options, emit Emit) (*Report, error) {
	r, err := newRun(pieces, options)
	if err != nil {
		return nil, err
	}
	return r.read(ctx, emit)
}

func (r *run) read(ctx context.Context, emit Emit) (_ *Report, err error) {
	if r.emit = emit; r.FanOut != "" && r.FanOutTable == "" {
		return nil, fault.Usage("--fan-out makes several tables, which only ingest and stream do")
	}
	r.listEventColumns()
	group, groupCtx := errgroup.WithContext(ctx)
	for id := range r.Threads {
		group.Go(func() error { return unlessSurplus(newWorker(r, id).work(groupCtx)) })
	}
	err = group.Wait()
	for _, f := range r.active {
		f.close()
	}
	if err == nil {
		err = r.finish()
	}
	if err != nil {
		return nil, err
	}
	return &r.report, nil
}

func newRun(pieces []Piece, options Options) (*run, error) {
	s, err := newSettings(options)
	r := &run{settings: s, pieces: pieces, stores: map[string]storage.Store{}, columns: map[string]string{}}
	r.report.Files = make([]FileReport, len(pieces))
	return r, err
}

func (r *run) newFile(i int) *file {
	r.report.Files[i].Location = r.pieces[i].Location
	return &file{Piece: r.pieces[i], run: r, report: &r.report.Files[i], position: i}
}

// nextFile returns a file that no worker has begun, or else one to help with.
func (r *run) nextFile(exhausted *file) *file {
	r.mu.Lock()
	defer r.mu.Unlock()
	if exhausted != nil {
		exhausted.drained = true
	}
	if r.started < len(r.pieces) {
		r.active = append(r.active, r.newFile(r.started))
		r.started++
		return r.active[len(r.active)-1]
	}
	if i := slices.IndexFunc(r.active, func(f *file) bool { return !f.drained }); i >= 0 {
		return r.active[i]
	}
	return nil
}

func (r *run) finished(f *file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active = slices.DeleteFunc(r.active, func(other *file) bool { return other == f })
}

// openObject is [storage.OpenObject] with one store, and so one pool of
// connections, for each bucket or folder.
func (r *run) openObject(ctx context.Context, location string) (storage.Store, string, error) {
	root, name := filepath.Split(location)
	if scheme, rest, ok := strings.Cut(location, "://"); ok && scheme != "file" {
		bucket, key, _ := strings.Cut(rest, "/")
		root, name = scheme+"://"+bucket, key
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stores[root] == nil {
		store, err := storage.Open(ctx, cmp.Or(root, "."), r.Storage)
		if err != nil {
			return nil, "", err
		}
		r.stores[root] = store
	}
	return r.stores[root], name, nil
}

// sawColumns records a file's columns. If the input can have no others, a flag that names an unknown
// column fails now, not at the end.
func (r *run) sawColumns(f *file, names []string, complete bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Concat(names, f.folderNames()) {
		r.columns[strings.ToLower(name)] = name
	}
	if complete && len(r.pieces) == 1 && len(f.members) == 0 {
		return r.checkMentioned()
	}
	return nil
}

func (r *run) sawColumnar(f *file) {
	schema := f.columnar.Shape().Schema()
	names := schema.Names()
	if hive.Unnamed(names) {
		f.takeNames(len(names), f.folderNames())
	} else {
		r.warnOfUnusedSchema(f.name(), schema)
	}
	_ = r.sawColumns(f, append(names, f.givenNames...), false)
}

// flagError is a mistake in the flags that a file has shown up. It is no [FileError].
type flagError struct{ error }

func (e flagError) Unwrap() error { return e.error }

func (r *run) checkMentioned() error {
	if r.FanOut != "" {
		return nil // Any column may be another table's.
	}
	for _, name := range r.mentioned() {
		_, seen := r.columns[strings.ToLower(name)]
		if !seen && len(r.columns) > 0 && r.fieldOf(r.Schema, name) == nil && r.fieldOf(r.Table, name) == nil {
			if !r.Stream {
				return flagError{fault.UnknownColumn(name, slices.Sorted(maps.Values(r.columns)))}
			}
			r.warnings.add("the stream", fmt.Sprintf("a flag names the column %q, which no message has had yet", name))
		}
	}
	return nil
}

func (r *run) finish() error {
	for _, f := range r.report.Files {
		r.report.Bytes += f.Bytes
		r.report.Rows += f.Rows
		r.report.Rejected += f.Rejected
		r.report.SkippedLines += f.SkippedLines
		r.report.Add(f.Balance)
	}
	r.warnOfIdleUnnest()
	showedColumns, err := r.endChanges()
	if err == nil && showedColumns {
		err = r.checkMentioned()
	}
	if err != nil {
		return err
	}
	r.report.Warnings, r.report.FirstBad = r.warnings.list(), r.rejects.first
	return r.rejects.checkShare(r.settings, r.report.Records(r.report.Rows, r.report.Rejected))
}
