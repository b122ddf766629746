package org.orcsmith.spark;

import java.time.ZoneId;
import java.util.List;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.SerializableConfiguration;
import org.orcsmith.client.Type;

/**
 * All that an executor needs to know of a scan, besides its splits.
 *
 * @param types the table's ORC type for each of the columns
 * @param zone the session's, in which stored times are read
 */
record Reading(
    StructType columns, List<Type> types, ZoneId zone, int batchRows, Broadcast<SerializableConfiguration> hadoop)
    implements PartitionReaderFactory {
  @Override
  public boolean supportColumnarReads(InputPartition task) {
    return true;
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition task) {
    return new TaskReader(this, ((Tasks.Task) task).splits());
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition task) {
    throw new UnsupportedOperationException("orcsmith gives only columnar batches");
  }
}
