package ingest

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// isFlaw reports whether a failure may lie in a file's content or permissions.
// One of the network or the store must never set a file aside.
func isFlaw(ctx context.Context, err error) bool {
	if ctx.Err() != nil || errors.Is(err, storage.ErrChanged) {
		return false
	}
	file := new(source.FileError)
	return errors.Is(err, fault.ErrData) || errors.Is(err, fault.ErrUsage) || errors.As(err, &file) && errors.Is(err, fs.ErrPermission)
}

// findUnreadable reads each file of a failed batch alone, and notes those that cannot be
// loaded. It reports whether it found any.
func (g *Ingester) findUnreadable(ctx context.Context, l *load.Load, batch []source.Piece) (found bool) {
	options, err := l.Reading()
	if err != nil {
		return false
	}
	options.Hash, options.Reject = false, func(quarantine.Record) error { return nil }
	for _, p := range batch {
		if notes := g.notes(p); notes.flaw == "" {
			if err := tryFile(ctx, l, p, options); isFlaw(ctx, err) {
				notes.flaw, _, _ = strings.Cut(err.Error(), "\n")
				found = true
			}
		}
	}
	return found
}

func tryFile(ctx context.Context, l *load.Load, p source.Piece, options source.Options) error {
	var mu sync.Mutex
	shapes := make(map[*shape.Shape]bool)
	if options.Table != nil {
		table := shape.Of(options.Table)
		table.First, shapes[table] = -1, true
	}
	p.Number = 0
	_, err := source.Read(ctx, []source.Piece{p}, options, l.Related(func(_ int, chunk shape.Chunk) error {
		mu.Lock()
		defer mu.Unlock()
		shapes[chunk.Shape] = true
		return nil
	}))
	if file := new(source.FileError); errors.Is(err, fault.ErrUsage) && !errors.As(err, &file) {
		return nil // The flags are at fault.
	}
	if err != nil {
		return err
	}
	unified, err := shape.Unify(slices.Collect(maps.Keys(shapes))...)
	if err != nil || options.Table == nil {
		return err
	}
	return l.CheckWidening(unified.Schema())
}
