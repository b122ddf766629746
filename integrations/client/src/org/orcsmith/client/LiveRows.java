package org.orcsmith.client;

/** Follows a reader through a split, and says which of its rows are not deleted. It is for one thread. */
public final class LiveRows {
  /** The name in a reply's requires. */
  static final String REQUIREMENT = "deleted-rows";

  /** Varints: so many live rows, so many deleted ones, and so on. The rows after the last are live. */
  private final byte[] lengths;

  private int next;
  private long live;
  private long deleted;

  /** Returns null if the split has no deleted rows. */
  public static LiveRows of(Split split) {
    return split.deleted() == null ? null : new LiveRows(split.deleted());
  }

  private LiveRows(byte[] lengths) {
    this.lengths = lengths;
  }

  /** Passes the reader's next batch of so many rows. Puts the live ones' positions in it into an array, and counts them. */
  public int select(int rows, int[] positions) {
    int count = 0;
    for (int row = 0; row < rows; ) {
      if (live == 0 && deleted == 0) {
        readPair();
      }
      int kept = (int) Math.min(live, rows - row);
      for (int i = 0; i < kept; i++) {
        positions[count++] = row++;
      }
      int passed = (int) Math.min(deleted, rows - row);
      row += passed;
      live -= kept;
      deleted -= passed;
    }
    return count;
  }

  private void readPair() {
    if (next == lengths.length) {
      live = Long.MAX_VALUE;
    } else {
      live = readLength();
      deleted = readLength();
    }
  }

  private long readLength() {
    long length = 0;
    for (int shift = 0; next < lengths.length && shift < Long.SIZE - 1; shift += 7) {
      byte part = lengths[next++];
      length |= (part & 0x7fL) << shift;
      if (part >= 0) {
        return length;
      }
    }
    throw new OrcsmithException(0, "the orcsmith server sent a damaged list of deleted rows", null);
  }
}
