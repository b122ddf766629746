"""Write the given times with Spark: as ORC with each codec, and as INT96 Parquet."""

import os
import sys

from pyspark.sql import DataFrame, SparkSession

ZONE = "America/Los_Angeles"
# Spark ships without the library that its Brotli codec needs.
CODECS = ["none", "zlib", "snappy", "lzo", "lz4", "zstd"]


def rows(spark: SparkSession, times: list[str]) -> DataFrame:
    values = ", ".join(f"(TIMESTAMP '{t}', DATE '{t[:10]}')" for t in times)
    return spark.sql(f"SELECT * FROM VALUES {values} AS t(at, day)").coalesce(1)


def main(folder: str, times: list[str]) -> None:
    os.environ["TZ"] = ZONE
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.warehouse.dir", f"{folder}/warehouse")
        .getOrCreate()
    )
    for codec in CODECS:
        rows(spark, times).write.option("compression", codec).orc(f"{folder}/{codec}")
    # Parquet holds instants, which read as the same wall clock only in UTC.
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    for name, mode in [("int96", "CORRECTED"), ("int96_legacy", "LEGACY")]:
        spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", mode)
        spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", mode)
        rows(spark, times).write.parquet(f"{folder}/{name}")
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
