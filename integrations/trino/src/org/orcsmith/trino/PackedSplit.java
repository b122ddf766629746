package org.orcsmith.trino;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.airlift.slice.SizeOf;
import io.trino.spi.connector.ConnectorSplit;
import java.util.List;
import java.util.Map;

/**
 * Several of the server's splits, as one of Trino's.
 *
 * @param columns those of the request, whose positions name the excerpts' fields
 * @param splits as JSON
 */
public record PackedSplit(@JsonProperty("columns") List<String> columns, @JsonProperty("splits") String splits)
    implements ConnectorSplit {
  @Override
  public Object getInfo() {
    return Map.of();
  }

  @Override
  public long getRetainedSizeInBytes() {
    return SizeOf.estimatedSizeOf(splits) + SizeOf.estimatedSizeOf(columns, SizeOf::estimatedSizeOf);
  }

  @Override
  public String toString() {
    return "orcsmith excerpts of " + columns;
  }
}
