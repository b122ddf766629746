package org.orcsmith.trino;

import static io.trino.spi.type.BigintType.BIGINT;

import io.trino.memory.context.AggregatedMemoryContext;
import io.trino.orc.OrcColumn;
import io.trino.orc.OrcDataSource;
import io.trino.orc.OrcPredicate;
import io.trino.orc.OrcReader;
import io.trino.orc.OrcRecordReader;
import io.trino.orc.TupleDomainOrcPredicate;
import io.trino.spi.Page;
import io.trino.spi.block.Block;
import io.trino.spi.block.RunLengthEncodedBlock;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.Utils;
import io.trino.spi.type.Type;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.joda.time.DateTimeZone;
import org.orcsmith.client.Excerpt;
import org.orcsmith.client.LiveRows;

/** Reads one excerpt with Trino's ORC reader, adds its constants, and leaves out its deleted rows. */
final class ExcerptReader {
  /** Trino would start at one row, which makes many small pages of a small excerpt. */
  private static final int FIRST_PAGE_ROWS = 1024;

  private final Excerpt excerpt;
  private final AggregatedMemoryContext memory;
  /** For each column, how to get its block from a page of the ORC reader. */
  private final List<Function<Page, Block>> blocks = new ArrayList<>();
  /** Null if the split has no deleted rows. */
  private final LiveRows live;
  /** These are null if every column is a constant. */
  private OrcDataSource source;

  private OrcRecordReader records;
  private long rows;

  ExcerptReader(Excerpt excerpt, List<String> requested, List<Column> columns, Types types, AggregatedMemoryContext memory)
      throws IOException {
    this.excerpt = excerpt;
    this.memory = memory.newAggregatedMemoryContext();
    live = LiveRows.of(excerpt.split());
    Map<String, String> constants = excerpt.split().constants();
    List<Column> stored = columns.stream().filter(column -> !constants.containsKey(column.name())).distinct().toList();
    List<Conversion> conversions = stored.isEmpty() ? List.of() : open(stored, requested, types);
    for (Column column : columns) {
      int channel = stored.indexOf(column);
      if (channel >= 0) {
        blocks.add(page -> conversions.get(channel).lazily(page.getBlock(channel)));
      } else {
        Block value = Utils.nativeValueToBlock(column.type(), Values.parse(column.type(), constants.get(column.name())));
        blocks.add(page -> RunLengthEncodedBlock.create(value, page.getPositionCount()));
      }
    }
  }

  private List<Conversion> open(List<Column> columns, List<String> requested, Types types) throws IOException {
    source = ExcerptSource.of(excerpt);
    OrcReader file = OrcReader.createOrcReader(source, ExcerptSource.OPTIONS).orElseThrow();
    Conversions planner = new Conversions(types, new EarlyTimes(file, source, () -> records.getFilePosition()));
    List<OrcColumn> fields = new ArrayList<>();
    List<Type> fieldTypes = new ArrayList<>();
    List<Conversion> conversions = new ArrayList<>();
    for (Column column : columns) {
      OrcColumn field = field(file, Excerpt.field(requested.indexOf(column.name())));
      Conversion conversion = planner.plan(field, column.type());
      fields.add(field);
      fieldTypes.add(conversion.readAs());
      conversions.add(conversion);
    }
    OrcPredicate predicate = OrcPredicate.TRUE;
    if (excerpt.split().rowGroups() != null) {
      OrcColumn wanted = field(file, Excerpt.WANTED);
      fields.add(wanted);
      fieldTypes.add(BIGINT);
      predicate = TupleDomainOrcPredicate.builder().addColumn(wanted.getColumnId(), Domain.singleValue(BIGINT, 1L)).build();
    }
    // As in orcsmith, a stripe that names no zone is in UTC.
    records = file.createRecordReader(
        fields, fieldTypes, Collections.nCopies(fields.size(), OrcReader.fullyProjectedLayout()), predicate,
        0, excerpt.length(), DateTimeZone.UTC, memory, FIRST_PAGE_ROWS, Failure::reading, Conversions::byPosition);
    return conversions;
  }

  private OrcColumn field(OrcReader file, String name) throws IOException {
    int position = file.getColumnNames().indexOf(name);
    if (position < 0) {
      throw new IOException("the excerpt of " + source.getId() + " lacks the field " + name);
    }
    return file.getRootColumn().getNestedColumns().get(position);
  }

  /** Returns a page whose blocks are decoded only if they are used, or null at the end. It may have no rows. */
  Page nextPage() throws IOException {
    Page read = records == null ? nextBlankPage() : records.nextPage();
    if (read == null) {
      excerpt.checkRows(rows);
      return null;
    }
    rows += read.getPositionCount();
    Page all = new Page(read.getPositionCount(), blocks.stream().map(block -> block.apply(read)).toArray(Block[]::new));
    return live == null ? all : withoutDeleted(all);
  }

  private Page withoutDeleted(Page all) {
    int[] positions = new int[all.getPositionCount()]; // The page keeps it.
    int count = live.select(positions.length, positions);
    return count == positions.length ? all : all.getPositions(positions, 0, count);
  }

  private Page nextBlankPage() {
    long left = excerpt.split().rows() - rows;
    return left == 0 ? null : new Page((int) Math.min(left, OrcReader.MAX_BATCH_SIZE));
  }

  long readNanos() {
    return source == null ? 0 : source.getReadTimeNanos();
  }

  void close() throws IOException {
    if (records != null) {
      records.close();
    }
    memory.close();
  }
}
