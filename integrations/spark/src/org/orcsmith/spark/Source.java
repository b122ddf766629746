package org.orcsmith.spark;

import java.util.Map;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The format {@code orcsmith_server}, which reads a served table without a catalog. */
public final class Source implements TableProvider, DataSourceRegister {
  // Spark asks for the schema and then for the table, and both must be of one snapshot.
  private CaseInsensitiveStringMap loadedWith;
  private ServedTable loaded;

  /** Spark makes one for each load. */
  public Source() {}

  // The name orcsmith is the Python source's, and Spark refuses two sources of one name.
  @Override
  public String shortName() {
    return "orcsmith_server";
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return load(options).schema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    return load(new CaseInsensitiveStringMap(options));
  }

  private static String asOf(CaseInsensitiveStringMap options) {
    if (options.containsKey("versionAsOf") || options.containsKey("timestampAsOf")) {
      throw new IllegalArgumentException("the format orcsmith_server takes a snapshot's number or a time in the option as_of");
    }
    return options.get("as_of");
  }

  private ServedTable load(CaseInsensitiveStringMap options) {
    if (!options.equals(loadedWith)) {
      String name = options.getOrDefault("table", options.get("path"));
      if (name == null) {
        throw new IllegalArgumentException("name a table of the server, as in load(\"cdr\") or the option table");
      }
      Connection connection = Connection.of(options, "the option ");
      loaded =
          connection.load(name, asOf(options)).orElseThrow(() -> new IllegalArgumentException(
              "the orcsmith server at " + connection.url() + " has no table " + name + ": /v1/tables lists its names"));
      loadedWith = options;
    }
    return loaded;
  }
}
