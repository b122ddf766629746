package org.orcsmith.spark;

import java.util.Arrays;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.expressions.FieldReference;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.types.StructType;
import org.orcsmith.client.Filter;
import org.orcsmith.client.Table;

/** A query as Spark's optimizer sees it: its size, and the filters that a join adds while it runs. */
final class TableScan implements SupportsReportStatistics, SupportsRuntimeV2Filtering {
  private static final int LONGEST_DESCRIPTION = 1000;
  /** What Spark adds to the size of a row's values in its own estimates. */
  private static final int ROW_OVERHEAD = 8;

  private final Query query;
  // Two nodes of a plan can share a scan and differ in their runtime filters. Each calls filter and
  // then toBatch, so a filter lasts only from the one call to the other.
  private final ThreadLocal<Query> narrowed = new ThreadLocal<>();
  private Statistics statistics;

  TableScan(Query query) {
    this.query = query;
  }

  @Override
  public StructType readSchema() {
    return query.columns();
  }

  // The default would list the splits while planning, before any runtime filter is known.
  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public NamedReference[] filterAttributes() {
    return Arrays.stream(query.columns().fieldNames())
        .filter(name -> query.table().typeOf(name).fields().isEmpty())
        .map(FieldReference::column)
        .toArray(NamedReference[]::new);
  }

  @Override
  public void filter(Predicate[] predicates) {
    Query narrower = query;
    for (Predicate predicate : predicates) {
      narrower = narrower.where(predicate);
    }
    narrowed.set(narrower);
  }

  @Override
  public Batch toBatch() {
    Query narrower = narrowed.get();
    narrowed.remove();
    return new Tasks(narrower == null ? query : narrower);
  }

  private record Size(OptionalLong numRows, OptionalLong sizeInBytes) implements Statistics {}

  /** Gives the size in memory, which decides on a broadcast. The stored size can be many times less. */
  @Override
  public synchronized Statistics estimateStatistics() {
    if (statistics == null) {
      Table table = query.table().described();
      long rows =
          query.filter().equals(Filter.ALL)
              ? table.rows()
              : query.table().server().estimate(table, query.request(null)).rows();
      long rowSize = ROW_OVERHEAD + query.columns().defaultSize();
      statistics = new Size(OptionalLong.of(rows), OptionalLong.of(rows * rowSize));
    }
    return statistics;
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return new CustomMetric[] {new Metrics.SplitsRead(), new Metrics.BytesRead()};
  }

  @Override
  public String description() {
    String filter = query.filter().equals(Filter.ALL) ? "none" : query.filter().toString();
    if (filter.length() > LONGEST_DESCRIPTION) {
      filter = filter.substring(0, LONGEST_DESCRIPTION) + "...";
    }
    String limit = query.limit() == null ? "" : ", limit: " + query.limit();
    return "orcsmith snapshot: " + query.table().described().snapshot() + ", filter: " + filter + limit;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof TableScan that && query.equals(that.query);
  }

  @Override
  public int hashCode() {
    return query.hashCode();
  }
}
