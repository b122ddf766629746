package pipeline

import (
	"maps"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// fitWidened settles the columns that the input has widened or added. The table's own lead
// final. A widened one gets a roomy type, and loses its bloom filter if ORC has none for that.
func fitWidened(table *layout.Definition, final *shape.Shape) {
	if len(table.Columns) == 0 {
		return
	}
	var ids icebergIDs
	for _, c := range table.Columns {
		ids.note(c.Type)
	}
	for i := range final.Forms {
		form := &final.Forms[i]
		if i >= len(table.Columns) {
			form.Type = ids.follow(nil, form.Type)
			continue
		}
		c := table.Columns[i]
		if form.Type.Equal(c.Type) {
			continue
		}
		if form.Type = ids.follow(c.Type, widen.Roomy(c.Type, form.Type)); !orcwriter.SupportsBloom(form.Type) {
			table.Bloom = slices.DeleteFunc(slices.Clone(table.Bloom), func(name string) bool { return name == c.Name })
		}
	}
}

// icebergIDs numbers the fields of a table that began as files of Iceberg's. Its readers
// need an id on every field of a file or on none, so a mixed table could never be exported.
type icebergIDs struct{ last int }

func (ids *icebergIDs) note(t *column.Type) {
	if id, err := strconv.Atoi(t.Attributes[meta.IcebergID]); err == nil {
		ids.last = max(ids.last, id)
	}
	for _, member := range t.Fields {
		ids.note(member.Type)
	}
}

// follow returns t with the ids of was, which is nil for a new field.
func (ids *icebergIDs) follow(was, t *column.Type) *column.Type {
	var id string
	if was != nil {
		id = was.Attributes[meta.IcebergID]
	} else if ids.last > 0 {
		ids.last++
		id = strconv.Itoa(ids.last)
	}
	numbered := *t
	if id != t.Attributes[meta.IcebergID] {
		numbered.Attributes = map[string]string{}
		maps.Copy(numbered.Attributes, t.Attributes)
		if numbered.Attributes[meta.IcebergID] = id; id == "" {
			delete(numbered.Attributes, meta.IcebergID)
		}
	}
	// A struct's new members come last.
	numbered.Fields = slices.Clone(t.Fields)
	for i, member := range t.Fields {
		var before *column.Type
		if was != nil && i < len(was.Fields) {
			before = was.Fields[i].Type
		}
		numbered.Fields[i].Type = ids.follow(before, member.Type)
	}
	return &numbered
}
