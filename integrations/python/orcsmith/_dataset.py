"""A table as a pyarrow dataset."""

from __future__ import annotations

import datetime
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as pads
import pyarrow.fs

from . import _duckdb
from ._expression import Node
from ._query import Columns, Query
from ._snapshot import ScanStats, Snapshot

if TYPE_CHECKING:
    import pandas
    import polars

_NOT_NATIVE = (
    "Arrow's own engine cannot scan an orcsmith dataset; give it the dataset's to_table() or scanner()"
)
# pyarrow's options for its own readers, which mean nothing here.
_IGNORED = {
    "batch_readahead",
    "fragment_readahead",
    "fragment_scan_options",
    "use_threads",
    "cache_metadata",
    "memory_pool",
}


def dataset(
    table: str | os.PathLike[str],
    as_of: int | str | datetime.datetime | None = None,
    *,
    time_unit: Literal["us", "ns"] = "us",
    dictionaries: bool = False,
    flags: Sequence[str] = (),
) -> Dataset:
    """Opens one snapshot of a table, which is a path or an s3:// or gs:// URL.

    as_of is a snapshot's number, or a time, which is in UTC unless it has an offset. The default is the
    snapshot that is newest now.

    time_unit "us" reaches every year, and cuts finer digits. "ns" keeps those, and fails on a time
    outside 1677 to 2262.

    dictionaries gives text columns Arrow's dictionary type, which DuckDB reads faster.

    flags are global flags of the orcsmith command, such as --s3-instance-role.
    """
    if time_unit not in ("us", "ns"):
        raise ValueError(f"time_unit is 'us' or 'ns', not {time_unit!r}")
    if isinstance(flags, str):
        raise TypeError("flags takes a list of strings")
    snapshot = Snapshot(os.fspath(table), "" if as_of is None else str(as_of), time_unit, flags)
    schema = snapshot.schema
    if dictionaries:
        coded = pa.dictionary(pa.int32(), pa.string())
        schema = pa.schema([f.with_type(coded) if f.type == pa.string() else f for f in schema])
    return Dataset(snapshot, schema, None)


class _ForDuckDBOnTheClass:
    """Lets DuckDB have a scanner method of its own. It calls type(ds).scanner, and others ds.scanner."""

    def __init__(self, usual: Callable[..., pads.Scanner]) -> None:
        self._usual = usual

    def __get__(self, instance: Dataset | None, owner: type[Dataset]) -> Callable[..., pads.Scanner]:
        return owner._query_for_duckdb if instance is None else self._usual.__get__(instance)


