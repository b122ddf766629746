package org.orcsmith.trino;

import static io.trino.spi.type.Timestamps.MICROSECONDS_PER_SECOND;
import static io.trino.spi.type.Timestamps.NANOSECONDS_PER_MICROSECOND;
import static io.trino.spi.type.Timestamps.PICOSECONDS_PER_NANOSECOND;
import static java.time.ZoneOffset.UTC;

import io.airlift.slice.Slice;
import io.airlift.slice.SliceUtf8;
import io.airlift.slice.Slices;
import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableVersion;
import io.trino.spi.connector.PointerType;
import io.trino.spi.type.BigintType;
import io.trino.spi.type.BooleanType;
import io.trino.spi.type.CharType;
import io.trino.spi.type.Chars;
import io.trino.spi.type.DateTimeEncoding;
import io.trino.spi.type.DateType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.Decimals;
import io.trino.spi.type.DoubleType;
import io.trino.spi.type.Int128;
import io.trino.spi.type.IntegerType;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.RealType;
import io.trino.spi.type.SmallintType;
import io.trino.spi.type.TimeZoneKey;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.TinyintType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarbinaryType;
import io.trino.spi.type.VarcharType;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Set;

/** Converts single values between Trino's forms and the client's. */
final class Values {
  private static final Set<Type> INTEGERS =
      Set.of(TinyintType.TINYINT, SmallintType.SMALLINT, IntegerType.INTEGER, BigintType.BIGINT);

  private Values() {}

  /** Returns a value of a flat type, which is not null, as a filter takes it. */
  static Object plain(Type type, Object value) {
    if (value instanceof Slice bytes) {
      return type instanceof VarbinaryType || !isUtf8(bytes) ? bytes.getBytes() : bytes.toStringUtf8();
    } else if (type instanceof RealType) {
      return Float.intBitsToFloat(((Long) value).intValue());
    } else if (type instanceof DecimalType decimal) {
      return value instanceof Int128 big
          ? new BigDecimal(big.toBigInteger(), decimal.getScale())
          : BigDecimal.valueOf((Long) value, decimal.getScale());
    } else if (type instanceof DateType) {
      return LocalDate.ofEpochDay((Long) value);
    } else if (type instanceof TimestampType) {
      LongTimestamp time = value instanceof Long micros ? new LongTimestamp(micros, 0) : (LongTimestamp) value;
      long nanos = Math.floorMod(time.getEpochMicros(), MICROSECONDS_PER_SECOND) * (long) NANOSECONDS_PER_MICROSECOND;
      return LocalDateTime.ofEpochSecond(Math.floorDiv(time.getEpochMicros(), MICROSECONDS_PER_SECOND), 0, UTC)
          .plusNanos(nanos + time.getPicosOfMicro() / PICOSECONDS_PER_NANOSECOND);
    } else if (type instanceof TimestampWithTimeZoneType) {
      return value instanceof LongTimestampWithTimeZone time
          ? Instant.ofEpochMilli(time.getEpochMillis()).plusNanos(time.getPicosOfMilli() / PICOSECONDS_PER_NANOSECOND)
          : Instant.ofEpochMilli(DateTimeEncoding.unpackMillisUtc((Long) value));
    }
    return value;
  }

  /** Returns Trino's form of a split's constant. */
  static Object parse(Type type, String text) {
    if (text == null) {
      return null;
    } else if (type instanceof VarcharType) {
      return Slices.utf8Slice(text);
    } else if (type instanceof CharType) {
      return Chars.trimTrailingSpaces(Slices.utf8Slice(text));
    } else if (type instanceof BooleanType) {
      return Boolean.valueOf(text);
    } else if (INTEGERS.contains(type)) {
      return Long.valueOf(text);
    } else if (type instanceof RealType) {
      return (long) Float.floatToIntBits(Float.parseFloat(text));
    } else if (type instanceof DoubleType) {
      return Double.valueOf(text);
    } else if (type instanceof DecimalType decimal) {
      return decimal(decimal, new BigDecimal(text));
    } else if (type instanceof DateType) {
      return LocalDate.parse(text).toEpochDay();
    }
    LocalDateTime time = text.contains(" ") ? LocalDateTime.parse(text.replace(' ', 'T')) : LocalDate.parse(text).atStartOfDay();
    return time(type, time.toInstant(UTC));
  }

  static Object decimal(DecimalType type, BigDecimal value) {
    if (type.isShort()) {
      return Decimals.encodeShortScaledValue(value, type.getScale());
    }
    return Decimals.encodeScaledValue(value, type.getScale());
  }

  /** Returns Trino's form of a time in nanoseconds. For a type without a zone, it is the time in UTC. */
  static Object time(Type type, Instant time) {
    if (type instanceof TimestampWithTimeZoneType) {
      return LongTimestampWithTimeZone.fromEpochSecondsAndFraction(
          time.getEpochSecond(), (long) time.getNano() * PICOSECONDS_PER_NANOSECOND, TimeZoneKey.UTC_KEY);
    }
    long micros = Math.multiplyExact(time.getEpochSecond(), MICROSECONDS_PER_SECOND);
    return new LongTimestamp(
        micros + time.getNano() / NANOSECONDS_PER_MICROSECOND,
        time.getNano() % NANOSECONDS_PER_MICROSECOND * PICOSECONDS_PER_NANOSECOND);
  }

  /** Spells FOR VERSION AS OF or FOR TIMESTAMP AS OF for the server. A time without a zone is in the session's. */
  static String asOf(ConnectorTableVersion version, ConnectorSession session) {
    Object value = plain(version.getVersionType(), version.getVersion());
    if (version.getPointerType() == PointerType.TARGET_ID) {
      if (!INTEGERS.contains(version.getVersionType()) || (Long) value < 1) {
        throw new TrinoException(
            StandardErrorCode.INVALID_ARGUMENTS, "FOR VERSION AS OF takes a snapshot's number, which is 1 or more");
      }
      return value.toString();
    }
    ZoneId zone = session.getTimeZoneKey().getZoneId();
    if (value instanceof LocalDate date) {
      return date.atStartOfDay(zone).toInstant().toString();
    }
    return (value instanceof LocalDateTime time ? time.atZone(zone).toInstant() : value).toString();
  }

  private static boolean isUtf8(Slice bytes) {
    return SliceUtf8.fixInvalidUtf8(bytes).equals(bytes);
  }
}
