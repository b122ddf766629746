package org.orcsmith.trino;

import io.airlift.log.Logger;
import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.Assignment;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTableMetadata;
import io.trino.spi.connector.ConnectorTableVersion;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.ConstraintApplicationResult;
import io.trino.spi.connector.LimitApplicationResult;
import io.trino.spi.connector.ProjectionApplicationResult;
import io.trino.spi.connector.RelationColumnsMetadata;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.statistics.Estimate;
import io.trino.spi.statistics.TableStatistics;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.orcsmith.client.Filter;
import org.orcsmith.client.Server;
import org.orcsmith.client.Table;

/** The tables as one transaction sees them. Trino itself refuses each write, as none is implemented here. */
final class Metadata implements ConnectorMetadata {
  private static final Logger LOG = Logger.get(Metadata.class);
  private static final String SCHEMA = "default";

  private record Version(String table, String asOf) {}

  private final Server server;
  private final Types types;
  /** Keeps every mention of a table at one snapshot. */
  private final Map<Version, Optional<Table>> pinned = new ConcurrentHashMap<>();

  private final Map<Scan, Long> estimates = new ConcurrentHashMap<>();

  Metadata(Server server, Types types) {
    this.server = server;
    this.types = types;
  }

  @Override
  public List<String> listSchemaNames(ConnectorSession session) {
    return List.of(SCHEMA);
  }

  @Override
  public List<SchemaTableName> listTables(ConnectorSession session, Optional<String> schema) {
    return tables(schema).stream().map(Metadata::nameOf).distinct().toList();
  }

  @Override
  public Iterator<RelationColumnsMetadata> streamRelationColumns(
      ConnectorSession session, Optional<String> schema, UnaryOperator<Set<SchemaTableName>> visible) {
    Map<SchemaTableName, RelationColumnsMetadata> found = new HashMap<>();
    for (Table table : tables(schema)) {
      try {
        found.put(nameOf(table), RelationColumnsMetadata.forTable(nameOf(table), columnMetadata(table)));
      } catch (TrinoException e) {
        LOG.warn("%s", e.getMessage());
      }
    }
    return visible.apply(found.keySet()).stream().map(found::get).iterator();
  }

  @Override
  public ConnectorTableHandle getTableHandle(
      ConnectorSession session,
      SchemaTableName name,
      Optional<ConnectorTableVersion> start,
      Optional<ConnectorTableVersion> end) {
    if (start.isPresent()) {
      throw new TrinoException(StandardErrorCode.NOT_SUPPORTED, "orcsmith reads one snapshot, and not a range of them");
    }
    if (!name.getSchemaName().equals(SCHEMA)) {
      return null;
    }
    Version version = new Version(name.getTableName(), end.map(asOf -> Values.asOf(asOf, session)).orElse(null));
    return pinned
        .computeIfAbsent(version, v -> Failure.ask(() -> server.describe(v.table(), v.asOf())))
        .map(table -> new Scan(table, Filter.ALL, types.columns(table).stream().map(Column::name).sorted().toList(), null))
        .orElse(null);
  }

  @Override
  public ConnectorTableMetadata getTableMetadata(ConnectorSession session, ConnectorTableHandle handle) {
    Table table = ((Scan) handle).table();
    return new ConnectorTableMetadata(nameOf(table), columnMetadata(table));
  }

  @Override
  public Map<String, ColumnHandle> getColumnHandles(ConnectorSession session, ConnectorTableHandle handle) {
    return types.columns(((Scan) handle).table()).stream()
        .collect(Collectors.toMap(column -> column.metadata().getName(), column -> column));
  }

  @Override
  public ColumnMetadata getColumnMetadata(ConnectorSession session, ConnectorTableHandle handle, ColumnHandle column) {
    return ((Column) column).metadata();
  }

  @Override
  public TableStatistics getTableStatistics(ConnectorSession session, ConnectorTableHandle handle) {
    Scan scan = (Scan) handle;
    long rows = scan.table().rows();
    if (scan.filtered()) {
      rows = estimates.computeIfAbsent(
          scan.withColumns(List.of()), s -> Failure.ask(() -> server.estimate(s.table(), s.request())).rows());
    }
    return TableStatistics.builder().setRowCount(Estimate.of(rows)).build();
  }

  /** The server only rules out parts of files, so Trino keeps the whole filter. */
  @Override
  public Optional<ConstraintApplicationResult<ConnectorTableHandle>> applyFilter(
      ConnectorSession session, ConnectorTableHandle handle, Constraint constraint) {
    Scan scan = (Scan) handle;
    Filter filter = Filters.all(
        scan.request().filter(),
        Filters.of(constraint.getSummary()),
        new Expressions(constraint.getAssignments()).filter(constraint.getExpression()));
    if (filter.equals(scan.request().filter())) {
      return Optional.empty();
    }
    return Optional.of(
        new ConstraintApplicationResult<>(scan.withFilter(filter), constraint.getSummary(), constraint.getExpression(), false));
  }

  @Override
  public Optional<ProjectionApplicationResult<ConnectorTableHandle>> applyProjection(
      ConnectorSession session,
      ConnectorTableHandle handle,
      List<ConnectorExpression> projections,
      Map<String, ColumnHandle> assignments) {
    Scan scan = (Scan) handle;
    List<String> names = assignments.values().stream().map(column -> ((Column) column).name()).distinct().sorted().toList();
    if (names.equals(scan.request().columns())) {
      return Optional.empty();
    }
    List<Assignment> kept = assignments.entrySet().stream()
        .map(entry -> new Assignment(entry.getKey(), entry.getValue(), ((Column) entry.getValue()).type()))
        .toList();
    return Optional.of(new ProjectionApplicationResult<>(scan.withColumns(names), projections, kept, false));
  }

  @Override
  public Optional<LimitApplicationResult<ConnectorTableHandle>> applyLimit(
      ConnectorSession session, ConnectorTableHandle handle, long limit) {
    Scan scan = (Scan) handle;
    Long before = scan.request().limit();
    // A pushed filter may be looser than Trino's, so its matches cannot be counted.
    if (scan.filtered() || limit < 1 || before != null && before <= limit) {
      return Optional.empty();
    }
    return Optional.of(new LimitApplicationResult<>(scan.withLimit(limit), false, false));
  }

  private List<Table> tables(Optional<String> schema) {
    return schema.orElse(SCHEMA).equals(SCHEMA) ? Failure.ask(server::tables) : List.of();
  }

  private List<ColumnMetadata> columnMetadata(Table table) {
    return types.columns(table).stream().map(Column::metadata).toList();
  }

  private static SchemaTableName nameOf(Table table) {
    return new SchemaTableName(SCHEMA, table.name());
  }
}
