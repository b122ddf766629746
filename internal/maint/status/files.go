package status

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/meta/ledger"
)

// checkFiles finds the input that has been seen and is not among the rows.
func (c *checker) checkFiles(ctx context.Context, troubles *ledger.Troubles) error {
	if records := c.latest.Quarantined(); records > 0 {
		c.add(Finding{
			Check: Quarantine, ID: digest(c.latest.Quarantine), Level: failedIf(records > c.MaxQuarantined),
			Message: fmt.Sprintf("the quarantine has %s (--max-quarantined %d): write them out, mend them, and append that folder", countOf(records, "bad record"), c.MaxQuarantined),
			Fix:     c.command("quarantine", "--to", fmt.Sprintf("mend-%d", c.latest.Number), "--clear"),
		})
	}
	// This alone grows with the number of source files.
	if c.skips(SetAside) && c.skips(Changed) {
		return nil
	}
	entries, err := troubles.Find(ctx, c.ledger, c.latest.Ledger)
	for _, entry := range entries {
		if entry.Status == ledger.SetAside {
			c.SetAside++
			c.add(c.setAside(entry))
		} else {
			c.Changed++
			c.add(c.changed(entry))
		}
	}
	return err
}

func (c *checker) setAside(entry ledger.Entry) Finding {
	when := fmt.Sprintf("by snapshot %d", entry.Snapshot)
	if !entry.Time.IsZero() {
		when = "at " + stamp(entry.Time)
	}
	return Finding{
		Check: SetAside, ID: digest(entry.File, entry.Size, entry.Version), File: entry.File,
		Message: fmt.Sprintf("%s was set aside %s, and must be mended, or accepted if its rows came in another file: %s", entry.File, when, entry.Note),
		Fix:     c.loading("ingest", []string{entry.File}, "--retry-set-aside"),
	}
}

func (c *checker) changed(entry ledger.Entry) Finding {
	change := entry.Changed
	f := Finding{
		Check: Changed, ID: digest(entry.File, change.Size, change.Version), File: entry.File,
		Message: fmt.Sprintf("%s was found changed at %s, and that version is not loaded", entry.File, stamp(change.Time)),
	}
	switch {
	case change.Note != "":
		f.Message += ": " + change.Note
	case c.latest.Definition.CDC != nil:
		// Change events cannot be taken back, and repeated ones do no harm.
		f.Fix = c.loading("rewrite", []string{entry.File}, "--append")
	default:
		f.Fix = c.loading("ingest", []string{entry.File}, "--replace-changed")
	}
	return f
}
