package scan

import (
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// fewGuesses is a [Stripe.Guesses] that allows for a value's row group and three false
// positives. Fetching more would take longer than the round trip that it saves.
const fewGuesses = 4

// fewStripes have all their requests in flight at once. With more, wrong guesses would only hold up the right ones.
const fewStripes = maxRequests / 32

// AnyGuesses is the [Stripe.Guesses] of a search for keys, whose row groups the bounds alone find.
const AnyGuesses = math.MaxInt

// Indexed is the [Source] of a snapshot whose index is in the hot cache.
type Indexed struct {
	View *prune.View
	// Remote is set by a query that reads the stripes itself, from an object store. See [prune.View.PruneToRead].
	Remote bool
}

// Stripes implements [Source].
func (s Indexed) Stripes(ctx context.Context, f *filter.Node) ([]Stripe, error) {
	find := s.View.Prune
	if s.Remote {
		find = s.View.PruneToRead
	}
	pruned, err := find(ctx, f)
	if err != nil {
		return nil, err
	}
	deleted, err := s.View.DeletedIn(ctx, prune.MarkedFiles(pruned))
	if err != nil {
		return nil, err
	}
	return s.Describe(pruned, f, deleted), nil
}

// Describe returns the stripes that pruning with f has left, for a scan. deleted has, by path, the rows to leave out.
func (s Indexed) Describe(pruned []prune.Stripe, f *filter.Node, deleted map[string]*roaring64.Bitmap) []Stripe {
	stripes := make([]Stripe, len(pruned))
	likely, guesses := s.trustIn(f)
	if guesses == fewGuesses && len(pruned) > fewStripes {
		guesses = 0
	}
	var file *File
	var first int64
	passed := 0 // the stripes of the file that first counts
	for i := range pruned {
		p := &pruned[i]
		if file == nil || file.Path != p.File.Path {
			file, first, passed = FileOf(p.File.Source), 0, 0
			file.Deleted = deleted[file.Path]
		}
		for ; passed < p.Number; passed++ {
			first += p.File.Stripes[passed].Rows
		}
		stripes[i] = Stripe{
			File: file, Number: p.Number, First: first, Info: p.Info(), Layout: p.File.Layout, Whole: p.Whole(), Groups: p.Groups,
			Likely: likely || p.Groups != nil, Guesses: guesses, Filter: p.Reduce(f), Metadata: p,
		}
		if p.Groups != nil {
			stripes[i].Guesses = AnyGuesses // a lookup index is exact
		}
	}
	return slices.DeleteFunc(stripes, Stripe.allDeleted)
}

// trustIn returns the Likely and Guesses of the stripes that pruning left. They are set
// only if f asks for single values of a column that has bloom filters.
func (s Indexed) trustIn(f *filter.Node) (likely bool, guesses int) {
	if f.Op != filter.Test || f.Leaf.Points == nil {
		return false, 0
	}
	switch d, name := s.View.Snapshot.Definition, s.View.Schema.Fields[f.Leaf.Column].Name; {
	case !slices.Contains(d.Bloom, name):
		return false, 0
	case name == d.Key:
		// Bounds find each key's row group. For one key, no filter there could add much.
		return f.Leaf.Points.Len == 1, AnyGuesses
	default:
		return false, fewGuesses
	}
}
