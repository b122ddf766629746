package textcol

import (
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

// fewDictionaries may take fewDictionariesBytes together, however low the limit.
const fewDictionaries, fewDictionariesBytes = 32, 2 << 20

// BoundDictionaries keeps the dictionaries of one worker's columns to about limit bytes
// in all, by giving up those that take more than an equal share. Call it between blocks.
func BoundDictionaries(columns []*Builder, limit int) {
	if len(columns) > budget.WideColumns {
		for _, b := range columns {
			b.giveUpDictionary()
		}
		return
	}
	total, count := 0, 0
	for _, b := range columns {
		if b.strings.table != nil || b.strings.full {
			total, count = total+b.strings.memory(), count+1
		}
	}
	if count <= fewDictionaries {
		// These may be large, and the sorter keeps a copy of each.
		limit = max(limit/2, fewDictionariesBytes)
	}
	for _, b := range columns {
		if memory := b.strings.memory(); total > limit && memory > limit/count {
			total -= memory
			b.giveUpDictionary()
		}
	}
}

func (d *dictionary) memory() int {
	if d.table == nil {
		return 0
	}
	return d.table.Memory()
}

func (b *Builder) giveUpDictionary() {
	if b.strings.full {
		return
	}
	b.strings = dictionary{full: true}
	coded.DropDictionary(b.vector)
}
