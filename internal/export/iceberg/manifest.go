package iceberg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// statusAdded marks a manifest entry whose file came with its snapshot.
const statusAdded = 1

// content says what a manifest lists. Its values are Iceberg's, for manifests and for files.
type content int32

const (
	contentData content = iota
	contentDeletes
)

func (c content) String() string { return [...]string{"data", "deletes"}[c] }

// entry is a file of a manifest.
type entry struct {
	path string
	// data is the file itself or, for a delete file, one of those that it names. It gives the partition.
	data    *segment.File
	metrics fileMetrics
}

// object is part of an Avro schema. Readers find fields by "field-id".
type object = map[string]any

func avroRecord(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
}

func required(id int, name string, t any) object {
	return object{"field-id": id, "name": name, "type": t}
}

func optional(id int, name string, t any) object {
	return object{"field-id": id, "name": name, "type": []any{"null", t}, "default": nil}
}

// byColumn is a map from field ids, which Avro can hold only as a list of pairs.
func byColumn(id int, name string, keyID int, value string) object {
	pair := avroRecord(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required(keyID, "key", "int"), required(keyID+1, "value", value))
	return optional(id, name, object{"type": "array", "logicalType": "map", "items": pair})
}

type pair[T any] struct {
	Key   int32 `avro:"key"`
	Value T     `avro:"value"`
}

// fileMetrics has the fields of a data_file record that follow its partition.
type fileMetrics struct {
	Rows    int64           `avro:"record_count"`
	Size    int64           `avro:"file_size_in_bytes"`
	Values  *[]pair[int64]  `avro:"value_counts"`
	Nulls   *[]pair[int64]  `avro:"null_value_counts"`
	Lower   *[]pair[[]byte] `avro:"lower_bounds"`
	Upper   *[]pair[[]byte] `avro:"upper_bounds"`
	Offsets *[]int64        `avro:"split_offsets"`
}

var fileMetricsFields = []object{
	required(103, "record_count", "long"),
	required(104, "file_size_in_bytes", "long"),
	byColumn(109, "value_counts", 119, "long"),
	byColumn(110, "null_value_counts", 121, "long"),
	byColumn(125, "lower_bounds", 126, "bytes"),
	byColumn(128, "upper_bounds", 129, "bytes"),
	optional(132, "split_offsets", object{"type": "array", "items": "long", "element-id": 133}),
}

var avroName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)

func (e *export) entrySchema() object {
	var partitions []object
	for i, level := range exportedLevels(e.def) {
		f := e.metadata.Specs[0].Fields[i]
		if !avroName.MatchString(f.Name) {
			f.Name = "_" + strconv.Itoa(f.ID)
		}
		partitions = append(partitions, optional(f.ID, f.Name, partitionType(e.def, e.def.Partitions[level], f.ID)))
	}
	file := append([]object{
		required(134, "content", "int"),
		required(100, "file_path", "string"),
		required(101, "file_format", "string"),
		required(102, "partition", avroRecord("r102", partitions...)),
	}, fileMetricsFields...)
	return avroRecord("manifest_entry",
		required(0, "status", "int"),
		optional(1, "snapshot_id", "long"),
		optional(3, "sequence_number", "long"),
		optional(4, "file_sequence_number", "long"),
		required(2, "data_file", avroRecord("r2", file...)),
	)
}

