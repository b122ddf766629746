package source

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/value/intern"
)

// dictionaries give the strings of ORC and Parquet files the form that the parser gives those of a text: codes
// for as long as a column has few values, and then plain strings. A file's own choice is no guide. Its writer may
// use no dictionary for three values, or one in each row group for a column that has millions.
type dictionaries struct {
	byName map[string]*dictionary
	// memory is that of all tables.
	memory int
	spans  []spelling.Span
}

type dictionary struct {
	// table is nil once it has been given up.
	table  *intern.Table
	remap  intern.Remap
	vector column.Vector
}

// apply returns the rows of v, which last until the next call for that name.
// Together, the tables may take as much as a few chunks.
func (all *dictionaries) apply(name string, v *column.Vector, chunkBytes int) *column.Vector {
	const chunks = 3
	d := all.named(name)
	if d.table != nil {
		before := d.table.Memory()
		few := all.encode(d, v)
		all.memory += d.table.Memory() - before
		if limit := chunks * chunkBytes; few && (all.memory <= limit || d.table.Memory() <= limit/len(all.byName)) {
			return &d.vector
		}
		all.memory -= d.table.Memory()
		*d = dictionary{}
	}
	if v.Dict == nil {
		return v
	}
	return coded.SpellOut(&d.vector, v)
}

func (all *dictionaries) named(name string) *dictionary {
	if d := all.byName[name]; d != nil {
		return d
	}
	// So many names can only be those of earlier files.
	if all.byName == nil || len(all.byName) > 2*budget.WideColumns {
		all.byName, all.memory = map[string]*dictionary{}, 0
	}
	d := &dictionary{table: intern.New()}
	all.byName[name], all.memory = d, all.memory+d.table.Memory()
	return d
}

// encode fills d's vector with codes, and reports whether the values are still few.
func (all *dictionaries) encode(d *dictionary, v *column.Vector) bool {
	out := &d.vector
	out.Reset()
	out.Type, out.Len, out.Dict, out.Valid = v.Type, v.Len, d.table.Dict(), append(out.Valid, v.Valid...)
	if v.Dict != nil {
		out.Codes = d.remap.Append(out.Codes, d.table, v)
		return !coded.IsLarge(out.Dict)
	}
	const step = 1024
	out.Codes, all.spans = slices.Grow(out.Codes, v.Len)[:v.Len], slices.Grow(all.spans[:0], step)
	for from := 0; from < v.Len && !coded.IsLarge(out.Dict); from += step {
		spans, offsets := all.spans[:min(step, v.Len-from)], v.Strings.Offsets[from:]
		for i := range spans {
			spans[i] = spelling.Span{Start: offsets[i], Len: offsets[i+1] - offsets[i]}
		}
		// A null's length goes from 0 to spelling.Null.
		for i := 0; len(v.Valid) > 0 && i < len(spans); i++ {
			spans[i].Len -= int32(^v.Valid[(from+i)>>3] >> (i & 7) & 1)
		}
		intern.Codes(d.table, out.Codes[from:], v.Strings.Data, spans)
	}
	return !coded.IsLarge(out.Dict)
}
