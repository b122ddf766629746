package extsort

import (
	"cmp"
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

// Finish prepares for calls of Merge, all with this final shape and within r. merges
// is the most calls that will run at once. No row may be added afterwards.
func (s *Sorter) Finish(ctx context.Context, final *shape.Shape, r Range, merges int) error {
	s.fitWidth(final)
	if err := s.shapes.checkFits(final); err != nil {
		return err
	}
	if err := s.endRuns(ctx, final); err != nil {
		return err
	}
	if err := s.Reorder(ctx, final); err != nil {
		return err
	}
	if err := s.endRuns(ctx, final); err != nil {
		return err
	}
	if err := s.reduceRuns(ctx, final, r, merges); err != nil {
		return err
	}
	s.shared = shareDictionaries(s.runs, final)
	return nil
}

// endRuns collects the workers' runs, and spills them unless half of the budget is
// free for merging.
func (s *Sorter) endRuns(ctx context.Context, final *shape.Shape) error {
	resident := consumerMemory(final)
	for i := range s.workers {
		resident += s.workers[i].memory() + s.workers[i].weight
	}
	for _, run := range s.runs {
		resident += run.size
	}
	return s.collect(ctx, int64(resident) > s.options.Memory/2)
}

// Reorder sorts again the runs whose keys are not in their final form, as when
// a late value turned a column of numbers into text.
func (s *Sorter) Reorder(ctx context.Context, final *shape.Shape) error {
	stale := make(chan Run, len(s.runs))
	s.runs = slices.DeleteFunc(s.runs, func(run Run) bool {
		if s.orderedAlike(run.Shape, final) {
			return false
		}
		stale <- run
		return true
	})
	close(stale)
	if len(stale) == 0 {
		return nil
	}
	return s.eachWorker(ctx, func(ctx context.Context, i int) error {
		b, a := &s.workers[i].builder, newAssembler(final, nil, s.sizes.unit)
		// The runs still in memory may hold the other half.
		b.sizes.resident /= 2
		for run := range stale {
			c := cutter{target: s.sizes.unit, emit: func(ctx context.Context, u unit) error { return b.addUnit(ctx, a, u) }}
			if err := c.cut(ctx, []Run{run}, s.options.By, Range{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// addUnit adds the rows of a unit, in the assembler's shape.
func (b *builder) addUnit(ctx context.Context, a *assembler, u unit) error {
	if err := a.concatenate(u, false); err != nil {
		return err
	}
	return b.add(ctx, a.shape, a.vectors)
}

func (s *Sorter) orderedAlike(from, final *shape.Shape) bool {
	for _, k := range s.options.By {
		if k.arrival {
			continue
		}
		i, j := from.Index(k.Column), final.Index(k.Column)
		if i >= 0 && j >= 0 && shape.Converter(from.Forms[i], final.Forms[j]) != nil {
			return false
		}
	}
	return true
}

// reduceRuns merges the smallest spilled runs until a page of each, and the one
// before it, fit in a quarter of the budget.
func (s *Sorter) reduceRuns(ctx context.Context, final *shape.Shape, r Range, merges int) error {
	var resident, spilled []Run
	largestPage := int64(1)
	for _, run := range Within(s.runs, r) {
		if run.resident != nil {
			resident = append(resident, run)
			continue
		}
		_, largest := run.storedBytes()
		spilled, largestPage = append(spilled, run), max(largestPage, largest+int64(pageOverhead(run.Shape)))
	}
	fanIn := func(mergers int) int { return max(4, int(s.options.Memory/4/(2*largestPage))/mergers) }
	for len(spilled) > fanIn(merges) {
		slices.SortStableFunc(spilled, func(a, b Run) int {
			aBytes, _ := a.storedBytes()
			bBytes, _ := b.storedBytes()
			return cmp.Compare(aBytes, bBytes)
		})
		excess := len(spilled) - fanIn(merges)
		size := min(fanIn(len(s.workers)), excess/len(s.workers)+2)
		merged := make([]Run, min(len(s.workers), len(spilled)/size))
		err := s.eachWorker(ctx, func(ctx context.Context, i int) (err error) {
			if i < len(merged) {
				merged[i], err = s.workers[i].merge(ctx, spilled[i*size:(i+1)*size], final, r)
			}
			return err
		})
		if err != nil {
			return err
		}
		spilled = append(merged, spilled[len(merged)*size:]...)
	}
	s.runs = append(spilled, resident...)
	s.resetWorkers()
	return nil
}
