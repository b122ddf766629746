import io.trino.hdfs.s3.TrinoS3FileSystem;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileRange;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.VectoredReadUtils;
import org.apache.hadoop.fs.impl.CombinedFileRange;

/**
 * Trino's file system, with vectored reads like S3A's: neighbouring ranges are merged, and fetched side by side.
 * Without them, ORC's reader would wait for each stream of a stripe in turn.
 */
public class VectoredS3 extends TrinoS3FileSystem {
  private static final int LARGEST_GAP = 4 << 10;
  private static final int LARGEST_MERGED = 2 << 20;
  private static final ExecutorService FETCHERS = Executors.newFixedThreadPool(96);

  @Override
  public FSDataInputStream open(Path path, int bufferSize) {
    return new FSDataInputStream(super.open(path, bufferSize)) {
      @Override
      public void readVectored(List<? extends FileRange> ranges, IntFunction<ByteBuffer> allocate) {
        ranges.forEach(range -> range.setData(new CompletableFuture<>()));
        for (CombinedFileRange merged :
            VectoredReadUtils.mergeSortedRanges(VectoredReadUtils.sortRangeList(ranges), 1, LARGEST_GAP, LARGEST_MERGED)) {
          FETCHERS.execute(() -> fetch(path, merged, allocate));
        }
      }
    };
  }

  // Each fetch has a stream of its own, as one stream reads one range at a time. Opening sends no request.
  private void fetch(Path path, CombinedFileRange merged, IntFunction<ByteBuffer> allocate) {
    try (FSDataInputStream in = super.open(path, 1)) {
      byte[] bytes = new byte[merged.getLength()];
      in.readFully(merged.getOffset(), bytes);
      for (FileRange range : merged.getUnderlying()) {
        int start = (int) (range.getOffset() - merged.getOffset());
        range.getData().complete(allocate.apply(range.getLength()).put(bytes, start, range.getLength()).flip());
      }
    } catch (IOException | RuntimeException failure) {
      merged.getUnderlying().forEach(range -> range.getData().completeExceptionally(failure));
    }
  }
}
