package org.orcsmith.spark;

import java.util.List;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VarcharType;
import org.orcsmith.client.Type;

/**
 * Gives ORC's types their Spark types.
 *
 * @param wallTime TIMESTAMP or TIMESTAMP_NTZ, for ORC's timestamp
 */
record SparkTypes(DataType wallTime) {
  /** Spark has no unions. One shows as a struct of this member and then field0, field1 and so on. */
  static final String TAG = "tag";

  static final String CHOICE = "field";

  StructType struct(List<Type.Field> fields) {
    return new StructType(
        fields.stream()
            .map(field -> DataTypes.createStructField(field.name(), of(field.type()), true))
            .toArray(StructField[]::new));
  }

  private DataType of(Type type) {
    return switch (type.kind()) {
      case BOOLEAN -> DataTypes.BooleanType;
      case TINYINT -> DataTypes.ByteType;
      case SMALLINT -> DataTypes.ShortType;
      case INT -> DataTypes.IntegerType;
      case BIGINT -> DataTypes.LongType;
      case FLOAT -> DataTypes.FloatType;
      case DOUBLE -> DataTypes.DoubleType;
      case DECIMAL -> DataTypes.createDecimalType(type.precision(), type.scale());
      case STRING -> DataTypes.StringType;
      case CHAR -> new CharType(type.precision());
      case VARCHAR -> new VarcharType(type.precision());
      case BINARY -> DataTypes.BinaryType;
      case DATE -> DataTypes.DateType;
      case TIMESTAMP -> wallTime;
      case INSTANT -> DataTypes.TimestampType;
      case ARRAY -> DataTypes.createArrayType(part(type, 0));
      case MAP -> DataTypes.createMapType(part(type, 0), part(type, 1));
      case STRUCT -> struct(type.fields());
      case UNIONTYPE -> union(type);
    };
  }

  private DataType part(Type type, int position) {
    return of(type.fields().get(position).type());
  }

  private StructType union(Type type) {
    StructType struct = new StructType().add(TAG, DataTypes.IntegerType);
    for (int i = 0; i < type.fields().size(); i++) {
      struct = struct.add(CHOICE + i, part(type, i));
    }
    return struct;
  }
}
