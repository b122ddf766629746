package org.orcsmith.spark;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Set;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.RecordReader;
import org.apache.orc.TypeDescription;
import org.apache.spark.sql.execution.datasources.orc.OrcColumnVector;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.orcsmith.client.Excerpt;

/** The batch that ORC's reader fills from files of one format, and Spark's own ORC vectors over it. */
final class StoredColumns {
  private final ExcerptFile.Format format;
  private final Set<String> constants;
  private final VectorizedRowBatch batch;
  private final Conversions conversions;
  // Both are by position among the scan's columns, and null for a constant.
  private final Conversions.Converted[] converted;
  private final OrcColumnVector[] vectors;

  StoredColumns(Reading reading, ExcerptFile.Format format, Set<String> constants, WallClock clock) throws IOException {
    this.format = format;
    this.constants = constants;
    TypeDescription schema = format.schema();
    batch = schema.createRowBatch(reading.batchRows());
    conversions = new Conversions(format, clock);
    StructField[] columns = reading.columns().fields();
    converted = new Conversions.Converted[columns.length];
    vectors = new OrcColumnVector[columns.length];
    for (int i = 0; i < columns.length; i++) {
      if (constants.contains(columns[i].name())) {
        continue;
      }
      int field = schema.getFieldNames().indexOf(Excerpt.field(i));
      if (field < 0) {
        throw new IOException("the server's split lacks the column " + columns[i].name());
      }
      converted[i] = conversions.convert(schema.getChildren().get(field), batch.cols[field], columns[i].dataType());
      vectors[i] = wrap(withTimesAsNumbers(columns[i].dataType()), converted[i].vector());
    }
  }

  boolean fits(ExcerptFile.Format other, Set<String> otherConstants) {
    return format.equals(other) && constants.equals(otherConstants);
  }

  boolean[] included() {
    return conversions.included();
  }

  OrcColumnVector vector(int column) {
    return vectors[column];
  }

  /** Fills the vectors, and returns their number of rows: 0 at the end. */
  int read(RecordReader records) throws IOException {
    if (!records.nextBatch(batch)) {
      return 0;
    }
    for (int i = 0; i < vectors.length; i++) {
      if (vectors[i] != null) {
        converted[i].update().accept(batch.size);
        vectors[i].setBatchSize(batch.size);
      }
    }
    return batch.size;
  }

  // Told of a date or a time, Spark's vector would shift it by the JVM's zone and calendar.
  private static DataType withTimesAsNumbers(DataType type) {
    if (type instanceof DateType) {
      return DataTypes.IntegerType;
    } else if (type instanceof TimestampType || type instanceof TimestampNTZType) {
      return DataTypes.LongType;
    } else if (type instanceof ArrayType array) {
      return DataTypes.createArrayType(withTimesAsNumbers(array.elementType()));
    } else if (type instanceof MapType map) {
      return DataTypes.createMapType(withTimesAsNumbers(map.keyType()), withTimesAsNumbers(map.valueType()));
    } else if (type instanceof StructType struct) {
      return new StructType(
          Arrays.stream(struct.fields())
              .map(member -> DataTypes.createStructField(member.name(), withTimesAsNumbers(member.dataType()), true))
              .toArray(StructField[]::new));
    }
    return type;
  }

  // Spark's vectors are public, but the way to make one is not.
  private static OrcColumnVector wrap(DataType type, ColumnVector vector) throws IOException {
    try {
      Method wrap =
          Class.forName(OrcColumnVector.class.getName() + "Utils")
              .getDeclaredMethod("toOrcColumnVector", DataType.class, ColumnVector.class);
      wrap.setAccessible(true);
      return (OrcColumnVector) wrap.invoke(null, type, vector);
    } catch (ReflectiveOperationException e) {
      throw new IOException("this Spark's ORC reader is not that of 3.5 or 4.1, which orcsmith supports", e);
    }
  }
}
