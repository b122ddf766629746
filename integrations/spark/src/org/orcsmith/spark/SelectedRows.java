package org.orcsmith.spark;

import java.util.function.IntSupplier;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.types.UTF8String;

/** Shows some rows of another vector, and copies no value. Spark's batches have no selection of their own. */
final class SelectedRows extends ColumnVector {
  private final ColumnVector all;
  private final int[] positions;
  private final IntSupplier count;
  private final SelectedRows[] members;

  /** The caller refills positions for each batch, and count says how many of them hold. */
  SelectedRows(ColumnVector all, int[] positions, IntSupplier count) {
    super(all.dataType());
    this.all = all;
    this.positions = positions;
    this.count = count;
    members = new SelectedRows[type instanceof StructType struct ? struct.size() : 0];
    for (int i = 0; i < members.length; i++) {
      members[i] = new SelectedRows(all.getChild(i), positions, count);
    }
  }

  @Override
  public void close() {
    // The other vector serves further splits.
  }

  @Override
  public boolean hasNull() {
    return numNulls() > 0;
  }

  @Override
  public int numNulls() {
    int nulls = 0;
    for (int row = all.hasNull() ? count.getAsInt() - 1 : -1; row >= 0; row--) {
      nulls += isNullAt(row) ? 1 : 0;
    }
    return nulls;
  }

  @Override
  public boolean isNullAt(int row) {
    return all.isNullAt(positions[row]);
  }

  @Override
  public boolean getBoolean(int row) {
    return all.getBoolean(positions[row]);
  }

  @Override
  public byte getByte(int row) {
    return all.getByte(positions[row]);
  }

  @Override
  public short getShort(int row) {
    return all.getShort(positions[row]);
  }

  @Override
  public int getInt(int row) {
    return all.getInt(positions[row]);
  }

  @Override
  public long getLong(int row) {
    return all.getLong(positions[row]);
  }

  @Override
  public float getFloat(int row) {
    return all.getFloat(positions[row]);
  }

  @Override
  public double getDouble(int row) {
    return all.getDouble(positions[row]);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    return all.getUTF8String(positions[row]);
  }

  @Override
  public byte[] getBinary(int row) {
    return all.getBinary(positions[row]);
  }

  @Override
  public ColumnarArray getArray(int row) {
    return all.getArray(positions[row]);
  }

  @Override
  public ColumnarMap getMap(int row) {
    return all.getMap(positions[row]);
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    return all.getDecimal(positions[row], precision, scale);
  }

  @Override
  public ColumnVector getChild(int member) {
    return members[member];
  }
}
