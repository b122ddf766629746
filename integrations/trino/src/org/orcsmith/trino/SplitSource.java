package org.orcsmith.trino;

import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.DynamicFilter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.orcsmith.client.Filter;
import org.orcsmith.client.Server;
import org.orcsmith.client.Split;
import org.orcsmith.client.SplitsPage;

/** Fetches a scan's splits a page at a time, as Trino needs them. Trino asks for one batch at a time. */
final class SplitSource implements ConnectorSplitSource {
  private static final long PACKED_BYTES = 32 << 20;

  private final Server server;
  private final DynamicFilter dynamicFilter;
  private final long waitUntil;
  private final int slots;
  private final Executor executor;
  private final Queue<ConnectorSplit> ready = new ArrayDeque<>();
  private Scan scan;
  private String nextPage;
  private volatile boolean started;
  private volatile boolean finished;

  SplitSource(Settings settings, Scan scan, DynamicFilter dynamicFilter, int slots, Executor executor) {
    this.server = settings.server();
    this.waitUntil = System.nanoTime() + settings.dynamicFilterWait().roundTo(TimeUnit.NANOSECONDS);
    this.scan = scan;
    this.dynamicFilter = dynamicFilter;
    this.slots = slots;
    this.executor = executor;
  }

  @Override
  public CompletableFuture<ConnectorSplitBatch> getNextBatch(int maxSize) {
    long wait = waitUntil - System.nanoTime();
    if (!started && dynamicFilter.isAwaitable() && wait > 0) {
      ConnectorSplitBatch none = new ConnectorSplitBatch(List.of(), false);
      return dynamicFilter.isBlocked().thenApply(narrowed -> none).completeOnTimeout(none, wait, TimeUnit.NANOSECONDS);
    }
    // supplyAsync would wrap a failure, and Trino would show the wrapper's message.
    CompletableFuture<ConnectorSplitBatch> batch = new CompletableFuture<>();
    executor.execute(() -> {
      try {
        batch.complete(take(maxSize));
      } catch (RuntimeException | Error e) {
        batch.completeExceptionally(e);
      }
    });
    return batch;
  }

  private synchronized ConnectorSplitBatch take(int maxSize) {
    if (!started) {
      // Every page must be asked for with the same filter, so a join that ends later has no say.
      Filter fromJoins = Filters.of(dynamicFilter.getCurrentPredicate());
      scan = fromJoins.equals(Filter.ALL) ? scan : scan.withFilter(Filters.all(scan.request().filter(), fromJoins));
      started = true;
      fetchPage();
    } else if (ready.isEmpty() && nextPage != null) {
      fetchPage();
    }
    List<ConnectorSplit> splits = new ArrayList<>();
    while (splits.size() < maxSize && !ready.isEmpty()) {
      splits.add(ready.remove());
    }
    finished = ready.isEmpty() && nextPage == null;
    return new ConnectorSplitBatch(splits, finished);
  }

  private void fetchPage() {
    SplitsPage page = Failure.ask(() -> server.splits(scan.table(), scan.request(), nextPage));
    for (List<Split> packed : Split.pack(page.splits(), slots, PACKED_BYTES)) {
      ready.add(new PackedSplit(scan.request().columns(), Split.toJson(packed)));
    }
    nextPage = page.nextPage();
  }

  @Override
  public boolean isFinished() {
    return finished;
  }

  @Override
  public void close() {
    // The server keeps nothing between pages.
  }
}
