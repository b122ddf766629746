// Package synthindex makes the index of a very large table without its data, to
// measure pruning. The index is a real one, written by package segment; the
// files that it names do not exist.
package synthindex

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	bloomlib "github.com/bits-and-blooms/bloom/v3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/bloom"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/valuecode"
	"github.com/orcsmith/orcsmith/storage"
)

// The table's columns, all of type bigint.
const (
	// Key is the table's key. Each stripe of a partition has a range of its own.
	Key = "subscriber"
	// Filtered has a filter in each stripe, and bounds that rule out nothing.
	Filtered = "device"
	// Plain has only bounds, which are random.
	Plain = "amount"
	// Partition counts from 0, and exists only with [Options.Partitions].
	Partition = "bucket"
)

// FilterBytes is the size of each stripe's filter.
const FilterBytes = 512

const (
	// With these a filter has a false-positive rate of 0.1%.
	filterValues, filterHashes = 284, 10
	// backgrounds is how many sets of other values the filters are filled with.
	// Hashing a new set for every stripe would take most of the time.
	backgrounds = 2048

	keysPerStripe  = 1000
	stripesPerFile = 16
	stripeBytes    = 16 << 20
	stripeRows     = 1_000_000
	deviceLimit    = 1 << 62
)

// Options size the table.
type Options struct {
	Stripes int
	// Partitions, if set, divides the stripes evenly. Each has all the keys.
	Partitions int
	// SegmentStripes is the stripes in a segment, 4096 by default.
	SegmentStripes int
	// NoFilters leaves out the filters, which are nearly all of the bytes.
	NoFilters bool
}

// KeyIn returns a key within the bounds of stripe i of each partition, and of no other.
func KeyIn(i int) int64 { return int64(i)*keysPerStripe + keysPerStripe/2 }

// ValueIn returns a value of Filtered that is in the filter of the table's stripe i.
func ValueIn(i int) int64 { return int64(uint64(i+1) * 0x9e3779b97f4a7c15 % deviceLimit) }

// Build commits the table to an empty store.
func Build(ctx context.Context, store storage.Store, options Options) error {
	g, err := newGenerator(options)
	if err != nil {
		return err
	}
	txn, err := commit.Begin(ctx, store, snapshot.Rewrite, nil)
	if err != nil {
		return err
	}
	var state segment.State
	step := cmp.Or(options.SegmentStripes, 4096)
	for from := 0; from < options.Stripes; from += step {
		ref, err := g.write(ctx, txn.Store(), from, min(from+step, options.Stripes))
		if err != nil {
			return txn.End(ctx, err)
		}
		state.Segments = append(state.Segments, ref)
	}
	_, err = txn.Commit(ctx, func(a *commit.Attempt) error {
		a.Next.Definition, a.Next.Index = g.def, state
		return nil
	})
	return txn.End(ctx, err)
}

type generator struct {
	Options
	def         *layout.Definition
	layout      *meta.Layout
	rng         *rand.Rand
	backgrounds [][]uint64
	value       *column.Vector
}

func newGenerator(options Options) (g *generator, err error) {
	bigint := &column.Type{Kind: column.BigInt}
	g = &generator{Options: options, def: &layout.Definition{Key: Key}, rng: rand.New(rand.NewPCG(1, 2)), value: column.NewVector(bigint)}
	schema := &column.Schema{Fields: []column.Field{{Name: Key, Type: bigint}, {Name: Filtered, Type: bigint}, {Name: Plain, Type: bigint}}}
	if options.Partitions > 0 {
		schema.Fields = append(schema.Fields, column.Field{Name: Partition, Type: bigint})
		g.def.Partitions = []layout.Partition{{Name: Partition, Column: Partition}}
	}
	g.def.SetSchema(schema)
	if !options.NoFilters {
		g.def.Bloom = []string{Filtered}
		for range min(backgrounds, options.Stripes) {
			f := bloomlib.New(FilterBytes*8, filterHashes)
			for range filterValues - 1 {
				bloom.Add(f, g.rng.Uint64())
			}
			g.backgrounds = append(g.backgrounds, f.BitSet().Words())
		}
	}
	g.layout, err = meta.NewLayout(&meta.PostScript{Version: meta.Version12, HasMagic: true},
		&meta.Footer{Types: meta.Types(g.def.FileSchema()), Stride: 10_000, Writer: meta.WriterOrcsmith})
	return g, err
}

func (g *generator) write(ctx context.Context, store storage.Store, from, to int) (segment.Ref, error) {
	draft := segment.NewDraft(g.def, "")
	defer draft.Close()
	perPartition := (g.Stripes-1)/max(1, g.Partitions) + 1
	var f *segment.DraftFile
	for i := from; i < to; i++ {
		if f == nil || len(f.Stripes) == stripesPerFile || i%perPartition == 0 {
			f = draft.NewFile()
			f.ID, f.Layout = uint64(i), g.layout
			if g.Partitions > 0 {
				f.Partition = layout.Values{new(strconv.Itoa(i / perPartition))}
			}
			f.Path = fmt.Sprintf("%spart-%08d.orc", layout.Folder(g.def.Partitions, f.Partition), i)
		}
		f.AddStripe(segment.Stripe{StripeInfo: meta.StripeInfo{Offset: f.Size, DataLength: stripeBytes, Rows: stripeRows}}, nil)
		f.Size += stripeBytes
		key, amount := int64(i%perPartition)*keysPerStripe, g.rng.Int64N(1_000_000)
		f.AddBounds(0, between(key, key+keysPerStripe-1))
		f.AddBounds(1, between(0, deviceLimit))
		f.AddBounds(2, between(amount, amount+g.rng.Int64N(1000)))
		if !g.NoFilters {
			f.AddFilter(1, g.filter(i))
		}
	}
	return draft.Write(ctx, store)
}

func between(lo, hi int64) filter.Bounds {
	return filter.Bounds{Min: filter.Int(lo), Max: filter.Int(hi), HasMin: true, HasMax: true, NoNulls: true}
}

func (g *generator) filter(stripe int) []byte {
	f := bloomlib.From(slices.Clone(g.backgrounds[g.rng.IntN(len(g.backgrounds))]), filterHashes)
	g.value.Reset()
	g.value.AppendInt(ValueIn(stripe))
	bloom.Add(f, valuecode.Of(g.value, 0))
	return bloom.AppendPart(nil, f)
}
