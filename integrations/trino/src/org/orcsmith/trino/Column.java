package org.orcsmith.trino;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.type.Type;

/**
 * A column or a derived partition.
 *
 * @param name as the table spells it. Trino shows it in lower case.
 */
public record Column(@JsonProperty("name") String name, @JsonProperty("type") Type type) implements ColumnHandle {
  ColumnMetadata metadata() {
    return new ColumnMetadata(name, type);
  }

  @Override
  public String toString() {
    return name;
  }
}
