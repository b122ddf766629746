"""Gives the filters that DuckDB pushes down the meaning that they have in its SQL.

DuckDB words them as pyarrow expressions, and does not test the rows again. But for Arrow `x > 1` is false
of NaN, and -0.0 is not in a list that holds 0.0. DuckDB also loses nanoseconds in two places.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ._expression import AND, OR, Call, Field, Literal, Node, fields_in, parse
from ._process import EXIT_USAGE, OrcsmithError

_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def as_meant(pushed: pc.Expression, schema: pa.Schema) -> pc.Expression:
    """Returns the expression that passes the rows which DuckDB expects. schema has the scan's columns."""
    tree = parse(pushed)
    if tree is None:
        return pushed
    terms = tree.arguments if isinstance(tree, Call) and tree.function == AND else [tree]
    if any(isinstance(term, Literal) and term.value.as_py() for term in terms):
        return _rebuild(tree, schema) & _only_float(schema).is_valid()
    if any(_differs(_type_of(field, schema)) for field in fields_in(tree)):
        return _rebuild(tree, schema)
    return pushed


def _only_float(schema: pa.Schema) -> pc.Expression:
    """Finds the x of x <= 'NaN', which DuckDB pushes as a bare true although it fails for null."""
    floats = list(_floats_in(schema))
    if len(floats) != 1:
        raise OrcsmithError(
            "DuckDB does not say which column is tested with <= 'NaN'; write IS NOT NULL", EXIT_USAGE
        )
    return pc.field(*floats[0])


def _floats_in(fields: Iterable[pa.Field]) -> Iterator[tuple[str, ...]]:
    for field in fields:
        if pa.types.is_floating(field.type):
            yield (field.name,)
        elif pa.types.is_struct(field.type):
            yield from ((field.name, *path) for path in _floats_in(field.type))


def _type_of(field: Field, schema: pa.Schema) -> pa.DataType:
    found = schema
    for name in field.path:
        found = found.field(name).type
    return found


def _differs(of: pa.DataType) -> bool:
    return bool(pa.types.is_floating(of) or _has_nanoseconds(of))


def _has_nanoseconds(of: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(of) and of.unit == "ns")


def _rebuild(node: Node, schema: pa.Schema) -> pc.Expression:
    match node:
        case Literal(value):
            return pc.scalar(value)
        case Call(function, arguments) if function in (AND, OR):
            join = operator.and_ if function == AND else operator.or_
            return functools.reduce(join, [_rebuild(argument, schema) for argument in arguments])
        case Call("invert", [argument]):
            return ~_rebuild(argument, schema)
        case Call("is_null" | "is_valid" | "is_nan" as function, [Field(path)]):
            return getattr(pc.field(*path), function)()
        case Call("is_in", [Field() as field], options):
            return _is_in(pc.field(*field.path), _type_of(field, schema), options["value_set"].values)
        case Call(function, [Field() as field, Literal(value)]) if function in _COMPARISONS:
            return _compare(function, pc.field(*field.path), _type_of(field, schema), value)
    raise OrcsmithError(
        f"DuckDB pushed the unknown filter {node}; SET disabled_optimizers = 'filter_pushdown'"
    )


def _compare(function: str, column: pc.Expression, of: pa.DataType, value: pa.Scalar) -> pc.Expression:
    if _has_nanoseconds(of) and of.tz:
        # DuckDB's instants hold no more.
        column, value = _in_microseconds(column, of), _in_microseconds(value, of)
    test = getattr(pc, function)(column, pc.scalar(value))
    if pa.types.is_floating(of) and function in ("greater", "greater_equal"):
        return test | column.is_nan()
    return test


def _is_in(column: pc.Expression, of: pa.DataType, values: pa.Array) -> pc.Expression:
    if _has_nanoseconds(of):
        # The list has come through Python's datetime. DuckDB does test a list again.
        return _in_microseconds(column, of).isin(values)
    test = column.isin(values)
    if pa.types.is_floating(of):
        if pc.any(pc.equal(values, 0.0)).as_py():
            test |= column == 0
        if pc.any(pc.is_nan(values)).as_py():
            test |= column.is_nan()
    return test


def _in_microseconds(time: pc.Expression | pa.Scalar, of: pa.DataType) -> pc.Expression | pa.Scalar:
    return time.cast(pa.timestamp("us", of.tz), safe=False)
