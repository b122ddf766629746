package org.orcsmith.spark;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.orc.RecordReader;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.orcsmith.client.Excerpt;
import org.orcsmith.client.LiveRows;
import org.orcsmith.client.ReadAhead;
import org.orcsmith.client.Split;

/** Reads the splits of one task, a batch at a time. */
final class TaskReader implements PartitionReader<ColumnarBatch> {
  private final Reading reading;
  private final WallClock clock;
  private final HadoopStorage storage;
  private final ReadAhead excerpts;
  /** The live rows of the batch, if its split has deleted ones. */
  private final int[] positions;

  private long splitsRead;
  private StoredColumns stored;

  private Excerpt excerpt;
  /** Null if the split has only constants. */
  private RecordReader records;

  /** Null if the split has no deleted rows. */
  private LiveRows live;

  private long rowsRead;
  private ColumnarBatch batch;

  TaskReader(Reading reading, List<Split> splits) {
    this.reading = reading;
    clock = new WallClock(reading.zone());
    storage = new HadoopStorage(reading.hadoop().value().value());
    excerpts = new ReadAhead(splits, storage);
    positions = new int[reading.batchRows()];
  }

  @Override
  public boolean next() throws IOException {
    while (excerpt == null || !readBatch()) {
      closeExcerpt();
      excerpt = excerpts.next();
      storage.reportBytesRead();
      if (excerpt == null) {
        return false;
      }
      openExcerpt();
    }
    return true;
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  private void openExcerpt() throws IOException {
    Map<String, String> constants = excerpt.split().constants();
    if (excerpt.length() > 0) {
      try (ExcerptFile file = new ExcerptFile(excerpt)) {
        // Most files of a table are alike, and so can share their vectors.
        if (stored == null || !stored.fits(file.format(), constants.keySet())) {
          stored = new StoredColumns(reading, file.format(), constants.keySet(), clock);
        }
        records = file.rows(stored.included());
      } catch (IOException | RuntimeException e) {
        throw unreadable(e);
      }
    }
    live = LiveRows.of(excerpt.split());
    StructField[] columns = reading.columns().fields();
    ColumnVector[] vectors = new ColumnVector[columns.length];
    for (int i = 0; i < columns.length; i++) {
      String name = columns[i].name();
      vectors[i] =
          constants.containsKey(name)
              ? Constants.vector(
                  constants.get(name), reading.types().get(i), columns[i].dataType(), reading.batchRows(), clock)
              : withoutDeleted(stored.vector(i));
    }
    batch = new ColumnarBatch(vectors);
    rowsRead = 0;
    splitsRead++;
  }

  private ColumnVector withoutDeleted(ColumnVector all) {
    return live == null ? all : new SelectedRows(all, positions, () -> batch.numRows());
  }

  /** Reads on to the split's next batch that has a live row, if there is one. */
  private boolean readBatch() throws IOException {
    for (int rows = readRows(); rows > 0; rows = readRows()) {
      batch.setNumRows(live == null ? rows : live.select(rows, positions));
      if (batch.numRows() > 0) {
        return true;
      }
    }
    return false;
  }

  private int readRows() throws IOException {
    int rows;
    try {
      rows = records == null ? (int) Math.min(reading.batchRows(), excerpt.split().rows() - rowsRead) : stored.read(records);
    } catch (IOException | RuntimeException e) {
      throw unreadable(e);
    }
    if (rows == 0) {
      excerpt.checkRows(rowsRead);
    }
    rowsRead += rows;
    return rows;
  }

  // ORC's messages name only the excerpt, and bury the store's.
  private IOException unreadable(Exception failure) {
    Throwable reason = failure;
    while (reason.getCause() != null && String.valueOf(reason.getMessage()).contains(ExcerptFileSystem.PATH.toString())) {
      reason = reason.getCause();
    }
    return new IOException("cannot read " + excerpt.split().locations().get(0) + ": " + reason.getMessage(), failure);
  }

  private void closeExcerpt() throws IOException {
    excerpt = null;
    if (records != null) {
      records.close();
      records = null;
    }
  }

  @Override
  public CustomTaskMetric[] currentMetricsValues() {
    return Metrics.of(splitsRead, excerpts.bytesRead());
  }

  @Override
  public void close() throws IOException {
    excerpts.close();
    closeExcerpt();
  }
}
