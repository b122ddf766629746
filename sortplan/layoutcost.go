package sortplan

import (
	"context"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// LayoutCost is what a layout is expected to cost.
type LayoutCost struct {
	Layout Layout `json:"layout"`
	// Bytes is the size of the ORC files.
	Bytes int64 `json:"bytes"`
	// KeyRequests and KeyBytes are what all columns of a usual key take from an object store, in each partition.
	KeyRequests int64 `json:"key_requests"`
	KeyBytes    int64 `json:"key_bytes"`
}

// leastPiece is about the smallest part of a column that can be decompressed alone.
const leastPiece = 8 << 10

// costLayouts follows predict, whose figures are those of the scan layout.
func (p *planner) costLayouts(ctx context.Context, stored []int) error {
	if len(p.order) == 0 {
		return nil
	}
	rows := sortedRows(p.sample.Rows, slices.Concat(p.partitions, p.order))
	partitionRows := float64(p.sample.Total) / float64(p.countRuns(rows, p.partitions))
	keyRows := float64(len(rows)) / float64(p.countRuns(rows, slices.Concat(p.partitions, p.order[:1])))

	def := layout.Definition{}
	def.SetSchema(project(p.sample.Rows, stored).Schema)
	def.SetLayout(layout.Lookup)
	stripeBytes := float64(def.StripeTarget())
	bytes, err := p.predictLookupBytes(ctx, stored, rows, stripeBytes)
	rowBytes := bytes / float64(p.sample.Total)
	keyBytes := min(max(stripeBytes, keyRows*rowBytes), partitionRows*rowBytes)
	lookup := LayoutCost{LookupLayout, int64(bytes), int64(math.Ceil(keyBytes / layout.BundleBytes)), int64(keyBytes)}

	p.plan.Layouts = []LayoutCost{p.scanCost(partitionRows, keyRows), lookup}
	if p.plan.Layout == LookupLayout {
		p.plan.PredictedBytes = lookup.Bytes
	}
	return err
}

// countRuns counts the runs of sorted rows that are equal in some columns.
func (p *planner) countRuns(rows []int32, columns []int) int {
	runs := 1
	for i := 1; i < len(rows); i++ {
		if slices.ContainsFunc(columns, func(c int) bool {
			v := p.sample.Rows.Columns[c]
			return sortkey.Compare(v, int(rows[i-1]), v, int(rows[i])) != 0
		}) {
			runs++
		}
	}
	return runs
}

// predictLookupBytes measures on the sample what ORC's filters take, and what each further stripe adds.
func (p *planner) predictLookupBytes(ctx context.Context, stored []int, rows []int32, stripeBytes float64) (float64, error) {
	batch, growth := project(p.sample.Rows, stored), float64(p.sample.Total)/float64(len(rows))
	scanBytes := float64(p.plan.PredictedBytes)
	stripeRows := max(1, min(int(stripeBytes/scanBytes*float64(p.sample.Total)), (len(rows)+1)/2))
	filtered, oneGroup := p.writerOptions(), p.writerOptions()
	filtered.Bloom, oneGroup.RowGroupRows = namesOf(p.schema, p.bloom), layout.LookupRowGroupRows
	trials := []struct {
		options    orcwriter.Options
		stripeRows int
		size       encoded
	}{{options: filtered, stripeRows: len(rows)}, {options: oneGroup, stripeRows: len(rows)}, {options: oneGroup, stripeRows: stripeRows}}
	err := parallel(ctx, p.Threads, len(trials), func(_, i int) (err error) {
		trials[i].size, err = encodeStripes(batch, rows, trials[i].stripeRows, trials[i].options)
		return err
	})
	scan, whole, cut := trials[0].size, trials[1].size, trials[2].size
	perStripe := max(0, float64(cut.file-whole.file)) / float64(max(1, (len(rows)-1)/stripeRows))
	bytes := max(scanBytes-float64(scan.index-whole.index)*growth, scanBytes/2)
	return bytes + perStripe*math.Floor(bytes/max(stripeBytes-perStripe, stripeBytes/2)), err
}

// scanCost takes each column for one stream, of which a lookup needs a piece. As a query does, it reads through small gaps.
func (p *planner) scanCost(partitionRows, keyRows float64) LayoutCost {
	total := float64(p.sample.Total)
	stripeRows := min(partitionRows, layout.DefaultStripeSize/float64(p.plan.PredictedBytes)*total)
	cost := LayoutCost{Layout: ScanLayout, Bytes: p.plan.PredictedBytes, KeyRequests: 1}
	for _, c := range p.plan.Columns {
		rowBytes := float64(c.PredictedBytes) / total
		stream := rowBytes * stripeRows
		if piece := max(rowBytes*max(orcwriter.DefaultRowGroupRows, keyRows), leastPiece); stream-piece > layout.RequestCost {
			cost.KeyRequests, stream = cost.KeyRequests+1, piece
		}
		cost.KeyBytes += int64(stream)
	}
	return cost
}
