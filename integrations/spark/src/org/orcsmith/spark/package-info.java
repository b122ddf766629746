/**
 * A read-only catalog and data source for Spark 3.5 and 4.1. The driver asks {@code orcsmith serve} for
 * splits, and the executors read them. docs/spark.md is the manual.
 *
 * <p>One jar serves both releases, so nothing here may use a Scala method that differs between them.
 */
package org.orcsmith.spark;
