package iceberg

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const (
	firstPartitionID = 1000
	mappingProperty  = "schema.name-mapping.default"
)

// metadata is a table's metadata file.
type metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	Location           string            `json:"location"`
	LastSequenceNumber int64             `json:"last-sequence-number"`
	LastUpdated        int64             `json:"last-updated-ms"`
	LastColumnID       int               `json:"last-column-id"`
	CurrentSchemaID    int               `json:"current-schema-id"`
	Schemas            []schema          `json:"schemas"`
	DefaultSpecID      int               `json:"default-spec-id"`
	Specs              []spec            `json:"partition-specs"`
	LastPartitionID    int               `json:"last-partition-id"`
	DefaultOrderID     int               `json:"default-sort-order-id"`
	Orders             []order           `json:"sort-orders"`
	Properties         map[string]string `json:"properties"`
	CurrentSnapshotID  int64             `json:"current-snapshot-id"`
	Refs               map[string]ref    `json:"refs"`
	Snapshots          []tableSnapshot   `json:"snapshots"`
	SnapshotLog        []logEntry        `json:"snapshot-log"`
}

type schema struct {
	Type   string  `json:"type"`
	ID     int     `json:"schema-id"`
	Fields []field `json:"fields"`
}

type spec struct {
	ID     int              `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	ID        int    `json:"field-id"`
}

type order struct {
	ID     int         `json:"order-id"`
	Fields []sortField `json:"fields"`
}

type sortField struct {
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	Direction string `json:"direction"`
	NullOrder string `json:"null-order"`
}

type ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

type tableSnapshot struct {
	ID             int64             `json:"snapshot-id"`
	ParentID       int64             `json:"parent-snapshot-id,omitzero"`
	SequenceNumber int64             `json:"sequence-number"`
	Time           int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list"`
	Summary        map[string]string `json:"summary"`
	SchemaID       int               `json:"schema-id"`
}

type logEntry struct {
	Time       int64 `json:"timestamp-ms"`
	SnapshotID int64 `json:"snapshot-id"`
}

func (m *metadata) schema() schema { return m.Schemas[len(m.Schemas)-1] }

func (m *metadata) current() tableSnapshot { return m.Snapshots[len(m.Snapshots)-1] }

// evolve returns the metadata of a table as it is now defined. It continues the
// history of previous, which may be nil, if Iceberg allows the change; otherwise it
// starts a new history.
func evolve(previous *metadata, location string, def *layout.Definition) (*metadata, error) {
	fields, err := convertSchema(def.Schema())
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.Location == location && len(previous.Schemas) > 0 {
		if m := previous.continued(fields, def); m != nil {
			return m, nil
		}
		fields, _ = convertSchema(def.Schema()) // without the inherited ids
	}
	last := takeTableIDs(fields, def, 0)
	m := &metadata{
		FormatVersion: 2, Location: location,
		UUID:         uuidOf(snapshot.NewID()),
		LastColumnID: assignIDs(fields, last),
		Schemas:      []schema{{Type: "struct", Fields: fields}},
	}
	m.setLayout(def)
	return m, nil
}

// uuidOf makes a UUID of 32 hexadecimal digits.
func uuidOf(id string) string {
	return fmt.Sprintf("%s-%s-4%s-8%s-%s", id[:8], id[8:12], id[13:16], id[17:20], id[20:])
}

// continued returns a copy of m with the given schema and definition, or nil if the
// schema change is not one that Iceberg allows or the partitions differ.
func (m *metadata) continued(fields []field, def *layout.Definition) *metadata {
	old := m.schema()
	if !(fieldType{"struct", old.Fields}).readsAs(fieldType{"struct", fields}) || !inheritIDs(fields, old.Fields) {
		return nil
	}
	next := *m
	next.LastColumnID = assignIDs(fields, takeTableIDs(fields, def, m.LastColumnID))
	if !reflect.DeepEqual(fields, old.Fields) {
		next.CurrentSchemaID = old.ID + 1
		next.Schemas = append(slices.Clip(m.Schemas), schema{Type: "struct", ID: next.CurrentSchemaID, Fields: fields})
	}
	if next.setLayout(def); !reflect.DeepEqual(next.Specs, m.Specs) {
		return nil
	}
	return &next
}

