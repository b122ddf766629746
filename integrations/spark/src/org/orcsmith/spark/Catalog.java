package org.orcsmith.spark;

import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.NamespaceChange;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The tables of one server, in the namespace {@code default}. */
public final class Catalog implements TableCatalog, SupportsNamespaces {
  private static final String NAMESPACE = "default";

  private String name;
  private Connection connection;

  /** Spark calls this, and then {@link #initialize}. */
  public Catalog() {}

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    this.name = name;
    connection = Connection.of(options, "spark.sql.catalog." + name + ".");
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String[] defaultNamespace() {
    return new String[] {NAMESPACE};
  }

  @Override
  public String[][] listNamespaces() {
    return new String[][] {defaultNamespace()};
  }

  @Override
  public String[][] listNamespaces(String[] parent) throws NoSuchNamespaceException {
    if (parent.length == 0) {
      return listNamespaces();
    }
    require(parent);
    return new String[0][];
  }

  @Override
  public boolean namespaceExists(String[] namespace) {
    return namespace.length == 1 && namespace[0].equalsIgnoreCase(NAMESPACE);
  }

  @Override
  public Map<String, String> loadNamespaceMetadata(String[] namespace) throws NoSuchNamespaceException {
    require(namespace);
    return Map.of();
  }

  @Override
  public Identifier[] listTables(String[] namespace) throws NoSuchNamespaceException {
    // SHOW TABLES IN CATALOG names no namespace.
    if (namespace.length > 0) {
      require(namespace);
    }
    return connection.server().tables().stream()
        .map(table -> Identifier.of(defaultNamespace(), table.name()))
        .toArray(Identifier[]::new);
  }

  @Override
  public Table loadTable(Identifier table) throws NoSuchTableException {
    return load(table, null);
  }

  @Override
  public Table loadTable(Identifier table, String version) throws NoSuchTableException {
    if (!version.matches("[0-9]+")) {
      throw new IllegalArgumentException("VERSION AS OF takes a snapshot's number, not '" + version + "'");
    }
    return load(table, version);
  }

  @Override
  public Table loadTable(Identifier table, long micros) throws NoSuchTableException {
    return load(table, DateTimeUtils.microsToInstant(micros).toString());
  }

  @Override
  public Table loadTable(Identifier table, Set<TableWritePrivilege> writes) {
    throw readOnly();
  }

  // Spark 3.5 requires this form, and Spark 4 ends up in it.
  @Override
  @SuppressWarnings("deprecation")
  public Table createTable(Identifier table, StructType schema, Transform[] partitions, Map<String, String> properties) {
    throw readOnly();
  }

  @Override
  public Table alterTable(Identifier table, TableChange... changes) {
    throw readOnly();
  }

  @Override
  public boolean dropTable(Identifier table) {
    throw readOnly();
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    throw readOnly();
  }

  @Override
  public void createNamespace(String[] namespace, Map<String, String> metadata) {
    throw readOnly();
  }

  @Override
  public void alterNamespace(String[] namespace, NamespaceChange... changes) {
    throw readOnly();
  }

  @Override
  public boolean dropNamespace(String[] namespace, boolean cascade) {
    throw readOnly();
  }

  private Table load(Identifier table, String asOf) throws NoSuchTableException {
    if (!namespaceExists(table.namespace())) {
      throw new NoSuchTableException(table);
    }
    return connection.load(table.name(), asOf).orElseThrow(() -> new NoSuchTableException(table));
  }

  private void require(String[] namespace) throws NoSuchNamespaceException {
    if (!namespaceExists(namespace)) {
      throw new NoSuchNamespaceException(namespace);
    }
  }

  private UnsupportedOperationException readOnly() {
    return new UnsupportedOperationException(
        "the catalog " + name + " is read-only: change its tables with the orcsmith command");
  }
}
