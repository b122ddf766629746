package org.orcsmith.spark;

import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.Path;
import org.orcsmith.client.Excerpt;

/** Shows one excerpt to ORC's reader, which takes a file's footer only from a file system. It can only open. */
final class ExcerptFileSystem extends FilterFileSystem {
  static final Path PATH = new Path("orcsmith:/excerpt");

  private final Excerpt excerpt;

  ExcerptFileSystem(Excerpt excerpt) {
    this.excerpt = excerpt;
  }

  @Override
  public URI getUri() {
    return PATH.toUri();
  }

  @Override
  public FSDataInputStream open(Path path) {
    return new FSDataInputStream(new Stream());
  }

  private final class Stream extends FSInputStream {
    private long position;

    @Override
    public void readFully(long from, byte[] buffer, int offset, int length) throws IOException {
      excerpt.read(from, buffer, offset, length);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      if (position >= excerpt.length()) {
        return length == 0 ? 0 : -1;
      }
      int count = (int) Math.min(length, excerpt.length() - position);
      readFully(position, buffer, offset, count);
      position += count;
      return count;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public void seek(long to) {
      position = to;
    }

    @Override
    public long getPos() {
      return position;
    }

    @Override
    public boolean seekToNewSource(long target) {
      return false;
    }
  }
}
