package vacuum

import (
	"context"
	"errors"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

var errNotSaved = errors.New("the expired snapshots stay until their audit entries are saved")

// expire saves the audit entries of the expired snapshots, and then deletes those. On a full
// disk it takes a few at a time, as each frees more room than its entry needs.
func (p *Plan) expire(ctx context.Context, store storage.Store, newest *snapshot.Snapshot) error {
	rest, stored := p.expired, p.snapshots
	for step := rest.Last - rest.First + 1; rest.First <= rest.Last; {
		part := audit.Span{First: rest.First, Last: min(rest.Last, rest.First+step-1)}
		err := audit.Save(ctx, store, newest, part, p.trail)
		if commit.IsNoRoom(err) && part.First < part.Last {
			step = (part.Last - part.First + 1) / 2
			continue
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errNotSaved, err)
		}
		// Strictly oldest first, which readers and writers rely on.
		for ; len(stored) > 0 && stored[0].Name <= snapshot.Object(part.Last); stored = stored[1:] {
			if err := store.Delete(ctx, stored[0].Name); err != nil {
				return err
			}
		}
		rest.First, step = part.Last+1, 2*step
	}
	return nil
}
