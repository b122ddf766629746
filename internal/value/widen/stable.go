package widen

import (
	"bytes"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
)

// AppendText spells a value as it stays when its column widens. Stored hashes depend on this spelling.
func AppendText(dst []byte, v *column.Vector, row int) []byte {
	switch t := v.Type; {
	case t.Layout() == column.LayoutBytes:
		return append(dst, v.Bytes(row)...)
	case t.Kind == column.Date:
		return append(strconv.AppendInt(dst, v.Ints[row]*secondsPerDay, 10), ":0"...)
	case t.Layout() == column.LayoutTime:
		return strconv.AppendInt(append(strconv.AppendInt(dst, v.Ints[row], 10), ':'), int64(v.Nanos[row]), 10)
	case t.Kind == column.Float:
		return strconv.AppendFloat(dst, v.Floats[row], 'f', -1, 32)
	case t.Kind == column.Double:
		return strconv.AppendFloat(dst, v.Floats[row], 'f', -1, 64)
	case t.Kind == column.Decimal && t.Scale > 0:
		return bytes.TrimSuffix(bytes.TrimRight(v.Format(dst, row), "0"), []byte("."))
	}
	return v.Format(dst, row)
}
