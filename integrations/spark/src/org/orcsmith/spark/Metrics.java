package org.orcsmith.spark;

import org.apache.spark.sql.connector.metric.CustomSumMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** The figures that Spark's SQL tab shows for a scan. Spark makes these classes by their names. */
public final class Metrics {
  private static final String SPLITS = "splitsRead";
  private static final String BYTES = "bytesRead";

  private Metrics() {}

  private record Count(String name, long value) implements CustomTaskMetric {}

  static CustomTaskMetric[] of(long splits, long bytes) {
    return new CustomTaskMetric[] {new Count(SPLITS, splits), new Count(BYTES, bytes)};
  }

  /** The splits that were opened. */
  public static final class SplitsRead extends CustomSumMetric {
    @Override
    public String name() {
      return SPLITS;
    }

    @Override
    public String description() {
      return "splits read";
    }
  }

  /** The bytes that came from the store. */
  public static final class BytesRead extends CustomSumMetric {
    @Override
    public String name() {
      return BYTES;
    }

    @Override
    public String description() {
      return "bytes read";
    }
  }
}
