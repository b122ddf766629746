"""The data source "orcsmith", for Spark 4.1 and later."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.types import StructType

from . import clock, filters, scan
from .binary import EXIT_USAGE, OrcsmithError
from .table import Table

NAME = "orcsmith"


def open_table(options: Mapping[str, str]) -> Table:
    """Opens the table that a read's options name."""
    if not options.get("path"):
        raise OrcsmithError("name one table: spark.read.format('orcsmith').load(TABLE)", EXIT_USAGE)
    flags = shlex.split(options.get("flags", ""))
    return Table(options["path"], options.get("as_of", ""), flags, options.get("binary"))


class OrcsmithDataSource(DataSource):
    """Reads one snapshot of a table. Install it with orcsmith_spark.register, which turns on pushdown."""

    default_zone = clock.UTC
    _table: Table | None = None

    @classmethod
    def name(cls) -> str:
        return NAME

    def schema(self) -> StructType:
        # Spark saves this object's state after this call, so later reads use the same snapshot.
        self._table = open_table(self.options)
        names = [name.strip() for name in self.options.get("columns", "").split(",") if name.strip()]
        return self._table.schema(names)

    def reader(self, schema: StructType) -> DataSourceReader:
        reader = _PruningReader if self.options.get("single_scan") == "true" else _Reader
        options = {"timezone": self.default_zone, **self.options}
        return reader(self._table or open_table(options), schema, options)


class _Reader(DataSourceReader):
    def __init__(self, table: Table, schema: StructType, options: Mapping[str, str]) -> None:
        self.table = table
        self.schema = schema
        for name in schema.names:  # An unknown one fails now, and not in a task.
            table.column(name)
        self.zone = options["timezone"]
        self.partition_bytes = int(options.get("partition_bytes", scan.PARTITION_BYTES))
        self.conditions = [f"({options['where']})"] if options.get("where", "").strip() else []

    def partitions(self) -> list[InputPartition]:
        splits = self.table.splits(" AND ".join(self.conditions))
        return [InputPartition(group) for group in scan.join_splits(splits, self.partition_bytes)]

    def read(self, partition: InputPartition | None) -> Iterator[Any]:
        if partition is not None:  # None is Spark's stand-in for no partitions
            where = " AND ".join(self.conditions)
            yield from scan.batches(self.table, partition.value, where, self.schema, self.zone)


class _PruningReader(_Reader):
    """A reader that accepts pushed filters. It must serve only one scan: see SingleScans.java."""

    def pushFilters(self, pushed: list[Filter]) -> Iterable[Filter]:
        # A column that the user's schema gives another type compares differently in Spark.
        stored = self.table.schema(self.schema.names)
        same = {mine.name for i, mine in enumerate(self.schema) if mine.dataType == stored[i].dataType}
        left = []
        for one in pushed:
            name = getattr(getattr(one, "child", one), "attribute", [None])[0]
            condition = filters.translate(one, self.table, self.zone) if name in same else None
            if condition:
                self.conditions.append(condition.sql)
            if not condition or not condition.exact:
                left.append(one)
        return left