func partitionType(def *layout.Definition, p layout.Partition, id int) any {
	switch t := def.PartitionType(p); {
	case t.Kind == column.Date:
		return object{"type": "int", "logicalType": "date"}
	case p.Derived():
		return "int"
	case t.Layout() == column.LayoutTime:
		return object{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": t.Kind == column.Instant}
	case t.Kind == column.Decimal:
		return object{
			"type": "fixed", "name": "decimal_" + strconv.Itoa(id), "size": decimalSize(t.Precision),
			"logicalType": "decimal", "precision": t.Precision, "scale": t.Scale,
		}
	case t.Kind == column.Binary:
		return "bytes"
	default:
		return typeNames[t.Kind]
	}
}

// PartitionValue is a file's value for one field of the partition spec.
type PartitionValue struct {
	layout.Partition
	// Value has one row, or is nil for null. A day is a date, and other units are counted from 1970.
	Value *column.Vector
}

// PartitionOf returns a file's values, in the order of the partition spec.
func PartitionOf(def *layout.Definition, file *segment.File) ([]PartitionValue, error) {
	var values []PartitionValue
	for _, level := range exportedLevels(def) {
		text, p := file.Partition[level], PartitionValue{Partition: def.Partitions[level]}
		switch {
		case text == nil:
		case p.Derived():
			start, _, ok := p.Unit.Span(*text)
			if !ok {
				return nil, fault.Data("%s: %q is no %s", file.Path, *text, p.Unit)
			}
			t := &column.Type{Kind: column.Int}
			if p.Unit == layout.Day {
				t.Kind = column.Date
			}
			p.Value = column.NewVector(t)
			p.Value.AppendInt(int64(ordinal(p.Unit, start)))
		default:
			v, err := segment.PartitionValue(def, file.Partition, level)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file.Path, err)
			}
			p.Value = clock.Unmarked(v)
		}
		values = append(values, p)
	}
	return values, nil
}

// writePartition writes the members of a partition record, whose types are known
// only now.
func writePartition(w *avro.Writer, def *layout.Definition, file *segment.File) error {
	values, err := PartitionOf(def, file)
	for _, p := range values {
		if p.Value == nil {
			w.WriteInt(0) // the union's null branch
			continue
		}
		w.WriteInt(1)
		writeValue(w, p.Value)
	}
	return err
}

func writeValue(w *avro.Writer, v *column.Vector) {
	switch t := v.Type; {
	case t.Kind == column.Boolean:
		w.WriteBool(v.Ints[0] != 0)
	case t.Kind == column.Float:
		w.WriteFloat(float32(v.Floats[0]))
	case t.Kind == column.Double:
		w.WriteDouble(v.Floats[0])
	case t.Kind == column.Decimal:
		w.Write(twosComplement(v.Unscaled(0), decimalSize(t.Precision)))
	case t.Layout() == column.LayoutTime:
		w.WriteLong(micros(v))
	case t.Layout() == column.LayoutBytes:
		w.WriteBytes(v.Bytes(0))
	default:
		w.WriteLong(v.Ints[0]) // Avro's int and long are written alike
	}
}

func (e *export) fileMetrics(file *dataFile) fileMetrics {
	var values, nulls []pair[int64]
	var lowers, uppers []pair[[]byte]
	for i, f := range e.def.Columns {
		if f.Type.Nested() {
			continue
		}
		id := int32(e.metadata.schema().Fields[i].ID)
		values = append(values, pair[int64]{id, file.Rows})
		if file.nulls[i] >= 0 {
			nulls = append(nulls, pair[int64]{id, file.nulls[i]})
		}
		lower, upper := encodeBounds(file.bounds[i], f.Type)
		if lower != nil {
			lowers = append(lowers, pair[[]byte]{id, lower})
		}
		if upper != nil {
			uppers = append(uppers, pair[[]byte]{id, upper})
		}
	}
	offsets := make([]int64, len(file.Stripes))
	for i, stripe := range file.Stripes {
		offsets[i] = stripe.Offset
	}
	return fileMetrics{file.Rows, file.Size, &values, &nulls, &lowers, &uppers, &offsets}
}

// manifest returns the Avro file that lists some files.
func (e *export) manifest(kind content, files []entry) ([]byte, error) {
	metricsSchema, err := parseSchema(avroRecord("tail", fileMetricsFields...))
	if err != nil {
		return nil, err
	}
	header := map[string]string{
		"schema": toJSON(e.metadata.schema()), "schema-id": strconv.Itoa(e.metadata.CurrentSchemaID),
		"partition-spec": toJSON(e.metadata.Specs[0].Fields), "partition-spec-id": "0", "content": kind.String(),
	}
	return writeAvro(e.entrySchema(), header, func(out *ocf.Encoder) error {
		for _, file := range files {
			w := avro.NewWriter(nil, 1024)
			w.WriteInt(statusAdded)
			w.Write([]byte{0, 0, 0}) // null snapshot and sequence numbers, which are inherited
			w.WriteInt(int32(kind))
			w.WriteString(e.root + "/" + file.path)
			w.WriteString("ORC")
			if err := writePartition(w, e.def, file.data); err != nil {
				return err
			}
			if w.WriteVal(metricsSchema, file.metrics); w.Error != nil {
				return w.Error
			}
			if _, err := out.Write(w.Buffer()); err != nil {
				return err
			}
		}
		return nil
	})
}

