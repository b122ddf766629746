package sortplan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/orcwriter"
)

const (
	// The model sees about this many rows of the sample.
	modelRows = 8000
	// At most maxFinalists orders are encoded: those that the model puts within
	// finalistMargin of its best.
	maxFinalists   = 4
	finalistMargin = 0.04
	// They are encoded on the model's rows, or on one row for so many of the input if
	// that is more. A small input thus does not pay for the care that a large one needs.
	rowsPerTrialRow = 400
	// With fewer rows than this, headers outweigh what an order changes.
	leastRowsToEncode = 500
)

// planner holds one call of New.
type planner struct {
	Options
	fixed
	sample Sample
	schema *column.Schema
	// profiles describe the part of the sample that the model sees.
	profiles []*profile
	plan     Plan
}

// New completes a plan: it chooses whatever the options leave open. If that includes
// the key, the sample should be the whole input or its first rows. A column that
// the sample lacks is an error.
func New(ctx context.Context, sample Sample, options Options) (Plan, error) {
	sample.Total = max(sample.Total, int64(sample.Rows.Len))
	sample.Head = cmp.Or(sample.Head, sample.Rows)
	p := &planner{Options: options, sample: sample, schema: sample.Rows.Schema}
	p.plan = Plan{
		PartitionBy: options.Partitions, Rows: sample.Total, SampleRows: sample.Rows.Len,
		SortReasons: map[string]string{}, BloomReasons: map[string]string{},
	}
	var err error
	if p.fixed, err = options.bind(p.schema); err != nil {
		return Plan{}, err
	}
	if err := p.writerOptions().Validate(); err != nil {
		return Plan{}, err
	}
	if err := (&layout.Definition{Layout: string(p.Layout)}).CheckLayout(); err != nil {
		return Plan{}, err
	}
	for _, step := range []func(context.Context) error{p.chooseKey, p.profile, p.chooseOrder, p.chooseBloom, p.chooseLayout, p.explain} {
		if err := step(ctx); err != nil {
			return Plan{}, err
		}
	}
	p.plan.Sort, p.plan.Bloom = namesOf(p.schema, p.order), namesOf(p.schema, p.bloom)
	if len(p.order) > 0 {
		p.plan.Key = p.plan.Sort[0]
	}
	return p.plan, nil
}

func (p *planner) name(c int) string { return p.schema.Fields[c].Name }

func (p *planner) writerOptions() orcwriter.Options {
	return orcwriter.Options{Compression: p.Compression, FPP: p.FPP}
}

func (p *planner) chooseKey(context.Context) error {
	for _, c := range p.order {
		p.plan.SortReasons[p.name(c)] = "given"
	}
	if len(p.order) > 0 {
		return nil
	}
	key, err := ChooseKey(p.sample.Head, p.Options)
	if key.Column != "" {
		p.order = []int{p.schema.Index(key.Column)}
		p.plan.SortReasons[key.Column] = key.Reason
	}
	return err
}

// profile ranks the values of some of the sample's keys.
func (p *planner) profile(ctx context.Context) (err error) {
	if len(p.order) == 0 || p.Sort != nil && p.Bloom != nil {
		return nil
	}
	p.profiles, err = profileColumns(ctx, p.partOfSample(modelRows), p.Threads)
	return err
}

// partOfSample returns about so many rows of the sample, as whole keys.
func (p *planner) partOfSample(rows int) *column.Batch {
	if p.sample.Rows.Len <= rows*5/4 {
		return p.sample.Rows
	}
	batch := column.NewBatch(p.schema)
	batch.AppendRows(p.sample.Rows, someKeys(p.sample.Rows, p.order[0], rows))
	return batch
}

// keyGroups returns the rows of each key, with the keys in no useful order.
func keyGroups(batch *column.Batch, key int) [][]int32 {
	ranked := newProfile(key, batch.Columns[key], new(sortkey.Sorter))
	rows := new(rankSorter).sort([]*profile{ranked})
	groups := make([][]int32, ranked.distinct())
	for rank, count := range ranked.counts {
		groups[rank], rows = rows[:count], rows[count:]
	}
	slices.SortFunc(groups, func(a, b []int32) int { return cmp.Compare(keysample.Mix(uint64(a[0])), keysample.Mix(uint64(b[0]))) })
	return groups
}

