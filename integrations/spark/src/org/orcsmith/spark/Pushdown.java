package org.orcsmith.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.orcsmith.client.Filter;

/** Collects the columns, the filters and the limit that Spark offers to a scan. */
final class Pushdown implements SupportsPushDownRequiredColumns, SupportsPushDownV2Filters, SupportsPushDownLimit {
  private final List<Predicate> pushed = new ArrayList<>();
  private Query query;
  private boolean filtered;

  Pushdown(ServedTable table) {
    query =
        new Query(
            table,
            CharVarcharUtils.replaceCharVarcharWithStringInSchema(table.schema()),
            Filter.ALL,
            null,
            DateTimeUtils.getZoneId(SQLConf.get().sessionLocalTimeZone()));
  }

  @Override
  public void pruneColumns(StructType columns) {
    query = new Query(query.table(), columns, query.filter(), query.limit(), query.zone());
  }

  /** Hands every predicate back, since a split also holds rows that do not match. */
  @Override
  public Predicate[] pushPredicates(Predicate[] predicates) {
    for (Predicate predicate : predicates) {
      Query narrower = query.where(predicate);
      if (!narrower.filter().equals(query.filter())) {
        pushed.add(predicate);
      }
      query = narrower;
      filtered = true;
    }
    return predicates;
  }

  @Override
  public Predicate[] pushedPredicates() {
    return pushed.toArray(Predicate[]::new);
  }

  @Override
  public boolean pushLimit(int limit) {
    if (filtered || limit < 1) {
      return false;
    }
    query = new Query(query.table(), query.columns(), query.filter(), (long) limit, query.zone());
    return true;
  }

  @Override
  public Scan build() {
    return new TableScan(query);
  }
}
