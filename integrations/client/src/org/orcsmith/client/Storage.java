package org.orcsmith.client;

import java.io.IOException;

/**
 * An engine's file systems. It is called from many threads at once. For a missing file it throws
 * FileNotFoundException or NoSuchFileException, or an exception caused by one.
 */
public interface Storage {
  /** Reads exactly length bytes, from position on, of a file that has fileSize bytes. */
  void read(String location, long fileSize, long position, byte[] buffer, int offset, int length) throws IOException;

  /** Asks the store for a file's size. Only another engine's files need that. */
  long size(String location) throws IOException;
}
