package arrowbridge

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	uuidExtension = "arrow.uuid"
	uint64Digits  = 20
)

var plainKinds = map[arrow.Type]column.Kind{
	arrow.BOOL: column.Boolean,
	arrow.INT8: column.TinyInt, arrow.INT16: column.SmallInt, arrow.INT32: column.Int, arrow.INT64: column.BigInt,
	arrow.UINT8: column.SmallInt, arrow.UINT16: column.Int, arrow.UINT32: column.BigInt,
	arrow.FLOAT16: column.Float, arrow.FLOAT32: column.Float, arrow.FLOAT64: column.Double,
	arrow.STRING: column.String, arrow.LARGE_STRING: column.String, arrow.STRING_VIEW: column.String,
	arrow.BINARY: column.Binary, arrow.LARGE_BINARY: column.Binary, arrow.BINARY_VIEW: column.Binary,
	arrow.FIXED_SIZE_BINARY: column.Binary,
	arrow.DATE32:            column.Date, arrow.DATE64: column.Date,
	arrow.TIME32: column.String, arrow.TIME64: column.String, arrow.NULL: column.String,
}

// FromSchema returns the column form of an Arrow schema. Types that ORC lacks map
// to ones that hold all their values:
//
//   - an unsigned integer to the next wider integer, and uint64 to decimal(20,0);
//   - a time of day, a UUID and the null type to string;
//   - a duration to bigint, with its unit in the type's attribute "unit";
//   - a timestamp with any zone to an instant;
//   - dictionaries, run-end encoding and other extensions to their values' type.
//
// Intervals, and decimals of over 38 digits or a scale outside them, are refused.
func FromSchema(schema *arrow.Schema) (*column.Schema, error) {
	converted := &column.Schema{Fields: make([]column.Field, schema.NumFields())}
	for i, field := range schema.Fields() {
		t, err := fromType(field.Type)
		if err != nil {
			return nil, fault.Data("column %s: %w", field.Name, err)
		}
		converted.Fields[i] = column.Field{Name: field.Name, Type: t}
	}
	return converted, nil
}

func fromType(source arrow.DataType) (*column.Type, error) {
	if kind, ok := plainKinds[source.ID()]; ok {
		return &column.Type{Kind: kind}, nil
	}
	switch t := source.(type) {
	case arrow.ExtensionType:
		if t.ExtensionName() == uuidExtension {
			return &column.Type{Kind: column.String}, nil
		}
		return fromType(t.StorageType())
	case *arrow.Uint64Type:
		return &column.Type{Kind: column.Decimal, Precision: uint64Digits}, nil
	case arrow.DecimalType:
		if precision, scale := int(t.GetPrecision()), int(t.GetScale()); precision >= 1 && precision <= column.MaxPrecision && scale >= 0 && scale <= precision {
			return &column.Type{Kind: column.Decimal, Precision: precision, Scale: scale}, nil
		}
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return &column.Type{Kind: column.Timestamp}, nil
		}
		return &column.Type{Kind: column.Instant}, nil
	case *arrow.DurationType:
		return &column.Type{Kind: column.BigInt, Attributes: map[string]string{"unit": t.Unit.String()}}, nil
	case *arrow.DictionaryType:
		return fromType(t.ValueType)
	case *arrow.RunEndEncodedType:
		return fromType(t.Encoded())
	case *arrow.MapType:
		return fromNested(column.Map, t.KeyField(), t.ItemField())
	case arrow.ListLikeType:
		return fromNested(column.List, t.ElemField())
	case *arrow.StructType:
		return fromNested(column.Struct, t.Fields()...)
	case arrow.UnionType:
		if t.NumFields() > 0 {
			return fromNested(column.Union, t.Fields()...)
		}
	}
	return nil, fmt.Errorf("ORC has no type that holds %s", source)
}

func fromNested(kind column.Kind, fields ...arrow.Field) (_ *column.Type, err error) {
	t := &column.Type{Kind: kind, Fields: make([]column.Field, len(fields))}
	for i, field := range fields {
		if kind == column.Struct {
			t.Fields[i].Name = field.Name
		}
		if t.Fields[i].Type, err = fromType(field.Type); err != nil {
			return nil, err
		}
	}
	return t, nil
}
