package orcwriter

import "github.com/orcsmith/orcsmith/column"

// maxAutomaticRows ends a stripe whose rows compress to almost nothing.
const maxAutomaticRows = 1 << 26

// point pairs the weight of some rows (their size in memory) with their compressed
// size.
type point struct{ weight, size int64 }

// at returns the size at the given weight, on the line through p and q.
func (p point) at(q point, weight int64) int64 {
	slope := max(float64(q.size-p.size)/float64(q.weight-p.weight), 0)
	return q.size + int64(slope*float64(weight-q.weight))
}

// sizer estimates the compressed size of the open stripe. Rows that are still pending
// are taken to compress like those before them. A file's first rows have none before
// them, so now and then they are encoded just to be measured.
type sizer struct {
	encoded point // the open stripe without its pending rows
	last    point // the stripe before
	// trials are the last two of those measurements, or zero.
	trials [2]point
}

func (z *sizer) ended(weight, size int64) { *z = sizer{last: point{weight, size}} }

func (z *sizer) estimate(s *openStripe) int64 {
	encoded := z.estimateEncoded(s)
	switch {
	case s.pendingRows == 0:
		return encoded.size
	case encoded.weight > 0:
		return point{}.at(encoded, s.weight)
	case z.last.weight > 0 && s.weight < 2*z.last.weight:
		overhead := min(stripeOverhead*int64(len(s.fields)), z.last.size/2)
		return point{0, overhead}.at(z.last, s.weight)
	}
	if s.weight > z.trials[1].weight*3/2 {
		z.trials = [2]point{z.trials[1], {s.weight, s.measurePending()}}
	}
	return z.trials[0].at(z.trials[1], s.weight)
}

// stripeOverhead is about what a column adds to even the smallest stripe.
const stripeOverhead = 100

func (z *sizer) estimateEncoded(s *openStripe) point {
	if weight := s.weight - s.pendingWeight; weight != z.encoded.weight {
		scratch := getScratch()
		defer scratchPool.Put(scratch)
		z.encoded = point{weight, s.root.Estimate(scratch)}
		for _, f := range s.fields {
			z.encoded.size += f.encoder.Estimate(scratch)
		}
	}
	return z.encoded
}

// fit cuts rows down to what probably fills the stripe, and reports whether the
// stripe may then be full.
func (z *sizer) fit(s *openStripe, rows span, target int64) (span, bool) {
	if (s.weight+rows.weight)*2 < target {
		return rows, false // rows hardly ever grow by being encoded
	}
	// Until something is known of the rows, take no more than double.
	room := max(s.weight, target/2)
	if size := z.estimate(s); s.rows > 0 {
		room = int64(float64(target-size) * float64(s.weight) / float64(max(size, 1)))
		room = min(room, max(s.weight, z.last.weight-s.weight))
	}
	if rows.weight > room {
		rows = newSpan(rows.batch, rows.from, int(max(int64(rows.Len)*room/rows.weight, 1)))
	}
	return rows, true
}

func (z *sizer) full(s *openStripe, target int64) bool { return z.estimate(s) >= target-target/50 }

// measurePending returns the size of a stripe of the pending rows. A bad value
// gives 0 here, and an error when the rows are really encoded.
func (s *openStripe) measurePending() int64 {
	options := s.options
	options.Effort = EffortFast
	side := newOpenStripe(s.schema, options, s.bloom)
	batch := &column.Batch{Schema: s.schema, Len: int(s.pendingRows)}
	for _, f := range s.fields {
		batch.Columns = append(batch.Columns, f.pending)
	}
	side.rows, side.pendingRows = s.pendingRows, s.pendingRows
	if side.encodePiece(span{batch: batch, Len: batch.Len}) != nil {
		return 0
	}
	parts, err := side.finish()
	if err != nil {
		return 0
	}
	stripe, _ := assemble(parts, side.config) // one piece is never too large
	return stripe.IndexLength + stripe.DataLength + stripe.FooterLength
}

// weigh returns about the bytes that rows [from, to) of v take in memory, counting a
// dictionary code as the string that it stands for.
func weigh(v *column.Vector, from, to int) int64 {
	const slot = 8
	weight := slot * int64(to-from)
	switch layout := v.Type.Layout(); {
	case from == to:
	case layout == column.LayoutWide || layout == column.LayoutTime:
		weight *= 2
	case layout == column.LayoutBytes && v.Dict != nil:
		weight += weighCodes(v.Dict, v.Codes[from:to])
	case layout == column.LayoutBytes:
		weight += int64(v.Strings.Offsets[to] - v.Strings.Offsets[from])
	case layout == column.LayoutList:
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
	}
	for _, child := range v.Children {
		weight += weigh(child, from, to)
	}
	return weight
}

func weighCodes(dict *column.Strings, codes []int32) int64 {
	const harmless = 4 << 10 // no entry of so small a dictionary is huge
	if dict.Len() == 0 {
		return 0
	}
	if size := dict.Offsets[dict.Len()] - dict.Offsets[0]; size <= harmless {
		return int64(len(codes)) * int64(size) / int64(dict.Len())
	}
	var weight int64
	for _, code := range codes {
		weight += int64(dict.Offsets[code+1] - dict.Offsets[code])
	}
	return weight
}
