package status

import (
	"context"
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/write/fact"
)

// Source is table.SourceStatus.
type Source struct {
	Location          string
	Reflected, Newest int64
	StaleSince        time.Time
}

func (c *checker) checkFact(ctx context.Context) error {
	if c.latest.Definition.Fact == nil || c.skips(Fact) && c.skips(Erasure) {
		return nil
	}
	sources, err := fact.Stale(ctx, c.Open, c.store, c.latest)
	for _, s := range sources {
		c.Sources = append(c.Sources, Source{s.Location, s.Reflected, s.Newest, s.Since})
		age := c.Now.Sub(s.Since)
		f := Finding{Check: Fact, ID: digest(s.Location, s.Reflected), Level: failedIf(age >= c.MaxFactLag), Fix: fault.Command("orcsmith", "fact", "refresh", c.store.Location())}
		switch {
		case s.Missing:
			f.Fix = ""
			f.Message = fmt.Sprintf("its source %s is no longer a table: put that back, or give the fact another query with `orcsmith fact create --overwrite`", s.Location)
		case s.Erased:
			f.Check, f.Level, f.Message = Erasure, Failed, fmt.Sprintf("the fact may still have rows that were erased from %s", s.Location)
		case s.Since.IsZero():
			continue
		case s.Expired:
			f.Message = fmt.Sprintf("the fact may be stale: a vacuum has expired snapshot %d of %s, which it reflects, so the refresh will be a full one", s.Reflected, s.Location)
		default:
			f.Message = fmt.Sprintf("the fact has been stale for %s: it reflects snapshot %d of %s, which changed at %s (--max-fact-lag %s)",
				Span(age), s.Reflected, s.Location, stamp(s.Since), Span(c.MaxFactLag))
		}
		c.add(f)
	}
	return err
}
