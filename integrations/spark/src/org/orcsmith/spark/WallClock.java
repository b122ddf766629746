package org.orcsmith.spark;

import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.List;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;

/**
 * Converts between stored times and the instants that print alike in a zone. Both are microseconds.
 *
 * <p>A time becomes the instant that Spark makes of the same literal. So one that the zone repeats is its
 * first pass, and one that the zone skips moves forward. A clock is for one thread.
 */
final class WallClock {
  static final long MICROS_PER_SECOND = 1_000_000;

  private final ZoneRules rules;
  // The offset applies to the stored seconds in [from, to).
  private long from;
  private long to;
  private long offset;

  WallClock(ZoneId zone) {
    rules = zone.getRules();
  }

  long toInstant(long wall) {
    long second = Math.floorDiv(wall, MICROS_PER_SECOND);
    if (second < from || second >= to) {
      lookUp(second);
    }
    return Math.subtractExact(wall, offset * MICROS_PER_SECOND);
  }

  private void lookUp(long second) {
    LocalDateTime time = LocalDateTime.ofEpochSecond(second, 0, ZoneOffset.UTC);
    offset = rules.getOffset(time).getTotalSeconds();
    if (rules.getTransition(time) != null) {
      from = second;
      to = second + 1;
      return;
    }
    Instant instant = Instant.ofEpochSecond(second - offset);
    ZoneOffsetTransition previous = lastChange(instant);
    ZoneOffsetTransition next = rules.nextTransition(instant);
    from = previous == null ? Long.MIN_VALUE : firstSecondAfter(previous);
    to = next == null ? Long.MAX_VALUE : firstSecondAfter(next);
  }

  /** Returns the first stored second that is read with a change's new offset. */
  private static long firstSecondAfter(ZoneOffsetTransition change) {
    return (change.isGap() ? change.getDateTimeAfter() : change.getDateTimeBefore()).toEpochSecond(ZoneOffset.UTC);
  }

  /**
   * Returns the stored time that sorts as the instant does. Just after the clocks change there is none, and
   * this returns two: times before the first are earlier than the instant, those after the second are later,
   * and no other than these two can equal it.
   */
  List<LocalDateTime> toWall(long micros) {
    Instant instant = DateTimeUtils.microsToInstant(micros);
    ZoneOffsetTransition change = lastChange(instant);
    if (change == null || !instant.isBefore(change.getInstant().plus(change.getDuration().abs()))) {
      return List.of(LocalDateTime.ofInstant(instant, rules.getOffset(instant)));
    }
    LocalDateTime before = LocalDateTime.ofInstant(instant, change.getOffsetBefore());
    LocalDateTime after = LocalDateTime.ofInstant(instant, change.getOffsetAfter());
    return change.isGap() ? List.of(before, after) : List.of(after, before);
  }

  private ZoneOffsetTransition lastChange(Instant until) {
    return rules.previousTransition(until.plusNanos(1));
  }
}
