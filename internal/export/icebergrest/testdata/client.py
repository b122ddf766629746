"""Queries a catalog with pyiceberg, for the interop tests.

Each line of input is a request in JSON, and gets one line of output.
"""

import base64
import datetime
import decimal
import functools
import json
import logging
import sys
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from pyiceberg import expressions as ex
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.table import DataScan, FileScanTask, Table

Json = dict[str, Any]

TESTS: Json = {
    "=": ex.EqualTo,
    "!=": ex.NotEqualTo,
    "<": ex.LessThan,
    "<=": ex.LessThanOrEqual,
    ">": ex.GreaterThan,
    ">=": ex.GreaterThanOrEqual,
    "starts_with": ex.StartsWith,
    "in": ex.In,
    "is_null": ex.IsNull,
    "not_null": ex.NotNull,
}


def literal(text: str, orc_type: str) -> Any:
    match orc_type.split("(")[0]:
        case "boolean":
            return text == "true"
        case "tinyint" | "smallint" | "int" | "bigint":
            return int(text)
        case "float" | "double":
            return float(text)
        case "decimal":
            return decimal.Decimal(text)
        case "binary":
            return bytes.fromhex(text)
        case "date":
            return datetime.date.fromisoformat(text)
        case "timestamp":
            return datetime.datetime.fromisoformat(text)
        case "timestamp with local time zone":
            return datetime.datetime.fromisoformat(text).replace(tzinfo=datetime.UTC)
    return text


def leaf(node: Json) -> Any:
    op, name = node["op"], node["column"]
    if op == "is_null":
        return TESTS["is_null"](name)
    values = [literal(text, node["type"]) for text in node["values"]]
    values = [value for value in values if value == value]  # NaN is no literal, and equals nothing
    if not values:
        return TESTS["not_null"](name) if op == "!=" else ex.AlwaysFalse()
    return TESTS["in"](name, values) if op == "in" else TESTS[op](name, values[0])


def plain(node: Json) -> Any:
    """Returns the filter as a user would write it, with pyiceberg's own rules for nulls."""
    if node["op"] not in ("and", "or", "not"):
        return leaf(node)
    args = [plain(arg) for arg in node["args"]]
    if node["op"] == "not":
        return ex.Not(args[0])
    return functools.reduce(ex.And if node["op"] == "and" else ex.Or, args)


def as_in_sql(node: Json, negated: bool = False) -> Any:
    """Returns the filter so that a null passes no comparison, nor its opposite."""
    op = node["op"]
    if op == "not":
        return as_in_sql(node["args"][0], not negated)
    if op in ("and", "or"):
        join = ex.And if (op == "and") != negated else ex.Or
        return functools.reduce(join, [as_in_sql(arg, negated) for arg in node["args"]])
    test = ex.Not(leaf(node)) if negated else leaf(node)
    return test if op == "is_null" else ex.And(TESTS["not_null"](node["column"]), test)


def read(scan: DataScan, tasks: list[FileScanTask]) -> pa.Table:
    return ArrowScan(scan.table_metadata, scan.io, scan.projection(), scan.row_filter).to_table(tasks)


def digest(rows: pa.Table) -> Json:
    return {"count": len(rows), "sum": sum(rows["id"].to_pylist())}


def spell(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


class Client:
    table: Table
    scan: DataScan
    tasks: list[FileScanTask]

    def load(self, request: Json) -> Json:
        self.table = RestCatalog("test", **request["catalog"]).load_table("default." + request["table"])
        return {}

    def plan(self, request: Json) -> Json:
        self.scan = self.table.scan(as_in_sql(request["filter"]), selected_fields=tuple(request["columns"]))
        self.tasks = list(self.scan.plan_files())
        return {"files": len(self.tasks)}

    def digest(self, _: Json) -> Json:
        return {"digest": digest(read(self.scan, self.tasks))}

    def rows(self, request: Json) -> Json:
        rows = read(self.scan, self.tasks).to_pylist()
        return {"rows": [[row[name] for name in request["columns"]] for row in rows]}

    def totals(self, _: Json) -> Json:
        """Counts all rows, and reads them up to a limit that they just reach."""
        count = self.table.scan(selected_fields=("id",)).count()
        return {
            "count": count,
            "digest": digest(self.table.scan(selected_fields=("id",), limit=count).to_arrow()),
        }

    def append(self, _: Json) -> Json:
        self.table.append(self.table.scan().to_arrow())
        return {}

    def unplanned(self, request: Json) -> Json:
        """Counts a plain filter's rows in the planned files, and reads them from all files."""
        scan = self.table.scan(plain(request["filter"]), selected_fields=tuple(request["columns"]))
        every_file = list(self.table.scan().plan_files())
        return {"count": scan.count(), "digest": digest(read(scan, every_file))}


def main() -> None:
    logging.disable(logging.WARNING)  # one for each file with a timestamp
    client = Client()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = getattr(client, request["do"])(request)
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        text = json.dumps(reply, default=spell)
        # JSON has no words for these, so they go as text.
        print(json.dumps(json.loads(text, parse_constant=str)), flush=True)


if __name__ == "__main__":
    main()
