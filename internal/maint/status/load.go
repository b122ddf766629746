package status

import (
	"context"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// searchedCommits bounds the search for a load that the snapshot has no record of.
const searchedCommits = 100

var loads = []string{snapshot.Rewrite, snapshot.Append, snapshot.Overwrite, snapshot.OverwritePartitions, snapshot.Ingest, snapshot.Refresh}

func (c *checker) checkLoad(ctx context.Context) error {
	// Vacuums move a bound, which must not make an accepted finding a new one.
	id := digest(c.latest.Index.Totals().Rows)
	if c.LastLoad = c.latest.Ledger.Feed.Loaded; !c.LastLoad.IsZero() {
		id = digest(c.LastLoad.UnixNano())
	} else if err := c.findLastLoad(ctx); err != nil {
		return err
	}
	// A fact is as fresh as its sources, and a fan-out's rest gets only the odd row.
	def, age := c.latest.Definition, c.Now.Sub(c.LastLoad)
	if age <= c.MaxAge || def.Fact != nil || c.fanOutTable() == source.RestTable {
		return nil
	}
	f := Finding{Check: Load, ID: id, Fix: c.reload()}
	f.Message = fmt.Sprintf("no row has been loaded for %s, since %s%s (--max-age %s)", Span(age), stamp(c.LastLoad), orEarlier(c.LastLoadIsBound), Span(c.MaxAge))
	for topic, mark := range c.latest.Ledger.Feed.Streams {
		if mark.Time.Equal(c.LastLoad) {
			f.Fix = c.restart(topic)
		}
	}
	c.add(f)
	return nil
}

func orEarlier(isBound bool) string {
	if isBound {
		return " or earlier"
	}
	return ""
}

func (c *checker) fanOutTable() string {
	if in := c.latest.Definition.Input; in != nil && in.FanOut != "" {
		return in.FanOutTable
	}
	return ""
}

// findLastLoad looks in the history of a table that an earlier release or another engine has loaded.
func (c *checker) findLastLoad(ctx context.Context) (err error) {
	for s := c.latest; ; {
		mayLoad := slices.Contains(loads, s.Operation) || s.Operation == snapshot.Index && s.Definition.Adopted
		if c.LastLoad = s.Time; s.Number == c.latest.Oldest() || c.latest.Number-s.Number == searchedCommits {
			c.LastLoadIsBound = !mayLoad
			return nil
		}
		parent, err := c.snapshotAt(ctx, s.Number-1)
		if err != nil || mayLoad && parent.Index.Totals() != s.Index.Totals() {
			return err
		}
		s = parent
	}
}
