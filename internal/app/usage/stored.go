package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	bytesIn = "bytes_in"
	// unknownOwner has the tables whose commits are all from before the audit trail.
	unknownOwner = "(unknown)"
)

func (s *survey) checkOwners() error {
	var names []string
	for _, source := range s.Tables {
		names = append(names, s.names[source.Store.Location()])
	}
	for _, name := range slices.Sorted(maps.Keys(s.Owners)) {
		if !slices.Contains(names, name) {
			return fault.Usage("--owner: %q is none of the named tables (%s)", name, strings.Join(names, ", "))
		}
	}
	return nil
}

func (s *survey) addTable(ctx context.Context, store storage.Store) (Holding, error) {
	h := Holding{Table: s.names[store.Location()], Location: store.Location()}
	latest, err := snapshot.Latest(ctx, store)
	if err != nil {
		return h, err
	}
	trail, err := audit.Read(ctx, store, audit.Options{})
	if err != nil {
		return h, err
	}
	if len(trail.Problems) > 0 {
		s.notef("The audit trail of %s is damaged or has been edited, so its figures are in doubt: run `%s`.", h.Table, fault.Command("orcsmith", "audit", h.Location))
	}
	h.LiveBytes = latest.Index.Totals().Bytes + latest.Index.Size()
	s.addCommits(&h, trail, latest)
	err = store.List(ctx, "", "", func(object storage.Info) error {
		h.Objects, h.FolderBytes = h.Objects+1, h.FolderBytes+object.Size
		return nil
	})
	if err != nil {
		return h, err
	}
	h.MonthlyCost, h.MonthlyExtra = s.Prices.monthly(h.FolderBytes), s.Prices.monthly(max(0, h.FolderBytes-h.LiveBytes))
	return h, s.findUnread(ctx, store, latest.Definition.QuerySchema(), &h)
}

// addCommits charges each load to the team that made it, and each day's last size to the owner.
func (s *survey) addCommits(h *Holding, trail *audit.Trail, latest *snapshot.Snapshot) {
	sizes, maker := map[day]int64{}, ""
	// A writer's clock may be behind, but its commit is still the later one.
	on := dayOf(time.Time{})
	unsized := len(trail.Lost) > 0
	for _, e := range trail.Entries {
		on = max(on, dayOf(e.Time))
		switch {
		case e.Recorded():
			user := cmp.Or(e.User, unknownOwner)
			sizes[on], maker = e.Counts[audit.TableBytes], cmp.Or(maker, user)
			s.add(cell{on, s.teamOf(user), h.Location}, Amounts{BytesIn: e.Counts[bytesIn]})
		case e.Snapshot == latest.Number:
			sizes[on], unsized = h.LiveBytes, true
		default:
			unsized = true
		}
	}
	if unsized {
		s.notef("Some commits of %s have no audit entry, as an older release made them. Their bytes sent in are not counted, and the size is the last one known.", h.Table)
	}
	h.Owner = cmp.Or(s.Owners[h.Table], s.teamOf(maker), unknownOwner)
	if len(sizes) == 0 {
		return
	}
	var size int64
	for d := slices.Min(slices.Collect(maps.Keys(sizes))); d <= s.to; d++ {
		if changed, ok := sizes[d]; ok {
			size = changed
		}
		s.add(cell{d, h.Owner, h.Location}, Amounts{BytesStored: size})
	}
}
