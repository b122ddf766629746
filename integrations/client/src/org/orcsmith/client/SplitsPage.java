package org.orcsmith.client;

import java.util.List;

/** Some of a scan's splits. nextPage is null on the last page. */
public record SplitsPage(long snapshot, List<String> requires, Estimate estimate, List<Split> splits, String nextPage) {
  /** The size of the stripes that may match, over all pages and with all columns. */
  public record Estimate(long rows, long bytes) {}
}
