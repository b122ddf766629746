package org.orcsmith.trino;

import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.BigintType;
import io.trino.spi.type.BooleanType;
import io.trino.spi.type.CharType;
import io.trino.spi.type.DateType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.DoubleType;
import io.trino.spi.type.IntegerType;
import io.trino.spi.type.MapType;
import io.trino.spi.type.RealType;
import io.trino.spi.type.RowType;
import io.trino.spi.type.SmallintType;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.TinyintType;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeOperators;
import io.trino.spi.type.VarbinaryType;
import io.trino.spi.type.VarcharType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.orcsmith.client.Table;
import org.orcsmith.client.Type.Field;

/** Gives a table's columns their Trino types. */
record Types(TypeOperators operators) {
  /** Returns the columns and then the derived partitions, or fails if Trino cannot declare them. */
  List<Column> columns(Table table) {
    List<Column> columns = new ArrayList<>();
    Map<String, String> spellings = new HashMap<>();
    for (Field field : Stream.concat(table.columns().stream(), table.derived().stream()).toList()) {
      try {
        Column column = new Column(field.name(), of(field.type()));
        String other = spellings.put(column.metadata().getName(), field.name());
        if (other != null) {
          throw new IllegalArgumentException("it differs only in case from \"" + other + "\"");
        }
        columns.add(column);
      } catch (IllegalArgumentException | TrinoException e) {
        throw new TrinoException(
            StandardErrorCode.NOT_SUPPORTED,
            "Trino cannot declare column \"%s\" of table %s (%s): rename or drop it with `orcsmith alter`"
                .formatted(field.name(), table.name(), e.getMessage()),
            e);
      }
    }
    return columns;
  }

  Type map(Type key, Type value) {
    return new MapType(key, value, operators);
  }

  private Type of(org.orcsmith.client.Type orc) {
    List<Field> fields = orc.fields();
    return switch (orc.kind()) {
      case BOOLEAN -> BooleanType.BOOLEAN;
      case TINYINT -> TinyintType.TINYINT;
      case SMALLINT -> SmallintType.SMALLINT;
      case INT -> IntegerType.INTEGER;
      case BIGINT -> BigintType.BIGINT;
      case FLOAT -> RealType.REAL;
      case DOUBLE -> DoubleType.DOUBLE;
      case DECIMAL -> DecimalType.createDecimalType(orc.precision(), orc.scale());
      case STRING -> VarcharType.VARCHAR;
      case CHAR -> CharType.createCharType(orc.precision());
      case VARCHAR -> VarcharType.createVarcharType(orc.precision());
      case BINARY -> VarbinaryType.VARBINARY;
      case DATE -> DateType.DATE;
      case TIMESTAMP -> TimestampType.TIMESTAMP_NANOS;
      case INSTANT -> TimestampWithTimeZoneType.TIMESTAMP_TZ_NANOS;
      case ARRAY -> new ArrayType(of(fields.get(0).type()));
      case MAP -> map(of(fields.get(0).type()), of(fields.get(1).type()));
      case STRUCT -> struct(fields);
      case UNIONTYPE -> union(fields);
    };
  }

  private Type struct(List<Field> members) {
    if (members.isEmpty()) {
      throw new IllegalArgumentException("a struct has no members");
    }
    return RowType.from(members.stream().map(member -> RowType.field(member.name(), of(member.type()))).toList());
  }

  // A union cannot be read, but declaring it as the Hive connector does keeps the other columns usable.
  private Type union(List<Field> choices) {
    List<RowType.Field> fields = new ArrayList<>(List.of(RowType.field("tag", TinyintType.TINYINT)));
    for (int i = 0; i < choices.size(); i++) {
      fields.add(RowType.field("field" + i, of(choices.get(i).type())));
    }
    return RowType.from(fields);
  }
}
