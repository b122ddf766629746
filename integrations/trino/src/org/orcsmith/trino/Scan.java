package org.orcsmith.trino;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.trino.spi.connector.ConnectorTableHandle;
import java.util.List;
import java.util.Objects;
import org.orcsmith.client.Filter;
import org.orcsmith.client.SplitsRequest;
import org.orcsmith.client.Table;

/** A snapshot, and what has been pushed into its scan. Workers need only their splits, so they get just the label. */
public final class Scan implements ConnectorTableHandle {
  private static final int MAX_SHOWN_FILTER = 1000;

  private final String label;
  private final Table table;
  private final SplitsRequest request;

  /** A null limit is none. */
  Scan(Table table, Filter filter, List<String> columns, Long limit) {
    this.label = table.name() + " snapshot=" + table.snapshot();
    this.table = table;
    this.request = new SplitsRequest(filter, columns, null, limit, null);
  }

  @JsonCreator
  public Scan(@JsonProperty("label") String label) {
    this.label = label;
    this.table = null;
    this.request = null;
  }

  @JsonProperty("label")
  public String label() {
    return label;
  }

  Table table() {
    return table;
  }

  SplitsRequest request() {
    return request;
  }

  /** Drops the limit, which held for other rows. */
  Scan withFilter(Filter filter) {
    return new Scan(table, filter, request.columns(), null);
  }

  Scan withColumns(List<String> columns) {
    return new Scan(table, request.filter(), columns, request.limit());
  }

  Scan withLimit(long limit) {
    return new Scan(table, request.filter(), request.columns(), limit);
  }

  boolean filtered() {
    return !request.filter().equals(Filter.ALL);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Scan scan && label.equals(scan.label) && Objects.equals(request, scan.request);
  }

  @Override
  public int hashCode() {
    return Objects.hash(label, request);
  }

  /** Returns what EXPLAIN shows. */
  @Override
  public String toString() {
    if (request == null) {
      return label;
    }
    String filter = filtered() ? " filter=" + request.filter() : "";
    if (filter.length() > MAX_SHOWN_FILTER) {
      filter = filter.substring(0, MAX_SHOWN_FILTER) + "...";
    }
    return label + filter + (request.limit() == null ? "" : " limit=" + request.limit());
  }
}
