package fact

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// completeLayout fills in what the user left open, from the fact as it is or else from its query.
// It also finds a misspelt column before any source is changed.
func (r *refresh) completeLayout(q *query, settings *load.Settings) (err error) {
	asked, schema := &settings.Asked, q.schema()
	for _, name := range slices.Concat([]string{asked.Key}, asked.Sort, asked.Bloom) {
		if _, err := fault.Column(schema, name); err != nil && name != "" {
			return err
		}
	}
	partitions, err := layout.BindPartitions(asked.Partitions, schema)
	if err != nil {
		return err
	}
	if base := r.txn.Base; base != nil {
		if asked.Partitions == nil && !settings.Unpartitioned {
			if partitions, err = layout.BindPartitions(base.Definition.Partitions, schema); err != nil {
				return fmt.Errorf("the partitions of %s no longer suit its query (%w): give it others, or run `%s`",
					r.txn.Store().Location(), err, overwriting(r.txn.Store(), "--partition-by", "none"))
			}
		}
		keepFiles(asked, base.Definition)
		if settings.Workload == nil {
			keepOrder(asked, base.Definition, schema, partitions)
		}
	}
	if asked.Key == "" && len(asked.Sort) == 0 && settings.Workload == nil {
		asked.Key = keyOfGroups(q, partitions)
	}
	if asked.Timezone == "" {
		asked.Timezone, err = ownZone(q)
	}
	return err
}

// keepFiles keeps how the files are written. The load itself keeps the partitions, the lookups and the write mode.
func keepFiles(asked, was *layout.Definition) {
	asked.Timezone, asked.FPP, asked.IndexFPP = cmp.Or(asked.Timezone, was.Clock().String()), cmp.Or(asked.FPP, was.FPP), was.IndexFPP
	asked.Compression, asked.Effort = cmp.Or(asked.Compression, was.Compression), cmp.Or(asked.Effort, was.Effort)
	asked.BloomSizing, asked.FileSize = cmp.Or(asked.BloomSizing, was.BloomSizing), cmp.Or(asked.FileSize, was.FileSize)
	if asked.StripeSize == 0 && (asked.Layout == "" || asked.Layout == was.LayoutName()) {
		asked.Layout, asked.StripeSize = was.LayoutName(), was.StripeSize
	}
}

// keepOrder keeps the key, and with it the order and the filters, as far as the columns still allow them.
func keepOrder(asked, was *layout.Definition, schema *column.Schema, partitions []layout.Partition) {
	gone := func(name string) bool { return schema.Index(name) < 0 || isPartition(name, partitions) }
	if gone(was.Key) || asked.Key != "" && schema.Index(asked.Key) != schema.Index(was.Key) {
		return
	}
	if asked.Key = was.Key; asked.Sort == nil {
		asked.Sort = slices.DeleteFunc(append([]string{}, was.Sort...), gone)
	}
	if asked.Bloom == nil {
		asked.Bloom = slices.DeleteFunc(append([]string{}, was.Bloom...), func(name string) bool {
			return gone(name) || !orcwriter.SupportsBloom(schema.Fields[schema.Index(name)].Type)
		})
	}
}

func isPartition(name string, partitions []layout.Partition) bool {
	return slices.ContainsFunc(partitions, func(p layout.Partition) bool { return p.Name == name })
}

// keyOfGroups returns the first column that a grouped query groups by, or "". The planner would take a total for an identifier.
func keyOfGroups(q *query, partitions []layout.Partition) string {
	schema := q.schema()
	for _, name := range q.Branches[0].KeyNames() {
		if !isPartition(name, partitions) && !schema.Fields[schema.Index(name)].Type.Nested() {
			return name
		}
	}
	return ""
}

// ownZone returns the zone of the result's first timestamp, or else of the first table.
func ownZone(q *query) (string, error) {
	op, err := q.Operator()
	if err != nil {
		return "", err
	}
	for _, f := range op.Schema().Fields {
		if f.Type.Kind == column.Timestamp {
			return clock.Of(f.Type).String(), nil
		}
	}
	return q.Scans()[0].Definition().Clock().String(), nil
}
