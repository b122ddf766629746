package org.orcsmith.client;

import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * A filter tree. A value is null, a Boolean, a Number, a String, a byte[] of text or binary, a
 * LocalDate, a LocalDateTime or an Instant. Dates outside the years 1 to 9999 are allowed.
 */
public record Filter(String op, List<Filter> args, String column, List<Object> values) implements Serializable {
  /** Matches every row. */
  public static final Filter ALL = new Filter("and", List.of(), null, null);

  /** Matches no row. */
  public static final Filter NONE = new Filter("or", List.of(), null, null);

  public static Filter and(Collection<Filter> filters) {
    return combine(ALL, NONE, filters);
  }

  public static Filter or(Collection<Filter> filters) {
    return combine(NONE, ALL, filters);
  }

  /** Negates a filter, which must be exact: the negation of a looser one would lose rows. */
  public static Filter not(Filter filter) {
    return new Filter("not", List.of(filter), null, null);
  }

  /** Tests a column with one of = &lt; &lt;= &gt; &gt;= starts_with ends_with contains. */
  public static Filter test(String column, String op, Object value) {
    return new Filter(op, null, column, Collections.singletonList(spell(value)));
  }

  public static Filter in(String column, Collection<?> values) {
    return new Filter("in", null, column, values.stream().map(Filter::spell).toList());
  }

  public static Filter isNull(String column) {
    return new Filter("is_null", null, column, null);
  }

  /** Returns the filter as JSON. */
  @Override
  public String toString() {
    return Json.MAPPER.valueToTree(this).toString();
  }

  // Flattening keeps a long chain of ORs within the server's limit on depth.
  private static Filter combine(Filter neutral, Filter deciding, Collection<Filter> filters) {
    List<Filter> args =
        filters.stream().flatMap(f -> (f.op.equals(neutral.op) ? f.args : List.of(f)).stream()).toList();
    if (args.contains(deciding)) {
      return deciding;
    }
    return args.size() == 1 ? args.get(0) : new Filter(neutral.op, args, null, null);
  }

  // Numbers go as text, which keeps NaN and every digit.
  private static Object spell(Object value) {
    if (value == null || value instanceof Boolean || value instanceof String) {
      return value;
    } else if (value instanceof byte[] bytes) {
      return Map.of("base64", Base64.getEncoder().encodeToString(bytes));
    } else if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    } else if (value instanceof Number || value instanceof LocalDate) {
      return value.toString();
    } else if (value instanceof LocalDateTime time) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
    } else if (value instanceof Instant instant) {
      return spell(LocalDateTime.ofInstant(instant, ZoneOffset.UTC));
    }
    throw new IllegalArgumentException("a filter cannot hold a " + value.getClass().getName());
  }
}
