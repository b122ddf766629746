package org.orcsmith.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.orc.DataReader;
import org.apache.orc.OrcProto;
import org.apache.orc.Reader;
import org.apache.orc.StripeInformation;
import org.apache.orc.impl.BufferChunk;
import org.apache.orc.impl.BufferChunkList;
import org.apache.orc.impl.InStream;
import org.apache.orc.impl.OrcCodecPool;
import org.orcsmith.client.Excerpt;

/**
 * Gives ORC's reader the bytes of an excerpt's stripes. By itself it would copy those that are in memory, and
 * make a request for each stream of the others.
 */
final class StripeBytes implements DataReader {
  /** These requests go one after another, so they bridge larger gaps than those that are fetched at once. */
  private static final long MAX_GAP = 128 << 10;

  private static final long MAX_REQUEST = 64 << 20;

  private final Excerpt excerpt;
  private final InStream.StreamOptions compression;

  StripeBytes(Excerpt excerpt, Reader file) {
    this.excerpt = excerpt;
    compression =
        InStream.options()
            .withCodec(OrcCodecPool.getCodec(file.getCompressionKind()))
            .withBufferSize(ChunkSizes.largest(excerpt, file));
  }

  @Override
  public OrcProto.StripeFooter readStripeFooter(StripeInformation stripe) throws IOException {
    long start = stripe.getOffset() + stripe.getIndexLength() + stripe.getDataLength();
    long length = stripe.getFooterLength();
    InStream stream = InStream.create("footer", new BufferChunk(read(start, start + length), 0), 0, length, compression);
    OrcProto.StripeFooter footer = OrcProto.StripeFooter.parseFrom(stream);
    // To orcsmith a stripe that names no zone is in UTC. ORC's reader would take the JVM's.
    return footer.getWriterTimezone().isEmpty() ? footer.toBuilder().setWriterTimezone("UTC").build() : footer;
  }

  @Override
  public BufferChunkList readFileData(BufferChunkList ranges, boolean direct) throws IOException {
    List<BufferChunk> chunks = new ArrayList<>();
    for (BufferChunk chunk = ranges.get(); chunk != null; chunk = (BufferChunk) chunk.next) {
      if (!chunk.hasData()) {
        chunks.add(chunk);
      }
    }
    chunks.sort(Comparator.comparingLong(BufferChunk::getOffset));
    for (int first = 0, next; first < chunks.size(); first = next) {
      long start = chunks.get(first).getOffset();
      long end = chunks.get(first).getEnd();
      for (next = first + 1; next < chunks.size(); next++) {
        BufferChunk chunk = chunks.get(next);
        if (chunk.getOffset() - end > MAX_GAP || chunk.getEnd() - start > MAX_REQUEST) {
          break;
        }
        end = Math.max(end, chunk.getEnd());
      }
      ByteBuffer bytes = read(start, end);
      for (BufferChunk chunk : chunks.subList(first, next)) {
        chunk.setChunk(bytes.slice((int) (chunk.getOffset() - start), chunk.getLength()));
      }
    }
    return ranges;
  }

  private ByteBuffer read(long start, long end) throws IOException {
    int length = Math.toIntExact(end - start);
    if (excerpt.bytes() != null) {
      return ByteBuffer.wrap(excerpt.bytes(), Math.toIntExact(start), length).slice();
    }
    byte[] bytes = new byte[length];
    excerpt.read(start, bytes, 0, length);
    return ByteBuffer.wrap(bytes);
  }

  @Override
  public InStream.StreamOptions getCompressionOptions() {
    return compression;
  }

  @Override
  public void open() {}

  @Override
  public boolean isTrackingDiskRanges() {
    return false;
  }

  // ORC 1 requires this method, and ORC 2 the next.
  @Override
  @SuppressWarnings("deprecation")
  public void releaseBuffer(ByteBuffer buffer) {}

  public void releaseAllBuffers() {}

  /** Returns this one: ORC clones it once, and then uses and closes only the clone. */
  @Override
  public DataReader clone() {
    return this;
  }

  @Override
  public void close() {
    if (compression.getCodec() != null) {
      OrcCodecPool.returnCodec(compression.getCodec().getKind(), compression.getCodec());
      compression.withCodec(null);
    }
  }
}
