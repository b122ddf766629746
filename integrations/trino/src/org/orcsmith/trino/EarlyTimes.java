package org.orcsmith.trino;

import static io.trino.spi.type.DateType.DATE;
import static io.trino.spi.type.Timestamps.MICROSECONDS_PER_DAY;
import static io.trino.spi.type.Timestamps.MILLISECONDS_PER_DAY;
import static io.trino.spi.type.Timestamps.NANOSECONDS_PER_MILLISECOND;

import io.airlift.slice.Slice;
import io.trino.memory.context.AggregatedMemoryContext;
import io.trino.orc.OrcDataSource;
import io.trino.orc.OrcDecompressor;
import io.trino.orc.OrcReader;
import io.trino.orc.metadata.OrcMetadataReader;
import io.trino.orc.metadata.StripeInformation;
import io.trino.orc.proto.OrcProto;
import io.trino.orc.stream.OrcChunkLoader;
import io.trino.orc.stream.OrcInputStream;
import io.trino.spi.block.Block;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.Type;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Calendar;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.Map;
import java.util.TimeZone;
import java.util.function.LongSupplier;
import org.joda.time.DateTimeZone;

/**
 * Corrects the dates and times before 1970 that Trino's reader takes otherwise than their writer
 * meant them. For later ones it only looks at each value.
 */
final class EarlyTimes {
  private static final int JAVA_WRITER = 0;
  private static final int PRESTO_WRITER = 2;
  private static final int TRINO_WRITER = 4;
  private static final int ORCSMITH_WRITER = 7117;
  private static final long FIRST_GREGORIAN_DAY = LocalDate.of(1582, 10, 15).toEpochDay();
  /** java.util.TimeZone knows nothing earlier, and applies the zone's present standard offset there. */
  private static final long JAVA_HISTORY_START = Instant.parse("1900-01-01T00:00:00Z").toEpochMilli();

  private final OrcReader file;
  private final OrcDataSource source;
  private final LongSupplier currentRow;
  private final int writer;
  private final Map<Long, DateTimeZone> zonesByStripe = new HashMap<>();
  private Boolean hybrid;

  EarlyTimes(OrcReader file, OrcDataSource source, LongSupplier currentRow) {
    this.file = file;
    this.source = source;
    this.currentRow = currentRow;
    writer = file.getFooter().getWriterId().orElse(JAVA_WRITER);
  }

  Block correctDates(Block block) {
    for (int i = 0; i < block.getPositionCount(); i++) {
      if (block.getInt(i, 0) < FIRST_GREGORIAN_DAY) {
        return isHybrid() ? Conversions.rebuild(block, DATE, at -> proleptic(DATE.getLong(block, at))) : block;
      }
    }
    return block;
  }

  Block correctTimes(Type type, Block block) {
    // A block starts each time with its microseconds, or each instant with its milliseconds and zone.
    long early = type instanceof TimestampType ? MICROSECONDS_PER_DAY : 0;
    for (int i = 0; i < block.getPositionCount(); i++) {
      if (block.getLong(i, 0) < early && !block.isNull(i)) {
        DateTimeZone zone = type instanceof TimestampType ? stripeZone() : DateTimeZone.UTC;
        return Conversions.rebuild(block, type, at -> {
          Object read = Values.plain(type, type.getObject(block, at));
          return Values.time(type, correct(read instanceof LocalDateTime wall ? wall.toInstant(ZoneOffset.UTC) : (Instant) read, zone));
        });
      }
    }
    return block;
  }

