package sortplan

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/layout"
)

// Layout says how a table's files are cut into stripes.
type Layout string

// The layouts.
const (
	// ScanLayout has large stripes. It is the smallest, and the cheapest for reading some columns of many rows.
	ScanLayout Layout = layout.Scan
	// LookupLayout has small stripes, so that a key costs one request in each partition.
	LookupLayout Layout = layout.Lookup
)

// chooseLayout takes the lookup layout if most queries ask for single keys.
func (p *planner) chooseLayout(context.Context) error {
	switch {
	case p.Layout != "":
		p.plan.Layout, p.plan.LayoutReason = p.Layout, "given"
	case p.Workload == nil || len(p.order) == 0:
		p.plan.Layout, p.plan.LayoutReason = ScanLayout, "the default"
	default:
		key := p.name(p.order[0])
		lookups := p.Workload.use(key).Equality
		p.plan.Layout, p.plan.LayoutReason = LookupLayout, fmt.Sprintf("%d of %d queries ask for single values of %s", lookups, p.Workload.Queries, key)
		if 2*lookups <= p.Workload.Queries {
			p.plan.Layout, p.plan.LayoutReason = ScanLayout, p.plan.LayoutReason+", which is no more than half"
		}
	}
	return nil
}
