"""Writes call records as a lake with Spark, or sorts and rewrites that lake, for BenchmarkOptimize.

The only argument is the job, as JSON. The output is the seconds that its step took once the session was up.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, DataFrameReader, DataFrameWriter, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StructType

PARTITION = "slot"
PARTITIONS = 30
FILES_IN_A_PARTITION = 4


@dataclass(frozen=True)
class Job:
    step: str
    input: str
    output: str
    scratch: str
    schema: str
    rows: int
    threads: int
    order: list[str] = field(default_factory=list)
    bloom: list[str] = field(default_factory=list)


def reader(spark: SparkSession, job: Job) -> DataFrameReader:
    return spark.read.schema(StructType.fromDDL(job.schema))


def land(spark: SparkSession, job: Job) -> None:
    """Cuts a day of CSV into equal spans of time, and keeps its order."""
    second = sql.unix_seconds("event_time") % 86400
    rows = reader(spark, job).csv(job.input, header=True, mode="FAILFAST")
    rows = rows.withColumn(PARTITION, sql.floor(second * PARTITIONS / 86400))
    rows = rows.withColumn("arrival", sql.monotonically_increasing_id())
    writer = rows.sortWithinPartitions(PARTITION, "arrival").drop("arrival").write
    writer.option("maxRecordsPerFile", job.rows // PARTITIONS // FILES_IN_A_PARTITION + 1)
    writer.orc(job.output, partitionBy=PARTITION, compression="snappy")


def compact_writer(rows: DataFrame, job: Job) -> DataFrameWriter:
    return rows.write.option("compression", "zstd").option("orc.bloom.filter.columns", ",".join(job.bloom))


def rewrite_by_shuffle(spark: SparkSession, job: Job) -> None:
    rows = reader(spark, job).orc(job.input).repartition(PARTITION)
    rows = rows.sortWithinPartitions(PARTITION, *job.order)
    compact_writer(rows, job).orc(job.output, partitionBy=PARTITION)


def rewrite_by_folder(spark: SparkSession, job: Job) -> None:
    """Avoids the shuffle: each folder is one task."""

    def rewrite(folder: str) -> None:
        rows = reader(spark, job).orc(os.path.join(job.input, folder))
        rows = rows.coalesce(1).sortWithinPartitions(*job.order)
        compact_writer(rows, job).orc(os.path.join(job.output, folder))

    folders = [name for name in os.listdir(job.input) if name.startswith(PARTITION + "=")]
    # With jobs waiting, no core idles while the driver plans or commits.
    with ThreadPoolExecutor(2 * job.threads) as pool:
        list(pool.map(rewrite, folders))


STEPS: dict[str, Callable[[SparkSession, Job], None]] = {
    "land": land,
    "shuffle": rewrite_by_shuffle,
    "folders": rewrite_by_folder,
}


def main() -> None:
    job = Job(**json.loads(sys.argv[1]))
    heap = f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') // 2 >> 20}m"
    settings = {
        "spark.driver.memory": heap,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": f"-Duser.timezone=UTC -XX:+UseParallelGC -Xms{heap}",
        "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.local.dir": job.scratch,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master(f"local[{job.threads}]").config(map=settings).getOrCreate()
    start = time.perf_counter()
    STEPS[job.step](spark, job)
    print(time.perf_counter() - start)
    spark.stop()


if __name__ == "__main__":
    main()
