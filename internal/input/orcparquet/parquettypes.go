package orcparquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/column/arrowbridge"
)

// readSchema finds the columns' types as the library gives them, and as we pass them on.
func (f *parquetFile) readSchema() error {
	declared := f.meta.Schema
	if err := f.simplifyMetadata(); err != nil {
		return err
	}
	reader, err := f.newReader(0)
	if err != nil {
		return err
	}
	fields := make([]arrow.Field, len(reader.Manifest.Fields))
	for i, field := range reader.Manifest.Fields {
		fields[i] = *field.Field
	}
	f.arrowFields = fields
	if f.stored, err = arrowbridge.FromSchema(arrow.NewSchema(fields, nil)); err != nil {
		return err
	}
	f.schema, f.firstLeaves = &column.Schema{Fields: slices.Clone(f.stored.Fields)}, []int{0}
	leaf := 0
	for i, field := range f.stored.Fields {
		f.schema.Fields[i].Type = finalType(field.Type, declared, &leaf)
		f.firstLeaves, f.hasInt96 = append(f.firstLeaves, leaf), append(f.hasInt96, false)
		for c := f.firstLeaves[i]; c < leaf; c++ {
			f.hasInt96[i] = f.hasInt96[i] || declared.Column(c).PhysicalType() == parquet.Types.Int96
		}
	}
	return nil
}

// simplifyMetadata drops the Arrow schema, some of whose types the library
// cannot read. It also has INT96 times, those of Spark, Hive and Impala, read as
// their bytes: Arrow's nanoseconds end in 2262, and tables often hold 9999-12-31.
func (f *parquetFile) simplifyMetadata() error {
	const int96, fixedLenByteArray = 3, 7 // The library hides Thrift's names for these.
	for _, note := range f.meta.KeyValueMetadata() {
		if note.Key == "ARROW:schema" {
			note.Key = "ARROW:ignored"
		}
	}
	elements, size := f.meta.FileMetaData.Schema, int32(parquet.Int96SizeBytes)
	for _, e := range elements {
		if e.Type != nil && *e.Type == int96 {
			*e.Type, e.TypeLength = fixedLenByteArray, &size
		}
	}
	root, err := schema.FromParquet(elements)
	if err == nil {
		f.meta.Schema = schema.NewSchema(structOf(root.(*schema.GroupNode), parquet.Repetitions.Required))
	}
	return err
}

// finalType returns the real type of what the library reads as plain bytes. It moves *leaf past the type's leaves.
func finalType(stored *column.Type, declared *schema.Schema, leaf *int) *column.Type {
	t := *stored
	if t.Nested() {
		t.Fields = slices.Clone(t.Fields)
		for i, field := range t.Fields {
			t.Fields[i].Type = finalType(field.Type, declared, leaf)
		}
		return &t
	}
	c := declared.Column(*leaf)
	*leaf++
	switch c.LogicalType().(type) {
	case schema.JSONLogicalType, schema.EnumLogicalType:
		t.Kind = column.String
	}
	if c.PhysicalType() == parquet.Types.Int96 {
		t.Kind = column.Timestamp
	}
	return &t
}
