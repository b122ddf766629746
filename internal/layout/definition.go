// Package layout describes a table: its columns, how rows are partitioned and
// ordered, and how its files are written.
package layout

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// The settings of a table that asks for no others.
const (
	DefaultFileSize   = 256 << 20
	DefaultStripeSize = 16 << 20
	DefaultFPP        = 0.01
	// DefaultIndexFPP is lower than DefaultFPP because each false positive of a
	// stripe's filter costs a request.
	DefaultIndexFPP = 0.001
)

// Column is a table's column. Its ID, from 1, never changes or passes to another.
type Column struct {
	ID   int          `json:"id"`
	Name string       `json:"name"`
	Type *column.Type `json:"type"`
}

// Definition is the description of a table that each snapshot holds. Columns
// are named exactly as in Columns.
type Definition struct {
	// Columns include identity partition columns, but not derived ones.
	Columns []Column `json:"columns"`
	// LastColumnID is the highest ID ever given. It is 0 while a column still has that ID.
	LastColumnID int               `json:"last_column_id,omitempty"`
	Attributes   map[string]string `json:"attributes,omitempty"`
	// Metadata is the ORC user metadata of every file.
	Metadata   map[string][]byte `json:"metadata,omitempty"`
	Partitions []Partition       `json:"partitions,omitempty"`
	// TrinoFolders is set if folders have names in lower case, and leave <, > and | unescaped.
	TrinoFolders bool `json:"trino_folders,omitempty"`
	// Adopted marks another engine's folder, whose rows are never changed.
	Adopted bool `json:"adopted,omitempty"`
	// Optimized is how optimize writes an adopted table's files. It says nothing of the other files.
	Optimized *LakePlan `json:"optimized,omitempty"`
	// NoGain has a fingerprint of each folder that optimize rewrote in vain.
	NoGain []string `json:"no_gain,omitempty"`

	// Key is empty for a table in arrival order. Sort starts with the key.
	Key        string   `json:"key,omitempty"`
	Sort       []string `json:"sort,omitempty"`
	Bloom      []string `json:"bloom,omitempty"`
	Lookups    []string `json:"lookups,omitempty"`
	RecordKey  []string `json:"record_key,omitempty"`
	Precombine string   `json:"precombine,omitempty"`
	Timezone   string   `json:"timezone,omitempty"`
	// WriteMode is Merge if rows leave their files by deletion vectors.
	WriteMode string `json:"write_mode,omitempty"`
	// CDC is nil unless the table takes change events.
	CDC *CDC `json:"cdc,omitempty"`
	// Fact is nil unless the rows are the result of a query.
	Fact *Fact `json:"fact,omitempty"`
	// Input is nil if the table remembers no input flag.
	Input *Input `json:"input,omitempty"`
	// Template is set in a fan-out's table of the rest. It has the choices for the tables that are yet to come.
	Template *Definition `json:"template,omitempty"`

	// FPP is the false-positive rate of a row group's filter, and IndexFPP that
	// of a stripe's.
	FPP        float64 `json:"fpp,omitempty"`
	IndexFPP   float64 `json:"index_fpp,omitempty"`
	FileSize   int64   `json:"file_size,omitempty"`
	StripeSize int64   `json:"stripe_size,omitempty"`
	// Layout to BloomSizing are spelled as their flags are. Empty means the default.
	Layout      string `json:"layout,omitempty"`
	Compression string `json:"compression,omitempty"`
	Effort      string `json:"effort,omitempty"`
	BloomSizing string `json:"bloom_sizing,omitempty"`
}

// FillDefaults sets the sizes and rates that are zero.
func (d *Definition) FillDefaults() {
	if d.FPP == 0 {
		d.FPP = DefaultFPP
	}
	if d.IndexFPP == 0 {
		d.IndexFPP = DefaultIndexFPP
	}
	if d.FileSize == 0 {
		d.FileSize = DefaultFileSize
	}
	d.fillStripes()
}

// SetSchema replaces the columns with those of schema. A column that keeps its
// name keeps its ID. Copies of d are not affected.
func (d *Definition) SetSchema(schema *column.Schema) {
	ids, last := make(map[string]int, len(d.Columns)), d.lastID()
	for _, c := range d.Columns {
		ids[c.Name] = c.ID
	}
	columns := make([]Column, len(schema.Fields))
	for i, f := range schema.Fields {
		id, known := ids[f.Name]
		if !known {
			last++
			id = last
		}
		columns[i] = Column{ID: id, Name: f.Name, Type: clock.Plain(f.Type)}
	}
	d.Columns, d.Attributes = columns, schema.Attributes
	d.reserveIDs(last)
}