// someKeys returns, in arrival order, the rows of enough whole keys to make up a number.
func someKeys(batch *column.Batch, key, wanted int) []int32 {
	var rows []int32
	for _, group := range keyGroups(batch, key) {
		if len(rows) < wanted {
			rows = append(rows, group...)
		}
	}
	slices.Sort(rows)
	return rows
}

func (p *planner) chooseOrder(ctx context.Context) error {
	if p.Sort != nil || len(p.order) == 0 {
		return nil
	}
	s := newSearch(p.profiles, p.fixed, p.Threads)
	if len(s.open) == 0 {
		return nil
	}
	ranked, err := s.run(ctx)
	if err != nil {
		return err
	}
	finalists := slices.DeleteFunc(distinct(ranked, maxFinalists), func(t trial) bool {
		return t.size > ranked[0].size*(1+finalistMargin)
	})
	if len(finalists) > 1 && p.sample.Rows.Len >= leastRowsToEncode {
		if err := p.encodeFinalists(ctx, s, finalists); err != nil {
			return err
		}
	}
	chosen := slices.MinFunc(finalists, byPenalisedSize).columns
	for i, c := range chosen {
		p.plan.SortReasons[p.name(c)] = p.sortReason(s, chosen, i)
	}
	p.order = append(p.order, chosen...)
	if c := s.tieBreaker(chosen); c >= 0 {
		p.order = append(p.order, c)
		p.plan.SortReasons[p.name(c)] = "keeps the remaining ties in the order in which they arrived here, even if later input is shuffled"
	}
	return nil
}

// encodeFinalists replaces the model's sizes with real ones.
// It leaves out the columns that the key fixes, which no order changes.
func (p *planner) encodeFinalists(ctx context.Context, s *search, finalists []trial) error {
	var columns []int
	for c, profile := range p.profiles {
		if profile == nil || slices.Contains(s.open, profile) {
			columns = append(columns, c)
		}
	}
	sample := p.partOfSample(int(max(modelRows, min(p.sample.Total/rowsPerTrialRow, int64(p.sample.Rows.Len)))))
	varying, options := project(sample, columns), p.writerOptions()
	options.Effort = orcwriter.EffortFast
	return parallel(ctx, p.Threads, len(finalists), func(_, i int) error {
		rows := sortedRows(sample, slices.Concat(p.partitions, p.order, finalists[i].columns))
		size, err := encode(varying, rows, options)
		finalists[i].size = float64(size.data)
		return err
	})
}

// sortReason names the columns that the model finds larger without the i'th sort column.
func (p *planner) sortReason(s *search, chosen []int, i int) string {
	sizes := func(columns []int) []float64 {
		order := new(rankSorter).sort(slices.Concat(s.leading, pick(s.profiles, columns)))
		scratch := make([]int64, len(order))
		var sizes []float64
		for _, m := range s.models {
			sizes = append(sizes, m.bits(order, scratch))
		}
		return sizes
	}
	with, without := sizes(chosen), sizes(slices.Delete(slices.Clone(chosen), i, i+1))
	evidence := repeats(slices.Concat(s.leading, pick(s.profiles, chosen[:i+1]))...)
	var fixes, shrinks []int
	for j, m := range s.models {
		switch {
		case with[j] > 0.9*without[j]:
		case m.index != chosen[i] && strength(evidence, m.profile) > 0:
			fixes = append(fixes, m.index)
		default:
			shrinks = append(shrinks, m.index)
		}
	}
	fixed, shrunk := list(namesOf(p.schema, fixes)), list(namesOf(p.schema, shrinks))
	switch {
	case fixed != "" && shrunk != "":
		return fmt.Sprintf("fixes %s; shrinks %s", fixed, shrunk)
	case fixed != "":
		return "fixes " + fixed
	case shrunk != "":
		return "shrinks " + shrunk
	}
	return "makes the sample smaller"
}
