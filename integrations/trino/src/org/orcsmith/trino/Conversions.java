package org.orcsmith.trino;

import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.DateType.DATE;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.IntegerType.INTEGER;
import static io.trino.spi.type.RealType.REAL;
import static io.trino.spi.type.SmallintType.SMALLINT;
import static io.trino.spi.type.TinyintType.TINYINT;

import io.trino.orc.OrcColumn;
import io.trino.orc.OrcReader;
import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import io.trino.spi.block.ArrayBlock;
import io.trino.spi.block.Block;
import io.trino.spi.block.BlockBuilder;
import io.trino.spi.block.ColumnarArray;
import io.trino.spi.block.ColumnarMap;
import io.trino.spi.block.RowBlock;
import io.trino.spi.block.RunLengthEncodedBlock;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.MapType;
import io.trino.spi.type.RowType;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeUtils;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.orcsmith.client.Widening;

/** Plans the conversions of one file's columns, which may have widened since it was written. */
record Conversions(Types types, EarlyTimes earlyTimes) {
  Conversion plan(OrcColumn stored, Type wanted) {
    return switch (stored.getColumnType()) {
      case BYTE -> integers(TINYINT, wanted);
      case SHORT -> integers(SMALLINT, wanted);
      case INT -> integers(INTEGER, wanted);
      case LONG -> integers(BIGINT, wanted);
      case FLOAT -> widen(REAL, wanted, bits -> Widening.floatToDouble(Float.intBitsToFloat((int) bits)));
      case DATE -> dates(wanted);
      case TIMESTAMP, TIMESTAMP_INSTANT -> new Conversion(wanted, block -> earlyTimes.correctTimes(wanted, block));
      case LIST -> list(stored, (ArrayType) wanted);
      case MAP -> map(stored, (MapType) wanted);
      case STRUCT -> struct(stored, (RowType) wanted);
      // Trino 434's reader gives null for each choice of a union, or fails.
      case UNION -> throw new TrinoException(
          StandardErrorCode.NOT_SUPPORTED, "Trino's ORC reader misreads a uniontype: leave that column out of the query");
      // The reader itself rescales decimals, and takes any text as any other.
      case BOOLEAN, DOUBLE, DECIMAL, STRING, VARCHAR, CHAR, BINARY -> new Conversion(wanted, null);
    };
  }

  /** Finds the members of a struct that {@link #plan} named by their positions. */
  static OrcReader.FieldMapper byPosition(OrcColumn struct) {
    return name -> struct.getNestedColumns().get(Integer.parseInt(name));
  }

  /** Builds a block from what a function gives for each position that is not null in another. */
  static Block rebuild(Block block, Type type, IntFunction<Object> valueAt) {
    BlockBuilder built = type.createBlockBuilder(null, block.getPositionCount());
    for (int i = 0; i < block.getPositionCount(); i++) {
      TypeUtils.writeNativeValue(type, built, block.isNull(i) ? null : valueAt.apply(i));
    }
    return built.build();
  }

  private static Conversion widen(Type stored, Type wanted, LongFunction<Object> widen) {
    return new Conversion(
        stored, stored.equals(wanted) ? null : block -> rebuild(block, wanted, i -> widen.apply(stored.getLong(block, i))));
  }

  private static Conversion integers(Type stored, Type wanted) {
    if (wanted instanceof DecimalType decimal) {
      return widen(stored, wanted, n -> Values.decimal(decimal, BigDecimal.valueOf(n)));
    }
    return wanted.equals(DOUBLE) ? widen(stored, wanted, n -> (double) n) : widen(stored, wanted, n -> n);
  }

  private Conversion dates(Type wanted) {
    Conversion toTimes = widen(DATE, wanted, day -> Values.time(wanted, Instant.EPOCH.plus(Duration.ofDays(day))));
    return new Conversion(DATE, block -> toTimes.apply(earlyTimes.correctDates(block)));
  }

