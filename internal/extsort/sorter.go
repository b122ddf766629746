// Package extsort sorts any number of rows within a memory budget.
//
// Rows arrive in chunks, each with a shape: the columns and types that were known when
// it was read. A chunk is sorted and packed into a page. When memory is full, the
// pages are merged into a run on disk. In the end the rows of a narrow range of keys,
// called a unit, are sliced out of every run, converted to the final types and sorted
// together. Rows that tie keep their order of arrival, so the result does not depend
// on the budget or the number of threads.
package extsort

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

const defaultMemory = 256 << 20

// Options configure a Sorter.
type Options struct {
	// By is the order. With no keys, rows come in order of arrival.
	By []Key
	// Memory is the budget in bytes; 0 means 256 MiB.
	Memory int64
	// Threads is the number of workers that call Add, and of goroutines that
	// merge; 0 means 1.
	Threads int
	// SpillDir holds what does not fit in memory; empty means the system's.
	SpillDir string
	// Export, if set, takes the runs in place of a spill file, for other processes
	// to merge. ExportName goes into their Object.
	Export     io.Writer
	ExportName string
}

// sizes divide the budget, in bytes. unit, maxPage and spilledPage measure rows as
// they are when unpacked.
type sizes struct {
	unit, maxPage, spilledPage int
	// resident is what one worker keeps in pages before it spills.
	resident int
}

func sizesFor(memory int64, threads int) sizes {
	const (
		minUnit, maxUnit = 64 << 10, 12 << 20
		minPage, maxPage = 32 << 10, 3 << 20
	)
	share := int(memory) / threads
	s := sizes{unit: min(max(share/16, minUnit), maxUnit)}
	s.maxPage = max(s.unit, share/16)
	s.spilledPage = min(max(int(memory)/384, minPage), maxPage, s.unit)
	// The rest holds pending rows, the page being packed, and sort keys.
	s.resident = max(share-3*s.maxPage, minUnit)
	return s
}

// Sorter collects rows and gives them back in order. Add may be called by all
// workers at once; every other method needs the sorter to itself.
type Sorter struct {
	options Options
	sizes   sizes
	spill   spill
	workers []worker
	runs    []Run
	shapes  shapeSet
	shared  sharedDictionaries
	fitted  sync.Once
}

type worker struct {
	// mu lets several callers of Add share a worker, as those of a wide table must.
	mu sync.Mutex
	builder
	source   *shape.Shape // as the producer gave it
	seen     *shape.Shape
	arrivals *column.Vector
	vectors  []*column.Vector
}

// New returns an empty sorter, which must be closed.
func New(options Options) *Sorter {
	options.Memory, options.Threads = cmp.Or(options.Memory, defaultMemory), max(1, options.Threads)
	if len(options.By) == 0 {
		options.By = []Key{byArrival}
	}
	s := &Sorter{options: options, sizes: sizesFor(options.Memory, options.Threads), workers: make([]worker, options.Threads)}
	s.spill.dir, s.spill.out, s.spill.name = options.SpillDir, options.Export, options.ExportName
	s.resetWorkers()
	return s
}

func (s *Sorter) resetWorkers() {
	for i := range s.workers {
		s.workers[i] = worker{builder: builder{keys: s.options.By, sizes: s.sizes, spill: &s.spill}, arrivals: column.NewVector(arrivalType)}
	}
}

// Add copies a chunk's rows. Each worker, from 0 to Threads-1, is one goroutine.
func (s *Sorter) Add(ctx context.Context, workerIndex int, chunk shape.Chunk) error {
	s.fitWidth(chunk.Shape)
	w := &s.workers[workerIndex%len(s.workers)]
	w.mu.Lock()
	defer w.mu.Unlock()
	if chunk.Shape != w.source {
		w.source, w.seen = chunk.Shape, s.shapes.add(chunk.Shape)
	}
	// A chunk far larger than a page goes in pieces, to keep within the budget.
	pieces := 1 + Weight(chunk.Batch.Columns)/(2*s.sizes.maxPage)
	for from, step := 0, (chunk.Batch.Len+pieces-1)/pieces; from < chunk.Batch.Len; from += step {
		piece := chunk.Batch
		if pieces > 1 {
			piece = piece.Slice(from, min(from+step, piece.Len))
		}
		w.arrivals.Reset()
		for i := range int64(piece.Len) {
			w.arrivals.Ints = append(w.arrivals.Ints, chunk.Arrival+int64(from)+i)
		}
		w.arrivals.Extend(piece.Len)
		w.vectors = append(append(w.vectors[:0], piece.Columns...), w.arrivals)
		if err := w.add(ctx, w.seen, w.vectors); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Shapes returns the distinct shapes that Add has seen, in order of arrival.
func (s *Sorter) Shapes() []*shape.Shape { return s.shapes.earliest() }

// PackedBytes returns the size of the rows so far, in memory and spilled.
func (s *Sorter) PackedBytes() int64 {
	runs := s.runs
	for i := range s.workers {
		runs = slices.Concat(runs, s.workers[i].spilled, s.workers[i].resident)
	}
	var total int64
	for _, run := range runs {
		stored, _ := run.storedBytes()
		total += stored + int64(run.size)
	}
	return total
}

// Emit passes on all rows in order, in the final shape, which must cover every one of
// Shapes. A batch is valid until emit returns. Emit may be called again.
func (s *Sorter) Emit(ctx context.Context, final *shape.Shape, emit func(*column.Batch) error) error {
	if err := s.Finish(ctx, final, Range{}, 1); err != nil {
		return err
	}
	m := Merge{Final: final, Threads: s.options.Threads}
	return s.Merge(ctx, m, func(u Unit) error { return emit(u.Batch) })
}

// Import adds runs that other sorters exported, with the same Options.By.
func (s *Sorter) Import(runs []Run, open func(object string) io.ReaderAt) {
	for _, run := range runs {
		run.Shape, run.source = s.shapes.add(run.Shape), open(run.Object)
		s.runs = append(s.runs, run)
	}
}

// Export writes all rows that are still in memory, and returns every run.
func (s *Sorter) Export(ctx context.Context) ([]Run, error) {
	err := s.collect(ctx, true)
	return s.runs, err
}

// collect moves the workers' runs to s.runs and frees the workers' buffers.
func (s *Sorter) collect(ctx context.Context, spillAll bool) error {
	err := s.eachWorker(ctx, func(ctx context.Context, i int) error {
		if spillAll {
			return s.workers[i].spillResident(ctx)
		}
		s.workers[i].flush()
		return nil
	})
	for i := range s.workers {
		s.runs = slices.Concat(s.runs, s.workers[i].spilled, s.workers[i].resident)
	}
	// Slices that come in order of arrival leave little for the tie-break to do.
	slices.SortStableFunc(s.runs, func(a, b Run) int { return cmp.Compare(a.arrival, b.arrival) })
	s.resetWorkers()
	return err
}

func (s *Sorter) eachWorker(ctx context.Context, work func(ctx context.Context, worker int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range s.workers {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

// Close frees the rows and removes the spill file.
func (s *Sorter) Close() error {
	s.runs, s.workers = nil, nil
	return s.spill.close()
}
