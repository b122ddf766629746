"""One snapshot of a table, as the binary describes it."""

from __future__ import annotations

from collections.abc import Sequence

from pyspark.sql import types

from . import binary
from .binary import EXIT_USAGE, Message, OrcsmithError

_PLAIN_TYPES: dict[str, type[types.DataType]] = {
    "boolean": types.BooleanType,
    "tinyint": types.ByteType,
    "smallint": types.ShortType,
    "int": types.IntegerType,
    "bigint": types.LongType,
    "float": types.FloatType,
    "double": types.DoubleType,
    "string": types.StringType,
    "char": types.StringType,
    "varchar": types.StringType,
    "binary": types.BinaryType,
    "date": types.DateType,
    "timestamp": types.TimestampType,
    "timestamp with local time zone": types.TimestampType,
}


class Table:
    """One snapshot of a table: the one that as_of names, or else the newest when it was opened."""

    def __init__(
        self, location: str, as_of: str = "", flags: Sequence[str] = (), binary_hint: str | None = None
    ) -> None:
        self.flags = list(flags)
        self.binary = binary.find(binary_hint)
        binary.version_of(self.binary)
        reply = binary.call(self.binary, "describe", {"table": location, "as_of": as_of}, self.flags)
        self.location: str = reply["table"]
        self.snapshot: int = reply["snapshot"]
        self._columns: list[Message] = reply["columns"]

    def schema(self, names: Sequence[str] = ()) -> types.StructType:
        """Returns the Spark types of the named columns, or of those that a query gives by default."""
        if not names:
            names = [column["name"] for column in self._columns if not column.get("derived")]
        columns = [self.column(name) for name in names]
        return types.StructType([types.StructField(c["name"], _spark_type(c, c["name"])) for c in columns])

    def column(self, name: str) -> Message:
        """Finds a column by its exact name, or else in any case."""
        matches = [c for c in self._columns if c["name"] == name]
        matches = matches or [c for c in self._columns if c["name"].lower() == name.lower()]
        if not matches:
            raise OrcsmithError(f"{self.location} has no column {name!r}", EXIT_USAGE)
        return matches[0]

    def request(self, where: str) -> Message:
        """Returns what every stage needs to read this snapshot."""
        return {"table": self.location, "as_of": str(self.snapshot), "where": where}

    def splits(self, where: str) -> list[Message]:
        """Returns the stripes that may hold matching rows. Those of a file with deleted rows are `marked`."""
        reply = binary.call(self.binary, "splits", {**self.request(where), "knows_deleted": True}, self.flags)
        marked = set(reply.get("with_deleted", ()))
        return [{**split, "marked": split["path"] in marked} for split in reply["splits"]]


def _spark_type(column: Message, top: str) -> types.DataType:
    kind, fields = column["kind"], column.get("fields", [])
    if kind in _PLAIN_TYPES:
        return _PLAIN_TYPES[kind]()
    children = [_spark_type(field, top) for field in fields]
    if kind == "decimal":
        return types.DecimalType(column["precision"], column.get("scale", 0))
    if kind == "array":
        return types.ArrayType(children[0])
    if kind == "map":
        return types.MapType(children[0], children[1])
    if kind == "struct":
        return types.StructType([types.StructField(f["name"], children[i]) for i, f in enumerate(fields)])
    raise OrcsmithError(f"column {top}: Spark has no {kind}; list the other columns instead", EXIT_USAGE)
