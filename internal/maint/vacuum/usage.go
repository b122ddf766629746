package vacuum

import (
	"context"
	"errors"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// usage is what the stored snapshots say of their objects.
type usage struct {
	// lastUse is the last snapshot that needs an object, by identity. It is 0 for an export's
	// objects, since only the newest snapshot decides whether those are needed.
	lastUse map[string]int64
	// oldest is the first snapshot to keep.
	oldest int64
	// served are the catalog's exports that the table has matched within the retention period, so
	// that a client may be reading them. They are by metadata, and include those since replaced.
	served map[string]snapshot.Pin
	// entries are the audit entries of the snapshots that could be read.
	entries map[int64]audit.Entry
}

// history gathers the usage of snapshots. Each try at a commit reads only those that are new, or a
// vacuum would never win against a stream that commits faster than the history can be read.
type history struct {
	usage
	cutoff time.Time
	// read is the last snapshot that has been read.
	read int64
	// lastMatch is by fingerprint.
	lastMatch                                    map[string]int64
	lastOld, lastChange, lastBroken, beforeSwaps int64
	broken                                       error
}

func newHistory(cutoff time.Time) *history {
	return &history{
		usage:  usage{lastUse: make(map[string]int64), served: make(map[string]snapshot.Pin), entries: make(map[int64]audit.Entry)},
		cutoff: cutoff, lastMatch: make(map[string]int64), beforeSwaps: math.MaxInt64,
	}
}

// upTo returns the usage of the snapshots from first to base.
func (h *history) upTo(ctx context.Context, store storage.Store, base *snapshot.Snapshot, first int64) (usage, error) {
	if err := snapshot.Each(ctx, store, base, max(first, h.read+1), h.add); err != nil {
		return usage{}, err
	}
	h.read = base.Number
	// Vacuums do not count as the newest snapshot, or each would leave work for the next.
	u := usage{lastUse: h.lastUse, entries: h.entries, served: maps.Clone(h.served), oldest: max(base.Oldest(), min(h.lastOld+1, h.lastChange, h.beforeSwaps))}
	maps.DeleteFunc(u.served, func(_ string, export snapshot.Pin) bool { return h.lastMatch[export.Fingerprint()] < h.lastOld })
	if h.lastBroken >= u.oldest {
		return u, fault.Data("cannot tell what snapshot %d needs, so nothing is deleted until it is old enough to expire: %w", h.lastBroken, h.broken)
	}
	return u, nil
}

func (h *history) note(names []string, number int64) {
	for _, name := range names {
		h.lastUse[identity(name)] = max(h.lastUse[identity(name)], number)
	}
}

func (h *history) add(number int64, s *snapshot.Snapshot, err error) error {
	if errors.Is(err, fault.ErrData) || errors.Is(err, storage.ErrNotFound) {
		if number > h.lastBroken {
			h.lastBroken, h.broken = number, err
		}
		return nil
	}
	if err != nil {
		return err
	}
	h.entries[number] = audit.Of(s)
	h.note(commit.Needs(s), 0)
	h.note(s.Objects(), number)
	h.note(s.Dropped, number-1)
	h.note(s.Released, 0)
	fingerprint := s.Fingerprint()
	h.lastMatch[fingerprint] = max(h.lastMatch[fingerprint], number)
	served, _ := s.SplitExports()
	for _, export := range served {
		h.served[export.Metadata] = export
	}
	entered, left := swapped(s)
	h.note(entered, 0)
	if h.note(left, number-1); s.Operation == snapshot.Rollback {
		h.note(left, number) // Its index still names them.
	}
	// The time for a change of mind runs from the swap, however old the snapshot before it is.
	if len(s.Swaps) > 0 && s.Time.After(h.cutoff) {
		h.beforeSwaps = min(h.beforeSwaps, number-1)
	}
	if !s.Time.After(h.cutoff) {
		h.lastOld = max(h.lastOld, number)
	}
	if s.Operation != snapshot.Vacuum {
		h.lastChange = max(h.lastChange, number)
	}
	return nil
}

// swapped names the files of a snapshot's swaps as they are named in the folder of replaced files.
func swapped(s *snapshot.Snapshot) (entered, left []string) {
	for _, swap := range s.Swaps {
		for _, f := range swap.In {
			entered = append(entered, strings.TrimPrefix(swap.Kept(f), snapshot.ReplacedFolder))
		}
		for _, f := range swap.Out {
			// Readers know no salt, and so use the earlier copy.
			for _, name := range []string{swap.Kept(f), snapshot.Kept(swap.Folder+f.Name, f.Version)} {
				left = append(left, strings.TrimPrefix(name, snapshot.ReplacedFolder))
			}
		}
	}
	return entered, left
}
