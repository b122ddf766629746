package org.orcsmith.trino;

import io.airlift.concurrent.Threads;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorPageSourceProvider;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.transaction.IsolationLevel;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** One catalog. */
final class OrcsmithConnector implements Connector, ConnectorSplitManager {
  /** Nothing is written, so a transaction's only state is its {@link Metadata}, which Trino keeps. */
  public enum Transaction implements ConnectorTransactionHandle {
    READ_ONLY
  }

  private final Settings settings;
  private final FileSystems fileSystems;
  private final ConnectorContext context;
  private final Types types;
  private final ExecutorService planners = Executors.newCachedThreadPool(Threads.daemonThreadsNamed("orcsmith-splits-%s"));

  OrcsmithConnector(Settings settings, FileSystems fileSystems, ConnectorContext context) {
    this.settings = settings;
    this.fileSystems = fileSystems;
    this.context = context;
    types = new Types(context.getTypeManager().getTypeOperators());
  }

  @Override
  public ConnectorTransactionHandle beginTransaction(IsolationLevel level, boolean readOnly, boolean autoCommit) {
    IsolationLevel.checkConnectorSupports(IsolationLevel.REPEATABLE_READ, level);
    return Transaction.READ_ONLY;
  }

  @Override
  public ConnectorMetadata getMetadata(ConnectorSession session, ConnectorTransactionHandle transaction) {
    return new Metadata(settings.server(), types);
  }

  @Override
  public ConnectorSplitManager getSplitManager() {
    return this;
  }

  @Override
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle scan,
      DynamicFilter dynamicFilter,
      Constraint constraint) {
    // Workers are taken to have as many cores as the coordinator.
    int slots = context.getNodeManager().getRequiredWorkerNodes().size() * Runtime.getRuntime().availableProcessors();
    return new SplitSource(settings, (Scan) scan, dynamicFilter, slots, planners);
  }

  @Override
  public ConnectorPageSourceProvider getPageSourceProvider() {
    return new ClassLoaderSafeConnectorPageSourceProvider(
        (transaction, session, split, scan, columns, dynamicFilter) ->
            new PageSource(
                (PackedSplit) split, columns.stream().map(Column.class::cast).toList(), fileSystems.storage(session), types),
        getClass().getClassLoader());
  }

  @Override
  public void shutdown() {
    planners.shutdownNow();
    fileSystems.stop();
  }
}
