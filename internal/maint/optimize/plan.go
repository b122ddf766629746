package optimize

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
)

const (
	// planSampleBytes is the most of one partition that planning reads.
	planSampleBytes = 64 << 20
	// New files are merged with optimized ones once they are 1/mergeShare of the folder.
	mergeShare = 5
)

// storedPlan returns nil for a lake that was never optimized.
func (r *run) storedPlan() *layout.LakePlan {
	if r.base == nil {
		return nil
	}
	return r.base.Definition.Optimized
}

// askedOverStored returns the lake's plan with the user's choices. It may still be open.
func (r *run) askedOverStored() layout.LakePlan {
	plan, asked := layout.LakePlan{}, r.Asked
	if stored := r.storedPlan(); stored != nil {
		plan = *stored
		// A stored plan is whole, but JSON has dropped its empty lists.
		plan.Sort, plan.Bloom = append([]string{}, plan.Sort...), append([]string{}, plan.Bloom...)
	}
	if asked.Key != "" && !strings.EqualFold(asked.Key, plan.Key) || r.Workload != nil {
		plan.Key, plan.Sort, plan.Bloom = asked.Key, nil, nil
	}
	if asked.Sort != nil {
		plan.Key = cmp.Or(plan.Key, cmp.Or(asked.Sort...))
		plan.Sort = asked.Sort
		if plan.Key != "" {
			plan.Sort = append([]string{plan.Key}, slices.DeleteFunc(slices.Clone(asked.Sort), func(name string) bool { return strings.EqualFold(name, plan.Key) })...)
		}
	}
	if asked.Bloom != nil {
		plan.Bloom = asked.Bloom
	}
	if asked.Layout != "" && asked.Layout != cmp.Or(plan.Layout, layout.Scan) {
		plan.StripeSize = 0 // it suited the other layout
	}
	plan.Layout = cmp.Or(asked.Layout, plan.Layout)
	plan.FPP, plan.FileSize, plan.StripeSize = cmp.Or(asked.FPP, plan.FPP), cmp.Or(asked.FileSize, plan.FileSize), cmp.Or(asked.StripeSize, plan.StripeSize)
	plan.Compression, plan.Effort = cmp.Or(asked.Compression, plan.Compression), cmp.Or(asked.Effort, plan.Effort)
	plan.BloomSizing, plan.KeepBuckets = cmp.Or(asked.BloomSizing, plan.BloomSizing), asked.KeepBuckets || plan.KeepBuckets
	return plan
}

func isWhole(plan layout.LakePlan) bool { return plan.Sort != nil && plan.Bloom != nil }

// tagOf returns what the names of files say of the plan that they were written under. Plans that
// give the same files have the same tag.
func tagOf(plan layout.LakePlan) string {
	def := plan.Definition()
	def.FillDefaults()
	text := fmt.Sprintf("%q %q %v %d %d %s %s %s", def.Sort, slices.Sorted(slices.Values(def.Bloom)), def.FPP, def.FileSize, def.StripeSize,
		cmp.Or(def.Compression, string(orcwriter.Zstd)), cmp.Or(def.Effort, string(orcwriter.EffortDefault)), cmp.Or(def.BloomSizing, string(orcwriter.SizePerGroup)))
	return fmt.Sprintf("%08x", uint32(xxh3.HashString(strings.ToLower(text+def.Layout))))
}

// needsWork chooses the files to rewrite. If there are none, it says why in the partition's result.
func (r *run) needsWork(p *partition) bool {
	tag := tagOf(r.Plan)
	p.inputs = slices.DeleteFunc(slices.Clone(p.files), func(f segment.Source) bool { return isWhole(r.Plan) && snapshot.PlanOf(f.Path) == tag })
	if len(p.inputs) == 0 {
		p.pass(Done, "")
		return false
	}
	if p.inputBytes()*mergeShare >= p.BytesBefore {
		p.inputs = p.files
	}
	if isWhole(r.Plan) && r.triedInVain[p.fingerprint(tag)] {
		p.pass(NoGain, "as an earlier run found")
	} else if why := r.obstacle(p); why != "" {
		r.leave(p, LeftAlone, why)
	}
	return p.Status == ""
}

