package celltext

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
)

// Members returns each member's key, with any comma before it, and its cell.
func Members(fields []column.Field) (keys []string, cells []Cell) {
	for i, f := range fields {
		keys = append(keys, ","[:min(i, 1)]+string(AppendJSONString(nil, []byte(f.Name)))+":")
		cells = append(cells, JSON(f.Type))
	}
	return keys, cells
}

// JSON writes a value so that it loads again as the same type.
func JSON(t *column.Type) Cell {
	plain := Plain(t)
	quoted := func(dst []byte, v *column.Vector, row int) []byte {
		return append(plain(append(dst, '"'), v, row), '"')
	}
	switch {
	case IsText(t):
		return func(dst []byte, v *column.Vector, row int) []byte { return AppendJSONString(dst, v.Bytes(row)) }
	case t.Nested():
		return nestedCell(t)
	case t.Layout() == column.LayoutFloat:
		return func(dst []byte, v *column.Vector, row int) []byte {
			if f := v.Floats[row]; math.IsNaN(f) || math.IsInf(f, 0) {
				return quoted(dst, v, row)
			}
			return plain(dst, v, row)
		}
	case IsNumber(t) || t.Kind == column.Boolean:
		return plain
	default:
		return quoted
	}
}

// nestedCell writes a map as a list of keys and values, since a key can be of any
// type and can repeat, and a union as its tag and value.
func nestedCell(t *column.Type) Cell {
	keys, cells := Members(t.Fields)
	child := func(dst []byte, v *column.Vector, c, row int) []byte {
		if v.Children[c].IsNull(row) {
			return append(dst, "null"...)
		}
		return cells[c](dst, v.Children[c], row)
	}
	object := func(dst []byte, v *column.Vector, row int) []byte {
		dst = append(dst, '{')
		for c, key := range keys {
			dst = child(append(dst, key...), v, c, row)
		}
		return append(dst, '}')
	}
	switch t.Kind {
	case column.Struct:
		return object
	case column.Map:
		keys = []string{`"key":`, `,"value":`}
		return listCell(object)
	case column.List:
		return listCell(func(dst []byte, v *column.Vector, row int) []byte { return child(dst, v, 0, row) })
	default:
		return func(dst []byte, v *column.Vector, row int) []byte {
			tag := int(v.Tags[row])
			dst = append(strconv.AppendInt(append(dst, `{"tag":`...), int64(tag), 10), `,"value":`...)
			return append(child(dst, v, tag, row), '}')
		}
	}
}

// listCell calls element with the list's vector and each row of its children.
func listCell(element Cell) Cell {
	return func(dst []byte, v *column.Vector, row int) []byte {
		dst = append(dst, '[')
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			if i > v.Offsets[row] {
				dst = append(dst, ',')
			}
			dst = element(dst, v, int(i))
		}
		return append(dst, ']')
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendJSONString writes a byte that is not UTF-8 as \udc80 to \udcff, as Python's
// surrogateescape does, so that different values stay different.
func AppendJSONString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			continue
		}
		if _, size := utf8.DecodeRune(text[i:]); size > 1 {
			i += size - 1
			continue
		}
		dst, copied = append(dst, text[copied:i]...), i+1
		switch {
		case shortEscapes[c] != 0:
			dst = append(dst, '\\', shortEscapes[c])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, '\\', 'u', 'd', 'c', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, text[copied:]...), '"')
}
