package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// findUnread names the large columns that no logged query read. It names none on no evidence.
func (s *survey) findUnread(ctx context.Context, store storage.Store, schema *column.Schema, h *Holding) error {
	r := cmp.Or(s.seen[h.Location], new(reads))
	if h.Queries, h.BlindQueries = r.queries, r.blind; !s.Columns {
		return nil
	}
	if r.blind > 0 {
		h.Doubts = append(h.Doubts, fmt.Sprintf("requests of Iceberg clients or for prune may have led to reads of any column (%d in the logs)", r.blind))
	}
	if r.queries == 0 {
		h.Doubts = append(h.Doubts, "no logged query of these days names a column, so the logs cannot tell which are unread")
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.columns)) {
		if schema.Index(name) < 0 {
			h.Doubts = append(h.Doubts, fmt.Sprintf("queries read %q, which is gone, and may be here under a new name", name))
		}
	}
	sizes, err := table.Inspect(ctx, store, table.InspectOptions{})
	if err != nil {
		return err
	}
	h.Unread = []Column{}
	for _, c := range sizes.Columns {
		bytes := c.DataBytes + c.RowIndexBytes + c.FilterBytes
		// Old files may still hold a column that the table has dropped.
		if share := float64(bytes) / float64(max(sizes.Bytes, 1)); !r.columns[c.Name] && share >= s.MinShare && schema.Index(c.Name) >= 0 {
			h.Unread = append(h.Unread, Column{c.Name, bytes, share, s.Prices.monthly(bytes), roleOf(c.Name, sizes.Table)})
		}
	}
	slices.SortStableFunc(h.Unread, func(a, b Column) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return nil
}

func roleOf(name string, t *table.SnapshotSummary) string {
	switch {
	case name == t.Key:
		return "key"
	case slices.Contains(t.RecordKey, name):
		return "record key"
	case name == t.Precombine:
		return "precombine"
	case slices.ContainsFunc(t.PartitionBy, func(p string) bool { return strings.HasSuffix(p, "("+name+")") }):
		return "partition"
	case slices.Contains(t.Sort, name):
		return "sort"
	default:
		return ""
	}
}
