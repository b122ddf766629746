import java.util.EnumSet;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.execution.datasources.v2.python.PythonDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.python.PythonTable;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Gives each scan of a loaded table a Python data source of its own.
 *
 * <p>Spark 4.1 keeps one reader for each load, with the filters that were pushed last. Without this,
 * a later query that pushes none, or the other side of a union, silently gets the filtered rows.
 * Spark's own Janino compiles this file, so it uses no generics.
 */
public class SingleScans implements SupportsRead {
  private final String name;
  private final StructType schema;

  public SingleScans(String name, StructType schema) {
    this.name = name;
    this.schema = schema;
  }

  public String name() {
    return name;
  }

  public StructType schema() {
    return schema;
  }

  public Set capabilities() {
    return EnumSet.of(TableCapability.BATCH_READ);
  }

  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    PythonDataSourceV2 source = new PythonDataSourceV2();
    source.setShortName(name);
    return new PythonTable(source, name, schema).newScanBuilder(options);
  }
}
