"""One read of a snapshot: what to ask of the binary, and what is left to do with its rows."""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero

from . import _pushdown
from ._expression import Node, fields_in, parse
from ._process import EXIT_USAGE, Message, OrcsmithError
from ._snapshot import Snapshot

Columns = Sequence[str] | Mapping[str, pc.Expression] | None


class Query:
    """Some columns of the rows that pass a filter. It may run more than once.

    schema is the snapshot's, with dictionaries where the caller wants them. A hint is a further filter
    that the caller applies itself.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        schema: pa.Schema,
        columns: Columns,
        filter: pc.Expression | None,
        hint: Node | None = None,
    ) -> None:
        if isinstance(columns, str):
            raise TypeError("columns takes a list of names, or a dict of expressions")
        self._snapshot = snapshot
        self.rows_are_transient = False
        self._steps: list[acero.Declaration] = []
        trees: list[Node | None] = []
        if filter is not None:
            self._steps.append(acero.Declaration("filter", acero.FilterNodeOptions(filter)))
            trees.append(parse(filter))
        self._tree = self._translate(*trees, hint)
        if isinstance(columns, Mapping):
            projection = acero.ProjectNodeOptions(list(columns.values()), list(columns))
            self._steps.append(acero.Declaration("project", projection))
            trees += [parse(expression) for expression in columns.values()]
            names: list[str] = []
        else:
            names = schema.names if columns is None else list(columns)
        evaluated = self._columns_in(trees)
        self._read = list(dict.fromkeys(evaluated + names))
        stored = pa.schema([self._field(name) for name in self._read])
        # Few of Arrow's functions take dictionaries.
        self._coded = [
            n for n in names if n not in evaluated and pa.types.is_dictionary(schema.field(n).type)
        ]
        # This raises the errors of an expression now, and even if no row comes.
        empty = self._evaluate(pa.Table.from_batches([], stored))
        self._picks = [self._read.index(name) for name in names]
        self.schema: pa.Schema = pa.schema([schema.field(name) for name in names])
        if isinstance(columns, Mapping):
            self._picks, self.schema = list(range(len(columns))), empty.schema

    def _field(self, name: str) -> pa.Field:
        schema = self._snapshot.schema
        if schema.get_field_index(name) < 0:
            known = ", ".join(schema.names)
            raise OrcsmithError(
                f"{self._snapshot.location} has no column {name!r}; it has {known}", EXIT_USAGE
            )
        return schema.field(name)

    def _columns_in(self, trees: list[Node | None]) -> list[str]:
        names = []
        for tree in trees:
            if tree is None:
                return list(self._snapshot.schema.names)
            names += [field.path[0] for field in fields_in(tree)]
        return list(dict.fromkeys(names))

    def _translate(self, *trees: Node | None) -> Message:
        # The binary ignores the padding of a char when it compares, and the callers do not.
        tested = set(self._columns_in([tree for tree in trees if tree])) - self._snapshot.padded
        types = {name: self._field(name).type for name in tested}
        return _pushdown.all_of(*[_pushdown.translate(tree, types) for tree in trees])

    def _evaluate(self, rows: pa.Table) -> pa.Table:
        if not self._steps:
            return rows
        source = acero.Declaration("table_source", acero.TableSourceNodeOptions(rows))
        return acero.Declaration.from_sequence([source, *self._steps]).to_table(use_threads=False)

    def batches(self, limit: int | None = None, batch_size: int | None = None) -> Generator[pa.RecordBatch]:
        """Yields the rows in the table's order. No process is taken until the first is asked for."""
        if limit is not None and limit <= 0:
            return
        request: Message = {"columns": self._read, "dictionaries": self._coded, "filter": self._tree}
        if limit and not self._steps and self._tree is _pushdown.ALL:
            request["limit"] = limit
        with contextlib.closing(self._snapshot.scan(request, lend=self.rows_are_transient)) as received:
            for stored in received:
                for batch in self._finish(stored, batch_size):
                    if limit is not None:
                        batch = batch.slice(0, limit)
                        limit -= batch.num_rows
                    yield batch
                    if limit == 0 and "limit" not in request:
                        return

    def _finish(self, stored: pa.RecordBatch, batch_size: int | None) -> list[pa.RecordBatch]:
        batches = [stored]
        if self._steps or batch_size:
            batches = self._evaluate(pa.Table.from_batches(batches)).to_batches(batch_size)
        return [self._shape(batch) for batch in batches if batch.num_rows]

    def _shape(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = batch.select(self._picks)
        if batch.schema == self.schema:
            return batch
        # The binary sends text plain where the file has no dictionary, or one that is longer than the batch.
        arrays = [
            a if a.type == to else a.dictionary_encode()
            for a, to in zip(batch.columns, self.schema.types, strict=True)
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)

    def to_reader(self, batch_size: int | None = None) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, self.batches(batch_size=batch_size))

    def to_table(self, limit: int | None = None, batch_size: int | None = None) -> pa.Table:
        return pa.Table.from_batches(list(self.batches(limit, batch_size)), self.schema)
