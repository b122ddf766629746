package verify

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/meta/audit"
)

// checkTrail checks the audit chain, and says nothing more of an object that is known to be damaged.
func (v *verifier) checkTrail(ctx context.Context) error {
	trail, err := audit.Read(ctx, v.store, audit.Options{Keep: func(*audit.Entry) bool { return false }})
	if err != nil {
		return err
	}
	known := make(map[string]bool)
	for _, finding := range v.report.Damaged {
		known[finding.Object] = true
	}
	for _, p := range trail.Problems {
		switch {
		case p.Expired:
			v.report.Warnings = append(v.report.Warnings, Finding{p.Object, "audit " + p.String()})
		case !known[p.Object]:
			v.damaged(p.Object, "audit %s", p.String())
		}
	}
	return nil
}
