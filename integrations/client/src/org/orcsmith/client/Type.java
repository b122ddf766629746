package org.orcsmith.client;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An ORC type.
 *
 * @param precision a decimal's digits, or the length of a char or varchar
 * @param fields a struct's members, a list's element, a map's key and value, or a union's choices
 */
public record Type(Kind kind, int precision, int scale, List<Field> fields) implements Serializable {
  /** The kinds, named as ORC spells them. INSTANT is its timestamp with local time zone. */
  public enum Kind {
    BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL, STRING, CHAR, VARCHAR, BINARY,
    DATE, TIMESTAMP, INSTANT, ARRAY, MAP, STRUCT, UNIONTYPE
  }

  /** A column, or a part of a nested type. Only columns and a struct's members have names. */
  public record Field(String name, Type type) implements Serializable {}

  /** Reads a type such as {@code array<decimal(12,2)>}. */
  public static Type parse(String text) {
    return new Parser(text).type();
  }

  // A type with attributes, as all of Spark's have, comes inside an object.
  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  static Type fromJson(JsonNode json) {
    return parse((json.isObject() ? json.path("type") : json).asText());
  }

  private static final class Parser {
    private static final String INSTANT = "timestamp with local time zone";
    private static final Pattern HEAD = Pattern.compile("(" + INSTANT + "|[a-z]+)(?:\\((\\d+)(?:,(\\d+))?\\))?");
    private static final Pattern NAME = Pattern.compile("`((?:[^`]++|``)*+)`:|([^`:]+):");

    private final String text;
    private int at;

    Parser(String text) {
      this.text = text;
    }

    Type type() {
      Matcher head = take(HEAD);
      String name = head.group(1);
      Kind kind = name.equals(INSTANT) ? Kind.INSTANT : Kind.valueOf(name.toUpperCase(Locale.ROOT));
      List<Field> fields = new ArrayList<>();
      if (skip('<')) {
        while (!skip('>')) {
          fields.add(new Field(kind == Kind.STRUCT ? memberName() : "", type()));
          skip(',');
        }
      }
      return new Type(kind, number(head.group(2)), number(head.group(3)), List.copyOf(fields));
    }

    private String memberName() {
      Matcher name = take(NAME);
      return name.group(1) == null ? name.group(2) : name.group(1).replace("``", "`");
    }

    private Matcher take(Pattern pattern) {
      Matcher matcher = pattern.matcher(text).region(at, text.length());
      if (!matcher.lookingAt()) {
        throw new IllegalArgumentException("not an ORC type: " + text);
      }
      at = matcher.end();
      return matcher;
    }

    private boolean skip(char mark) {
      boolean found = at < text.length() && text.charAt(at) == mark;
      at += found ? 1 : 0;
      return found;
    }

    private static int number(String digits) {
      return digits == null ? 0 : Integer.parseInt(digits);
    }
  }
}
