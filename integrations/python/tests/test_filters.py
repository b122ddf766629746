"""Filters on which the libraries and the binary might disagree."""

from __future__ import annotations

import datetime
import decimal
import functools
import itertools
import operator
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support import load

import orcsmith

NAN, INF = float("nan"), float("inf")
ODD_NAME = 'a" == 1) or (b.c'
FLOATS = [NAN, 0.0, -0.0, 0.1, INF, -INF, 16777216.0, None]
NANOS = [-2_000_001_500, -2_000_001_000, -2_000_000_001, 0, 1, 1000, 1999, None]
ROWS = pa.table(
    {
        "id": range(8),
        "f": pa.array(FLOATS, pa.float32()),
        "d": FLOATS,
        "n": pa.array([-128, -1, 0, 1, 2, 3, 127, None], pa.int8()),
        "price": pa.array(
            [*map(decimal.Decimal, ["-1", "0", "0.1", "1", "1.5", "2", "3"]), None], pa.decimal128(9, 2)
        ),
        "at": pa.array(NANOS, pa.timestamp("ns")),
        "instant": pa.array(NANOS, pa.timestamp("ns", "UTC")),
        "point": [{"x": x} for x in FLOATS],
        ODD_NAME: ["it's", '"', "%", "_", "\\", "", "é\0", None],
        "*": [True, False, None, True, False, None, True, False],
    }
)
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
NUMBERS = [NAN, 0.0, -0.0, 0.1, 1.5, 1e300, -INF, 1, 1000, 16777217, decimal.Decimal("0.105"), None]


@pytest.fixture(scope="module")
def table(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return load(tmp_path_factory.mktemp("odd"), ROWS)


def arrow_tests() -> list[pc.Expression]:
    moments = [pa.scalar(n, pa.timestamp("ns")) for n in (-2_000_001_000, 1, 1000)] + [
        datetime.date(1970, 1, 1)
    ]
    texts = ROWS[ODD_NAME].to_pylist()
    tests = [
        pc.field("*"),
        pc.field("point", "x") > 0,
        pc.field("d").is_null(nan_is_null=True),
        pc.field("f").is_nan(),
    ]
    for names, values in (["f", "d", "n", "price"], NUMBERS), (["at"], moments), ([ODD_NAME], texts):
        for column, value in itertools.product(map(pc.field, names), values):
            tests += [compare(column, value) for compare in COMPARISONS]
            tests += [pc.scalar(value) < column, column.isin([value]), column.isin([value, None])]
    for function, text in itertools.product([pc.starts_with, pc.ends_with, pc.match_substring], texts[:-1]):
        tests += [
            function(pc.field(ODD_NAME), text),
            function(pc.field(ODD_NAME), text.upper(), ignore_case=True),
        ]
    return tests


def test_pyarrow_filters_mean_what_they_do_in_memory(table: Path) -> None:
    ds = orcsmith.dataset(table)
    rows, compared = ds.to_table(), 0
    for test in arrow_tests():
        for either in test, ~test:
            try:
                want = rows.filter(either)["id"].to_pylist()
            except pa.ArrowException:
                continue
            assert ds.to_table(["id"], either)["id"].to_pylist() == want, either
            compared += 1
    assert compared > 900


def test_a_long_chain_of_ors_is_pushed(table: Path) -> None:
    ds = orcsmith.dataset(table)
    assert ds.count_rows(functools.reduce(operator.or_, [pc.field("id") == n for n in range(6, 1206)])) == 2
    assert ds.last_scan
    assert ds.last_scan.rows == 2


def test_polars_filters_mean_what_they_do_in_memory(table: Path) -> None:
    ds = orcsmith.dataset(table)
    rows = pl.DataFrame(ds.to_table())
    tests = [pl.col("n").is_in([1, None], nulls_equal=equal) for equal in (False, True)]
    tests += [
        pl.col("d").is_in([NAN, 0.0]),
        pl.col("d").cast(pl.Float32) == 0.1,
        pl.col("price").cast(pl.Int8) == 1,
    ]
    for name, value, compare in itertools.product(["f", "d", "n", "price"], NUMBERS[:-1], COMPARISONS):
        tests.append(compare(pl.col(name), value))
    for test in tests:
        for either in test, ~test:
            want = rows.lazy().filter(either).select("id").collect()
            assert ds.to_polars().filter(either).select("id").collect().equals(want), either


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_duckdb_filters_mean_what_they_do_in_its_own_table(table: Path, unit: str) -> None:
    connection = duckdb.connect()
    connection.register("ours", orcsmith.dataset(table, time_unit=unit))  # type: ignore[arg-type]
    connection.execute("CREATE TABLE theirs AS FROM ours")
    floats, times = (
        ["'NaN'", "0", "'-0.0'", "0.1", "'inf'"],
        ["'1970-01-01'", "'1970-01-01 00:00:00.000001999'"],
    )
    times.append("'1969-12-31 23:59:57.999999'")
    tests = ["d IN (0, 'NaN', 7)", "f IN (0.1, 5)", "d > 1 OR d < -1", f'"at" IN ({", ".join(times)})']
    for names, values in (["f", "d", "point.x"], floats), (['"at"', "instant"], times):
        tests += map(" ".join, itertools.product(names, ["=", "!=", "<", "<=", ">", ">="], values))
    for test in tests:
        ours, theirs = (
            connection.sql(f"SELECT id FROM {n} WHERE {test}").fetchall() for n in ("ours", "theirs")
        )
        assert ours == theirs, test
    with pytest.raises(duckdb.Error, match="write IS NOT NULL"):
        connection.sql("SELECT f FROM ours WHERE d <= 'NaN'").fetchall()


def test_time_units(table: Path, tmp_path: Path) -> None:
    assert orcsmith.dataset(table).to_table()["at"].cast(pa.int64()).to_pylist() == [
        -2_000_002,
        -2_000_001,
        -2_000_001,
        0,
        0,
        1,
        1,
        None,
    ]
    assert orcsmith.dataset(table, time_unit="ns").to_table()["at"] == ROWS["at"]
    far = pa.table({"id": [1], "at": pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))})
    assert orcsmith.dataset(load(tmp_path, far)).to_table() == far
    with pytest.raises(orcsmith.OrcsmithError, match='time_unit="us"'):
        orcsmith.dataset(tmp_path / "table", time_unit="ns").to_table()
