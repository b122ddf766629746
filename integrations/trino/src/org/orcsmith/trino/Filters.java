package org.orcsmith.trino;

import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.CharType;
import java.util.ArrayList;
import java.util.List;
import org.orcsmith.client.Filter;

/** Turns Trino's domains into filters that match at least the same rows. */
final class Filters {
  private Filters() {}

  /** Joins filters with AND, and without repeats, since Trino offers a condition until nothing changes. */
  static Filter all(Filter... filters) {
    Filter joined = Filter.and(List.of(filters));
    return joined.op().equals("and") ? Filter.and(joined.args().stream().distinct().toList()) : joined;
  }

  static Filter of(TupleDomain<ColumnHandle> domains) {
    if (domains.isNone()) {
      return Filter.NONE;
    }
    List<Filter> filters = new ArrayList<>();
    domains.getDomains().orElseThrow().forEach((column, domain) -> filters.add(of((Column) column, domain)));
    return Filter.and(filters);
  }

  static boolean isFlat(Column column) {
    return column.type().getTypeParameters().isEmpty();
  }

  /** Trino orders a char as if it were padded, which is not the order of its bytes. */
  static boolean ordersAlike(Column column) {
    return !(column.type() instanceof CharType);
  }

  private static Filter of(Column column, Domain domain) {
    if (!isFlat(column)) {
      return Filter.ALL;
    }
    Filter nulls = domain.isNullAllowed() ? Filter.isNull(column.name()) : Filter.NONE;
    return Filter.or(List.of(of(column, domain.getValues()), nulls));
  }

  private static Filter of(Column column, ValueSet values) {
    List<Object> points = new ArrayList<>();
    List<Filter> choices = new ArrayList<>();
    for (Range range : values.getRanges().getOrderedRanges()) {
      if (range.isSingleValue()) {
        points.add(Values.plain(column.type(), range.getSingleValue()));
      } else if (range.isAll() || !ordersAlike(column)) {
        return Filter.not(Filter.isNull(column.name()));
      } else {
        choices.add(of(column, range));
      }
    }
    if (!points.isEmpty()) {
      choices.add(Filter.in(column.name(), points));
    }
    return Filter.or(choices);
  }

  // A range never holds NaN. The server takes it as the greatest number, which only adds rows.
  private static Filter of(Column column, Range range) {
    List<Filter> bounds = new ArrayList<>();
    range.getLowValue().ifPresent(low -> bounds.add(test(column, range.isLowInclusive() ? ">=" : ">", low)));
    range.getHighValue().ifPresent(high -> bounds.add(test(column, range.isHighInclusive() ? "<=" : "<", high)));
    return Filter.and(bounds);
  }

  static Filter test(Column column, String op, Object value) {
    return Filter.test(column.name(), op, Values.plain(column.type(), value));
  }
}
