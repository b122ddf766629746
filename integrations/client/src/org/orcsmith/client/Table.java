package org.orcsmith.client;

import java.io.Serializable;
import java.util.List;

/**
 * One snapshot of a served table.
 *
 * @param derived the partitions that are derived from a time, such as day
 * @param key the key's name, or empty
 * @param partitions the names of all partitions, derived or not
 */
public record Table(
    String name,
    String location,
    long snapshot,
    String snapshotId,
    List<Type.Field> columns,
    List<Type.Field> derived,
    String key,
    List<String> partitions,
    String timezone,
    long rows,
    long bytes)
    implements Serializable {}
