// Package iceberg describes a table's ORC files in Iceberg's format, version 2,
// so that Iceberg readers can use them where they lie.
package iceberg

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// field is a member of a struct, or an element, key or value.
type field struct {
	ID       int       `json:"id"`
	Name     string    `json:"name"`
	Required bool      `json:"required"`
	Type     fieldType `json:"type"`
}

// fieldType is a primitive type by its name, or a struct, list or map.
type fieldType struct {
	name   string
	fields []field
}

type nestedJSON struct {
	Type            string     `json:"type"`
	Fields          []field    `json:"fields,omitzero"`
	ElementID       int        `json:"element-id,omitzero"`
	Element         *fieldType `json:"element,omitzero"`
	ElementRequired *bool      `json:"element-required,omitzero"`
	KeyID           int        `json:"key-id,omitzero"`
	Key             *fieldType `json:"key,omitzero"`
	ValueID         int        `json:"value-id,omitzero"`
	Value           *fieldType `json:"value,omitzero"`
	ValueRequired   *bool      `json:"value-required,omitzero"`
}

func (t fieldType) MarshalJSON() ([]byte, error) {
	nested := nestedJSON{Type: t.name}
	switch t.name {
	case "struct":
		nested.Fields = append([]field{}, t.fields...)
	case "list":
		nested.ElementID, nested.Element, nested.ElementRequired = t.fields[0].ID, &t.fields[0].Type, new(false)
	case "map":
		nested.KeyID, nested.Key = t.fields[0].ID, &t.fields[0].Type
		nested.ValueID, nested.Value, nested.ValueRequired = t.fields[1].ID, &t.fields[1].Type, new(false)
	default:
		return json.Marshal(t.name)
	}
	return json.Marshal(nested)
}

func (t *fieldType) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &t.name) == nil {
		return nil
	}
	var n nestedJSON
	if err := json.Unmarshal(data, &n); err != nil {
		return err
	}
	*t = fieldType{name: n.Type, fields: n.Fields}
	switch {
	case n.Element != nil:
		t.fields = []field{{ID: n.ElementID, Name: "element", Type: *n.Element}}
	case n.Key != nil && n.Value != nil:
		t.fields = []field{{ID: n.KeyID, Name: "key", Type: *n.Key}, {ID: n.ValueID, Name: "value", Type: *n.Value}}
	}
	return nil
}

var typeNames = map[column.Kind]string{
	column.Boolean: "boolean", column.TinyInt: "int", column.SmallInt: "int", column.Int: "int", column.BigInt: "long",
	column.Float: "float", column.Double: "double", column.String: "string", column.Char: "string", column.Varchar: "string",
	column.Binary: "binary", column.Date: "date", column.Timestamp: "timestamp", column.Instant: "timestamptz",
	column.Struct: "struct", column.List: "list", column.Map: "map",
}

var memberNames = map[column.Kind][]string{column.List: {"element"}, column.Map: {"key", "value"}}

// convert returns Iceberg's form of a type. Its ids are those that the type's
// attributes give, or 0.
func convert(name string, t *column.Type) (field, bool) {
	f := field{Name: name, Type: fieldType{name: typeNames[t.Kind]}}
	if id, err := strconv.Atoi(t.Attributes[meta.IcebergID]); err == nil {
		f.ID = max(id, 0)
	}
	if t.Kind == column.Decimal {
		f.Type.name = fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	}
	for i, member := range t.Fields {
		if names := memberNames[t.Kind]; names != nil {
			member.Name = names[i]
		}
		converted, ok := convert(member.Name, member.Type)
		if !ok {
			return f, false
		}
		f.Type.fields = append(f.Type.fields, converted)
	}
	return f, f.Type.name != ""
}

func convertSchema(schema *column.Schema) ([]field, error) {
	fields := make([]field, len(schema.Fields))
	for i, f := range schema.Fields {
		var ok bool
		if fields[i], ok = convert(f.Name, f.Type); !ok {
			return nil, fault.Usage("column %q is %v, and Iceberg has no union type", f.Name, f.Type)
		}
	}
	return fields, nil
}

func named(fields []field, name string) *field {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.Name == name }); i >= 0 {
		return &fields[i]
	}
	return nil
}

// walk visits each field and then its members.
func walk(fields []field, visit func(*field)) {
	for i := range fields {
		visit(&fields[i])
		walk(fields[i].Type.fields, visit)
	}
}

// readsAs reports whether Iceberg lets values of type t be read as the wider one.
func (t fieldType) readsAs(wider fieldType) bool {
	var precision, scale, widerPrecision, widerScale int
	if _, err := fmt.Sscanf(t.name+wider.name, "decimal(%d, %d)decimal(%d, %d)", &precision, &scale, &widerPrecision, &widerScale); err == nil {
		return scale == widerScale && precision <= widerPrecision
	}
	for _, member := range t.fields {
		if other := named(wider.fields, member.Name); other == nil || !member.Type.readsAs(other.Type) {
			return false
		}
	}
	return t.name == wider.name || t.name == "int" && wider.name == "long" || t.name == "float" && wider.name == "double"
}

// inheritIDs gives fields the ids of their namesakes in an earlier schema, and
// reports whether none had another id already.
func inheritIDs(fields, earlier []field) bool {
	for _, old := range earlier {
		f := named(fields, old.Name)
		if f.ID != 0 && f.ID != old.ID || !inheritIDs(f.Type.fields, old.Type.fields) {
			return false
		}
		f.ID = old.ID
	}
	return true
}

// takeTableIDs gives columns without an id the table's own, if that is above last. A table
// never reuses an id, so even a new history does not. It returns last, raised past the
// ids of the columns that have gone.
func takeTableIDs(fields []field, def *layout.Definition, last int) int {
	if slices.ContainsFunc(def.Columns, func(c layout.Column) bool { return c.Type.Attributes[meta.IcebergID] != "" }) {
		return last
	}
	for i, c := range def.Columns {
		if fields[i].ID == 0 && c.ID > last {
			fields[i].ID = c.ID
		}
	}
	return max(last, def.LastColumnID)
}

// assignIDs numbers the fields that have no id, or one that is taken, from after
// last. It returns the highest id.
func assignIDs(fields []field, last int) int {
	walk(fields, func(f *field) { last = max(last, f.ID) })
	taken := map[int]bool{0: true}
	walk(fields, func(f *field) {
		if taken[f.ID] {
			last++
			f.ID = last
		}
		taken[f.ID] = true
	})
	return last
}

// sameIDs reports whether the fields of a file carry the ids of the table's.
func sameIDs(file, table field) bool {
	return file.ID == table.ID && !slices.ContainsFunc(file.Type.fields, func(member field) bool {
		return !sameIDs(member, *named(table.Type.fields, member.Name))
	})
}

// mappedField tells readers the id of a column that a file only names.
type mappedField struct {
	ID     int           `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields,omitempty"`
}

func nameMapping(fields []field) []mappedField {
	mapping := make([]mappedField, len(fields))
	for i, f := range fields {
		mapping[i] = mappedField{ID: f.ID, Names: []string{f.Name}, Fields: nameMapping(f.Type.fields)}
	}
	return mapping
}
