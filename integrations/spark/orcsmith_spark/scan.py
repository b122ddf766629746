"""Reads stripes through the binary, on an executor. It needs pyarrow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from . import binary, clock
from .binary import Message
from .table import Table

PARTITION_BYTES = 32 << 20


def join_splits(splits: Sequence[Message], most_bytes: int) -> list[list[Message]]:
    """Joins the stripes of each file into groups of about most_bytes."""
    groups: list[list[Message]] = []
    size = 0
    for split in splits:
        size += split["length"]
        if not groups or groups[-1][0]["file"] != split["file"] or size > most_bytes:
            groups.append([])
            size = split["length"]
        groups[-1].append(split)
    return groups


def batches(
    table: Table, splits: Sequence[Message], where: str, schema: StructType, zone: str
) -> Iterator[Any]:
    """Yields the splits' live rows that match, as Arrow. Stored times are taken to be in the zone."""
    columns = [table.column(name) for name in schema.names]
    request = {**table.request(where), "splits": splits, "columns": [column["name"] for column in columns]}
    target = to_arrow_schema(schema)
    with binary.stream(binary.find(table.binary), "scan", request, table.flags) as output:
        for batch in pa.ipc.open_stream(output):
            arrays = [clock.to_instants(batch[i], column, zone) for i, column in enumerate(columns)]
            yield pa.RecordBatch.from_arrays(arrays, names=target.names).cast(target)
