package extsort

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/intern"
)

// recoder gives one column's strings, from many dictionaries, the codes of one.
type recoder struct {
	table *intern.Table
	// A remap is dropped once a whole batch has gone by without its dictionary.
	remaps, older map[*column.Strings]*intern.Remap
	frozen        *column.Strings
}

// startBatch empties the dictionary if it has outgrown limit bytes.
func (r *recoder) startBatch(limit int) {
	if r.table == nil || r.table.Memory() > limit {
		*r = recoder{table: intern.New()}
	}
	r.older, r.remaps = r.remaps, map[*column.Strings]*intern.Remap{}
}

// appendCodes appends the codes of v, which has a dictionary.
func (r *recoder) appendCodes(dst []int32, v *column.Vector) []int32 {
	remap := r.remaps[v.Dict]
	if remap == nil {
		if remap = r.older[v.Dict]; remap == nil {
			remap = &intern.Remap{}
		}
		r.remaps[v.Dict] = remap
	}
	return remap.Append(dst, r.table, v)
}

// snapshot returns the dictionary as it is now, which other goroutines may read
// while this one adds to it.
func (r *recoder) snapshot() *column.Strings {
	if r.frozen == nil || r.frozen.Len() != r.table.Len() {
		r.frozen = new(*r.table.Dict())
	}
	return r.frozen
}