// setLayout sets the partition spec and the sort order.
func (m *metadata) setLayout(def *layout.Definition) {
	fields := m.schema().Fields
	partitions := []partitionField{}
	for _, level := range exportedLevels(def) {
		p := def.Partitions[level]
		transform := string(p.Unit)
		if !p.Derived() {
			transform = "identity"
		}
		partitions = append(partitions, partitionField{p.Name, transform, named(fields, p.Column).ID, firstPartitionID + len(partitions)})
	}
	m.Specs, m.LastPartitionID = []spec{{Fields: partitions}}, firstPartitionID+len(partitions)-1

	sorted := order{Fields: []sortField{}}
	for _, name := range def.Sort {
		sorted.ID = 1 // 0 is reserved for no order
		sorted.Fields = append(sorted.Fields, sortField{"identity", named(fields, name).ID, "asc", "nulls-first"})
	}
	m.Orders, m.DefaultOrderID = []order{sorted}, sorted.ID
}

// exportedLevels returns the partition levels that Iceberg can express. It allows one
// unit of time per column, so the finest is kept, and no hours of a date. It cuts instants only in UTC.
func exportedLevels(def *layout.Definition) []int {
	fineness := map[layout.Unit]int{layout.Month: 1, layout.Day: 2, layout.Hour: 3}
	var levels []int
	for level, p := range def.Partitions {
		source, _ := def.Column(p.Column)
		finer := func(q layout.Partition) bool { return q.Column == p.Column && fineness[q.Unit] > fineness[p.Unit] }
		if p.Derived() && slices.ContainsFunc(def.Partitions, finer) || p.Unit == layout.Hour && source.Type.Kind == column.Date || p.Zone != "" {
			continue
		}
		levels = append(levels, level)
	}
	return levels
}

// mapNames checks that Iceberg readers can find the table's columns in each file,
// and sets the properties that they need for it.
func (m *metadata) mapNames(def *layout.Definition, files []*segment.File) error {
	fields, table := m.schema().Fields, def.Schema()
	mapping := nameMapping(fields)
	checked := map[*column.Schema]bool{}
	for _, file := range files {
		stored := file.Layout.Schema
		if checked[stored] {
			continue
		}
		checked[stored] = true
		hasIDs := slices.ContainsFunc(stored.Fields, func(f column.Field) bool { return f.Type.Attributes[meta.IcebergID] != "" })
		for i, f := range table.Fields {
			at := segment.Field(stored, table, f.Name)
			if at < 0 {
				continue
			}
			name, t := stored.Fields[at].Name, stored.Fields[at].Type
			if converted, _ := convert(name, t); hasIDs && !sameIDs(converted, fields[i]) {
				return fault.Usage("column %q lacks its %s attribute in %s, or has another one there, so Iceberg would read the wrong column",
					f.Name, meta.IcebergID, file.Path)
			}
			if !slices.Contains(mapping[i].Names, name) {
				mapping[i].Names = append(mapping[i].Names, name)
			}
		}
	}
	text, err := json.Marshal(mapping)
	m.Properties = map[string]string{
		mappingProperty: string(text), "write.format.default": "orc",
		"gc.enabled": "false", // the files are not Iceberg's to delete
	}
	return err
}

// addSnapshot makes a snapshot of all files the current one. Of the earlier
// ones it keeps those for which kept is true.
func (m *metadata) addSnapshot(id int64, manifestList string, now time.Time, summary map[string]string, kept func(tableSnapshot) bool) {
	m.LastSequenceNumber++
	m.LastUpdated = max(now.UnixMilli(), m.LastUpdated+1) // readers refuse a log that runs backwards
	s := tableSnapshot{
		ID: id, ParentID: m.CurrentSnapshotID, SequenceNumber: m.LastSequenceNumber,
		Time: m.LastUpdated, ManifestList: manifestList, SchemaID: m.CurrentSchemaID, Summary: summary,
	}
	m.Snapshots = append(slices.DeleteFunc(slices.Clone(m.Snapshots), func(old tableSnapshot) bool { return !kept(old) }), s)
	m.CurrentSnapshotID, m.Refs, m.SnapshotLog = s.ID, map[string]ref{"main": {s.ID, "branch"}}, nil
	for _, each := range m.Snapshots {
		m.SnapshotLog = append(m.SnapshotLog, logEntry{each.Time, each.ID})
	}
}
