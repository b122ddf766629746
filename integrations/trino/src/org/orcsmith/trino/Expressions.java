package org.orcsmith.trino;

import io.airlift.slice.Slice;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.Variable;
import io.trino.spi.type.DoubleType;
import io.trino.spi.type.RealType;
import io.trino.spi.type.TypeUtils;
import io.trino.spi.type.VarcharType;
import java.util.List;
import java.util.Map;
import org.orcsmith.client.Filter;

/**
 * Turns the conditions that no domain can hold, such as OR across columns, into filters that match
 * at least the same rows. What it does not know matches every row.
 */
record Expressions(Map<String, ColumnHandle> columns) {
  private static final Map<String, String> COMPARISONS = Map.of(
      "$equal", "=", "$less_than", "<", "$less_than_or_equal", "<=", "$greater_than", ">", "$greater_than_or_equal", ">=");

  /** The server takes conditions that nest 200 deep. */
  private static final int MAX_DEPTH = 100;

  Filter filter(ConnectorExpression condition) {
    return rowsWhere(condition, true, 0);
  }

  /** Covers the rows in which a condition has the given outcome. Negating a loose filter would lose rows. */
  private Filter rowsWhere(ConnectorExpression condition, boolean outcome, int depth) {
    if (condition instanceof Variable flag) {
      return Filter.test(column(flag).name(), "=", outcome);
    }
    if (!(condition instanceof Call call) || call.getFunctionName().getCatalogSchema().isPresent() || depth > MAX_DEPTH) {
      return Filter.ALL;
    }
    String function = call.getFunctionName().getName();
    List<ConnectorExpression> args = call.getArguments();
    if (function.equals("$not")) {
      return rowsWhere(args.get(0), !outcome, depth);
    }
    if (function.equals("$and") || function.equals("$or")) {
      List<Filter> parts = args.stream().map(arg -> rowsWhere(arg, outcome, depth + 1)).toList();
      return function.equals("$and") == outcome ? Filter.and(parts) : Filter.or(parts);
    }
    // Trino's planner has already put the column first.
    if (args.isEmpty() || !(args.get(0) instanceof Variable variable) || !Filters.isFlat(column(variable))) {
      return Filter.ALL;
    }
    return test(column(variable), function, args.subList(1, args.size()), outcome);
  }

  private static Filter test(Column column, String function, List<ConnectorExpression> args, boolean outcome) {
    return switch (function) {
      case "$is_null" -> outcome ? Filter.isNull(column.name()) : Filter.not(Filter.isNull(column.name()));
      case "$not_equal" -> compare(column, "=", args, !outcome);
      case "$in" -> args.get(0) instanceof Call list && list.getFunctionName().getName().equals("$array")
          ? compare(column, "in", list.getArguments(), outcome)
          : Filter.ALL;
      case "$like", "starts_with" -> outcome ? prefix(column, args, function.equals("$like")) : Filter.ALL;
      default -> COMPARISONS.containsKey(function) ? compare(column, COMPARISONS.get(function), args, outcome) : Filter.ALL;
    };
  }

  private static Filter compare(Column column, String op, List<ConnectorExpression> args, boolean outcome) {
    boolean equality = op.equals("=") || op.equals("in");
    if (!args.stream().allMatch(arg -> isValueOf(column, arg)) || !equality && !Filters.ordersAlike(column)) {
      return Filter.ALL;
    }
    List<Object> values = args.stream().map(arg -> Values.plain(column.type(), ((Constant) arg).getValue())).toList();
    Filter test = op.equals("in") ? Filter.in(column.name(), values) : Filter.test(column.name(), op, values.get(0));
    if (outcome) {
      return test;
    }
    // In Trino every comparison with NaN is false, where the server takes NaN as the greatest number.
    boolean floating = column.type() instanceof DoubleType || column.type() instanceof RealType;
    return Filter.or(List.of(Filter.not(test), floating ? Filter.test(column.name(), "=", Double.NaN) : Filter.NONE));
  }

  private static boolean isValueOf(Column column, ConnectorExpression arg) {
    return arg instanceof Constant constant
        && constant.getValue() != null
        && (arg.getType().equals(column.type()) || arg.getType() instanceof VarcharType && column.type() instanceof VarcharType)
        && !TypeUtils.isFloatingPointNaN(arg.getType(), constant.getValue());
  }

  /** Takes a prefix, or else a LIKE pattern and perhaps its escape. */
  private static Filter prefix(Column column, List<ConnectorExpression> args, boolean pattern) {
    if (!(column.type() instanceof VarcharType) || !args.stream().allMatch(arg -> isValueOf(column, arg))) {
      return Filter.ALL;
    }
    List<Slice> texts = args.stream().map(arg -> (Slice) ((Constant) arg).getValue()).toList();
    Slice prefix = texts.get(0);
    if (pattern) {
      prefix = before(prefix, prefix.indexOfByte('%'));
      prefix = before(prefix, prefix.indexOfByte('_'));
      prefix = before(prefix, texts.size() > 1 ? prefix.indexOf(texts.get(1)) : -1);
    }
    return prefix.length() == 0 ? Filter.ALL : Filters.test(column, "starts_with", prefix);
  }

  private static Slice before(Slice text, int end) {
    return end < 0 ? text : text.slice(0, end);
  }

  private Column column(Variable variable) {
    return (Column) columns.get(variable.getName());
  }
}
