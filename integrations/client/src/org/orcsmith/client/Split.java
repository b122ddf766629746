package org.orcsmith.client;

import com.fasterxml.jackson.core.JsonProcessingException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A part of a data file.
 *
 * @param locations absolute paths or URLs, with nothing percent-encoded
 * @param rowGroups null, or the groups that a reader must select with {@link Excerpt#WANTED}
 * @param rows exactly as many as a reader must give, the deleted ones included
 * @param deleted null, or those of the rows that {@link LiveRows} must take out
 * @param constants the wanted columns that the file does not store: a partition's value, or null
 * @param excerpt null if every wanted column is a constant, so that nothing need be read
 */
public record Split(
    List<String> locations,
    long fileSize,
    String version,
    long offset,
    long length,
    List<Integer> rowGroups,
    long rows,
    byte[] deleted,
    Map<String, String> constants,
    Recipe excerpt)
    implements Serializable {
  /** What opening a split costs, in the time that this many bytes take to decode. */
  private static final long OPEN_COST = 64 << 10;

  /** How to put an {@link Excerpt} together. */
  public record Recipe(List<Piece> pieces, boolean prefetch) implements Serializable {}

  /** Either some bytes or, if those are null, a range of the data file. */
  public record Piece(byte[] bytes, long offset, long length) implements Serializable {
    public long size() {
      return bytes == null ? length : bytes.length;
    }
  }

  /** Returns the bytes of the excerpt. */
  public long size() {
    return excerpt == null ? 0 : excerpt.pieces.stream().mapToLong(Piece::size).sum();
  }

  /**
   * Groups splits into tasks of about maxBytes, in their order. Tasks are made smaller to fill that
   * many slots, but there is no gain in more: each task costs the engine some milliseconds.
   */
  public static List<List<Split>> pack(List<Split> splits, int slots, long maxBytes) {
    long total = splits.stream().mapToLong(split -> split.size() + OPEN_COST).sum();
    long count = Math.max(1, (total + maxBytes - 1) / maxBytes);
    count = (count + slots - 1) / slots * slots;
    List<List<Split>> tasks = new ArrayList<>();
    long before = 0;
    long current = -1;
    for (Split split : splits) {
      long cost = split.size() + OPEN_COST;
      long task = (long) ((before + cost / 2.0) / total * count);
      if (task != current) {
        tasks.add(new ArrayList<>());
        current = task;
      }
      tasks.get(tasks.size() - 1).add(split);
      before += cost;
    }
    return tasks;
  }

  /** Writes splits as JSON, for an engine that does not use Java's serialization. */
  public static String toJson(List<Split> splits) {
    try {
      return Json.MAPPER.writeValueAsString(splits);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Reads what {@link #toJson} wrote. */
  public static List<Split> fromJson(String json) {
    try {
      return List.of(Json.MAPPER.readValue(json, Split[].class));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
