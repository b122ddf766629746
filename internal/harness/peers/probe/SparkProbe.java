import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;

/** Runs each line of input, "sql", a tab and a JSON string, and answers with a line of JSON and "OK". */
public class SparkProbe extends SparkListener {
  static final LongAdder ROWS_READ = new LongAdder();
  static final LongAdder BYTES_READ = new LongAdder();

  @Override
  public void onTaskEnd(SparkListenerTaskEnd task) {
    if (task.taskMetrics() != null) {
      ROWS_READ.add(task.taskMetrics().inputMetrics().recordsRead());
      BYTES_READ.add(task.taskMetrics().inputMetrics().bytesRead());
    }
  }

  public static void main(String[] args) throws Exception {
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    SparkSession spark = SparkSession.builder().getOrCreate();
    spark.sparkContext().setLogLevel("WARN");
    spark.sparkContext().addSparkListener(new SparkProbe());
    ObjectMapper json = new ObjectMapper();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      out.println(json.writeValueAsString(answer(spark, json.readValue(line.split("\t", 2)[1], String.class))));
      out.println("OK");
    }
    spark.stop();
    System.exit(0);
  }

  static Map<String, Object> answer(SparkSession spark, String statement) {
    try {
      spark.sparkContext().listenerBus().waitUntilEmpty();
      ROWS_READ.reset();
      BYTES_READ.reset();
      long start = System.nanoTime();
      Dataset<Row> result = spark.sql(statement);
      List<Row> rows = result.collectAsList();
      long took = System.nanoTime() - start;
      spark.sparkContext().listenerBus().waitUntilEmpty();
      ZoneId zone = ZoneId.of(spark.conf().get("spark.sql.session.timeZone"));
      return Map.of(
          "Took", took,
          "RowsRead", ROWS_READ.sum(),
          "BytesRead", BYTES_READ.sum(),
          "Types", Arrays.stream(result.schema().fields()).map(f -> f.dataType().catalogString()).toList(),
          "Rows", rows.stream().map(row -> text(row, zone)).toList());
    } catch (Exception | LinkageError | AssertionError failure) {
      failure.printStackTrace();
      List<String> messages = new ArrayList<>();
      for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
        messages.add(cause.toString());
      }
      return Map.of("Error", String.join("\ncaused by ", messages));
    }
  }

  static Object text(Object value, ZoneId zone) {
    if (value == null) {
      return null;
    } else if (value instanceof Row row) {
      return text(row.toSeq(), zone);
    } else if (value instanceof scala.collection.Iterable<?> members) {
      return texts(members.iterator(), zone);
    } else if (value instanceof scala.Tuple2<?, ?> pair) {
      return texts(pair.productIterator(), zone);
    } else if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof java.sql.Timestamp time) {
      return text(DateTimeUtils.microsToInstant(DateTimeUtils.fromJavaTimestamp(time)), zone);
    } else if (value instanceof Instant instant) {
      return DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(instant.atZone(zone));
    } else if (value instanceof LocalDateTime time) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
    }
    return value.toString();
  }

  static List<Object> texts(scala.collection.Iterator<?> members, ZoneId zone) {
    List<Object> list = new ArrayList<>();
    while (members.hasNext()) {
      list.add(text(members.next(), zone));
    }
    return list;
  }
}
