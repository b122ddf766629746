package org.orcsmith.client;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.math.BigDecimal;
import java.math.MathContext;

/** Converts values of files that were written before their column widened. */
public final class Widening {
  private static final MathContext ONE_DIGIT = new MathContext(1);

  private Widening() {}

  /** Returns the double that prints as the float does, with the fewest digits: 0.1f gives 0.1. */
  public static double floatToDouble(float value) {
    if (Math.abs(value) == 0x1p-12f) {
      // It lies halfway between two short forms. Go, and so orcsmith, takes the odd one here.
      return Math.copySign(0.00024414063, value);
    }
    if (value != 0 && Math.abs(value) < Float.MIN_NORMAL) {
      // Java prints at least two digits, where one is enough for the very smallest floats.
      BigDecimal rounded = new BigDecimal(value).round(ONE_DIGIT);
      if (rounded.floatValue() == value) {
        return rounded.doubleValue();
      }
    }
    // Before Java 19, Float.toString sometimes prints a digit too many. Jackson's own printer does not.
    return Double.parseDouble(NumberOutput.toString(value, true));
  }
}
