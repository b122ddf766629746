package org.orcsmith.client;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.List;

/** A split's data file, which a commit may move between two reads. */
final class MovingFile {
  private final Split split;
  private final Storage storage;
  private volatile int lastSeenAt;
  private volatile String checked;

  MovingFile(Split split, Storage storage) {
    this.split = split;
    this.storage = storage;
  }

  void read(long position, byte[] buffer, int offset, int length) throws IOException {
    List<String> locations = split.locations();
    int first = lastSeenAt;
    Exception missing = null;
    // A rollback moves a file back, so the first place gets a second try.
    for (int i = 0; i <= locations.size(); i++) {
      int at = (first + i) % locations.size();
      try {
        checkSize(locations.get(at));
        storage.read(locations.get(at), split.fileSize(), position, buffer, offset, length);
        lastSeenAt = at;
        return;
      } catch (IOException | RuntimeException e) {
        if (!isMissing(e)) {
          throw e;
        }
        missing = e;
      }
    }
    // This is no FileNotFoundException, which an engine may be set to ignore.
    throw new IOException(
        "the data file " + locations.get(0) + " is gone or has changed: "
            + (split.version() == null
                ? "if a vacuum has expired the query's snapshot, run the query again;"
                    + " otherwise check that this machine sees the table at that path"
                : "run `orcsmith index` on the table, and then the query again"),
        missing);
  }

  private void checkSize(String location) throws IOException {
    if (split.version() == null || location.equals(checked)) {
      return;
    }
    if (storage.size(location) != split.fileSize()) {
      throw new FileNotFoundException(location + " is not the file that was indexed");
    }
    checked = location;
  }

  private static boolean isMissing(Throwable e) {
    return e != null
        && (e instanceof FileNotFoundException || e instanceof NoSuchFileException || isMissing(e.getCause()));
  }
}
