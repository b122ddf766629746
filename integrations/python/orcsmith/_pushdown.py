"""Turns an expression into a filter tree for the binary, as docs/splits.md describes them.

The tree passes every row that the expression passes, and may pass more: the caller tests each row again.
That holds whether NaN is the greatest number, as in Polars, or fails every comparison, as in Arrow.
"""

from __future__ import annotations

import base64
import datetime
import decimal
import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ._expression import AND, OR, Call, Field, Literal, Node
from ._process import Message

ALL: Message = {"op": "and"}
NONE: Message = {"op": "or"}

_DEEPEST = 100
_COMPARISONS = {"equal": "=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_COMPARISONS["not_equal"] = "!="
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_TEXT_TESTS = {"starts_with": "starts_with", "ends_with": "ends_with", "match_substring": "contains"}
_NANOS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_EPOCH = datetime.datetime(1970, 1, 1)
# Up to here every integer is a float too, so it does not matter in which type Arrow compares them.
_EXACT_IN_FLOAT = 1 << 24


class _Untranslatable(Exception):
    pass


def translate(node: Node | None, types: Mapping[str, pa.DataType]) -> Message:
    """Returns a tree that tests only the columns in types."""
    return ALL if node is None else _where(node, True, types, 0)


def all_of(*trees: Message) -> Message:
    needed = [tree for tree in trees if tree is not ALL]
    return {"op": "and", "args": needed} if needed else ALL


def _any_of(*trees: Message) -> Message:
    return ALL if any(tree is ALL for tree in trees) else {"op": "or", "args": list(trees)}


def _test(op: str, column: str, *values: Any, outcome: bool = True) -> Message:
    test = {"op": op, "column": column, "values": list(values)}
    return test if outcome else {"op": "not", "args": [test]}


def _where(node: Node, outcome: bool, types: Mapping[str, pa.DataType], depth: int) -> Message:
    """Returns a tree that passes at least the rows for which node has that outcome."""
    match node:
        case _ if depth > _DEEPEST:
            return ALL
        case Literal(value) if pa.types.is_boolean(value.type):
            return ALL if value.as_py() is outcome else NONE
        case Field((column,)) if types.get(column) == pa.bool_():
            return _test("=", column, outcome)
        case Call("invert", [argument]):
            return _where(argument, not outcome, types, depth + 1)
        case Call(function, arguments) if function in (AND, OR, "and", "or"):
            join = all_of if (function in (AND, "and")) == outcome else _any_of
            return join(*[_where(argument, outcome, types, depth + 1) for argument in arguments])
        case Call():
            try:
                return _where_call(node, outcome, types)
            except (_Untranslatable, OverflowError, pa.ArrowException):
                return ALL
    return ALL


def _where_call(call: Call, outcome: bool, types: Mapping[str, pa.DataType]) -> Message:
    op = _COMPARISONS.get(call.function)
    match call.arguments:
        case [Field((column,)), Literal(value)] if op and column in types:
            return _compare(column, types[column], op, value, outcome)
        case [Literal(value), Field((column,))] if op and column in types:
            return _compare(column, types[column], _MIRRORED.get(op, op), value, outcome)
        case [Field((column,))] if column in types:
            return _where_unary(call, column, types[column], outcome)
    return ALL


def _where_unary(call: Call, column: str, of: pa.DataType, outcome: bool) -> Message:
    match call.function:
        case "is_valid":
            return _test("is_null", column, outcome=not outcome)
        case "is_null" if not _is_set(call, "nan_is_null"):
            return _test("is_null", column, outcome=outcome)
        case "is_nan" if pa.types.is_floating(of):
            return _test("=", column, "NaN", outcome=outcome)
        case "is_in":
            return _is_in(column, of, call.options["value_set"].values, outcome)
        case name if name in _TEXT_TESTS and _is_text(of) and not _is_set(call, "ignore_case"):
            return _test(_TEXT_TESTS[name], column, _spell(call.options["pattern"], of), outcome=outcome)
    return ALL


def _is_set(call: Call, option: str) -> bool:
    return option in call.options and bool(call.options[option].as_py())


def _compare(column: str, of: pa.DataType, op: str, value: pa.Scalar, outcome: bool) -> Message:
    if not value.is_valid:
        return NONE
    op, spelled = op if outcome else _OPPOSITE[op], _spell(value, of)
    if not pa.types.is_floating(of):
        return _test("=", column, spelled, outcome=False) if op == "!=" else _test(op, column, spelled)
    if op == "!=" or math.isnan(value.as_py()):
        return ALL
    # The constant was rounded to the column's type, and so may now equal a value that it did not.
    test = _test({"<": "<=", ">": ">="}.get(op, op), column, spelled)
    return test if outcome else _any_of(test, _test("=", column, "NaN"))


def _is_in(column: str, of: pa.DataType, values: pa.Array, outcome: bool) -> Message:
    # Arrow tells 0.0 from -0.0 here, and may first convert either side.
    if not outcome and (pa.types.is_floating(of) or pa.types.is_floating(values.type)):
        return ALL
    listed = _test("in", column, *[_spell(v, of) for v in values if v.is_valid], outcome=outcome)
    # In Arrow a null is either in the list or not, and never unknown.
    return _any_of(listed, _test("is_null", column)) if values.null_count or not outcome else listed


def _is_text(of: pa.DataType) -> bool:
    return of in _TEXT_TYPES


_TEXT_TYPES = {
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
}


def _spell(value: pa.Scalar, of: pa.DataType) -> Any:
    """Spells a constant for a column of some type, unless converting either might change a comparison."""
    given, kinds = value.type, pa.types
    if kinds.is_integer(of) or kinds.is_decimal(of):
        if kinds.is_integer(given) or kinds.is_decimal(given):
            return str(value.as_py())
        if kinds.is_integer(of) and kinds.is_floating(given) and abs(value.as_py()) < _EXACT_IN_FLOAT:
            return str(decimal.Decimal(value.as_py()))
    elif kinds.is_floating(of) and (kinds.is_floating(given) or kinds.is_integer(given)):
        rounded = pa.scalar(float(value.as_py()), of).as_py()
        if kinds.is_floating(given) or rounded == value.as_py():
            return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(repr(rounded), repr(rounded))
    elif _is_text(of) and _is_text(given):
        return {"base64": base64.b64encode(value.as_buffer() or b"").decode()}
    elif kinds.is_boolean(of) and kinds.is_boolean(given):
        return value.as_py()
    elif kinds.is_date32(given) and (kinds.is_date32(of) or kinds.is_timestamp(of) and not of.tz):
        return (_EPOCH + datetime.timedelta(days=value.value)).date().isoformat()
    elif kinds.is_timestamp(of) and kinds.is_timestamp(given) and bool(of.tz) == bool(given.tz):
        seconds, nanos = divmod(value.value * _NANOS_IN[given.unit], _NANOS_IN["s"])
        if nanos % _NANOS_IN[of.unit] == 0:
            return f"{(_EPOCH + datetime.timedelta(seconds=seconds)).isoformat()}.{nanos:09}"
    raise _Untranslatable
