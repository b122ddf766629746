// Package inspect measures ORC files from their metadata: where the bytes go, how
// well the bloom filters fit, and how far the files' ranges overlap.
package inspect

import (
	"io"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
)

// File is a measured file.
type File struct {
	*meta.Tail
	// Columns has an entry for each field of the schema.
	Columns []Column
}

// Column measures a top-level column, with all that is nested in it.
type Column struct {
	// Data, RowIndex and Filters are stored bytes.
	Data, RowIndex, Filters int64
	// Encodings counts the stripes that use each encoding.
	Encodings map[meta.EncodingKind]int
	// FilterBits is the size of the sampled filters, and NeededBits what their values need.
	FilterBits, NeededBits float64
	// Bounds are what the file's statistics prove.
	Bounds filter.Bounds
}

// Read measures a file, and samples the bloom filters of up to so many stripes.
func Read(name string, source io.ReaderAt, size int64, samples int) (*File, error) {
	orc, err := decode.Open(name, source, size)
	if err != nil {
		return nil, err
	}
	f := &File{Tail: orc.Tail, Columns: make([]Column, len(orc.Layout.FieldIDs))}
	owners := make([]*Column, len(orc.Layout.Columns)) // by column id; nil for a root struct
	for field, first := range orc.Layout.FieldIDs {
		f.Columns[field].Encodings = make(map[meta.EncodingKind]int)
		for id := first; id < orc.Layout.Columns[first].End; id++ {
			owners[id] = &f.Columns[field]
		}
	}
	for i := range orc.Footer.Stripes {
		stripe, err := orc.Stripe(i)
		if err != nil {
			return nil, err
		}
		f.addStripe(stripe, owners)
		if count := len(orc.Footer.Stripes); i*samples%count < samples {
			if err := sampleFilters(orc, stripe, owners); err != nil {
				return nil, err
			}
		}
	}
	return f, nil
}

func (f *File) addStripe(stripe decode.Stripe, owners []*Column) {
	for _, s := range stripe.Footer.Streams {
		switch c := owners[s.Column]; {
		case c == nil:
		case s.Kind == meta.StreamRowIndex:
			c.RowIndex += s.Length
		case s.Kind == meta.StreamBloom || s.Kind == meta.StreamBloomUTF8:
			c.Filters += s.Length
		default:
			c.Data += s.Length
		}
	}
	for field, id := range f.Layout.FieldIDs {
		c := &f.Columns[field]
		c.Encodings[stripe.Footer.Encodings[id].Kind]++
		if stripe.Number == 0 && id < len(f.Footer.Statistics) {
			c.Bounds = stats.Column{Layout: f.Layout, Footer: stripe.Footer, ID: id}.Stripe(&f.Footer.Statistics[id], f.Footer.Rows)
		}
	}
}

func sampleFilters(orc *decode.File, stripe decode.Stripe, owners []*Column) error {
	for _, kind := range []meta.StreamKind{meta.StreamBloom, meta.StreamBloomUTF8} {
		indexes, err := orc.BloomIndexes(stripe, decode.AllFields(orc.Layout.Schema), kind)
		if err != nil {
			return err
		}
		for id, index := range indexes {
			for _, f := range index.Filters {
				owners[id].FilterBits += 8 * float64(len(f.Bits))
				owners[id].NeededBits += neededBits(f.Bits)
			}
		}
	}
	return nil
}

// neededBits returns the size that a filter should have had: the one at which its
// values, with the same number of hashes, would set half of the bits.
func neededBits(set []byte) float64 {
	const wordBits = 64
	size, ones := 8*float64(len(set)), 0
	if size == 0 {
		return 0
	}
	for _, b := range set {
		ones += bits.OnesCount8(b)
	}
	settings := -size * math.Log(1-min(float64(ones), size-1)/size)
	return wordBits * max(1, math.Ceil(settings/math.Ln2/wordBits))
}

// Overlap returns how many files of a partition may hold a value, on average
// over the ends of all ranges, or 0 if no file has both bounds.
func Overlap(partitions [][]filter.Bounds) float64 {
	var holders, probes int
	for _, files := range partitions {
		var lows, highs []filter.Value
		unbounded := 0
		for _, b := range files {
			if b.HasMin && b.HasMax {
				lows, highs = append(lows, b.Min), append(highs, b.Max)
			} else if !b.NoValues {
				unbounded++
			}
		}
		slices.SortFunc(lows, filter.Value.Compare)
		slices.SortFunc(highs, filter.Value.Compare)
		for _, value := range slices.Concat(lows, highs) {
			begun := sort.Search(len(lows), func(i int) bool { return lows[i].Compare(value) > 0 })
			ended := sort.Search(len(highs), func(i int) bool { return highs[i].Compare(value) >= 0 })
			holders, probes = holders+begun-ended+unbounded, probes+1
		}
	}
	return float64(holders) / float64(max(probes, 1))
}
