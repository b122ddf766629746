"""Turns Spark's pushed filters into orcsmith's WHERE text."""

from __future__ import annotations

import math
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from pyspark.sql import datasource as spark

from . import clock
from .table import Table

_OPERATORS: dict[type[spark.Filter], str] = {
    spark.EqualTo: "=",
    spark.GreaterThan: ">",
    spark.GreaterThanOrEqual: ">=",
    spark.LessThan: "<",
    spark.LessThanOrEqual: "<=",
}
_PATTERNS: dict[type[spark.Filter], str] = {
    spark.StringStartsWith: "{}%",
    spark.StringEndsWith: "%{}",
    spark.StringContains: "%{}%",
}
_TIME_KINDS = ("timestamp", "timestamp with local time zone")
_MICROSECOND = timedelta(microseconds=1)


class Condition(NamedTuple):
    """A filter as SQL. If not exact, it may pass extra rows, so Spark must apply the filter too."""

    sql: str
    exact: bool = True


def translate(pushed: Any, table: Table, zone: str) -> Condition | None:
    """Returns None for a filter that stays wholly with Spark."""
    if isinstance(pushed, spark.Not):
        inner = translate(pushed.child, table, zone)
        return Condition(f"NOT ({inner.sql})") if inner and inner.exact else None
    if len(getattr(pushed, "attribute", ())) != 1:
        return None
    column = table.column(pushed.attribute[0])
    name, kind = '"' + column["name"].replace('"', '""') + '"', column["kind"]
    if "fields" in column:
        return None
    if isinstance(pushed, (spark.IsNull, spark.IsNotNull)):
        return Condition(f"{name} IS {'NOT ' * isinstance(pushed, spark.IsNotNull)}NULL")
    if kind in _TIME_KINDS:
        return _time_range(pushed, name, zone if kind == "timestamp" else clock.UTC)
    # Spark sees a char with its padding, which orcsmith need not compare.
    return None if kind == "char" else _comparison(pushed, name)


def _comparison(pushed: Any, name: str) -> Condition | None:
    if type(pushed) in _PATTERNS:
        if set(pushed.value) & set("%_\\"):
            return None
        return Condition(f"{name} LIKE {_literal(_PATTERNS[type(pushed)].format(pushed.value))}")
    values = pushed.value if isinstance(pushed, spark.In) else [pushed.value]
    literals = [text for value in values if (text := _literal(value))]
    if not literals or len(literals) < len(values):
        return None
    if isinstance(pushed, spark.In):
        return Condition(f"{name} IN ({', '.join(literals)})")
    if isinstance(pushed, spark.EqualNullSafe) and pushed.value is not None:
        return Condition(f"({name} IS NOT NULL AND {name} = {literals[0]})")
    operator = _OPERATORS.get(type(pushed))
    return Condition(f"{name} {operator} {literals[0]}") if operator else None


def _literal(value: object) -> str | None:
    if value is None:
        return "NULL"
    if isinstance(value, (bool, int)):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, (str, date)):
        return "'" + str(value).replace("'", "''") + "'"
    return None


def _time_range(pushed: Any, name: str, zone: str) -> Condition | None:
    """Turns a comparison with a time into a slightly wider range.

    The range allows for the nanoseconds that Spark does not see, and for changes of the zone's offset.
    """
    operator = "=" if isinstance(pushed, (spark.In, spark.EqualNullSafe)) else _OPERATORS.get(type(pushed))
    values = pushed.value if isinstance(pushed, spark.In) else [pushed.value]
    if not operator or not values or not all(isinstance(v, datetime) and 1 < v.year < 9999 for v in values):
        return None
    ranges = []
    for value in values:
        low, high = clock.wall_clocks(value, zone) if value.tzinfo else (value, value)
        lower, upper = f"{name} >= '{low}'", f"{name} < '{high + _MICROSECOND}'"
        ranges.append({"=": f"{lower} AND {upper}", ">": lower, "<": upper}[operator[0]])
    return Condition("(" + " OR ".join(ranges) + ")", exact=False)
