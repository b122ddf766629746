package org.orcsmith.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;
import org.orcsmith.client.Filter;
import org.orcsmith.client.Type;

/**
 * Translates Spark's predicates into filters that pass at least the same rows.
 *
 * <p>NOT is carried down to the single tests, so that a part with no translation can always become "every row".
 */
record Predicates(ServedTable table, WallClock clock) {
  private static final Map<String, String> MIRRORED =
      Map.of("=", "=", "<>", "<>", "<=>", "<=>", "<", ">", "<=", ">=", ">", "<", ">=", "<=");
  private static final Map<String, String> OPPOSITE = Map.of("<", ">=", "<=", ">", ">", "<=", ">=", "<");
  private static final Map<String, String> TEXT_TESTS =
      Map.of("STARTS_WITH", "starts_with", "ENDS_WITH", "ends_with", "CONTAINS", "contains");

  /** The server refuses a tree that nests 200 deep. */
  private static final int MAX_DEPTH = 100;

  Filter superset(Predicate predicate) {
    Filter filter = rowsWhere(predicate, true);
    return depthOf(filter) > MAX_DEPTH ? Filter.ALL : filter;
  }

  private static int depthOf(Filter filter) {
    return filter.args() == null ? 1 : 1 + filter.args().stream().mapToInt(Predicates::depthOf).max().orElse(0);
  }

  /** Returns at least the rows for which an expression has the given outcome. Null is neither outcome. */
  private Filter rowsWhere(Expression expression, boolean outcome) {
    if (!(expression instanceof Predicate predicate)) {
      return Filter.ALL;
    }
    Expression[] parts = predicate.children();
    return switch (predicate.name()) {
      case "ALWAYS_TRUE" -> outcome ? Filter.ALL : Filter.NONE;
      case "ALWAYS_FALSE" -> outcome ? Filter.NONE : Filter.ALL;
      case "NOT" -> rowsWhere(parts[0], !outcome);
      case "AND", "OR" -> {
        List<Filter> filters = new ArrayList<>();
        for (Expression part : parts) {
          filters.add(rowsWhere(part, outcome));
        }
        yield predicate.name().equals("AND") == outcome ? Filter.and(filters) : Filter.or(filters);
      }
      default -> test(predicate.name(), parts, outcome);
    };
  }

  private Filter test(String op, Expression[] parts, boolean outcome) {
    if (parts.length == 2 && parts[0] instanceof Literal && parts[1] instanceof NamedReference && MIRRORED.containsKey(op)) {
      return test(MIRRORED.get(op), new Expression[] {parts[1], parts[0]}, outcome);
    }
    if (parts.length == 0 || !(parts[0] instanceof NamedReference reference) || reference.fieldNames().length != 1) {
      return Filter.ALL;
    }
    String column = reference.fieldNames()[0];
    Type type = table.typeOf(column);
    if (type == null || !type.fields().isEmpty()) {
      return Filter.ALL;
    }
    List<List<?>> values = new ArrayList<>();
    for (int i = 1; i < parts.length; i++) {
      List<?> value = parts[i] instanceof Literal<?> literal ? stored(literal, column, type) : null;
      if (value == null) {
        return Filter.ALL;
      }
      values.add(value);
    }
    // The server ignores a char's padding, and Spark does not.
    if (type.kind() == Type.Kind.CHAR && !values.isEmpty() && !(outcome && (op.equals("=") || op.equals("IN")))) {
      return Filter.ALL;
    }
    return switch (op) {
      case "IS_NULL" -> isNull(column, outcome);
      case "IS_NOT_NULL" -> isNull(column, !outcome);
      case "=", "IN" -> among(column, values, outcome);
      case "<>" -> among(column, values, !outcome);
      case "<=>" -> same(column, values.get(0), outcome);
      case "<", "<=", ">", ">=" -> compare(column, outcome ? op : OPPOSITE.get(op), values.get(0));
      default -> TEXT_TESTS.containsKey(op) ? hasPart(column, TEXT_TESTS.get(op), values.get(0), outcome) : Filter.ALL;
    };
  }

  private static Filter isNull(String column, boolean outcome) {
    return negateUnless(outcome, Filter.isNull(column));
  }

  private static Filter among(String column, List<List<?>> values, boolean outcome) {
    // Only a value with one stored form is sure to equal it, and so may rule rows out.
    List<Object> listed = new ArrayList<>();
    values.stream().filter(forms -> outcome || forms.size() == 1).forEach(listed::addAll);
    if (listed.isEmpty()) {
      return outcome ? Filter.NONE : Filter.ALL;
    }
    return negateUnless(outcome, listed.size() == 1 ? Filter.test(column, "=", listed.get(0)) : Filter.in(column, listed));
  }

  private static Filter same(String column, List<?> forms, boolean outcome) {
    if (forms.isEmpty()) {
      return isNull(column, outcome);
    }
    Filter equality = among(column, List.of(forms), outcome);
    return outcome ? equality : Filter.or(List.of(equality, Filter.isNull(column)));
  }

  private static Filter compare(String column, String op, List<?> forms) {
    return forms.isEmpty() ? Filter.NONE : Filter.test(column, op, forms.get(op.startsWith("<") ? forms.size() - 1 : 0));
  }

  private static Filter hasPart(String column, String op, List<?> forms, boolean outcome) {
    return forms.size() == 1 && forms.get(0) instanceof String part
        ? negateUnless(outcome, Filter.test(column, op, part))
        : Filter.ALL;
  }

  private static Filter negateUnless(boolean outcome, Filter exact) {
    return outcome ? exact : Filter.not(exact);
  }

  /**
   * Returns the stored forms of a literal: none for null, and two for a time at a change of the clocks.
   * Returns null if the literal is not of the column's type, such as text with a collation.
   */
  private List<?> stored(Literal<?> literal, String column, Type type) {
    Object value = literal.value();
    if (value == null) {
      return List.of();
    }
    DataType given = literal.dataType();
    if (value instanceof Decimal decimal) {
      return type.kind() == Type.Kind.DECIMAL ? List.of(decimal.toJavaBigDecimal()) : null;
    }
    boolean isText = type.kind() == Type.Kind.CHAR || type.kind() == Type.Kind.VARCHAR;
    if (!given.equals(isText ? DataTypes.StringType : table.schema().apply(column).dataType())) {
      return null;
    }
    return switch (type.kind()) {
      case STRING, CHAR, VARCHAR -> List.of(text(((UTF8String) value).getBytes()));
      case DATE -> List.of(LocalDate.ofEpochDay((Integer) value));
      case INSTANT -> List.of(DateTimeUtils.microsToInstant((Long) value));
      case TIMESTAMP ->
          given.equals(DataTypes.TimestampType)
              ? clock.toWall((Long) value)
              : List.of(DateTimeUtils.microsToLocalDateTime((Long) value));
      default -> List.of(value);
    };
  }

  /** Returns a String, or the bytes if they are not UTF-8. */
  private static Object text(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    return Arrays.equals(text.getBytes(UTF_8), bytes) ? text : bytes;
  }
}
