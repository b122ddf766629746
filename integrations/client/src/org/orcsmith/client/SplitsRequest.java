package org.orcsmith.client;

import java.util.List;

/**
 * What a scan asks of a table.
 *
 * @param columns all that it reads, those of the filter included. The one at position i is the field
 *     {@code Excerpt.field(i)}, unless it is among a split's constants.
 * @param timeUnit "us" if the engine cuts times to microseconds, or null
 * @param limit null, unless the filter is the scan's whole filter and it wants only so many rows
 * @param splitBytes the size up to which stripes are joined, or null for the server's choice
 */
public record SplitsRequest(Filter filter, List<String> columns, String timeUnit, Long limit, Long splitBytes) {}
