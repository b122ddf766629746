package avro

import (
	"slices"
	"time"

	"github.com/hamba/avro/v2"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
)

// connectNames are Kafka Connect's names for those of Avro's logical types that it has too.
var connectNames = map[string]string{
	"date": "io.debezium.time.Date", "time-millis": "io.debezium.time.Time", "time-micros": "io.debezium.time.MicroTime",
	"local-timestamp-millis": "io.debezium.time.Timestamp", "local-timestamp-micros": "io.debezium.time.MicroTimestamp",
	"local-timestamp-nanos": "io.debezium.time.NanoTimestamp",
}

var instants = map[string]debezium.Speller{"timestamp-millis": instant(1e3), "timestamp-micros": instant(1e6), "timestamp-nanos": instant(1e9)}

func instant(perSecond int64) debezium.Speller {
	return func(dst []byte, n int64) []byte {
		return time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC().AppendFormat(dst, `"`+time.RFC3339Nano+`"`)
	}
}

func property(s avro.Schema, name string) (value string) {
	if with, ok := s.(avro.PropertySchema); ok {
		value, _ = with.Prop(name).(string)
	}
	return value
}

func logical(s avro.Schema) avro.LogicalSchema {
	if with, ok := s.(avro.LogicalTypeSchema); ok {
		return with.Logical()
	}
	return nil
}

// temporal returns the type of a date or a time, and how to spell its number. Both are nil for any other schema.
func temporal(s avro.Schema) (*column.Type, debezium.Speller) {
	// Debezium's times have no zone, although a converter may also call them instants.
	if t, spell := debezium.Temporal(property(s, "connect.name")); t != nil {
		return t, spell
	}
	// The library keeps a logical type that it does not know as a property.
	name := property(s, "logicalType")
	if l := logical(s); l != nil {
		name = string(l.Type())
	}
	if spell := instants[name]; spell != nil {
		return &column.Type{Kind: column.Timestamp}, spell
	}
	return debezium.Temporal(connectNames[name])
}

// essence returns what a reference names, or the one type of a union that is not null.
func essence(s avro.Schema) avro.Schema {
	switch s := s.(type) {
	case *avro.RefSchema:
		return s.Schema()
	case *avro.UnionSchema:
		if others := slices.DeleteFunc(slices.Clone(s.Types()), func(s avro.Schema) bool { return s.Type() == avro.Null }); len(others) == 1 {
			return essence(others[0])
		}
	}
	return s
}

var kinds = map[avro.Type]column.Kind{
	avro.Boolean: column.Boolean, avro.Int: column.Int, avro.Long: column.BigInt, avro.Float: column.Float, avro.Double: column.Double,
	avro.String: column.String, avro.Enum: column.String, avro.Bytes: column.String, avro.Fixed: column.String,
}

// columnType returns nil where the values must decide.
func columnType(s avro.Schema) *column.Type {
	if t, _ := temporal(s); t != nil {
		return t
	}
	if d, ok := logical(s).(*avro.DecimalLogicalSchema); ok {
		if d.Precision() > column.MaxPrecision {
			return nil
		}
		return &column.Type{Kind: column.Decimal, Precision: d.Precision(), Scale: d.Scale()}
	}
	if kind, ok := kinds[s.Type()]; ok {
		return &column.Type{Kind: kind}
	}
	return nil
}

// columnTypes returns the types of a record's fields, and of those within it as --flatten names them.
// The row of a change event is in its field "after".
func columnTypes(s avro.Schema) map[string]*column.Type {
	types := make(map[string]*column.Type)
	var add func(s avro.Schema, prefix string, within []avro.Schema)
	add = func(s avro.Schema, prefix string, within []avro.Schema) {
		record, ok := essence(s).(*avro.RecordSchema)
		if !ok || slices.Contains(within, avro.Schema(record)) {
			return
		}
		for _, f := range record.Fields() {
			add(f.Type(), prefix+f.Name()+"_", append(within, record))
		}
		for _, f := range record.Fields() {
			types[prefix+f.Name()] = columnType(essence(f.Type()))
		}
	}
	add(s, "", nil)
	if record, ok := essence(s).(*avro.RecordSchema); ok && types["op"] != nil {
		if at := slices.IndexFunc(record.Fields(), func(f *avro.Field) bool { return f.Name() == "after" }); at >= 0 {
			add(record.Fields()[at].Type(), "", nil)
		}
	}
	return types
}
