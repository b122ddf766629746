package org.orcsmith.client;

import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/** A split as an ORC file of its own. {@link ReadAhead} opens it. */
public final class Excerpt {
  /** The bigint field that is 1 in the row groups to read. Only a split with rowGroups has it. */
  public static final String WANTED = "wanted";

  private static final long TINY_STRIPE = 512 << 10;
  private static final long LOOKUP_GAP = 16 << 10;
  private static final long SCAN_GAP = 128 << 10;
  /** An excerpt that needs over one part in this many of its stripe counts as a scan. */
  private static final int SCAN_SHARE = 5;

  /** Trino's and Hadoop's S3 clients keep at least this many connections. */
  private static final int FETCHERS = 48;

  private static final ExecutorService POOL = newPool();

  private final Split split;
  private final MovingFile file;
  private final LongAdder bytesRead;
  private final List<Split.Piece> pieces;
  /** Where each piece starts, and then the length. */
  private final long[] starts;

  private final List<Future<?>> fetches = new ArrayList<>();
  private byte[] whole;

  Excerpt(Split split, Storage storage, LongAdder bytesRead) {
    this.split = split;
    this.file = new MovingFile(split, storage);
    this.bytesRead = bytesRead;
    pieces = split.excerpt() == null ? List.of() : split.excerpt().pieces();
    starts = new long[pieces.size() + 1];
    for (int i = 0; i < pieces.size(); i++) {
      starts[i + 1] = starts[i] + pieces.get(i).size();
    }
  }

  /** Returns the name of the field that holds the request's column at a position. */
  public static String field(int position) {
    return "c" + position;
  }

  public Split split() {
    return split;
  }

  /** Returns the file's size, which is 0 if the split has only constants. */
  public long length() {
    return starts[pieces.size()];
  }

  /** Returns the whole file if it is in memory, and otherwise null. Do not change it. */
  public byte[] bytes() {
    return whole;
  }

  /** Reads exactly length bytes. */
  public void read(long position, byte[] buffer, int offset, int length) throws IOException {
    if (position < 0 || position + length > length()) {
      throw new EOFException(split.locations().get(0) + " is damaged: a read goes past the end of its stripes");
    }
    if (whole != null) {
      System.arraycopy(whole, (int) position, buffer, offset, length);
      return;
    }
    int found = Arrays.binarySearch(starts, position);
    for (int i = found >= 0 ? found : -found - 2; length > 0; i++) {
      Split.Piece piece = pieces.get(i);
      long skip = position - starts[i];
      int count = (int) Math.min(length, piece.size() - skip);
      if (piece.bytes() != null) {
        System.arraycopy(piece.bytes(), (int) skip, buffer, offset, count);
      } else {
        readFile(piece.offset() + skip, buffer, offset, count);
      }
      position += count;
      offset += count;
      length -= count;
    }
  }

  /** Fails unless a reader that has reached the end gave the split's number of rows. */
  public void checkRows(long rows) throws IOException {
    if (rows != split.rows()) {
      throw new IOException(
          split.locations().get(0) + " gave " + rows + " rows, where its index has " + split.rows()
              + ": run `orcsmith verify` on the table");
    }
  }

  /** Returns the memory that {@link #startFetching} takes. */
  static long memoryFor(Split split) {
    return split.excerpt() != null && split.excerpt().prefetch() ? split.size() : 0;
  }

  /** Asks for all ranges at once, if the server advises that. */
  void startFetching() {
    if (memoryFor(split) == 0) {
      return;
    }
    whole = new byte[Math.toIntExact(length())];
    List<Integer> near = new ArrayList<>();
    long maxGap = maxGap();
    long end = 0;
    for (int i = 0; i < pieces.size(); i++) {
      Split.Piece piece = pieces.get(i);
      if (piece.bytes() != null) {
        System.arraycopy(piece.bytes(), 0, whole, (int) starts[i], piece.bytes().length);
        continue;
      }
      if (!near.isEmpty() && (piece.offset() < end || piece.offset() - end > maxGap)) {
        fetch(near, end);
        near = new ArrayList<>();
      }
      near.add(i);
      end = piece.offset() + piece.length();
    }
    if (!near.isEmpty()) {
      fetch(near, end);
    }
  }

  /**
   * Returns how close two ranges must be to share a request. A request costs about as much as a scan's
   * gap, but gaps of that size would multiply the bytes of a lookup.
   */
  private long maxGap() {
    if (split.length() <= TINY_STRIPE) {
      return TINY_STRIPE;
    }
    return length() * SCAN_SHARE > split.length() ? SCAN_GAP : LOOKUP_GAP;
  }

  private void fetch(List<Integer> near, long end) {
    long start = pieces.get(near.get(0)).offset();
    int length = Math.toIntExact(end - start);
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    fetches.add(POOL.submit(() -> {
      // File systems load their classes through it.
      Thread.currentThread().setContextClassLoader(loader);
      if (near.size() == 1) {
        readFile(start, whole, (int) starts[near.get(0)], length);
        return null;
      }
      byte[] range = new byte[length];
      readFile(start, range, 0, length);
      for (int i : near) {
        Split.Piece piece = pieces.get(i);
        System.arraycopy(range, (int) (piece.offset() - start), whole, (int) starts[i], (int) piece.length());
      }
      return null;
    }));
  }

  private void readFile(long position, byte[] buffer, int offset, int length) throws IOException {
    file.read(position, buffer, offset, length);
    bytesRead.add(length);
  }

  void awaitFetches() throws IOException {
    try {
      for (Future<?> fetch : fetches) {
        fetch.get();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while reading " + split.locations().get(0));
    } catch (ExecutionException e) {
      throw new IOException("cannot read " + split.locations().get(0) + ": " + e.getCause().getMessage(), e.getCause());
    }
  }

  void cancelFetches() {
    fetches.forEach(fetch -> fetch.cancel(false));
  }

  private static ExecutorService newPool() {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(FETCHERS, FETCHERS, 5, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), work -> {
          Thread thread = new Thread(work, "orcsmith-fetch");
          thread.setDaemon(true);
          return thread;
        });
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
