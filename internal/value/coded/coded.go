// Package coded measures and expands the text that dictionary codes stand for. A small batch of codes
// may become gigabytes once it loses its dictionaries.
package coded

import "github.com/orcsmith/orcsmith/column"

// InPieces calls visit with consecutive parts of a batch, so small that their dictionary
// codes stand for a few megabytes of text, or else of one row.
func InPieces(batch *column.Batch, visit func(*column.Batch) error) error {
	const leastLimit, limitPerColumn = 4 << 20, 2 << 10
	limit := int64(max(leastLimit, limitPerColumn*len(batch.Columns)))
	if batch.Len <= 1 || mostBytes(batch) <= limit || Bytes(batch) <= limit {
		return visit(batch)
	}
	if err := InPieces(batch.Slice(0, batch.Len/2), visit); err != nil {
		return err
	}
	return InPieces(batch.Slice(batch.Len/2, batch.Len), visit)
}

// mostBytes is a bound of [Bytes] that looks at no row of a top-level column with a small dictionary.
func mostBytes(batch *column.Batch) (total int64) {
	for c, v := range batch.Columns {
		if v.Dict != nil {
			total += int64(v.Len) * int64(longestEntry(v))
		} else {
			total += textBytes(batch.Columns[c:c+1], 0, batch.Len)
		}
	}
	return total
}

// Bytes returns the length of the strings that a batch holds as codes, at any depth.
func Bytes(batch *column.Batch) int64 { return textBytes(batch.Columns, 0, batch.Len) }

func textBytes(vectors []*column.Vector, from, to int) (total int64) {
	if from == to {
		return 0
	}
	for _, v := range vectors {
		switch {
		case v.Dict != nil:
			for i, code := range v.Codes[from:to] {
				if !v.IsNull(from + i) {
					total += int64(v.Dict.Offsets[code+1] - v.Dict.Offsets[code])
				}
			}
		case v.Type.Layout() == column.LayoutList:
			total += textBytes(v.Children, int(v.Offsets[from]), int(v.Offsets[to]))
		default:
			total += textBytes(v.Children, from, to)
		}
	}
	return total
}

// IsLarge reports whether a dictionary no longer stays in the CPU's cache, so that a reader should give plain strings.
func IsLarge(dict *column.Strings) bool {
	const maxEntries, maxBytes = 32 << 10, 512 << 10
	return dict.Len() > maxEntries || len(dict.Data) > maxBytes
}
