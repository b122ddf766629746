package org.orcsmith.trino;

import io.airlift.slice.Slice;
import io.airlift.slice.Slices;
import io.airlift.units.DataSize;
import io.trino.orc.AbstractOrcDataSource;
import io.trino.orc.MemoryOrcDataSource;
import io.trino.orc.OrcDataSource;
import io.trino.orc.OrcDataSourceId;
import io.trino.orc.OrcReaderOptions;
import java.io.IOException;
import java.util.List;
import org.orcsmith.client.Excerpt;
import org.orcsmith.client.Split;

/** An excerpt as a file of Trino's ORC reader. */
final class ExcerptSource extends AbstractOrcDataSource {
  /** Trino would read every column of a small file or stripe. */
  @SuppressWarnings("deprecation") // Other engines' files may name a zone such as PST.
  static final OrcReaderOptions OPTIONS =
      new OrcReaderOptions().withTinyStripeThreshold(DataSize.ofBytes(0)).withReadLegacyShortZoneId(true);

  private final Excerpt excerpt;

  private ExcerptSource(OrcDataSourceId id, Excerpt excerpt) {
    super(id, excerpt.length(), OPTIONS);
    this.excerpt = excerpt;
  }

  static OrcDataSource of(Excerpt excerpt) {
    OrcDataSourceId id = new OrcDataSourceId(excerpt.split().locations().get(0));
    return excerpt.bytes() == null ? new ExcerptSource(id, excerpt) : new MemoryOrcDataSource(id, Slices.wrappedBuffer(excerpt.bytes()));
  }

  @Override
  protected void readInternal(long position, byte[] buffer, int offset, int length) throws IOException {
    excerpt.read(position, buffer, offset, length);
  }

  /** The reader guesses the footer's size, and a guess beyond the last piece would cost a request. */
  @Override
  protected Slice readTailInternal(int length) throws IOException {
    List<Split.Piece> pieces = excerpt.split().excerpt().pieces();
    byte[] footer = pieces.get(pieces.size() - 1).bytes();
    int count = Math.min(length, footer.length);
    return Slices.wrappedBuffer(footer, footer.length - count, count);
  }
}