// fingerprint changes with the folder's files, and with the plan.
func (p *partition) fingerprint(tag string) string {
	hash := xxh3.New()
	for _, f := range p.files {
		fmt.Fprintf(hash, "%s %q %d %q\n", tag, f.Path, f.Size, f.Version)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// completePlan checks the columns that the user named, and chooses the rest from the first rows of one partition.
func (r *run) completePlan(ctx context.Context, todo []*partition) (layout.LakePlan, error) {
	plan := r.Plan
	if err := new(plan.Definition()).CheckLayout(); err != nil {
		return plan, err
	}
	if isWhole(plan) && r.Asked.Sort == nil && r.Asked.Bloom == nil {
		return plan, nil
	}
	named := slices.DeleteFunc(slices.Concat([]string{plan.Key}, plan.Sort, plan.Bloom), func(name string) bool { return name == "" })
	for _, name := range named {
		if r.lake.columns.Schema().Index(name) >= 0 {
			return plan, fault.Usage("column %q is a partition, so it is the same throughout a folder: leave it out of --key, --sort and --bloom", name)
		}
	}
	// A partition that cannot be read is passed over here, and reported when its turn comes.
	for candidates := todo; len(candidates) > 0; {
		g, err := r.typicalGroup(ctx, candidates, named)
		if err != nil || g == nil {
			return plan, err
		}
		for _, name := range named {
			if _, err := fault.Column(g.schema, name); err != nil {
				return plan, err
			}
		}
		config := pipeline.Config{Table: plan.Definition(), Workload: r.Workload, Budget: r.Budget}
		var key sortplan.Key
		config.OnKey = func(chosen sortplan.Key) { key = chosen }
		chosen, err := pipeline.Choose(ctx, g.firstRows(r.store, planSampleBytes), config)
		if status, _ := fateOf(err); status == "" {
			if err == nil && plan.Key == "" && r.OnKey != nil {
				r.OnKey(key)
			}
			plan.Key, plan.Sort, plan.Bloom = chosen.Key, append([]string{}, chosen.Sort...), append([]string{}, chosen.Bloom...)
			if r.Workload != nil && plan.StripeSize == 0 && r.storedPlan() == nil { // a later change would rewrite the whole lake
				plan.Layout = string(chosen.Layout)
			}
			return plan, err
		}
		folder, _ := path.Split(g.files[0].Path)
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(p *partition) bool { return p.Folder == folder })
	}
	return plan, nil
}

// typicalGroup returns the files to plan from, or nil if no partition can be rewritten. It tries a partition of middling size,
// and then the last, which has the newest columns.
func (r *run) typicalGroup(ctx context.Context, todo []*partition, named []string) (found *group, _ error) {
	bySize := slices.SortedStableFunc(slices.Values(todo), func(a, b *partition) int { return cmp.Compare(a.inputBytes(), b.inputBytes()) })
	middle := len(bySize) / 2
	for i, p := range slices.Concat(bySize[middle:middle+1], todo[len(todo)-1:], todo) {
		if found != nil && i > 2 {
			break
		}
		groups, _, err := groupFiles(ctx, r.store, p.inputs, r.Plan.KeepBuckets)
		if status, _ := fateOf(err); err != nil && status == "" {
			return nil, err
		}
		slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.rows, a.rows) })
		for _, g := range groups {
			if !slices.ContainsFunc(named, func(name string) bool { return g.schema.Index(name) < 0 }) {
				return g, nil
			}
			found = cmp.Or(found, g)
		}
	}
	return found, nil
}

// fitPlan returns the settings for files of one schema. Those that lack the key are planned by themselves.
func fitPlan(plan layout.LakePlan, schema *column.Schema) (def layout.Definition, planned bool) {
	def = plan.Definition()
	present := func(names []string, usable func(*column.Type) bool) []string {
		own := []string{}
		for _, name := range names {
			if at := schema.Index(name); at >= 0 && usable(schema.Fields[at].Type) {
				own = append(own, schema.Fields[at].Name)
			}
		}
		return own
	}
	def.Sort, def.Bloom = present(plan.Sort, func(t *column.Type) bool { return !t.Nested() }), present(plan.Bloom, orcwriter.SupportsBloom)
	if len(def.Sort) == 0 || !strings.EqualFold(def.Sort[0], plan.Key) {
		def.Key, def.Sort, def.Bloom = "", nil, nil
		return def, false
	}
	def.Key = def.Sort[0]
	return def, true
}
