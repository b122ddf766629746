"""Write the same flat rows as Parquet in the many ways that DuckDB, pyarrow and Spark have."""

import sys

import duckdb
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

ROWS = """
    SELECT i AS id, hash(i) % 3 = 0 AS flag, (i % 200 - 100)::TINYINT AS tiny, hash(i) AS wide,
        (hash(i) % 60000)::USMALLINT AS port,
        (hash(i) % 4294967296 // 2)::INT * (1 - i % 2 * 2)::INT AS swing,
        if(hash(i) % 5 = 0, NULL, 'cell ' || hash(i) % 40) AS few,
        if(i % 900 < 300, NULL, md5(i::TEXT)) AS many,
        if(i < 20000, 'same', '+49' || hash(i) % 9999999) AS late, NULL::TEXT AS nothing,
        (hash(i) % 1000 / 8)::FLOAT AS ratio, if(i % 7 = 0, NULL, hash(i) / 3) AS real,
        ((hash(i) % 9999)::INT / 100 - 50)::DECIMAL(4,2) AS cents, (i * 7 - 9999)::DECIMAL(15,4) AS cost,
        if(i % 3 = 0, NULL, 5e18::HUGEINT - hash(i))::DECIMAL(30,6) AS total,
        DATE '1969-01-01' + (i % 999)::INT AS day, TIMESTAMP '1969-12-31' + to_milliseconds(i * 7001) AS at
    FROM range(30000) t(i)"""


def with_duckdb(folder: str) -> None:
    for name, options in {
        "v1": "ROW_GROUP_SIZE 10000",
        "v2": "PARQUET_VERSION v2, COMPRESSION zstd",
        "lz4": "COMPRESSION lz4_raw",
    }.items():
        rows = f"SELECT *, md5(id::TEXT)::UUID FROM ({ROWS})"
        duckdb.sql(f"COPY ({rows}) TO '{folder}/duckdb-{name}' (FORMAT parquet, {options})")
    # One page of 6 MB, which is read as a stream.
    long = "SELECT repeat(md5(i::TEXT), 6) || i FROM range(30000) t(i)"
    duckdb.sql(f"COPY ({long}) TO '{folder}/duckdb-long' (FORMAT parquet)")


def with_pyarrow(folder: str) -> None:
    table = duckdb.sql(ROWS).to_arrow_table()
    pq.write_table(table, f"{folder}/pyarrow-v1", dictionary_pagesize_limit=20000, data_page_size=9000)
    pq.write_table(
        table, f"{folder}/pyarrow-v2", data_page_version="2.0", compression="brotli", data_page_size=9000
    )
    pq.write_table(table, f"{folder}/pyarrow-int96", use_deprecated_int96_timestamps=True)
    encodings = {
        "DELTA_BINARY_PACKED": ["id", "tiny", "wide", "swing", "at"],
        "DELTA_LENGTH_BYTE_ARRAY": ["few", "nothing"],
        "DELTA_BYTE_ARRAY": ["many", "late"],
        "BYTE_STREAM_SPLIT": ["ratio", "real", "cents", "total", "day"],
    }
    by_column = {name: encoding for encoding, names in encodings.items() for name in names}
    pq.write_table(table, f"{folder}/pyarrow-delta", use_dictionary=False, column_encoding=by_column)


def with_spark(folder: str) -> None:
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.warehouse.dir", f"{folder}/_warehouse")
        .getOrCreate()
    )
    rows = spark.read.parquet(f"{folder}/pyarrow-int96")
    for version in ("v1", "v2"):
        options = {"parquet.writer.version": version, "parquet.dictionary.page.size": "20000"}
        rows.write.options(**options).parquet(f"{folder}/spark-{version}")
    spark.stop()


if __name__ == "__main__":
    with_duckdb(sys.argv[1])
    with_pyarrow(sys.argv[1])
    with_spark(sys.argv[1])
