package audit

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// parallelReads is how many snapshots are fetched at once.
const parallelReads = 16

// Link ties an entry to the trail before it.
type Link struct {
	// Follows is the number of the entry before, and Previous its hash. Commits of an older release may lie between.
	Follows  int64  `json:"follows,omitempty"`
	Previous string `json:"previous,omitempty"`
	// Lost are all the snapshots that an older release's vacuum has expired, as that saves no entry.
	Lost []Span `json:"lost,omitempty"`
}

// Linker finds the link for a snapshot's successor. It remembers what it has read, so that
// a writer that loses a race reads only what is new. The zero value is ready.
type Linker struct {
	// last is the newest snapshot with an entry, of those up to searched.
	last     *snapshot.Snapshot
	searched int64
}

// After makes no request unless an older release committed base, which may be nil.
func (l *Linker) After(ctx context.Context, store storage.Store, base *snapshot.Snapshot) (Link, error) {
	if base == nil {
		return Link{}, nil
	}
	if err := l.search(ctx, store, base); err != nil {
		return Link{}, err
	}
	var link Link
	expired := Span{1, base.Oldest() - 1}
	if l.last != nil {
		e := Of(l.last)
		link, expired.First = Link{l.last.Number, e.Hash, e.Lost}, l.last.Oldest()
	}
	if expired.length() <= 0 {
		return link, nil
	}
	archives, err := listArchives(ctx, store)
	link.Lost = union(link.Lost, expired.without(spansOf(archives)))
	return link, err
}

// search goes back from base to the newest kept snapshot that has an entry.
func (l *Linker) search(ctx context.Context, store storage.Store, base *snapshot.Snapshot) error {
	found, floor := base, max(base.Oldest(), l.searched+1)
	if !hasEntry(base) {
		found = nil
	}
	for next, width := base.Number-1, int64(1); found == nil && next >= floor; next, width = next-width, min(2*width, parallelReads) {
		batch := make([]*snapshot.Snapshot, min(width, next-floor+1))
		var group errgroup.Group
		for i := range batch {
			group.Go(func() (err error) {
				// Damage is for a check to report, and must not stop commits.
				if batch[i], err = snapshot.Read(ctx, store, next-int64(i)); isDamage(err) {
					return nil
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, s := range batch {
			if found == nil && s != nil && hasEntry(s) {
				found = s
			}
		}
	}
	if l.searched = base.Number; found != nil {
		l.last = found
	} else if l.last != nil && l.last.Number < base.Oldest() {
		l.last = nil
	}
	return nil
}

func hasEntry(s *snapshot.Snapshot) bool {
	e := Of(s)
	return e.Recorded()
}

func isDamage(err error) bool {
	return errors.Is(err, fault.ErrData) || errors.Is(err, storage.ErrNotFound)
}