  /** Takes and returns what the zone's clocks showed, as if that were in UTC. */
  private Instant correct(Instant wall, DateTimeZone zone) {
    long instant = zone.convertLocalToUTC(wall.toEpochMilli(), false);
    if (instant >= 0) {
      return wall;
    }
    // Trino's writer adds a second to any fraction, which its reader takes off. Others add it from a millisecond on.
    if (wall.getNano() > 0 && wall.getNano() < NANOSECONDS_PER_MILLISECOND && writer != TRINO_WRITER && writer != PRESTO_WRITER) {
      wall = wall.plusSeconds(1);
    }
    // Our own files name a zone only if their times were copied from Java's.
    if (instant < JAVA_HISTORY_START && (writer == JAVA_WRITER || writer == ORCSMITH_WRITER)) {
      wall = wall.plusMillis(TimeZone.getTimeZone(ZoneId.of(zone.getID())).getRawOffset() - zone.getOffset(instant));
    }
    long day = Math.floorDiv(wall.toEpochMilli(), MILLISECONDS_PER_DAY);
    return day < FIRST_GREGORIAN_DAY && isHybrid() ? wall.plusMillis((proleptic(day) - day) * MILLISECONDS_PER_DAY) : wall;
  }

  /** Keeps the year, month and day of a Julian date. A 29 February that only that calendar has becomes 1 March. */
  private static long proleptic(long day) {
    if (day >= FIRST_GREGORIAN_DAY) {
      return day;
    }
    Calendar julian = new GregorianCalendar(TimeZone.getTimeZone(ZoneOffset.UTC));
    julian.setTimeInMillis(day * MILLISECONDS_PER_DAY);
    int year = julian.get(Calendar.ERA) == GregorianCalendar.BC ? 1 - julian.get(Calendar.YEAR) : julian.get(Calendar.YEAR);
    return LocalDate.of(year, julian.get(Calendar.MONTH) + 1, 1).toEpochDay() + julian.get(Calendar.DAY_OF_MONTH) - 1;
  }

  /** Trino's reader does not keep the footer's calendar. */
  private boolean isHybrid() {
    if (hybrid == null) {
      try {
        int postScript = source.readTail(1).getUnsignedByte(0);
        int length = (int) OrcProto.PostScript.parseFrom(source.readTail(postScript + 1).getBytes(0, postScript)).getFooterLength();
        OrcProto.CalendarKind calendar =
            OrcProto.Footer.parseFrom(decompress(source.readTail(length + postScript + 1).slice(0, length))).getCalendar();
        hybrid = calendar == OrcProto.CalendarKind.JULIAN_GREGORIAN
            || calendar == OrcProto.CalendarKind.UNKNOWN_CALENDAR && writer == JAVA_WRITER;
      } catch (IOException e) {
        throw Failure.reading(e);
      }
    }
    return hybrid;
  }

  private DateTimeZone stripeZone() {
    long row = currentRow.getAsLong();
    for (StripeInformation stripe : file.getFooter().getStripes()) {
      row -= stripe.getNumberOfRows();
      if (row < 0) {
        return zonesByStripe.computeIfAbsent(stripe.getOffset(), offset -> readZone(stripe));
      }
    }
    throw new IllegalStateException("the reader is past the last stripe of " + source.getId());
  }

  private DateTimeZone readZone(StripeInformation stripe) {
    try {
      Slice footer = source.readFully(
          stripe.getOffset() + stripe.getIndexLength() + stripe.getDataLength(), Math.toIntExact(stripe.getFooterLength()));
      OrcMetadataReader reader = new OrcMetadataReader(ExcerptSource.OPTIONS);
      return DateTimeZone.forID(
          reader.readStripeFooter(file.getFooter().getTypes(), decompress(footer), ZoneId.of("UTC")).getTimeZone().getId());
    } catch (IOException e) {
      throw Failure.reading(e);
    }
  }

  private InputStream decompress(Slice bytes) throws IOException {
    return new OrcInputStream(OrcChunkLoader.create(
        source.getId(),
        bytes,
        OrcDecompressor.createOrcDecompressor(source.getId(), file.getCompressionKind(), file.getBufferSize()),
        AggregatedMemoryContext.newSimpleAggregatedMemoryContext()));
  }
}
