package widen

import (
	"bytes"

	"github.com/orcsmith/orcsmith/column"
)

// AppendUnpadded adds the text of src without its trailing spaces, which do not count in a char.
func AppendUnpadded(dst, src *column.Vector) {
	for i := range src.Len {
		if src.IsNull(i) {
			dst.AppendNulls(1)
		} else {
			dst.AppendBytes(bytes.TrimRight(src.Bytes(i), " "))
		}
	}
}
