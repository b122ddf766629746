package load

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// findings are what a change knows of the deliveries that it brings, and of those that it displaces.
type findings struct {
	// sources are the change's entries for the files that it loads.
	sources []ledger.Entry
	// unlisted means that some of its rows come from none of them.
	unlisted bool
	drift    []*drift

	// overwritten names the partitions that lose all their rows, and overwrittenRows counts those.
	overwritten     map[string]bool
	overwrittenRows int64
	// withdrawn are the earlier versions that a [Correction] takes out.
	withdrawn []ledger.Entry
	// warnings are for after the commit.
	warnings []string
}

// review judges what the intakes held, and completes their ledger entries.
func (l *Load) review(c *change, intakes []Intake, result *Result) error {
	deliveries := deliveriesOf(intakes)
	c.drift = l.findDrift(deliveries, c.definition)
	if err := l.refuseDrift(c.drift); err != nil {
		return err
	}
	if err := l.refuseLostGuards(c.definition); err != nil {
		return err
	}
	spreads := make(map[string]spread, len(deliveries))
	for _, d := range deliveries {
		spreads[d.name] = d.Spread
	}
	var listed int64
	c.sources = c.Entries[:len(result.Sources)]
	for i, entry := range c.sources {
		if names := spreads[entry.File].under(c.definition); names != "" {
			c.sources[i].Partitions, c.sources[i].Scheme = names, schemeOf(c.definition)
		}
		c.sources[i].Zone = c.definition.Clock().String()
		listed += entry.Written
	}
	c.unlisted = listed != result.Rows
	return nil
}

// settleEarlier brings the next snapshot's ledger and quarantine up to date with what the
// change does to earlier deliveries. The change's own entries are added later, and count over these.
func (l *Load) settleEarlier(ctx context.Context, a *commit.Attempt, c *change) (err error) {
	next := a.Next
	earlier, err := l.earlierVersions(ctx, next.Ledger, c)
	if err != nil {
		return err
	}
	switch operation := l.Settings.Operation; {
	case a.Base == nil, operation == snapshot.Overwrite:
		next.Ledger.Complete = true
	case len(earlier) > 0:
		// An entry describes one version of a file, and the rows of the last may stay.
		next.Ledger.Complete = false
	}
	next.Ledger.Complete = next.Ledger.Complete && !c.unlisted && !l.origins.hasSelf()
	if next.Quarantine, err = l.withoutWithdrawn(ctx, next.Quarantine, c.withdrawn); err != nil {
		return err
	}
	return l.restateOverwritten(ctx, a, c, earlier)
}

// earlierVersions returns the entries that the change's own will replace, and whose rows it does not withdraw.
func (l *Load) earlierVersions(ctx context.Context, state ledger.State, c *change) (earlier []ledger.Entry, err error) {
	if l.Settings.Operation == snapshot.Ingest {
		return nil, nil
	}
	recorded, err := l.Ledger.Files(ctx, state, filesOf(c.sources))
	for _, now := range c.sources {
		if entry := recorded[now.File]; entry.HasRows() {
			earlier = append(earlier, entry)
		}
	}
	return earlier, err
}

func filesOf(entries []ledger.Entry) []string {
	files := make([]string, len(entries))
	for i, entry := range entries {
		files[i] = entry.File
	}
	return files
}

// announce tells the user what a commit has changed besides adding rows.
func (l *Load) announce(c *change, committed *snapshot.Snapshot) {
	l.warnOfDrift(c.drift, committed.Number)
	l.warnOfNewFlags(committed)
	for _, warning := range c.warnings {
		l.events.warnf("%s", warning)
	}
}
