"""Converts between ORC's wall-clock times and Spark's instants.

Spark's own ORC reader takes a stored time to be in the JVM's zone, so the data source does the same.
"""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from .binary import Message

UTC = "UTC"


def wall_clocks(instant: datetime, zone: str) -> tuple[datetime, datetime]:
    """Returns the earliest and the latest stored time that may read as the instant."""
    rules = _rules(zone)
    offsets = [(instant + timedelta(days=days)).astimezone(rules).utcoffset() for days in (-1, 0, 1)]
    utc = instant.astimezone(timezone.utc).replace(tzinfo=None)
    times = [utc + (offset or timedelta()) for offset in offsets]
    return min(times), max(times)


def _rules(zone: str) -> tzinfo:
    if zone == UTC:
        return timezone.utc
    if re.fullmatch(r"[+-]\d\d:\d\d", zone):
        return datetime.strptime(zone, "%z").tzinfo or timezone.utc
    return ZoneInfo(zone)


def to_instants(values: Any, column: Message, zone: str) -> Any:
    """Places an Arrow array's wall-clock times, at any depth, in the zone."""
    if zone == UTC or not _holds_wall_clock(column):
        return values
    kind, fields = column["kind"], column.get("fields", [])
    if kind == "timestamp":
        return _place(values, zone)
    if kind == "struct":
        members = [to_instants(values.field(i), field, zone) for i, field in enumerate(fields)]
        return pa.StructArray.from_arrays(members, [f["name"] for f in fields], mask=values.is_null())
    if kind == "map":
        keys, items = to_instants(values.keys, fields[0], zone), to_instants(values.items, fields[1], zone)
        return pa.MapArray.from_arrays(values.offsets, keys, items, mask=values.is_null())
    elements = to_instants(values.values, fields[0], zone)
    return pa.ListArray.from_arrays(values.offsets, elements, mask=values.is_null())


def _holds_wall_clock(column: Message) -> bool:
    return column["kind"] == "timestamp" or any(map(_holds_wall_clock, column.get("fields", [])))


def _place(times: Any, zone: str) -> Any:
    """Converts wall-clock times in the zone to instants.

    The offset is looked up twice, as in ORC Java, so that a time which the zone repeats or skips gets
    the same instant as there.
    """
    zoned = pa.timestamp("us", zone)

    def offset_at(utc: Any) -> Any:
        return pc.subtract(pc.local_timestamp(utc.cast(zoned)), utc)

    guess = pc.subtract(times, offset_at(times))
    return pc.subtract(times, offset_at(guess)).cast(zoned)
