package org.orcsmith.spark;

import io.airlift.compress.MalformedInputException;
import io.airlift.compress.zstd.ZstdDecompressor;
import org.apache.orc.CompressionKind;
import org.apache.orc.OrcProto;
import org.apache.orc.Reader;
import org.orcsmith.client.Excerpt;
import org.orcsmith.client.Split;

/**
 * Finds how large a buffer an excerpt's chunks need. ORC's reader gives each stream a new one of the
 * file's block size, which for a lookup of many keys comes to gigabytes.
 */
final class ChunkSizes {
  private static final int HEADER = 3;
  /** orcsmith's number among ORC's writers. Each of its chunks is one frame, which states its size. */
  private static final int ORCSMITH = 7117;

  private ChunkSizes() {}

  static int largest(Excerpt excerpt, Reader file) {
    OrcProto.Footer footer = file.getFileTail().getFooter();
    int blockSize = file.getCompressionSize();
    if (excerpt.bytes() == null || footer.getWriter() != ORCSMITH || file.getCompressionKind() != CompressionKind.ZSTD) {
      return blockSize;
    }
    long largest = 0;
    int start = 0;
    try {
      for (Split.Piece piece : excerpt.split().excerpt().pieces()) {
        int length = (int) piece.size();
        // The server's own bytes are not compressed.
        largest = Math.max(largest, piece.bytes() == null ? largestIn(excerpt.bytes(), start, start + length) : length);
        start += length;
      }
    } catch (MalformedInputException e) {
      return blockSize; // The reader will report the damage, and say where it is.
    }
    return (int) Math.min(largest, blockSize);
  }

  /** A range starts with a chunk. It may end inside one, which no reader then needs. */
  private static long largestIn(byte[] bytes, int start, int end) {
    long largest = 0;
    for (int at = start + HEADER, stored; at < end; at += stored + HEADER) {
      stored = ((bytes[at - 3] & 0xff) | (bytes[at - 2] & 0xff) << 8 | (bytes[at - 1] & 0xff) << 16) >> 1;
      if (at + stored <= end) {
        long content = ZstdDecompressor.getDecompressedSize(bytes, at, stored);
        largest = Math.max(largest, content < 0 ? Long.MAX_VALUE : Math.max(content, stored));
      }
    }
    return largest;
  }
}
