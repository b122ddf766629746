package edit

import (
	"cmp"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
)

const (
	// tierWidth files of a like size are merged at once, in a partition that still gets rows.
	tierWidth = 8
	// Files of fewer than tinyRows count as alike, since merging them costs next to nothing.
	tinyRows = 16 << 10
	// A partition is settled once it has had the same rows for settleAfter.
	settleAfter = 10 * time.Minute
	// A file is written again for its vector alone once one row in foldShare is deleted.
	foldShare = 5
)

// Tiers makes compactions that follow each other closely cheap. They merge only files of a like
// size, so a row is written again a few times in all. Merging all that overlaps, after each
// small append, would cost the square of a partition's size. The zero value is ready for one table.
type Tiers struct {
	// changed says, by place, how many rows a partition has and since when.
	changed map[string]rowsSince
}

type rowsSince struct {
	rows  int64
	since time.Time
}

// groups returns the sets of a partition's files to merge.
func (t *Tiers) groups(files []*segment.File, def *layout.Definition, now time.Time) (groups [][]*segment.File) {
	place, width := files[0].Place, tierWidth
	if t.changed == nil {
		t.changed = make(map[string]rowsSince)
	}
	var rows int64
	for _, f := range files {
		rows += f.Rows // An update adds a row, although as many stay live.
	}
	if last := t.changed[place]; last.rows != rows {
		t.changed[place] = rowsSince{rows, now}
	} else if now.Sub(last.since) >= settleAfter {
		width = 2
	}
	files = slices.SortedStableFunc(slices.Values(files), func(a, b *segment.File) int { return cmp.Compare(a.Rows, b.Rows) })
	isSmall := func(f *segment.File) bool {
		return float64(f.Size) < smallShare/2*float64(cmp.Or(def.FileSize, layout.DefaultFileSize))
	}
	for len(files) > 0 {
		// A file joins the smaller ones unless it outweighs them all twice.
		n, rows := 1, files[0].Rows
		for ; n < len(files) && isSmall(files[n]) && files[n].Rows <= max(2*rows, tinyRows) && files[n].Rows <= max(tierWidth/2*files[n-1].Rows, tinyRows); n++ {
			rows += files[n].Rows
		}
		if n >= width {
			groups = append(groups, files[:n])
		} else {
			for i, f := range files[:n] {
				if f.Deleted.Rows*foldShare >= f.Rows {
					groups = append(groups, files[i:i+1])
				}
			}
		}
		files = files[n:]
	}
	return groups
}
