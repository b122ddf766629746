package commit

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// checkGuards makes work on rows start again if a hold or an erasure has come since it began.
func (t *Txn) checkGuards(base *snapshot.Snapshot) error {
	var began snapshot.Guards
	if t.Base != nil {
		began = t.Base.Guards
	}
	keepsRows := []string{snapshot.Compact, snapshot.Index, snapshot.Export, snapshot.Vacuum, snapshot.Optimize}
	if began.SameAs(base.Guards) || slices.Contains(keepsRows, t.operation) {
		return nil
	}
	return Overtaken("the table's holds or erased values changed meanwhile")
}
