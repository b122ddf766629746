package commit

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// checkGuards makes work on rows start again if a hold or an erasure has come since it began.
func (t *Txn) checkGuards(base *snapshot.Snapshot) error {
	var began snapshot.Guards
	if t.Base != nil {
		began = t.Base.Guards
	}
	keepsRows := []string{snapshot.Compact, snapshot.Index, snapshot.Export, snapshot.Vacuum, snapshot.Optimize, snapshot.Redact, snapshot.Accept}
	if began.SameAs(base.Guards) || slices.Contains(keepsRows, t.operation) {
		return nil
	}
	return Overtaken("the table's holds or erased values changed meanwhile")
}

// followColumns renames the columns in next's guards, and refuses a definition that would undo a hold.
func followColumns(base, next *snapshot.Snapshot) (err error) {
	if base != nil && base.Definition != next.Definition {
		next.Guards, err = next.Follow(base.Definition, next.Definition)
	}
	return err
}

// scrubber returns what takes erased values out of an audit entry's texts. It reads the
// values only if it is called, as most commits have no text.
func (t *Txn) scrubber(ctx context.Context, next *snapshot.Snapshot) (scrub func(string) string, failure func() error) {
	var erased guard.Erased
	var err error
	return func(text string) string {
		if erased == nil {
			erased, err = guard.ReadErased(ctx, t.store, next.Erased)
		}
		return erased.Scrub(text)
	}, func() error { return err }
}
