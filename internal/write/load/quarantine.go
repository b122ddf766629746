package load

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
)

// mergeWidth is the fewest objects of bad records that are worth merging.
const mergeWidth = 16

// mergeQuarantine joins the last objects once many are of a like size, since each
// snapshot lists them all. A failure only leaves the list long.
func (l *Load) mergeQuarantine(ctx context.Context, objects []quarantine.Object) []quarantine.Object {
	from := len(objects) - 1
	for records := objects[from].Records; from > 0 && objects[from-1].Records <= 2*records; from-- {
		records += objects[from-1].Records
	}
	if len(objects)-from < mergeWidth {
		return objects
	}
	merged, err := quarantine.Copy(ctx, l.Txn.Store(), l.Txn.Store(), objects[from:], nil)
	if err != nil {
		l.events.warnf("the quarantine's objects are not merged: %v", err)
		return objects
	}
	return slices.Concat(objects[:from], merged)
}
