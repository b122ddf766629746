package scan

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/filter"
	"github.com/orcsmith/orcsmith/internal/hotcache"
)

// Indexed is the [Source] of a snapshot whose index is in the hot cache.
type Indexed struct{ View *hotcache.View }

// Stripes implements [Source].
func (s Indexed) Stripes(ctx context.Context, f *filter.Node) ([]Stripe, error) {
	pruned, err := s.View.Prune(ctx, f)
	if err != nil {
		return nil, err
	}
	stripes, keyLookup := make([]Stripe, len(pruned)), s.isKeyLookup(f)
	var file *File
	for i := range pruned {
		p := &pruned[i]
		if file == nil || file.Path != p.File.Path {
			file = FileOf(p.File.Source)
		}
		stripes[i] = Stripe{
			File: file, Number: p.Number, Info: p.Info(), Groups: p.Groups,
			Likely: keyLookup || p.Groups != nil, Filter: p.Reduce(f), Metadata: p,
		}
	}
	return stripes, nil
}

// isKeyLookup reports whether the filter asks for one value of a key that has
// stripe filters. Bounds then find its row group, and no filter there could add much.
func (s Indexed) isKeyLookup(f *filter.Node) bool {
	d := s.View.Snapshot.Definition
	return f.Op == filter.Test && f.Leaf.Points != nil && f.Leaf.Points.Len == 1 &&
		s.View.Schema.Fields[f.Leaf.Column].Name == d.Key && slices.Contains(d.Bloom, d.Key)
}
