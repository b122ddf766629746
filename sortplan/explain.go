package sortplan

import (
	"context"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func (p *planner) explain(ctx context.Context) error {
	if !p.Explain {
		return nil
	}
	var w dependencyRows
	var err error
	if w.sample, err = profileColumns(ctx, p.sample.Rows, p.Threads); err != nil {
		return err
	}
	if w.head, err = profileColumns(ctx, p.sample.Head, p.Threads); err != nil {
		return err
	}
	p.plan.Dependencies = w.dependencies(p.fixed, p.order, p.schema.Names())
	p.plan.TopKeyShare = p.sample.TopKeyShare

	var stored []int
	for c, profile := range w.sample {
		if !p.isPartition(c) {
			stored = append(stored, c)
			p.plan.Columns = append(p.plan.Columns, describe(p.name(c), p.sample.Rows.Columns[c], profile))
		}
	}
	if len(p.order) > 0 && p.plan.TopKeyShare == 0 {
		p.plan.TopKeyShare = p.plan.Columns[slices.Index(stored, p.order[0])].TopShare
	}
	if p.sample.Rows.Len == 0 || len(stored) == 0 {
		return nil
	}
	if err := p.predict(ctx, stored); err != nil {
		return err
	}
	return p.costLayouts(ctx, stored)
}

func describe(name string, v *column.Vector, p *profile) ColumnProfile {
	described := ColumnProfile{Name: name}
	if v.Len == 0 {
		return described
	}
	nulls := 0
	for row := range v.Len {
		if v.IsNull(row) {
			nulls++
		}
	}
	described.NullShare = float64(nulls) / float64(v.Len)
	if p != nil {
		described.Distinct, described.TopShare = p.distinct(), float64(slices.Max(p.counts))/float64(v.Len)
	}
	return described
}

// predict sets the sizes of the stored columns and of the table.
func (p *planner) predict(ctx context.Context, stored []int) error {
	planned, arrival := p.plannedScale(), p.arrivalScale()
	err := parallel(ctx, p.Threads, len(stored), func(_, i int) (err error) {
		options, described := p.writerOptions(), &p.plan.Columns[i]
		if described.ArrivalBytes, err = arrival.predict(stored[i], p.sample.Total, options); err != nil {
			return err
		}
		if slices.Contains(p.bloom, stored[i]) {
			options.Bloom = []string{described.Name}
		}
		described.PredictedBytes, err = planned.predict(stored[i], p.sample.Total, options)
		return err
	})
	if err != nil {
		return err
	}
	// Two rows are enough to show what the footers cost.
	frame, err := encode(project(planned.batch, stored), []int32{0, int32(planned.batch.Len - 1)}, p.writerOptions())
	p.plan.PredictedBytes = frame.file - frame.data - frame.index
	p.plan.ArrivalBytes = p.plan.PredictedBytes
	for _, c := range p.plan.Columns {
		p.plan.PredictedBytes += c.PredictedBytes
		p.plan.ArrivalBytes += c.ArrivalBytes
	}
	return err
}

// scale predicts a column's size from a sample, whole and cut in two and in four.
//
// Size does not grow in proportion to rows: a dictionary is stored once, and sorted values lie closer
// together as there are more of them. The bytes saved by joining the quarters into halves, and the
// halves into one, show what each further doubling will save.
type scale struct {
	batch *column.Batch
	// rows are in the order to be written.
	rows []int32
	// quarters holds each row's quarter. Quarters 0 and 1 make up the first half.
	quarters []uint8
}

// plannedScale cuts the sample between keys, as a smaller sample would be.
func (p *planner) plannedScale() scale {
	batch := p.sample.Rows
	s := scale{batch: batch, rows: sortedRows(batch, slices.Concat(p.partitions, p.order)), quarters: make([]uint8, batch.Len)}
	if len(p.order) == 0 {
		return inArrivalOrder(batch)
	}
	var sizes [4]int
	for _, group := range keyGroups(batch, p.order[0]) {
		smallest := slices.Index(sizes[:], slices.Min(sizes[:]))
		sizes[smallest] += len(group)
		for _, row := range group {
			s.quarters[row] = uint8(smallest)
		}
	}
	return s
}

func (p *planner) arrivalScale() scale {
	if int64(p.sample.Rows.Len) == p.sample.Total {
		return inArrivalOrder(p.sample.Rows)
	}
	return inArrivalOrder(p.sample.Head)
}

func inArrivalOrder(batch *column.Batch) scale {
	s := scale{batch: batch, rows: make([]int32, batch.Len), quarters: make([]uint8, batch.Len)}
	for row := range batch.Len {
		s.rows[row], s.quarters[row] = int32(row), uint8(4*row/batch.Len)
	}
	return s
}

func (s scale) predict(c int, total int64, options orcwriter.Options) (int64, error) {
	batch := project(s.batch, []int{c})
	whole, err := encode(batch, s.rows, options)
	if err != nil || total == int64(len(s.rows)) {
		return whole.data + whole.index, err
	}
	options.Bloom = nil
	halves, err := s.inParts(batch, 2, options)
	if err != nil {
		return 0, err
	}
	quarters, err := s.inParts(batch, 4, options)
	if err != nil {
		return 0, err
	}
	growth := float64(total) / float64(len(s.rows))
	data := extrapolate(quarters, halves, float64(whole.data), math.Log2(growth))
	// A last row group that is not full has a whole index entry.
	groups := math.Ceil(float64(len(s.rows))/orcwriter.DefaultRowGroupRows) * orcwriter.DefaultRowGroupRows
	return int64(data*growth + float64(whole.index)*float64(total)/groups), nil
}

// inParts returns the bytes of data when the sample is written as 2 or 4 files.
func (s scale) inParts(batch *column.Batch, parts int, options orcwriter.Options) (float64, error) {
	var sum int64
	for part := range parts {
		rows := slices.DeleteFunc(slices.Clone(s.rows), func(row int32) bool { return int(s.quarters[row])*parts/4 != part })
		size, err := encode(batch, rows, options)
		if err != nil {
			return 0, err
		}
		sum += size.data
	}
	return float64(sum), nil
}

// extrapolate returns the size of the sample's rows after so many doublings of the input. Each
// doubling saves a share of what the one before saved: half if the saving is a fixed cost, and all of
// it if it comes from values lying closer together.
func extrapolate(quarters, halves, whole, doublings float64) float64 {
	const leastLeft = 0.1
	saving := halves - whole
	if saving <= 0 {
		return whole
	}
	decay := min(max(saving/max(quarters-halves, 1), 0.5), 0.95)
	return max(whole-saving*decay*(1-math.Pow(decay, doublings))/(1-decay), leastLeft*whole)
}
