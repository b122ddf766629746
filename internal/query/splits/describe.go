package splits

import (
	"context"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/excerpt"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

// maxPrefetch is the largest excerpt that a reader is told to hold whole.
const maxPrefetch = 32 << 20

// Split is some whole stripes of a file, or some row groups of one stripe.
type Split struct {
	Locations []string           `json:"locations"`
	FileSize  int64              `json:"file_size"`
	Version   string             `json:"version,omitempty"`
	Offset    int64              `json:"offset"`
	Length    int64              `json:"length"`
	RowGroups []int              `json:"row_groups,omitempty"`
	Rows      int64              `json:"rows"`
	Deleted   []byte             `json:"deleted,omitempty"`
	Constants map[string]*string `json:"constants"`
	Excerpt   *Excerpt           `json:"excerpt,omitempty"`
}

// Excerpt is a split as an ORC file of its own.
type Excerpt struct {
	Pieces   []excerpt.Piece `json:"pieces"`
	Prefetch bool            `json:"prefetch"`
}

// Ranges returns how many ranges of the data file the split hands out, and their bytes.
// A reader of whole stripes may skip the columns that it does not want.
func (s *Split) Ranges() (count, bytes int64) {
	if s.Excerpt == nil {
		return 1, s.Length
	}
	for _, piece := range s.Excerpt.Pieces {
		count, bytes = count+min(piece.Length, 1), bytes+piece.Length
	}
	return count, bytes
}

// dataFile is what the splits of one file share.
type dataFile struct {
	common Split
	layout *meta.Layout
	// fields has the position in the file of each wanted column, or -1 for a constant.
	fields []int
}

// fileOf returns a function that describes a stripe's file at its first call.
func (p *planner) fileOf(ctx context.Context, s scan.Stripe) func() (*dataFile, error) {
	return sync.OnceValues(func() (*dataFile, error) {
		indexed := indexOf(s)
		names := []string{s.File.Path, snapshot.Kept(s.File.Path, s.File.Version)}
		if s.File.Version != "" {
			// An engine cannot pin a read to a version, so a changed file must be noticed here.
			found, err := indexed.Find(ctx)
			if err != nil {
				return nil, err
			}
			if found != names[0] {
				slices.Reverse(names)
			}
		}
		f := &dataFile{layout: indexed.File.Layout, common: Split{FileSize: s.File.Size, Version: s.File.Version}}
		for _, name := range names {
			f.common.Locations = append(f.common.Locations, storage.Locate(p.table.Store, name))
		}
		var err error
		f.fields, f.common.Constants, err = p.table.Match(s.File, f.layout.Schema, p.columns)
		return f, err
	})
}

// describe returns a run's split, which has no rows if none can match.
func (p *planner) describe(ctx context.Context, f *dataFile, r run) (Split, error) {
	split, err := p.locate(ctx, f, r)
	if err != nil || split.Rows == 0 || r.stripes[0].File.Deleted == nil {
		return split, err
	}
	lengths, deleted := deletionsOf(r.stripes, split.RowGroups)
	if p.Excerpts && split.Excerpt == nil { // Its rows are all alike, and the client reads none.
		split.Rows -= deleted
	} else {
		split.Deleted = lengths
	}
	return split, nil
}

// locate returns a run's split, with the deleted rows still in it.
func (p *planner) locate(ctx context.Context, f *dataFile, r run) (Split, error) {
	split, infos := f.common, make([]meta.StripeInfo, len(r.stripes))
	for i, s := range r.stripes {
		infos[i] = s.Info
		split.Rows += s.Info.Rows
	}
	last := infos[len(infos)-1]
	split.Offset, split.Length = infos[0].Offset, last.Offset+last.Length()-infos[0].Offset
	withExcerpt := p.Excerpts && len(split.Constants) < len(p.columns)
	if !r.cut {
		if withExcerpt {
			split.Excerpt = &Excerpt{excerpt.Stripes(f.layout, infos, f.fields), r.dense() && split.Length <= maxPrefetch}
		}
		return split, nil
	}
	// The index's filter has passed a small stripe. Those of its few groups would cost a request, and seldom save one.
	stripe := r.stripes[0]
	stripe.Likely = stripe.Likely || stripe.Guesses == scan.AnyGuesses && isSmall(stripe)
	choice, err := p.table.Choose(ctx, stripe, p.columns)
	if err != nil || len(choice.Groups) == 0 {
		return Split{}, err
	}
	if len(choice.Groups) < f.layout.Groups(split.Rows) {
		split.RowGroups = choice.Groups
	}
	if withExcerpt {
		split.Excerpt = new(Excerpt)
		if split.Excerpt.Pieces, split.RowGroups, err = excerpt.Cut(choice.Stripe, f.fields, split.RowGroups, choice.Indexes); err != nil {
			return Split{}, err
		}
		split.Excerpt.Prefetch = excerpt.Size(split.Excerpt.Pieces) <= maxPrefetch
	}
	if stride := int64(f.layout.Stride); split.RowGroups != nil {
		split.Rows = 0
		for _, g := range split.RowGroups {
			split.Rows += min(stride, last.Rows-int64(g)*stride)
		}
	}
	return split, nil
}
