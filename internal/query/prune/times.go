package prune

import (
	"context"
	"math"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// Times bounds a stripe's times, in seconds on the table's clock. Both ends are included. One that
// the index does not know is the least or the greatest number.
type Times struct {
	File        *segment.File
	First, Last int64
}

// Times returns the bounds of a date or time column in each stripe that has a value. A file's stripes are neighbours.
func (v *View) Times(ctx context.Context, c layout.Column) ([]Times, error) {
	const daySeconds = 24 * 60 * 60
	stripes, err := v.Prune(ctx, filter.All)
	if err != nil {
		return nil, err
	}
	col, zone := v.Schema.Index(c.Name), v.Snapshot.Definition.Clock()
	wall := func(value filter.Value) int64 {
		if c.Type.Kind == column.Date {
			return int64(value.Num.Lo) * daySeconds
		}
		seconds := value.Num.Hi
		if c.Type.Kind == column.Instant {
			seconds, _ = zone.Wall(seconds)
		}
		return seconds
	}
	all := make([]Times, 0, len(stripes))
	for i := range stripes {
		bounds, err := stripes[i].Bounds(ctx, col)
		if err != nil {
			return nil, err
		}
		t := Times{stripes[i].File, math.MinInt64, math.MaxInt64}
		if bounds.HasMin {
			t.First = wall(bounds.Min)
		}
		if bounds.HasMax {
			t.Last = wall(bounds.Max)
		}
		if bounds.HasMax && c.Type.Kind == column.Date {
			t.Last += daySeconds - 1
		}
		// Instants on either side of a clock change may show in the other order.
		if t.First, t.Last = min(t.First, t.Last), max(t.First, t.Last); !bounds.NoValues && stripes[i].Info().Rows > 0 {
			all = append(all, t)
		}
	}
	return all, nil
}
