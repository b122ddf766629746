package org.orcsmith.client;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/** Gives one task its excerpts in order, and meanwhile fetches the next ones. It is for one thread. */
public final class ReadAhead implements AutoCloseable {
  private static final long MAX_BYTES = 32 << 20;
  private static final int MAX_EXCERPTS = 64;

  private final List<Split> splits;
  private final Storage storage;
  private final LongAdder bytesRead = new LongAdder();
  private final Deque<Excerpt> ahead = new ArrayDeque<>();
  private int started;
  private long bytesAhead;
  private long bytesInUse;

  /** Starts fetching. */
  public ReadAhead(List<Split> splits, Storage storage) {
    this.splits = splits;
    this.storage = storage;
    fill();
  }

  /** Waits for the next excerpt, or returns null after the last. */
  public Excerpt next() throws IOException {
    Excerpt excerpt = ahead.peek();
    if (excerpt == null) {
      return null;
    }
    excerpt.awaitFetches();
    ahead.remove();
    bytesInUse = Excerpt.memoryFor(excerpt.split());
    bytesAhead -= bytesInUse;
    fill();
    return excerpt;
  }

  /** Returns the bytes that have come from the store so far. */
  public long bytesRead() {
    return bytesRead.sum();
  }

  /** Returns the memory of the excerpt in use and of those ahead. */
  public long memory() {
    return bytesInUse + bytesAhead;
  }

  @Override
  public void close() {
    ahead.forEach(Excerpt::cancelFetches);
    ahead.clear();
  }

  private void fill() {
    for (; started < splits.size() && ahead.size() < MAX_EXCERPTS; started++) {
      Split split = splits.get(started);
      long memory = Excerpt.memoryFor(split);
      if (!ahead.isEmpty() && bytesAhead + memory > MAX_BYTES) {
        return;
      }
      Excerpt excerpt = new Excerpt(split, storage, bytesRead);
      excerpt.startFetching();
      ahead.add(excerpt);
      bytesAhead += memory;
    }
  }
}
