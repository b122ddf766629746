package shape

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/widen"
)

// Convert appends every row of src to dst. It is safe for concurrent use.
type Convert func(dst, src *column.Vector) error

// Converter returns the function that brings values held in one form into the
// form that [Unify] or [Likely] gave their column. It is nil if the values are
// the same in both.
func Converter(from, to Form) Convert {
	if from.Type.Equal(to.Type) {
		return nil
	}
	return widen.Append
}

func settle(parts []part, _ bool) (Form, error) {
	t, err := joinTypes(parts)
	return Form{Name: parts[0].Name, Type: t}, err
}
