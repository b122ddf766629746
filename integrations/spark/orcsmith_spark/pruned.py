"""Pruning for Spark's own ORC reader, on any version from 3.0."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from .binary import EXIT_USAGE, Message, OrcsmithError
from .session import jvm_zone
from .table import Table


def read_pruned(
    spark: SparkSession, table: str, where: str, columns: Sequence[str] = (), flags: Sequence[str] = ()
) -> DataFrame:
    """Returns the rows that match, reading only the files that the index says may hold them.

    Both orcsmith and Spark parse `where`. `flags` are the binary's, such as --s3-instance-role.
    """
    pinned = Table(table, flags=flags)
    wanted = pinned.schema(columns)
    splits = pinned.splits(where)
    if not splits:
        return spark.createDataFrame([], wanted)
    # Spark's reader cannot leave out deleted rows, so the binary reads the files that have any.
    parts = []
    if files := {split["file"] for split in splits if not split["marked"]}:
        parts.append(_read_files(spark, pinned, sorted(files), where, wanted))
    if marked := [split for split in splits if split["marked"]]:
        parts.append(_read_live(spark, pinned, marked, where, wanted))
    return parts[0].union(parts[1]) if len(parts) == 2 else parts[0]


def _read_files(
    spark: SparkSession, table: Table, files: Sequence[str], where: str, wanted: StructType
) -> DataFrame:
    root = _hadoop_path(table.location)
    # Given the schema, Spark reads no footer to find it, and older files read as null in newer columns.
    reader = spark.read.schema(table.schema()).option("basePath", root).option("__globPaths__", False)
    rows = reader.orc([_hadoop_path(file) for file in files])
    names = ["`" + name.replace("`", "``") + "`" for name in wanted.names]
    return (rows.where(where) if where.strip() else rows).select(names)


def _read_live(
    spark: SparkSession, table: Table, splits: Sequence[Message], where: str, wanted: StructType
) -> DataFrame:
    try:
        from . import scan  # other reads need no pyarrow

        groups, zone = scan.join_splits(splits, scan.PARTITION_BYTES), jvm_zone(spark)

        def read(numbers: Iterable[Any]) -> Iterator[Any]:
            for batch in numbers:
                for number in batch[0].to_pylist():
                    yield from scan.batches(table, groups[number], where, wanted, zone)

        return spark.range(len(groups), numPartitions=len(groups)).mapInArrow(read, wanted)
    except (ImportError, AttributeError) as error:
        raise OrcsmithError(
            f"{table.location} has deleted rows, which read_pruned leaves out only with Spark 3.3 or later, "
            f"pyarrow and pandas ({error}): install those, or run `orcsmith compact` on the table",
            EXIT_USAGE,
        ) from error


def _hadoop_path(location: str) -> str:
    if location.startswith("s3://"):
        return "s3a://" + location.removeprefix("s3://")
    return location if location.startswith("gs://") else "file:" + location
