package edit

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// setChanges keeps a table of change events able to take more, unless it loses its record key.
func (r *redefinition) setChanges() error {
	switch {
	case r.old.CDC == nil:
		return nil
	case len(r.next.RecordKey) == 0:
		r.next.CDC = nil
		r.note("change events: no longer taken")
		return nil
	case !slices.Equal(r.surviving(r.old.RecordKey), r.next.RecordKey), r.next.Precombine != layout.PositionColumn:
		return fault.Usage("change events are applied by the table's record key and its column %s, which cannot change: to stop following them, give --record-key none", layout.PositionColumn)
	}
	return r.next.CheckFollows(r.old)
}
