"""A dataset as a Polars LazyFrame. Polars applies its own filter to what the binary lets through."""

from __future__ import annotations

import decimal
import json
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from ._expression import AND, OR, Call, Field, Literal, Node, add_argument

Read = Callable[[list[str] | None, Node | None, int | None], Iterator[pa.RecordBatch]]

_UNKNOWN = Call("unknown", [])
_OPERATORS = {
    **{"And": AND, "LogicalAnd": AND, "Or": OR, "LogicalOr": OR, "Eq": "equal", "NotEq": "not_equal"},
    **{"Lt": "less", "LtEq": "less_equal", "Gt": "greater", "GtEq": "greater_equal"},
}
_TESTS = {"Not": "invert", "IsNull": "is_null", "IsNotNull": "is_valid", "IsNan": "is_nan"}
_TEXT_TESTS = {"StartsWith": "starts_with", "EndsWith": "ends_with"}
_INTEGERS = {"Int8": pa.int8(), "Int16": pa.int16(), "Int32": pa.int32(), "Int64": pa.int64()}
_PLAIN_TYPES = {
    **_INTEGERS,
    **{"Boolean": pa.bool_(), "Float32": pa.float32(), "Float64": pa.float64()},
    **{"String": pa.string(), "Date": pa.date32()},
}
_TIME_UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}


def lazy_frame(schema: pa.Schema, read: Read) -> pl.LazyFrame:
    """read takes the columns, a filter that it may apply in part, and a limit."""

    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        # Given both, Polars means the matches among the first rows.
        hint = _parse(predicate, schema) if predicate is not None and limit is None else None
        for batch in read(columns, hint, limit):
            frame = pl.DataFrame(batch)
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(frames, schema=pl.DataFrame(schema.empty_table()).schema)


def _parse(predicate: pl.Expr, schema: pa.Schema) -> Node:
    # Polars does not promise this format, so whatever is not recognised is simply not pushed.
    try:
        return _node(json.loads(predicate.meta.serialize(format="json")), schema)
    except (pl.exceptions.PolarsError, pa.ArrowException, ValueError, TypeError, RecursionError):
        return _UNKNOWN


def _node(tree: Any, schema: pa.Schema) -> Node:
    match tree:
        case {"Column": str(name)}:
            return Field((name,))
        case {"Literal": {"Scalar": scalar}}:
            return _literal(scalar)
        case {"Literal": {"Series": list(data)}}:
            series = _array(data)
            if len(series) == 1 and pa.types.is_large_list(series.type) and series[0].is_valid:
                return _list(series[0].values)
        case {"Alias": [named, _]}:
            return _node(named, schema)
        case {"Cast": {"expr": {"Column": str(name)}, "dtype": {"Literal": to}}}:
            return Field((name,)) if _keeps_values(schema.field(name).type, to) else _UNKNOWN
        case {"BinaryExpr": {"left": left, "op": str(op), "right": right}} if op in _OPERATORS:
            call = Call(_OPERATORS[op], [])
            add_argument(call, _node(left, schema))
            add_argument(call, _node(right, schema))
            return call
        case {"Function": {"input": inputs, "function": function}}:
            return _function(function, [_node(one, schema) for one in inputs])
    return _UNKNOWN


def _keeps_values(source: pa.DataType, to: Any) -> bool:
    match to:
        case str() if to in _INTEGERS:
            return bool(pa.types.is_integer(source) and source.bit_width <= _INTEGERS[to].bit_width)
        case "Float64":
            return bool(pa.types.is_floating(source))
        case {"Decimal": [int(precision), int(scale)]} if pa.types.is_decimal(source):
            return bool(scale >= source.scale and precision - scale >= source.precision - source.scale)
    return False


def _function(function: Any, arguments: list[Node]) -> Node:
    match function, arguments:
        case {"Boolean": str(test)}, [_] if test in _TESTS:
            return Call(_TESTS[test], arguments)
        case {"Boolean": {"IsIn": _}}, [column, Literal(values)] if pa.types.is_list(values.type):
            return Call("is_in", [column], {"value_set": values})
        case {"Boolean": {"IsBetween": {"closed": closed}}}, [column, low, high]:
            above = "greater_equal" if closed in ("Both", "Left") else "greater"
            below = "less_equal" if closed in ("Both", "Right") else "less"
            return Call(AND, [Call(above, [column, low]), Call(below, [column, high])])
        case {"StringExpr": str(test)}, [column, Literal(text)] if test in _TEXT_TESTS:
            return Call(_TEXT_TESTS[test], [column], {"pattern": text})
        case {"StringExpr": {"Contains": {"literal": True}}}, [column, Literal(text)]:
            return Call("match_substring", [column], {"pattern": text})
    return _UNKNOWN


def _literal(scalar: Any) -> Node:
    match scalar:
        case {"Datetime": [int(ticks), str(unit), zone]} if unit in _TIME_UNITS:
            return Literal(pa.scalar(ticks, pa.timestamp(_TIME_UNITS[unit], "UTC" if zone else None)))
        case {"Decimal": [int(unscaled), int(), int(scale)]}:
            return Literal(pa.scalar(decimal.Decimal(f"{unscaled}e-{scale}")))
        case {"Binary": list(data)}:
            return Literal(pa.scalar(bytes(data)))
        case {"List": list(data)}:
            return _list(_array(data))
        case dict() if len(scalar) == 1:
            ((kind, value),) = scalar.items()
            # JSON has null for NaN and the infinities.
            if kind in _PLAIN_TYPES and value is not None:
                return Literal(pa.scalar(value, _PLAIN_TYPES[kind]))
    return _UNKNOWN


def _array(ipc: list[int]) -> pa.Array:
    return pa.ipc.open_stream(bytes(ipc)).read_all().column(0).combine_chunks()


def _list(values: pa.Array) -> Literal:
    return Literal(pa.ListArray.from_arrays([0, len(values)], values)[0])
