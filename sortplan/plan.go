// Package sortplan chooses a table's key, sort order and bloom filter columns from
// a sample of its rows.
//
// [ChooseKey] looks at the first rows of the input. A [Sampler] then keeps whole
// keys from all of it, and [New] searches that sample for the order that makes the
// smallest ORC. Only values count: column names are never read for meaning.
package sortplan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// Plan says how to lay out a table. Its JSON form is read by [Parse].
type Plan struct {
	// Key is the column whose ranges divide the rows among files. It is empty only
	// if no column has an order.
	Key string `json:"key"`
	// Sort starts with the key and omits partition columns.
	Sort []string `json:"sort"`
	// Bloom lists the columns that get bloom filters.
	Bloom []string `json:"bloom"`
	// PartitionBy lists the partitions that the plan assumes.
	PartitionBy []string `json:"partition_by,omitempty"`
	// Layout is empty only in a parsed plan that leaves it open.
	Layout Layout `json:"layout,omitempty"`

	// SortReasons and BloomReasons say, by column, why it is in its list.
	SortReasons  map[string]string `json:"sort_reasons,omitempty"`
	BloomReasons map[string]string `json:"bloom_reasons,omitempty"`
	// LayoutReason says why the layout was chosen.
	LayoutReason string `json:"layout_reason,omitempty"`

	// Rows and SampleRows count the input and the part of it that was examined.
	Rows       int64 `json:"rows,omitempty"`
	SampleRows int   `json:"sample_rows,omitempty"`

	// The remaining fields are set only with [Options.Explain].

	// PredictedBytes is the expected size of the ORC files, and ArrivalBytes their
	// size, without filters, if the rows were left in arrival order.
	PredictedBytes int64 `json:"predicted_bytes,omitempty"`
	ArrivalBytes   int64 `json:"arrival_bytes,omitempty"`
	// TopKeyShare is the share of rows that the most frequent key has.
	TopKeyShare  float64         `json:"top_key_share,omitempty"`
	Columns      []ColumnProfile `json:"columns,omitempty"`
	Dependencies []Dependency    `json:"dependencies,omitempty"`
	// Layouts has the scan layout, and then the lookup layout.
	Layouts []LayoutCost `json:"layouts,omitempty"`
}

// ColumnProfile describes a column as the sample shows it.
type ColumnProfile struct {
	Name string `json:"name"`
	// Distinct counts the sample's values, null included. It is 0 for a nested column.
	Distinct int `json:"distinct"`
	// NullShare and TopShare are the shares of sampled rows that are null, and that
	// hold the most frequent value.
	NullShare float64 `json:"null_share"`
	TopShare  float64 `json:"top_share"`
	// PredictedBytes and ArrivalBytes are the column's part of the plan's figures.
	PredictedBytes int64 `json:"predicted_bytes"`
	ArrivalBytes   int64 `json:"arrival_bytes"`
}

// Dependency says that one or two columns fix another. A plan lists only the
// nearest determinant of each column: the others follow by transitivity.
type Dependency struct {
	From []string `json:"from"`
	To   string   `json:"to"`
	// Strength is the share of rows that agree with an earlier row of the same
	// From values. It is 1 for an exact dependency.
	Strength float64 `json:"strength"`
}

// Parse reads a plan's JSON. Only the key, or a sort order that starts with it, is
// needed. Sort or Bloom is nil if the JSON leaves it out.
func Parse(data []byte) (Plan, error) {
	var plan Plan
	text := charset.DecodeText(data)
	if err := json.Unmarshal([]byte(text), &plan); err != nil {
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:syntax.Offset], "\n"), err)
		}
		return Plan{}, fault.Usage(`not a plan (%w): want JSON such as {"key": "a", "sort": ["a", "b"], "bloom": ["a"]}`, err)
	}
	if plan.Key == "" && len(plan.Sort) > 0 {
		plan.Key = plan.Sort[0]
	}
	if plan.Key == "" && plan.Sort == nil {
		return Plan{}, fault.Usage(`the plan has neither "key" nor "sort"`)
	}
	return plan, nil
}

// Options fix parts of a plan. The zero value leaves all of it to the planner.
type Options struct {
	// Key is the key. If it is empty, the first of Sort that is no partition is.
	Key string
	// Sort, unless nil, is the order after the key. It may repeat the key.
	Sort []string
	// Bloom, unless nil, lists the columns with filters. Empty means none.
	Bloom []string
	// Partitions are columns that order the rows before the key does, and that the
	// files do not hold.
	Partitions []string
	// Layout is ScanLayout by default.
	Layout Layout
	// Workload, if set, chooses the key, the filters and the layout where those are open.
	Workload *Workload

	// Compression and FPP are those with which the table will be written.
	Compression orcwriter.Compression
	FPP         float64
	// Threads limits the goroutines at work. It is GOMAXPROCS by default.
	Threads int
	// Explain adds sizes, column profiles and dependencies to the plan. It takes
	// several times as long, and never changes what is chosen.
	Explain bool
}

// fixed holds the columns that Options name, as positions in a schema.
type fixed struct {
	partitions []int
	// order starts with the key. It is empty if the key is still to be chosen.
	order []int
	bloom []int
}

func (o Options) bind(schema *column.Schema) (f fixed, err error) {
	if f.partitions, err = positions(schema, o.Partitions); err != nil {
		return f, err
	}
	names := o.Sort
	if o.Key != "" {
		names = append([]string{o.Key}, names...)
	}
	if f.order, err = positions(schema, names); err != nil {
		return f, err
	}
	if o.Key != "" && slices.Contains(f.partitions, f.order[0]) {
		return f, fault.Usage("key %q is a partition column, which has one value in a file: choose another key", o.Key)
	}
	f.order = slices.DeleteFunc(f.order, f.isPartition)
	for _, c := range slices.Concat(f.partitions, f.order) {
		if field := schema.Fields[c]; field.Type.Nested() {
			return f, fault.Usage("cannot sort by %q: type %s has no order", field.Name, field.Type)
		}
	}
	if f.bloom, err = positions(schema, o.Bloom); err != nil {
		return f, err
	}
	f.bloom = slices.DeleteFunc(f.bloom, f.isPartition)
	for _, c := range f.bloom {
		if field := schema.Fields[c]; !orcwriter.SupportsBloom(field.Type) {
			return f, fault.Usage("column %q cannot have a bloom filter, as its type is %s: leave it out", field.Name, field.Type)
		}
	}
	return f, nil
}

func (f fixed) isPartition(c int) bool { return slices.Contains(f.partitions, c) }

// positions looks columns up, and drops repeats.
func positions(schema *column.Schema, names []string) ([]int, error) {
	var found []int
	for _, name := range names {
		c, err := fault.Column(schema, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	return found, nil
}

func namesOf(schema *column.Schema, columns []int) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = schema.Fields[c].Name
	}
	return names
}
