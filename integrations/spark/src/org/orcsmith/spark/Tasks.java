package org.orcsmith.spark;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.internal.SQLConf;
import org.orcsmith.client.Split;

/** Asks the server for a query's splits, and shares them out. */
record Tasks(Query query) implements Batch {
  private static final long LARGEST_SPLIT = 32 << 20;
  private static final long SMALLEST_SPLIT = 1 << 20;
  private static final int SPLITS_PER_SLOT = 4;

  record Task(List<Split> splits) implements InputPartition {}

  @Override
  public InputPartition[] planInputPartitions() {
    ServedTable table = query.table();
    int slots = Math.max(1, context().defaultParallelism());
    long taskBytes = Math.max(1, SQLConf.get().filesMaxPartitionBytes());
    // A small table must still give every core some work.
    long share = Math.max(SMALLEST_SPLIT, table.described().bytes() / slots / SPLITS_PER_SLOT);
    long splitBytes = Math.min(share, Math.min(taskBytes, LARGEST_SPLIT));
    List<Split> splits = table.server().splits(table.described(), query.request(splitBytes));
    return Split.pack(splits, slots, taskBytes).stream().map(Task::new).toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    SQLConf settings = SQLConf.get();
    return new Reading(
        query.columns(),
        Arrays.stream(query.columns().fieldNames()).map(query.table()::typeOf).toList(),
        query.zone(),
        settings.orcVectorizedReaderBatchSize(),
        HadoopSettings.broadcast(context(), settings));
  }

  private static SparkContext context() {
    return SparkSession.active().sparkContext();
  }
}
