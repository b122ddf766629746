package icebergrest

import (
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/export/iceberg"
)

// speller returns how to write partition values for the client. They matter, as files do not store
// those columns. It also checks the selected columns, which shows a client whose schema is outdated.
func (s *Scan) speller(t *translator) (func(iceberg.PartitionValue) (any, error), error) {
	var selected []int
	for _, name := range s.Select {
		found, err := t.find(name)
		// Names such as _file are the columns that Iceberg adds.
		if err != nil && name != "*" && !strings.HasPrefix(name, "_") {
			return nil, err
		}
		selected = append(selected, found...)
	}
	if !strings.HasPrefix(s.userAgent, pyiceberg011) {
		return func(p iceberg.PartitionValue) (any, error) { return spell(p.Value), nil }, nil
	}
	everything := len(s.Select) == 0 || slices.Contains(s.Select, "*")
	return func(p iceberg.PartitionValue) (any, error) {
		switch at := t.schema.Index(p.Column); {
		case p.Derived() || p.Value == nil:
		case everything || slices.Contains(selected, at):
			return spellForPyiceberg(p)
		case slices.Contains(t.tested, at):
			return nil, fault.Usage("pyiceberg 0.11 would take partition column %q for null in the filter, as it is not selected: add it to selected_fields", p.Column)
		}
		return "", nil // It refuses a null, and takes this for one.
	}, nil
}

// spell gives a value as Iceberg's specification has it in JSON.
func spell(v *column.Vector) any {
	if v == nil {
		return nil
	}
	switch v.Type.Kind {
	case column.Boolean:
		return v.Ints[0] != 0
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		return v.Ints[0]
	case column.Timestamp:
		return timeOf(v).Format(timestampLayout)
	case column.Instant:
		return timeOf(v).Format(instantLayout)
	case column.Date, column.Decimal:
		return string(v.Format(nil, 0))
	default:
		return string(v.Bytes(0))
	}
}

func timeOf(v *column.Vector) time.Time { return time.Unix(v.Ints[0], int64(v.Nanos[0])).UTC() }

// pyiceberg011 starts the User-Agent of a client that needs other spellings than the specification's.
const pyiceberg011 = "PyIceberg/0.11."

// spellForPyiceberg allows for a client that converts no partition value from JSON, and takes
// for null whatever Python counts as false.
func spellForPyiceberg(p iceberg.PartitionValue) (any, error) {
	v := p.Value
	value := spell(v)
	switch v.Type.Kind {
	case column.Date:
		value = v.Ints[0]
	case column.Timestamp, column.Instant:
		value = timeOf(v).UnixMicro()
	case column.Decimal:
		return nil, fault.Usage("pyiceberg 0.11 cannot take the decimals of partition column %q from a plan: neither select nor test that column, or set %s=false for the catalog",
			p.Column, planningProperty)
	}
	if slices.Contains([]any{false, int64(0), ""}, value) {
		return nil, fault.Usage("pyiceberg 0.11 would read the value %q of partition column %q as null: neither select nor test that column, or read the table with orcsmith.dataset",
			v.Format(nil, 0), p.Column)
	}
	return value, nil
}

// withoutNulls makes a filter fit to send back. pyiceberg writes an infinity as null, and cannot
// read that. It reads text instead, and fails only if it is asked to test by it.
func withoutNulls(expression any) any {
	switch node := expression.(type) {
	case nil:
		return "an infinity"
	case map[string]any:
		for name, member := range node {
			node[name] = withoutNulls(member)
		}
	case []any:
		for i, member := range node {
			node[i] = withoutNulls(member)
		}
	}
	return expression
}
