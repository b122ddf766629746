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
import org.orcsmith.client.ReadAhead;
import org.orcsmith.client.Split;

/** Reads the splits of one task, a batch at a time. */
final class TaskReader implements PartitionReader<ColumnarBatch> {
  private final Reading reading;
  private final WallClock clock;
  private final HadoopStorage storage;
  private final ReadAhead excerpts;
  private long splitsRead;
  private StoredColumns stored;

  private Excerpt excerpt;
  /** Null if the split has only constants. */
  private RecordReader records;

  private long rowsRead;
  private ColumnarBatch batch;

  TaskReader(Reading reading, List<Split> splits) {
    this.reading = reading;
    clock = new WallClock(reading.zone());
    storage = new HadoopStorage(reading.hadoop().value().value());
    excerpts = new ReadAhead(splits, storage);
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
    StructField[] columns = reading.columns().fields();
    ColumnVector[] vectors = new ColumnVector[columns.length];
    for (int i = 0; i < columns.length; i++) {
      String name = columns[i].name();
      vectors[i] =
          constants.containsKey(name)
              ? Constants.vector(
                  constants.get(name), reading.types().get(i), columns[i].dataType(), reading.batchRows(), clock)
              : stored.vector(i);
    }
    batch = new ColumnarBatch(vectors);
    rowsRead = 0;
    splitsRead++;
  }

  private boolean readBatch() throws IOException {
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
    batch.setNumRows(rows);
    return rows > 0;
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
