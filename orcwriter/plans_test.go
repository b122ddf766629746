package orcwriter_test

import (
	"fmt"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// everyPlan returns a bare file in which each integer encoding, whether or not a
// trial would choose it, holds each kind of sequence: signed as a bigint, and
// unsigned as the nanoseconds of a time.
func everyPlan(t testing.TB) ([]byte, *column.Batch) {
	rng := newRand(7)
	var encoder rle.Encoder
	var numbers, seconds, nanos []byte
	batch := build(t, "struct<c:bigint,t:timestamp>", 0, nil)
	for _, plan := range allPlans() {
		for range 4 {
			next := pattern(rng)
			signed, unsigned := make([]int64, pick(rng, 1, 2, 3, 11, 40, 513, 700)), []int64(nil)
			for i := range signed {
				signed[i] = next()
				fraction := int32(uint64(signed[i]) % (1 << 29))
				unsigned = append(unsigned, int64(fraction)<<3)
				batch.Columns[0].AppendInt(signed[i])
				batch.Columns[1].AppendTime(1420070400, fraction)
			}
			numbers = encoder.Append(numbers, signed, true, plan)
			nanos = encoder.Append(nanos, unsigned, false, plan)
			seconds = encoder.AppendRepeat(seconds, 0, len(signed), true)
			batch.Len += len(signed)
		}
	}

	stripe := (&meta.StripeFooter{
		Streams: []meta.Stream{
			{Kind: meta.StreamData, Column: 1, Length: int64(len(numbers))},
			{Kind: meta.StreamData, Column: 2, Length: int64(len(seconds))},
			{Kind: meta.StreamSecondary, Column: 2, Length: int64(len(nanos))},
		},
		Encodings: []meta.Encoding{{}, {Kind: meta.DirectV2}, {Kind: meta.DirectV2}},
		Timezone:  "UTC",
	}).Marshal(nil)
	file := fmt.Appendf(nil, "%s%s%s%s%s", meta.Magic, numbers, seconds, nanos, stripe)
	content := int64(len(file))
	file = (&meta.Footer{
		HeaderLength: 3, ContentLength: content, Rows: int64(batch.Len), Types: meta.Types(batch.Schema), Writer: meta.WriterOrcsmith,
		Stripes: []meta.StripeInfo{{Offset: 3, DataLength: content - 3 - int64(len(stripe)), FooterLength: int64(len(stripe)), Rows: int64(batch.Len)}},
	}).Marshal(file)
	script := (&meta.PostScript{FooterLength: int64(len(file)) - content, Version: meta.Version12, WriterVersion: 6}).Marshal(nil)
	return append(append(file, script...), byte(len(script))), batch
}

func allPlans() []rle.Plan {
	var plans []rle.Plan
	for _, shape := range []rle.Shape{rle.Direct, rle.Framed, rle.Patched, rle.Delta} {
		for _, rounding := range []rle.Rounding{rle.Bytes, rle.Aligned, rle.Exact} {
			for _, width := range []uint8{1, 4, 8, 13, 24, 30, 56, 64} {
				for _, repeat := range []uint8{0, 1, 3, 32} {
					plans = append(plans, rle.Plan{Shape: shape, Rounding: rounding, Width: width, MinRepeat: repeat, ShortRepeats: repeat == 3})
				}
			}
		}
	}
	for _, floor := range []uint8{24, 32, 64} {
		plans = append(plans, rle.Plan{Floor: floor}, rle.Plan{Floor: floor, MinRepeat: 32})
	}
	return plans
}

func TestEveryPlanComesBack(t *testing.T) {
	data, batch := everyPlan(t)
	checkRows(t, data, rowsOf(batch))
}
