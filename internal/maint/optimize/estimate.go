package optimize

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// readShare of the lake may be read. Reads end a little late, and must stay under 5%.
	readShare = 0.047
	// mostRead keeps the dry run of a huge lake short.
	mostRead = 256 << 20
)

// These are variables so that a test can treat a small lake as a large one.
var (
	// smallLake is the largest that is read whole. Of any other, at least leastRead may be read.
	smallLake, leastRead int64 = 32 << 20, 4 << 20
	// leastSampleBytes is the smallest sample worth taking.
	leastSampleBytes int64 = 512 << 10
)

// estimator is a dry run.
type estimator struct {
	*run
	counter *storage.Counter
	// scratch holds a sample, and what is written from it.
	scratch storage.Store
	// lanes is how many partitions the real run would rewrite side by side.
	lanes int
}

// estimate fills in the plan, and the results of the partitions that a run would rewrite.
func (r *run) estimate(ctx context.Context, todo []*partition) error {
	if len(todo) == 0 {
		return nil
	}
	e := &estimator{run: r, counter: storage.NewCounter(r.store)}
	e.emptyScratch()
	defer func() { r.Sampled = e.spent() }()
	limit := max(leastRead, int64(readShare*float64(r.lake.bytes)))
	if r.lake.bytes <= smallLake {
		limit = smallLake
	}
	limit = min(limit, mostRead, r.Budget.Memory/8)
	var inputBytes int64
	for _, p := range todo {
		inputBytes += p.inputBytes()
	}
	if inputBytes <= min(limit, smallLake) {
		return e.rehearse(ctx, todo)
	}
	return e.extrapolate(ctx, todo, limit)
}

func (e *estimator) spent() int64 { return e.counter.Counts().BytesRead }

// blame leaves a partition alone if the error is its own, and returns any other.
func (e *estimator) blame(p *partition, err error) error {
	status, reason := fateOf(err)
	if status == "" {
		return err
	}
	if p.Status == "" {
		e.leave(p, status, reason)
	}
	return nil
}

// plan completes the plan from files in the scratch store.
func (e *estimator) plan(ctx context.Context, from []*partition) (err error) {
	planner := run{Options: e.Options, Outcome: e.Outcome, store: e.scratch, base: e.base, lake: e.lake}
	e.Plan, err = planner.completePlan(ctx, from)
	return err
}

// rewriter leaves room for the scratch store. It passes no writer on, so that no trial sways the next.
func (e *estimator) rewriter() rewriter {
	w := rewriter{store: e.scratch, plan: e.Plan, budget: e.Budget, progress: func(int64) {}}
	w.budget.Memory -= w.budget.Memory / 4
	return w
}

// locatedAs makes errors name the lake's files, and not their copies.
type locatedAs struct {
	storage.Store
	location string
}

func (s locatedAs) Location() string { return s.location }

func (e *estimator) emptyScratch() { e.scratch = locatedAs{storage.NewMemory(), e.store.Location()} }

// rehearse does the real work, on a copy in memory.
func (e *estimator) rehearse(ctx context.Context, todo []*partition) error {
	var copies []*partition
	var inputs [][]segment.Source
	for _, p := range todo {
		files, err := e.copyInputs(ctx, p)
		if err := e.blame(p, err); err != nil {
			return err
		}
		if err == nil {
			copies, inputs = append(copies, &partition{Result: p.Result, inputs: files}), append(inputs, files)
		}
	}
	if len(copies) == 0 {
		return nil
	}
	if err := e.plan(ctx, copies); err != nil {
		return err
	}
	w := e.rewriter()
	w.writers = e.writers
	done, err := w.rewriteAll(ctx, inputs, func() {})
	if err != nil {
		return err
	}
	for i, p := range slices.DeleteFunc(slices.Clone(todo), func(p *partition) bool { return p.Status != "" }) {
		if p.Elapsed = done[i].Elapsed; done[i].Status != "" {
			e.leave(p, done[i].Status, done[i].Reason)
		} else {
			p.replace(Planned, done[i].Replaced, done[i].Files, done[i].Digest.Rows)
		}
	}
	return nil
}

func (e *estimator) copyInputs(ctx context.Context, p *partition) ([]segment.Source, error) {
	copies := slices.Clone(p.inputs)
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(segment.Parallel)
	for i, f := range p.inputs {
		copies[i].Version = ""
		tasks.Go(func() error {
			whole := make([]byte, f.Size)
			if err := storage.ReadAt(ctx, e.counter, f.Path, f.Version, whole, 0); err != nil {
				return err
			}
			return e.scratch.Put(ctx, f.Path, whole)
		})
	}
	return copies, tasks.Wait()
}

// extrapolate spends up to a third of the limit on footers, most of the rest on rows, and what is left on keys.
func (e *estimator) extrapolate(ctx context.Context, todo []*partition, limit int64) error {
	var inputs [][]segment.Source
	for _, p := range todo {
		inputs = append(inputs, p.inputs)
	}
	e.lanes = lanes(e.Budget, inputs)
	groups, err := e.survey(ctx, todo, limit/3)
	if err != nil {
		return err
	}
	samples, err := e.takeSamples(ctx, groups, (limit-e.spent())*2/3)
	if err != nil {
		return err
	}
	shareModels(samples)
	groups = slices.DeleteFunc(groups, func(g *surveyedGroup) bool { return g.partition.Status != "" || len(samples) == 0 })
	for _, g := range groups {
		g.sample = slices.MinFunc(samples, func(a, b *sample) int { return cmp.Compare(g.unlikeness(a.of), g.unlikeness(b.of)) })
	}
	if err := e.countAllKeys(ctx, groups, limit); err != nil {
		return err
	}
	byPartition := map[*partition][]*surveyedGroup{}
	for _, g := range groups {
		byPartition[g.partition] = append(byPartition[g.partition], g)
	}
	for _, p := range todo {
		if p.Status == "" {
			e.predict(p, byPartition[p])
		}
	}
	return nil
}

// predict fills in a partition's result.
func (e *estimator) predict(p *partition, groups []*surveyedGroup) {
	def := e.Plan.Definition()
	def.FillDefaults()
	var after []segment.Source
	var rows int64
	for _, g := range groups {
		bytes, files := int64(g.bytesAfter()), int64(1)
		if g.bucket == (bucket{}) {
			files += bytes / def.FileSize
		}
		after, rows = append(after, slices.Repeat([]segment.Source{{Size: bytes / files}}, int(files))...), rows+g.rows
		p.Elapsed += time.Duration(g.sample.seconds(float64(g.rows)) / float64(e.lanes) * float64(time.Second))
	}
	if gains(p.inputs, after, tagOf(e.Plan)) {
		p.replace(Planned, p.inputs, after, rows)
	} else {
		e.leave(p, NoGain, "")
	}
}