// manifestFile is an entry of a manifest list.
type manifestFile struct {
	Path              string  `avro:"manifest_path"`
	Length            int64   `avro:"manifest_length"`
	SpecID            int32   `avro:"partition_spec_id"`
	Content           content `avro:"content"`
	SequenceNumber    int64   `avro:"sequence_number"`
	MinSequenceNumber int64   `avro:"min_sequence_number"`
	SnapshotID        int64   `avro:"added_snapshot_id"`
	AddedFiles        int32   `avro:"added_files_count"`
	ExistingFiles     int32   `avro:"existing_files_count"`
	DeletedFiles      int32   `avro:"deleted_files_count"`
	AddedRows         int64   `avro:"added_rows_count"`
	ExistingRows      int64   `avro:"existing_rows_count"`
	DeletedRows       int64   `avro:"deleted_rows_count"`
}

var manifestFileSchema = avroRecord("manifest_file",
	required(500, "manifest_path", "string"),
	required(501, "manifest_length", "long"),
	required(502, "partition_spec_id", "int"),
	required(517, "content", "int"),
	required(515, "sequence_number", "long"),
	required(516, "min_sequence_number", "long"),
	required(503, "added_snapshot_id", "long"),
	required(504, "added_files_count", "int"),
	required(505, "existing_files_count", "int"),
	required(506, "deleted_files_count", "int"),
	required(512, "added_rows_count", "long"),
	required(513, "existing_rows_count", "long"),
	required(514, "deleted_rows_count", "long"),
)

func manifestList(s tableSnapshot, manifests []manifestFile) ([]byte, error) {
	header := map[string]string{"snapshot-id": strconv.FormatInt(s.ID, 10), "sequence-number": strconv.FormatInt(s.SequenceNumber, 10)}
	return writeAvro(manifestFileSchema, header, func(out *ocf.Encoder) error {
		for _, m := range manifests {
			if err := out.Encode(m); err != nil {
				return err
			}
		}
		return nil
	})
}

// readAvro returns nothing of a file with a damaged record.
func readAvro[T any](data []byte) (records []T) {
	in, err := ocf.NewDecoder(bytes.NewReader(data), ocf.WithDecoderSchemaCache(new(avro.SchemaCache)))
	if err != nil {
		return nil
	}
	for in.HasNext() {
		var record T
		if in.Decode(&record) != nil {
			return nil
		}
		records = append(records, record)
	}
	return records
}

// toJSON is for values of this package's own types, which always marshal.
func toJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func parseSchema(schema object) (avro.Schema, error) {
	return avro.ParseWithCache(toJSON(schema), "", &avro.SchemaCache{})
}

func writeAvro(schema object, header map[string]string, fill func(*ocf.Encoder) error) ([]byte, error) {
	parsed, err := parseSchema(schema)
	if err != nil {
		return nil, err
	}
	entries := map[string][]byte{"format-version": []byte("2")}
	for key, value := range header {
		entries[key] = []byte(value)
	}
	var buf bytes.Buffer
	out, err := ocf.NewEncoderWithSchema(parsed, &buf, ocf.WithCodec(ocf.Deflate), ocf.WithMetadata(entries),
		// The library would write the canonical form, which has no field ids.
		ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return json.Marshal(schema) }))
	if err != nil {
		return nil, err
	}
	if err := fill(out); err != nil {
		return nil, err
	}
	err = out.Close()
	return buf.Bytes(), err
}
