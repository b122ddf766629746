package org.orcsmith.trino;

import io.trino.spi.block.Block;
import io.trino.spi.block.LazyBlock;
import io.trino.spi.type.Type;
import java.util.function.UnaryOperator;

/**
 * How stored values become those of the table's column.
 *
 * @param readAs the type to ask of the ORC reader
 * @param change null if the reader's blocks need none
 */
record Conversion(Type readAs, UnaryOperator<Block> change) {
  Block apply(Block block) {
    return change == null ? block : change.apply(block.getLoadedBlock());
  }

  Block lazily(Block block) {
    return change == null ? block : new LazyBlock(block.getPositionCount(), () -> apply(block));
  }
}
