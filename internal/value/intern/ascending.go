package intern

import (
	"bytes"

	"github.com/orcsmith/orcsmith/column"
)

// CodeAscending is like [Table.Code], but hashes nothing for as long as the strings come in
// ascending order, as a sorted key's do. A table that takes this call must take no other that adds.
func (t *Table) CodeAscending(text []byte) int32 {
	if t.unordered {
		return t.Code(text)
	}
	order := 1
	if n := t.dict.Len(); n > 0 {
		order = bytes.Compare(text, t.dict.At(n-1))
	}
	if order < 0 {
		t.hashAll()
		return t.Code(text)
	}
	if order > 0 {
		t.dict.Append(text)
	}
	return int32(t.dict.Len() - 1)
}

func (t *Table) hashAll() {
	sorted := *t.dict
	*t.dict, t.unordered = column.Strings{}, true
	for code := range sorted.Len() {
		t.Code(sorted.At(code))
	}
}
