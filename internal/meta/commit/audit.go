package commit

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/meta/audit"
)

// Count adds n to a count of the commit's audit entry. Each attempt starts from nothing.
func (a *Attempt) Count(name string, n int64) {
	if a.entry.Counts == nil {
		a.entry.Counts = make(map[string]int64)
	}
	a.entry.Counts[name] += n
}

// Describe says in the audit entry what was asked for, unless [audit.WithCondition] has.
func (a *Attempt) Describe(condition string) { a.entry.Condition = condition }

// Vouch allows changes to the texts of earlier audit entries.
func (a *Attempt) Vouch(redactions []audit.Redaction) { a.entry.Redactions = redactions }

func (t *Txn) seal(ctx context.Context, a *Attempt) error {
	link, err := t.linker.After(ctx, t.store, a.Base)
	if err != nil {
		return err
	}
	scrub, failure := t.scrubber(ctx, a.Next)
	if a.entry.Condition != "" {
		a.entry.Condition = scrub(a.entry.Condition)
	}
	if ctx = audit.Scrubbed(ctx, scrub); failure() != nil {
		return failure()
	}
	return a.entry.Seal(ctx, a.Base, a.Next, link)
}
