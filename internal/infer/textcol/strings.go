package textcol

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/value/intern"
)

// dictionary adds text to vectors as codes, for as long as values are few.
type dictionary struct {
	table *intern.Table
	full  bool
}

// attach makes an empty vector use the dictionary, unless that is full.
func (d *dictionary) attach(v *column.Vector) {
	if v.Len > 0 || d.full {
		return
	}
	if d.table == nil {
		d.table = intern.New()
	}
	v.Dict = d.table.Dict()
}

func (d *dictionary) add(v *column.Vector, values Values) {
	if d.attach(v); v.Dict == nil {
		addPlain(&v.Strings, values)
		extend(v, values.Spans, values.HasNulls)
		return
	}
	v.Codes = slices.Grow(v.Codes, len(values.Spans))[:v.Len+len(values.Spans)]
	intern.Codes(d.table, v.Codes[v.Len:], values.Data, values.Spans)
	extend(v, values.Spans, values.HasNulls)
	if coded.IsLarge(v.Dict) {
		*d = dictionary{full: true}
		coded.DropDictionary(v)
	}
}

func addPlain(dst *column.Strings, values Values) {
	// A short value is copied with what follows it, in fixed moves.
	const move = 32
	total := move
	for _, s := range values.Spans {
		total += int(max(s.Len, 0))
	}
	if len(dst.Offsets) == 0 {
		dst.Offsets = append(dst.Offsets, 0)
	}
	first, end := len(dst.Offsets), int32(len(dst.Data))
	dst.Offsets = slices.Grow(dst.Offsets, len(values.Spans))[:first+len(values.Spans)]
	offsets, data := dst.Offsets[first:], slices.Grow(dst.Data, total)[:len(dst.Data)+total]
	for i, s := range values.Spans {
		if s.Len <= move {
			to, from := (*[move]byte)(data[end:]), (*[move]byte)(values.Data[s.Start:])
			*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = *(*[16]byte)(from[:]), *(*[16]byte)(from[16:])
		} else {
			copy(data[end:], s.Of(values.Data))
		}
		end += max(s.Len, 0)
		offsets[i] = end
	}
	dst.Data = data[:end]
}
