package org.orcsmith.client;

import java.util.List;
import java.util.Objects;

/** Some of a scan's splits. nextPage is null on the last page. */
public record SplitsPage(long snapshot, List<String> requires, Estimate estimate, List<Split> splits, String nextPage) {
  /** Refuses JSON that is no reply of ours, which would otherwise pass for an empty table. */
  public SplitsPage {
    Objects.requireNonNull(requires);
    Objects.requireNonNull(splits);
  }

  /** The size of the stripes that may match, over all pages and with all columns. */
  public record Estimate(long rows, long bytes) {}
}
