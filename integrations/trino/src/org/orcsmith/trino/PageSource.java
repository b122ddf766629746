package org.orcsmith.trino;

import io.trino.memory.context.AggregatedMemoryContext;
import io.trino.spi.Page;
import io.trino.spi.connector.ConnectorPageSource;
import java.io.IOException;
import java.util.List;
import org.orcsmith.client.Excerpt;
import org.orcsmith.client.ReadAhead;
import org.orcsmith.client.Split;
import org.orcsmith.client.Storage;

/** Gives the rows of a packed split's excerpts, one excerpt after another. */
final class PageSource implements ConnectorPageSource {
  private final List<String> requested;
  private final List<Column> columns;
  private final Types types;
  private final ReadAhead excerpts;
  private final AggregatedMemoryContext memory = AggregatedMemoryContext.newSimpleAggregatedMemoryContext();
  private ExcerptReader reader;
  private long readNanos;
  private boolean finished;

  PageSource(PackedSplit split, List<Column> columns, Storage storage, Types types) {
    this.requested = split.columns();
    this.columns = columns;
    this.types = types;
    excerpts = new ReadAhead(Split.fromJson(split.splits()), storage);
  }

  @Override
  public Page getNextPage() {
    try {
      while (!finished) {
        Page page = reader == null ? null : reader.nextPage();
        if (page == null) {
          openNext();
        } else if (page.getPositionCount() > 0) {
          return page;
        }
      }
      return null;
    } catch (IOException | RuntimeException e) {
      throw Failure.reading(e);
    }
  }

  private void openNext() throws IOException {
    closeReader();
    long start = System.nanoTime();
    Excerpt excerpt = excerpts.next();
    readNanos += System.nanoTime() - start;
    finished = excerpt == null;
    if (!finished) {
      reader = new ExcerptReader(excerpt, requested, columns, types, memory);
    }
  }

  private void closeReader() throws IOException {
    if (reader != null) {
      readNanos += reader.readNanos();
      reader.close();
      reader = null;
    }
  }

  @Override
  public boolean isFinished() {
    return finished;
  }

  @Override
  public long getCompletedBytes() {
    return excerpts.bytesRead();
  }

  @Override
  public long getReadTimeNanos() {
    return readNanos + (reader == null ? 0 : reader.readNanos());
  }

  @Override
  public long getMemoryUsage() {
    return memory.getBytes() + excerpts.memory();
  }

  @Override
  public void close() throws IOException {
    finished = true;
    excerpts.close();
    closeReader();
  }
}