class Dataset(pads.UnionDataset):  # type: ignore[misc]
    """One snapshot of a table. Get it from orcsmith.dataset. Threads may share it."""

    def __init__(self, snapshot: Snapshot, schema: pa.Schema, filter: pc.Expression | None) -> None:
        # Arrow's C++ code sees only the base. Left empty it would crash, or find no rows. So it gets a file
        # that cannot be opened, and whose name says why.
        unreadable = pads.FileSystemDataset.from_paths(
            [f"{os.devnull}/{_NOT_NATIVE}"], schema, pads.IpcFileFormat(), pyarrow.fs.LocalFileSystem()
        )
        super().__init__(schema, [unreadable])
        self._snapshot, self._filter = snapshot, filter

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self._snapshot, self.schema, self._filter)

    def __repr__(self) -> str:
        return f"<orcsmith.Dataset {self._snapshot.location} at snapshot {self.snapshot}>"

    def __enter__(self) -> Dataset:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the idle processes, as dropping the dataset does. A later query starts another."""
        self._snapshot.close()

    @property
    def snapshot(self) -> int:
        """The number of the snapshot that every query reads."""
        return self._snapshot.number

    @property
    def last_scan(self) -> ScanStats | None:
        """What the last scan that ran to its end read."""
        return self._snapshot.last_scan

    def _query(self, columns: Columns, filter: pc.Expression | None, hint: Node | None = None) -> Query:
        return Query(self._snapshot, self.schema, columns, self._narrowed(filter), hint)

    def _narrowed(self, filter: pc.Expression | None) -> pc.Expression | None:
        if filter is None or self._filter is None:
            return self._filter if filter is None else filter
        return self._filter & filter

    def _query_for_duckdb(self, columns: Columns = None, filter: pc.Expression | None = None) -> Query:
        """DuckDB needs only to_reader. A real Scanner would read ahead on threads of its own."""
        if filter is not None:
            scanned = pa.schema([self.schema.field(name) for name in columns]) if columns else self.schema
            filter = _duckdb.as_meant(filter, scanned)
        query = self._query(columns, filter)
        query.rows_are_transient = True
        return query

    @_ForDuckDBOnTheClass
    def scanner(
        self,
        columns: Columns = None,
        filter: pc.Expression | None = None,
        batch_size: int | None = None,
        **options: Any,
    ) -> pads.Scanner:
        """Returns a scanner, which can run once."""
        _check(options)
        reader = self._query(columns, filter).to_reader(batch_size)
        return pads.Scanner.from_batches(reader)

    def to_batches(
        self,
        columns: Columns = None,
        filter: pc.Expression | None = None,
        batch_size: int | None = None,
        **options: Any,
    ) -> Iterator[pa.RecordBatch]:
        """Streams the matching rows."""
        _check(options)
        return self._query(columns, filter).batches(batch_size=batch_size)

    def to_table(
        self,
        columns: Columns = None,
        filter: pc.Expression | None = None,
        batch_size: int | None = None,
        **options: Any,
    ) -> pa.Table:
        """Reads the matching rows into memory."""
        _check(options)
        return self._query(columns, filter).to_table(batch_size=batch_size)

    def head(
        self,
        num_rows: int,
        columns: Columns = None,
        filter: pc.Expression | None = None,
        batch_size: int | None = None,
        **options: Any,
    ) -> pa.Table:
        """Reads the first matching rows."""
        _check(options)
        return self._query(columns, filter).to_table(num_rows, batch_size)

    def take(self, indices: Any, *args: Any, **options: Any) -> pa.Table:
        """Reads the matching rows at some positions."""
        return self.scanner(*args, **options).take(indices)

    def count_rows(
        self, filter: pc.Expression | None = None, batch_size: int | None = None, **options: Any
    ) -> int:
        """Counts the matching rows. Without a filter it reads none."""
        _check(options)
        return sum(batch.num_rows for batch in self._query([], filter).batches())

    def to_pandas(
        self, columns: Columns = None, filter: pc.Expression | None = None, **options: Any
    ) -> pandas.DataFrame:
        """Reads the matching rows into a DataFrame. The options are those of pyarrow.Table.to_pandas."""
        return self.to_table(columns, filter).to_pandas(**options)

    def to_polars(self) -> polars.LazyFrame:
        """Returns a LazyFrame, which pushes down its columns, filters and limit."""
        from ._polars import lazy_frame  # Polars is optional

        return lazy_frame(self.schema, self._batches_for_polars)

    def _batches_for_polars(
        self, columns: Columns, hint: Node | None, limit: int | None
    ) -> Iterator[pa.RecordBatch]:
        return self._query(columns, None, hint).batches(limit)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._query(None, None).to_reader().__arrow_c_stream__(requested_schema)

    def filter(self, expression: pc.Expression) -> Dataset:
        """Returns the dataset of the matching rows, which shares this one's processes."""
        if not isinstance(expression, pc.Expression):
            raise TypeError(f"filter takes a pyarrow expression, not {type(expression).__name__}")
        return Dataset(self._snapshot, self.schema, self._narrowed(expression))

    def sort_by(self, *args: Any, **options: Any) -> pads.InMemoryDataset:
        """Reads all rows into memory, and sorts them."""
        return _in_memory(self).sort_by(*args, **options)

    def join(self, right_dataset: pads.Dataset, *args: Any, **options: Any) -> pads.InMemoryDataset:
        """Reads all rows into memory, and joins them."""
        return _in_memory(self).join(_in_memory(right_dataset), *args, **options)

    def join_asof(self, right_dataset: pads.Dataset, *args: Any, **options: Any) -> pads.InMemoryDataset:
        """Reads all rows into memory, and joins them."""
        return _in_memory(self).join_asof(_in_memory(right_dataset), *args, **options)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(_NOT_NATIVE)

    # Arrow calls _scanner_options before it scans a dataset itself.
    get_fragments = replace_schema = _scanner_options = _refuse


def _in_memory(source: pads.Dataset) -> pads.Dataset:
    return pads.InMemoryDataset(source.to_table()) if isinstance(source, Dataset) else source


def _check(options: dict[str, Any]) -> None:
    if unknown := options.keys() - _IGNORED:
        raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
