package org.orcsmith.spark;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.HexFormat;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.types.UTF8String;
import org.orcsmith.client.Type;

/** Makes the vectors of columns that a file does not store. */
final class Constants {
  private Constants() {}

  /** Repeats a partition's value, which the server gives as text, or null. */
  static ColumnVector vector(String text, Type type, DataType shown, int rows, WallClock clock) {
    ConstantColumnVector vector = new ConstantColumnVector(rows, shown);
    if (text == null) {
      vector.setNull();
      return vector;
    }
    switch (type.kind()) {
      case BOOLEAN -> vector.setBoolean(Boolean.parseBoolean(text));
      case TINYINT -> vector.setByte(Byte.parseByte(text));
      case SMALLINT -> vector.setShort(Short.parseShort(text));
      case INT -> vector.setInt(Integer.parseInt(text));
      case BIGINT -> vector.setLong(Long.parseLong(text));
      case FLOAT -> vector.setFloat(Float.parseFloat(asJavaNumber(text)));
      case DOUBLE -> vector.setDouble(Double.parseDouble(asJavaNumber(text)));
      case DECIMAL ->
          vector.setDecimal(Decimal.apply(new BigDecimal(text), type.precision(), type.scale()), type.precision());
      case STRING, CHAR, VARCHAR -> vector.setUtf8String(UTF8String.fromString(text));
      case BINARY -> vector.setBinary(HexFormat.of().parseHex(text));
      case DATE -> vector.setInt(Math.toIntExact(LocalDate.parse(text).toEpochDay()));
      case TIMESTAMP, INSTANT -> {
        long micros = DateTimeUtils.localDateTimeToMicros(LocalDateTime.parse(text.replace(' ', 'T')));
        boolean inSessionZone = type.kind() == Type.Kind.TIMESTAMP && shown.equals(DataTypes.TimestampType);
        vector.setLong(inSessionZone ? clock.toInstant(micros) : micros);
      }
      default -> throw new IllegalArgumentException("a partition cannot be of the type " + shown.simpleString());
    }
    return vector;
  }

  private static String asJavaNumber(String text) {
    return text.endsWith("Inf") ? text + "inity" : text;
  }
}
