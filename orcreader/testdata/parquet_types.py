"""Write one row of many types, and one of nulls, as Parquet with pyarrow, DuckDB and Spark."""

import datetime
import decimal
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

SHARED = """true AS ok, CAST(-128 AS TINYINT) AS tiny, CAST(1.5 AS FLOAT) AS ratio,
    CAST(-0.0012 AS DECIMAL(7,5)) AS cost, CAST(1.5 AS DECIMAL(38,6)) AS total, DATE '9999-12-31' AS day"""


def with_pyarrow(path: str) -> None:
    columns = [
        (pa.uint64(), 2**64 - 1),
        (pa.large_string(), "é"),
        (pa.binary(2), b"\x00\xff"),
        (pa.date64(), datetime.date(1, 1, 1)),
        (pa.time64("us"), datetime.time(1, 2, 3, 456)),
        (pa.timestamp("ns"), 1),
        (pa.timestamp("ms", "Asia/Kolkata"), 1000),
        (pa.duration("ms"), -5),
        (pa.decimal256(20, 2), decimal.Decimal("1.50")),
        (pa.dictionary(pa.int8(), pa.string()), "a"),
        (pa.json_(), "[]"),
        (pa.large_list(pa.list_(pa.int32())), [[1], None, []]),
        (pa.null(), None),
    ]
    table = {f"c{i}": pa.array([value, None], kind) for i, (kind, value) in enumerate(columns)}
    pq.write_table(pa.table({"id": [1, 2]} | table), path, data_page_version="2.0")


def with_duckdb(path: str) -> None:
    own = """UUID '00000000-0000-0000-0000-000000000005' AS uid, 'a'::ENUM('a') AS kind,
        TIMESTAMP '9999-12-31 01:02:03' AS until, [{'n': 1}] AS items"""
    rows = f"FROM range(1, 3) t(id) LEFT JOIN (SELECT {SHARED}, {own}) ON id = 1 ORDER BY id"
    duckdb.sql(f"COPY ({rows}) TO '{path}' (FORMAT parquet, PARQUET_VERSION v2)")


def with_spark(path: str) -> None:
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", f"{path}.warehouse")
        .getOrCreate()
    )
    own = """TIMESTAMP_NTZ '2026-03-02 10:00:00' AS wall, array(TIMESTAMP '9999-12-31 01:02:03') AS until,
        map('k', named_struct('n', 1)) AS items"""
    rows = spark.sql(f"SELECT * FROM range(1, 3) LEFT JOIN (SELECT {SHARED}, {own}) ON id = 1")
    rows.coalesce(1).write.parquet(path)
    spark.stop()


if __name__ == "__main__":
    with_pyarrow(f"{sys.argv[1]}/pyarrow")
    with_duckdb(f"{sys.argv[1]}/duckdb")
    with_spark(f"{sys.argv[1]}/spark")