  private Conversion list(OrcColumn stored, ArrayType wanted) {
    Conversion elements = plan(stored.getNestedColumns().get(0), wanted.getElementType());
    return new Conversion(new ArrayType(elements.readAs()), elements.change() == null ? null : block -> {
      ColumnarArray lists = ColumnarArray.toColumnarArray(block);
      return ArrayBlock.fromElementBlock(
          block.getPositionCount(), nulls(block), offsets(block, lists::getLength), elements.apply(lists.getElementsBlock()));
    });
  }

  private Conversion map(OrcColumn stored, MapType wanted) {
    Conversion keys = plan(stored.getNestedColumns().get(0), wanted.getKeyType());
    Conversion values = plan(stored.getNestedColumns().get(1), wanted.getValueType());
    boolean same = keys.change() == null && values.change() == null;
    return new Conversion(types.map(keys.readAs(), values.readAs()), same ? null : block -> {
      ColumnarMap maps = ColumnarMap.toColumnarMap(block);
      return wanted.createBlockFromKeyValue(
          nulls(block), offsets(block, maps::getEntryCount), keys.apply(maps.getKeysBlock()), values.apply(maps.getValuesBlock()));
    });
  }

  /** A member that the file lacks is null. */
  private Conversion struct(OrcColumn stored, RowType wanted) {
    List<String> storedNames = stored.getNestedColumns().stream().map(OrcColumn::getColumnName).toList();
    List<String> wantedNames = wanted.getFields().stream().map(field -> field.getName().orElseThrow()).toList();
    List<RowType.Field> read = new ArrayList<>();
    List<Conversion> members = new ArrayList<>();
    for (int i = 0; i < wantedNames.size(); i++) {
      int at = indexOf(storedNames, wantedNames.get(i));
      // Members that differ only in case must not both land on one.
      if (at < 0 || indexOf(wantedNames, storedNames.get(at)) != i) {
        members.add(null);
        continue;
      }
      Conversion member = plan(stored.getNestedColumns().get(at), wanted.getTypeParameters().get(i));
      members.add(member);
      read.add(RowType.field(Integer.toString(at), member.readAs()));
    }
    return row(RowType.from(read), members, wanted);
  }

  /** members has an entry for each wanted member, which is null if that is not read. */
  private static Conversion row(RowType readAs, List<Conversion> members, RowType wanted) {
    boolean same = members.stream().allMatch(member -> member != null && member.change() == null);
    return new Conversion(readAs, same ? null : block -> {
      List<Block> read = RowBlock.getRowFieldsFromBlock(block);
      Block[] fields = new Block[members.size()];
      for (int i = 0, next = 0; i < fields.length; i++) {
        fields[i] = members.get(i) == null
            ? RunLengthEncodedBlock.create(wanted.getTypeParameters().get(i), null, block.getPositionCount())
            : members.get(i).apply(read.get(next++));
      }
      return RowBlock.fromNotNullSuppressedFieldBlocks(block.getPositionCount(), nulls(block), fields);
    });
  }

  /** Prefers the same spelling to one in another case. */
  private static int indexOf(List<String> names, String name) {
    int exact = names.indexOf(name);
    return exact >= 0 ? exact : IntStream.range(0, names.size()).filter(i -> names.get(i).equalsIgnoreCase(name)).findFirst().orElse(-1);
  }

  private static Optional<boolean[]> nulls(Block block) {
    boolean[] nulls = new boolean[block.getPositionCount()];
    for (int i = 0; i < nulls.length; i++) {
      nulls[i] = block.isNull(i);
    }
    return Optional.of(nulls);
  }

  private static int[] offsets(Block block, IntUnaryOperator lengthAt) {
    int[] offsets = new int[block.getPositionCount() + 1];
    for (int i = 0; i < block.getPositionCount(); i++) {
      offsets[i + 1] = offsets[i] + lengthAt.applyAsInt(i);
    }
    return offsets;
  }
}
