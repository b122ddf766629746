package org.orcsmith.spark;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.security.PrivilegedExceptionAction;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ChecksumFileSystem;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.UnsupportedFileSystemException;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.functional.FutureIO;
import org.orcsmith.client.Storage;

/** Reads one task's data files through Hadoop's file systems. The task's thread makes it. */
final class HadoopStorage implements Storage {
  private static final Pattern URL = Pattern.compile("([a-zA-Z][a-zA-Z0-9+.-]*)://([^/]*)(/.*)", Pattern.DOTALL);

  @SuppressWarnings("deprecation") // Spark counts a task's input with these statistics.
  private static final FileSystem.Statistics STATISTICS = FileSystem.getStatistics("orcsmith", ExcerptFileSystem.class);

  private final Configuration settings;
  private final UserGroupInformation user;
  private final Map<URI, FileSystem> fileSystems = new HashMap<>();
  private final Thread task = Thread.currentThread();
  private final AtomicLong readElsewhere = new AtomicLong();

  HadoopStorage(Configuration settings) {
    this.settings = settings;
    try {
      user = UserGroupInformation.getCurrentUser();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void read(String location, long fileSize, long position, byte[] buffer, int offset, int length)
      throws IOException {
    Path path = pathOf(location);
    // These hints save S3A a HEAD request, and keep its GET to the range.
    try (FSDataInputStream in =
        FutureIO.awaitFuture(
            fileSystemOf(path)
                .openFile(path)
                .opt("fs.option.openfile.length", Long.toString(fileSize))
                .opt("fs.option.openfile.read.policy", "random")
                .opt("fs.s3a.experimental.input.fadvise", "random")
                .opt("fs.s3a.readahead.range", "0")
                .build())) {
      in.readFully(position, buffer, offset, length);
    }
    if (Thread.currentThread() != task) {
      readElsewhere.addAndGet(length);
    }
  }

  @Override
  public long size(String location) throws IOException {
    Path path = pathOf(location);
    return fileSystemOf(path).getFileStatus(path).getLen();
  }

  /** Adds what other threads have read to the task's input metrics, which count only its own thread. */
  void reportBytesRead() {
    STATISTICS.incrementBytesRead(readElsewhere.getAndSet(0));
  }

  // A path that is given in parts is taken as it is, whatever characters it has.
  private Path pathOf(String location) {
    Matcher url = URL.matcher(location);
    if (!url.matches()) {
      return new Path("file", null, location);
    }
    String scheme = url.group(1).equals("s3") && settings.get("fs.s3.impl") == null ? "s3a" : url.group(1);
    return new Path(scheme, url.group(2), url.group(3));
  }

  private synchronized FileSystem fileSystemOf(Path path) throws IOException {
    URI root = path.toUri().resolve("/");
    if (!fileSystems.containsKey(root)) {
      FileSystem system = connect(path);
      // Looking for a checksum file costs time, and fails for a name with a colon.
      fileSystems.put(root, system instanceof ChecksumFileSystem checked ? checked.getRawFileSystem() : system);
    }
    return fileSystems.get(root);
  }

  // All tasks share the threads that fetch, so those do not run as this task's user.
  private FileSystem connect(Path path) throws IOException {
    try {
      return user.doAs((PrivilegedExceptionAction<FileSystem>) () -> path.getFileSystem(settings));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while opening " + path);
    } catch (UnsupportedFileSystemException | RuntimeException e) {
      if (e instanceof RuntimeException && !(e.getCause() instanceof ClassNotFoundException)) {
        throw e;
      }
      throw new IOException(
          "Spark has no file system for " + path.toUri().getScheme()
              + "://: add Hadoop's connector for it, such as hadoop-aws for S3, to the executors",
          e);
    }
  }
}
