package org.orcsmith.spark;

import static org.orcsmith.spark.WallClock.MICROS_PER_SECOND;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntToLongFunction;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DecimalColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DoubleColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ListColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.MapColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.MultiValuedColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.StructColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.UnionColumnVector;
import org.apache.orc.TypeDescription;
import org.apache.spark.sql.catalyst.util.RebaseDateTime;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampType;
import org.orcsmith.client.Widening;

/**
 * Brings a file's vectors to the types that the table has now. Dates become Spark's days, and times its
 * microseconds. A vector that needs no change is passed on as it is.
 */
final class Conversions {
  private static final long SECONDS_PER_DAY = 24 * 60 * 60;
  private static final long MICROS_PER_DAY = SECONDS_PER_DAY * MICROS_PER_SECOND;
  private static final int NANOS_PER_MILLI = 1_000_000;

  private final ExcerptFile.Format format;
  private final WallClock clock;
  private final boolean[] included;

  /** A vector, and the step that brings so many of its rows up to date after ORC has read a batch. */
  record Converted(ColumnVector vector, IntConsumer update) {}

  Conversions(ExcerptFile.Format format, WallClock clock) {
    this.format = format;
    this.clock = clock;
    included = new boolean[format.schema().getMaximumId() + 1];
    included[0] = true;
  }

  /** Returns, by ORC's column id, what the conversions so far need to be read. */
  boolean[] included() {
    return included;
  }

  Converted convert(TypeDescription stored, ColumnVector in, DataType wanted) {
    included[stored.getId()] = true;
    return switch (stored.getCategory()) {
      case BYTE, SHORT, INT, LONG -> integers((LongColumnVector) in, wanted);
      case FLOAT ->
          wanted instanceof DoubleType ? floatsAsDoubles((DoubleColumnVector) in) : floats((DoubleColumnVector) in);
      case DOUBLE -> floats((DoubleColumnVector) in);
      case DATE -> dates((LongColumnVector) in, wanted);
      case TIMESTAMP -> times((TimestampColumnVector) in, placing(wanted));
      case TIMESTAMP_INSTANT -> times((TimestampColumnVector) in, LongUnaryOperator.identity());
      case LIST -> list(stored, (ListColumnVector) in, (ArrayType) wanted);
      case MAP -> map(stored, (MapColumnVector) in, (MapType) wanted);
      case STRUCT -> struct(stored, (StructColumnVector) in, (StructType) wanted);
      case UNION -> union(stored, (UnionColumnVector) in, (StructType) wanted);
      // Spark's vector gives a decimal any larger scale by itself.
      default -> unchanged(in);
    };
  }

  private static Converted unchanged(ColumnVector in) {
    return new Converted(in, rows -> {});
  }

  private static Converted integers(LongColumnVector in, DataType wanted) {
    if (wanted instanceof DoubleType) {
      DoubleColumnVector out = new DoubleColumnVector(1);
      return eachValue(in, out, row -> out.vector[row] = in.vector[row]);
    } else if (wanted instanceof DecimalType decimal) {
      DecimalColumnVector out = new DecimalColumnVector(1, decimal.precision(), decimal.scale());
      return eachValue(in, out, row -> out.vector[row].setFromLong(in.vector[row]));
    }
    return unchanged(in);
  }

  // ORC's reader fills in every row, but takes a mix of 0.0 and -0.0 for one repeated value.
  private static Converted floats(DoubleColumnVector in) {
    return new Converted(in, rows -> in.isRepeating &= !(in.noNulls && in.vector[0] == 0));
  }

  private static Converted floatsAsDoubles(DoubleColumnVector in) {
    DoubleColumnVector out = new DoubleColumnVector(1);
    Converted widened = eachValue(in, out, row -> out.vector[row] = Widening.floatToDouble((float) in.vector[row]));
    return new Converted(out, floats(in).update.andThen(widened.update));
  }

  private Converted dates(LongColumnVector in, DataType wanted) {
    if (wanted instanceof DateType) {
      return format.hybridCalendar() ? longs(in, row -> gregorianDay(in.vector[row])) : unchanged(in);
    }
    LongUnaryOperator place = placing(wanted);
    return longs(in, row -> place.applyAsLong(Math.multiplyExact(gregorianDay(in.vector[row]), MICROS_PER_DAY)));
  }

  private Converted times(TimestampColumnVector in, LongUnaryOperator place) {
    return longs(in, row -> place.applyAsLong(micros(in.time[row], in.nanos[row])));
  }

  private LongUnaryOperator placing(DataType wanted) {
    return wanted instanceof TimestampType ? clock::toInstant : LongUnaryOperator.identity();
  }

