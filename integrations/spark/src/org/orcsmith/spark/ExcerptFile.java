package org.orcsmith.spark;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.ql.io.sarg.PredicateLeaf;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgument;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgumentFactory;
import org.apache.orc.OrcFile;
import org.apache.orc.OrcProto;
import org.apache.orc.Reader;
import org.apache.orc.RecordReader;
import org.apache.orc.TypeDescription;
import org.apache.orc.impl.OrcTail;
import org.orcsmith.client.Excerpt;

/** Opens an excerpt with ORC's reader, set to give values as they are stored. */
final class ExcerptFile implements Closeable {
  // The session's ORC settings stay out: one that skips damaged data would lose rows.
  private static final Configuration DEFAULTS = new Configuration(false);

  private static final SearchArgument WANTED_GROUPS =
      SearchArgumentFactory.newBuilder(DEFAULTS)
          .startAnd()
          .equals(Excerpt.WANTED, PredicateLeaf.Type.LONG, 1L)
          .end()
          .build();

  private final Excerpt excerpt;
  private final Reader reader;

  ExcerptFile(Excerpt excerpt) throws IOException {
    this.excerpt = excerpt;
    OrcFile.ReaderOptions options =
        OrcFile.readerOptions(DEFAULTS)
            .filesystem(new ExcerptFileSystem(excerpt))
            .maxLength(excerpt.length())
            .useUTCTimestamp(true);
    Reader opened = OrcFile.createReader(ExcerptFileSystem.PATH, options);
    OrcProto.FileTail tail = opened.getFileTail();
    if (tail.getFooter().getTypesList().stream().anyMatch(ExcerptFile::isChar)) {
      opened.close();
      options.orcTail(new OrcTail(withCharsAsStrings(tail), ByteBuffer.allocate(0)));
      opened = OrcFile.createReader(ExcerptFileSystem.PATH, options);
    }
    // Asking for the file's own calendar turns off ORC's conversion, which is wrong before the year 1.
    options.convertToProlepticGregorian(opened.writerUsedProlepticGregorian());
    reader = opened;
  }

  /**
   * How a file stores values.
   *
   * @param hybridCalendar days before 15 October 1582 are Julian
   * @param roundsNanos a time before 1970 is rounded up for any fraction, not only from a millisecond on
   */
  record Format(TypeDescription schema, boolean hybridCalendar, boolean roundsNanos) {}

  Format format() {
    OrcProto.Footer footer = reader.getFileTail().getFooter();
    OrcFile.WriterImplementation writer = OrcFile.WriterImplementation.from(footer.getWriter());
    return new Format(
        reader.getSchema(),
        footer.getCalendar() == OrcProto.CalendarKind.JULIAN_GREGORIAN
            || footer.getCalendar() == OrcProto.CalendarKind.UNKNOWN_CALENDAR
                && writer == OrcFile.WriterImplementation.ORC_JAVA,
        writer == OrcFile.WriterImplementation.TRINO || writer == OrcFile.WriterImplementation.PRESTO);
  }

  /** Reads the split's rows. included says, by ORC's column id, what to decode. */
  RecordReader rows(boolean[] included) throws IOException {
    Reader.Options options = reader.options().include(included.clone()).dataReader(new StripeBytes(excerpt, reader));
    if (excerpt.split().rowGroups() != null) {
      options.getInclude()[reader.getSchema().findSubtype(Excerpt.WANTED).getId()] = true;
      options.searchArgument(WANTED_GROUPS, new String[0]);
    }
    return reader.rows(options);
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }

  private static boolean isChar(OrcProto.Type type) {
    return type.getKind() == OrcProto.Type.Kind.CHAR;
  }

  // ORC's reader would take off the padding, which is part of the value once the column has widened to a string.
  private static OrcProto.FileTail withCharsAsStrings(OrcProto.FileTail tail) {
    OrcProto.Footer.Builder footer = tail.getFooter().toBuilder();
    for (int i = 0; i < footer.getTypesCount(); i++) {
      if (isChar(footer.getTypes(i))) {
        footer.setTypes(i, footer.getTypes(i).toBuilder().setKind(OrcProto.Type.Kind.STRING));
      }
    }
    return tail.toBuilder().setFooter(footer).build();
  }
}
