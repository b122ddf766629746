package extsort

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

// Merge says which rows to give back, and how.
type Merge struct {
	Final *shape.Shape
	Range Range
	// Then orders rows whose [Options.By] keys are equal.
	Then []Key
	// Threads is the number of units that are sorted at once.
	Threads int
}

// Unit is consecutive rows of the result. It holds all rows of its keys, unless
// one key is too large for that: then it holds that key alone.
type Unit struct {
	Batch *column.Batch
	// Before and After count the rows of such a key in earlier and later units.
	Before, After int64
}

// job is a unit on its way from the cutter to the caller.
type job struct {
	unit
	assembler *assembler
	done      chan error
}

// Merge passes on the rows of a range in order, on the caller's goroutine, while
// others sort the units that follow. A unit lasts until emit returns. It needs
// Finish first, and then may run for several ranges at once.
func (s *Sorter) Merge(ctx context.Context, m Merge, emit func(Unit) error) error {
	m.Threads = s.threadsFor(m.Final, m.Threads)
	keys := slices.Concat(s.options.By, m.Then, []Key{byArrival})
	idle, ready := make(chan *assembler, max(1, m.Threads)+1), make(chan job, max(1, m.Threads)+1)
	for range cap(idle) {
		idle <- newAssembler(m.Final, keys, s.sizes.unit).share(s.shared)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group errgroup.Group
	dispatch := func(ctx context.Context, u unit) error {
		select {
		case a := <-idle:
			j := job{u, a, make(chan error, 1)}
			group.Go(func() error { j.done <- a.sorted(u); return nil })
			j.parts = nil
			ready <- j
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	group.Go(func() error {
		defer close(ready)
		hot := hotKey{parent: s, merge: m, dispatch: dispatch}
		c := cutter{target: s.sizes.unit, emit: dispatch, hotKey: hot.add}
		return errors.Join(c.cut(ctx, s.runs, s.options.By, m.Range), hot.close())
	})
	if err := deliver(ready, idle, m.Final.Schema(), emit); err != nil {
		cancel()
		_ = group.Wait() // The cutter's error can only be this cancellation.
		return err
	}
	return group.Wait()
}

func deliver(ready <-chan job, idle chan<- *assembler, schema *column.Schema, emit func(Unit) error) error {
	for j := range ready {
		if err := <-j.done; err != nil {
			return err
		}
		batch := &column.Batch{Schema: schema, Len: j.rows, Columns: j.assembler.vectors[:len(schema.Fields)]}
		if err := emit(Unit{Batch: batch, Before: j.before, After: j.after}); err != nil {
			return err
		}
		idle <- j.assembler
	}
	return nil
}

// hotKey orders the rows of one key that is too large for a unit, with a sorter
// of its own. No two rows tie there, so units may end anywhere.
type hotKey struct {
	parent   *Sorter
	merge    Merge
	dispatch func(context.Context, unit) error

	assembler *assembler
	sorter    *Sorter
	rows      int64
}

func (h *hotKey) add(ctx context.Context, piece unit, last bool) error {
	options := h.parent.options
	if h.assembler == nil {
		h.assembler = newAssembler(h.merge.Final, nil, h.parent.sizes.unit)
	}
	if h.sorter == nil {
		memory := options.Memory / 6 * int64(max(1, h.merge.Threads)) / int64(options.Threads)
		h.sorter, h.rows = New(Options{By: append(slices.Clone(h.merge.Then), byArrival), Memory: max(1, memory), SpillDir: options.SpillDir}), 0
		h.sorter.fitWidth(h.merge.Final)
	}
	h.rows += int64(piece.rows)
	if err := h.sorter.workers[0].addUnit(ctx, h.assembler, piece); err != nil || !last {
		return err
	}
	if err := h.sorter.Finish(ctx, h.merge.Final, Range{}, 1); err != nil {
		return err
	}
	var before int64
	c := cutter{target: h.parent.sizes.unit, emit: func(ctx context.Context, u unit) error {
		u.before, u.after, u.repacked = before, h.rows-before-int64(u.rows), true
		before += int64(u.rows)
		return h.dispatch(ctx, u)
	}}
	return errors.Join(c.cut(ctx, h.sorter.runs, h.sorter.options.By, Range{}), h.close())
}

func (h *hotKey) close() error {
	if h.sorter == nil {
		return nil
	}
	sorter := h.sorter
	h.sorter = nil
	return sorter.Close()
}
