package org.orcsmith.spark;

import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.FieldReference;
import org.apache.spark.sql.connector.expressions.IdentityTransform;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.orcsmith.client.Server;
import org.orcsmith.client.Table;
import org.orcsmith.client.Type;

/** One snapshot of a table. */
final class ServedTable implements SupportsRead {
  private final Connection connection;
  private final Table table;
  private final Map<String, Type> types = new LinkedHashMap<>();
  private final StructType schema;

  /** wallTime is the type to show a timestamp column as. */
  ServedTable(Connection connection, Table table, DataType wallTime) {
    this.connection = connection;
    this.table = table;
    // Partitions come last, as in an external table.
    List<Type.Field> columns =
        Stream.concat(table.columns().stream(), table.derived().stream())
            .sorted(Comparator.comparingInt(column -> table.partitions().indexOf(column.name())))
            .toList();
    columns.forEach(column -> types.put(column.name(), column.type()));
    schema = new SparkTypes(wallTime).struct(columns);
  }

  Server server() {
    return connection.server();
  }

  Table described() {
    return table;
  }

  /** Returns a column's ORC type, or null if there is no such column. */
  Type typeOf(String column) {
    return types.get(column);
  }

  @Override
  public String name() {
    return table.name();
  }

  // Spark 3.5 requires this method, and Spark 4 builds its successor on it.
  @Override
  @SuppressWarnings("deprecation")
  public StructType schema() {
    return schema;
  }

  @Override
  public Transform[] partitioning() {
    return table.partitions().stream()
        .map(name -> new IdentityTransform(FieldReference.column(name)))
        .toArray(Transform[]::new);
  }

  @Override
  public Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>();
    properties.put(TableCatalog.PROP_LOCATION, table.location());
    properties.put("snapshot", Long.toString(table.snapshot()));
    properties.put("key", table.key());
    properties.put("timezone", table.timezone());
    properties.values().removeIf(value -> value == null || value.isEmpty());
    return properties;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    // Spark has chosen the columns by now, so it is too late for another snapshot.
    if (options.containsKey("as_of") && !options.containsKey("server")) {
      throw new IllegalArgumentException("a catalog's table takes the option versionAsOf or timestampAsOf, and not as_of");
    }
    return new Pushdown(this);
  }

  // Spark finds a cached result by this.
  @Override
  public boolean equals(Object other) {
    return other instanceof ServedTable that
        && connection.url().equals(that.connection.url())
        && table.equals(that.table)
        && schema.equals(that.schema);
  }

  @Override
  public int hashCode() {
    return table.hashCode();
  }

  @Override
  public String toString() {
    return name();
  }
}