  /** The millis include those of the nanos, which some writers make negative before 1970. */
  private long micros(long millis, int nanos) {
    long seconds = (millis - nanos / NANOS_PER_MILLI) / 1000;
    if (seconds < 0) {
      if (format.roundsNanos() && nanos > 0 && nanos < NANOS_PER_MILLI) {
        seconds--;
      }
      long day = Math.floorDiv(seconds, SECONDS_PER_DAY);
      seconds += (gregorianDay(day) - day) * SECONDS_PER_DAY;
    }
    return Math.addExact(Math.multiplyExact(seconds, MICROS_PER_SECOND), Math.floorDiv(nanos, 1000));
  }

  private long gregorianDay(long day) {
    return format.hybridCalendar() ? RebaseDateTime.rebaseJulianToGregorianDays(Math.toIntExact(day)) : day;
  }

  private Converted list(TypeDescription stored, ListColumnVector in, ArrayType wanted) {
    Converted elements = convert(stored.getChildren().get(0), in.child, wanted.elementType());
    return collection(in, new ListColumnVector(1, elements.vector), elements.update);
  }

  private Converted map(TypeDescription stored, MapColumnVector in, MapType wanted) {
    Converted keys = convert(stored.getChildren().get(0), in.keys, wanted.keyType());
    Converted values = convert(stored.getChildren().get(1), in.values, wanted.valueType());
    return collection(in, new MapColumnVector(1, keys.vector, values.vector), keys.update.andThen(values.update));
  }

  private static Converted collection(MultiValuedColumnVector in, MultiValuedColumnVector out, IntConsumer updateParts) {
    return new Converted(out, rows -> {
      shareNulls(in, out);
      out.offsets = in.offsets;
      out.lengths = in.lengths;
      if (in.childCount > 0) {
        updateParts.accept(in.childCount);
      }
    });
  }

  private Converted struct(TypeDescription stored, StructColumnVector in, StructType wanted) {
    return members(in, Arrays.stream(wanted.fields()).map(member -> {
      int at = positionOf(member.name(), stored.getFieldNames(), wanted);
      return at < 0
          ? unchanged(nulls(member.dataType()))
          : convert(stored.getChildren().get(at), in.fields[at], member.dataType());
    }).toList());
  }

  /** Finds a member by its exact name, or else the one that differs only in case and is not wanted itself. */
  private static int positionOf(String name, List<String> stored, StructType wanted) {
    if (stored.contains(name)) {
      return stored.indexOf(name);
    }
    int[] alike = IntStream.range(0, stored.size()).filter(i -> stored.get(i).equalsIgnoreCase(name)).toArray();
    return alike.length == 1 && !List.of(wanted.fieldNames()).contains(stored.get(alike[0])) ? alike[0] : -1;
  }

  private Converted union(TypeDescription stored, UnionColumnVector in, StructType wanted) {
    return members(in, Arrays.stream(wanted.fields()).map(member -> {
      if (member.name().equals(SparkTypes.TAG)) {
        return longs(in, row -> in.tags[row]);
      }
      int at = Integer.parseInt(member.name().substring(SparkTypes.CHOICE.length()));
      return convert(stored.getChildren().get(at), in.fields[at], member.dataType());
    }).toList());
  }

  private static Converted members(ColumnVector in, List<Converted> members) {
    StructColumnVector out = new StructColumnVector(1, members.stream().map(Converted::vector).toArray(ColumnVector[]::new));
    return new Converted(out, rows -> {
      shareNulls(in, out);
      members.forEach(member -> member.update.accept(rows));
    });
  }

  private static ColumnVector nulls(DataType type) {
    ColumnVector vector;
    if (type instanceof ArrayType array) {
      vector = new ListColumnVector(1, nulls(array.elementType()));
    } else if (type instanceof MapType map) {
      vector = new MapColumnVector(1, nulls(map.keyType()), nulls(map.valueType()));
    } else if (type instanceof StructType struct) {
      vector =
          new StructColumnVector(
              1, Arrays.stream(struct.fields()).map(member -> nulls(member.dataType())).toArray(ColumnVector[]::new));
    } else {
      vector = new LongColumnVector(1);
    }
    vector.isRepeating = true;
    vector.noNulls = false;
    vector.isNull[0] = true;
    return vector;
  }

  private static Converted longs(ColumnVector in, IntToLongFunction value) {
    LongColumnVector out = new LongColumnVector(1);
    return eachValue(in, out, row -> out.vector[row] = value.applyAsLong(row));
  }

  /** Calls set for each row that has a value of its own. */
  private static Converted eachValue(ColumnVector in, ColumnVector out, IntConsumer set) {
    return new Converted(out, rows -> {
      out.ensureSize(rows, false);
      shareNulls(in, out);
      for (int row = 0, end = in.isRepeating ? 1 : rows; row < end; row++) {
        if (in.noNulls || !in.isNull[row]) {
          set.accept(row);
        }
      }
    });
  }

  private static void shareNulls(ColumnVector in, ColumnVector out) {
    out.isRepeating = in.isRepeating;
    out.noNulls = in.noNulls;
    out.isNull = in.isNull;
  }
}
