"""Write awkward values as ORC into FOLDER/NAME, with the engine pyarrow or spark."""

import datetime
import math
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import orc, parquet

GROUP_ROWS = 1000
STRIPE_ROWS = 2000
STRIPES = 8
EPOCH = datetime.datetime.fromisoformat("1970-01-01")
LONG = b"x" * 1500
ODD_TEXT = [b"Al", b"Al\t", "\uff21".encode(), "\U0001f4de".encode(), b"\xff\xfe"]


def text(values: list[bytes | None]) -> Any:
    """Return a string array that need not be UTF-8."""
    return pa.array(values, pa.binary()).view(pa.string())


def rungs(value: Callable[[int], Any], odd: list[Any]) -> list[Any]:
    """Return value(row) for each row, but start or end some groups with odd values."""
    values = [value(row) for row in range(STRIPES * STRIPE_ROWS)]
    for i, special in enumerate(odd):
        values[i * STRIPE_ROWS + [0, GROUP_ROWS + 1, STRIPE_ROWS - 1][i % 3]] = special
    return values


def ladder() -> Any:
    """Return columns that rise from stripe to stripe, so that bounds can prune."""
    middle = STRIPES * STRIPE_ROWS // 2
    floats = [math.nan, math.nan, None, -math.inf, -0.0, math.inf]
    nines = Decimal("9" * 32 + "." + "9" * 6)

    def time(seconds: float) -> datetime.datetime:
        return EPOCH + datetime.timedelta(seconds=seconds)

    times = [time(-18489599.75), time(-86400.0005), None, time(-0.5), time(-0.000001)]
    columns = {
        "tiny": (pa.int8(), rungs(lambda r: (r - middle) // 64, [-128, None, 127])),
        "big": (pa.int64(), rungs(lambda r: 2 * r, [-(2**63), None, 2**63 - 1])),
        "single": (pa.float32(), rungs(lambda r: (r - middle - 0.5) / 10, floats)),
        "double": (pa.float64(), rungs(lambda r: (r - middle - 0.5) / 10, floats)),
        "short": (
            pa.decimal128(7, 5),
            rungs(lambda r: Decimal(r - middle) / 100, [Decimal("-0.00120"), None]),
        ),
        "wide": (
            pa.decimal128(38, 6),
            rungs(lambda r: Decimal(r - middle) * 10**20, [nines.copy_negate(), nines]),
        ),
        "at": (
            pa.timestamp("us"),
            rungs(lambda r: time((r - middle) * 600.0001), times),
        ),
        "day": (
            pa.date32(),
            rungs(lambda r: time((r - middle) * 86400).date(), [datetime.date(1500, 3, 1)]),
        ),
        "flag": (pa.bool_(), rungs(lambda r: r >= middle, [None])),
    }
    arrays = {name: pa.array(values, kind) for name, (kind, values) in columns.items()}
    arrays["word"] = text(rungs(lambda r: b"w%05d" % r, [b"", b"w\0z", *ODD_TEXT[2:]]))
    arrays["long"] = text(rungs(lambda r: b"%d%s%d" % (r // 1000, LONG, r % 10), [None]))
    return pa.table(arrays)


def cases() -> Any:
    """Return one row group, with a column for each case."""
    time = datetime.datetime.fromisoformat("2026-03-02 07:08:09.123900")
    return pa.table(
        {
            "c": [7, None, 9, None, None],
            "k": [-7, 0, 2**32, -(2**63), 2**63 - 1],
            "later_nan": [2.5, math.nan, 2.5, None, None],
            "first_nan": [math.nan, 1.0, 8.0, None, None],
            "zero": [-0.0, None, None, None, None],
            "at": [time, None, None, None, None],
            "long": text([LONG + b"a", LONG + b"b", None, None, None]),
            "word": text([*ODD_TEXT]),
        }
    )


def evens() -> Any:
    """Return 100 row groups of even numbers, each of which spans the whole range."""
    rows = range(100 * GROUP_ROWS)
    return pa.table({"n": [2 * (r % GROUP_ROWS * 100 + r // GROUP_ROWS) for r in rows]})


def write_pyarrow(folder: Path, tables: dict[str, Any]) -> None:
    for name, table in tables.items():
        (folder / name).mkdir()
        orc.write_table(
            table,
            folder / name / "part-0",
            compression="zstd",
            batch_size=STRIPE_ROWS,
            stripe_size=1,
            row_index_stride=GROUP_ROWS,
            bloom_filter_columns=list(range(1, table.num_columns + 1)),
            bloom_filter_fpp=0.01,
        )


def write_spark(folder: Path, tables: dict[str, Any]) -> None:
    from pyspark.sql import SparkSession

    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .config("spark.sql.warehouse.dir", str(folder / "warehouse"))
        .config("spark.sql.orc.columnarWriterBatchSize", GROUP_ROWS)
        .config("spark.sql.parquet.inferTimestampNTZ.enabled", "false")
        .getOrCreate()
    )

    def write(source: str, name: str) -> None:
        parquet.write_table(tables[source], folder / f"{name}.parquet")
        spark.read.parquet(str(folder / f"{name}.parquet")).write.options(
            **{
                "orc.row.index.stride": GROUP_ROWS,
                "orc.stripe.row.count": STRIPE_ROWS,
                "orc.bloom.filter.columns": ",".join(tables[source].column_names),
            }
        ).orc(str(folder / name))

    for name in tables:
        write(name, name)
    jvm: Any = spark.sparkContext._jvm
    zones = jvm.java.util.TimeZone
    zones.setDefault(zones.getTimeZone("America/Los_Angeles"))
    write("ladder", "ladder_local")
    spark.stop()


if __name__ == "__main__":
    engine = {"pyarrow": write_pyarrow, "spark": write_spark}[sys.argv[1]]
    engine(Path(sys.argv[2]), {"ladder": ladder(), "cases": cases(), "evens": evens()})
