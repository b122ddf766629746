package org.orcsmith.spark;

import java.time.ZoneId;
import java.util.List;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.StructType;
import org.orcsmith.client.Filter;
import org.orcsmith.client.SplitsRequest;

/**
 * What a scan reads. Spark runs equal ones only once.
 *
 * @param limit null for all rows
 * @param zone the session's, in which stored times are read
 */
record Query(ServedTable table, StructType columns, Filter filter, Long limit, ZoneId zone) {
  /** Returns a query for the rows that may also pass the predicate. It has no limit. */
  Query where(Predicate predicate) {
    Filter further = new Predicates(table, new WallClock(zone)).superset(predicate);
    return new Query(table, columns, Filter.and(List.of(filter, further)), null, zone);
  }

  SplitsRequest request(Long splitBytes) {
    return new SplitsRequest(filter, List.of(columns.fieldNames()), "us", limit, splitBytes);
  }
}
