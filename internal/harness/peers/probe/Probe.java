// Reads and writes files with ORC Java. The protocol is described in ../probe.go.

import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.sql.Date;
import java.sql.Timestamp;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.HexFormat;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.ql.exec.vector.*;
import org.apache.hadoop.hive.ql.io.sarg.PredicateLeaf;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgument;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgumentFactory;
import org.apache.hadoop.hive.serde2.io.HiveDecimalWritable;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.apache.orc.RecordReader;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;

public class Probe {
  static final Configuration CONF = new Configuration();
  static final HexFormat HEX = HexFormat.of();
  static final PrintStream OUT = new PrintStream(new BufferedOutputStream(System.out));

  public static void main(String[] args) throws IOException {
    System.setOut(System.err); // keeps logging out of the replies
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; OUT.flush()) {
      String[] fields = line.split("\t");
      Path file = new Path(fields[1]);
      try {
        switch (fields[0]) {
          case "scan" -> scan(file);
          case "seek" -> seek(file, from(fields, 2));
          case "find" -> find(file, fields[2], from(fields, 3));
          case "write" -> write(file, fields[2], from(fields, 3));
          default -> throw new IllegalArgumentException("unknown request");
        }
        OUT.println("OK");
      } catch (IOException | RuntimeException e) {
        String detail = e + ", " + e.getCause() + " at " + Arrays.toString(e.getStackTrace());
        OUT.println("ERROR " + detail.replace('\n', ' '));
      }
    }
  }

  static String[] from(String[] fields, int start) {
    return Arrays.copyOfRange(fields, start, fields.length);
  }

  static Reader open(Path file) throws IOException {
    return OrcFile.createReader(
        file, OrcFile.readerOptions(CONF).useUTCTimestamp(true).convertToProlepticGregorian(true));
  }

  static void scan(Path file) throws IOException {
    try (Reader reader = open(file); RecordReader rows = reader.rows()) {
      VectorizedRowBatch batch = reader.getSchema().createRowBatch();
      while (rows.nextBatch(batch)) {
        for (int row = 0; row < batch.size; row++) {
          OUT.println(members(reader.getSchema(), batch.cols, row, 1));
        }
      }
    }
  }

  static void seek(Path file, String[] targets) throws IOException {
    try (Reader reader = open(file)) {
      // Without a predicate, seekToRow throws on any file that has bloom filters.
      String name = reader.getSchema().getFieldNames().get(0);
      SearchArgument always = SearchArgumentFactory.newBuilder().startOr()
          .isNull(name, PredicateLeaf.Type.LONG)
          .startNot().isNull(name, PredicateLeaf.Type.LONG).end().end().build();
      try (RecordReader rows = reader.rows(reader.options().searchArgument(always, new String[0]))) {
        VectorizedRowBatch batch = reader.getSchema().createRowBatch(1);
        for (String target : targets) {
          rows.seekToRow(Long.parseLong(target));
          OUT.println(rows.nextBatch(batch) ? members(reader.getSchema(), batch.cols, 0, 1) : "no row");
        }
      }
    }
  }

  static void find(Path file, String name, String[] values) throws IOException {
    try (Reader reader = open(file)) {
      int field = reader.getSchema().getFieldNames().indexOf(name);
      TypeDescription type = reader.getSchema().getChildren().get(field);
      VectorizedRowBatch batch = reader.getSchema().createRowBatch();
      for (String value : values) {
        long read = 0;
        long matches = 0;
        var options = reader.options().searchArgument(predicate(name, type, value), new String[0]);
        try (RecordReader rows = reader.rows(options)) {
          for (; rows.nextBatch(batch); read += batch.size) {
            for (int row = 0; row < batch.size; row++) {
              matches += spell(type, batch.cols[field], row).equals(value) ? 1 : 0;
            }
          }
        }
        OUT.println(read + " " + matches);
      }
    }
  }

  static SearchArgument predicate(String name, TypeDescription type, String value) {
    PredicateLeaf.Type kind = switch (type.getCategory()) {
      case BOOLEAN -> PredicateLeaf.Type.BOOLEAN;
      case FLOAT, DOUBLE -> PredicateLeaf.Type.FLOAT;
      case DECIMAL -> PredicateLeaf.Type.DECIMAL;
      case STRING, VARCHAR, CHAR -> PredicateLeaf.Type.STRING;
      case DATE -> PredicateLeaf.Type.DATE;
      case TIMESTAMP, TIMESTAMP_INSTANT -> PredicateLeaf.Type.TIMESTAMP;
      default -> PredicateLeaf.Type.LONG;
    };
    var builder = SearchArgumentFactory.newBuilder().startAnd();
    if (value.equals("N")) {
      return builder.isNull(name, kind).end().build();
    }
    Object literal = switch (kind) {
      case BOOLEAN -> value.equals("1");
      case FLOAT -> toDouble(value);
      case DECIMAL -> new HiveDecimalWritable(HiveDecimal.create(new BigDecimal(new BigInteger(value), type.getScale())));
      case STRING -> new String(toBytes(value), StandardCharsets.UTF_8);
      case DATE -> Date.valueOf(LocalDate.ofEpochDay(Long.parseLong(value)));
      case TIMESTAMP -> toTimestamp(value.split("\\."));
      default -> Long.parseLong(value);
    };
    return builder.equals(name, kind, literal).end().build();
  }

  static double toDouble(String value) {
    return value.equals("NaN") ? Double.NaN : Double.longBitsToDouble(Long.parseLong(value));
  }

  static byte[] toBytes(String value) {
    return HEX.parseHex(value.substring(1));
  }

  static Timestamp toTimestamp(String[] parts) {
    Timestamp time = new Timestamp(Long.parseLong(parts[0]) * 1000);
    time.setNanos(Integer.parseInt(parts[1]));
    return time;
  }

  static void write(Path file, String type, String[] values) throws IOException {
    TypeDescription schema = TypeDescription.fromString("struct<c:" + type + ">");
    try (Writer writer = OrcFile.createWriter(file, OrcFile.writerOptions(CONF).setSchema(schema).bloomFilterColumns("c"))) {
      VectorizedRowBatch batch = schema.createRowBatch(values.length);
      for (String value : values) {
        if (batch.cols[0] instanceof LongColumnVector longs) {
          longs.vector[batch.size] = Long.parseLong(value);
        } else if (batch.cols[0] instanceof DoubleColumnVector doubles) {
          doubles.vector[batch.size] = toDouble(value);
        } else {
          byte[] bytes = toBytes(value);
          ((BytesColumnVector) batch.cols[0]).setRef(batch.size, bytes, 0, bytes.length);
        }
        batch.size++;
      }
      writer.addRowBatch(batch);
    }
  }

  static String members(TypeDescription type, ColumnVector[] children, long first, long count) {
    StringBuilder text = new StringBuilder("(");
    for (long row = first; row < first + count; row++) {
      for (int c = 0; c < children.length; c++) {
        text.append(spell(type.getChildren().get(c), children[c], (int) row)).append(',');
      }
    }
    return text.append(')').toString();
  }

  static String spell(TypeDescription type, ColumnVector vector, int position) {
    int row = vector.isRepeating ? 0 : position;
    if (!vector.noNulls && vector.isNull[row]) {
      return "N";
    } else if (vector instanceof LongColumnVector v) {
      return Long.toString(v.vector[row]);
    } else if (vector instanceof DoubleColumnVector v) {
      return Double.isNaN(v.vector[row]) ? "NaN" : Long.toString(Double.doubleToLongBits(v.vector[row]));
    } else if (vector instanceof DecimalColumnVector v) {
      return v.vector[row].getHiveDecimal().bigDecimalValue().setScale(type.getScale()).unscaledValue().toString();
    } else if (vector instanceof BytesColumnVector v) {
      return v.length[row] == 0 ? "x" : "x" + HEX.formatHex(v.vector[row], v.start[row], v.start[row] + v.length[row]);
    } else if (vector instanceof TimestampColumnVector v) {
      return Math.floorDiv(v.time[row], 1000) + "." + v.nanos[row];
    } else if (vector instanceof StructColumnVector v) {
      return members(type, v.fields, row, 1);
    } else if (vector instanceof ListColumnVector v) {
      return members(type, new ColumnVector[] {v.child}, v.offsets[row], v.lengths[row]);
    } else if (vector instanceof MapColumnVector v) {
      return members(type, new ColumnVector[] {v.keys, v.values}, v.offsets[row], v.lengths[row]);
    }
    UnionColumnVector v = (UnionColumnVector) vector;
    return v.tags[row] + ":" + spell(type.getChildren().get(v.tags[row]), v.fields[v.tags[row]], row);
  }
}
