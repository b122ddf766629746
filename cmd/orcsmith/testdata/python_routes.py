"""Reads tables through the Python package, for python_interop_test.go: a line of JSON for each request."""

import base64
import datetime
import decimal
import functools
import json
import operator
import sys

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

import orcsmith

COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
COMPARISONS |= {">": operator.gt, ">=": operator.ge}
JOINERS = {"and": operator.and_, "or": operator.or_}


def constants(test, schema):
    of = schema.field(test["column"]).type
    texts = test.get("values", [])
    if pa.types.is_binary(of):
        return pa.array(map(bytes.fromhex, texts), of)
    if pa.types.is_dictionary(of):
        return pa.array(texts, pa.string())
    if pa.types.is_timestamp(of) and of.tz:
        texts = [text + "Z" for text in texts]
    return pa.array(texts, pa.string()).cast(of)


def expression(node, leaf):
    args = [expression(arg, leaf) for arg in node.get("args", [])]
    if node["op"] == "not":
        return ~args[0]
    return functools.reduce(JOINERS[node["op"]], args) if args else leaf(node)


def arrow_test(schema, test):
    column = pc.field(test["column"])
    if test["op"] == "is_null":
        return column.is_null()
    values = constants(test, schema)
    if test["op"] == "in":
        # As in SQL, a null is neither in the list nor outside it.
        return column.isin(values) | (column.is_null() & pc.scalar(pa.scalar(None, pa.bool_())))
    if test["op"] == "starts_with":
        return pc.starts_with(column, values[0].as_py())
    return COMPARISONS[test["op"]](column, values[0])


def polars_test(schema, test):
    column = pl.col(test["column"])
    if test["op"] == "is_null":
        return column.is_null()
    values = pl.Series(constants(test, schema))
    if test["op"] == "in":
        return column.is_in(values.implode())
    if test["op"] == "starts_with":
        return column.str.starts_with(values[0])
    return COMPARISONS[test["op"]](column, pl.lit(values[0], values.dtype))


def read(ds, engine, columns, request):
    if engine.startswith("duckdb"):
        names = ", ".join(f'"{name}"' for name in columns)
        return duckdb.sql(f"SELECT {names} FROM ds WHERE {request['sql']}").to_arrow_table()
    if engine == "polars":
        test = expression(request["filter"], functools.partial(polars_test, ds.schema))
        return ds.to_polars().filter(test).select(columns).collect().to_arrow()
    return ds.to_table(columns, expression(request["filter"], functools.partial(arrow_test, ds.schema)))


def spell(value):
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float | decimal.Decimal | datetime.date):
        return str(value)
    if isinstance(value, dict):
        return [spell(member) for member in value.values()]
    return [spell(member) for member in value] if isinstance(value, list | tuple) else value


@functools.cache
def open_table(table, dictionaries):
    return orcsmith.dataset(table, dictionaries=dictionaries)


# With any Arrow source, DuckDB 1.5 fails on a long NOT IN beside a test of a short decimal.
duckdb.execute("SET disabled_optimizers = 'in_clause'")

for line in sys.stdin:
    request = json.loads(line)
    try:
        ds = open_table(request["table"], request["engine"].endswith("dictionaries"))
        rows = read(ds, request["engine"], request["columns"], request)
        reply = {"count": len(rows), "sum": pc.sum(rows["id"]).as_py() or 0}
        reply["scan"] = ds.last_scan and vars(ds.last_scan)
        if len(request["columns"]) > 1:
            reply["rows"] = spell(rows.to_pylist())
    except Exception as error:
        reply = {"error": repr(error)}
    print(json.dumps(reply), flush=True)
