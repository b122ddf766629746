package columnar

import (
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/orcsmith/orcsmith/column"
)

// isInt96 reports whether a top-level field is a timestamp as Spark, Hive and
// Impala write them. These bypass Arrow, whose nanoseconds end in 2262: tables
// often hold 9999-12-31.
func (f *parquetFile) isInt96(field pqarrow.SchemaField) bool {
	return field.IsLeaf() && f.meta.Schema.Column(field.ColIndex).PhysicalType() == parquet.Types.Int96
}

func newInt96Reader(group *file.RowGroupReader, leaf int) (fieldReader, error) {
	chunk, err := group.Column(leaf)
	if err != nil {
		return nil, err
	}
	reader, optional := chunk.(*file.Int96ColumnChunkReader), chunk.Descriptor().MaxDefinitionLevel() > 0
	var values []parquet.Int96
	var levels []int16
	return func(dst *column.Vector, n int) error {
		if n > len(values) {
			values, levels = make([]parquet.Int96, n), make([]int16, n)
		}
		rows, _, err := reader.ReadBatch(int64(n), values, levels, nil)
		if err != nil {
			return err
		}
		next := 0
		for _, level := range levels[:rows] {
			if optional && level == 0 {
				dst.AppendNulls(1)
				continue
			}
			t := values[next].ToTime()
			dst.AppendTime(t.Unix(), int32(t.Nanosecond()))
			next++
		}
		return nil
	}, nil
}