func (d *Definition) lastID() int {
	last := d.LastColumnID
	for _, c := range d.Columns {
		last = max(last, c.ID)
	}
	return last
}

// reserveIDs keeps the IDs up to last from new columns.
func (d *Definition) reserveIDs(last int) {
	if d.LastColumnID = 0; last > d.lastID() {
		d.LastColumnID = last
	}
}

// After returns d, or a copy of it, such that no later column gets an ID that earlier gave out.
func (d *Definition) After(earlier *Definition) *Definition {
	last := earlier.lastID()
	if last <= d.lastID() {
		return d
	}
	next := *d
	next.reserveIDs(last)
	return &next
}

// HoldsColumnsOf reports whether d has each column of narrow, with its name and ID, in the same or a wider type.
func (d *Definition) HoldsColumnsOf(narrow *Definition) bool {
	byName := make(map[string]Column, len(d.Columns))
	for _, c := range slices.Backward(d.Columns) {
		byName[c.Name] = c
	}
	for _, c := range narrow.Columns {
		if wide, ok := byName[c.Name]; !ok || wide.ID != c.ID || !widen.Holds(wide.Type, c.Type) {
			return false
		}
	}
	return true
}

// WidensFloatOf reports whether d has a double, at any depth, where an earlier definition had a float.
func (d *Definition) WidensFloatOf(earlier *Definition) bool {
	return d != earlier && widensFloat(earlier.Schema().Fields, d.Schema().Fields)
}

// widensFloat goes by position, as a load adds columns only at the end.
func widensFloat(earlier, now []column.Field) bool {
	for i := range min(len(earlier), len(now)) {
		was, is := earlier[i].Type, now[i].Type
		if was.Kind == column.Float && is.Kind == column.Double || widensFloat(was.Fields, is.Fields) {
			return true
		}
	}
	return false
}

// Succeed numbers the columns as those of a definition that replaces earlier. A
// column keeps the ID of its namesake there, and any other gets an unused one.
func (d *Definition) Succeed(earlier *Definition) {
	schema := d.Schema()
	d.Columns, d.LastColumnID = earlier.Columns, earlier.LastColumnID
	d.SetSchema(schema)
}

// Column returns the column with exactly this name.
func (d *Definition) Column(name string) (Column, bool) {
	i := slices.IndexFunc(d.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return Column{}, false
	}
	return d.Columns[i], true
}

// ColumnWithID returns the position of the column with an ID, or -1.
func (d *Definition) ColumnWithID(id int) int {
	return slices.IndexFunc(d.Columns, func(c Column) bool { return c.ID == id })
}

// Schema returns the table's columns: what a query shows by default.
func (d *Definition) Schema() *column.Schema {
	schema := &column.Schema{Attributes: d.Attributes}
	for _, c := range d.Columns {
		schema.Fields = append(schema.Fields, column.Field{Name: c.Name, Type: c.Type})
	}
	return schema
}

// QuerySchema returns what a query can name: Schema, then the derived
// partition columns. Its timestamps are [clock.Zoned].
func (d *Definition) QuerySchema() *column.Schema {
	schema := d.Schema()
	for i, f := range schema.Fields {
		schema.Fields[i].Type = clock.Zoned(f.Type, d.Timezone)
	}
	for _, p := range d.Partitions {
		if p.Derived() {
			schema.Fields = append(schema.Fields, column.Field{Name: p.Name, Type: d.PartitionType(p)})
		} else if p.Digits {
			schema.Fields[schema.Index(p.Name)].Type = AsDigits(&column.Type{Kind: column.String})
		}
	}
	return schema
}

// FileSchema returns the columns that new files hold. As in Hive, an identity
// partition column is in the folder's name alone.
func (d *Definition) FileSchema() *column.Schema {
	schema := d.Schema()
	schema.Fields = slices.DeleteFunc(schema.Fields, func(f column.Field) bool { return d.PartitionIndex(f.Name) >= 0 })
	return schema
}

// PartitionIndex returns the position in Partitions of the one whose folders
// give the named column's value, or -1.
func (d *Definition) PartitionIndex(name string) int {
	return slices.IndexFunc(d.Partitions, func(p Partition) bool { return p.Name == name })
}

// PartitionType returns the type of a partition's values: the column's own, a
// date for days, and text for hours and months.
func (d *Definition) PartitionType(p Partition) *column.Type {
	switch p.Unit {
	case Identity:
		c, _ := d.Column(p.Column)
		return c.Type
	case Day:
		return &column.Type{Kind: column.Date}
	default:
		return &column.Type{Kind: column.String}
	}
}
